import { CompressionType, compressionRegistry, type RecordBatch, RecordBatchReader } from "apache-arrow";
import { hasMagic } from "../../base/bytes.ts";
import { asDamage, corrupt, decodingFile, inFile, type LakeError, messageOf } from "../../base/lake-error.ts";
import { LIMITS } from "../../base/limits.ts";
import { decompressBytes } from "../../files/codecs/compression.ts";
import { fieldsOfSchema } from "./arrow-schema.ts";
import { checkedStream, checkIpcFile } from "./check-ipc.ts";
import type { InputFile } from "./input-file.ts";
import type { Part } from "./part.ts";
import { arrowBatches, declaring } from "./typed-parts.ts";

const MAGIC = "ARROW1";
const CODECS = [
  [CompressionType.LZ4_FRAME, "lz4-frame"],
  [CompressionType.ZSTD, "zstd"],
] as const;

/** Feather files are compressed by default, and apache-arrow brings no codecs. Those of the user's stay. */
function offerCodecs(): void {
  for (const [type, name] of CODECS) {
    if (compressionRegistry.get(type)) continue;
    compressionRegistry.set(type, {
      decode: (bytes) => decompressBytes(name, bytes, LIMITS.pageBytes, "an Arrow buffer"),
    });
  }
}

function failureOf(error: unknown, { name }: InputFile): LakeError {
  // This is apache-arrow's own check of each length that it reads.
  if (messageOf(error).endsWith("is not safe to convert to a number."))
    return corrupt("the Arrow data is damaged: a length is impossibly large", name);
  return inFile(asDamage(error, "the Arrow data is damaged"), name);
}

/** The part of Node's `FileHandle` through which Arrow reads a file a batch at a time. */
async function handleOf(file: InputFile, signal: AbortSignal | undefined): Promise<object> {
  const { store, path, size } = await file.stored(signal);
  if (!hasMagic(await store.read(path, size - MAGIC.length, MAGIC.length), 0, MAGIC))
    throw corrupt("the Arrow file has no footer; it may be truncated");
  await checkIpcFile(store, path, size);
  return {
    fd: 0,
    stat: async () => ({ size }),
    close: async () => {},
    async read(buffer: Uint8Array, offset: number, length: number, position: number) {
      buffer.set(await store.read(path, position, length), offset);
      return { buffer, bytesRead: length };
    },
  };
}

/** Arrow IPC, in the file format or the stream format. */
export async function ipcPart(file: InputFile, head: Uint8Array, signal: AbortSignal | undefined): Promise<Part> {
  offerCodecs();
  const open = async (purpose: "look" | "read", signal: AbortSignal | undefined): Promise<RecordBatchReader> => {
    try {
      const source = hasMagic(head, 0, MAGIC)
        ? await handleOf(file, signal)
        : checkedStream(file.chunks(purpose, signal));
      const reader = await (await RecordBatchReader.from(source as AsyncIterable<Uint8Array>)).open();
      if (!reader.schema) throw corrupt("this is not Arrow IPC data");
      return reader;
    } catch (error) {
      throw failureOf(error, file);
    }
  };
  async function* read(signal: AbortSignal | undefined): AsyncGenerator<RecordBatch> {
    try {
      yield* (await open("read", signal)) as AsyncIterable<RecordBatch>;
    } catch (error) {
      throw failureOf(error, file);
    }
  }
  const first = await open("look", signal);
  const given = decodingFile(file.name, () => fieldsOfSchema(first.schema));
  await first.cancel();
  return {
    ...declaring(given, file.name),
    async *batches(fields, request) {
      let rows = 0;
      for await (const batch of read(request.signal)) {
        const before = rows;
        rows += batch.numRows;
        yield* arrowBatches(given, batch, fields, request, { before, of: ` of ${file.name}` });
      }
    },
  };
}
