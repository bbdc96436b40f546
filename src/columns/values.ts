import { isSigned, type PrimitiveType, widthOf } from "../base/data-type.ts";
import type { Column } from "./column.ts";
import type { Arena } from "./kernels/arena.ts";

/** Values in a heap, with no gaps for nulls. */
export interface Values {
  readonly count: number;
  readonly data: number;
  /** Bytes a value, or 0 if `offsets` says. */
  readonly width: number;
  /** The address of `count + 1` offsets from 0, or 0 if the width is fixed. */
  readonly offsets: number;
}

/** One step from a representation to another. It leaves its input as it is. */
export type Conversion = (values: Values, arena: Arena) => Values;

export function convertValues(values: Values, steps: readonly Conversion[], arena: Arena): Values {
  return steps.reduce((current, step) => step(current, arena), values);
}

export function dataSizeOf(values: Values, arena: Arena): number {
  return values.width ? values.count * values.width : arena.heap.uint32(values.offsets + values.count * 4);
}

/** A conversion to values of `width` bytes, which `write` puts at `to`. */
export function toWidth(width: number, write: (values: Values, to: number, arena: Arena) => void): Conversion {
  return (values, arena) => {
    const data = arena.take(values.count * width);
    write(values, data, arena);
    return { count: values.count, data, width, offsets: 0 };
  };
}

export function resizeIntegers(fromSigned: boolean, width: number, signed: boolean): Conversion {
  return toWidth(width, (values, to, { heap }) => {
    heap.kernels.resizeIntegers(values.data, values.width, fromSigned, values.count, to, width, signed);
  });
}

export const halvesToFloats = toWidth(4, ({ data, count }, to, { heap }) =>
  heap.kernels.halvesToFloats(data, count, to),
);
export const floatsToDoubles = toWidth(8, ({ data, count }, to, { heap }) =>
  heap.kernels.floatsToDoubles(data, count, to),
);

/** The steps to a form that the comparison kernels take: signed integers of four bytes or more, floats or bytes. */
export function toComparable(type: PrimitiveType): Conversion[] {
  const width = widthOf(type);
  if (type.kind === "float") return width === 2 ? [halvesToFloats, floatsToDoubles] : [];
  if (type.kind !== "integer" && type.kind !== "boolean") return [];
  return width < 4 || !isSigned(type) ? [resizeIntegers(isSigned(type), Math.max(4, width * 2), true)] : [];
}

/** Copies a primitive column into the heap, with a value for each slot, null or not. */
export function copyInColumn(type: PrimitiveType, column: Column, arena: Arena): Values {
  const { length: count, offsets, values = new Uint8Array() } = column;
  let data = arena.copyIn(values);
  if (type.kind === "boolean") {
    const bits = data;
    data = arena.take(count);
    arena.heap.kernels.unpackBits(bits, 0, count, data);
  }
  const offsetBytes = offsets && new Uint8Array(offsets.buffer, offsets.byteOffset, offsets.byteLength);
  return { count, data, width: widthOf(type), offsets: offsetBytes ? arena.copyIn(offsetBytes) : 0 };
}
