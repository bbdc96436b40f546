import { abortError, inFile, LakeError } from "../core/lake-error.ts";
import { listing, type RowStream } from "../records/row-stream.ts";
import { Store } from "../storage/store.ts";
import {
  type ColumnStatsOptions,
  type FilesOptions,
  listColumnStats,
  listFields,
  listFiles,
  listPartitionStats,
  type PartitionStatsOptions,
  summarise,
  type TableInfo,
} from "./describe.ts";
import { openScan, type Scan } from "./scan.ts";
import type { ScanOptions } from "./scan-options.ts";
import type { Source } from "./scan-run.ts";
import type { OpenContext, Snapshot, TableFormat } from "./snapshot.ts";

/** A table, pinned to the state that it was opened in. */
export interface Table {
  readonly format: TableFormat;
  readonly location: string;
  /** Of an Iceberg table that has a snapshot. */
  readonly snapshotId: bigint | undefined;
  /** Of a Delta table. */
  readonly version: number | undefined;
  /** Throws at once if a column or the filter is wrong. Nothing is read until rows are asked for. */
  scan(options?: ScanOptions): Scan;
  /** A row for each field, at every depth. */
  fields(): RowStream;
  /** A row for each commit, oldest first. */
  history(): RowStream;
  /** A row for each live data file that may hold a row that passes `where`. */
  files(options?: FilesOptions): RowStream;
  /** A row for each column, with its nulls, minimum and maximum. They are exact, so the table is read. */
  columnStats(options?: ColumnStatsOptions): RowStream;
  /** A row for each partition that has live rows. */
  partitionStats(options?: PartitionStatsOptions): RowStream;
  /** A summary, from metadata alone. */
  info(): Promise<TableInfo>;
  /** Moves on to what has been committed since. Scans that were made before keep their state. */
  refresh(): Promise<void>;
  /** Stops the table's running scans. Batches that were already taken stay valid. */
  close(): Promise<void>;
}

export class OpenTable implements Table {
  readonly location: string;
  readonly #context: OpenContext;
  readonly #closing = new AbortController();
  #source: Source;
  #refreshing: Promise<unknown> = Promise.resolve();

  constructor(location: string, snapshot: Snapshot, context: OpenContext) {
    const { storage, bytesRead } = context.store;
    this.location = location;
    this.#context = context;
    this.#source = { snapshot, storage, bytesRead, closed: this.#closing.signal, onWarning: context.warn };
  }

  get #open(): Source {
    if (this.#closing.signal.aborted) throw abortError(this.#closing.signal);
    return this.#source;
  }

  get format(): TableFormat {
    return this.#source.snapshot.format;
  }

  get snapshotId(): bigint | undefined {
    return this.#source.snapshot.snapshotId;
  }

  get version(): number | undefined {
    return this.#source.snapshot.version;
  }

  scan(options: ScanOptions = {}): Scan {
    try {
      return openScan(this.#open, options);
    } catch (error) {
      throw error instanceof LakeError && error.code === "unsupported" ? inFile(error, this.location) : error;
    }
  }

  fields(): RowStream {
    return listFields(this.#open);
  }

  history(): RowStream {
    const { snapshot, storage, closed } = this.#open;
    const { history } = snapshot;
    if (!history)
      throw new LakeError("unsupported", "Parquet files have no history; only Iceberg and Delta tables do", {
        file: this.location,
      });
    return listing(history.fields, async function* () {
      yield await history.load(new Store(storage, closed));
    });
  }

  files(options: FilesOptions = {}): RowStream {
    return listFiles(this.#open, options);
  }

  columnStats(options: ColumnStatsOptions = {}): RowStream {
    return listColumnStats(this.#open, options);
  }

  partitionStats(options: PartitionStatsOptions = {}): RowStream {
    return listPartitionStats(this.#open, options);
  }

  async info(): Promise<TableInfo> {
    return summarise(this.#open, this.location);
  }

  refresh(): Promise<void> {
    // One at a time, so that a slow refresh cannot move the table back.
    const refreshed = this.#refreshing.then(async () => {
      const source = this.#open;
      const store = new Store(source.storage, source.closed);
      const snapshot = await source.snapshot.refresh({ ...this.#context, store });
      this.#source = { ...source, snapshot, bytesRead: store.bytesRead };
    });
    this.#refreshing = refreshed.catch(() => {});
    return refreshed;
  }

  async close(): Promise<void> {
    this.#closing.abort(new LakeError("closed", "the table has been closed"));
  }
}
