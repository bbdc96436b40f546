import { DOUBLE, type PrimitiveType, typeName } from "../../base/data-type.ts";
import { NANOS_PER_UNIT } from "../../base/temporal.ts";
import { isNumeric, rangeOf } from "./exact-scalar.ts";

function digitsOf(type: PrimitiveType): [whole: number, scale: number] {
  if (type.kind === "decimal") return [type.precision - type.scale, type.scale];
  return [String(rangeOf(type)[1]).length, 0];
}

function commonNumber(left: PrimitiveType, right: PrimitiveType): PrimitiveType {
  if (left.kind === "float" && right.kind === "float") return left.bytes > right.bytes ? left : right;
  if (left.kind === "float" || right.kind === "float") return DOUBLE;
  if (left.kind === "integer" && right.kind === "integer") {
    const signed = left.signed || right.signed;
    const bytes = Math.max(...[left, right].map((type) => type.bytes * (type.signed === signed ? 1 : 2)));
    if (bytes <= 8) return { kind: "integer", bytes: bytes as 8, signed };
  }
  const [[leftWhole, leftScale], [rightWhole, rightScale]] = [digitsOf(left), digitsOf(right)];
  const scale = Math.max(leftScale, rightScale);
  return { kind: "decimal", precision: Math.min(38, Math.max(leftWhole, rightWhole) + scale), scale };
}

/** The type for a column that two parts of an input declare differently. Each value must still fit it. */
export function commonType(left: PrimitiveType, right: PrimitiveType): PrimitiveType | undefined {
  if (left.kind === "null") return right;
  if (right.kind === "null" || typeName(left) === typeName(right)) return left;
  if (isNumeric(left) && isNumeric(right)) return commonNumber(left, right);
  if (!("unit" in left && "unit" in right) || typeName({ ...left, unit: right.unit }) !== typeName(right)) {
    return undefined;
  }
  return NANOS_PER_UNIT[left.unit] < NANOS_PER_UNIT[right.unit] ? left : right;
}
