import { LONG, STRING, TIMESTAMPTZ } from "../../base/data-type.ts";
import { field, mapOf } from "../../base/field.ts";
import { corrupt, LakeError, unsupported } from "../../base/lake-error.ts";
import { prefetch } from "../../base/prefetch.ts";
import type { Value } from "../../base/scalar.ts";
import { asStrings, isObject, type Properties } from "../../base/shape.ts";
import { formatTimestamp } from "../../base/temporal.ts";
import { millisecondsCell, textCell, textMapCell } from "../../rows/out/cells.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { readActions } from "./actions.ts";
import type { LogListing } from "./log-listing.ts";

const FILES_AHEAD = 16;

export const HISTORY_FIELDS = [
  field("version", LONG, false),
  field("committed_at", TIMESTAMPTZ),
  field("operation", STRING),
  field("parameters", mapOf(STRING, STRING), false),
  field("summary", mapOf(STRING, STRING), false),
];

interface Commit {
  readonly version: number;
  /** Absent if the store does not know when its files were written. */
  readonly timestamp: number | undefined;
  readonly info: Properties;
}

/** The first version that records its own time, which is after every version if none does. */
function firstRecorded(configuration: ReadonlyMap<string, string>): number {
  if (configuration.get("delta.enableInCommitTimestamps")?.toLowerCase() !== "true") return Infinity;
  return Number(configuration.get("delta.inCommitTimestampEnablementVersion") ?? 0);
}

export async function readCommitInfo(store: CheckedStorage, file: string): Promise<Properties> {
  for await (const actions of readActions(store, file)) {
    const info = actions.map((action) => action.commitInfo).find(isObject);
    if (info) return info;
  }
  return {};
}

/** As in Spark, a commit's time is the one it records if the table has in-commit timestamps, and else its file's. */
async function readCommits(
  store: CheckedStorage,
  files: Iterable<[number, string]>,
  last: number,
  recordedFrom: number,
  withInfo: boolean,
): Promise<Commit[]> {
  const load = async ([version, file]: [number, string]): Promise<Commit> => {
    const info = withInfo || version >= recordedFrom ? await readCommitInfo(store, file) : {};
    if (version < recordedFrom) return { version, info, timestamp: (await store.stat(file)).modified };
    if (!Number.isSafeInteger(info.inCommitTimestamp)) throw corrupt("the commit lacks its inCommitTimestamp", file);
    return { version, info, timestamp: info.inCommitTimestamp as number };
  };
  const commits: Commit[] = [];
  for await (const commit of prefetch(
    [...files].filter(([version]) => version <= last),
    FILES_AHEAD,
    load,
  )) {
    const previous = commits.at(-1)?.timestamp;
    // File times are made to increase, since clocks differ between writers.
    const lags =
      commit.version < recordedFrom &&
      previous !== undefined &&
      commit.timestamp !== undefined &&
      commit.timestamp <= previous;
    commits.push(lags ? { ...commit, timestamp: previous + 1 } : commit);
  }
  return commits;
}

/** By version, the times of the commits after `after` and up to `last`. */
export async function commitTimes(
  store: CheckedStorage,
  commits: ReadonlyMap<number, string>,
  after: number,
  last: number,
  configuration: ReadonlyMap<string, string>,
): Promise<Map<number, number | undefined>> {
  const files = [...commits].filter(([version]) => version > after);
  const read = await readCommits(store, files, last, firstRecorded(configuration), false);
  return new Map(read.map(({ version, timestamp }) => [version, timestamp]));
}

export async function historyOf(
  store: CheckedStorage,
  commits: ReadonlyMap<number, string>,
  last: number,
  configuration: ReadonlyMap<string, string>,
): Promise<Value[][]> {
  return (await readCommits(store, commits, last, firstRecorded(configuration), true)).map(
    ({ version, timestamp, info }) => [
      BigInt(version),
      millisecondsCell(timestamp),
      textCell(typeof info.operation === "string" ? info.operation : null),
      ...[info.operationParameters, info.operationMetrics].map((entries) =>
        textMapCell(isObject(entries) ? asStrings(entries, "commitInfo") : []),
      ),
    ],
  );
}

/** The version that was current at `time`. `configuration` is the latest version's. */
export async function versionAsOf(
  store: CheckedStorage,
  listing: LogListing,
  configuration: ReadonlyMap<string, string>,
  time: number,
): Promise<number> {
  const recordedFrom = firstRecorded(configuration);
  const all = await readCommits(store, listing.commits, listing.latest, recordedFrom, false);
  // File times may be those of a copy, so they count only for a time before the table began to record its own.
  const recorded = all.filter(({ version }) => version >= recordedFrom);
  const commits = recorded[0] && recorded[0].timestamp! <= time ? recorded : all;
  if (commits.some(({ timestamp }) => timestamp === undefined))
    throw unsupported("the store does not tell when files were written; choose a version instead", listing.folder);
  const found = commits.findLast(({ timestamp }) => timestamp! <= time);
  if (found) return found.version;
  const start = commits[0]
    ? `; its history starts at ${formatTimestamp(BigInt(Math.floor(commits[0].timestamp!)), "ms", true)}`
    : "";
  throw new LakeError("not-found", `the table has no version that old${start}`, { file: listing.folder });
}
