// Whether Spark is writing to a table too, judging by the commits that this process has not made itself.

import { unlessMissing } from "../../../base/lake-error.ts";
import type { CheckedStorage } from "../../../storage/checked-storage.ts";
import { readCommitInfo } from "../history.ts";
import type { Log } from "../log.ts";
import { commitsOf } from "../log.ts";

const RECENT_COMMITS = 3;
const MOST_TABLES = 1000;

/** By the log's folder: the newest version that has been looked at, and when Spark last committed. */
const seen = new Map<string, { version: number; time: number }>();

/** To be asked before committing on `base`. */
export async function lastSparkCommit(log: Log, base: number, store: CheckedStorage): Promise<number> {
  const [{ folder }, commits] = [log.listing, commitsOf(log)];
  const known = seen.get(folder) ?? { version: -1, time: 0 };
  const files = Array.from({ length: RECENT_COMMITS }, (_, back) => base - back).flatMap(
    (version) => (version > known.version && commits.get(version)) || [],
  );
  const infos = await Promise.all(files.map((file) => readCommitInfo(store, file).catch(unlessMissing)));
  const time = Math.max(
    known.time,
    ...infos.map((info) => (/spark/i.test(String(info?.engineInfo)) && Number(info!.timestamp)) || 0),
  );
  if (seen.size >= MOST_TABLES) seen.clear();
  seen.set(folder, { version: base, time });
  return time;
}

export function noteOwnCommit({ listing: { folder } }: Log, version: number): void {
  if (seen.has(folder)) seen.set(folder, { ...seen.get(folder)!, version });
}
