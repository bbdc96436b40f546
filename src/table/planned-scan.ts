import { encodeUtf8 } from "../base/bytes.ts";
import { LONG, STRING } from "../base/data-type.ts";
import { type Field, type FieldPath, leafOf, walkFields } from "../base/field.ts";
import { abortError } from "../base/lake-error.ts";
import { onAbort } from "../base/on-abort.ts";
import type { Batch } from "../columns/column.ts";
import { DeleteLoader } from "../engine/deletes/delete-loader.ts";
import { emptyReport, type ScanReport } from "../engine/scan/report.ts";
import { runScan, sizeWork } from "../engine/scan/run-scan.ts";
import type { Reference } from "../engine/scan/task.ts";
import { resourcesFor } from "../engine/scheduler/resources.ts";
import type { BoundFilter } from "../expr/parse-filter.ts";
import { constantStats, prune } from "../expr/prune.ts";
import type { Scope } from "../expr/resolve-column.ts";
import { projectFields } from "../expr/select-fields.ts";
import { CheckedStorage } from "../storage/checked-storage.ts";
import type { Storage } from "../storage/storage.ts";
import type { Plannable, PlannedFile, PlannedFiles } from "./plannable.ts";
import { DEFAULT_BATCH_ROWS, type ScanOptions } from "./scan-options.ts";

// Negative keys belong to no schema.
const FILE: Field = { key: -1, name: "_file", type: STRING, nullable: false };
export const POSITION: Field = { key: -2, name: "_pos", type: LONG, nullable: false };

/** What a scan needs of its table. It keeps its snapshot when the table moves on. */
export interface ScanSource {
  readonly snapshot: Plannable;
  readonly storage: Storage;
  /** Aborted when the table is closed. */
  readonly closed: AbortSignal;
  readonly onWarning: ((message: string) => void) | undefined;
  /** Read in opening the table. */
  readonly bytesRead: number;
}

export function scopeOf({ scope }: Plannable): Scope {
  return { fields: scope.fields, hidden: [...scope.hidden, FILE, POSITION] };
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

  constructor(source: ScanSource, where: BoundFilter, options: ScanOptions) {
    this.#source = source;
    this.#where = where;
    this.#options = options;
    const signals = options.signal ? [source.closed, options.signal] : [source.closed];
    for (const signal of signals) if (signal.aborted) throw abortError(signal);
    this.#stopListening = signals.map((signal) => onAbort(signal, () => this.#controller.abort(abortError(signal))));
    this.#metadataStore = new CheckedStorage(source.storage, this.#controller.signal);
    this.#deleteStore = new CheckedStorage(source.storage, this.#controller.signal);
    this.deletes = new DeleteLoader(this.#deleteStore, source.snapshot.match, options.cache !== false);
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
  async *plan(fields: readonly Field[], audited?: readonly number[]): AsyncGenerator<readonly PlannedFile[]> {
    const { filter, paths } = this.#where;
    const keys = new Set([...walkFields(fields), ...paths].map((path) => leafOf(path).key));
    const request = { store: this.#metadataStore, filter, keys, audited, report: this.#report };
    for await (const files of this.#source.snapshot.plan(request)) {
      yield keys.has(FILE.key) || keys.has(POSITION.key) ? files.flatMap((file) => this.#withLocation(file)) : files;
    }
  }

  #withLocation(file: PlannedFile): PlannedFile[] {
    const name = encodeUtf8(file.file);
    const filter = prune(file.filter, (key) => (key === FILE.key ? constantStats(name) : undefined));
    if (filter === false) {
      this.#report.filesSkippedByStatistics++;
      return [];
    }
    const sequences = new Map(file.sequences).set(POSITION.key, { first: 0n, step: 1n, stored: false });
    return [{ ...file, filter, constants: new Map(file.constants).set(FILE.key, name), sequences }];
  }

  async *read(
    fields: readonly Field[],
    files: PlannedFiles,
    { limit, unordered, memory = this.#options.memory }: Pick<ScanOptions, "limit" | "unordered" | "memory">,
  ): AsyncGenerator<{ task: PlannedFile; batch: Batch }> {
    const { snapshot, storage } = this.#source;
    const { batchSize = DEFAULT_BATCH_ROWS, onProgress, onWarning = this.#source.onWarning } = this.#options;
    const resources = await resourcesFor({ threads: this.#options.threads, memory });
    const references = this.#where.paths.map(referenceTo);
    yield* runScan(files, {
      spec: { fields, references, match: snapshot.match, batchRows: Number(batchSize), ...sizeWork(resources) },
      store: new CheckedStorage(storage, this.#controller.signal),
      ...resources,
      report: this.#report,
      deletes: this.deletes,
      limit: limit === undefined ? undefined : Number(limit),
      unordered,
      onProgress: onProgress && (() => onProgress(this.report)),
      onWarning,
    });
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
    this.#controller.abort();
  }
}
