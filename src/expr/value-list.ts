// The values of an IN test, ascending. A long list is a column in shared memory, and not a JavaScript value for each: it
// goes to a worker with every job, and sorting or cloning 100,000 bigints would hold the event loop.
import { shareableBuffer, viewOf } from "../base/bytes.ts";
import { familyOf, type PrimitiveType, widthOf } from "../base/data-type.ts";
import type { Steps } from "../base/pause.ts";
import { compareScalars, type Scalar } from "../base/scalar.ts";
import type { Column } from "../columns/column.ts";
import { gatherColumn } from "../columns/gather-rows.ts";
import { type Reader, scalarReader } from "../columns/read-value.ts";
import { sortOrder } from "../columns/sort-order.ts";

export type ValueList = readonly Scalar[] | Column;

/** Up to this many stay plain values, each of which is tried against bloom filters and buckets. */
export const MOST_PLAIN_VALUES = 2048;

export function isPlain(values: ValueList): values is readonly Scalar[] {
  return Array.isArray(values);
}

export function valueAt(values: ValueList, type: PrimitiveType): Reader<Scalar> {
  return isPlain(values) ? (at) => values[at]! : scalarReader(type, values);
}

function packIntegers(values: readonly bigint[], width: number): Uint8Array {
  // The last value's whole word reaches past it, as each one's does into the next.
  const bytes = new Uint8Array(values.length * width + 8);
  const view = viewOf(bytes);
  for (let at = 0; at < values.length; at++) {
    view.setBigInt64(at * width, values[at]!, true);
    for (let done = 8; done < width; done += 8)
      view.setBigInt64(at * width + done, values[at]! >> BigInt(done * 8), true);
  }
  return bytes.subarray(0, values.length * width);
}

function packBytes(values: readonly Uint8Array[]): { offsets: Int32Array; values: Uint8Array } {
  const offsets = new Int32Array(values.length + 1);
  for (let at = 0; at < values.length; at++) offsets[at + 1] = offsets[at]! + values[at]!.length;
  const bytes = new Uint8Array(offsets[values.length]!);
  for (let at = 0; at < values.length; at++) bytes.set(values[at]!, offsets[at]);
  return { offsets, values: bytes };
}

function shared({ buffer, byteOffset, byteLength }: ArrayBufferView): ArrayBufferLike {
  const copy = new Uint8Array(shareableBuffer(byteLength));
  copy.set(new Uint8Array(buffer, byteOffset, byteLength));
  return copy.buffer;
}

/** `values` are of the type and none is NaN. Bytes of another length than a fixed type's match nothing, and may be left out. */
export function* toValueList(values: Scalar[], type: PrimitiveType): Steps<ValueList> {
  const [family, width] = [familyOf(type), widthOf(type)];
  if (family === "float" && values.length > MOST_PLAIN_VALUES) return [...Float64Array.from(values as number[]).sort()];
  if (values.length <= MOST_PLAIN_VALUES || type.kind === "boolean") return values.sort(compareScalars);
  const fitting =
    family === "bytes" && width ? values.filter((value) => (value as Uint8Array).length === width) : values;
  const packed: Pick<Column, "offsets" | "values"> =
    family === "bytes" ? packBytes(fitting as Uint8Array[]) : { values: packIntegers(fitting as bigint[], width) };
  const column = {
    length: fitting.length,
    nullCount: 0,
    values: packed.values,
    offsets: width ? undefined : packed.offsets,
  };
  const parts = [{ rows: column.length, keys: [{ type, column, parents: [] }] }];
  yield;
  const indexes = yield* sortOrder(parts, [{ descending: false, nullsFirst: false }]);
  const { offsets, values: bytes } = gatherColumn(type, [{ column, indexes }]);
  return { ...column, offsets: offsets && new Int32Array(shared(offsets)), values: new Uint8Array(shared(bytes!)) };
}
