import { platform } from "#platform";
import { concatBytes, hasMagic } from "../base/bytes.ts";
import { INT, LONG, STRING } from "../base/data-type.ts";
import { field, listOf, mapOf } from "../base/field.ts";
import { corrupt, inFile } from "../base/lake-error.ts";
import { checkLimit, LIMITS } from "../base/limits.ts";
import { checkOptionNames } from "../base/option-names.ts";
import { buildColumn } from "../columns/build-column.ts";
import type { Batch } from "../columns/column.ts";
import { readVector } from "../files/puffin/deletion-vector.ts";
import {
  DELETION_VECTOR,
  describeVector,
  PUFFIN_MAGIC,
  type PuffinFooter,
  type ReadRange,
  readPuffinFooter,
} from "../files/puffin/footer.ts";
import { textCell, textMapCell } from "../rows/out/cells.ts";
import { BatchStream, listing, type RowStream } from "../rows/out/row-stream.ts";
import { CheckedStorage } from "../storage/checked-storage.ts";
import { openFile } from "../storage/open-file.ts";
import { resolveLocation } from "../storage/open-storage.ts";
import type { Storage } from "../storage/storage.ts";
import type { StorageProperties } from "../storage/storage-config.ts";

/** Where a Puffin file is read from, as for `openTable`. */
export interface PuffinOptions {
  storage?: Storage | undefined;
  storageOptions?: StorageProperties | undefined;
  signal?: AbortSignal | undefined;
}

/** An open Puffin file, whose footer has been read. */
export interface PuffinFile {
  /** A row for each deletion vector: `referenced_data_file` and `deleted_rows`. */
  vectors(): RowStream;
  /** A row for each blob of any type, from the footer alone. */
  blobs(): RowStream;
}

const VECTOR_FIELDS = [field("referenced_data_file", STRING, false), field("deleted_rows", listOf(LONG), false)];
const BLOB_FIELDS = [
  field("blob_type", STRING, false),
  field("snapshot_id", LONG, false),
  field("sequence_number", LONG, false),
  field("fields", listOf(INT), false),
  field("offset", LONG, false),
  field("length", LONG, false),
  field("compression_codec", STRING),
  field("properties", mapOf(STRING, STRING), false),
];

interface Input {
  readonly name: string;
  readonly size: number;
  readonly read: ReadRange;
}

function checkMagic(start: Uint8Array, name: string): void {
  if (!hasMagic(start, 0, PUFFIN_MAGIC))
    throw corrupt(`not a Puffin file: it does not start with the magic ${PUFFIN_MAGIC}`, name);
}

/** The footer comes last, so a stream must be held whole. */
async function buffer(chunks: AsyncIterable<Uint8Array>, name: string): Promise<Uint8Array> {
  const held: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    checkLimit("the size of a Puffin stream", size + chunk.length, LIMITS.blobBytes + LIMITS.puffinFooterBytes, name);
    held.push(new Uint8Array(chunk));
    if (size < PUFFIN_MAGIC.length && size + chunk.length >= PUFFIN_MAGIC.length) checkMagic(concatBytes(held), name);
    size += chunk.length;
  }
  return concatBytes(held);
}

async function inputOf(
  source: string | URL | Uint8Array | AsyncIterable<Uint8Array>,
  options: PuffinOptions,
): Promise<Input> {
  if (typeof source === "string" || source instanceof URL) {
    const { storage, path } = resolveLocation(source, options.storage, { properties: options.storageOptions });
    const { status, read } = await openFile(new CheckedStorage(storage, options.signal), path);
    return { name: path, size: status.size, read };
  }
  const name = "(input)";
  const bytes = source instanceof Uint8Array ? source : await buffer(source, name);
  return {
    name,
    size: bytes.length,
    read: async (offset, length) => new Uint8Array(bytes.buffer, bytes.byteOffset + offset, length),
  };
}

async function* vectorBatches({ name, size, read }: Input, footer: PuffinFooter): AsyncGenerator<Batch> {
  try {
    const vectors = footer.blobs
      .filter((blob) => blob.type === DELETION_VECTOR)
      .map((blob) => describeVector(blob, footer));
    // Each vector is checked against its recorded cardinality before its positions are listed.
    const positions = vectors.reduce((total, vector) => total + vector.cardinality, 0);
    checkLimit("the number of deleted positions to list", positions, LIMITS.inspectedPositions);
    for (const vector of vectors) {
      const { cardinality: length } = vector;
      const items = { length, nullCount: 0, values: (await readVector(vector, size, read)).toLongs() };
      const deletedRows = { length: 1, nullCount: 0, offsets: Int32Array.of(0, length), children: [items] };
      yield { rows: 1, columns: [buildColumn(STRING, [textCell(vector.referencedFile)]), deletedRows] };
    }
  } catch (error) {
    throw inFile(error, name);
  }
}

/** Opens a Puffin file by its path or URL, from its bytes, or from a stream of them. */
export async function openPuffin(
  source: string | URL | Uint8Array | AsyncIterable<Uint8Array>,
  options: PuffinOptions = {},
): Promise<PuffinFile> {
  platform.checkRuntime();
  checkOptionNames(options, ["storage", "storageOptions", "signal"]);
  const input = await inputOf(source, options);
  checkMagic(await input.read(0, Math.min(input.size, PUFFIN_MAGIC.length)), input.name);
  const footer = await readPuffinFooter(input.size, input.read).catch((error: unknown) =>
    Promise.reject(inFile(error, input.name)),
  );
  return {
    vectors: () => new BatchStream(VECTOR_FIELDS, () => vectorBatches(input, footer)),
    blobs: () =>
      listing(BLOB_FIELDS, () => [
        footer.blobs.map((blob) => [
          textCell(blob.type),
          blob.snapshotId,
          blob.sequenceNumber,
          blob.fields.map(BigInt),
          blob.offset,
          blob.length,
          textCell(blob.compression),
          textMapCell(blob.properties),
        ]),
      ]),
  };
}
