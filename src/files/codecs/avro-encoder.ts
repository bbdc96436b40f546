// The inverse of the decoders, for the types that Iceberg's metadata uses.
import { platform } from "#platform";
import { concatBytes, encodeUtf8, littleEndianBytes } from "../../base/bytes.ts";
import { LakeError } from "../../base/lake-error.ts";
import { KIB } from "../../base/limits.ts";
import type { Properties } from "../../base/shape.ts";
import { type AvroType, parseAvroSchema } from "./avro-schema.ts";
import { ByteWriter } from "./byte-writer.ts";

const BLOCK_BYTES = 256 * KIB;

type AvroEncoder = (out: ByteWriter, value: unknown) => void;

const scratch = new DataView(new ArrayBuffer(8));

function writeSized(out: ByteWriter, value: unknown): void {
  const bytes = typeof value === "string" ? encodeUtf8(value) : (value as Uint8Array);
  out.zigzag(bytes.length);
  out.bytes(bytes);
}

function fixedEncoder(size: number): AvroEncoder {
  return (out, value) => {
    if (typeof value === "bigint" && BigInt.asIntN(size * 8, value) !== value)
      throw new LakeError("invalid-input", `the partition value ${value} has more digits than its column allows`);
    out.bytes(typeof value === "bigint" ? littleEndianBytes(value, size).reverse() : (value as Uint8Array));
  };
}

/** A record is an object, or an array in the order of its fields. A union is null and one other type. */
function avroEncoder(type: AvroType): AvroEncoder {
  switch (type.kind) {
    case "null":
      return () => {};
    case "boolean":
      return (out, value) => out.byte(value ? 1 : 0);
    case "int":
    case "long":
      return (out, value) => out.zigzag(Math.abs(Number(value)) < 2 ** 52 ? Number(value) : BigInt(value as bigint));
    case "float":
    case "double":
      return (out, value) => {
        scratch[type.kind === "float" ? "setFloat32" : "setFloat64"](0, value as number, true);
        out.bytes(new Uint8Array(scratch.buffer, 0, type.kind === "float" ? 4 : 8));
      };
    case "string":
      return writeSized;
    case "bytes":
      return type.size === undefined ? writeSized : fixedEncoder(type.size);
    case "union": {
      const branch = Number(type.branches[0]!.kind === "null");
      const encode = avroEncoder(type.branches[branch]!);
      return (out, value) => {
        const isPresent = value !== null && value !== undefined;
        out.zigzag(isPresent ? branch : 1 - branch);
        if (isPresent) encode(out, value);
      };
    }
    case "array": {
      const encode = avroEncoder(type.items);
      return (out, value) => {
        const items = value as readonly unknown[];
        if (items.length > 0) out.zigzag(items.length);
        for (const item of items) encode(out, item);
        out.zigzag(0);
      };
    }
    case "record": {
      const encoders = type.fields.map((field) => avroEncoder(field.type));
      return (out, value) => {
        const isTuple = Array.isArray(value);
        for (let at = 0; at < encoders.length; at++)
          encoders[at]!(out, isTuple ? value[at] : (value as Properties)[type.fields[at]!.name]);
      };
    }
    default:
      throw new LakeError("internal", `cannot encode an Avro ${type.kind}`);
  }
}

/** Whether a value that was read from elsewhere can be encoded as this type. */
export function fitsAvro(type: AvroType, value: unknown): boolean {
  switch (type.kind) {
    case "int":
    case "long":
      return typeof value === "bigint" || Number.isInteger(value);
    case "string":
    case "bytes":
      return typeof value === "string" || value instanceof Uint8Array;
    case "union":
      return value === null || value === undefined || fitsAvro(type.branches[1]!, value);
    case "array":
      return Array.isArray(value) && value.every((item) => fitsAvro(type.items, item));
    case "record":
      return (
        typeof value === "object" &&
        value !== null &&
        type.fields.every((field, at) =>
          fitsAvro(field.type, Array.isArray(value) ? value[at] : (value as Properties)[field.name]),
        )
      );
    default:
      return value !== undefined;
  }
}

/** An object container file, deflated. */
export async function encodeAvroFile(
  schema: Properties,
  metadata: Readonly<Record<string, string>>,
  records: Iterable<unknown>,
): Promise<Uint8Array> {
  const { deflateRaw } = await platform.loadCodecs();
  const encode = avroEncoder(parseAvroSchema(schema));
  const sync = crypto.getRandomValues(new Uint8Array(16));
  const entries = Object.entries({ ...metadata, "avro.schema": JSON.stringify(schema), "avro.codec": "deflate" });
  const file = new ByteWriter();
  file.zigzag(entries.length);
  for (const text of entries.flat()) writeSized(file, text);
  file.zigzag(0);
  file.bytes(sync);

  const block = new ByteWriter();
  let count = 0;
  const flush = (): void => {
    file.zigzag(count);
    writeSized(file, deflateRaw(block.written));
    file.bytes(sync);
    [block.length, count] = [0, 0];
  };
  for (const record of records) {
    encode(block, record);
    count++;
    if (block.length >= BLOCK_BYTES) flush();
  }
  if (count > 0) flush();
  return concatBytes([encodeUtf8("Obj\x01"), file.written]);
}
