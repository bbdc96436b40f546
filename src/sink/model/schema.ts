import type { JsonNumber, TimeUnit } from "../../api/extension.ts";

/** An exact integer: a number only if it is a safe integer, which spares most values a BigInt. */
export type Integer = number | bigint;

export function toInteger(value: bigint): Integer {
  return value >= Number.MIN_SAFE_INTEGER && value <= Number.MAX_SAFE_INTEGER ? Number(value) : value;
}

export interface UnionValue {
  /** An index into the union's `branches`. */
  readonly branch: number;
  readonly value: NonNullable<Datum>;
}

/**
 * A value, held as its schema's type says:
 *
 * - int8 to int32 and date (days): a number. int64, decimal (unscaled), time and timestamp (ticks): an `Integer`.
 * - float32 and float64: a number. Plain JSON gives a `JsonNumber` or a bigint where a number would not print
 *   the same digits.
 * - string and json: a string. bytes: a Uint8Array, which may be a view of a whole fetch.
 * - struct: an array with an item for each field, `undefined` where the record lacks the field. array: an array.
 *   map: an array of `[key, value]` pairs.
 */
export type Datum =
  null | undefined | boolean | number | bigint | string | Uint8Array | JsonNumber | UnionValue | readonly Datum[];

export interface SchemaField {
  readonly name: string;
  readonly schema: Schema;
}

/** Kafka Connect's types, with its logical types as types of their own. */
export type Shape =
  /** Nothing is known of it: plain JSON's null, the element of its empty array, a tombstone. */
  | { readonly type: "null" }
  | { readonly type: "boolean" | "int8" | "int16" | "int32" | "int64" | "float32" | "float64" }
  | { readonly type: "string" | "bytes" | "date" }
  /** JSON text, for what has no fixed shape: a recursive type, an array of mixed values. */
  | { readonly type: "json" }
  | { readonly type: "decimal"; readonly scale: number; readonly precision?: number | undefined }
  | { readonly type: "time"; readonly unit: TimeUnit }
  | { readonly type: "timestamp"; readonly unit: TimeUnit; readonly utc: boolean }
  | { readonly type: "array"; readonly element: Schema }
  | { readonly type: "map"; readonly key: Schema; readonly value: Schema }
  | { readonly type: "struct"; readonly fields: readonly SchemaField[] }
  /** An Avro union of two or more types beside null, a Protobuf oneof, a JSON Schema oneOf. */
  | { readonly type: "union"; readonly branches: readonly SchemaField[] };

export interface Traits {
  readonly optional?: boolean | undefined;
  /** Connect's name for it, such as `io.debezium.time.MicroTimestamp` or `uuid`. */
  readonly name?: string | undefined;
  /**
   * Found from plain JSON, not declared: a string may spell a time or a number, and a struct may be meant as a map.
   * Only its values can misfit a column, since a null or absent one may carry the type that earlier records had.
   */
  readonly inferred?: boolean | undefined;
}

/** Made only by `defineSchema`. Equal schemas are one object, so a `WeakMap` can hold what is worked out for each. */
export type Schema = Shape & Traits & { readonly id: number; readonly optional: boolean };
export type SchemaOf<Type extends Shape["type"]> = Schema & { readonly type: Type };

/** Past this many the table starts again, which costs time but changes no result. */
const MAX_INTERNED = 50_000;
const interned = new Map<string, Schema>();
let nextId = 0;

function partsOf(shape: Shape): unknown[] {
  const named = (fields: readonly SchemaField[]): unknown[] => fields.flatMap(({ name, schema }) => [name, schema.id]);
  switch (shape.type) {
    case "decimal":
      return [shape.scale, shape.precision];
    case "time":
      return [shape.unit];
    case "timestamp":
      return [shape.unit, shape.utc];
    case "array":
      return [shape.element.id];
    case "map":
      return [shape.key.id, shape.value.id];
    case "struct":
      return named(shape.fields);
    case "union":
      return named(shape.branches);
    default:
      return [];
  }
}

export function defineSchema<Given extends Shape>(given: Given & Traits): SchemaOf<Given["type"]> {
  const optional = Boolean(given.optional) || given.type === "null";
  const key = JSON.stringify([given.type, optional, given.name, Boolean(given.inferred), ...partsOf(given)]);
  let schema = interned.get(key);
  if (!schema) {
    if (interned.size >= MAX_INTERNED) interned.clear();
    schema = { ...given, optional, id: nextId++ };
    interned.set(key, schema);
  }
  return schema as SchemaOf<Given["type"]>;
}

export function optionalOf(schema: Schema): Schema {
  return schema.optional ? schema : defineSchema({ ...schema, optional: true });
}

export const NULL_SCHEMA: Schema = defineSchema({ type: "null" });

/** Remembers what `derive` gives for each schema. A run of records with one schema costs a comparison each. */
export function perSchema<T>(derive: (schema: Schema) => T): (schema: Schema) => T {
  const known = new WeakMap<Schema, T>();
  let lastSchema: Schema | undefined;
  let last: T;
  return (schema) => {
    if (schema === lastSchema) return last;
    if (!known.has(schema)) known.set(schema, derive(schema));
    last = known.get(schema)!;
    lastSchema = schema;
    return last;
  };
}
