// What each kind of job does in its three steps: plan the units, run one, and finish.
import {
  type Batch,
  type BoundFilter,
  CheckedStorage,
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

type Shared = Pick<Unit, "fields" | "layout" | "scope">;

export function planRows(
  site: Site,
  source: Source,
  shared: Shared,
  isFree?: (file: PlannedFile) => boolean,
): AsyncGenerator<Unit> {
  return planFiltered(site, source, parseFilter(site.job.work.where, scopeOf(source.snapshot)), shared, isFree);
}

export async function* planFiltered(
  site: Site,
  source: Source,
  where: BoundFilter,
  shared: Shared,
  isFree?: (file: PlannedFile) => boolean,
): AsyncGenerator<Unit> {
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

/** Writes a file that is no table's, so that it is found and removed if the job fails. */
export async function writeUnitFile(
  site: Site,
  { folder }: Assignment,
  file: string,
  chunks: AsyncIterable<Uint8Array>,
): Promise<Omit<UnitResult["files"][number], "rows">> {
  const writer = await folder.staging(site.storeAt(file)).create(file);
  let bytes = 0;
  try {
    for await (const chunk of chunks) {
      bytes += chunk.length;
      await writer.write(chunk);
    }
    await writer.close();
  } catch (error) {
    await writer.abort();
    throw error;
  }
  return { file, bytes, partition: [], rowGroupOffsets: [], leaves: new Map() };
}
