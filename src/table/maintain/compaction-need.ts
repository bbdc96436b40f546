import { MIB } from "../../base/limits.ts";
import type { PlannedFile } from "../plannable.ts";
import { hasDeletes } from "./pack-files.ts";

const SMALL_FILE_BYTES = 16 * MIB;
const ENOUGH_FILES = 10;
const ENOUGH_SHARE = 0.1;

/** Judges, from a table's files as they are planned, whether `compact` would make reading it much quicker. */
export class CompactionNeed {
  readonly #partitions = new Set<string>();
  #files = 0;
  #smallFiles = 0;
  #rows = 0;
  #vectorRows = 0;
  #filesUnderDeleteFiles = 0;

  add(file: PlannedFile): void {
    const { size, rowCount = 0, positionDeletes: deletes, equalityDeletes } = file;
    const vector = deletes && "vector" in deletes ? deletes.vector : undefined;
    this.#files++;
    this.#rows += rowCount;
    this.#vectorRows += vector?.cardinality ?? 0;
    if (hasDeletes(file) && (!vector || equalityDeletes?.length)) this.#filesUnderDeleteFiles++;
    if (size >= SMALL_FILE_BYTES) return;
    this.#smallFiles++;
    this.#partitions.add(JSON.stringify(file.partition()));
  }

  get reason(): string | undefined {
    const isEnough = (files: number): boolean => files >= Math.max(ENOUGH_FILES, this.#files * ENOUGH_SHARE);
    if (isEnough(this.#smallFiles - this.#partitions.size))
      return `${this.#smallFiles} small files could be about ${this.#partitions.size}`;
    if (isEnough(this.#filesUnderDeleteFiles))
      return `${this.#filesUnderDeleteFiles} files are read together with delete files`;
    const share = this.#vectorRows / this.#rows;
    return share >= ENOUGH_SHARE ? `${Math.floor(share * 100)}% of the stored rows are deleted` : undefined;
  }
}
