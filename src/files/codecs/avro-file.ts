import { compareBytes, decodeUtf8, hasMagic, viewOf } from "../../base/bytes.ts";
import { parseJson } from "../../base/json.ts";
import { corrupt, unsupported } from "../../base/lake-error.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import { remember } from "../../base/remember.ts";
import { type AvroDecoder, avroDecoder, avroSkipper } from "./avro-decoder.ts";
import { type AvroType, parseAvroSchema } from "./avro-schema.ts";
import { ByteCursor } from "./byte-cursor.ts";
import { crc32 } from "./checksum.ts";
import { type Compression, decompressBytes, loadCompression } from "./compression.ts";

export const SYNC_BYTES = 16;
const CODECS = new Map<string, Compression | undefined>([
  ["null", undefined],
  ["deflate", "deflate"],
  ["snappy", "snappy"],
  ["zstandard", "zstd"],
]);

export interface AvroHeader {
  readonly schema: AvroType;
  metadata(key: string): string | undefined;
  readonly compression: Compression | undefined;
  readonly sync: Uint8Array;
  readonly length: number;
}

export interface AvroFile extends Pick<AvroHeader, "schema" | "metadata"> {
  /** Of the file as it is stored. */
  readonly size: number;
  /** Decodes a block at a time. */
  records<T>(decode: AvroDecoder<T>): Generator<T>;
  /** Only the records with these numbers, which ascend. A block that has none of them is not decompressed. */
  recordsAt<T>(decode: AvroDecoder<T>, numbers: readonly number[]): Generator<T>;
}

function decompressBlock(block: Uint8Array, compression: Compression | undefined): Uint8Array {
  if (!compression) return block;
  const checked = compression === "snappy";
  const bytes = decompressBytes(compression, checked ? block.subarray(0, -4) : block, LIMITS.metadataBytes, "a block");
  if (checked && crc32(bytes) !== viewOf(block).getInt32(block.length - 4)) throw corrupt("a block fails its checksum");
  return bytes;
}

/** The last schema seen. The manifests of one table mostly share theirs. */
let recent: { text: string; schema: AvroType } | undefined;

const skippers = new WeakMap<AvroType, AvroDecoder>();

/** Throws `EndOfInput` if the bytes stop short of the header's end. */
export function parseAvroHeader(bytes: Uint8Array): AvroHeader {
  if (!hasMagic(bytes, 0, "Obj\x01")) throw corrupt("not an Avro file: its magic is wrong or it is cut short");
  const header = new ByteCursor(bytes, 4);
  const entries = new Map(avroDecoder({ kind: "map", items: { kind: "bytes" } })(header) as [string, Uint8Array][]);
  const sync = header.take(SYNC_BYTES);
  const metadata = (key: string): string | undefined => {
    const value = entries.get(key);
    return value && decodeUtf8(value);
  };
  const codec = metadata("avro.codec") ?? "null";
  if (!CODECS.has(codec)) throw unsupported(`the Avro codec ${codec} is not supported`);
  const text = metadata("avro.schema") ?? "";
  if (recent?.text !== text) recent = { text, schema: parseAvroSchema(parseJson(text, "the Avro schema")) };
  return { schema: recent.schema, metadata, compression: CODECS.get(codec), sync, length: header.position };
}

/** The stored bytes and the record count of each block. */
function* storedBlocks(bytes: Uint8Array, sync: Uint8Array): Generator<[Uint8Array, number]> {
  for (const file = new ByteCursor(bytes); file.remaining > 0; ) {
    const count = file.integer();
    checkLimit("the number of records in a block", count, LIMITS.avroBlockItems);
    const stored = file.take(file.integer());
    if (compareBytes(file.take(SYNC_BYTES), sync) !== 0) throw corrupt("an Avro block's sync marker is wrong");
    yield [stored, count];
  }
}

/** The bytes and the record count of each block, which must be decoded before the next. The header's codec must be loaded. */
export function* avroBlocks(bytes: Uint8Array, { compression, sync }: AvroHeader): Generator<[ByteCursor, number]> {
  for (const [stored, count] of storedBlocks(bytes, sync)) {
    const block = new ByteCursor(decompressBlock(stored, compression));
    yield [block, count];
    if (block.remaining > 0) throw corrupt("an Avro block holds more than its records");
  }
}

/** Opens an Avro object container file. */
export async function openAvroFile(bytes: Uint8Array): Promise<AvroFile> {
  const header = parseAvroHeader(bytes);
  const { schema, metadata, compression, sync } = header;
  const body = bytes.subarray(header.length);
  if (compression) await loadCompression(compression);
  function* records<T>(decode: AvroDecoder<T>): Generator<T> {
    for (const [block, count] of avroBlocks(body, header)) for (let left = count; left > 0; left--) yield decode(block);
  }
  function* recordsAt<T>(decode: AvroDecoder<T>, numbers: readonly number[]): Generator<T> {
    const skip = remember(skippers, schema, () => avroSkipper(schema));
    let [next, first] = [0, 0];
    for (const [stored, count] of storedBlocks(body, sync)) {
      const end = first + count;
      const block = numbers[next]! < end ? new ByteCursor(decompressBlock(stored, compression)) : undefined;
      for (let number = first; numbers[next]! < end; number++) {
        if (number < numbers[next]!) skip(block!);
        else {
          next++;
          yield decode(block!);
        }
      }
      if (next === numbers.length) return;
      first = end;
    }
  }
  return { schema, metadata, size: bytes.length, records, recordsAt };
}
