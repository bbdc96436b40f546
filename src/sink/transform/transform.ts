// What transforms share. Each works out what it does once for a schema, and then only moves values.
import type { Config } from "../config/config.ts";
import { badRecord, type SinkRecord } from "../model/record.ts";
import {
  type Datum,
  defineSchema,
  NULL_SCHEMA,
  perSchema,
  type Schema,
  type SchemaField,
  type SchemaOf,
} from "../model/schema.ts";

/** Changes the record in place, and tells whether it goes on. */
export type Transform = (record: SinkRecord) => boolean;
export type Side = "key" | "value";
export type CreateTransform = (config: Config, side: Side) => Transform;

export interface Typed {
  readonly schema: Schema;
  readonly value: Datum;
}

export interface Rewrite {
  readonly schema: Schema;
  map(value: never, record: SinkRecord): Datum;
}

export const NOTHING: Typed = { schema: NULL_SCHEMA, value: null };
export const optional = (type: "string" | "bytes" | "boolean" | "int8" | "int32" | "int64" | "float64"): Schema =>
  defineSchema({ type, optional: true });
export const MILLISECONDS = defineSchema({ type: "timestamp", unit: "ms", utc: true, optional: true });

export function partOf(record: SinkRecord, side: Side): Typed {
  return side === "key"
    ? { schema: record.keySchema, value: record.key }
    : { schema: record.valueSchema, value: record.value };
}

export function setPart(record: SinkRecord, side: Side, schema: Schema, value: Datum): void {
  if (side === "key") [record.keySchema, record.key] = [schema, value ?? null];
  else [record.valueSchema, record.value] = [schema, value ?? null];
}

/** A null key or value is left as it is. */
export function rewriting(side: Side, plan: (schema: Schema) => Rewrite): Transform {
  const planFor = perSchema(plan);
  return (record) => {
    const { schema, value } = partOf(record, side);
    if (value === null) return true;
    const rewrite = planFor(schema);
    setPart(record, side, rewrite.schema, rewrite.map(value as never, record));
    return true;
  };
}

export function asStruct(schema: Schema, user: string): SchemaOf<"struct"> {
  if (schema.type === "struct") return schema;
  throw badRecord(`${user} needs a record with fields, not one of type ${schema.type}`);
}

const placesOf = perSchema(
  (schema) => new Map(schema.type === "struct" ? schema.fields.map(({ name }, at) => [name, at]) : []),
);

/** `NOTHING` if there is no such field. */
export function fieldOf(whole: Typed, ...path: readonly string[]): Typed {
  return path.reduce(({ schema, value }, name): Typed => {
    const at = placesOf(schema).get(name);
    if (at === undefined || schema.type !== "struct") return NOTHING;
    return { schema: schema.fields[at]!.schema, value: (value as readonly Datum[] | null)?.[at] ?? null };
  }, whole);
}

/** Makes a struct of a struct's fields and these, which replace any of the same name. */
export function fieldAdder(names: readonly string[]): (struct: Typed, added: readonly Typed[]) => Typed {
  const plansFor = perSchema(() => new Map<string, { schema: Schema; kept: number[] }>());
  return (struct, added) => {
    const [plans, key] = [plansFor(struct.schema), added.map(({ schema }) => schema.id).join()];
    let plan = plans.get(key);
    if (!plan) {
      const whole = asStruct(struct.schema, "adding a field");
      const kept = [...whole.fields.keys()].filter((at) => !names.includes(whole.fields[at]!.name));
      const fields: SchemaField[] = [
        ...kept.map((at) => whole.fields[at]!),
        ...names.map((name, at) => ({ name, schema: added[at]!.schema })),
      ];
      plan = { schema: defineSchema({ ...whole, fields }), kept };
      plans.set(key, plan);
    }
    const values = plan.kept.map((at) => (struct.value as readonly Datum[])[at]);
    for (const { value } of added) values.push(value);
    return { schema: plan.schema, value: values };
  };
}

export const EMPTY_STRUCT: Typed = { schema: defineSchema({ type: "struct", fields: [], optional: true }), value: [] };

export function structFrom(members: readonly (readonly [string, Typed])[]): Typed {
  const fields = members.map(([name, { schema }]) => ({ name, schema }));
  return {
    schema: defineSchema({ type: "struct", fields, optional: true }),
    value: members.map(([, { value }]) => value),
  };
}

/** Adds fields to a key or value that is not null. */
export function inserting(
  side: Side,
  names: readonly string[],
  valuesOf: (record: SinkRecord) => readonly Typed[],
): Transform {
  const add = fieldAdder(names);
  return (record) => {
    const part = partOf(record, side);
    if (part.value === null) return true;
    const { schema, value } = add(part, valuesOf(record));
    setPart(record, side, schema, value);
    return true;
  };
}

/** Connect's transforms fill a null with its schema's default unless told not to. Here a null stays what it was sent as. */
export function keepNulls(config: Config): void {
  if (config.boolean("replace.null.with.default", false))
    config.fail("replace.null.with.default", "cannot be true, since a transform keeps every null; remove the key");
}

export function requiredList(config: Config, key: string): string[] {
  const items = config.list(key);
  return items.length > 0 ? items : config.fail(key, "is required");
}

/** Pairs such as `old:new,a:b`. */
export function pairsOf(config: Config, key: string, separator = ":"): [string, string][] {
  return config.list(key).map((item) => {
    const [left, right, ...rest] = item.split(separator).map((part) => part.trim());
    return left && right && rest.length === 0
      ? [left, right]
      : config.fail(key, `must be a list of pairs like a${separator}b`);
  });
}
