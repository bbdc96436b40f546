// The client's part in a query: it starts a job for the partial aggregates, and merges what that leaves.
import {
  type Batch,
  CheckedStorage,
  invalidArgument,
  joinPath,
  loadSharedQueries,
  onAbort,
  platform,
  queryParts,
  resolveLocation,
} from "../api/extension.ts";
import { type CatalogProperties, openCatalog, type QueryOptions, type RowStream, type Sql } from "../api/index.ts";
import type { ClusterJob, WaitOptions } from "./cluster-job.ts";
import { pinTable, shared } from "./define-job.ts";
import type { Job } from "./job.ts";
import { outlineOf, readPartials, removePartials } from "./kinds/query.ts";

/** As for `query`. Only a table that is given by its location, or by its name in a catalog, can be shared out. */
export interface ClusterQueryOptions
  extends Omit<QueryOptions, "catalog" | "storage" | "onProgress">,
    Pick<WaitOptions, "onProgress"> {
  /** A folder that every worker reaches, for the job's tasks and partial results. */
  staging: string;
  /** A catalog's name or URL. Workers know it by the same. */
  catalog?: string | undefined;
  catalogProperties?: CatalogProperties | undefined;
  unitSize?: number | undefined;
  id?: string | undefined;
  /** Told of the job when it has been started. */
  onStart?: ((job: ClusterJob) => void) | undefined;
}

const ONE_MACHINE =
  "this query runs on one machine: a cluster takes only those that read one table once, and filter and aggregate it";

export async function clusterQuery(
  text: string | Sql,
  given: ClusterQueryOptions,
  submit: (job: Job) => Promise<ClusterJob>,
): Promise<RowStream> {
  const { staging, catalog, catalogProperties, unitSize, id, onStart, onProgress, ...rest } = given;
  if ("storage" in rest) throw invalidArgument("a cluster's workers cannot use a storage of this process");
  const { storageOptions, signal, onWarning = platform.warn } = rest;
  const opened = catalog && (await openCatalog(catalog, { properties: catalogProperties, storageOptions, onWarning }));
  const { pieces, named, options } = queryParts(text, { ...rest, catalog: opened });
  const { openQuery, prepareOn, QueryStream, SplitQuery, soleTable } = await loadSharedQueries();
  const local = await openQuery(pieces, named, options);
  const table = SplitQuery.of(local.prepared) && soleTable(pieces, named, options);
  if (!table) {
    onWarning(ONE_MACHINE);
    return local as RowStream;
  }
  const access = {
    ...table.state,
    storageOptions,
    onWarning,
    unitSize,
    catalog: table.inCatalog ? catalog : undefined,
    catalogProperties,
  };
  const { source, define } = await pinTable(table.location, access);
  const now = BigInt(Date.now()) * 1000n;
  const prepared = await prepareOn(pieces, source.snapshot.scope, now, options);
  const split = SplitQuery.of(prepared)!;
  const outline = await outlineOf(split);

  async function* batches(): AsyncGenerator<Batch> {
    const folder = joinPath(shared({ location: staging }).location, `partials-${crypto.randomUUID()}`);
    const store = new CheckedStorage(resolveLocation(folder, undefined, { properties: storageOptions }).storage);
    const job = await submit(define({ kind: "query", pieces, now: String(now), outline, folder }, id, staging));
    const cancel = (): void => void job.cancel().catch((error: Error) => onWarning(error.message));
    const stopListening = signal && onAbort(signal, cancel);
    try {
      if (signal?.aborted) cancel();
      onStart?.(job);
      const { filesAdded: units } = await job.result({ onProgress, onWarning });
      stopListening?.();
      yield* split.finish(readPartials(store, folder, units));
    } finally {
      stopListening?.();
      await removePartials(store, folder);
    }
  }
  return new QueryStream(prepared, options, batches) as RowStream;
}
