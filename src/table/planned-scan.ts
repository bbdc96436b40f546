import { encodeUtf8 } from "../base/bytes.ts";
import { LONG, STRING } from "../base/data-type.ts";
import { type Field, type FieldPath, leafOf, walkFields } from "../base/field.ts";
import { abortError } from "../base/lake-error.ts";
import { onAbort } from "../base/on-abort.ts";
import { startTrace, type Trace, type TraceEvent, traceUnder } from "../base/trace.ts";
import type { Batch } from "../columns/column.ts";
import { DeleteLoader } from "../engine/deletes/delete-loader.ts";
import { emptyReport, type ScanReport } from "../engine/scan/report.ts";
import { type RunOptions, runScan, sizeWork } from "../engine/scan/run-scan.ts";
import type { Reference, ScanSpec } from "../engine/scan/task.ts";
import { resourcesFor } from "../engine/scheduler/resources.ts";
import { expressionsOf } from "../expr/filter.ts";
import type { BoundFilter } from "../expr/parse-filter.ts";
import { constantStats, prune } from "../expr/prune.ts";
import type { Scope } from "../expr/resolve-column.ts";
import { projectFields, type SortKey } from "../expr/select-fields.ts";
import { CheckedStorage } from "../storage/checked-storage.ts";
import type { KnownFiles } from "../storage/metadata-cache.ts";
import type { Storage } from "../storage/storage.ts";
import type { Plannable, PlannedFile, PlannedFiles, PlanRequest } from "./plannable.ts";
import { DEFAULT_BATCH_ROWS, type ScanOptions } from "./scan-options.ts";

/** Given no reason, a signal makes an exception of its own, which costs a fiftieth of a look-up. */
const ENDED = new Error("the scan has ended");

// Negative keys belong to no schema.
const FILE: Field = { key: -1, name: "_file", type: STRING, nullable: false };
export const POSITION: Field = { key: -2, name: "_pos", type: LONG, nullable: false };

/** One run of a scan, on the tracing channel `lakekit.scan`. */
export interface ScanEvent extends TraceEvent {
  /** The table's location. */
  readonly table: string;
  /** At the end: what it read and skipped, up to where it was stopped if it was. */
  report?: ScanReport;
}

/** What a scan needs of its table. It keeps its snapshot when the table moves on. */
export interface ScanSource {
  readonly location: string;
  readonly snapshot: Plannable;
  readonly storage: Storage;
  /** Aborted when the table is closed. */
  readonly closed: AbortSignal;
  readonly onWarning: ((message: string) => void) | undefined;
  /** The way into the metadata cache for one scan. Without it, the scan reads everything afresh. */
  readonly known?: (() => KnownFiles) | undefined;
  /** Told of the filter of each scan that plans its files, so that a commit can check what was read. */
  readonly onPlan?: ((where: BoundFilter) => void) | undefined;
  /** Read in opening the table. */
  readonly bytesRead: number;
}

export interface ReadOptions
  extends Pick<ScanOptions, "limit" | "unordered" | "memory">,
    Pick<ScanSpec, "smallBatches">,
    Pick<RunOptions, "span"> {
  /** For a scan that wants only the first rows in an order. */
  readonly ranking?: { readonly keys: readonly SortKey[]; readonly cutoff: RunOptions["cutoff"] } | undefined;
}

export function loadExpressions(): Promise<typeof import("../engine/evaluate/filter-expressions.ts")> {
  return import("../engine/evaluate/filter-expressions.ts");
}

export function scopeOf({ scope }: Plannable): Scope {
  return { fields: scope.fields, hidden: [...scope.hidden, FILE, POSITION] };
}

/** The task from which `POSITION` can be read. */
export function withPositions(file: PlannedFile): PlannedFile {
  return { ...file, sequences: new Map(file.sequences).set(POSITION.key, { first: 0n, step: 1n, stored: false }) };
}

export function referenceTo(path: FieldPath): Reference {
  return { root: projectFields([path])[0]!, key: leafOf(path).key };
}

/** One execution of a scan: its planning, its deletes and its report, until it is closed or aborted. */
export class PlannedScan {
  readonly deletes: DeleteLoader;
  readonly #report = emptyReport();
  readonly #source: ScanSource;
  readonly #where: BoundFilter;
  readonly #options: ScanOptions;
  readonly #controller = new AbortController();
  readonly #stopListening: readonly (() => void)[];
  readonly #metadataStore: CheckedStorage;
  readonly #deleteStore: CheckedStorage;
  readonly #dataStore: CheckedStorage;
  readonly #trace: Trace<Omit<ScanEvent, "parent">> | undefined;

