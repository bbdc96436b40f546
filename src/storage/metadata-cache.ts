// What was read from a table's files that never change: manifests, checkpoints, delete files, footers and page indexes.
// The whole process shares the entries, and one rule keeps that safe between credentials: a table is given an entry only
// once its own store has read from each file behind it, and has found the version that the entry was made from.
import { BoundedCache, type CacheControl } from "../base/bounded-cache.ts";
import { MIB } from "../base/limits.ts";
import { untilAborted } from "../base/on-abort.ts";
import { serialOf } from "../base/serial-of.ts";
import { SharedCalls } from "./shared-calls.ts";
import type { FileStatus, Storage } from "./storage.ts";

/** A table remembers the versions of this many files. One that it has forgotten costs a request. */
const MOST_KNOWN_FILES = 16_384;
/** For the objects around a value. */
const ENTRY_BYTES = 256;

/** Something that can be made from files. */
export interface Cacheable<T> {
  readonly files: readonly string[];
  /** With the files, it decides the value. */
  readonly what: string;
  /** Nobody may change the value. */
  load(): Promise<T>;
  /** About how much memory the value holds. */
  bytesOf(value: T): number;
}

interface Entry {
  readonly value: unknown;
  readonly bytes: number;
  /** Of each file. Absent where they cannot be told, and then the entry serves nobody else. */
  readonly versions: readonly string[] | undefined;
}

const entries = new BoundedCache<Entry>(64 * MIB, ({ bytes, versions }) => (versions ? bytes + ENTRY_BYTES : Infinity));

/** Manifests, checkpoints, delete files, footers and page indexes, shared by every scan of the process. */
export const metadataCache: CacheControl = entries.control();

export function identityOf(storage: Storage): string | number {
  return storage.identity ?? serialOf(storage);
}

/** Text that changes whenever the file does, if the store can tell. */
export function versionOf({ size, etag }: FileStatus): string | undefined {
  return etag && !etag.startsWith("W/") ? `${size} ${etag}` : undefined;
}

/** What the cache needs of a `CheckedStorage`. */
interface Reader {
  readonly storage: Storage;
  readonly signal: AbortSignal | undefined;
  readonly isRemote: boolean;
  knownStatus(file: string): Promise<FileStatus>;
}

/** One open table's way into the cache: the versions of the remote files that it has read with its own credentials. */
export class KnownFiles {
  readonly calls = new SharedCalls();
  /** `undefined` for a file whose version is to be noted when it is next read. */
  readonly #statuses = new Map<string, FileStatus | undefined>();
  /** How often a file has turned out not to be the version that was known. */
  #changes = 0;

  /** The file's status, if it is known. If not, the next read of it makes it so. */
  watch(file: string): FileStatus | undefined {
    const statuses = this.#statuses;
    const status = statuses.get(file);
    statuses.delete(file);
    statuses.set(file, status);
    if (statuses.size > MOST_KNOWN_FILES) statuses.delete(statuses.keys().next().value!);
    return status;
  }

  /** Called with the status that came with each read. */
  note(file: string, status: FileStatus): void {
    if (!this.#statuses.has(file)) return;
    const known = this.#statuses.get(file);
    if (known && versionOf(known) !== versionOf(status)) this.#changes++;
    this.#statuses.set(file, versionOf(status) ? status : undefined);
  }

  async get<T>(store: Reader, wanted: Cacheable<T>): Promise<T> {
    const key = JSON.stringify([identityOf(store.storage), wanted.files, wanted.what]);
    const found = entries.find(key);
    // Another's load may fail by its credentials or its signal, which says nothing about ours.
    const entry = found instanceof Promise ? await untilAborted(found.catch(noEntry), store.signal) : found;
    if (entry?.versions) {
      const versions = await currentVersions(store, wanted.files);
      if (entry.versions.every((version, at) => version === versions[at])) {
        entries.countHit();
        return entry.value as T;
      }
    }
    return (await entries.load(key, () => this.#load(store, wanted))).value as T;
  }

  async #load<T>(store: Reader, { files, load, bytesOf }: Cacheable<T>): Promise<Entry> {
    // A remote file's version comes with its bytes. Any other's is taken first, so that a change can only cause a miss.
    const before = store.isRemote ? undefined : await currentVersions(store, files);
    if (!before) for (const file of files) this.watch(file);
    const changes = this.#changes;
    const value = await load();
    const versions = before ?? files.map((file) => this.watch(file)).map((status) => status && versionOf(status));
    const isCertain = this.#changes === changes && !versions.includes(undefined);
    return { value, bytes: bytesOf(value), versions: isCertain ? (versions as string[]) : undefined };
  }
}

const noEntry = (): undefined => undefined;

function currentVersions(store: Reader, files: readonly string[]): Promise<(string | undefined)[]> {
  return Promise.all(files.map(async (file) => versionOf(await store.knownStatus(file))));
}
