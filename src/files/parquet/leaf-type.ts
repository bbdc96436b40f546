import {
  BINARY,
  BOOLEAN,
  DATE,
  DEFAULT_CRS,
  DOUBLE,
  FLOAT,
  INT,
  LONG,
  NULL,
  type PrimitiveType,
  STRING,
  TIMESTAMP,
  UUID,
  widthOf,
} from "../../base/data-type.ts";
import { corrupt } from "../../base/lake-error.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import { PHYSICAL_WIDTHS, PhysicalType } from "../reader/physical-type.ts";
import { ConvertedType, type SchemaElement } from "./format.ts";

const UNANNOTATED = [BOOLEAN, INT, LONG, TIMESTAMP, FLOAT, DOUBLE, BINARY];
/** As the format numbers them. */
export const EDGES = ["spherical", "vincenty", "thomas", "andoyer", "karney"];
const INTEGER_BYTES = [1, 2, 4, 8] as const;

/** Bytes of one decoded value, or 0 for a byte array. */
export function physicalWidth({ type, typeLength = 0, name }: SchemaElement): number {
  const width = type === PhysicalType.FIXED_LEN_BYTE_ARRAY ? typeLength || undefined : PHYSICAL_WIDTHS[type ?? -1];
  if (width === undefined) throw corrupt(`column ${name} has no valid physical type`);
  checkLimit(`the width of column ${name}`, width, LIMITS.rowBytes);
  return width;
}

function fromLogicalType({ logicalType: logical }: SchemaElement): PrimitiveType | undefined {
  if (!logical) return undefined;
  const { decimal, integer, time, timestamp, geometry, geography } = logical;
  if (logical.string || logical.enum || logical.json) return STRING;
  if (logical.date) return DATE;
  if (logical.uuid) return UUID;
  if (logical.unknown) return NULL;
  if (logical.float16) return { kind: "float", bytes: 2 };
  if (decimal) return { kind: "decimal", ...decimal };
  if (geometry) return { kind: "geometry", crs: geometry.crs ?? DEFAULT_CRS };
  if (geography) {
    const edges = EDGES[geography.algorithm ?? 0];
    return edges ? { kind: "geometry", crs: geography.crs ?? DEFAULT_CRS, edges } : undefined;
  }
  const bytes = INTEGER_BYTES.find((size) => size * 8 === integer?.bitWidth);
  if (integer && bytes) return { kind: "integer", bytes, signed: integer.isSigned };
  const unit = (["ms", "us", "ns"] as const).find((name) => (time ?? timestamp)?.unit[name]);
  return unit && (timestamp ? { kind: "timestamp", unit, utc: timestamp.isAdjustedToUtc } : { kind: "time", unit });
}

function fromConvertedType({
  convertedType: converted,
  precision = 0,
  scale = 0,
}: SchemaElement): PrimitiveType | undefined {
  switch (converted) {
    case ConvertedType.UTF8:
    case ConvertedType.ENUM:
    case ConvertedType.JSON:
      return STRING;
    case ConvertedType.DECIMAL:
      return { kind: "decimal", precision, scale };
    case ConvertedType.DATE:
      return DATE;
    case ConvertedType.TIME_MILLIS:
    case ConvertedType.TIME_MICROS:
      return { kind: "time", unit: converted === ConvertedType.TIME_MILLIS ? "ms" : "us" };
    case ConvertedType.TIMESTAMP_MILLIS:
    case ConvertedType.TIMESTAMP_MICROS:
      return { kind: "timestamp", unit: converted === ConvertedType.TIMESTAMP_MILLIS ? "ms" : "us", utc: true };
    default: {
      if (converted === undefined || converted < ConvertedType.UINT_8 || converted > ConvertedType.INT_64)
        return undefined;
      const bytes = INTEGER_BYTES[(converted - ConvertedType.UINT_8) % 4]!;
      return { kind: "integer", bytes, signed: converted >= ConvertedType.INT_8 };
    }
  }
}

function canAnnotate(type: PrimitiveType, element: SchemaElement): boolean {
  const { type: physical } = element;
  const isInteger = physical === PhysicalType.INT32 || physical === PhysicalType.INT64;
  const isBytes = physical === PhysicalType.BYTE_ARRAY || physical === PhysicalType.FIXED_LEN_BYTE_ARRAY;
  switch (type.kind) {
    case "null":
      return true;
    case "decimal":
      if (type.precision < 1 || type.precision > 76 || Math.abs(type.scale) > 76) {
        throw corrupt(`column ${element.name} is a decimal(${type.precision}, ${type.scale}), which Arrow cannot hold`);
      }
      return isInteger || isBytes;
    case "integer":
    case "date":
    case "time":
    case "timestamp":
      return isInteger && Math.max(4, widthOf(type)) === physicalWidth(element);
    default:
      return isBytes && widthOf(type) === physicalWidth(element);
  }
}

/** A leaf's logical type. An annotation that is unknown, or impossible on its physical type, is ignored. */
export function leafType(element: SchemaElement): PrimitiveType {
  const annotated = fromLogicalType(element) ?? fromConvertedType(element);
  if (annotated && canAnnotate(annotated, element)) return annotated;
  return UNANNOTATED[element.type ?? -1] ?? { kind: "fixed", bytes: physicalWidth(element) };
}
