// A restore takes back files and metadata, but not `txn` actions. Only the log shows that they are ahead of the rows.
import { own } from "../../../base/shape.ts";
import type { CheckedStorage } from "../../../storage/checked-storage.ts";
import { readActions } from "../actions.ts";
import { commitsOf, type Log } from "../log.ts";

/** A restore that names a time, in a zone that the log does not record, may have gone back to any version. */
const ANY_VERSION = -1;

async function readCommit(store: CheckedStorage, file: string, prefix: string) {
  const found = { hasMark: false, restored: undefined as number | undefined };
  for await (const actions of readActions(store, file)) {
    for (const { txn, commitInfo } of actions) {
      found.hasMark ||= String(own(txn, "appId")).startsWith(prefix);
      if (own(commitInfo, "operation") !== "RESTORE") continue;
      const version = /^"?(\d+)"?$/.exec(String(own(own(commitInfo, "operationParameters"), "version")))?.[1];
      found.restored = Number(version ?? ANY_VERSION);
    }
  }
  return found;
}

/** Walks back to the last commit with such a mark, and tells whether `newest` descends from a version before it. */
export async function hasUndoneMarks(
  store: CheckedStorage,
  log: Log,
  newest: number,
  prefix: string,
  sound = -1,
): Promise<boolean> {
  let commits = commitsOf(log);
  /** The newest version whose rows the table has, as far as the walk has come. */
  let kept = newest;
  for (let version = newest; version > sound || kept < version; version--) {
    if (!commits.has(version)) commits = commitsOf({ ...log, listing: await log.listing.withHistory(store) });
    const file = commits.get(version);
    // The log has been cleaned up to here.
    if (file === undefined) return kept < version;
    const { hasMark, restored } = await readCommit(store, file, prefix);
    if (hasMark) return kept < version;
    // A restore that was itself undone does not count.
    if (kept >= version) kept = restored ?? version - 1;
  }
  return false;
}
