// Deletion vectors, position deletes and equality deletes are all loaded on the calling thread. A job gets them as a
// bitmap of positions and as sets of keys, whichever format they came from.

import { prefetch } from "../../base/prefetch.ts";
import { remember } from "../../base/remember.ts";
import { serialOf } from "../../base/serial-of.ts";
import { BLOCK_BYTES, type RoaringBitmap } from "../../files/codecs/roaring.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import type { DeleteSource } from "../scan/run-scan.ts";
import type { DeleteFile, EqualityDeleteSet, FieldMatch, ScanTask } from "../scan/task.ts";
import { buildKeySet } from "./equality-deletes.ts";
import { type PositionsByPath, paintPositions, readPositionDeletes, sizeOfPositions } from "./position-deletes.ts";
import { sharedBitmaps } from "./vector-cache.ts";
import { checkPositions, VectorLoader } from "./vector-loader.ts";

const FILES_AHEAD = 8;

/** The deletes of one scan. Each delete file is read once, however many data files it applies to. */
export class DeleteLoader implements DeleteSource {
  readonly vectors: VectorLoader;
  readonly #store: CheckedStorage;
  readonly #match: FieldMatch;
  readonly #positionFiles = new Map<string, Promise<PositionsByPath>>();
  readonly #keySets = new Map<EqualityDeleteSet, Promise<Uint8Array>>();
  readonly #bitmaps = new Map<ScanTask, Promise<RoaringBitmap>>();
  readonly #positions = new Map<ScanTask, Promise<Float64Array[]>>();

  constructor(store: CheckedStorage, match: FieldMatch, cached: boolean) {
    this.#store = store;
    this.#match = match;
    this.vectors = new VectorLoader(store, cached ? sharedBitmaps : undefined);
  }

  async deletedRows(task: ScanTask, fileRows: number, firstBlock: number, blocks: number): Promise<Uint8Array> {
    const deletes = task.positionDeletes!;
    if ("vector" in deletes) {
      const bitmap = await remember(this.#bitmaps, task, () => this.vectors.load(deletes.vector, task.rowCount));
      return checkPositions(bitmap, fileRows, deletes.vector).toBits(firstBlock, blocks);
    }
    const stretches = await remember(this.#positions, task, () => this.#collect(deletes.files, deletes.path));
    const bits = new Uint8Array(blocks * BLOCK_BYTES);
    for (const positions of stretches) paintPositions(positions, firstBlock, bits);
    return bits;
  }

  async #collect(files: readonly DeleteFile[], path: string): Promise<Float64Array[]> {
    const load = (deletes: DeleteFile): Promise<PositionsByPath> =>
      remember(this.#positionFiles, deletes.file, () =>
        this.#store.cached({
          files: [deletes.file],
          what: `positions in ${deletes.format}`,
          load: () => readPositionDeletes(this.#store, deletes),
          bytesOf: sizeOfPositions,
        }),
      );
    const stretches: (readonly Float64Array[])[] = [];
    for await (const byPath of prefetch(files, FILES_AHEAD, load)) stretches.push(byPath.get(path) ?? []);
    return stretches.flat();
  }

  keySet(set: EqualityDeleteSet): Promise<Uint8Array> {
    return remember(this.#keySets, set, () =>
      this.#store.cached({
        files: set.files.map(({ file }) => file),
        what: `keys of set ${serialOf(set)}`,
        load: () => buildKeySet(this.#store, set, this.#match),
        bytesOf: (bytes) => bytes.length,
      }),
    );
  }

  release(task: ScanTask): void {
    this.#bitmaps.delete(task);
    this.#positions.delete(task);
  }
}
