import protobuf from "protobufjs";
import { ByteCursor, fromEpochDay, remember, toEpochDay } from "../../api/extension.ts";
import { badRecord, badValue } from "../model/record.ts";
import {
  type Datum,
  defineSchema,
  type Integer,
  NULL_SCHEMA,
  optionalOf,
  type Shape,
  type Traits,
  toInteger,
} from "../model/schema.ts";
import { checkDepth, type Decoder, type Mapping, recursiveMapping } from "./decoder.ts";
import { DECIMAL_TEXT, decimalText, mapValues } from "./logical-types.ts";
import { loadProtobuf, type MessageTree, namesInGlueOrder } from "./protobuf-schema.ts";
import type { SchemaSource } from "./registry.ts";

type Decoded = Record<string, unknown>;
type ProtoMapping = Mapping<unknown>;

const mapping = (shape: Shape & Traits, read: (source: never) => Datum): ProtoMapping => ({
  schema: defineSchema({ ...shape, optional: true }),
  read: read as ProtoMapping["read"],
});
const same = (value: Datum): Datum => value;

function readLong(long: number | { low: number; high: number; unsigned: boolean }): Integer {
  if (typeof long === "number") return long;
  const high = long.unsigned ? long.high >>> 0 : long.high;
  const near = high * 2 ** 32 + (long.low >>> 0);
  return Number.isSafeInteger(near) ? near : (BigInt(high) << 32n) + BigInt(long.low >>> 0);
}

function scalarMapping(type: string): ProtoMapping {
  if (/^(uint|fixed)64$/.test(type)) return mapping({ type: "decimal", scale: 0 }, readLong);
  if (type.endsWith("64") || /^(uint|fixed)32$/.test(type)) return mapping({ type: "int64" }, readLong);
  if (type === "bytes") return mapping({ type }, (bytes: Uint8Array) => (bytes.length > 0 ? bytes : new Uint8Array()));
  const types = { double: "float64", float: "float32", bool: "boolean", string: "string" } as const;
  return mapping({ type: types[type as keyof typeof types] ?? "int32" }, same);
}

/** The library gives a map's keys as text, and 64-bit ones as the eight characters of their bytes. */
function keyReader(type: string): (text: string) => unknown {
  if (type.endsWith("64")) return (text) => protobuf.util.longFromHash(text, /^(uint|fixed)/.test(type));
  return type === "string" ? String : type === "bool" ? (text) => text === "true" : Number;
}

function readDate(parts: [number, number, number]): number {
  const day = toEpochDay(...parts);
  if (fromEpochDay(day).join() !== parts.join())
    throw badValue("a Date names a day that does not exist", parts.join("-"));
  return day;
}

const WELL_KNOWN = new Map<string, [Shape & Traits, (parts: never) => Datum]>([
  [
    ".google.protobuf.Timestamp",
    [
      { type: "timestamp", unit: "ns", utc: true },
      ([seconds, nanos]: [Integer, number]) => toInteger(BigInt(seconds) * 10n ** 9n + BigInt(nanos)),
    ],
  ],
  [".google.type.Date", [{ type: "date" }, readDate]],
  [
    ".google.type.TimeOfDay",
    [
      { type: "time", unit: "ns" },
      ([h, m, s, nanos]: [number, number, number, number]) => ((h * 60 + m) * 60 + s) * 1e9 + nanos,
    ],
  ],
  [
    ".confluent.type.Decimal",
    [
      { type: "string", name: DECIMAL_TEXT },
      ([bytes, , scale]: [Uint8Array, number, number]) => decimalText(bytes, scale),
    ],
  ],
]);

class Compiler {
  readonly #numbersUnions: boolean;
  /** A type that is still being compiled has no mapping yet. */
  readonly #types = new Map<protobuf.Type, ProtoMapping | undefined>();

  constructor(numbersUnions: boolean) {
    this.#numbersUnions = numbersUnions;
  }

