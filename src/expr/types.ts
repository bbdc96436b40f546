// Which type two values meet in. The rules are DuckDB's, except that no digit after the point is ever given up.
import {
  type DataType,
  DOUBLE,
  FLOAT,
  isInterval,
  isNested,
  isSigned,
  type NestedType,
  type PrimitiveType,
  typeName,
  widthOf,
} from "../base/data-type.ts";
import { field } from "../base/field.ts";
import { integerRange } from "../base/scalar.ts";
import { NANOS_PER_DAY, NANOS_PER_UNIT } from "../base/temporal.ts";

export type DecimalType = PrimitiveType & { kind: "decimal" };

export const MOST_DIGITS = 38;
/** By an integer's bytes. */
const DIGITS = { 1: 3, 2: 5, 4: 10, 8: 19 } as const;

export const decimal = (precision: number, scale: number): DecimalType => ({
  kind: "decimal",
  precision: Math.min(MOST_DIGITS, precision),
  scale,
});
export const isExact = ({ kind }: DataType): boolean => kind === "integer" || kind === "decimal";
export const isNumber = (type: DataType): boolean => isExact(type) || type.kind === "float";
export const isInstant = ({ kind }: DataType): boolean => kind === "date" || kind === "timestamp";
export const isBytes = ({ kind }: DataType): boolean => ["binary", "fixed", "geometry", "uuid"].includes(kind);
export const isSameType = (left: DataType, right: DataType): boolean =>
  left === right || typeName(left) === typeName(right);

/** The decimal that holds every value of an exact type. */
export function asDecimal(type: DataType): DecimalType {
  if (type.kind === "decimal") return type.scale < 0 ? decimal(type.precision - type.scale, 0) : type;
  return decimal(type.kind === "integer" ? DIGITS[type.bytes] + Number(type.bytes === 8 && !type.signed) : 1, 0);
}

/** The least and greatest units that an integer-like type holds. */
export function rangeOf(type: DataType): [bigint, bigint] {
  if (type.kind !== "decimal") return integerRange(widthOf(type as PrimitiveType), isSigned(type as PrimitiveType));
  return [1n - 10n ** BigInt(type.precision), 10n ** BigInt(type.precision) - 1n];
}

/** How large one unit of an integer-like type is, beside those of the types that it can be cast to. */
export function unitOf(type: DataType): bigint {
  if (type.kind === "date") return NANOS_PER_DAY;
  return "unit" in type
    ? NANOS_PER_UNIT[type.unit]
    : 10n ** BigInt(MOST_DIGITS - (type.kind === "decimal" ? type.scale : 0));
}

/** The type as a query has it: with no ids, and any field may be null. */
export function plainType(type: DataType): DataType {
  if (!isNested(type) || type.variant) return type;
  const children = type.children.map((child, at) =>
    field(child.name, plainType(child.type), type.kind !== "map" || at > 0),
  );
  return { kind: type.kind, children };
}

function commonNumber(left: DataType, right: DataType): DataType {
  if (left.kind === "float" || right.kind === "float")
    return isSameType(left, DOUBLE) || isSameType(right, DOUBLE) ? DOUBLE : FLOAT;
  if (left.kind === "integer" && right.kind === "integer") {
    const signed = left.signed || right.signed;
    const bytes = Math.max(...[left, right].map((type) => type.bytes * (type.signed === signed ? 1 : 2)));
    if (bytes <= 8) return { kind: "integer", bytes: bytes as 8, signed };
  }
  const [a, b] = [asDecimal(left), asDecimal(right)];
  const scale = Math.max(a.scale, b.scale);
  return decimal(Math.max(a.precision - a.scale, b.precision - b.scale) + scale, scale);
}

function commonNested(left: NestedType, right: NestedType): DataType | undefined {
  if (left.kind !== right.kind || left.children.length !== right.children.length) return undefined;
  if ([left, right].some((type) => type.variant || isInterval(type))) return undefined;
  const types = left.children.map(({ type, name }, at) =>
    commonType(type, (right.children.find((child) => child.name === name) ?? right.children[at]!).type),
  );
  return types.includes(undefined)
    ? undefined
    : { kind: left.kind, children: left.children.map((child, at) => ({ ...child, type: types[at]! })) };
}

export function commonType(left: DataType, right: DataType): DataType | undefined {
  if (isSameType(left, right) || right.kind === "null") return left;
  if (left.kind === "null") return right;
  if (isNumber(left) && isNumber(right)) return commonNumber(left, right);
  if ((isInstant(left) && isInstant(right)) || (left.kind === "time" && right.kind === "time")) {
    const finer = unitOf(left) < unitOf(right) ? left : right;
    return finer.kind === "timestamp"
      ? { ...finer, utc: [left, right].some((type) => type.kind === "timestamp" && type.utc) }
      : finer;
  }
  if (isBytes(left) && isBytes(right)) return { kind: "binary" };
  return isNested(left) && isNested(right) ? commonNested(left, right) : undefined;
}
