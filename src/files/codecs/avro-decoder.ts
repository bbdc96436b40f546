// Avro's binary encoding, for manifests, data files and the sink's records alike. Decoders are built from a writer's schema
// out of closures, since generated code is forbidden on some hosts.
import { decodeUtf8, readBigEndian } from "../../base/bytes.ts";
import { corrupt } from "../../base/lake-error.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import type { AvroField, AvroType } from "./avro-schema.ts";
import type { ByteCursor } from "./byte-cursor.ts";

export type AvroDecoder<T = unknown> = (cursor: ByteCursor) => T;

const scratch = new DataView(new ArrayBuffer(8));

function load(cursor: ByteCursor, width: number): DataView {
  for (let at = 0; at < width; at++) scratch.setUint8(at, cursor.byte());
  return scratch;
}

/** Reads which branch of a union, or symbol of an enum, comes next. */
export function readChoice<T>(cursor: ByteCursor, choices: readonly T[]): T {
  const index = cursor.integer();
  if (index >= 0 && index < choices.length) return choices[index]!;
  throw corrupt(`an Avro value has choice ${index} of a union or enum that has ${choices.length}`);
}

/** Ignores logical types. A `long` is a number if that holds it exactly, and else a bigint. Bytes are views of the input. */
export function scalarDecoder(type: AvroType): AvroDecoder<null | boolean | number | bigint | string | Uint8Array> {
  switch (type.kind) {
    case "null":
      return () => null;
    case "boolean":
      return (cursor) => {
        const byte = cursor.byte();
        if (byte > 1) throw corrupt("an Avro boolean is neither 0 nor 1");
        return byte === 1;
      };
    case "int":
      return (cursor) => {
        const value = cursor.zigzag();
        if (typeof value !== "number" || (value | 0) !== value) throw corrupt("an Avro int has more than 32 bits");
        return value;
      };
    case "long":
      return (cursor) => cursor.zigzag();
    case "float":
      return (cursor) => load(cursor, 4).getFloat32(0, true);
    case "double":
      return (cursor) => load(cursor, 8).getFloat64(0, true);
    case "string":
      return (cursor) => decodeUtf8(cursor.take(cursor.integer()));
    case "bytes":
      return (cursor) => cursor.take(type.size ?? cursor.integer());
    case "enum":
      return (cursor) => readChoice(cursor, type.symbols);
    default:
      throw corrupt(`an Avro ${type.kind} stands where a single value belongs`);
  }
}

/** Applies `build` to the type, or to each branch of a union but null. */
export function throughUnion<T>(type: AvroType, build: (type: AvroType) => AvroDecoder<T>): AvroDecoder<T | null> {
  if (type.kind === "null") return () => null;
  if (type.kind !== "union") return build(type);
  const branches = type.branches.map((branch) => throughUnion(branch, build));
  return (cursor) => readChoice(cursor, branches)(cursor);
}

/** Calls `items` with the count of each block of an array or map, except those that `skipping` can pass by their size. */
export function forEachBlock(
  cursor: ByteCursor,
  items: (cursor: ByteCursor, count: number) => void,
  skipping = false,
): void {
  let total = 0;
  for (let count = cursor.integer(); count !== 0; count = cursor.integer()) {
    const size = count < 0 ? cursor.integer() : undefined;
    total += Math.abs(count);
    if (total > LIMITS.avroBlockItems) checkLimit("the length of an Avro array", total, LIMITS.avroBlockItems);
    if (skipping && size !== undefined) cursor.skip(size);
    else items(cursor, Math.abs(count));
  }
}

export function forEachItem(cursor: ByteCursor, item: AvroDecoder, skipping = false): void {
  const items = (_: ByteCursor, count: number): void => {
    for (let left = count; left > 0; left--) item(cursor);
  };
  forEachBlock(cursor, items, skipping);
}

/** How many varints a value is, if it is nothing else. */
function varintsIn(type: AvroType): number {
  if (type.kind === "record") return type.fields.reduce((count, field) => count + varintsIn(field.type), 0);
  return type.kind === "int" || type.kind === "long" ? 1 : Number.NaN;
}

export function avroSkipper(type: AvroType): AvroDecoder {
  return throughUnion(type, (inner): AvroDecoder => {
    switch (inner.kind) {
      case "int":
      case "long":
        return (cursor) => cursor.varint();
      case "string":
      case "bytes":
        return (cursor) => cursor.skip(inner.size ?? cursor.integer());
      case "array":
      case "map": {
        const varints = inner.kind === "array" ? varintsIn(inner.items) : Number.NaN;
        const skipNumbers = (cursor: ByteCursor, count: number): void => cursor.skipVarints(count * varints);
        if (varints > 0) return (cursor) => forEachBlock(cursor, skipNumbers, true);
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
        return scalarDecoder(inner);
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

/** Decodes the whole value. A decimal is its unscaled bigint, and a map is a list of `[key, value]`. */
export function avroDecoder(type: AvroType): AvroDecoder {
  return throughUnion(type, (inner): AvroDecoder => {
    if (inner.kind === "record") return recordDecoder(inner, (field) => [field.name, avroDecoder(field.type)]);
    if (inner.kind === "array") return arrayDecoder(inner, avroDecoder);
    if (inner.kind === "map") {
      const [key, value] = [scalarDecoder({ kind: "string" }), avroDecoder(inner.items)];
      return arrayDecoder({ ...inner, kind: "array" }, () => (cursor) => [key(cursor), value(cursor)]);
    }
    const decode = scalarDecoder(inner);
    const isDecimal = inner.kind === "bytes" && inner.attributes?.logicalType === "decimal";
    return isDecimal ? (cursor) => readBigEndian(decode(cursor) as Uint8Array) : decode;
  });
}
