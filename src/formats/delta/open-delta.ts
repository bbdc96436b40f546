// Opening a Delta table: find the version, and replay the log up to it. See delta-io/delta's PROTOCOL.md. A reader
// feature that is not known refuses the table, since it could change what the rows are.
import { LakeError } from "../../base/lake-error.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { baseName, joinPath } from "../../storage/location.ts";
import type { FolderEntry } from "../../storage/storage.ts";
import type { OpenContext, Snapshot } from "../../table/format.ts";
import { configurationOf } from "./definition.ts";
import { snapshotOf } from "./delta-snapshot.ts";
import { versionAsOf } from "./history.ts";
import type { Log } from "./log.ts";
import { LogListing, listLog } from "./log-listing.ts";
import { type LogState, loadState } from "./log-state.ts";

export const LOG_FOLDER = "_delta_log";

/** What the catalog of a catalog-managed table has accepted. */
export interface RatifiedCommits {
  readonly latest: number;
  /** By version, the names of the staged commits that may not be published yet. */
  readonly staged: ReadonlyMap<number, string>;
}

function replacedTable(file: string): LakeError {
  return new LakeError("not-a-table", "the log has lost commits, or another table has taken its place; open it again", {
    file,
  });
}

/** Changes when the file is written anew. It is absent where only another request would tell. */
async function stampOf(
  store: CheckedStorage,
  entries: readonly FolderEntry[],
  file: string | undefined,
): Promise<string | undefined> {
  const wanted = file && baseName(file);
  const entry = entries.find(({ name }) => name === wanted);
  const status = entry && entry.modified === undefined && !store.isRemote ? await store.find(file!) : entry;
  return status?.modified === undefined ? undefined : `${status.size} ${status.modified}`;
}

/** `previous` is built on only if the commits that it was made of `areKept`. */
async function openLog(
  log: Log,
  context: OpenContext,
  previous: LogState | undefined,
  areKept = true,
): Promise<Snapshot> {
  const { root, listing } = log;
  const { store } = context;
  const { version, asOf } = context.state;
  const { latest, folder: file } = listing;
  if (latest < 0) throw new LakeError("not-a-table", "not a Delta table: its log has no commit", { file });
  if (previous && latest < previous.version) throw replacedTable(file);
  if (version !== undefined && version > latest)
    throw new LakeError("not-found", `the table has no version ${version}; its latest is ${latest}`, { file });
  let state = await loadState(store, root, listing, version ?? latest, areKept ? previous : undefined);
  if (!areKept && state.metadata.action.id !== previous?.metadata.action.id) throw replacedTable(file);
  if (asOf !== undefined)
    state = await loadState(
      store,
      root,
      listing,
      await versionAsOf(store, listing, configurationOf(state), asOf),
      state,
    );
  return log.snapshotOf(state);
}

/** `entries` are those of the log's folder. */
export async function openDelta(
  root: string,
  entries: readonly FolderEntry[],
  context: OpenContext,
  previous?: LogState,
  areKept?: boolean,
): Promise<Snapshot> {
  const listing = new LogListing(joinPath(root, LOG_FOLDER), entries);
  // A table that is removed and made again has commits of the same names.
  const newest = listing.commits.get(listing.latest);
  const stamp = await stampOf(context.store, entries, newest);
  const reopen: Log["reopen"] = async (later, state) => {
    const now = await listLog(later.store, listing.folder, (later.state.version ?? later.state.asOf) === undefined);
    return openDelta(
      root,
      now,
      later,
      state,
      stamp === undefined || stamp === (await stampOf(later.store, now, newest)),
    );
  };
  return openLog({ root, listing, isRatified: false, snapshotOf, reopen }, context, previous, areKept);
}

/** A staged commit wins over its published copy, and whatever is newer than the catalog's latest does not count. */
function ratifiedListing(
  folder: string,
  entries: readonly FolderEntry[],
  { latest, staged }: RatifiedCommits,
): LogListing {
  const published = entries.map(({ name }) => name).filter((name) => Number.parseInt(name, 10) <= latest);
  const names = [...published, ...[...staged.keys()].map((version) => `${String(version).padStart(20, "0")}.json`)];
  const listing = new LogListing(
    folder,
    names.sort().map((name) => ({ name, folder: false })),
  );
  for (const [version, name] of staged) listing.commits.set(version, joinPath(folder, `_staged_commits/${name}`));
  if (listing.latest === latest) return listing;
  const reason = `the catalog's latest version is ${latest}, but neither it nor the log has that commit`;
  throw new LakeError("not-found", reason, { file: folder });
}

/** Opens a table that a catalog names. `ask` gives `undefined` while the catalog does not manage its commits. */
export async function openCatalogDelta(
  root: string,
  ask: (context: OpenContext, isRefresh: boolean) => Promise<RatifiedCommits | undefined>,
  context: OpenContext,
  previous?: LogState,
): Promise<Snapshot> {
  // The catalog comes first: a commit that it has forgotten since was published before the listing.
  const ratified = await ask(context, previous !== undefined);
  const folder = joinPath(root, LOG_FOLDER);
  const entries = await context.store.list(folder);
  const listing = ratified ? ratifiedListing(folder, entries, ratified) : new LogListing(folder, entries);
  const reopen: Log["reopen"] = (later, state) => openCatalogDelta(root, ask, later, state);
  return openLog({ root, listing, isRatified: ratified !== undefined, snapshotOf, reopen }, context, previous);
}
