// What each kind of job does in its three steps: plan the units, run one, and finish.
import {
  type Batch,
  CheckedStorage,
  type Field,
  type PlannedFile,
  PlannedScan,
  POSITION,
  parseFilter,
  type Source,
  scopeOf,
} from "../../api/extension.ts";
import { cutUnits } from "../cut-units.ts";
import type { Outcome, Work } from "../job.ts";
import type { JobFolder, UnitResult } from "../job-folder.ts";
import type { Site } from "../site.ts";
import { makeUnit, type Unit } from "../unit.ts";

export interface Assignment {
  readonly number: number;
  readonly unit: Unit;
  readonly tasks: readonly PlannedFile[];
  readonly folder: JobFolder;
}

/** Each step may be run again, also while an earlier run of it is still going on. */
export interface JobKind<Kind extends Work["kind"]> {
  plan(site: Site, work: Work & { kind: Kind }): AsyncIterable<Unit>;
  run(site: Site, work: Work & { kind: Kind }, assignment: Assignment): Promise<UnitResult>;
  finish(
    site: Site,
    work: Work & { kind: Kind },
    results: readonly UnitResult[],
    folder: JobFolder,
  ): Promise<Partial<Outcome>>;
  /** Where its files are written, if it writes any. */
  output?(site: Site, work: Work & { kind: Kind }): Promise<{ store: CheckedStorage; root: string }>;
}

export async function* planRows(
  site: Site,
  source: Source,
  shared: { fields: readonly Field[]; layout?: string },
  isFree?: (file: PlannedFile) => boolean,
): AsyncGenerator<Unit> {
  const where = parseFilter(site.job.work.where, scopeOf(source.snapshot));
  const paths = where.paths.some(([field]) => field === POSITION) ? where.paths : [...where.paths, [POSITION]];
  const run = new PlannedScan(source, where, site.options);
  try {
    for await (const files of cutUnits(
      new CheckedStorage(source.storage, site.options.signal),
      run.plan(shared.fields),
      site.job.unitBytes,
      isFree,
    ))
      yield makeUnit({ ...shared, paths, match: source.snapshot.match }, files);
  } finally {
    run.close();
  }
}

/** The rows of a unit's tasks. `count.rows` tells how many have been given. */
export async function* readRows(
  site: Site,
  { unit, tasks }: Assignment,
  count: { rows: number },
): AsyncGenerator<Batch> {
  const run = await site.runOf(unit);
  try {
    for await (const { batch } of run.read(unit.fields, [tasks], {})) {
      count.rows += batch.rows;
      yield batch;
    }
  } finally {
    run.close();
  }
}
