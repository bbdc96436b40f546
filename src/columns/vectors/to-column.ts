// From vectors to Arrow's layout.

import { type DataType, isNested, isSigned, type PrimitiveType, widthOf } from "../../base/data-type.ts";
import type { Field } from "../../base/field.ts";
import { numberToHalf } from "../../base/float.ts";
import { LakeError } from "../../base/lake-error.ts";
import { integerRange } from "../../base/scalar.ts";
import type { Column } from "../column.ts";
import { Layout } from "../kernels/layout.ts";
import { resizeIntegers, type Values } from "../values.ts";
import { itemsOf, itemType, unpack } from "./nested.ts";
import { type Vector, WIDTHS } from "./vector.ts";
import type { Workspace } from "./workspace.ts";

export function bitsOf(bytes: number, count: number, space: Workspace): number {
  const bits = space.takeBits(count);
  space.heap.kernels.markLevels(bytes, count, 1, 1, bits);
  return bits;
}

/** Views as values that lie one after another. A null is empty. */
export function valuesOfViews(vector: Vector, space: Workspace): Values {
  const [{ views, data }, offsets] = [space.joined(vector), space.take((vector.count + 1) * 4)];
  space.kernels.viewOffsets(views.data, vector.count, offsets);
  return { count: vector.count, data, width: 0, offsets };
}

function copyOffsets(at: number, count: number, space: Workspace): Int32Array {
  return space.integers(at, count + 1).slice();
}

/** The address of values of the type's own width. */
function fixedValues(type: PrimitiveType, vector: Vector, space: Workspace): number {
  const [width, { layout, count }] = [widthOf(type), vector];
  if (layout === Layout.View) {
    const present = space.constant(layout, new Uint8Array(width), count);
    const rows = space.where(space.validBytes(vector), count);
    space.kernels.scatterValues(space.pick(vector.data, 8, rows), 8, rows.at, rows.count, present.data);
    return space.joined(present).data;
  }
  const cleared = space.cleared(vector);
  if (width === WIDTHS[layout]) return cleared.data;
  // Days are worked out as longs, and the start or end of a month may lie beyond the last date.
  if (type.kind === "date" && space.kernels.findOutside(cleared.data, 0, count, ...integerRange(width, true)) >= 0)
    throw new LakeError("invalid-value", "a result overflows the type date");
  if (layout === Layout.Long)
    return resizeIntegers(true, width, isSigned(type))({ ...cleared, width: 8, offsets: 0 }, space).data;
  const to = space.take(count * width);
  if (layout === Layout.Wide) space.heap.kernels.gatherFixed(cleared.data, 8, evenNumbers(count, space), count, to);
  else if (width === 4) space.kernels.roundToFloats(cleared.data, count, width, to);
  else
    for (let at = 0; at < count; at++)
      space.heap.view.setUint16(to + at * 2, numberToHalf(space.read(cleared, at) as number), true);
  return to;
}

/** An unsigned long is the low word of its wide value. */
function evenNumbers(count: number, space: Workspace): number {
  const at = space.take(count * 4);
  space.integers(at, count).forEach((_, index, numbers) => {
    numbers[index] = index * 2;
  });
  return at;
}

function fieldColumns(fields: readonly Field[], structs: Vector, space: Workspace): Column[] {
  const vectors = unpack(
    structs,
    fields.map(({ type }) => type),
    space,
  );
  return fields.map(({ type, nullable }, at) => columnOfVector(type, vectors[at]!, space, nullable));
}

/** A field that is not `nullable` has no validity, even under a null struct. */
export function columnOfVector(type: DataType, vector: Vector, space: Workspace, nullable = true): Column {
  const [{ heap }, { count: length }] = [space, vector];
  if (type.kind === "null") return { length, nullCount: length };
  const bits = nullable && vector.valid ? bitsOf(vector.valid, length, space) : 0;
  const nullCount = bits && length - heap.kernels.countBits(bits, length);
  const base = { length, nullCount, validity: nullCount ? heap.copyOut(bits, Math.ceil(length / 8)) : undefined };
  if (type.kind === "struct") return { ...base, children: fieldColumns(type.children, vector, space) };
  if (isNested(type)) {
    const { values, offsets } = itemsOf(vector, itemType(type), space);
    const [element] = type.children;
    const children =
      type.kind === "map"
        ? fieldColumns(type.children, values, space)
        : [columnOfVector(element!.type, values, space, element!.nullable)];
    return { ...base, offsets: copyOffsets(offsets, length, space), children };
  }
  if (type.kind === "boolean")
    return { ...base, values: heap.copyOut(bitsOf(space.trueBytes(vector), length, space), Math.ceil(length / 8)) };
  if (widthOf(type)) return { ...base, values: heap.copyOut(fixedValues(type, vector, space), length * widthOf(type)) };
  const { data, offsets } = valuesOfViews(vector, space);
  return {
    ...base,
    offsets: copyOffsets(offsets, length, space),
    values: heap.copyOut(data, heap.uint32(offsets + length * 4)),
  };
}
