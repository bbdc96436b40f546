import { viewOf } from "../base/bytes.ts";
import { type DataType, familyOf, isNested, isSigned, type PrimitiveType, widthOf } from "../base/data-type.ts";
import { halfToNumber } from "../base/float.ts";
import type { Scalar, Value } from "../base/scalar.ts";
import { type Column, isValid } from "./column.ts";

export type Reader<T> = (index: number) => T;

/** For floats, and for integer-like types of at most four bytes, which a number holds exactly. */
export function numberReader(type: PrimitiveType, values: Uint8Array): Reader<number> {
  const view = viewOf(values);
  const width = widthOf(type);
  if (type.kind === "boolean") return (index) => (values[index >>> 3]! >> (index & 7)) & 1;
  if (type.kind === "float") {
    if (width === 2) return (index) => halfToNumber(view.getUint16(index * 2, true));
    return width === 4 ? (index) => view.getFloat32(index * 4, true) : (index) => view.getFloat64(index * 8, true);
  }
  if (isSigned(type)) {
    if (width === 1) return (index) => view.getInt8(index);
    return width === 2 ? (index) => view.getInt16(index * 2, true) : (index) => view.getInt32(index * 4, true);
  }
  if (width === 1) return (index) => view.getUint8(index);
  return width === 2 ? (index) => view.getUint16(index * 2, true) : (index) => view.getUint32(index * 4, true);
}

/** Reads values without looking at validity. Bytes are views of the column. */
export function scalarReader(type: PrimitiveType, column: Column): Reader<Scalar> {
  const { offsets, values = new Uint8Array() } = column;
  const width = widthOf(type);
  const family = familyOf(type);
  if (offsets) return (index) => values.subarray(offsets[index], offsets[index + 1]);
  if (family === "bytes") return (index) => values.subarray(index * width, (index + 1) * width);
  if (family === "float") return numberReader(type, values);
  if (width <= 4) {
    const read = numberReader(type, values);
    return (index) => BigInt(read(index));
  }
  const view = viewOf(values);
  if (!isSigned(type)) return (index) => view.getBigUint64(index * 8, true);
  if (width === 8) return (index) => view.getBigInt64(index * 8, true);
  return (index) => {
    let at = (index + 1) * width - 8;
    let value = view.getBigInt64(at, true);
    while (at > index * width) {
      at -= 8;
      value = (value << 64n) | view.getBigUint64(at, true);
    }
    return value;
  };
}

/** Reads the items of a list or map slot. */
export function itemsReader<T>(column: Column, read: Reader<T>): Reader<T[]> {
  const offsets = column.offsets!;
  return (index) => {
    const items: T[] = [];
    for (let at = offsets[index]!; at < offsets[index + 1]!; at++) items.push(read(at));
    return items;
  };
}

export function orNull<T, N>(column: Column, read: Reader<T>, absent: N): Reader<T | N> {
  return column.nullCount === 0 ? read : (index) => (isValid(column, index) ? read(index) : absent);
}

/** The inverse of `buildColumn`. The values are copies, so they do not keep the column alive. */
export function valueReader(type: DataType, column: Column): Reader<Value> {
  if (!isNested(type)) {
    const read = scalarReader(type, column);
    return orNull(column, familyOf(type) === "bytes" ? (index) => (read(index) as Uint8Array).slice() : read, null);
  }
  const children = type.children.map((child, at) => valueReader(child.type, column.children![at]!));
  const readAll: Reader<Value> = (index) => children.map((read) => read(index));
  if (type.kind === "struct") return orNull(column, readAll, null);
  return orNull(column, itemsReader(column, type.kind === "map" ? readAll : children[0]!), null);
}
