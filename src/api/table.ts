// The public table. Each method is a thin door to an operation that is written once, for every format.

import { abortError, inFile, LakeError } from "../base/lake-error.ts";
import { onAbort } from "../base/on-abort.ts";
import { checkOptionNames } from "../base/option-names.ts";
import type { WriteData } from "../rows/in/to-input.ts";
import type { Row } from "../rows/out/object-reader.ts";
import { listing, type RowStream } from "../rows/out/row-stream.ts";
import { rowTypeOf } from "../rows/out/row-type.ts";
import { CheckedStorage } from "../storage/checked-storage.ts";
import { KnownFiles } from "../storage/metadata-cache.ts";
import { type ChangesOptions, openChanges } from "../table/changes/changes.ts";
import type { CheckOptions, CheckResult } from "../table/check/check.ts";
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
} from "../table/describe.ts";
import type { OpenContext, Snapshot, Source, TableFormat } from "../table/format.ts";
import type {
  CleanOptions,
  CleanResult,
  CompactOptions,
  ExpireOptions,
  ExpireResult,
} from "../table/maintain/maintenance-options.ts";
import type { SyncOptions, SyncResult } from "../table/mirror/sync.ts";
import type {
  ChangeColumns,
  ColumnName,
  ColumnStatsRow,
  FieldRow,
  FileRow,
  HistoryRow,
  NewRow,
  PartitionStatsRow,
  PartOfRow,
  Selectable,
  Selected,
} from "../table/row-types.ts";
import { openScan, type Scan } from "../table/scan.ts";
import { invalidArgument, type ScanOptions } from "../table/scan-options.ts";
import type { Alteration } from "../table/write/alteration.ts";
import type { Enclosing, WriteTarget } from "../table/write/transaction.ts";
import type {
  AppendOptions,
  DeleteOptions,
  FilePaths,
  OverwriteOptions,
  UpdateOptions,
  UpsertOptions,
  WriteOptions,
  WriteResult,
} from "../table/write/write-options.ts";

const loadWrites = (): Promise<typeof import("../table/write/operations.ts")> => import("../table/write/operations.ts");
const loadMaintenance = (): Promise<typeof import("../table/maintain/operations.ts")> =>
  import("../table/maintain/operations.ts");

/**
 * A table, pinned to the state that it was opened in. A write is one commit on the newest state, and moves it there.
 * `R` is the type of its rows, which lakekit takes on trust; `rowType` gives the right one.
 */
