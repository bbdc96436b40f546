import { encodeUtf8 } from "../../base/bytes.ts";
import {
  BINARY,
  BOOLEAN,
  BYTE,
  DATE,
  type DataType,
  DEFAULT_CRS,
  DOUBLE,
  FLOAT,
  INT,
  LONG,
  NULL,
  type PrimitiveType,
  parseDecimalType,
  SHORT,
  STRING,
  TIMESTAMP,
  TIMESTAMPTZ,
  VARIANT,
  widthOf,
} from "../../base/data-type.ts";
import type { Field } from "../../base/field.ts";
import { parseJson } from "../../base/json.ts";
import { corrupt, unsupported } from "../../base/lake-error.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import { asInteger, asObject, asObjects, asString, own, type Properties } from "../../base/shape.ts";
import { findCast } from "../../columns/cast.ts";
import { murmur3 } from "../../files/codecs/murmur3.ts";
import { literalOf } from "./spark-sql.ts";

export type MappingMode = "none" | "name" | "id";

export const ID = "delta.columnMapping.id";
export const PHYSICAL_NAME = "delta.columnMapping.physicalName";
const SPATIAL = /^(geometry|geography)(?:\( *(\w+:-?\w+)? *,? *(\w+)? *\))?$/;
export const PRIMITIVES = new Map<string, PrimitiveType>([
  ["void", NULL],
  ["null", NULL],
  ["boolean", BOOLEAN],
  ["byte", BYTE],
  ["short", SHORT],
  ["integer", INT],
  ["long", LONG],
  ["float", FLOAT],
  ["double", DOUBLE],
  ["decimal", { kind: "decimal", precision: 10, scale: 0 }],
  ["date", DATE],
  ["timestamp", TIMESTAMPTZ],
  ["timestamp_ntz", TIMESTAMP],
  ["string", STRING],
  ["binary", BINARY],
]);

/** A reference system has a colon, and an algorithm for edges does not. */
function parseSpatial(name: string): PrimitiveType | undefined {
  const [, kind, crs = DEFAULT_CRS, edges] = SPATIAL.exec(name) ?? [];
  if (kind === "geography") return { kind: "geometry", crs, edges: edges?.toLowerCase() ?? "spherical" };
  return kind && !edges ? { kind: "geometry", crs } : undefined;
}

export function parsePrimitive(name: string): PrimitiveType {
  return (
    PRIMITIVES.get(name) ??
    parseDecimalType(name) ??
    parseSpatial(name) ??
    (/^(var)?char\(\d+\)$/.test(name) ? STRING : { kind: "unreadable", name })
  );
}

/** The protocol asks readers to fail on a recorded change of type that they do not support. */
function checkTypeChanges(metadata: Properties, name: string): void {
  for (const change of asObjects(metadata["delta.typeChanges"] ?? [], `the type changes of column ${name}`)) {
    const [from, to] = [parsePrimitive(String(change.fromType)), parsePrimitive(String(change.toType))];
    if (from.kind !== "null" && (!findCast(from, to) || widthOf(to) < widthOf(from))) {
      throw unsupported(
        `column ${name} changed its type from ${String(change.fromType)} to ${String(change.toType)}, which is not supported`,
      );
    }
  }
}

export function mappingModeOf(
  configuration: ReadonlyMap<string, string>,
  schemaText: string,
  supported: boolean,
): MappingMode {
  const mode = configuration.get("delta.columnMapping.mode")?.toLowerCase() ?? "none";
  // The protocol says to ignore the property without the feature, but Spark obeys it, and has then written physical names.
  if (!supported && !schemaText.includes(PHYSICAL_NAME)) return "none";
  if (mode === "none" || mode === "name" || mode === "id") return mode;
  throw unsupported(`the column mapping mode ${mode} is not supported; none, name and id are`);
}

/** A field as the log spells it. Only a struct's fields have metadata. */
export interface Spelling {
  readonly field: Field;
  readonly type: unknown;
  readonly metadata: Properties;
}

/** A field's key is a hash of its physical path, so that it is the same in every version of the table. */
export function parseSchema(text: string, mode: MappingMode): { fields: Field[]; spellings: Map<number, Spelling> } {
  const keys = new Set<number>();
  const spellings = new Map<number, Spelling>();
  const owners = new Map<number, string>();

  const mappingOf = (metadata: Properties, path: string, siblings: Set<string>): Pick<Field, "id" | "physicalName"> => {
    const [missing] = [ID, PHYSICAL_NAME].filter((key) => metadata[key] === undefined || metadata[key] === null);
    if (missing) throw corrupt(`column mapping is on, but column ${path} has no ${missing}`);
    const id = asInteger(metadata[ID], `the column mapping id of ${path}`);
    const physicalName = asString(metadata[PHYSICAL_NAME], `the physical name of ${path}`);
    if (owners.has(id)) throw corrupt(`column mapping gives the same id, ${id}, to ${owners.get(id)} and ${path}`);
    if (siblings.has(physicalName))
      throw corrupt(`column mapping gives the same physical name, ${physicalName}, to ${path} and another column`);
    owners.set(id, path);
    siblings.add(physicalName);
    return { id, physicalName };
  };

  const toField = (
    item: Properties,
    path: string,
    parent: number,
    depth: number,
    mapping: Partial<Field> = {},
  ): Field => {
    const name = item.name as string;
    let key = murmur3(encodeUtf8(`${parent}.${mapping.physicalName ?? name}`)) >>> 2;
    while (keys.has(key)) key++;
    keys.add(key);
    const type = toType(item.type, path, key, depth + 1);
    const metadata = (item.metadata ?? {}) as Properties;
    const doc = typeof metadata.comment === "string" ? metadata.comment : undefined;
    const bare = { key, name, type, nullable: item.nullable !== false || type.kind === "null", ...mapping, doc };
    const field =
      "CURRENT_DEFAULT" in metadata ? { ...bare, writeDefault: literalOf(metadata.CURRENT_DEFAULT, bare) } : bare;
    spellings.set(key, { field, type: item.type, metadata });
    return field;
  };

  const toStruct = (json: unknown, prefix: string, parent: number, depth: number): Field[] => {
    const siblings = new Set<string>();
    return asObjects(own(json, "fields"), "a struct's fields").map((item) => {
      const path = prefix + asString(item.name, "a column's name");
      const metadata = asObject(item.metadata ?? {}, `the metadata of column ${path}`);
      checkTypeChanges(metadata, path);
      return toField(item, path, parent, depth, mode === "none" ? {} : mappingOf(metadata, path, siblings));
    });
  };

  const toType = (json: unknown, path: string, key: number, depth: number): DataType => {
    checkLimit("the nesting of the schema", depth, LIMITS.nestingDepth);
    if (typeof json === "string") return json === "variant" ? VARIANT : parsePrimitive(json);
    const type = asObject(json, `the type of column ${path}`);
    const part = (name: string, inner: unknown, nullable: unknown): Field =>
      toField({ name, type: inner, nullable }, `${path}.${name}`, key, depth);
    switch (type.type) {
      case "struct":
        return { kind: "struct", children: toStruct(type, `${path}.`, key, depth) };
      case "array":
        return { kind: "list", children: [part("element", type.elementType, type.containsNull)] };
      case "map":
        return {
          kind: "map",
          children: [part("key", type.keyType, false), part("value", type.valueType, type.valueContainsNull)],
        };
      case "udt":
        return toType(type.sqlType, path, key, depth + 1);
      default:
        return { kind: "unreadable", name: String(type.type) };
    }
  };
  return { fields: toStruct(parseJson(text, "the table's schema"), "", 0, 0), spellings };
}
