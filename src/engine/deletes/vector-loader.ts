import { hasMagic } from "../../base/bytes.ts";
import { corrupt, decodingFile, inFile } from "../../base/lake-error.ts";
import { MIB } from "../../base/limits.ts";
import { remember } from "../../base/remember.ts";
import type { RoaringBitmap } from "../../files/codecs/roaring.ts";
import { decodeVector, readVector } from "../../files/puffin/deletion-vector.ts";
import {
  type Blob,
  DELETION_VECTOR,
  describeVector,
  PUFFIN_MAGIC,
  type PuffinFooter,
  type ReadRange,
  readPuffinFooter,
} from "../../files/puffin/footer.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { identityOf, versionOf } from "../../storage/metadata-cache.ts";
import type { FileStatus } from "../../storage/storage.ts";
import type { DeletionVector } from "../scan/task.ts";
import type { BitmapCache } from "./vector-cache.ts";

const SMALL_FILE_BYTES = MIB;
const KEPT_FILES = 16;

type StoredVector = Extract<DeletionVector, { readonly file: string }>;

interface IndexedFooter {
  readonly footer: PuffinFooter;
  readonly byOffset: ReadonlyMap<bigint, Blob[]>;
}

export function checkPositions(
  bitmap: RoaringBitmap,
  rowCount: number | undefined,
  vector: DeletionVector,
): RoaringBitmap {
  if (rowCount === undefined || bitmap.last < rowCount) return bitmap;
  const reason = `a deletion vector removes the row at position ${bitmap.last}, but its data file's row count is ${rowCount}`;
  throw corrupt(reason, "file" in vector ? vector.file : vector.source);
}

/** Loads and checks the deletion vectors of one scan. A file that holds many is examined once. */
export class VectorLoader {
  readonly #store: CheckedStorage;
  readonly #cache: BitmapCache | undefined;
  readonly #statuses = new Map<string, Promise<FileStatus>>();
  readonly #smallFiles = new Map<string, Promise<Uint8Array>>();
  readonly #footers = new Map<string, Promise<IndexedFooter | undefined>>();

  constructor(store: CheckedStorage, cache: BitmapCache | undefined) {
    this.#store = store;
    this.#cache = cache;
  }

  async load(vector: DeletionVector, rowCount: number | undefined): Promise<RoaringBitmap> {
    if ("inline" in vector) {
      return checkPositions(
        decodingFile(vector.source, () => decodeVector(vector.inline, vector.cardinality)),
        rowCount,
        vector,
      );
    }
    const { file, offset, length, referencedFile, cardinality } = vector;
    const status = await remember(this.#statuses, file, () => this.#store.knownStatus(file));
    const version = versionOf(status);
    if (!this.#cache || !version) return this.#read(vector, status, rowCount, this.#store);
    const { storage } = this.#store;
    const key = JSON.stringify([
      identityOf(storage),
      file,
      version,
      offset,
      length,
      referencedFile,
      cardinality,
      rowCount,
    ]);
    return this.#cache.get(key, async () => {
      // Other scans may come to wait for this load, so cancelling ours must not end it.
      const shared = this.#store.uncancelled();
      const bitmap = await this.#read(vector, status, rowCount, shared);
      this.#store.bytesRead += shared.bytesRead;
      return bitmap;
    });
  }

  /** A small remote file is fetched once, for its footer and all its vectors. */
  #reader(file: string, status: FileStatus, store: CheckedStorage): ReadRange {
    if (!store.isRemote || status.size > SMALL_FILE_BYTES)
      return (offset, length) => store.read(file, offset, length, status);
    const whole = remember(this.#smallFiles, file, () => store.read(file, 0, status.size, status));
    if (this.#smallFiles.size > KEPT_FILES) this.#smallFiles.delete(this.#smallFiles.keys().next().value!);
    // It surfaces when it is read.
    whole.catch(() => {});
    return async (offset, length) => (await whole).slice(offset, offset + length);
  }

  async #read(
    vector: StoredVector,
    status: FileStatus,
    rowCount: number | undefined,
    store: CheckedStorage,
  ): Promise<RoaringBitmap> {
    const { file } = vector;
    const { size } = status;
    const read = this.#reader(file, status, store);
    try {
      if (vector.referencedFile !== undefined) {
        const indexed = await remember(this.#footers, file, () => readIndexedFooter(size, read));
        if (indexed) bindToFooter(vector, indexed);
      }
      return checkPositions(await readVector(vector, size, read), rowCount, vector);
    } catch (error) {
      throw inFile(error, file);
    }
  }
}

/** Databricks and early DuckDB keep vectors in files that are not Puffin, and have no footer. */
async function readIndexedFooter(size: number, read: ReadRange): Promise<IndexedFooter | undefined> {
  if (!hasMagic(await read(0, Math.min(size, PUFFIN_MAGIC.length)), 0, PUFFIN_MAGIC)) return undefined;
  const footer = await readPuffinFooter(size, read);
  const byOffset = new Map<bigint, Blob[]>();
  for (const blob of footer.blobs) remember(byOffset, blob.offset, () => []).push(blob);
  return { footer, byOffset };
}

function bindToFooter(vector: StoredVector, { footer, byOffset }: IndexedFooter): void {
  const blobs = byOffset.get(BigInt(vector.offset))?.filter((blob) => blob.length === BigInt(vector.length)) ?? [];
  const place = `at offset ${vector.offset} with length ${vector.length}`;
  if (blobs.length !== 1)
    throw corrupt(`the manifest puts a deletion vector ${place}, where the footer has ${blobs.length} blobs`);
  if (blobs[0]!.type !== DELETION_VECTOR)
    throw corrupt(`the footer says that the blob ${place} is not a deletion vector`);
  const { referencedFile, cardinality } = describeVector(blobs[0]!, footer);
  if (referencedFile !== vector.referencedFile) {
    throw corrupt(
      `the manifest gives a deletion vector to ${vector.referencedFile}, but the footer says it references ${referencedFile}`,
    );
  }
  if (cardinality !== vector.cardinality) {
    throw corrupt(
      `a deletion vector's cardinality is ${vector.cardinality} in the manifest, but ${cardinality} in the footer`,
    );
  }
}
