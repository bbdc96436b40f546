// Decoders built from a writer's schema out of closures, since generated code is forbidden on some hosts.
import { decodeUtf8, readBigEndian } from "../../base/bytes.ts";
import { corrupt } from "../../base/lake-error.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import { asInteger, asObjects, asString, isObject, optional } from "../../base/shape.ts";
import type { ByteCursor } from "./byte-cursor.ts";

export type AvroType =
  | { readonly kind: "null" | "boolean" | "int" | "long" | "float" | "double" | "string"; readonly logical?: unknown }
  | {
      readonly kind: "bytes";
      readonly size?: number;
      readonly logical?: unknown;
      readonly precision?: unknown;
      readonly scale?: unknown;
    }
  | { readonly kind: "enum"; readonly symbols: readonly unknown[] }
  | { readonly kind: "array" | "map"; readonly items: AvroType; readonly logical?: unknown }
  | { readonly kind: "union"; readonly branches: readonly AvroType[] }
  | { readonly kind: "record"; readonly fields: readonly AvroField[] };

export interface AvroField {
  readonly name: string;
  /** Iceberg's `field-id`. */
  readonly id: number | undefined;
  readonly type: AvroType;
}

/** An `int` or `long` is a number if that holds it exactly, and else a bigint. A decimal is its unscaled bigint. */
export type AvroDecoder<T = unknown> = (cursor: ByteCursor) => T;

const PRIMITIVES = ["null", "boolean", "int", "long", "float", "double", "string", "bytes"] as const;
/** Named types can be repeated so that a short schema stands for an enormous one. */
const MAX_SCHEMA_NODES = 100_000;

const scratch = new DataView(new ArrayBuffer(8));

function load(cursor: ByteCursor, width: number): DataView {
  for (let at = 0; at < width; at++) scratch.setUint8(at, cursor.byte());
  return scratch;
}

/** The binary encoding of each primitive type. */
export const AVRO_READERS = {
  boolean: (cursor) => cursor.byte() !== 0,
  int: (cursor) => cursor.zigzag(),
  long: (cursor) => cursor.zigzag(),
  float: (cursor) => load(cursor, 4).getFloat32(0, true),
  double: (cursor) => load(cursor, 8).getFloat64(0, true),
  bytes: (cursor) => cursor.take(cursor.integer()),
  string: (cursor) => decodeUtf8(cursor.take(cursor.integer())),
} satisfies Record<string, AvroDecoder>;

export function fullName(name: string, namespace: unknown): string {
  return name.includes(".") || !namespace ? name : `${namespace}.${name}`;
}

/** A name is resolved by parsing its definition again, so a type that refers to itself ends at the depth limit. */
export function parseAvroSchema(root: unknown): AvroType {
  /** By full name: the definition, and the namespace around it. */
  const named = new Map<string, [schema: unknown, namespace: string]>();
  let nodes = 0;
  const parse = (schema: unknown, depth: number, namespace: string): AvroType => {
    checkLimit("the nesting of an Avro schema", depth, LIMITS.nestingDepth);
    checkLimit("the number of types in an Avro schema", ++nodes, MAX_SCHEMA_NODES);
    if (Array.isArray(schema))
      return { kind: "union", branches: schema.map((branch) => parse(branch, depth + 1, namespace)) };
    const object = isObject(schema) ? schema : { type: schema };
    const { type, name, logicalType: logical, precision, scale } = object;
    if (typeof type !== "string") return parse(type, depth + 1, namespace);
    const ownName = typeof name === "string" ? fullName(name, object.namespace ?? namespace) : "";
    if (ownName) named.set(ownName, [schema, namespace]);
    const primitive = PRIMITIVES.find((kind) => kind === type);
    if (primitive === "bytes") return { kind: primitive, logical, precision, scale };
    if (primitive) return { kind: primitive, logical };
    if (type === "fixed")
      return { kind: "bytes", size: asInteger(object.size, "an Avro fixed size"), logical, precision, scale };
    if (type === "enum") return { kind: "enum", symbols: Array.isArray(object.symbols) ? object.symbols : [] };
    if (type === "array" || type === "map")
      return { kind: type, items: parse(object.items ?? object.values, depth + 1, namespace), logical };
    if (type === "record") {
      const fields = asObjects(object.fields, "an Avro record's fields").map((field) => ({
        name: asString(field.name, "an Avro field's name"),
        id: optional(asInteger, field["field-id"], "an Avro field's id"),
        type: parse(field.type, depth + 1, ownName.replace(/\.?[^.]*$/, "")),
      }));
      return { kind: "record", fields };
    }
    const found = named.get(fullName(type, namespace)) ?? named.get(type);
    if (!found) throw corrupt(`the Avro schema uses an unknown type, ${type}`);
    return parse(found[0], depth + 1, found[1]);
  };
  return parse(root, 0, "");
}

