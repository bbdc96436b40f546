import { abortError, inFile, LakeError } from "../base/lake-error.ts";
import { checkOptionNames } from "../base/option-names.ts";
import type { WriteData } from "../rows/in/to-input.ts";
import { listing, type RowStream } from "../rows/out/row-stream.ts";
import { CheckedStorage } from "../storage/checked-storage.ts";
import { type ChangesOptions, openChanges } from "./changes/changes.ts";
import type { CheckOptions, CheckResult } from "./check/check.ts";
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
import type { OpenContext, Snapshot, Source, TableFormat } from "./format.ts";
import type {
  CleanOptions,
  CleanResult,
  CompactOptions,
  ExpireOptions,
  ExpireResult,
} from "./maintain/maintenance-options.ts";
import { openScan, type Scan } from "./scan.ts";
import type { ScanOptions } from "./scan-options.ts";
import type { Alteration } from "./write/alteration.ts";
import type { WriteTarget } from "./write/transaction.ts";
import type {
  AppendOptions,
  DeleteOptions,
  OverwriteOptions,
  UpdateOptions,
  UpsertOptions,
  WriteOptions,
  WriteResult,
} from "./write/write-options.ts";

const loadWrites = (): Promise<typeof import("./write/operations.ts")> => import("./write/operations.ts");
const loadMaintenance = (): Promise<typeof import("./maintain/operations.ts")> => import("./maintain/operations.ts");

/** A table, pinned to the state that it was opened in. A write is one commit on the newest state, and moves it there. */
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
  append(data: WriteData, options?: AppendOptions): Promise<WriteResult>;
  /** Replaces all rows, or those that pass `where`. Fails with `conflict` if they have changed since the pinned state. */
  overwrite(data: WriteData, options?: OverwriteOptions): Promise<WriteResult>;
  /** Replaces the rows that have the input's keys, and adds the rest. A column that a row lacks keeps its stored value. */
  upsert(data: WriteData, options: UpsertOptions): Promise<WriteResult>;
  /** Removes the rows for which `where` is true. */
  delete(options: DeleteOptions): Promise<WriteResult>;
  update(options: UpdateOptions): Promise<WriteResult>;
  /** Applies the alterations in order, all or none. */
  alter(alterations: Alteration | readonly Alteration[], options?: WriteOptions): Promise<WriteResult>;
  /** Packs small files and folds deletes in. No row changes. */
  compact(options?: CompactOptions): Promise<WriteResult>;
  /** Drops old states, and deletes the files that only they used. */
  expire(options?: ExpireOptions): Promise<ExpireResult>;
  /** Deletes old files in the table's folder that no state refers to, such as those of failed writes. */
  clean(options?: CleanOptions): Promise<CleanResult>;
  /** Verifies the pinned state's files against its metadata. */
  check(options?: CheckOptions): Promise<CheckResult>;
  /** Commits a state without the data files that are missing. Their rows are lost. */
  repair(options?: WriteOptions): Promise<WriteResult>;
  /** The rows that commits have inserted and deleted, up to the pinned state, with `_change_type` and the commit. */
  changes(options: ChangesOptions): RowStream;
  /** Moves on to what has been committed since. Scans that were made before keep their state. */
  refresh(): Promise<void>;
  /** Stops the table's running scans and writes. Batches that were already taken stay valid. */
  close(): Promise<void>;
}

export class OpenTable implements Table {
  readonly location: string;
  readonly #context: OpenContext;
  readonly #closing = new AbortController();
  #source: Source;
  #turn: Promise<unknown> = Promise.resolve();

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

  fields(options: object = {}): RowStream {
    checkOptionNames(options, []);
    return listFields(this.#open);
  }

  history(options: object = {}): RowStream {
    checkOptionNames(options, []);
    const { snapshot, storage, closed } = this.#open;
    const { history } = snapshot;
    if (!history)
      throw new LakeError("unsupported", "Parquet files have no history; only Iceberg and Delta tables do", {
        file: this.location,
      });
    return listing(history.fields, async function* () {
      yield await history.load(new CheckedStorage(storage, closed));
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

  async info(options: object = {}): Promise<TableInfo> {
    checkOptionNames(options, []);
    return summarise(this.#open, this.location);
  }

  async append(data: WriteData, options: AppendOptions = {}): Promise<WriteResult> {
    const { append, toInput } = await loadWrites();
    return append(OpenTable.targetOf(this), toInput(data), options);
  }

  async overwrite(data: WriteData, options: OverwriteOptions = {}): Promise<WriteResult> {
    const { overwrite, toInput } = await loadWrites();
    return overwrite(OpenTable.targetOf(this), toInput(data), options);
  }

  async upsert(data: WriteData, options: UpsertOptions): Promise<WriteResult> {
    const { upsert, toInput } = await loadWrites();
    return upsert(OpenTable.targetOf(this), toInput(data), { ...options });
  }

  async delete(options: DeleteOptions): Promise<WriteResult> {
    return (await loadWrites()).deleteWhere(OpenTable.targetOf(this), { ...options });
  }

  async update(options: UpdateOptions): Promise<WriteResult> {
    return (await loadWrites()).update(OpenTable.targetOf(this), { ...options });
  }

  async alter(alterations: Alteration | readonly Alteration[], options: WriteOptions = {}): Promise<WriteResult> {
    return (await loadWrites()).alter(OpenTable.targetOf(this), alterations, options);
  }

  async compact(options: CompactOptions = {}): Promise<WriteResult> {
    return (await loadMaintenance()).compact(OpenTable.targetOf(this), options);
  }

  async expire(options: ExpireOptions = {}): Promise<ExpireResult> {
    return (await loadMaintenance()).expire(OpenTable.targetOf(this), options);
  }

  async clean(options: CleanOptions = {}): Promise<CleanResult> {
    return (await loadMaintenance()).clean(OpenTable.targetOf(this), options);
  }

  async check(options: CheckOptions = {}): Promise<CheckResult> {
    return (await loadMaintenance()).check(OpenTable.targetOf(this), options);
  }

  async repair(options: WriteOptions = {}): Promise<WriteResult> {
    return (await loadMaintenance()).repair(OpenTable.targetOf(this), options);
  }

  changes(options: ChangesOptions): RowStream {
    return openChanges(this.#open, this.#context, this.location, { ...options });
  }

  static targetOf(table: OpenTable): WriteTarget {
    return {
      location: table.location,
      context: table.#context,
      get source() {
        return table.#open;
      },
      moveTo(snapshot) {
        table.#source = { ...table.#source, snapshot };
      },
      inTurn: (work) => table.#inTurn(work),
    };
  }

  async refresh(options: object = {}): Promise<void> {
    checkOptionNames(options, []);
    return this.#inTurn(async () => {
      const source = this.#open;
      const store = new CheckedStorage(source.storage, source.closed);
      const snapshot = await source.snapshot.refresh({ ...this.#context, store });
      this.#source = { ...source, snapshot, bytesRead: store.bytesRead };
    });
  }

  /** One at a time, so that a slow refresh or commit cannot move the table back. */
  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#turn.then(work);
    this.#turn = done.catch(() => {});
    return done;
  }

  async close(): Promise<void> {
    this.#closing.abort(new LakeError("closed", "the table has been closed"));
  }
}
