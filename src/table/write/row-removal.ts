import { unsupported } from "../../base/lake-error.ts";
import { prefetch } from "../../base/prefetch.ts";
import { remember } from "../../base/remember.ts";
import type { Batch, Column } from "../../columns/column.ts";
import type { WrittenFile } from "../../engine/write/data-layout.ts";
import type { RoaringBitmap } from "../../files/codecs/roaring.ts";
import { encodeRoaring } from "../../files/codecs/roaring-encoder.ts";
import type { PlannedFile } from "../plannable.ts";
import type { FileChanges } from "./change.ts";
import { countFileRows, deletedBits, headOfBits, positionReader, withoutPositions } from "./file-tasks.ts";
import { PositionSet } from "./position-set.ts";
import type { ReadSet } from "./read-set.ts";

const FILES_AHEAD = 8;
export const MOST_FILE_ROWS = 2 ** 32;

/** The rows that go from one file, and those of them that come back updated. */
export interface TakenRows {
  readonly file: PlannedFile;
  readonly taken: PositionSet;
  readonly updated: PositionSet;
}

/** Collects the rows that an operation takes out of their files. */
export class RowRemoval {
  readonly #readSet: ReadSet;
  readonly #rows = new Map<PlannedFile, TakenRows>();
  /** By path: all its deleted positions, or that the file itself goes. */
  readonly #deleted = new Map<string, RoaringBitmap | "file">();

  constructor(readSet: ReadSet) {
    this.#readSet = readSet;
  }

  removeFile({ file }: PlannedFile): void {
    this.#deleted.set(file, "file");
  }

  rowsOf(file: PlannedFile): TakenRows {
    if (file.rowCount! > MOST_FILE_ROWS)
      throw unsupported(`rows cannot be removed from a file that has over ${MOST_FILE_ROWS}`, file.file);
    return remember(this.#rows, file, () => ({ file, taken: new PositionSet(), updated: new PositionSet() }));
  }

  /** `positions` is a column of `_pos`. */
  remove(file: PlannedFile, positions: Column, areUpdated: boolean): void {
    const [{ taken, updated }, positionOf] = [this.rowsOf(file), positionReader(positions)];
    for (const set of areUpdated && this.#readSet.writer.recordsChanges ? [taken, updated] : [taken])
      for (let row = 0; row < positions.length; row++) set.add(positionOf(row));
  }

  /** A file that a table lists twice still has one set of deletes. */
  #byPath(): Map<string, TakenRows[]> {
    const byPath = new Map<string, TakenRows[]>();
    for (const rows of this.#rows.values()) remember(byPath, rows.file.file, () => []).push(rows);
    return byPath;
  }

  async #settle(listings: readonly TakenRows[]): Promise<void> {
    const [{ run }, { file }] = [this.#readSet, listings[0]!];
    const rows = await countFileRows(run, file);
    const bits = await deletedBits(run, file, rows);
    for (const { taken } of listings) taken.addTo(bits);
    const positions = encodeRoaring(headOfBits(bits, rows));
    this.#deleted.set(file.file, positions.cardinality === rows ? "file" : positions);
  }

  /** Call it once all rows are known. In a copy-on-write table it gives the other rows of the files, which then go as a whole. */
  async *survivors(): AsyncGenerator<Batch> {
    for await (const _ of prefetch(this.#byPath().values(), FILES_AHEAD, (listings) => this.#settle(listings)));
    const { transaction, writer, run, files, fields } = this.#readSet;
    const isCopyOnWrite = writer.isCopyOnWrite(transaction.operation);
    const tasks = files.flatMap((file) => {
      const positions = this.#deleted.get(file.file) ?? "file";
      // An Avro file is always rewritten, since a vector on one is refused.
      return positions === "file" || !(isCopyOnWrite || file.format === "avro")
        ? []
        : [withoutPositions(file, positions)];
    });
    for await (const { batch } of run.read(fields, [tasks], {})) yield batch;
    for (const task of tasks) this.removeFile(task);
  }

  /** Once `survivors` has been read. `postimages` are those of the added files that hold the updated rows. */
  changes(added: readonly WrittenFile[], postimages: readonly WrittenFile[] = []): FileChanges {
    const files = this.#readSet.files.filter(({ file }) => this.#deleted.has(file));
    const deletes = [...new Map(files.map((file) => [file.file, file])).values()].flatMap((file) => {
      const positions = this.#deleted.get(file.file)!;
      return positions === "file" ? [] : [{ file, positions }];
    });
    const removed = files.filter(({ file }) => this.#deleted.get(file) === "file");
    if (postimages.length === 0 || !this.#readSet.writer.recordsChanges) return { added, removed, deletes };
    const [before, after] = [this.#byPath(), new Set(postimages.map(({ file }) => file))];
    const updates: FileChanges["updates"] = {
      isPreimage({ file, positionOf }) {
        const listings = before.get(file) ?? [];
        return (row) => listings.some(({ updated }) => updated.has(positionOf(row)));
      },
      isPostimage:
        ({ file }) =>
        () =>
          after.has(file),
    };
    return { added, removed, deletes, updates };
  }
}
