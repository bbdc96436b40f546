// An Avro schema, with Connect's annotations and types that refer to themselves, mapped to the sink's values.

import {
  AVRO_READERS,
  asArray,
  asInteger,
  asObject,
  asObjects,
  asString,
  ByteCursor,
  EndOfInput,
  forEachItem,
  formatUuid,
  fullName,
  hasCode,
  isObject,
  own,
  type Properties,
  parseJsonValue,
  showValue,
} from "../../api/extension.ts";
import { badRecord } from "../model/record.ts";
import { type Datum, defineSchema, NULL_SCHEMA, type Shape } from "../model/schema.ts";
import { checkDepth, type Decoder, type Mapping, recursiveMapping, textOf } from "./decoder.ts";
import { checkScale, DECIMAL_TEXT, mapValues, UUID_TEXT, unscaledOf, withConnectName } from "./logical-types.ts";
import type { SchemaSource } from "./registry.ts";

type AvroMapping = Mapping<ByteCursor>;

/** Items may take no bytes, so a record's size does not bound their number. */
const MOST_ITEMS = 2 ** 24;
const mapping = (shape: Shape, read: AvroMapping["read"]): AvroMapping => ({ schema: defineSchema(shape), read });
const UUID = defineSchema({ type: "string", name: UUID_TEXT });
const tooManyItems = (): Error => badRecord(`the record has more than ${MOST_ITEMS} items`);
let itemsLeft = 0;

function readString(cursor: ByteCursor): string {
  const length = cursor.integer();
  cursor.skip(length);
  return textOf(cursor.bytes, cursor.position - length, cursor.position);
}

function readBlocks(cursor: ByteCursor, readItem: AvroMapping["read"]): Datum[] {
  const items: Datum[] = [];
  forEachItem(cursor, () => {
    if (--itemsLeft < 0) throw tooManyItems();
    items.push(readItem(cursor));
  });
  return items;
}

function chosen<T>(choices: readonly T[], index: number): T {
  if (index >= 0 && index < choices.length) return choices[index]!;
  throw badRecord(`the record has choice ${index} of a union or enum that has ${choices.length}`);
}

const PRIMITIVES = new Map<unknown, AvroMapping>([
  ["null", { schema: NULL_SCHEMA, read: () => null }],
  ["boolean", mapping({ type: "boolean" }, AVRO_READERS.boolean)],
  ["int", mapping({ type: "int32" }, (cursor) => cursor.integer())],
  ["long", mapping({ type: "int64" }, AVRO_READERS.long)],
  ["float", mapping({ type: "float32" }, AVRO_READERS.float)],
  ["double", mapping({ type: "float64" }, AVRO_READERS.double)],
  ["bytes", mapping({ type: "bytes" }, AVRO_READERS.bytes)],
  ["string", mapping({ type: "string" }, readString)],
]);

function temporalShape(logicalType: unknown): Shape | undefined {
  const [, local, kind, name] = /^(local-)?(time|timestamp)-(millis|micros|nanos)$/.exec(String(logicalType)) ?? [];
  const unit = name === "millis" ? "ms" : name === "micros" ? "us" : "ns";
  if (kind) return kind === "time" ? { type: "time", unit } : { type: "timestamp", unit, utc: !local };
  return logicalType === "date" ? { type: "date" } : undefined;
}

function withLogicalType(base: AvroMapping, json: Properties): AvroMapping {
  const { logicalType, "connect.type": narrow } = json;
  const { type } = base.schema;
  if (type === "bytes" && logicalType === "decimal")
    return mapValues(base, defineSchema({ type: "decimal", scale: checkScale(json.scale ?? 0) }), unscaledOf);
  if (type === "bytes" && logicalType === "uuid" && json.size === 16) return mapValues(base, UUID, formatUuid);
  if (type === "string" && logicalType === "uuid") return { schema: UUID, read: base.read };
  const shape = narrow === "int8" || narrow === "int16" ? ({ type: narrow } as const) : temporalShape(logicalType);
  if (shape && type.startsWith("int")) return mapping(shape, base.read);
  return withConnectName(base, json["connect.name"], own(json["connect.parameters"], "scale"));
}

/** A branch is named after its type, as Connect names it. */
function branchName(json: unknown): string {
  return String(isObject(json) ? (json.name ?? json.type) : json).replace(/.*\./, "");
}

class Compiler {
  /** A type that is still being compiled has no mapping yet. */
  readonly #named = new Map<string, AvroMapping | undefined>();