  /** One that only looks at metadata, to plan a query, is not traced as a scan. */
  constructor(source: ScanSource, where: BoundFilter, options: ScanOptions, isTraced = true) {
    this.#source = source;
    this.#where = where;
    this.#options = options;
    const signals = options.signal ? [source.closed, options.signal] : [source.closed];
    for (const signal of signals) if (signal.aborted) throw abortError(signal);
    this.#stopListening = signals.map((signal) => onAbort(signal, () => this.#controller.abort(abortError(signal))));
    const known = options.cache === false ? undefined : source.known?.();
    const newStore = (): CheckedStorage => new CheckedStorage(source.storage, this.#controller.signal, known);
    [this.#metadataStore, this.#deleteStore, this.#dataStore] = [newStore(), newStore(), newStore()];
    this.deletes = new DeleteLoader(this.#deleteStore, source.snapshot.match, options.cache !== false);
    this.#trace = isTraced ? startTrace("scan", options.signal, () => ({ table: source.location })) : undefined;
    traceUnder(this.signal, this.#trace?.event);
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  get report(): ScanReport {
    return {
      ...this.#report,
      metadataBytesRead: this.#source.bytesRead + this.#metadataStore.bytesRead,
      dataBytesRead: this.#report.dataBytesRead + this.#deleteStore.bytesRead,
    };
  }

  /** The files to read for these fields. */
  async *plan(
    fields: readonly Field[],
    wishes: Pick<PlanRequest, "audited" | "bounded"> = {},
  ): AsyncGenerator<readonly PlannedFile[]> {
    this.#source.onPlan?.(this.#where);
    await this.#where.prepare?.();
    const { paths } = this.#where;
    const tests = expressionsOf(this.#where.filter);
    const filter =
      tests.length > 0 ? await (await loadExpressions()).refineFilter(this.#where.filter, tests) : this.#where.filter;
    const keys = new Set([...walkFields(fields), ...paths].map((path) => leafOf(path).key));
    const request = { store: this.#metadataStore, filter, keys, ...wishes, report: this.#report };
    try {
      for await (const files of this.#source.snapshot.plan(request))
        yield keys.has(FILE.key) || keys.has(POSITION.key) ? files.flatMap((file) => this.#withLocation(file)) : files;
    } catch (error) {
      throw this.failed(error);
    }
  }

  #withLocation(file: PlannedFile): PlannedFile[] {
    const name = encodeUtf8(file.file);
    const filter = prune(file.filter, (key) => (key === FILE.key ? constantStats(name) : undefined));
    if (filter === false) {
      this.skipped();
      return [];
    }
    return [{ ...withPositions(file), filter, constants: new Map(file.constants).set(FILE.key, name) }];
  }

  async *read(
    fields: readonly Field[],
    files: PlannedFiles,
    options: ReadOptions,
  ): AsyncGenerator<{ task: PlannedFile; batch: Batch }> {
    try {
      yield* runScan(files, await this.runOptions(fields, options));
    } catch (error) {
      throw this.failed(error);
    }
  }

  async runOptions(
    fields: readonly Field[],
    { limit, unordered, smallBatches, ranking, span, memory = this.#options.memory }: ReadOptions,
  ): Promise<RunOptions> {
    const { snapshot } = this.#source;
    const { batchSize = DEFAULT_BATCH_ROWS, onProgress, onWarning = this.#source.onWarning } = this.#options;
    const resources = await resourcesFor({ threads: this.#options.threads, memory });
    const references = [...this.#where.paths, ...(ranking?.keys.map(({ path }) => path) ?? [])].map(referenceTo);
    const sizes = { batchRows: Number(batchSize), smallBatches, ...sizeWork(resources) };
    return {
      spec: { fields, references, match: snapshot.match, ranking: ranking?.keys, ...sizes },
      store: this.#dataStore,
      ...resources,
      report: this.#report,
      deletes: this.deletes,
      limit: limit === undefined ? undefined : Number(limit),
      unordered,
      cutoff: ranking?.cutoff,
      span,
      onProgress: onProgress && (() => onProgress(this.report)),
      onWarning,
    };
  }

  /** Notes what ended the run, and gives it back. */
  failed(error: unknown): unknown {
    if (this.#trace) this.#trace.event.error ??= error;
    return error;
  }

  /** Counts a planned file that its statistics ruled out after all. */
  skipped(): void {
    this.#report.filesSkippedByStatistics++;
  }

  returned(rows: number): void {
    this.#report.rowsReturned += rows;
  }

  /** Reports the end of a run that did not fail. */
  finish(): void {
    this.#report.progress = 1;
    this.#options.onProgress?.(this.report);
  }

  /** Stops whatever is still being read. */
  close(): void {
    for (const stop of this.#stopListening) stop();
    this.#controller.abort(ENDED);
    if (this.#trace) this.#trace.event.report ??= this.report;
    this.#trace?.end();
  }
}
