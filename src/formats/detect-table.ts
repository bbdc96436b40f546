import { hasCode, LakeError } from "../base/lake-error.ts";
import type { CheckedStorage } from "../storage/checked-storage.ts";
import { baseName, joinPath, parentOf } from "../storage/location.ts";
import { unlessDenied } from "../storage/probe.ts";
import type { FolderEntry } from "../storage/storage.ts";
import type { OpenContext, Snapshot, StateChoice, TableFormat } from "../table/format.ts";
import { MIRROR_OF, RETIRED_AT } from "../table/mirror/mirror-properties.ts";
import type { OpenedLog } from "./delta/log.ts";
import { listLog } from "./delta/log-listing.ts";
import { LOG_FOLDER, openDelta } from "./delta/open-delta.ts";
import { isMetadataFile, listMetadata } from "./iceberg/find-metadata.ts";
import { openIceberg } from "./iceberg/open-iceberg.ts";
import { refuseFolderOfTable } from "./parquet-folder/enclosing-table.ts";
import { openBareParquet } from "./parquet-folder/open-parquet.ts";

const FILE_NAME = /\.(json|parquet)$/i;

interface Detected {
  readonly format: TableFormat;
  /** The location is a file, whose format has been told from its name alone. */
  readonly isFile?: boolean;
  open(context: OpenContext): Promise<Snapshot>;
}

function detectFile(location: string): Detected {
  if (isMetadataFile(location) || location.endsWith(".json"))
    return { format: "iceberg", isFile: true, open: (context) => openIceberg(location, undefined, context) };
  return { format: "parquet", isFile: true, open: (context) => openBareParquet(location, undefined, context) };
}

/** A question whose answer may not be needed. It is asked at once if `early`, and else when it is. */
function question<T>(early: boolean, ask: () => Promise<T>): () => Promise<T> {
  if (!early) return ask;
  const answer = ask();
  answer.catch(() => {});
  return () => answer;
}

/**
 * Of a folder that holds both formats, one may have been left behind long ago. It is read only where one is known to mirror
 * the other, by `sync` or by UniForm. While a promotion is unfinished, the former source counts.
 */
async function sourceFormat(
  location: string,
  commits: readonly FolderEntry[],
  versions: readonly FolderEntry[],
  store: CheckedStorage,
): Promise<"iceberg" | "delta"> {
  const context = { store, state: {}, guessVersion: true, warn() {} };
  const { properties, origin } = await openDelta(location, commits, context);
  if (/\biceberg\b/i.test(properties.get("delta.universalFormat.enabledFormats") ?? "")) return "delta";
  if (properties.has(MIRROR_OF) && !properties.has(RETIRED_AT)) return "iceberg";
  const other = await openIceberg(location, versions, context).catch((error: unknown) =>
    hasCode(error, "io", "aborted") ? Promise.reject(error) : undefined,
  );
  if (other?.properties.get(MIRROR_OF) === (origin as OpenedLog).state.metadata.action.id) return "delta";
  if (other && properties.has(RETIRED_AT)) return "iceberg";
  const reason =
    "this folder holds both an Iceberg and a Delta table, and neither is known to mirror the other; choose one with --table-format (tableFormat)";
  throw new LakeError("not-a-table", reason, { file: location });
}

async function detect(
  location: string,
  wanted: TableFormat | undefined,
  { version, asOf }: StateChoice,
  store: CheckedStorage,
): Promise<Detected> {
  const early = store.isRemote && !FILE_NAME.test(location);
  const file = question(store.isRemote, () => store.find(location));
  const log = question(early, async () =>
    wanted === "iceberg" || wanted === "parquet"
      ? []
      : listLog(store, joinPath(location, LOG_FOLDER), (version ?? asOf) === undefined),
  );
  const metadata = question(early, async () =>
    wanted === "parquet" ? [] : listMetadata(store, joinPath(location, "metadata")),
  );

  // Credentials for what is in a folder need not cover its own name. A web server may have an index by that name.
  const status = await (store.isRemote ? unlessDenied(file()) : file());
  if (status && (store.canList || FILE_NAME.test(location))) return detectFile(location);
  const commits = await log();
  if (commits.length > 0) {
    const others = wanted ? [] : await unlessDenied(metadata());
    const isAlone = !others?.some(({ name }) => isMetadataFile(name));
    if (isAlone || (await sourceFormat(location, commits, others!, store)) === "delta")
      return { format: "delta", open: (context) => openDelta(location, commits, context) };
  }
  const versions = await metadata();
  if (versions.some(({ name }) => isMetadataFile(name)))
    return { format: "iceberg", open: (context) => openIceberg(location, versions, context) };
  if (!store.canList) {
    if (await file()) return detectFile(location);
    const reason =
      "there is no such file, and no _delta_log or metadata/version-hint.text under it; this store cannot list folders, so name a metadata or Parquet file";
    throw new LakeError("not-found", reason, { file: location });
  }
  const entries = await store.list(location);
  if (entries.length === 0 && !(await isEmptyFolder(location, store, file))) {
    throw new LakeError("not-found", "there is no such file or folder", { file: location });
  }
  if (!wanted) await refuseFolderOfTable(store, location);
  return { format: "parquet", open: (context) => openBareParquet(location, entries, context, wanted === "parquet") };
}

/** A remote store has no empty folders, but may have refused to say whether there is a file. */
async function isEmptyFolder(location: string, store: CheckedStorage, file: () => Promise<unknown>): Promise<boolean> {
  if (store.isRemote) return Boolean(await file());
  return (await store.list(parentOf(location))).some(({ name }) => name === baseName(location));
}

/** Finds out what is at a path. */
export async function detectTable(
  location: string,
  wanted: TableFormat | undefined,
  state: StateChoice,
  store: CheckedStorage,
): Promise<Detected> {
  if (store.isRemote && isMetadataFile(location)) return detectFile(location);
  return store.speculate((guessing) => detect(location, wanted, state, guessing));
}
