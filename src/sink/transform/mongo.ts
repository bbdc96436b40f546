// Iceberg's MongoDebeziumTransform. Debezium sends MongoDB's documents as texts of Extended JSON, and this types them.
import {
  floorDivide,
  isObject,
  own,
  type Properties,
  parseTimestamp,
  parseUuid,
  platform,
} from "../../api/extension.ts";
import { parseRecordJson } from "../decode/plain-json.ts";
import { commonSchema, reshape } from "../model/merge-schemas.ts";
import { badRecord } from "../model/record.ts";
import { defineSchema, NULL_SCHEMA, type Schema, toInteger } from "../model/schema.ts";
import { scalarOf } from "./json-to-map.ts";
import {
  type CreateTransform,
  fieldAdder,
  fieldOf,
  MILLISECONDS,
  NOTHING,
  optional,
  partOf,
  setPart,
  structFrom,
  type Typed,
} from "./transform.ts";

const BYTES = optional("bytes");
const text = (json: unknown): Typed | undefined => (typeof json === "string" ? scalarOf(json) : undefined);
const regex = (pattern: unknown, options: unknown): Typed | undefined =>
  text(pattern) &&
  structFrom([
    ["regex", text(pattern)!],
    ["options", text(options) ?? NOTHING],
  ]);

function integer(schema: Schema, bits: number, json: unknown, factor = 1n): Typed | undefined {
  const value = /^-?\d{1,19}$/.test(String(json)) ? BigInt(String(json)) * factor : undefined;
  return value !== undefined && BigInt.asIntN(bits, value) === value ? { schema, value: toInteger(value) } : undefined;
}

function date(json: unknown): Typed | undefined {
  const nanos = typeof json === "string" ? parseTimestamp(json) : undefined;
  return integer(
    MILLISECONDS,
    64,
    nanos === undefined ? (own(json, "$numberLong") ?? json) : floorDivide(nanos, 1_000_000n),
  );
}

function double(json: unknown): Typed | undefined {
  const value = Number(String(json));
  return Number.isNaN(value) && json !== "NaN" ? undefined : { schema: optional("float64"), value };
}

/** By its first key, the value that an object of the legacy, relaxed or canonical form stands for. */
const WRAPPERS = new Map<string | undefined, (json: unknown, whole: Properties) => Typed | undefined>([
  ["$oid", text],
  ["$code", text],
  ["$symbol", text],
  ["$numberDecimal", text],
  ["$numberInt", (json) => integer(optional("int32"), 32, json)],
  ["$numberLong", (json) => integer(optional("int64"), 64, json)],
  ["$numberDouble", double],
  ["$date", date],
  ["$timestamp", (json) => integer(MILLISECONDS, 64, own(json, "t"), 1000n)],
  ["$binary", (json) => ({ schema: BYTES, value: platform.decodeBase64(String(own(json, "base64") ?? json)) })],
  ["$uuid", (json) => parseUuid(String(json)) && { schema: BYTES, value: parseUuid(String(json)) }],
  ["$regex", (json, whole) => regex(json, whole.$options)],
  ["$regularExpression", (json) => regex(own(json, "pattern"), own(json, "options"))],
  ...["$undefined", "$minKey", "$maxKey"].map((key) => [key, () => NOTHING] as const),
]);

function typedOf(json: unknown, numbersItems: boolean): Typed {
  if (Array.isArray(json)) {
    const items = json.map((item) => typedOf(item, numbersItems));
    if (numbersItems) return structFrom(items.map((item, at) => [`_${at}`, item]));
    const element = items.reduce<Schema | undefined>(
      (all, { schema }) => all && commonSchema(all, schema),
      NULL_SCHEMA,
    );
    if (!element) throw badRecord("an array of the document has mixed types; array_handling_mode=document takes those");
    const value = items.map((item) => reshape(item.value, item.schema, element));
    return { schema: defineSchema({ type: "array", element, optional: true }), value };
  }
  if (!isObject(json)) return scalarOf(json) ?? NOTHING;
  const [first] = Object.keys(json);
  const unwrap = WRAPPERS.get(first);
  if (!unwrap) return structFrom(Object.entries(json).map(([name, item]) => [name, typedOf(item, numbersItems)]));
  const found = unwrap(json[first!], json);
  if (!found) throw badRecord(`the document has a ${first} that is not valid`);
  return found;
}

function documentOf({ value }: Typed): Properties | undefined {
  const json = typeof value === "string" ? parseRecordJson(value) : value;
  if (json === null || isObject(json)) return json ?? undefined;
  throw badRecord("the change event has a document that is no object");
}

/** For an update that comes without the whole document. */
function applied(update: Typed, before: Properties | undefined, id: unknown): Properties {
  const removed = (fieldOf(update, "removedFields").value ?? []) as readonly string[];
  const members = Object.entries({ ...before, ...documentOf(fieldOf(update, "updatedFields")) });
  return { _id: id, ...Object.fromEntries(members.filter(([name]) => !removed.includes(name))) };
}

export const mongoDebezium: CreateTransform = (config) => {
  const numbersItems = config.choice("array_handling_mode", ["array", "document"], "array") === "document";
  const replace = fieldAdder(["before", "after"]);
  return (record) => {
    if (record.value === null) return true;
    const [envelope, key] = [partOf(record, "value"), fieldOf(partOf(record, "key"), "id").value];
    if (fieldOf(envelope, "op").value === null) {
      // Heartbeats and the like become tombstones of no key.
      for (const side of ["key", "value"] as const) setPart(record, side, NULL_SCHEMA, null);
      return true;
    }
    if (typeof key !== "string") throw badRecord("the change event's key has no id");
    const [id, update] = [parseRecordJson(key), fieldOf(envelope, "updateDescription")];
    const before = documentOf(fieldOf(envelope, "before"));
    const whole = documentOf(fieldOf(envelope, "after"));
    if (update.value && !whole && !before) record.isPartial = true;
    const after = whole ?? (update.value ? applied(update, before, id) : undefined);
    // Without pre-images, a delete has only its key.
    const old = before ?? (after ? undefined : { _id: id });
    const [typedKey, ...documents] = [{ id }, old, after].map((json) => typedOf(json, numbersItems));
    const { schema, value } = replace(envelope, documents);
    setPart(record, "key", typedKey!.schema, typedKey!.value);
    setPart(record, "value", schema, value);
    return true;
  };
};
