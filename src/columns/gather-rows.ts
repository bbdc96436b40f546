import { viewOf } from "../base/bytes.ts";
import { type DataType, isNested, widthOf } from "../base/data-type.ts";
import type { Field } from "../base/field.ts";
import { checkLimit } from "../base/limits.ts";
import { runThrough, type Steps } from "../base/pause.ts";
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
const NOTHING = new Uint8Array();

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

/** `starts` is filled with where each chosen slot starts in its own column. */
function gatherOffsets(parts: readonly Slots[], length: number, starts?: Int32Array): Int32Array {
  const offsets = new Int32Array(length + 1);
  let at = 0;
  let end = 0;
  for (const { column, indexes } of parts) {
    const from = column.offsets!;
    for (let next = 0; next < indexes.length; next++) {
      const start = from[indexes[next]!]!;
      if (starts) starts[at] = start;
      end += from[indexes[next]! + 1]! - start;
      offsets[++at] = end;
    }
  }
  checkLimit("the size of one column of a batch", end, 2 ** 31 - 1);
  return offsets;
}

/** Values of whole words. Each width has a loop of its own, in which the processor waits for many of them at once. */
function gatherWords(from: Int32Array, words: number, indexes: Uint32Array, to: Int32Array): void {
  const count = indexes.length;
  if (words === 1) for (let at = 0; at < count; at++) to[at] = from[indexes[at]!]!;
  else if (words === 2) {
    for (let at = 0; at < count; at++) {
      const first = indexes[at]! * 2;
      to[at * 2] = from[first]!;
      to[at * 2 + 1] = from[first + 1]!;
    }
  } else {
    for (let at = 0; at < count; at++) {
      const first = indexes[at]! * 4;
      to[at * 4] = from[first]!;
      to[at * 4 + 1] = from[first + 1]!;
      to[at * 4 + 2] = from[first + 2]!;
      to[at * 4 + 3] = from[first + 3]!;
    }
  }
}

/** Copies the stretches of bytes that begin at `starts`, one after another, to where `ends` says. */
function gatherStretches(values: Uint8Array, starts: Int32Array, ends: Int32Array, bytes: Uint8Array): void {
  const [source, target] = [viewOf(values), viewOf(bytes)];
  for (let at = 0, to = ends[0]!; at < starts.length; at++) {
    const end = ends[at + 1]!;
    let from = starts[at]!;
    if (end - to >= LONG_VALUE) {
      bytes.set(values.subarray(from, from + end - to), to);
      to = end;
    }
    for (; to + 4 <= end; from += 4, to += 4) target.setInt32(to, source.getInt32(from, true), true);
    while (to < end) bytes[to++] = values[from++]!;
  }
}

function gatherFixed(parts: readonly Slots[], width: number, length: number): Uint8Array {
  const bytes = new Uint8Array(length * width);
  let to = 0;
  for (const { column, indexes } of parts) {
    const { values = NOTHING } = column;
    if ((width === 4 || width === 8 || width === 16) && values.byteOffset % 4 === 0) {
      const words = new Int32Array(values.buffer, values.byteOffset, values.length >> 2);
      gatherWords(words, width / 4, indexes, new Int32Array(bytes.buffer, to));
      to += indexes.length * width;
    } else {
      for (let at = 0; at < indexes.length; at++)
        for (let from = indexes[at]! * width, end = to + width; to < end; ) bytes[to++] = values[from++]!;
    }
  }
  return bytes;
}

function gatherBytes(parts: readonly Slots[], length: number): Pick<Column, "offsets" | "values"> {
  const starts = new Int32Array(length);
  const offsets = gatherOffsets(parts, length, starts);
  const values = new Uint8Array(offsets[length]!);
  let first = 0;
  for (const { column, indexes } of parts) {
    const end = first + indexes.length;
    gatherStretches(column.values ?? NOTHING, starts.subarray(first, end), offsets.subarray(first, end + 1), values);
    first = end;
  }
  return { offsets, values };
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
  return { ...base, ...(width ? { values: gatherFixed(parts, width, length) } : gatherBytes(parts, length)) };
}

/** The same as `gatherRows`, a column at a time. */
export function* gatherInSteps(fields: readonly Field[], parts: readonly Rows[]): Steps<Batch> {
  const columns: Column[] = [];
  for (const [place, { type }] of fields.entries()) {
    const slots = parts.map(({ batch, indexes }) => ({ column: batch.columns[place]!, indexes }));
    columns.push(gatherColumn(type, slots));
    yield;
  }
  return { rows: parts.reduce((count, part) => count + part.indexes.length, 0), columns };
}

/** A batch of its own that holds the rows of all the parts, one after another. */
export function gatherRows(fields: readonly Field[], parts: readonly Rows[]): Batch {
  return runThrough(gatherInSteps(fields, parts));
}
