import { type Field, isSingular, leafOf, walkFields } from "../../base/field.ts";
import { prefetch } from "../../base/prefetch.ts";
import { remember } from "../../base/remember.ts";
import { EVERY_ROW } from "../../expr/parse-filter.ts";
import { CheckedStorage } from "../../storage/checked-storage.ts";
import { ColumnStatistics } from "../column-stats.ts";
import type { Snapshot, Source } from "../format.ts";
import type { PlannedFile } from "../plannable.ts";
import { PlannedScan } from "../planned-scan.ts";
import type { ScanOptions } from "../scan-options.ts";
import { describeFields, describeFile } from "../write/read-set.ts";
import { checkFooter } from "./check-footer.ts";
import { checkStatistics } from "./check-statistics.ts";
import { type Finding, finding, findingOf } from "./finding.ts";

const FILES_AHEAD = 16;

export interface StateReport {
  readonly findings: readonly Finding[];
  readonly files: number;
}

function isReadable(field: Field): boolean {
  return [...walkFields([field])].every((path) => leafOf(path).type.kind !== "unreadable");
}

/** Checks states of one table. A file that several share, with the same deletes, is checked once. */
export class StateChecker {
  readonly #source: Source;
  readonly #options: ScanOptions;
  readonly #isDeep: boolean;
  readonly #store: CheckedStorage;
  readonly #verdicts = new Map<string, Map<string, Promise<Finding[]>>>();

  constructor(source: Source, options: ScanOptions, isDeep: boolean) {
    this.#source = source;
    this.#options = options;
    this.#isDeep = isDeep;
    this.#store = new CheckedStorage(source.storage, options.signal ?? source.closed);
  }

  async check(snapshot: Snapshot, location: string, onFile: (files: number) => void): Promise<StateReport> {
    const fields = snapshot.scope.fields.filter(isReadable);
    const audited = this.#isDeep
      ? [...walkFields(fields)].filter(isSingular).map((path) => leafOf(path).key)
      : undefined;
    const verdicts = remember(this.#verdicts, describeFields(fields), () => new Map());
    // A cached vector would hide damage that came after it was read.
    const run = new PlannedScan({ ...this.#source, snapshot }, EVERY_ROW, { ...this.#options, cache: false });
    const findings = new Map<string, Finding>();
    const note = (found: Finding): void => void findings.set(`${found.file} ${found.message}`, found);
    let files = 0;
    try {
      for await (const group of run.plan(fields, { audited })) {
        const check = (file: PlannedFile): Promise<Finding[]> =>
          remember(verdicts, `${describeFile(file)} ${file.size} ${file.rowCount}`, () =>
            this.#checkFile(run, snapshot, fields, file),
          );
        for await (const found of prefetch(group, this.#isDeep ? 1 : FILES_AHEAD, check)) {
          found.forEach(note);
          onFile(++files);
        }
      }
      for await (const found of snapshot.audit?.(this.#store) ?? []) note(found);
    } catch (error) {
      note(findingOf(error, location, "damaged-metadata"));
    } finally {
      run.close();
    }
    return { findings: [...findings.values()], files };
  }

  async #checkFile(
    run: PlannedScan,
    snapshot: Snapshot,
    fields: readonly Field[],
    task: PlannedFile,
  ): Promise<Finding[]> {
    const { file, size, format, positionDeletes, rowCount } = task;
    const findings: Finding[] = [];
    try {
      if (positionDeletes && "vector" in positionDeletes)
        await run.deletes.vectors.load(positionDeletes.vector, rowCount);
      const status = await this.#store.stat(file);
      if (status.size !== size)
        findings.push(finding("wrong-size", file, `it has ${status.size} bytes, but the metadata says ${size}`));
      if (format === "parquet" && !task.refusal) findings.push(...(await checkFooter(this.#store, snapshot, task)));
      // One row is enough to bind every column and to load the file's deletes.
      const statistics = this.#isDeep ? new ColumnStatistics(fields) : undefined;
      let rows = 0;
      for await (const { batch } of run.read(fields, [[task]], { limit: statistics ? undefined : 1 })) {
        statistics?.add(batch.columns);
        rows += batch.rows;
      }
      if (statistics) findings.push(...checkStatistics(task, statistics, rows));
    } catch (error) {
      const own = findingOf(error, file, "damaged-file", "missing-file");
      const found = own.file === file ? own : findingOf(error, file, "damaged-deletes", "missing-deletes");
      if (!findings.some(({ kind }) => kind === "wrong-count")) findings.push(found);
    }
    return findings;
  }
}
