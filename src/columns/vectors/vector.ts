// Values as a query works on them: in a heap, each of one width, with a byte for whether it is null. Text and nested
// values are views of bytes that lie elsewhere in the heap, so choosing and pairing rows never copies those.
import { type DataType, isNested } from "../../base/data-type.ts";
import { Layout } from "../kernels/layout.ts";

export interface Vector {
  readonly layout: Layout;
  readonly count: number;
  readonly data: number;
  /** The address of a byte for each value, 0 for null. It is itself 0 if none is null. */
  readonly valid: number;
  /** The same values as indexes into a few entries, where a file has them so. */
  readonly dictionary?: { readonly entries: Vector; readonly indexes: number } | undefined;
}

/** By layout. */
export const WIDTHS = [1, 8, 8, 8, 16] as const;
export const MOST_LONG_DIGITS = 18;

export function layoutOf(type: DataType): Layout {
  if (isNested(type)) return Layout.View;
  switch (type.kind) {
    case "null":
    case "boolean":
      return Layout.Byte;
    case "integer":
      return type.signed || type.bytes < 8 ? Layout.Long : Layout.Wide;
    case "decimal":
      return type.precision > MOST_LONG_DIGITS ? Layout.Wide : Layout.Long;
    case "date":
    case "time":
    case "timestamp":
      return Layout.Long;
    case "float":
      return Layout.Double;
    default:
      return Layout.View;
  }
}

export function sliceOf({ layout, data, valid, dictionary }: Vector, start: number, end: number): Vector {
  return {
    layout,
    count: end - start,
    data: data + start * WIDTHS[layout],
    valid: valid && valid + start,
    dictionary: dictionary && { ...dictionary, indexes: dictionary.indexes + start * 4 },
  };
}
