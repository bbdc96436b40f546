import {
  CheckedStorage,
  OpenTable,
  PlannedScan,
  resolveLocation,
  type Snapshot,
  type Source,
  type WriteTarget,
} from "../api/extension.ts";
import {
  type CatalogChoice,
  type CatalogProperties,
  LakeError,
  type OpenOptions,
  openCatalog,
  openTable,
  type StorageProperties,
} from "../api/index.ts";
import type { Job, SourceName, TableName } from "./job.ts";
import { storageOptionsFor } from "./job-protection.ts";
import type { Unit } from "./unit.ts";

/** What a machine brings to a job. None of it comes from the client. */
export interface SiteOptions {
  /** Endpoints and credentials of stores, beside those of the environment. */
  storageOptions?: StorageProperties | undefined;
  /** By the name or URL under which jobs know a catalog, beside what the config file says of it. */
  catalogs?: Readonly<Record<string, CatalogProperties>> | undefined;
  threads?: number | undefined;
  memory?: number | undefined;
}

/** One activity's access to the stores and tables of its job. */
export class Site {
  readonly job: Job;
  readonly warnings: string[] = [];
  readonly options: Pick<SiteOptions, "threads" | "memory"> & { signal: AbortSignal; onWarning(message: string): void };
  readonly #given: SiteOptions;

  constructor(job: Job, given: SiteOptions, signal: AbortSignal) {
    this.job = job;
    this.#given = { ...given, storageOptions: storageOptionsFor(job, given) };
    this.options = {
      threads: given.threads,
      memory: given.memory,
      signal,
      onWarning: (message) => this.warnings.push(message),
    };
  }

  storeAt(location: string): CheckedStorage {
    return new CheckedStorage(
      resolveLocation(location, undefined, { properties: this.#given.storageOptions }).storage,
      this.options.signal,
    );
  }

  async access({
    catalog,
  }: TableName): Promise<{ catalog?: CatalogChoice; storageOptions: OpenOptions["storageOptions"] }> {
    const { storageOptions, catalogs = {} } = this.#given;
    if (catalog === undefined) return { storageOptions };
    return {
      catalog: await openCatalog(catalog, {
        properties: Object.hasOwn(catalogs, catalog) ? catalogs[catalog] : undefined,
        storageOptions,
        onWarning: this.options.onWarning,
      }),
      storageOptions: undefined,
    };
  }

  async open(name: TableName & Partial<SourceName>): Promise<WriteTarget> {
    const { signal, onWarning } = this.options;
    const table = await openTable(name.location, {
      ...name.state,
      tableFormat: name.tableFormat,
      guessVersion: name.guessVersion,
      ...(await this.access(name)),
      signal,
      onWarning,
    });
    return OpenTable.targetOf(table as OpenTable);
  }

  /** The source in the state that the job is pinned to. */
  async openSource(): Promise<Source> {
    const { head } = this.job.source;
    const { source, context } = await this.open(this.job.source);
    if (head === undefined || head === String(source.snapshot.snapshotId ?? "none")) return source;
    // The branch has moved on. Its pinned rows are read with the schema that a branch has.
    const earlier =
      head === "none" ? undefined : await source.snapshot.refresh({ ...context, state: { snapshot: BigInt(head) } });
    if (
      earlier &&
      JSON.stringify(earlier.scope.fields.map(({ key }) => key)) !==
        JSON.stringify(source.snapshot.scope.fields.map(({ key }) => key))
    )
      throw new LakeError("conflict", "the table's columns changed before the job was planned; start it again", {
        file: this.job.source.location,
      });
    const plan: Snapshot["plan"] = async function* (request) {
      if (earlier) yield* earlier.plan(request);
    };
    return { ...source, snapshot: { ...source.snapshot, plan } };
  }

  /** A run for a unit's tasks. A table by path is not opened, since the tasks say all there is to know. */
  async runOf({ match, paths }: Unit): Promise<PlannedScan> {
    const { source } = this.job;
    const { storage } = source.catalog === undefined ? this.storeAt(source.location) : (await this.open(source)).source;
    const { signal, onWarning } = this.options;
    return new PlannedScan(
      {
        location: this.job.source.location,
        snapshot: { match } as Snapshot,
        storage,
        closed: signal,
        onWarning,
        bytesRead: 0,
      },
      { filter: true, paths },
      this.options,
    );
  }
}
