import { LakeError } from "../core/lake-error.ts";
import { remember } from "../core/remember.ts";
import { joinPath } from "../storage/location.ts";
import type { FolderEntry } from "../storage/storage.ts";
import type { Store } from "../storage/store.ts";

const COMMIT = /^(\d{20})\.json$/;
const COMPACTION = /^(\d{20})\.(\d{20})\.compacted\.json$/;
const CHECKPOINT =
  /^(\d{20})\.checkpoint(?:\.parquet|\.(\d{10})\.(\d{10})\.parquet|\.[0-9a-f-]{36}\.(?:json|parquet))$/i;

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

/** What is in `_delta_log`. `_last_checkpoint` is only a hint, and is not needed beside a full listing. */
export class LogListing {
  readonly folder: string;
  readonly commits = new Map<number, string>();
  /** -1 in an empty log. */
  readonly latest: number = -1;
  readonly #compactions = new Map<number, LogFile[]>();
  /** Those that have all their parts, the newest first. */
  readonly #checkpoints: Checkpoint[];

  constructor(folder: string, entries: readonly FolderEntry[]) {
    this.folder = folder;
    const parts = new Map<string, { version: number; expected: number; files: string[] }>();
    for (const { name } of entries) {
      const file = joinPath(folder, name);
      const [commit, compaction, checkpoint] = [COMMIT, COMPACTION, CHECKPOINT].map((pattern) => pattern.exec(name));
      if (commit) {
        this.commits.set(Number(commit[1]), file);
        this.latest = Math.max(this.latest, Number(commit[1]));
      } else if (compaction) {
        const [first, last] = [Number(compaction[1]), Number(compaction[2])];
        if (last > first) remember(this.#compactions, first, () => []).push({ file, first, last });
      } else if (checkpoint) {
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
  async checkpointFor(version: number, store: Store): Promise<Checkpoint | undefined> {
    for (const checkpoint of this.#checkpoints) {
      if (checkpoint.version > version) continue;
      const statuses = await Promise.all(checkpoint.files.map((file) => store.find(file)));
      if (statuses.every((status) => status?.size)) return checkpoint;
    }
    return undefined;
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
