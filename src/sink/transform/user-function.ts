// The library's own transform: a function of plain values.

import { isObject, parseJsonValue, stringifyJson } from "../../api/extension.ts";
import { PlainJsonDecoder } from "../decode/plain-json.ts";
import { plainText } from "../model/json-text.ts";
import { badRecord } from "../model/record.ts";
import { type Datum, defineSchema, type Integer, type Schema, type UnionValue } from "../model/schema.ts";
import { headersOf } from "./headers.ts";
import { MILLISECONDS, partOf, setPart, type Transform, type Typed } from "./transform.ts";

/** Declared longs are bigints, as are those of plain JSON beyond 2^53. Decimals and times are exact strings. */
export interface PlainRecord {
  /** What the target routes by. */
  topic: string;
  key: unknown;
  /** Null for a tombstone. */
  value: unknown;
  readonly partition: number;
  readonly offset: number;
  /** In milliseconds since 1970, or -1. */
  readonly timestamp: number;
  readonly headers: readonly { readonly name: string; readonly value: Uint8Array | null }[];
}

/** Gives the record, changed in place or copied, or null to drop it. If it throws, the record is a bad one. */
export type RecordFunction = (record: PlainRecord) => PlainRecord | null;

const BYTES = defineSchema({ type: "bytes", optional: true });
const DOUBLE = defineSchema({ type: "float64", optional: true });

function toPlain(schema: Schema, value: Datum): unknown {
  if (value === null || value === undefined) return value;
  const items = value as readonly Datum[];
  switch (schema.type) {
    case "struct":
      return Object.fromEntries(schema.fields.map((field, at) => [field.name, toPlain(field.schema, items[at])]));
    case "array":
      return items.map((item) => toPlain(schema.element, item));
    case "map":
      return Object.fromEntries(
        (items as Datum[][]).map(([key, item]) => [plainText(schema.key, key ?? "null"), toPlain(schema.value, item)]),
      );
    case "union":
      return toPlain(schema.branches[(value as UnionValue).branch]!.schema, (value as UnionValue).value);
    case "json":
      return parseJsonValue(value as string);
    case "int64":
      return schema.inferred ? value : BigInt(value as Integer);
    case "float64":
      return Number(typeof value === "object" ? String(value) : value);
    case "bytes":
      return (value as Uint8Array).slice();
    default:
      return ["decimal", "date", "time", "timestamp"].includes(schema.type) ? plainText(schema, value) : value;
  }
}

function isSame(left: unknown, right: unknown): boolean {
  return typeof left === "object" && typeof right === "object"
    ? stringifyJson(left) === stringifyJson(right)
    : Object.is(left, right);
}

/** What the function left alone keeps its type and every digit. The rest is typed as plain JSON is. */
function fromPlain(plain: unknown, before: Typed | undefined, json: PlainJsonDecoder): Typed {
  if (plain instanceof Date) {
    if (Number.isNaN(plain.getTime())) throw badRecord("the transform gave an invalid Date");
    return { schema: MILLISECONDS, value: plain.getTime() };
  }
  if (plain instanceof Uint8Array) return { schema: BYTES, value: plain };
  if (before && isSame(plain, toPlain(before.schema, before.value))) return before;
  if (typeof plain === "number" && !Number.isFinite(plain)) return { schema: DOUBLE, value: plain };
  if (plain instanceof Map) return fromPlain(Object.fromEntries(plain), undefined, json);
  if (!isObject(plain)) {
    const value = json.parse(stringifyJson(plain ?? null));
    return { schema: json.schema, value };
  }
  const earlier = before?.schema.type === "struct" && before.value ? before.schema.fields : [];
  const members = Object.entries(plain)
    .filter(([, item]) => item !== undefined)
    .map(([name, item]) => {
      const at = earlier.findIndex((field) => field.name === name);
      return {
        name,
        ...fromPlain(item, earlier[at] && { schema: earlier[at].schema, value: (before!.value as Datum[])[at] }, json),
      };
    });
  const fields = members.map(({ name, schema }) => ({ name, schema }));
  return {
    schema: defineSchema({ type: "struct", fields, optional: true, inferred: true }),
    value: members.map(({ value }) => value),
  };
}

export function userTransform(change: RecordFunction): Transform {
  const json = new PlainJsonDecoder();
  return (record) => {
    const { partition, offset, timestamp } = record.message;
    const headers = headersOf(record);
    const [key, value] = [toPlain(record.keySchema, record.key), toPlain(record.valueSchema, record.value)];
    const result = change({ topic: record.topic, key, value, partition, offset, timestamp, headers });
    if (result === null) return false;
    if (typeof result?.topic !== "string")
      throw badRecord("the transform must return the record or null, and not a promise");
    record.topic = result.topic;
    for (const side of ["key", "value"] as const) {
      const typed = fromPlain(result[side], partOf(record, side), json);
      setPart(record, side, typed.schema, typed.value);
    }
    return true;
  };
}
