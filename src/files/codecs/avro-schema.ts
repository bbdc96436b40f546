// Avro's schemas, for manifests, data files and the sink's records alike. See "Schema Declaration" in its specification.
import { corrupt } from "../../base/lake-error.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import { asArray, asInteger, asObjects, asString, isObject, optional, type Properties } from "../../base/shape.ts";

const PRIMITIVES = ["null", "boolean", "int", "long", "float", "double", "string", "bytes"] as const;
/** Named types can be repeated so that a short schema stands for an enormous one. */
const MAX_SCHEMA_NODES = 100_000;

type AvroShape =
  /** A `fixed` is bytes with a size. */
  | { readonly kind: (typeof PRIMITIVES)[number]; readonly size?: number }
  | { readonly kind: "enum"; readonly symbols: readonly string[] }
  | { readonly kind: "array" | "map"; readonly items: AvroType }
  | { readonly kind: "union"; readonly branches: readonly AvroType[] }
  | { readonly kind: "record"; readonly fields: readonly AvroField[] }
  /** Stands for a record inside that record itself. */
  | { readonly kind: "recursive"; readonly whole: () => AvroType };

/** `attributes` is the type's own JSON, with its `logicalType` and whatever else its writer noted. */
export type AvroType = AvroShape & { readonly fullName?: string; readonly attributes?: Properties };

export interface AvroField {
  readonly name: string;
  /** Iceberg's `field-id`. */
  readonly id: number | undefined;
  readonly type: AvroType;
}

const qualified = (name: string, namespace: unknown): string =>
  name.includes(".") || !namespace ? name : `${namespace}.${name}`;

/** Every use of a name gives the same object. `named` may hold the types of earlier schemas, and gains this one's. */
export function parseAvroType(json: unknown, named: Map<string, AvroType>, namespace = "", depth = 0): AvroType {
  checkLimit("the nesting of an Avro schema", depth, LIMITS.nestingDepth);
  const inner = (part: unknown, space = namespace): AvroType => parseAvroType(part, named, space, depth + 1);
  if (Array.isArray(json)) return { kind: "union", branches: json.map((branch) => inner(branch)) };
  const attributes = isObject(json) ? json : { type: json };
  const { type, name } = attributes;
  if (!type) throw corrupt("a type of the Avro schema is missing");
  const primitive = PRIMITIVES.find((kind) => kind === type);
  if (primitive) return { kind: primitive, attributes };
  if (type === "array" || type === "map")
    return { kind: type, items: inner(attributes.items ?? attributes.values), attributes };
  if (type === "record" || type === "error" || type === "enum" || type === "fixed") {
    const fullName = qualified(String(name ?? ""), attributes.namespace ?? namespace);
    named.set(fullName, { kind: "recursive", whole: () => whole, attributes });
    const shape = namedShape(attributes, (part) => inner(part, fullName.replace(/\.?[^.]*$/, "")));
    const whole: AvroType = { ...shape, fullName, attributes };
    named.set(fullName, whole);
    return whole;
  }
  const found = typeof type === "string" ? (named.get(qualified(type, namespace)) ?? named.get(type)) : inner(type);
  if (!found) throw corrupt(`the Avro schema uses an unknown type, ${type}`);
  return isObject(json) ? { ...found, attributes: { ...json, ...found.attributes } } : found;
}

function namedShape({ type, size, symbols, fields }: Properties, inner: (part: unknown) => AvroType): AvroShape {
  if (type === "fixed") return { kind: "bytes", size: asInteger(size, "an Avro fixed size") };
  if (type === "enum") return { kind: "enum", symbols: asArray(symbols, "an Avro enum's symbols").map(String) };
  const toField = (field: Properties): AvroField => ({
    name: asString(field.name, "an Avro field's name"),
    id: optional(asInteger, field["field-id"], "an Avro field's id"),
    type: inner(field.type),
  });
  return { kind: "record", fields: asObjects(fields, "an Avro record's fields").map(toField) };
}

/** A file's schema, which its readers walk as a tree. One that holds itself ends at the limit on nesting. */
export function parseAvroSchema(json: unknown): AvroType {
  let nodes = 0;
  const check = (type: AvroType, depth: number): void => {
    checkLimit("the nesting of an Avro schema", depth, LIMITS.nestingDepth);
    checkLimit("the number of types in an Avro schema", ++nodes, MAX_SCHEMA_NODES);
    if (type.kind === "recursive") check(type.whole(), depth + 1);
    if (type.kind === "array" || type.kind === "map") check(type.items, depth + 1);
    if (type.kind === "union") for (const branch of type.branches) check(branch, depth + 1);
    if (type.kind === "record") for (const field of type.fields) check(field.type, depth + 1);
  };
  const schema = parseAvroType(json, new Map());
  check(schema, 0);
  return schema;
}

/** The type inside a union with null. */
export function withoutNull(type: AvroType): AvroType {
  return type.kind === "union" ? (type.branches.find((branch) => branch.kind !== "null") ?? type) : type;
}
