import {
  checkScanOptions,
  checkWholeNumber,
  invalidArgument,
  joinPath,
  MIB,
  OpenTable,
  parseFilter,
  parseOrdering,
  resolveLocation,
  scopeOf,
  selectFields,
  type WriteTarget,
  withoutSecrets,
} from "../api/extension.ts";
import { type CatalogProperties, type OpenOptions, openCatalog, openTable } from "../api/index.ts";
import { JOB_VERSION, type Job, type TableName, type Work } from "./job.ts";
import { protectionOf } from "./job-protection.ts";

const DEFAULT_UNIT_BYTES = 128 * MIB;

export interface SourceOptions
  extends Pick<
    OpenOptions,
    "snapshot" | "version" | "ref" | "asOf" | "tableFormat" | "guessVersion" | "storageOptions" | "onWarning"
  > {
  /** A catalog's name or URL. Workers know it by the same. */
  catalog?: string | undefined;
  /** Like `storageOptions`, these serve this process alone, but for those that protect the files. */
  catalogProperties?: CatalogProperties | undefined;
  /** About how many bytes of data files a unit of work reads; 128 MiB by default. */
  unitSize?: number | undefined;
}

export const SOURCE_OPTIONS = [
  "snapshot",
  "version",
  "ref",
  "asOf",
  "tableFormat",
  "guessVersion",
  "storageOptions",
  "onWarning",
  "catalog",
  "catalogProperties",
  "unitSize",
];

/** As every machine understands it. What is sent stays in the job's history, so it must hold no secret. */
export function shared({ location, catalog }: TableName): TableName {
  if (catalog !== undefined && typeof catalog !== "string")
    throw invalidArgument("a job's catalog is a name or a URL, which workers open by themselves");
  if (
    [location, catalog ?? ""].some((text) => withoutSecrets(text) !== text || /^https?:\/\/([^/]*@|.*\?)/i.test(text))
  )
    throw invalidArgument(
      "a URL with a password or a query cannot be given to a cluster; give the workers their own credentials",
    );
  return { location: catalog === undefined ? resolveLocation(location, undefined).path : location, catalog };
}

/** A table at the state that its jobs read. */
interface PinnedTable extends WriteTarget {
  define(work: Work, id: string | undefined, staging: string): Job;
}

export async function pinTable(location: string, options: SourceOptions): Promise<PinnedTable> {
  const {
    snapshot,
    version,
    ref,
    asOf,
    tableFormat,
    guessVersion,
    storageOptions,
    onWarning,
    catalog,
    catalogProperties: properties,
    unitSize,
  } = options;
  checkWholeNumber("the unit size in bytes", unitSize, 1);
  const name = shared({ location, catalog });
  const access =
    catalog === undefined
      ? { storageOptions }
      : { catalog: await openCatalog(catalog, { properties, storageOptions, onWarning }) };
  const table = (await openTable(name.location, {
    snapshot,
    version,
    ref,
    asOf,
    tableFormat,
    guessVersion,
    onWarning,
    ...access,
  })) as OpenTable;
  // A branch is read with today's schema, and a snapshot with its own.
  const isBranch = table.format === "iceberg" && snapshot === undefined && asOf === undefined;
  const pinned = isBranch
    ? { state: { ref }, head: String(table.snapshotId ?? "none") }
    : { state: { snapshot: table.snapshotId?.toString(), version: table.version } };
  const define: PinnedTable["define"] = (work, id = `lakekit-${crypto.randomUUID()}`, staging) => ({
    version: JOB_VERSION,
    id,
    staging: joinPath(shared({ location: staging }).location, `job-${crypto.randomUUID()}`),
    source: { ...name, tableFormat, guessVersion, ...(work.kind === "compact" ? { state: { ref } } : pinned) },
    work,
    unitBytes: unitSize ?? DEFAULT_UNIT_BYTES,
    protection: protectionOf(options),
  });
  return { ...OpenTable.targetOf(table), define };
}

/** Refuses now whatever would be refused for its form. */
export async function defineJob(
  location: string,
  options: SourceOptions,
  work: Work,
  id: string | undefined,
  staging: string,
): Promise<Job> {
  checkScanOptions({ where: work.where });
  const { source, context, define } = await pinTable(location, options);
  const scope = scopeOf(source.snapshot);
  parseFilter(work.where, scope);
  if ("select" in work) selectFields(work.select, scope);
  if (work.kind === "compact") {
    if (work.sortBy !== undefined) parseOrdering(work.sortBy, scope);
    if (!source.snapshot.writer) throw invalidArgument("only Iceberg and Delta tables can be compacted");
    await source.snapshot.writer(context);
  }
  return define(work, id, staging);
}