/** The type inside a union with null. */
export function withoutNull(type: AvroType): AvroType {
  return type.kind === "union" ? (type.branches.find((branch) => branch.kind !== "null") ?? type) : type;
}

/** Applies `build` to the type, or to each branch of a union but null. */
export function throughUnion<T>(type: AvroType, build: (type: AvroType) => AvroDecoder<T>): AvroDecoder<T | null> {
  if (type.kind === "null") return () => null;
  if (type.kind !== "union") return build(type);
  const branches = type.branches.map((branch) => throughUnion(branch, build));
  return (cursor) => {
    const branch = branches[cursor.integer()];
    if (!branch) throw corrupt("an Avro union has no such branch");
    return branch(cursor);
  };
}

/** Calls `item` for each item of an array or map, except in blocks that `skipping` can pass by their size. */
export function forEachItem(cursor: ByteCursor, item: AvroDecoder, skipping = false): void {
  let total = 0;
  for (let count = cursor.integer(); count !== 0; count = cursor.integer()) {
    const size = count < 0 ? cursor.integer() : undefined;
    total += Math.abs(count);
    if (total > LIMITS.avroBlockItems) checkLimit("the length of an Avro array", total, LIMITS.avroBlockItems);
    if (skipping && size !== undefined) cursor.skip(size);
    else for (let left = Math.abs(count); left > 0; left--) item(cursor);
  }
}

export function avroSkipper(type: AvroType): AvroDecoder {
  return throughUnion(type, (inner): AvroDecoder => {
    switch (inner.kind) {
      case "int":
      case "long":
        return (cursor) => cursor.varint();
      case "string":
      case "bytes": {
        const size = "size" in inner ? inner.size : undefined;
        return (cursor) => cursor.skip(size ?? cursor.integer());
      }
      case "array":
      case "map": {
        const skipValue = avroSkipper(inner.items);
        const skipEntry: AvroDecoder = (cursor) => {
          cursor.skip(cursor.integer());
          skipValue(cursor);
        };
        return (cursor) => forEachItem(cursor, inner.kind === "map" ? skipEntry : skipValue, true);
      }
      case "record": {
        const fields = inner.fields.map((field) => avroSkipper(field.type));
        return (cursor) => {
          for (let at = 0; at < fields.length; at++) fields[at]!(cursor);
        };
      }
      default:
        return avroDecoder(inner);
    }
  });
}

/** Decodes a record to an object. `choose` gives each field's decoder, or nothing to skip it. */
export function recordDecoder(
  type: AvroType,
  choose: (field: AvroField) => readonly [name: string, decode: AvroDecoder] | undefined,
): AvroDecoder<Record<string, unknown> | null> {
  return throughUnion(type, (record) => {
    if (record.kind !== "record") throw corrupt(`an Avro ${record.kind} stands where a record belongs`);
    const fields = record.fields.map((field) => choose(field) ?? ([undefined, avroSkipper(field.type)] as const));
    return (cursor) => {
      const result: Record<string, unknown> = {};
      for (let at = 0; at < fields.length; at++) {
        const field = fields[at]!;
        const value = field[1](cursor);
        if (field[0] !== undefined) result[field[0]] = value;
      }
      return result;
    };
  });
}

export function arrayDecoder<T>(type: AvroType, build: (items: AvroType) => AvroDecoder<T>): AvroDecoder<T[] | null> {
  return throughUnion(type, (array) => {
    if (array.kind !== "array") throw corrupt(`an Avro ${array.kind} stands where an array belongs`);
    const decode = build(array.items);
    return (cursor) => {
      const items: T[] = [];
      forEachItem(cursor, () => items.push(decode(cursor)));
      return items;
    };
  });
}

/** Decodes the whole value. Bytes are views of the input, and a map is a list of `[key, value]`. */
export function avroDecoder(type: AvroType): AvroDecoder {
  return throughUnion(type, (inner): AvroDecoder => {
    switch (inner.kind) {
      case "boolean":
      case "int":
      case "long":
      case "float":
      case "double":
      case "string":
        return AVRO_READERS[inner.kind];
      case "bytes": {
        const take: AvroDecoder<Uint8Array> = (cursor) => cursor.take(inner.size ?? cursor.integer());
        return inner.logical === "decimal" ? (cursor) => readBigEndian(take(cursor)) : take;
      }
      case "enum":
        return (cursor) => inner.symbols[cursor.integer()];
      case "array":
        return arrayDecoder(inner, avroDecoder);
      case "map": {
        const [key, value] = [avroDecoder({ kind: "string" }), avroDecoder(inner.items)];
        return arrayDecoder({ ...inner, kind: "array" }, () => (cursor) => [key(cursor), value(cursor)]);
      }
      default:
        return recordDecoder(inner, (field) => [field.name, avroDecoder(field.type)]);
    }
  });
}