  compile(json: unknown, namespace = "", depth = 0): AvroMapping {
    checkDepth(depth);
    const inner = (part: unknown, space = namespace): AvroMapping => this.compile(part, space, depth + 1);
    if (typeof json === "string") return PRIMITIVES.get(json) ?? this.#reference(json, namespace);
    if (Array.isArray(json))
      return this.#union(
        json,
        json.map((part) => inner(part)),
      );
    const object = asObject(json, "an Avro type");
    if (object.type === "array") return this.#array(inner(object.items), object.items);
    if (object.type === "map") {
      const value = inner(object.values);
      const readEntry = (cursor: ByteCursor): Datum => [readString(cursor), value.read(cursor)];
      const shape = { type: "map", key: PRIMITIVES.get("string")!.schema, value: value.schema } as const;
      return mapping(shape, (cursor) => readBlocks(cursor, readEntry));
    }
    if (!["record", "error", "enum", "fixed"].includes(object.type as string))
      return withLogicalType(inner(object.type), object);
    const name = fullName(asString(object.name, "an Avro type's name"), object.namespace ?? namespace);
    this.#named.set(name, undefined);
    const base = this.#definition(object, (part) => inner(part, name.replace(/\.?[^.]*$/, "")));
    const isNamed = object.type === "record" || name === DECIMAL_TEXT;
    const whole = withLogicalType(base, { "connect.name": isNamed ? name : undefined, ...object });
    this.#named.set(name, whole);
    return whole;
  }

  #reference(given: string, namespace: string): AvroMapping {
    const name = [`${namespace}.${given}`, given].find((candidate) => this.#named.has(candidate));
    if (!name) throw badRecord(`the schema has the unknown type ${showValue(given)}`);
    return this.#named.get(name) ?? recursiveMapping(() => this.#named.get(name)!);
  }

  #definition(json: Properties, inner: (part: unknown) => AvroMapping): AvroMapping {
    if (json.type === "fixed") {
      const size = asInteger(json.size, "the size of a fixed");
      return mapping({ type: "bytes" }, (cursor) => cursor.take(size));
    }
    if (json.type === "enum") {
      const symbols = asArray(json.symbols, "an enum's symbols").map(String);
      return mapping({ type: "string" }, (cursor) => chosen(symbols, cursor.integer()));
    }
    const members = asObjects(json.fields, "a record's fields").map(({ name, type }) => ({
      name: asString(name, "a field's name"),
      ...inner(type),
    }));
    const readers = members.map(({ read }) => read);
    return mapping({ type: "struct", fields: members.map(({ name, schema }) => ({ name, schema })) }, (cursor) => {
      const values: Datum[] = new Array(readers.length);
      for (let at = 0; at < readers.length; at++) values[at] = readers[at]!(cursor);
      return values;
    });
  }

  /** Connect writes a map whose keys are not strings as an array of entries. */
  #array({ schema, read }: AvroMapping, items: unknown): AvroMapping {
    const isEntry =
      schema.name === "io.confluent.connect.avro.MapEntry" || own(items, "connect.internal.type") === "MapEntry";
    const [key, value] = isEntry && schema.type === "struct" ? schema.fields : [];
    const shape: Shape =
      key && value ? { type: "map", key: key.schema, value: value.schema } : { type: "array", element: schema };
    return mapping(shape, (cursor) => readBlocks(cursor, read));
  }

  #union(json: readonly unknown[], options: readonly AvroMapping[]): AvroMapping {
    const present = [...options.keys()].filter((at) => options[at]!.schema.type !== "null");
    const names = present.map((at) => branchName(json[at]));
    const branches = present.map((at, branch) => ({
      name: names.indexOf(names[branch]!) === branch ? names[branch]! : `${names[branch]}_${branch}`,
      schema: options[at]!.schema,
    }));
    const readers = options.map(({ read }, at): AvroMapping["read"] => {
      const branch = present.indexOf(at);
      return branch < 0 || present.length === 1 ? read : (cursor) => ({ branch, value: read(cursor)! });
    });
    const shape: Shape = branches.length > 1 ? { type: "union", branches } : (branches[0]?.schema ?? NULL_SCHEMA);
    const schema = defineSchema({ ...shape, optional: present.length < options.length });
    return { schema, read: (cursor) => chosen(readers, cursor.integer())(cursor) };
  }
}

export function avroDecoder({ text, references }: SchemaSource): Decoder {
  const compiler = new Compiler();
  for (const reference of references) compiler.compile(parseJsonValue(reference.text));
  const json = parseJsonValue(text);
  const { schema, read } = compiler.compile(json);
  // Confluent's serializers write a top-level `bytes` without its length.
  if (json === "bytes") return { schema, decode: (bytes) => bytes };
  return {
    schema,
    decode(bytes) {
      const cursor = new ByteCursor(bytes);
      itemsLeft = MOST_ITEMS;
      try {
        const value = read(cursor);
        if (cursor.remaining > 0) throw badRecord(`the Avro record has ${cursor.remaining} bytes more than its schema`);
        return value;
      } catch (error) {
        if (hasCode(error, "limit-exceeded")) throw tooManyItems();
        throw error instanceof EndOfInput ? badRecord("the Avro record ends before its schema does") : error;
      }
    },
  };
}
