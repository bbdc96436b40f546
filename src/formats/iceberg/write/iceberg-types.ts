import {
  BINARY,
  type DataType,
  DEFAULT_CRS,
  FLOAT,
  INT,
  isVariant,
  LONG,
  type PrimitiveType,
  STRING,
  typeName,
} from "../../../base/data-type.ts";
import type { TypeRules } from "../../../table/write/change.ts";

function adapt(type: PrimitiveType, isCoarse: boolean, isInferred: boolean): PrimitiveType {
  switch (type.kind) {
    case "integer": {
      const bytes = type.signed ? type.bytes : type.bytes * 2;
      return bytes <= 4 ? INT : bytes === 8 ? LONG : { kind: "decimal", precision: 20, scale: 0 };
    }
    case "float":
      return type.bytes === 2 ? FLOAT : type;
    case "time":
      return { kind: "time", unit: "us" };
    case "timestamp":
      return type.unit === "ms" || isCoarse ? { ...type, unit: "us" } : type;
    case "geometry":
      return isCoarse ? BINARY : type;
    case "null":
      return isInferred ? STRING : type;
    default:
      return type;
  }
}

/** Version 3 also allows a date to become a timestamp, which is left out because Spark cannot read the result. */
function canWiden(from: PrimitiveType, to: PrimitiveType): boolean {
  if (from.kind === "null") return to.kind !== "null";
  if (from.kind === "decimal") return to.kind === "decimal" && to.scale === from.scale && to.precision > from.precision;
  return (from.kind === "integer" || from.kind === "float") && to.kind === from.kind && to.bytes > from.bytes;
}

export function icebergTypes(version: number): TypeRules {
  return { adapt: (type, isInferred) => adapt(type, isInferred && version < 3, isInferred), canWiden };
}

/** The first format version that has a type, or infinity if none does. */
export function versionNeededFor(type: DataType): number {
  if (
    type.kind === "unreadable" ||
    (type.kind === "decimal" && (type.precision > 38 || type.scale < 0 || type.scale > type.precision))
  )
    return Number.POSITIVE_INFINITY;
  return isVariant(type) || type.kind === "null" || type.kind === "geometry" || ("unit" in type && type.unit === "ns")
    ? 3
    : 1;
}

/** Of a primitive or a variant, as a schema spells it. */
export function typeText(type: DataType): string {
  if (type.kind === "fixed") return `fixed[${type.bytes}]`;
  if (type.kind !== "geometry") return typeName(type);
  const isDefault = type.crs === DEFAULT_CRS && (type.edges ?? "spherical") === "spherical";
  return isDefault ? typeName(type) : `${typeName(type)}(${type.crs}${type.edges ? `, ${type.edges}` : ""})`;
}
