import { viewOf } from "../base/bytes.ts";
import { type DataType, isNested, widthOf } from "../base/data-type.ts";
import type { Field } from "../base/field.ts";
import { checkLimit } from "../base/limits.ts";
import { type Batch, type Column, isValid } from "./column.ts";

/** Some rows of a batch, in the order wanted. */
export interface Rows {
  readonly batch: Batch;
  readonly indexes: Uint32Array;
}

interface Slots {
  readonly column: Column;
  readonly indexes: Uint32Array;
}

/** From this length on, `set` beats a loop. */
const LONG_VALUE = 96;

export function rowRange(start: number, end: number): Uint32Array {
  const indexes = new Uint32Array(end - start);
  for (let at = 0; at < indexes.length; at++) indexes[at] = start + at;
  return indexes;
}

function gatherBits(
  parts: readonly Slots[],
  length: number,
  bitOf: (column: Column, index: number) => boolean,
): Uint8Array {
  const bits = new Uint8Array(Math.ceil(length / 8));
  let at = 0;
  for (const { column, indexes } of parts) {
    for (let next = 0; next < indexes.length; next++, at++)
      if (bitOf(column, indexes[next]!)) bits[at >>> 3]! |= 1 << (at & 7);
  }
  return bits;
}

function countNulls(parts: readonly Slots[]): number {
  let nulls = 0;
  for (const { column, indexes } of parts) {
    for (let at = 0; column.nullCount > 0 && at < indexes.length; at++) if (!isValid(column, indexes[at]!)) nulls++;
  }
  return nulls;
}

function gatherOffsets(parts: readonly Slots[], length: number): Int32Array {
  const offsets = new Int32Array(length + 1);
  let [at, end] = [0, 0];
  for (const { column, indexes } of parts) {
    const from = column.offsets!;
    for (let next = 0; next < indexes.length; next++) {
      end += from[indexes[next]! + 1]! - from[indexes[next]!]!;
      offsets[++at] = end;
    }
  }
  checkLimit("the size of one column of a batch", end, 2 ** 31 - 1);
  return offsets;
}

/** `width` is 0 for values that have offsets. */
function gatherValues(parts: readonly Slots[], width: number, size: number): Uint8Array {
  const bytes = new Uint8Array(size);
  const target = viewOf(bytes);
  let to = 0;
  for (const { column, indexes } of parts) {
    const { offsets, values = new Uint8Array() } = column;
    const source = viewOf(values);
    for (let next = 0; next < indexes.length; next++) {
      const index = indexes[next]!;
      let from = width ? index * width : offsets![index]!;
      const end = width ? from + width : offsets![index + 1]!;
      if (end - from >= LONG_VALUE) {
        bytes.set(values.subarray(from, end), to);
        to += end - from;
        continue;
      }
      for (; from + 4 <= end; from += 4, to += 4) target.setInt32(to, source.getInt32(from, true), true);
      while (from < end) bytes[to++] = values[from++]!;
    }
  }
  return bytes;
}

/** The items of the chosen lists or maps. */
function itemsOf({ column: { offsets }, indexes }: Slots): Uint32Array {
  const items = new Uint32Array(indexes.reduce((count, index) => count + offsets![index + 1]! - offsets![index]!, 0));
  let at = 0;
  for (const index of indexes)
    for (let item = offsets![index]!; item < offsets![index + 1]!; item++) items[at++] = item;
  return items;
}

export function gatherColumn(type: DataType, parts: readonly Slots[]): Column {
  const length = parts.reduce((count, part) => count + part.indexes.length, 0);
  if (type.kind === "null") return { length, nullCount: length };
  const nullCount = countNulls(parts);
  const base = { length, nullCount, validity: nullCount ? gatherBits(parts, length, isValid) : undefined };
  if (isNested(type)) {
    const offsets = type.kind === "struct" ? undefined : gatherOffsets(parts, length);
    const items = parts.map((part) => (offsets ? itemsOf(part) : part.indexes));
    const children = type.children.map((child, place) =>
      gatherColumn(
        child.type,
        parts.map(({ column }, at) => ({ column: column.children![place]!, indexes: items[at]! })),
      ),
    );
    return { ...base, offsets, children };
  }
  if (type.kind === "boolean") {
    const isTrue = ({ values }: Column, index: number): boolean => (values![index >>> 3]! & (1 << (index & 7))) !== 0;
    return { ...base, values: gatherBits(parts, length, isTrue) };
  }
  const width = widthOf(type);
  const offsets = width ? undefined : gatherOffsets(parts, length);
  return { ...base, offsets, values: gatherValues(parts, width, offsets?.[length] ?? length * width) };
}

/** A batch of its own that holds the rows of all the parts, one after another. */
export function gatherRows(fields: readonly Field[], parts: readonly Rows[]): Batch {
  return {
    rows: parts.reduce((count, part) => count + part.indexes.length, 0),
    columns: fields.map(({ type }, place) =>
      gatherColumn(
        type,
        parts.map(({ batch, indexes }) => ({ column: batch.columns[place]!, indexes })),
      ),
    ),
  };
}
