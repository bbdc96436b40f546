// What passes between the thread that runs a scan and an executor, on that thread or another.
import type { Batch } from "../../columns/column.ts";
import type { Filter } from "../../expr/filter.ts";
import type { ByteRange } from "../../files/reader/decoding.ts";
import type { Counters } from "./report.ts";
import type { Reference, ScanTask } from "./task.ts";

/** Some rows of one row group. */
export interface Part {
  readonly rowGroup: number;
  /** Starts and ends, in turn, counted from the row group's first row. */
  readonly ranges: readonly number[];
  /** What the row group's statistics left undecided. */
  readonly filter: Filter;
  /** An estimate of its decoded size. */
  readonly bytes: number;
  /** What the parts of this row group read between them, where that is known and worth fetching ahead. */
  readonly stored?: readonly ByteRange[] | undefined;
}

export interface FileVersion {
  readonly size: number;
  readonly etag: string | undefined;
  /** What the first job found by walking a file that has no footer, so that no other need walk it. */
  readonly outline?: readonly number[] | undefined;
}

/** A task without its delete files, which only the host reads. */
export interface JobTask extends Pick<ScanTask, "file" | "format" | "rowCount" | "constants" | "sequences" | "filter"> {
  readonly id: number;
  readonly hasPositionDeletes: boolean;
  readonly equalityDeletes: readonly {
    readonly set: number;
    readonly keys: readonly Reference[];
    readonly rank: number;
  }[];
}

/**
 * A short piece of work. A file's first job opens and prunes it, and does the rest too if that is little; otherwise
 * it names the jobs that follow. So no job outlives a cancelled scan for long, and none waits for a slow consumer.
 */
export interface Job {
  readonly task: JobTask;
  /** Absent in a file's first job. */
  readonly opened?: { readonly version: FileVersion; readonly parts: readonly Part[] } | undefined;
  /** No more rows than this are wanted. */
  readonly limit: number;
  /** In a ranked scan, what a row must pass besides the task's filter. It tightens from one job to the next. */
  readonly cutoff?: Filter | undefined;
}

export interface JobResult<Batches = Batch[]> {
  readonly batches: Batches;
  /** The memory that the batches hold. */
  readonly bytes: number;
  readonly version: FileVersion;
  /** The parts of each job that follows this one. */
  readonly next: readonly (readonly Part[])[];
  /** Whether `next` goes on where this job stopped, so that the same executor is best placed to run it. */
  readonly resumes: boolean;
  readonly counters: Counters;
}

/** Position deletes come in whole blocks of this many rows, which are Roaring's containers. */
export const DELETE_BLOCK_ROWS = 65_536;

/** What an executor asks of the thread that holds the store, its credentials and the deletes. */
export interface Host {
  stat(file: string): Promise<FileVersion>;
  /** The result belongs to the caller. `isIndex` marks what tells where rows are, which the next scan will want too. */
  read(file: string, offset: number, length: number, isIndex: boolean): Promise<Uint8Array>;
  /** A bitmap of the deleted rows in some blocks, of a file that has `fileRows` rows. */
  deletedRows(task: number, fileRows: number, firstBlock: number, blocks: number): Promise<Uint8Array>;
  keySet(set: number): Promise<Uint8Array>;
}

export function sumBytes(parts: readonly Part[]): number {
  return parts.reduce((bytes, part) => bytes + part.bytes, 0);
}
