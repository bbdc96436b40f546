import { decodingFile, hasCode, unsupported } from "../../../base/lake-error.ts";
import { prefetch } from "../../../base/prefetch.ts";
import { asLong, asObject, asString, own, type Properties } from "../../../base/shape.ts";
import type { CheckedStorage } from "../../../storage/checked-storage.ts";
import { baseName, joinPath } from "../../../storage/location.ts";
import type { OpenContext } from "../../../table/format.ts";
import { fileKey } from "../../../table/maintain/file-key.ts";
import {
  type Expiry,
  isHidden,
  NO_EXPIRY,
  type Retention,
  type TableKeeper,
} from "../../../table/maintain/table-keeper.ts";
import { fileOf, resolvePath, vectorOf } from "../actions.ts";
import { readCheckpoint } from "../checkpoint.ts";
import { type Definition, definitionOf } from "../definition.ts";
import { commitTimes } from "../history.ts";
import { liveFiles } from "../live-files.ts";
import type { Log } from "../log.ts";
import { LogListing } from "../log-listing.ts";
import { type LogState, loadState } from "../log-state.ts";
import { CHANGE_FOLDER } from "./delta-layout.ts";
import { checkNewest } from "./delta-writer.ts";
import { RESTORE_NOTICE } from "./restore.ts";
import { fileRetentionOf, logRetentionOf, PROTECTED_BEFORE } from "./table-properties.ts";
import { writeCheckpoint } from "./write-checkpoint.ts";
import { checkWritable } from "./writer-features.ts";

const FILES_AHEAD = 8;
/** A table may keep removed files for no time at all, but a write under way still needs its own. */
const LEAST_SAFE_AGE = 86_400_000;
/** Hadoop's checksum of a file has the file's name behind a dot. */
const VERSIONED = /^\.?(\d{20})\./;
const WITH_ACTIONS = /^\d{20}\.(json|\d{20}\.compacted\.json|checkpoint\.(.*\.)?(parquet|json))$/;
const REFERENCES = [
  ["add", "path"],
  ["add", "deletionVector"],
  ["sidecar", "path"],
  ...["path", "deletionVector", "deletionTimestamp"].map((name) => ["remove", name]),
];

function filesOf(root: string, action: Properties, source: string): string[] {
  const file = fileOf(root, action);
  const vector = vectorOf(root, { file, action, source });
  return vector && "file" in vector ? [file, vector.file] : [file];
}

interface VersionedFile {
  readonly file: string;
  readonly version: number;
}

class DeltaKeeper implements TableKeeper {
  readonly root: string;
  readonly safeAge: number;
  readonly #log: Log;
  readonly #definition: Definition;
  readonly #store: CheckedStorage;

  constructor(log: Log, definition: Definition, store: CheckedStorage) {
    this.root = log.root;
    this.safeAge = Math.max(LEAST_SAFE_AGE, fileRetentionOf(definition.properties));
    this.#log = log;
    this.#definition = definition;
    this.#store = store;
  }

  /** As for VACUUM, hidden names belong to the log or to other tools, unless they are partitions or change data. */
  isReserved(path: string): boolean {
    const isPartition = (name: string): boolean =>
      this.#definition.partitionFields.some((field) => name.startsWith(`${field.name}=`));
    return path.split("/").some((name) => isHidden(name) && name !== CHANGE_FOLDER && !isPartition(name));
  }

