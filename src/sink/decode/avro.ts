// What an Avro schema means to the sink: Connect's annotations, unions, and types that hold themselves.

import {
  type AvroType,
  ByteCursor,
  EndOfInput,
  forEachItem,
  formatUuid,
  hasCode,
  own,
  type Properties,
  parseAvroType,
  parseJsonValue,
  readChoice,
  scalarDecoder,
} from "../../api/extension.ts";
import { badRecord } from "../model/record.ts";
import { type Datum, defineSchema, NULL_SCHEMA, type Shape } from "../model/schema.ts";
import { type Decoder, type Mapping, recursiveMapping, textOf } from "./decoder.ts";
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

const SCALARS = {
  boolean: "boolean",
  int: "int32",
  long: "int64",
  float: "float32",
  double: "float64",
  bytes: "bytes",
  enum: "string",
} as const;
const STRING = mapping({ type: "string" }, readString);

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
function branchName({ attributes }: AvroType): string {
  return String(attributes?.name ?? attributes?.type).replace(/.*\./, "");
}

function unionMapping(types: readonly AvroType[]): AvroMapping {
  const options = types.map(mappingOf);
  const present = [...options.keys()].filter((at) => options[at]!.schema.type !== "null");
  const names = present.map((at) => branchName(types[at]!));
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
  return { schema, read: (cursor) => readChoice(cursor, readers)(cursor) };
}

/** Connect writes a map whose keys are not strings as an array of entries. */
function arrayMapping(items: AvroType, declared: unknown): AvroMapping {
  const { schema, read } = mappingOf(items);
  const isEntry =
    schema.name === "io.confluent.connect.avro.MapEntry" || own(declared, "connect.internal.type") === "MapEntry";
  const [key, value] = isEntry && schema.type === "struct" ? schema.fields : [];
  const shape: Shape =
    key && value ? { type: "map", key: key.schema, value: value.schema } : { type: "array", element: schema };
  return mapping(shape, (cursor) => readBlocks(cursor, read));
}

function plainMapping(type: AvroType): AvroMapping {
  switch (type.kind) {
    case "null":
      return { schema: NULL_SCHEMA, read: () => null };
    case "string":
      return STRING;
    case "union":
      return unionMapping(type.branches);
    case "array":
      return arrayMapping(type.items, type.attributes?.items);
    case "map": {
      const { schema, read } = mappingOf(type.items);
      const readEntry = (cursor: ByteCursor): Datum => [readString(cursor), read(cursor)];
      return mapping({ type: "map", key: STRING.schema, value: schema }, (cursor) => readBlocks(cursor, readEntry));
    }
    case "record": {
      const members = type.fields.map((field) => ({ name: field.name, ...mappingOf(field.type) }));
      const readers = members.map(({ read }) => read);
      return mapping({ type: "struct", fields: members.map(({ name, schema }) => ({ name, schema })) }, (cursor) => {
        const values: Datum[] = new Array(readers.length);
        for (let at = 0; at < readers.length; at++) values[at] = readers[at]!(cursor);
        return values;
      });
    }
    case "recursive":
      return recursiveMapping(() => mappingOf(type.whole()));
    default:
      return mapping({ type: SCALARS[type.kind] }, scalarDecoder(type));
  }
}

/** A named type is mapped once, however often it is used. */
const mappings = new WeakMap<AvroType, AvroMapping>();

function mappingOf(type: AvroType): AvroMapping {
  if (!mappings.has(type)) {
    const base = plainMapping(type);
    const name = type.attributes?.type === "record" || type.fullName === DECIMAL_TEXT ? type.fullName : undefined;
    mappings.set(
      type,
      type.kind === "recursive" ? base : withLogicalType(base, { "connect.name": name, ...type.attributes }),
    );
  }
  return mappings.get(type)!;
}

export function avroDecoder({ text, references }: SchemaSource): Decoder {
  const named = new Map<string, AvroType>();
  for (const reference of references) parseAvroType(parseJsonValue(reference.text), named);
  const json = parseJsonValue(text);
  const { schema, read } = mappingOf(parseAvroType(json, named));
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
