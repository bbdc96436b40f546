import { LakeError } from "../../base/lake-error.ts";
import { remember } from "../../base/remember.ts";
import { type CheckedStorage, sortByName } from "../../storage/checked-storage.ts";
import { joinPath } from "../../storage/location.ts";
import type { FolderEntry } from "../../storage/storage.ts";
import { padVersion, probeOlder, probeRecent, readLastCheckpoint } from "./probe-log.ts";

const COMMIT = /^(\d{20})\.json$/;
const COMPACTION = /^(\d{20})\.(\d{20})\.compacted\.json$/;
const CHECKPOINT =
  /^(\d{20})\.checkpoint(?:\.parquet|\.(\d{10})\.(\d{10})\.parquet|\.[0-9a-f-]{36}\.(?:json|parquet))$/i;

/** From this version on, a log takes several pages to list. */
const LONG_HISTORY = 400;

export interface Checkpoint {
  readonly version: number;
  readonly files: readonly string[];
}

/** A commit, or a compaction of the commits from `first` to `last`. */
export interface LogFile {
  readonly file: string;
  readonly first: number;
  readonly last: number;
}

/** What is in `_delta_log`. */
export class LogListing {
  readonly folder: string;
  readonly commits = new Map<number, string>();
  /** -1 in an empty log. */
  readonly latest: number = -1;
  readonly #compactions = new Map<number, LogFile[]>();
  readonly #sizes = new Map<string, number | undefined>();
  /** Those that have all their parts, the newest first. */
  readonly #checkpoints: Checkpoint[];

  constructor(folder: string, entries: readonly FolderEntry[]) {
    this.folder = folder;
    const parts = new Map<string, { version: number; expected: number; files: string[] }>();
    for (const { name, size } of sortByName(entries)) {
      const file = joinPath(folder, name);
      const [commit, compaction, checkpoint] = [COMMIT, COMPACTION, CHECKPOINT].map((pattern) => pattern.exec(name));
      if (commit) {
        this.commits.set(Number(commit[1]), file);
        this.latest = Math.max(this.latest, Number(commit[1]));
      } else if (compaction) {
        const [first, last] = [Number(compaction[1]), Number(compaction[2])];
        if (last > first) remember(this.#compactions, first, () => []).push({ file, first, last });
      } else if (checkpoint) {
        this.#sizes.set(file, size);
        const [, version, , count] = checkpoint;
        remember(parts, count ? `${version}/${count}` : name, () => ({
          version: Number(version),
          expected: Number(count ?? 1),
          files: [],
        })).files.push(file);
      }
    }
    this.#checkpoints = [...parts.values()]
      .filter(({ files, expected }) => files.length === expected)
      .sort((a, b) => b.version - a.version);
    this.latest = Math.max(this.latest, this.#checkpoints[0]?.version ?? -1);
  }

  /** The newest checkpoint up to `version`. An empty file is one that a writer never finished. */
  async checkpointFor(version: number, store: CheckedStorage): Promise<Checkpoint | undefined> {
    for (const checkpoint of this.#checkpoints) {
      if (checkpoint.version > version) continue;
      const sizes = checkpoint.files.map(async (file) => this.#sizes.get(file) ?? (await store.find(file))?.size);
      if ((await Promise.all(sizes)).every(Boolean)) return checkpoint;
    }
    return undefined;
  }

  /** This listing, with any older commits that `listLog` left out. */
  async withHistory(store: CheckedStorage): Promise<LogListing> {
    if (this.commits.has(0) || listsCheaply(store)) return this;
    const whole = new LogListing(this.folder, await listLog(store, this.folder, false));
    for (const [version, file] of this.commits) whole.commits.set(version, file);
    return whole;
  }

  hasCommits(first: number, last: number): boolean {
    for (let version = first; version <= last; version++) if (!this.commits.has(version)) return false;
    return true;
  }

  /** The files that hold the commits from `first` to `last`, the fewest if `compacted`. */
  filesFor(first: number, last: number, compacted: boolean): LogFile[] {
    const files: LogFile[] = [];
    for (let version = first; version <= last; version = files.at(-1)!.last + 1) {
      const longest = compacted
        ? this.#compactions.get(version)?.findLast((compaction) => compaction.last <= last)
        : undefined;
      const commit = this.commits.get(version);
      if (!longest && !commit) {
        const reason = `version ${last} cannot be read: the commit file of version ${version} is missing, and no checkpoint takes its place`;
        throw new LakeError("not-found", reason, { file: this.folder });
      }
      files.push(longest ?? { file: commit!, first: version, last: version });
    }
    return files;
  }
}

function listsCheaply(store: CheckedStorage): boolean {
  return store.canList && !store.isRemote;
}

/** The entries of a log's folder. If `recent` ones are enough, those before `_last_checkpoint` may be left out. */
export async function listLog(outer: CheckedStorage, folder: string, recent: boolean): Promise<FolderEntry[]> {
  if (listsCheaply(outer) || (outer.canList && !recent)) return outer.list(folder);
  return outer.speculate(async (store) => {
    const whole = store.canList ? store.list(folder) : undefined;
    whole?.catch(() => {});
    const last = await readLastCheckpoint(store, folder);
    if (whole && !(last && last.version >= LONG_HISTORY)) return whole;
    const entries = await (whole ? store.list(folder, padVersion(last!.version)) : probeRecent(store, folder, last));
    if (!last || (recent && (await new LogListing(folder, entries).checkpointFor(Infinity, store)))) return entries;
    return whole ?? [...(await probeOlder(store, folder, last)), ...entries];
  });
}
