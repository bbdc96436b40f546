// Arrow objects are told by their shape, since they may come from another copy or version of apache-arrow.
import type { Field as ArrowField, Schema as ArrowSchema } from "apache-arrow";
import {
  BINARY,
  BOOLEAN,
  DATE,
  type DataType,
  DEFAULT_CRS,
  NULL,
  STRING,
  typeName,
  UUID,
} from "../../base/data-type.ts";
import { type Field, pathName } from "../../base/field.ts";
import { corrupt, unsupported } from "../../base/lake-error.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import { PANDAS_KEY, PERIOD_EXTENSION, pandasNotes } from "./pandas.ts";

export const ArrowTypeId = {
  Dictionary: -1,
  Null: 1,
  Int: 2,
  Float: 3,
  Binary: 4,
  Utf8: 5,
  Bool: 6,
  Decimal: 7,
  Date: 8,
  Time: 9,
  Timestamp: 10,
  List: 12,
  Struct: 13,
  FixedSizeBinary: 15,
  FixedSizeList: 16,
  Map: 17,
  LargeBinary: 19,
  LargeUtf8: 20,
  LargeList: 21,
  BinaryView: 23,
  Utf8View: 24,
} as const;

/** The properties of all of Arrow's types. Each has those that concern it. */
export interface ArrowType {
  readonly typeId: number;
  readonly children: readonly ArrowField[];
  readonly bitWidth: number;
  readonly isSigned: boolean;
  readonly precision: number;
  readonly scale: number;
  readonly unit: number;
  readonly timezone?: string | null;
  readonly byteWidth: number;
  readonly listSize: number;
  readonly dictionary: ArrowType;
  readonly indices: ArrowType;
}

/** By Arrow's number for a unit. Seconds become milliseconds. */
const UNITS = ["ms", "ms", "us", "ns"] as const;

function geometryOf(metadata = ""): DataType {
  try {
    const { crs, edges } = JSON.parse(metadata || "{}");
    const name = typeof crs === "string" ? crs : crs?.id ? `${crs.id.authority}:${crs.id.code}` : JSON.stringify(crs);
    return { kind: "geometry", crs: crs ? name : DEFAULT_CRS, ...(edges && edges !== "planar" ? { edges } : {}) };
  } catch {
    return BINARY;
  }
}

function toType(type: ArrowType, path: readonly ArrowField[]): DataType {
  const { metadata } = path.at(-1)!;
  const extension = metadata?.get("ARROW:extension:name");
  const children = (fields: readonly ArrowField[]): Field[] => fields.map((field) => toField([...path, field]));
  if (extension === PERIOD_EXTENSION)
    throw unsupported(`column ${pathName(path)} holds periods of pandas, which no table has; cast it first`);
  switch (type.typeId) {
    case ArrowTypeId.Dictionary:
      return toType(type.dictionary, path);
    case ArrowTypeId.Null:
      return NULL;
    case ArrowTypeId.Bool:
      return BOOLEAN;
    case ArrowTypeId.Int:
      return { kind: "integer", bytes: (type.bitWidth / 8) as 1 | 2 | 4 | 8, signed: type.isSigned };
    case ArrowTypeId.Float:
      return { kind: "float", bytes: (2 << type.precision) as 2 | 4 | 8 };
    case ArrowTypeId.Decimal:
      return { kind: "decimal", precision: type.precision, scale: type.scale };
    case ArrowTypeId.Date:
      return DATE;
    case ArrowTypeId.Time:
      return { kind: "time", unit: UNITS[type.unit]! };
    case ArrowTypeId.Timestamp:
      return { kind: "timestamp", unit: UNITS[type.unit]!, utc: Boolean(type.timezone) };
    case ArrowTypeId.Utf8:
    case ArrowTypeId.LargeUtf8:
    case ArrowTypeId.Utf8View:
      return STRING;
    case ArrowTypeId.Binary:
    case ArrowTypeId.LargeBinary:
    case ArrowTypeId.BinaryView:
      return extension === "geoarrow.wkb" ? geometryOf(metadata.get("ARROW:extension:metadata")) : BINARY;
    case ArrowTypeId.FixedSizeBinary:
      return extension === "arrow.uuid" && type.byteWidth === 16 ? UUID : { kind: "fixed", bytes: type.byteWidth };
    case ArrowTypeId.Struct: {
      const variant = extension === "arrow.parquet.variant" ? { variant: true as const } : {};
      return { kind: "struct", children: children(type.children), ...variant };
    }
    case ArrowTypeId.List:
    case ArrowTypeId.LargeList:
    case ArrowTypeId.FixedSizeList:
      return { kind: "list", children: [{ ...children(type.children)[0]!, name: "element" }] };
    case ArrowTypeId.Map: {
      const [key, value] = children(type.children[0]!.type.children);
      const pair = [
        { ...key!, name: "key", nullable: false },
        { ...value!, name: "value" },
      ];
      return { kind: "map", children: pair };
    }
    default:
      throw unsupported(`column ${pathName(path)} is of the Arrow type ${type}, which no table has; cast it first`);
  }
}

function toField(path: readonly ArrowField[]): Field {
  checkLimit("the nesting of the input's schema", path.length, LIMITS.nestingDepth);
  const arrow = path.at(-1)!;
  const type = toType(arrow.type, path);
  const {
    bitWidth = 64,
    byteWidth = 1,
    listSize = 0,
  } = arrow.type as { bitWidth?: number; byteWidth?: number; listSize?: number };
  if (type.kind === "decimal" && !(type.precision >= 1 && type.precision <= 76 && Math.abs(type.scale) <= 76))
    throw corrupt(`column ${pathName(path)} is a ${typeName(type)}, which Arrow cannot hold`);
  const widths = type.kind === "decimal" ? [32, 64, 128, 256] : [8, 16, 32, 64];
  if (!widths.includes(bitWidth) || byteWidth < 1 || listSize < 0)
    throw corrupt(`column ${pathName(path)} has a width that no table can hold`);
  if ("children" in type && type.children.some((child) => !child.type))
    throw corrupt(`column ${pathName(path)} is a ${type.kind} whose parts are missing`);
  return { key: 0, name: arrow.name ?? "", type, nullable: arrow.nullable || type.kind === "null" };
}

/** The fields of an Arrow schema, with meaningless keys. Dictionaries, views and large types are only layouts. */
export function fieldsOfSchema(schema: ArrowSchema): Field[] {
  const { index } = pandasNotes(schema.metadata?.get(PANDAS_KEY), schema.fields);
  // Batches may have been left out or reordered since, so a row's place does not tell its value.
  if (index)
    throw unsupported(
      `the index ${pathName([index])} is only a range in the metadata of pandas; make it a column with reset_index(), or save the frame as Parquet`,
    );
  return schema.fields.map((field) => toField([field]));
}