  message(type: protobuf.Type, depth: number): ProtoMapping {
    if (this.#types.has(type)) return this.#types.get(type) ?? recursiveMapping(() => this.#types.get(type)!);
    checkDepth(depth);
    this.#types.set(type, undefined);
    const oneofs = type.oneofsArray.filter(({ fieldsArray }) => !fieldsArray[0]?.options?.proto3_optional);
    const members = type.fieldsArray.flatMap((field) => {
      const index = field.partOf ? oneofs.indexOf(field.partOf) : -1;
      if (index < 0) return [{ name: field.name, ...this.#field(field, depth) }];
      const oneof = oneofs[index]!;
      const name = this.#numbersUnions ? `${oneof.name}_${index}` : oneof.name;
      return oneof.fieldsArray[0] === field ? [{ name, ...this.#oneof(oneof, depth) }] : [];
    });
    const fields = members.map(({ name, schema }) => ({ name, schema }));
    let whole = mapping({ type: "struct", fields, name: type.fullName.slice(1) }, (message: Decoded) =>
      members.map(({ read }) => read(message)),
    );
    const known = WELL_KNOWN.get(type.fullName);
    if (known) whole = mapValues(whole, optionalOf(defineSchema(known[0])), known[1]);
    if (/^\.google\.protobuf\.(Double|Float|U?Int(32|64)|Bool|String|Bytes)Value$/.test(type.fullName))
      whole = members[0]!;
    this.#types.set(type, whole);
    return whole;
  }

  #element(field: protobuf.Field, depth: number): ProtoMapping {
    const type = field.resolve().resolvedType;
    if (type instanceof protobuf.Type) return this.message(type, depth + 1);
    if (!type) return scalarMapping(field.type);
    return mapping({ type: "string" }, (number: number) => type.valuesById[number] ?? String(number));
  }

  #field(field: protobuf.Field, depth: number): ProtoMapping {
    const { name } = field;
    const { schema, read } = this.#element(field, depth);
    if (field instanceof protobuf.MapField) {
      const [key, parse] = [scalarMapping(field.keyType), keyReader(field.keyType)];
      return mapping({ type: "map", key: key.schema, value: schema }, (message: Decoded) =>
        Object.entries(message[name] as Decoded).map(([text, item]) => [
          key.read(parse(text)),
          item === null ? null : read(item),
        ]),
      );
    }
    if (field.repeated)
      return mapping({ type: "array", element: schema }, (message: Decoded) =>
        (message[name] as unknown[]).map((item) => read(item)),
      );
    // Without presence, a field that is not sent has its type's zero.
    const mayBeNull =
      field.resolvedType instanceof protobuf.Type || (field.hasPresence && field.options?.default === undefined);
    return {
      schema,
      read: (message) =>
        mayBeNull && !Object.hasOwn(message as Decoded, name) ? null : read((message as Decoded)[name]),
    };
  }

  #oneof(oneof: protobuf.OneOf, depth: number): ProtoMapping {
    const options = oneof.fieldsArray.map((field) => ({ name: field.name, ...this.#element(field, depth) }));
    return mapping(
      { type: "union", branches: options.map(({ name, schema }) => ({ name, schema })) },
      (message: Decoded) => {
        const branch = options.findIndex(({ name }) => name === message[oneof.name]);
        return branch < 0 ? null : { branch, value: options[branch]!.read(message[options[branch]!.name])! };
      },
    );
  }
}

/** Confluent's records start with the path of their message among the schema's, where a lone 0 means the first. */
function nameAtPath(cursor: ByteCursor, top: MessageTree): string | undefined {
  const count = cursor.integer();
  let [tree, name] = [top, top.name && `.${top.name}`];
  for (let step = 0; step < Math.max(count, 1); step++) {
    const next = tree.nested[count > 0 ? cursor.integer() : 0];
    if (!next) return undefined;
    [tree, name] = [next, `${name}.${next.name}`];
  }
  return name;
}

export function protobufDecoder(source: SchemaSource, numbersUnions: boolean): Decoder {
  const { root, top } = loadProtobuf(source);
  const numbered = source.isFromGlue && namesInGlueOrder(root, top);
  const messages = new Map<string, ProtoMapping & { type: protobuf.Type }>();
  const decoder = {
    schema: NULL_SCHEMA,
    decode(bytes: Uint8Array): Datum {
      const cursor = new ByteCursor(bytes);
      const name = numbered ? numbered[cursor.varint()] : nameAtPath(cursor, top);
      if (!name) throw badRecord("the record names a message that its Protobuf schema does not have");
      const { type, schema, read } = remember(messages, name, () => {
        const found = root.lookupType(name);
        return { type: found, ...new Compiler(numbersUnions).message(found, 0) };
      });
      decoder.schema = schema;
      return read(type.decode(bytes.subarray(cursor.position)));
    },
  };
  return decoder;
}
