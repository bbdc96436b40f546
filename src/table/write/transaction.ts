import { abortError, LakeError, messageOf, unsupported } from "../../base/lake-error.ts";
import { onAbort } from "../../base/on-abort.ts";
import { startTrace, type TraceEvent, traceUnder } from "../../base/trace.ts";
import type { Batch } from "../../columns/column.ts";
import type { Resources } from "../../engine/scheduler/resources.ts";
import { resourcesFor } from "../../engine/scheduler/resources.ts";
import type { DataLayout, WrittenFile } from "../../engine/write/data-layout.ts";
import { writeFiles } from "../../engine/write/data-writer.ts";
import { Staging } from "../../engine/write/staging.ts";
import type { BoundFilter } from "../../expr/parse-filter.ts";
import { CheckedStorage } from "../../storage/checked-storage.ts";
import type { Finding } from "../check/finding.ts";
import type { OpenContext, Snapshot, Source, TableWriter } from "../format.ts";
import { refuseMirror, SYNC_TO } from "../mirror/mirror-properties.ts";
import type { Plannable } from "../plannable.ts";
import { PlannedScan } from "../planned-scan.ts";
import type { ScanOptions } from "../scan-options.ts";
import { invalidArgument } from "../scan-options.ts";
import { NO_MARK, type Operation } from "./change.ts";
import { CommitLoop, type Propose, tell, unchanged } from "./commit-loop.ts";
import { rereading } from "./retry.ts";
import { sortRows } from "./sort-rows.ts";
import type { WriteOptions, WriteResult } from "./write-options.ts";

/** One commit with all its attempts, on the tracing channel `lakekit.commit`. */
export interface CommitEvent extends TraceEvent {
  /** The table's location. */
  readonly table: string;
  /** Such as `append`, `delete` or `compact`. */
  readonly operation: string;
  /** At the end, unless it failed. */
  result?: WriteResult;
}

/** The transaction that a handle's writes are part of. */
export interface Enclosing {
  readonly transaction: Transaction;
  /** The stored state that it began on. */
  readonly base: TableWriter;
  readonly staging: Staging;
  count(result: WriteResult): void;
}

/** The table has already reached the version of `txn`. */
class AlreadyWritten extends LakeError {
  readonly result: WriteResult;

  constructor(snapshot: Snapshot) {
    super("conflict", "the write has already been made");
    this.result = { ...unchanged(snapshot), alreadyApplied: true };
  }
}

type MarksFor = (writer: TableWriter) => Promise<ReadonlyMap<string, bigint>>;

/** What a table does with the other format's metadata in its folder. */
export interface Mirroring {
  sync(options: Pick<WriteOptions, "threads" | "memory" | "onWarning"> & { to: string }): Promise<unknown>;
  /** The table's mirror, or the source that it has replaced. */
  open(context: OpenContext): Promise<Snapshot | undefined>;
  compare(
    context: OpenContext,
    options: ScanOptions,
    checkState: (mirror: Snapshot) => Promise<readonly Finding[]>,
  ): Promise<Finding[]>;
}

/** A table's handle, as a write sees it. */
export interface WriteTarget {
  readonly location: string;
  readonly context: OpenContext;
  readonly source: Source;
  readonly enclosing?: Enclosing | undefined;
  moveTo(snapshot: Snapshot): void;
  /** Absent on the handle of a mirror. */
  mirroring?(): Promise<Mirroring>;
  /** Runs after the handle's earlier commits and refreshes, so that none moves it back. */
  inTurn<T>(work: () => Promise<T>): Promise<T>;
}

/** One operation on a table, from its first file to its commit. It succeeds, fails and leaves nothing, or is unknown. */
export class Transaction {
  readonly target: WriteTarget;
  readonly operation: Operation;
  readonly context: OpenContext;
  readonly staging: Staging;
  readonly resources: Resources;
  readonly signal: AbortSignal;
  /** The handle's state when the operation began. */
  readonly pinned: Snapshot;
  readonly #options: WriteOptions;
  readonly #scans = new Set<PlannedScan>();
  #writer: TableWriter | undefined;
  #moreMarks: MarksFor | undefined;
  #rowsWritten = 0;

