import { concatBytes, littleEndianBytes, viewOf } from "../base/bytes.ts";
import { type DataType, isNested, type NestedType, type PrimitiveType, widthOf } from "../base/data-type.ts";
import type { Field } from "../base/field.ts";
import { numberToHalf } from "../base/float.ts";
import type { Scalar, Value } from "../base/scalar.ts";
import type { Batch, Column } from "./column.ts";

/** One value as Arrow lays it out; a boolean as a byte. */
export function scalarBytes(value: Scalar, type: PrimitiveType): Uint8Array {
  if (typeof value === "object") return value;
  if (typeof value === "bigint") return littleEndianBytes(value, widthOf(type));
  const bytes = new Uint8Array(widthOf(type));
  if (bytes.length === 8) viewOf(bytes).setFloat64(0, value, true);
  else if (bytes.length === 4) viewOf(bytes).setFloat32(0, value, true);
  else viewOf(bytes).setUint16(0, numberToHalf(value), true);
  return bytes;
}

function packBits(values: readonly Value[], isSet: (value: Value) => boolean): Uint8Array {
  const bits = new Uint8Array(Math.ceil(values.length / 8));
  for (const [at, value] of values.entries()) if (isSet(value)) bits[at >>> 3]! |= 1 << (at & 7);
  return bits;
}

function offsetsOf(items: readonly { readonly length: number }[]): Int32Array {
  const offsets = new Int32Array(items.length + 1);
  for (const [at, item] of items.entries()) offsets[at + 1] = offsets[at]! + item.length;
  return offsets;
}

/** What stands in a required field under a null struct. */
function placeholder(type: DataType): Value {
  if (type.kind === "struct") return type.children.map(() => null);
  return isNested(type) ? [] : type.kind === "boolean" ? 0n : new Uint8Array(widthOf(type));
}

function buildChildren(type: NestedType, rows: readonly Value[]): Column[] {
  return type.children.map((child, at) => {
    const absent = child.nullable ? null : placeholder(child.type);
    return buildColumn(
      child.type,
      rows.map((row) => (row as readonly Value[] | null)?.[at] ?? absent),
    );
  });
}

/** A column from values, one at a time: for metadata and defaults, not for a table's rows. */
export function buildColumn(type: DataType, values: readonly Value[]): Column {
  const { length } = values;
  if (type.kind === "null") return { length, nullCount: length };
  const nullCount = values.reduce<number>((count, value) => count + Number(value === null), 0);
  const base = { length, nullCount, validity: nullCount ? packBits(values, (value) => value !== null) : undefined };
  if (type.kind === "struct") return { ...base, children: buildChildren(type, values) };
  if (isNested(type)) {
    const lists = values.map((value) => (value ?? []) as readonly Value[]);
    const items = lists.flat();
    const children = type.kind === "map" ? buildChildren(type, items) : [buildColumn(type.children[0]!.type, items)];
    return { ...base, offsets: offsetsOf(lists), children };
  }
  if (type.kind === "boolean") return { ...base, values: packBits(values, Boolean) };
  const empty = new Uint8Array(widthOf(type));
  const parts = values.map((value) => (value === null ? empty : scalarBytes(value as Scalar, type)));
  return { ...base, offsets: empty.length ? undefined : offsetsOf(parts), values: concatBytes(parts) };
}

export function buildBatch(fields: readonly Field[], rows: readonly (readonly Value[])[]): Batch {
  return { rows: rows.length, columns: buildChildren({ kind: "struct", children: fields }, rows) };
}

function repeatBytes(unit: Uint8Array, times: number): Uint8Array {
  const bytes = new Uint8Array(unit.length * times);
  if (times > 0 && unit.some(Boolean)) {
    bytes.set(unit);
    for (let filled = unit.length; filled < bytes.length; filled *= 2) bytes.copyWithin(filled, 0, filled);
  }
  return bytes;
}

/** One value in every row: a partition value, a default, or the nulls of a column that a file lacks. */
export function constantColumn(type: DataType, value: Value, length: number): Column {
  if (type.kind === "null") return { length, nullCount: length };
  const isNull = value === null && length > 0;
  const bitBytes = Math.ceil(length / 8);
  const base = { length, nullCount: isNull ? length : 0, validity: isNull ? new Uint8Array(bitBytes) : undefined };
  if (type.kind === "struct") {
    const children = type.children.map((child, at) => {
      const item = (value as readonly Value[] | null)?.[at] ?? (child.nullable ? null : placeholder(child.type));
      return constantColumn(child.type, item, length);
    });
    return { ...base, children };
  }
  if (isNested(type)) {
    if ((value as readonly Value[] | null)?.length) return buildColumn(type, new Array<Value>(length).fill(value));
    return { ...base, offsets: new Int32Array(length + 1), children: buildChildren(type, []) };
  }
  if (type.kind === "boolean") return { ...base, values: new Uint8Array(bitBytes).fill(value ? 255 : 0) };
  const unit = value === null ? new Uint8Array(widthOf(type)) : scalarBytes(value as Scalar, type);
  const offsets = widthOf(type) ? undefined : new Int32Array(length + 1);
  for (let at = 1; offsets && unit.length > 0 && at <= length; at++) offsets[at] = at * unit.length;
  return { ...base, offsets, values: repeatBytes(unit, length) };
}
