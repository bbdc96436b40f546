import {
  BINARY,
  BOOLEAN,
  DATE,
  type DataType,
  DEFAULT_CRS,
  DOUBLE,
  FLOAT,
  INT,
  isNested,
  isVariant,
  LONG,
  NULL,
  type PrimitiveType,
  parseDecimalType,
  STRING,
  TIMESTAMP,
  TIMESTAMPTZ,
  typeName,
  UUID,
  VARIANT,
} from "../../base/data-type.ts";
import { type Field, leafOf, walkFields } from "../../base/field.ts";
import { parseJson } from "../../base/json.ts";
import { corrupt } from "../../base/lake-error.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import type { Value } from "../../base/scalar.ts";
import { parseScalar } from "../../base/scalar-text.ts";
import { asArray, asInteger, asObject, asObjects, asString, optional, own } from "../../base/shape.ts";
import type { MappedField } from "../../engine/scan/task.ts";

const PRIMITIVES = new Map<string, PrimitiveType>([
  ["unknown", NULL],
  ["boolean", BOOLEAN],
  ["int", INT],
  ["long", LONG],
  ["float", FLOAT],
  ["double", DOUBLE],
  ["date", DATE],
  ["time", { kind: "time", unit: "us" }],
  ["timestamp", TIMESTAMP],
  ["timestamptz", TIMESTAMPTZ],
  ["timestamp_ns", { kind: "timestamp", unit: "ns", utc: false }],
  ["timestamptz_ns", { kind: "timestamp", unit: "ns", utc: true }],
  ["string", STRING],
  ["uuid", UUID],
  ["binary", BINARY],
]);

/** Format version 3's row lineage, under the ids that the specification reserves. */
export const ROW_ID: Field = { key: 2_147_483_540, id: 2_147_483_540, name: "_row_id", type: LONG, nullable: true };
export const LAST_UPDATED: Field = {
  key: 2_147_483_539,
  id: 2_147_483_539,
  name: "_last_updated_sequence_number",
  type: LONG,
  nullable: true,
};

export function parsePrimitive(name: string): PrimitiveType {
  const known = PRIMITIVES.get(name.toLowerCase()) ?? parseDecimalType(name);
  if (known) return known;
  const fixed = /^fixed\s*\[\s*([1-9]\d{0,7})\s*\]$/i.exec(name);
  if (fixed) return { kind: "fixed", bytes: Number(fixed[1]) };
  const spatial = /^(geometry|geography)\s*(?:\(([^,]*)(?:,([^,]*))?\))?$/i.exec(name);
  if (!spatial) return { kind: "unreadable", name };
  const [crs, edges] = spatial.slice(2).map((part) => part?.trim().replace(/^'(.*)'$/, "$1"));
  const geometry = { kind: "geometry", crs: crs || DEFAULT_CRS } as const;
  return spatial[1]!.toLowerCase() === "geography" ? { ...geometry, edges: edges || "spherical" } : geometry;
}

/** The specification's JSON single-value serialisation. */
function parseDefault(json: unknown, type: DataType, name: string): Value {
  if (json === null || json === undefined || type.kind === "null" || type.kind === "unreadable") return null;
  const what = `the default of column ${name}`;
  if (isVariant(type)) throw corrupt(`${what} is not null, which a variant's must be`);
  if (!isNested(type)) {
    const value = parseScalar(String(json), type);
    if (value === undefined) throw corrupt(`${what} is not a valid ${typeName(type)}`);
    return value;
  }
  const [first, second] = type.children;
  if (type.kind === "list") return asArray(json, what).map((item) => parseDefault(item, first!.type, name));
  if (type.kind === "map") {
    const values = asArray(own(json, "values"), what);
    return asArray(own(json, "keys"), what).map((key, at) => [
      parseDefault(key, first!.type, name),
      parseDefault(values[at], second!.type, name),
    ]);
  }
  return type.children.map((child) => {
    const given = own(asObject(json, what), String(child.id));
    return given === undefined ? (child.initialDefault ?? null) : parseDefault(given, child.type, name);
  });
}

function parseField(name: string, id: unknown, required: unknown, json: unknown, depth: number): Field {
  const key = asInteger(id, `the id of column ${name}`);
  const type = parseType(json, depth + 1);
  return { key, id: key, name, type, nullable: required !== true || type.kind === "null" };
}

function parseType(json: unknown, depth: number): DataType {
  checkLimit("the nesting of the schema", depth, LIMITS.nestingDepth);
  if (typeof json === "string") return json.toLowerCase() === "variant" ? VARIANT : parsePrimitive(json);
  const type = asObject(json, "a column's type");
  const part = (name: string): Field =>
    parseField(name, type[`${name}-id`], name === "key" || type[`${name}-required`], type[name], depth);
  if (type.type === "list") return { kind: "list", children: [part("element")] };
  if (type.type === "map") return { kind: "map", children: [part("key"), part("value")] };
  if (type.type !== "struct") return { kind: "unreadable", name: String(type.type) };
  return { kind: "struct", children: parseStruct(type.fields, depth) };
}

function parseStruct(json: unknown, depth: number): Field[] {
  return asObjects(json, "a struct's fields").map((item) => {
    const field = parseField(asString(item.name, "a column's name"), item.id, item.required, item.type, depth);
    const doc = typeof item.doc === "string" ? item.doc : undefined;
    const [initialDefault, writeDefault] = ["initial-default", "write-default"].map((key) =>
      parseDefault(item[key], field.type, field.name),
    );
    return { ...field, initialDefault, writeDefault, doc };
  });
}

export function parseSchema(json: unknown): Field[] {
  const fields = parseStruct(own(json, "fields"), 0);
  const ids = new Set<number>();
  for (const path of walkFields(fields)) {
    const { key } = leafOf(path);
    if (key < 0 || ids.has(key))
      throw corrupt(`the field id ${key} is ${key < 0 ? "negative" : "used twice in one schema"}`);
    ids.add(key);
  }
  return fields;
}

export const NAME_MAPPING = "schema.name-mapping.default";

export function parseNameMapping(text: string): MappedField[] {
  const parse = (json: unknown, depth: number): MappedField[] => {
    checkLimit("the nesting of the name mapping", depth, LIMITS.nestingDepth);
    return asObjects(json ?? [], "the name mapping").map((item) => ({
      id: optional(asInteger, item["field-id"], "a field-id in the name mapping"),
      names: asArray(item.names ?? [], "the names in the name mapping").map(String),
      fields: parse(item.fields, depth + 1),
    }));
  };
  return parse(parseJson(text, "the name mapping"), 0);
}
