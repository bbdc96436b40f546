import { type DataType, isNested, widthOf } from "../../base/data-type.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import { type Column, isValid } from "../../columns/column.ts";
import { bitsWhere, nullsOf } from "./bitmaps.ts";

/** Below this, a loop beats making a view to copy from. */
const SHORT_COPY = 48;

export function copyBytes(from: Uint8Array, start: number, length: number, to: Uint8Array, at: number): void {
  if (length > SHORT_COPY) to.set(from.subarray(start, start + length), at);
  else for (let byte = 0; byte < length; byte++) to[at + byte] = from[start + byte]!;
}

/** The slots at `indexes`, where -1 gives a null. A null list or string comes out empty. */
export function takeColumn(type: DataType, column: Column, indexes: Int32Array): Column {
  const { length } = indexes;
  if (type.kind === "null") return { length, nullCount: length };
  const live = column.nullCount ? indexes.map((index) => (index >= 0 && isValid(column, index) ? index : -1)) : indexes;
  const nulls = nullsOf(length, live.includes(-1) ? bitsWhere(length, (at) => live[at]! >= 0) : undefined);
  const takeChildren = (slots: Int32Array): Column[] =>
    isNested(type) ? type.children.map((child, at) => takeColumn(child.type, column.children![at]!, slots)) : [];
  if (type.kind === "struct") return { ...nulls, children: takeChildren(live) };
  const from = column.values!;
  if (type.kind === "boolean") {
    const isTrue = (index: number): boolean => index >= 0 && (from[index >>> 3]! & (1 << (index & 7))) !== 0;
    return { ...nulls, values: bitsWhere(length, (at) => isTrue(live[at]!)) };
  }
  const starts = column.offsets;
  if (!starts) {
    const width = isNested(type) ? 0 : widthOf(type);
    const values = new Uint8Array(length * width);
    for (let at = 0; at < length; at++)
      if (live[at]! >= 0) copyBytes(from, live[at]! * width, width, values, at * width);
    return { ...nulls, values };
  }

  const offsets = new Int32Array(length + 1);
  let total = 0;
  for (let at = 0; at < length; at++) {
    if (live[at]! >= 0) total += starts[live[at]! + 1]! - starts[live[at]!]!;
    offsets[at + 1] = total;
  }
  checkLimit("the size of one row", total, LIMITS.rowBytes);
  if (isNested(type)) {
    const slots = new Int32Array(total);
    for (let at = 0; at < length; at++) {
      for (let to = offsets[at]!; to < offsets[at + 1]!; to++) slots[to] = starts[live[at]!]! + to - offsets[at]!;
    }
    return { ...nulls, offsets, children: takeChildren(slots) };
  }
  const values = new Uint8Array(total);
  for (let at = 0; at < length; at++) {
    if (live[at]! >= 0) copyBytes(from, starts[live[at]!]!, offsets[at + 1]! - offsets[at]!, values, offsets[at]!);
  }
  return { ...nulls, offsets, values };
}
