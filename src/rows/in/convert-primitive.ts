import { familyOf, type PrimitiveType, typeName, widthOf } from "../../base/data-type.ts";
import { type FieldPath, leafOf } from "../../base/field.ts";
import { LakeError } from "../../base/lake-error.ts";
import type { Scalar } from "../../base/scalar.ts";
import { formatScalar } from "../../base/scalar-text.ts";
import { scalarBytes } from "../../columns/build-column.ts";
import { findCast } from "../../columns/cast.ts";
import { type Column, isValid } from "../../columns/column.ts";
import { withArena } from "../../columns/kernels/instances.ts";
import { scalarReader } from "../../columns/read-value.ts";
import { convertValues, copyInColumn } from "../../columns/values.ts";
import { ColumnBuilder } from "./column-builder.ts";
import { convertScalar, isNumeric, isText, rangeOf } from "./exact-scalar.ts";
import { cannotHold, showValue } from "./misfit.ts";

/** What `compareIntegers` accepts. */
const [LESS, GREATER] = [1, 4];

/** Whether every slot, null or not, holds a value of the type, where its layout could hold others. */
function isSound(type: PrimitiveType, column: Column): boolean {
  if (type.kind !== "string" && type.kind !== "decimal" && type.kind !== "time") return true;
  return withArena((arena) => {
    const { kernels } = arena.heap;
    const { data, offsets, width, count } = copyInColumn(type, column, arena);
    if (type.kind === "string") return Boolean(kernels.isUtf8(data, offsets, count));
    const bits = arena.takeBits(count);
    return rangeOf(type).every((bound, at) => {
      kernels.compareIntegers(data, width, count, arena.copyIn(scalarBytes(bound, type)), at ? GREATER : LESS, bits);
      return kernels.countBits(bits, count) === 0;
    });
  });
}

/** The column in another type, where kernels can make it and show that nothing is lost. */
function castColumn(from: PrimitiveType, to: PrimitiveType, column: Column): Column | undefined {
  const variableBytes = column.offsets && familyOf(to) === "bytes" && widthOf(to) === 0 && to.kind !== "null";
  const sameScale = "scale" in from && "scale" in to && from.scale === to.scale && widthOf(from) === widthOf(to);
  if (typeName(from) === typeName(to) || variableBytes || sameScale) return column;
  const cast = from.kind === to.kind || (isNumeric(from) && isNumeric(to)) ? findCast(from, to) : undefined;
  if (!cast || cast.steps.length === 0) return cast && column;
  // Only a coarser unit of time loses anything, and then the way back shows it.
  const back = "unit" in to && cast.scalar(1n) === 0n ? findCast(to, from) : undefined;
  try {
    return withArena((arena) => {
      const { heap } = arena;
      const given = copyInColumn(from, column, arena);
      const made = convertValues(given, cast.steps, arena);
      const again = back && convertValues(made, back.steps, arena);
      if (again && !heap.kernels.sameBytes(given.data, again.data, given.count * given.width)) return undefined;
      return { ...column, values: heap.copyOut(made.data, made.count * made.width) };
    });
  } catch (error) {
    if (error instanceof LakeError && error.code === "corrupt-file") return undefined;
    throw error;
  }
}

function showScalar(value: Scalar, type: PrimitiveType): string {
  if (typeof value !== "object") return `the ${typeName(type)} ${formatScalar(value, type)}`;
  if (type.kind !== "string") return showValue(value);
  return isText(value) ? showValue(formatScalar(value, type)) : `${showValue(value)}, as it is not UTF-8`;
}

/** A primitive column in the type of the field at `path`. Where the types agree, it is the same column. */
export function convertPrimitive(from: PrimitiveType, column: Column, path: FieldPath): Column {
  const to = leafOf(path).type as PrimitiveType;
  const cast = castColumn(from, to, column);
  if (cast && isSound(to, cast)) return cast;
  // A value at a time, which passes over whatever lies in null slots, and finds the value at fault.
  const read = scalarReader(from, column);
  const builder = new ColumnBuilder(to, true);
  for (let index = 0; index < column.length; index++) {
    const value = isValid(column, index) ? convertScalar(read(index), from, to) : null;
    if (value === undefined) throw cannotHold(path, showScalar(read(index), from), index);
    builder.addValue(value);
  }
  return builder.finish();
}
