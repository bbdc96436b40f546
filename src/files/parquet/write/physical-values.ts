import { typeName } from "../../../base/data-type.ts";
import { LakeError } from "../../../base/lake-error.ts";
import type { Arena } from "../../../columns/kernels/arena.ts";
import { type Conversion, dataSizeOf, resizeIntegers, toWidth, type Values } from "../../../columns/values.ts";
import { PhysicalType } from "../../reader/physical-type.ts";
import type { Leaf } from "./file-schema.ts";

export function tooManyDigits({ steps, type }: Leaf): LakeError {
  return new LakeError("invalid-input", `column ${steps.at(-1)!.name} holds a value too large for ${typeName(type)}`);
}

/** The steps from values of the logical type to physical ones. */
export function toPhysical(leaf: Leaf): Conversion[] {
  const { type, width } = leaf;
  if (type.kind === "integer" && type.bytes < 4) return [resizeIntegers(type.signed, 4, true)];
  if (type.kind !== "decimal") return [];
  return [
    toWidth(width, ({ data, width: fromWidth, count }, to, { heap: { kernels } }) => {
      const fits =
        width <= 8
          ? kernels.narrowDecimals(data, count, to, width)
          : kernels.writeBigEndian(data, fromWidth, count, to, width);
      if (!fits) throw tooManyDigits(leaf);
    }),
  ];
}

/** For booleans, more than they take. */
export function plainSize(values: Values, arena: Arena): number {
  return dataSizeOf(values, arena) + (values.width ? 0 : values.count * 4);
}

/** Writes physical values in the plain encoding, and returns the end. */
export function writePlain({ physical }: Leaf, values: Values, to: number, arena: Arena): number {
  const { heap } = arena;
  const { data, offsets, count } = values;
  if (physical === PhysicalType.BOOLEAN) {
    heap.kernels.packBits(data, count, to);
    return to + Math.ceil(count / 8);
  }
  const size = plainSize(values, arena);
  if (offsets) heap.kernels.writePlainBytes(data, offsets, count, to);
  else heap.bytes.copyWithin(to, data, data + size);
  return to + size;
}
