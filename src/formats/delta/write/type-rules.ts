import { BINARY, DOUBLE, FLOAT, type PrimitiveType, STRING, typeName } from "../../../base/data-type.ts";
import { unsupported } from "../../../base/lake-error.ts";
import type { TypeRules } from "../../../table/write/change.ts";

function adapt(type: PrimitiveType, isInferred: boolean): PrimitiveType {
  switch (type.kind) {
    case "null":
      return isInferred ? STRING : type;
    case "integer":
      if (type.signed) return type;
      if (type.bytes === 8) return { kind: "decimal", precision: 20, scale: 0 };
      return { kind: "integer", bytes: (type.bytes * 2) as 2 | 4 | 8, signed: true };
    case "float":
      return type.bytes === 8 ? DOUBLE : FLOAT;
    case "uuid":
      return STRING;
    case "fixed":
      return BINARY;
    case "timestamp":
      if (type.unit !== "ns" || isInferred) return { ...type, unit: "us" };
      break;
    case "decimal":
      if (type.precision <= 38 && type.scale >= 0 && type.scale <= type.precision) return type;
      break;
    case "geometry":
      if (/^\w+:-?\w+$/.test(type.crs)) return type;
      throw unsupported("a Delta table names a reference system only by its authority and code, such as EPSG:3857");
    case "time":
    case "unreadable":
      break;
    default:
      return type;
  }
  throw unsupported(`a Delta table cannot hold the type ${typeName(type)}; use another type, or an Iceberg table`);
}

function isWidening(from: PrimitiveType, to: PrimitiveType): boolean {
  if (from.kind === "integer" && to.kind === "decimal") return to.precision - to.scale >= (from.bytes === 8 ? 20 : 10);
  if (from.kind === "integer" && to.kind === "float") return from.bytes < 8 && to.bytes === 8;
  if (from.kind === "decimal" && to.kind === "decimal")
    return (
      to.scale >= from.scale && to.precision - to.scale >= from.precision - from.scale && to.precision > from.precision
    );
  if (from.kind === "date") return to.kind === "timestamp" && !to.utc;
  return (from.kind === "integer" || from.kind === "float") && to.kind === from.kind && to.bytes > from.bytes;
}

export function typeRules(mayWiden: boolean): TypeRules {
  return {
    adapt,
    canWiden: (from, to) => (from.kind === "null" ? to.kind !== "null" : mayWiden && isWidening(from, to)),
    wideningRemedy: mayWiden ? undefined : "no column can until the property delta.enableTypeWidening is true",
  };
}