  constructor(
    target: WriteTarget,
    operation: Operation,
    options: WriteOptions,
    resources: Resources,
    signal: AbortSignal,
  ) {
    const store = new CheckedStorage(target.source.storage, signal);
    this.target = target;
    this.operation = operation;
    this.context = { ...target.context, store, warn: options.onWarning ?? target.context.warn };
    this.staging = new Staging(store, options.dryRun === true, target.enclosing?.staging);
    this.resources = resources;
    this.signal = signal;
    this.pinned = target.source.snapshot;
    this.#options = options;
  }

  /** The writer of the table's newest state, unless `txn` or `ifState` rules the write out. */
  async begin(): Promise<TableWriter> {
    const writer = await this.newestWriter();
    await this.checkState(writer);
    return writer;
  }

  async newestWriter(): Promise<TableWriter> {
    const { source, location } = this.target;
    if (!source.snapshot.writer)
      throw unsupported("this cannot be written to; copy it into an Iceberg or Delta table", location);
    const writer = await rereading(async () => (await source.snapshot.refresh(this.context)).writer!(this.context));
    if (this.operation !== "sync") {
      refuseMirror(writer.snapshot, location);
      writer.check(this.operation);
    }
    this.#writer = writer;
    return writer;
  }

  /** Whether another commit has followed that state, so that a file of it may have gone by expiry. */
  async hasMovedOn(from: Snapshot): Promise<boolean> {
    const { snapshotId, version } = (await this.newestWriter()).snapshot;
    return snapshotId !== from.snapshotId || version !== from.version;
  }