export interface Table<R extends object = Row> {
  /** What was found at the location. */
  readonly format: TableFormat;
  /** Its whole path or URL. */
  readonly location: string;
  /** The pinned state, as `openTable`, `ifState`, `rollback` and `changes` take it: whichever of the next two it has. */
  readonly state: bigint | number | undefined;
  /** Of an Iceberg table that has a snapshot. */
  readonly snapshotId: bigint | undefined;
  /** Of a Delta table. */
  readonly version: number | undefined;
  /**
   * Throws at once if a column or the filter is wrong. Nothing is read until rows are asked for.
   *
   * @example
   * const scan = table.scan({ select: ["order_id", "total"], where: sql`country = ${"KE"}` });
   * for await (const row of scan.rows()) console.log(row.total);
   */
  scan<Name extends Selectable<R> = never>(options?: ScanOptions<Name>): Scan<Selected<R, Name>>;
  /** The TypeScript type of the objects that `rows()` gives, as text. */
  rowType(): string;
  /** A row for each field, at every depth. */
  fields(): RowStream<FieldRow>;
  /** A row for each commit, oldest first. */
  history(): RowStream<HistoryRow>;
  /** A row for each live data file that may hold a row that passes `where`. */
  files(options?: FilesOptions): RowStream<FileRow>;
  /** A row for each column, with its nulls, minimum and maximum. They are exact, so the table is read. */
  columnStats(options?: ColumnStatsOptions): RowStream<ColumnStatsRow>;
  /** A row for each partition that has live rows. */
  partitionStats(options?: PartitionStatsOptions): RowStream<PartitionStatsRow>;
  /** A summary, from metadata alone. */
  info(): Promise<TableInfo>;
  /**
   * Adds rows: plain objects, Arrow data, another table's scan, or a file from `readInput`.
   *
   * @example
   * const { rowsAdded, undo } = await table.append([{ order_id: 7n, total: "19.90" }]);
   */
  append(data: WriteData<NewRow<R>>, options?: AppendOptions): Promise<WriteResult>;
  /** Replaces all rows, or those that pass `where`. Fails with `conflict` if they have changed since the pinned state. */
  overwrite(data: WriteData<NewRow<R>>, options?: OverwriteOptions): Promise<WriteResult>;
  /**
   * Replaces the rows that have the input's keys, and adds the rest. A column that a row lacks keeps its stored value.
   *
   * @example
   * await table.upsert([{ order_id: 7n, total: "21.00" }], { key: "order_id" });
   */
  upsert(
    data: WriteData<string extends keyof R ? object : PartOfRow<R>>,
    options: UpsertOptions<R>,
  ): Promise<WriteResult>;
  /** Takes existing Parquet files or folders into the table as they are. Maintenance never deletes them. */
  addFiles(paths: FilePaths, options?: WriteOptions): Promise<WriteResult>;
  /** Removes the rows for which `where` is true. */
  delete(options: DeleteOptions): Promise<WriteResult>;
  /** Sets columns of the rows for which `where` is true. */
  update(options: UpdateOptions<R>): Promise<WriteResult>;
  /** Applies the alterations in order, all or none. */
  alter(alterations: Alteration | readonly Alteration[], options?: WriteOptions): Promise<WriteResult>;
  /**
   * Makes the writes and alterations of `work` one commit. Each sees those before it, and so does a scan of `tx`. If `work`
   * throws, nothing lands. It is called once: if another commit changes what it has read, this fails with `conflict`.
   *
   * @example
   * await table.transaction(async (tx) => {
   *   await tx.delete({ where: "country = 'KE'" });
   *   await tx.append(rows);
   * });
   */
  transaction(work: (tx: TableTransaction<R>) => unknown, options?: WriteOptions): Promise<WriteResult>;
  /** The last version that a write with this `txn.appId` has given, in the pinned state. */
  txnVersion(appId: string): Promise<bigint | undefined>;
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
  /**
   * Writes the other format's metadata in the table's folder, or brings it up to date. No data file is copied.
   *
   * @example
   * await table.sync({ to: "delta" });
   */
  sync(options: SyncOptions): Promise<SyncResult>;
  /** Makes a table that was copied or moved writable where it now lies. `from` is absent if nothing had to be done. */
  relocate(
    options?: Pick<WriteOptions, "dryRun" | "signal" | "onWarning">,
  ): Promise<{ readonly from: string | undefined }>;
  /** The rows that commits have inserted and deleted, up to the pinned state, with `_change_type` and the commit. */
  changes<Name extends ColumnName<R> = never>(
    options: ChangesOptions<Name>,
  ): RowStream<Selected<R, Name> & ChangeColumns>;
  /** Moves on to what has been committed since. Scans that were made before keep their state. */
  refresh(): Promise<void>;
  /** Stops the table's running scans and writes. Batches that were already taken stay valid. */
  close(): Promise<void>;
}

/** A table inside `transaction()`. It can also be given to `query` and `execute`. */
export type TableTransaction<R extends object = Row> = Pick<
  Table<R>,
  | "format"
  | "location"
  | "scan"
  | "rowType"
  | "fields"
  | "txnVersion"
  | "append"
  | "overwrite"
  | "upsert"
  | "delete"
  | "update"
  | "alter"
>;

export class OpenTable implements Table {
  readonly location: string;
  readonly #context: OpenContext;
  readonly #closing = new AbortController();
  #source: Source;
  #turn: Promise<unknown> = Promise.resolve();
  #enclosing: Enclosing | undefined;
  readonly #writes = new Set<Promise<unknown>>();

