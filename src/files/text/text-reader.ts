import { decodeUtf8, viewOf } from "../../base/bytes.ts";
import { type PrimitiveType, widthOf } from "../../base/data-type.ts";
import { formatDecimal } from "../../base/decimal.ts";
import { formatScalar } from "../../base/scalar-text.ts";
import { formatDate } from "../../base/temporal.ts";
import type { Column } from "../../columns/column.ts";
import { numberReader, type Reader, scalarReader } from "../../columns/read-value.ts";

/** A longer column is decoded a value at a time, since a short slice would keep all of it alive. */
const WHOLE_TEXT_BYTES = 2 ** 24;

/** The dates that were formatted last. Any eleven years fit without a clash. */
const DATE_SLOTS = 4096;
const days = new Int32Array(DATE_SLOTS);
const dates = new Array<string | undefined>(DATE_SLOTS);

function stringReader({ offsets, values }: Column): Reader<string> {
  const whole = values!.length <= WHOLE_TEXT_BYTES ? decodeUtf8(values!) : undefined;
  // Where every character is one byte, the offsets are positions in the text.
  if (whole?.length === values!.length) return (index) => whole.slice(offsets![index], offsets![index + 1]);
  return (index) => decodeUtf8(values!.subarray(offsets![index], offsets![index + 1]));
}

/** Reads a column's values as exact text, without looking at validity. It gives what `formatScalar` would. */
export function textReader(type: PrimitiveType, column: Column): Reader<string> {
  const { values = new Uint8Array() } = column;
  if (type.kind === "string") return stringReader(column);
  if (type.kind === "date") {
    const view = viewOf(values);
    return (index) => {
      const day = view.getInt32(index * 4, true);
      const slot = day & (DATE_SLOTS - 1);
      if (days[slot] !== day || !dates[slot]) [days[slot], dates[slot]] = [day, formatDate(day)];
      return dates[slot];
    };
  }
  const read = scalarReader(type, column);
  const slowly: Reader<string> = (index) => formatScalar(read(index), type);
  const width = widthOf(type);
  if ((type.kind !== "integer" && type.kind !== "decimal") || width > 16) return slowly;
  if (width <= 4) {
    const small = numberReader(type, values);
    return (index) => String(small(index));
  }
  // Most wide values are small and positive: all their upper words are 0, and the lowest is the value.
  const view = viewOf(values);
  const scale = type.kind === "decimal" ? type.scale : 0;
  return (index) => {
    const at = index * width;
    const upper = view.getInt32(at + 4) | (width === 16 ? view.getInt32(at + 8) | view.getInt32(at + 12) : 0);
    if (upper !== 0) return slowly(index);
    return scale === 0 ? String(view.getUint32(at, true)) : formatDecimal(view.getUint32(at, true), scale);
  };
}