  /** Gives whether the write is bound to one state, and refuses any other. */
  async checkState(writer: TableWriter): Promise<boolean> {
    const [{ ifState, txn }, { snapshot }] = [this.#options, writer];
    if (txn && ((await snapshot.jobMarks!(this.context.store)).get(txn.appId) ?? NO_MARK) >= txn.version)
      throw new AlreadyWritten(snapshot);
    if (ifState === undefined) return false;
    if (writer.isAt(String(ifState))) return true;
    const reason = `the table is no longer at ${ifState}, since another commit has followed; nothing was committed`;
    throw new LakeError("conflict", reason, { file: this.target.location });
  }

  /** Has each attempt set these job marks, besides that of `txn`. */
  alsoMark(marksFor: MarksFor): void {
    this.#moreMarks = marksFor;
  }

  async jobMarksFor(writer: TableWriter): Promise<ReadonlyMap<string, bigint>> {
    const [{ txn }, marks] = [this.#options, new Map(await this.#moreMarks?.(writer))];
    return txn ? marks.set(txn.appId, BigInt(txn.version)) : marks;
  }

  scan(snapshot: Plannable, where: BoundFilter): PlannedScan {
    const { signal, resources, context } = this;
    const options = { ...resources, memory: resources.memory / 2, signal, onWarning: context.warn };
    // A commit must not be built on files that only the cache still has.
    const run = new PlannedScan({ ...this.target.source, snapshot, known: undefined }, where, options);
    this.#scans.add(run);
    return run;
  }

  /** Frees a scan before the transaction ends. */
  endScan(run: PlannedScan): void {
    run.close();
    this.#scans.delete(run);
  }

  /** `share` is how much of the memory it may use. */
  async write(
    batches: AsyncIterable<Batch> | Iterable<Batch>,
    layout: DataLayout,
    staging = this.staging,
    { share = 1, ownsBatches = false } = {},
  ): Promise<WrittenFile[]> {
    const [{ signal, context, target }, rows] = [this, this.#counting(batches)];
    const resources = { threads: this.resources.threads, memory: this.resources.memory * share };
    // A dry run could not read back what it spills.
    const order = staging.isDryRun ? undefined : layout.order;
    if (!order) return writeFiles(rows, layout, staging, { ...resources, ownsBatches, signal });
    const site = { resources, signal, store: context.store, location: target.location, staging: this.staging.part() };
    const files = await writeFiles(sortRows(site, layout.fields, order, rows, ownsBatches), layout, staging, {
      ...resources,
      signal,
    });
    return files.map((file) => ({ ...file, orderId: order.id }));
  }

  async *#counting(batches: AsyncIterable<Batch> | Iterable<Batch>): AsyncGenerator<Batch> {
    for await (const batch of batches) {
      if (this.signal.aborted) throw abortError(this.signal);
      yield batch;
      this.#rowsWritten += batch.rows;
      this.#options.onProgress?.({ rowsWritten: this.#rowsWritten });
    }
  }

  /** Commits what `propose` makes of the newest state, and asks it again each time that another commit comes first. */
  commit(propose: Propose): Promise<WriteResult> {
    const { operation, target, signal } = this;
    return target.inTurn(async () => {
      const describe = (): Omit<CommitEvent, "parent"> => ({ table: target.location, operation });
      const trace = target.enclosing ? undefined : startTrace("commit", signal, describe);
      traceUnder(signal, trace?.event);
      try {
        const isFresh = this.#writer && target.source.snapshot === this.pinned;
        const result = await new CommitLoop(this, propose).run(isFresh ? this.#writer! : await this.begin());
        if (trace) trace.event.result = { ...result };
        target.enclosing?.count(result);
        if (result.committed && !target.enclosing) await this.#bringMirrorAlong();
        return target.enclosing ? { ...result, committed: false, undo: [] } : result;
      } catch (error) {
        if (trace) trace.event.error = error;
        throw error;
      } finally {
        traceUnder(signal, undefined);
        trace?.end();
      }
    });
  }

  /** The commit stands whatever happens here, and the next sync makes up for this one. */
  async #bringMirrorAlong(): Promise<void> {
    const { target, context, resources } = this;
    try {
      const { properties } = target.source.snapshot;
      if (!properties.has(SYNC_TO) || this.operation === "sync" || (context.state.ref ?? "main") !== "main") return;
      await (await target.mirroring?.())?.sync({
        to: properties.get(SYNC_TO)!,
        threads: resources.threads,
        memory: resources.memory,
        onWarning: context.warn,
      });
    } catch (error) {
      tell(context, `the commit succeeded, but the mirror is now behind: ${messageOf(error)}`);
    }
  }

  /** Removes the files that were not committed. */
  async close(): Promise<void> {
    for (const scan of this.#scans) scan.close();
    await this.staging.discard();
  }
}

export async function transact<Result>(
  target: WriteTarget,
  operation: Operation,
  options: WriteOptions,
  work: (transaction: Transaction) => Promise<Result>,
): Promise<Result> {
  if (target.enclosing && (options.dryRun || options.ifState !== undefined))
    throw invalidArgument("dryRun and ifState are options of the transaction, and not of a write in it");
  const around = target.enclosing?.transaction.resources;
  const { threads = around?.threads, memory = around?.memory } = options;
  const resources = await resourcesFor({ threads, memory });
  const controller = new AbortController();
  const signals = options.signal ? [target.source.closed, options.signal] : [target.source.closed];
  for (const signal of signals) if (signal.aborted) throw abortError(signal);
  const stops = signals.map((signal) => onAbort(signal, () => controller.abort(abortError(signal))));
  const transaction = new Transaction(target, operation, options, resources, controller.signal);
  try {
    return await work(transaction);
  } catch (error) {
    if (!(error instanceof AlreadyWritten)) throw error;
    // A job that goes on to read the table must find its rows there.
    if (!options.dryRun)
      await target.inTurn(async () => target.moveTo(await target.source.snapshot.refresh(transaction.context)));
    return error.result as Result;
  } finally {
    for (const stop of stops) stop();
    await transaction.close();
  }
}