  constructor(location: string, snapshot: Snapshot, context: OpenContext) {
    const { storage, bytesRead } = context.store;
    this.location = location;
    this.#context = context;
    // A table never writes one name twice, but a bare Parquet file may be overwritten, so each scan of one looks again.
    const lasting = snapshot.writer ? new KnownFiles() : undefined;
    const known = (): KnownFiles => lasting ?? new KnownFiles();
    this.#source = {
      location,
      snapshot,
      storage,
      known,
      bytesRead,
      closed: this.#closing.signal,
      onWarning: context.warn,
    };
  }

  get #open(): Source {
    if (this.#closing.signal.aborted) throw abortError(this.#closing.signal);
    return this.#source;
  }

  get format(): TableFormat {
    return this.#source.snapshot.format;
  }

  get state(): bigint | number | undefined {
    return this.snapshotId ?? this.version;
  }

  get snapshotId(): bigint | undefined {
    return this.#source.snapshot.snapshotId;
  }

  get version(): number | undefined {
    return this.#source.snapshot.version;
  }

  scan<Name extends string>(options: ScanOptions<Name> = {}): Scan<Selected<Row, Name>> {
    try {
      return openScan(this.#open, options) as Scan<Selected<Row, Name>>;
    } catch (error) {
      throw error instanceof LakeError && error.code === "unsupported" ? inFile(error, this.location) : error;
    }
  }

  rowType(options: object = {}): string {
    checkOptionNames(options, []);
    return rowTypeOf(this.#open.snapshot.scope.fields);
  }

  fields(options: object = {}): RowStream<FieldRow> {
    checkOptionNames(options, []);
    return listFields(this.#open);
  }

  history(options: object = {}): RowStream<HistoryRow> {
    checkOptionNames(options, []);
    const { snapshot, storage, closed } = this.#open;
    const { history } = snapshot;
    if (!history)
      throw new LakeError("unsupported", "plain files have no history; only Iceberg and Delta tables do", {
        file: this.location,
      });
    return listing(history.fields, async function* () {
      yield await history.load(new CheckedStorage(storage, closed));
    });
  }

  files(options: FilesOptions = {}): RowStream<FileRow> {
    return listFiles(this.#open, options);
  }

  columnStats(options: ColumnStatsOptions = {}): RowStream<ColumnStatsRow> {
    return listColumnStats(this.#open, options);
  }

  partitionStats(options: PartitionStatsOptions = {}): RowStream<PartitionStatsRow> {
    return listPartitionStats(this.#open, options);
  }

  async info(options: object = {}): Promise<TableInfo> {
    checkOptionNames(options, []);
    return summarise(this.#open, this.location);
  }

  /** The caller gets a promise of its own, so that a failure which it ignores is still an unhandled rejection. */
  async #write(
    write: (operations: Awaited<ReturnType<typeof loadWrites>>, target: WriteTarget) => Promise<WriteResult>,
  ): Promise<WriteResult> {
    return OpenTable.track(
      this,
      loadWrites().then((operations) => write(operations, OpenTable.targetOf(this))),
    );
  }

  append(data: WriteData, options: AppendOptions = {}): Promise<WriteResult> {
    return this.#write(({ append, toInput }, target) => append(target, toInput(data), options));
  }

  overwrite(data: WriteData, options: OverwriteOptions = {}): Promise<WriteResult> {
    return this.#write(({ overwrite, toInput }, target) => overwrite(target, toInput(data), options));
  }

  upsert(data: WriteData, options: UpsertOptions): Promise<WriteResult> {
    return this.#write(async ({ toInput }, target) =>
      (await import("../sql/write/upsert.ts")).upsert(target, toInput(data), { ...options }),
    );
  }

  addFiles(paths: FilePaths, options: WriteOptions = {}): Promise<WriteResult> {
    return this.#write(async (_, target) => {
      const { addFiles, listForeign } = await import("./files/foreign-files.ts");
      return addFiles(target, (context) => listForeign(paths, target.location, context), options);
    });
  }

  delete(options: DeleteOptions): Promise<WriteResult> {
    return this.#write(({ deleteWhere }, target) => deleteWhere(target, { ...options }));
  }

  update(options: UpdateOptions): Promise<WriteResult> {
    return this.#write(({ update }, target) => update(target, { ...options }));
  }

  alter(alterations: Alteration | readonly Alteration[], options: WriteOptions = {}): Promise<WriteResult> {
    return this.#write(({ alter }, target) => alter(target, alterations, options));
  }

  transaction(work: (tx: TableTransaction) => unknown, options: WriteOptions = {}): Promise<WriteResult> {
    return this.#write(({ writeTogether }, target) => {
      if (typeof work !== "function")
        throw invalidArgument("a transaction takes a function, which is given the table to write to");
      return writeTogether(target, options, (source, enclosing) => this.#within(source, enclosing, work));
    });
  }

  async #within(
    { snapshot, closed, onPlan }: Source,
    enclosing: Enclosing,
    work: (tx: TableTransaction) => unknown,
  ): Promise<void> {
    const tx = new OpenTable(this.location, snapshot, { ...this.#context, warn: enclosing.transaction.context.warn });
    tx.#enclosing = enclosing;
    tx.#source = { ...tx.#source, onPlan };
    const stopListening = onAbort(closed, () => tx.#closing.abort(abortError(closed)));
    try {
      await work(tx);
      if (tx.#writes.size > 0)
        throw invalidArgument("the transaction's function has ended before one of its writes; await each");
    } finally {
      stopListening();
      tx.#closing.abort(new LakeError("closed", "the transaction has ended"));
      await Promise.allSettled(tx.#writes);
    }
  }

  async txnVersion(appId: string): Promise<bigint | undefined> {
    if (typeof appId !== "string") throw invalidArgument("an appId is a string");
    const { snapshot, storage, closed } = this.#open;
    return (await snapshot.jobMarks?.(new CheckedStorage(storage, closed)))?.get(appId);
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

  async sync(options: SyncOptions): Promise<SyncResult> {
    return (await import("./mirroring.ts")).sync(OpenTable.targetOf(this), { ...options });
  }

  async relocate(
    options: Pick<WriteOptions, "dryRun" | "signal" | "onWarning"> = {},
  ): Promise<{ from: string | undefined }> {
    checkOptionNames(options, ["dryRun", "signal", "onWarning"]);
    const { snapshot, storage, closed } = this.#open;
    const { dryRun = false, signal = closed, onWarning: warn = this.#context.warn } = options;
    const context = { ...this.#context, store: new CheckedStorage(storage, signal), warn };
    const from = await (await snapshot.refresh(context)).relocate?.(dryRun, context);
    await this.refresh();
    return { from };
  }

  changes(options: ChangesOptions): RowStream<Row & ChangeColumns> {
    return openChanges(this.#open, this.#context, this.location, { ...options }) as RowStream<Row & ChangeColumns>;
  }

  /** Notes a write under way, so that a transaction does not end without it. */
  static track<T>(table: OpenTable, write: Promise<T>): Promise<T> {
    const forget = (): boolean => table.#writes.delete(write);
    table.#writes.add(write);
    write.then(forget, forget);
    return write;
  }

  /** The state that it is pinned to. Reading it fails once the table is closed. */
  static sourceOf(table: OpenTable): Source {
    return table.#source;
  }

  static targetOf(table: OpenTable): WriteTarget {
    return {
      location: table.location,
      enclosing: table.#enclosing,
      context: table.#context,
      get source() {
        return table.#open;
      },
      moveTo(snapshot) {
        table.#source = { ...table.#source, snapshot };
      },
      inTurn: (work) => table.#inTurn(work),
      mirroring: async () => (await import("./mirroring.ts")).mirroringOf(OpenTable.targetOf(table)),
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