  /** The sidecars, data files, vectors and change data that a file of the log adds, or has removed `since`. */
  async #referencesOf(source: string, since: number): Promise<string[]> {
    const files: string[] = [];
    const sidecars: string[] = [];
    for await (const { actions } of readCheckpoint(this.#store, { version: 0, files: [source] }, REFERENCES)) {
      decodingFile(source, () => {
        for (const { add, cdc, remove, sidecar } of actions) {
          const action = add ?? cdc ?? (Number(own(remove, "deletionTimestamp")) > since ? remove : undefined);
          if (action) files.push(...filesOf(this.root, asObject(action, "a file action"), source));
          const folder = joinPath(this.#log.listing.folder, "_sidecars");
          if (sidecar) sidecars.push(resolvePath(folder, asString(own(sidecar, "path"), "a sidecar's path")));
        }
      });
    }
    const inSidecars: string[][] = [];
    for (const sidecar of sidecars) inSidecars.push(await this.#referencesOf(sidecar, since));
    return [sidecars, files, ...inSidecars].flat();
  }

  /** The log's files that belong to a version, oldest first, and the listing that they make. */
  async #list(): Promise<{ listing: LogListing; files: VersionedFile[] }> {
    const { folder } = this.#log.listing;
    const entries = await this.#store.list(folder);
    const files = entries.flatMap(({ name }) => {
      const version = VERSIONED.exec(name)?.[1];
      return version ? [{ file: joinPath(folder, name), version: Number(version) }] : [];
    });
    return {
      listing: new LogListing(folder, entries),
      files: files.sort((left, right) => left.version - right.version),
    };
  }

  #references(files: readonly VersionedFile[], since = Number.POSITIVE_INFINITY): AsyncGenerator<string[]> {
    return prefetch(files, FILES_AHEAD, async ({ file }) => {
      // A restore that fails takes its notice back.
      if (RESTORE_NOTICE.test(baseName(file)))
        return this.#referencesOf(file, since).catch((error) =>
          hasCode(error, "not-found") ? [] : Promise.reject(error),
        );
      if (!WITH_ACTIONS.test(baseName(file)) || (await this.#isUnfinished(file))) return [];
      return this.#referencesOf(file, since);
    });
  }

  async *filesInUse(since: number, firstVersion = 0): AsyncGenerator<readonly string[]> {
    const { listing, files } = await this.#list();
    // A log with a gap does not tell which files are live.
    await loadState(this.#store, this.root, listing, listing.latest);
    const kept = files.filter(({ version }) => version >= firstVersion);
    yield kept.map(({ file }) => file);
    yield* this.#references(kept, since);
  }

  async valuesOfMark(name: string): Promise<bigint[]> {
    const sources = (await this.#list()).files
      .map(({ file }) => file)
      .filter((file) => WITH_ACTIONS.test(baseName(file)));
    const values: bigint[] = [];
    const read = async (source: string): Promise<void> => {
      if (await this.#isUnfinished(source)) return;
      for await (const { actions } of readCheckpoint(this.#store, { version: 0, files: [source] }, [["txn"]]))
        for (const { txn } of actions)
          if (own(txn, "appId") === name) values.push(asLong(own(txn, "version"), "a txn's version"));
    };
    for await (const _ of prefetch(sources, FILES_AHEAD, read));
    return values;
  }

  /** An empty checkpoint is one that a writer never finished. */
  async #isUnfinished(file: string): Promise<boolean> {
    return file.endsWith(".parquet") && (await this.#store.stat(file)).size === 0;
  }

  async #firstKept(listing: LogListing, { olderThan, keepLast = 1 }: Retention): Promise<number> {
    const { properties } = this.#definition;
    if (olderThan === undefined && properties.get("delta.enableExpiredLogCleanup")?.toLowerCase() === "false") return 0;
    const since = olderThan ?? Date.now() - Math.max(logRetentionOf(properties), fileRetentionOf(properties));
    const times = await commitTimes(this.#store, listing.commits, -1, listing.latest, properties);
    const young = [...times].find(([, time]) => time === undefined || time >= since)?.[0] ?? Infinity;
    // The version that was current at that moment stays too, so a file's age counts from its removal.
    return Math.min(young - 1, listing.latest - Math.max(1, keepLast) + 1);
  }

  async expire(retention: Retention, isDryRun: boolean): Promise<Expiry> {
    const store = this.#store;
    const { listing, files } = await this.#list();
    const first = await this.#firstKept(listing, retention);
    const old = files.filter(({ version }) => version < first);
    // Commits that another engine left before its oldest checkpoint are no states, and none can be made the first.
    const isReadable = listing.hasCommits(((await listing.checkpointFor(first, store))?.version ?? -1) + 1, first);
    if (old.length === 0 || !isReadable) return NO_EXPIRY;
    const protectedBefore = Number(this.#definition.properties.get(PROTECTED_BEFORE) ?? 0);
    if (first < protectedBefore)
      throw unsupported(
        `the versions before ${protectedBefore} can only expire all at once (Delta feature checkpointProtection)`,
        this.root,
      );

    const state = await loadState(store, this.root, listing, first);
    const [candidates, inUse] = [new Set<string>(), new Set<string>()];
    for await (const group of this.#references(old)) for (const file of group) candidates.add(file);
    for await (const adds of liveFiles(store, this.root, state, [["path"], ["deletionVector"]]))
      for (const { action, source } of adds)
        for (const file of filesOf(this.root, action, source)) inUse.add(fileKey(file));
    if (!isDryRun && state.checkpoint?.version !== first) {
      checkWritable(definitionOf(state, false), this.root);
      const isNewest = ((await listing.checkpointFor(listing.latest, store))?.version ?? -1) < first;
      await writeCheckpoint({ ...this.#log, listing, written: undefined }, state, store, isNewest);
    }
    return {
      states: [...listing.commits.keys()].filter((version) => version < first).length,
      history: old.map(({ file }) => file),
      unused: async () => {
        // The log is listed again, since a restore may have brought files back meanwhile, or be about to.
        for await (const group of this.filesInUse(Number.POSITIVE_INFINITY, isDryRun ? first : 0))
          for (const file of group) inUse.add(fileKey(file));
        return [...candidates].filter((file) => !inUse.has(fileKey(file)));
      },
    };
  }
}

export function openKeeper(log: Log, state: LogState, context: OpenContext): TableKeeper {
  checkNewest(context, log.root);
  const definition = definitionOf(state, log.isRatified);
  checkWritable(definition, log.root);
  return new DeltaKeeper(log, definition, context.store);
}
