// What `once` remembers: 16 bytes for each file that a table has taken. They lie in ledger files in the table's folder,
// which other engines pass over as hidden. A load writes one, and its commit names that in a job mark.
//
// A ledger file is a header, the older files that it adds to, and its own entries. All numbers are little-endian.
//   header   "LKL1", and the number of older files (4 bytes)
//   older    a file's id (8 bytes), and the number of its entries (8)
//   entry    the start of the SHA-256 of a file's location (12 bytes), and a hash of its size and time (4)
// A file that was found through a symbolic link has a second entry, for that path, so it stays known if the link's target moves.
// A new file takes over the entries of older ones that are no larger, so a table has few, and an entry is seldom copied.
import { concatBytes, encodeUtf8, hasMagic, viewOf } from "../../base/bytes.ts";
import { corrupt, hasCode, LakeError } from "../../base/lake-error.ts";
import { pause } from "../../base/pause.ts";
import { prefetch } from "../../base/prefetch.ts";
import { remember } from "../../base/remember.ts";
import type { Staging } from "../../engine/write/staging.ts";
import { murmur3 } from "../../files/codecs/murmur3.ts";
import type { ListedInput } from "../../rows/in/input.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { sha256 } from "../../storage/http/digest.ts";
import { joinPath } from "../../storage/location.ts";

export const LOADED_FILES = "lakekit.loaded-files";
export const LEDGER_FILE = /^_lakekit\/loaded-(\d+)\.bin$/;
const MAGIC = "LKL1";
const [HEADER_BYTES, OLDER_BYTES, ENTRY_BYTES, NAME_BYTES] = [8, 16, 16, 12];
const AHEAD = 64;

export interface FileEntry {
  readonly file: ListedInput;
  /** Its entry, and then its link's. */
  readonly names: readonly Uint8Array[];
}

interface LedgerPart {
  readonly id: bigint;
  readonly entries: number;
}

async function entryBytes(location: string, version: string): Promise<Uint8Array> {
  const bytes = (await sha256(encodeUtf8(location))).slice(0, ENTRY_BYTES);
  viewOf(bytes).setInt32(NAME_BYTES, murmur3(encodeUtf8(version)), true);
  return bytes;
}

export async function entriesOf(files: readonly ListedInput[]): Promise<FileEntry[]> {
  const entryOf = async (file: ListedInput): Promise<FileEntry> => {
    const locations = file.link === undefined ? [file.location] : [file.location, file.link];
    return { file, names: await Promise.all(locations.map((location) => entryBytes(location, file.version))) };
  };
  const entries: FileEntry[] = [];
  for await (const entry of prefetch(files, AHEAD, entryOf)) entries.push(entry);
  return entries;
}

export const ledgerFile = (root: string, id: bigint): string => joinPath(root, `_lakekit/loaded-${id}.bin`);

async function readLedger(
  store: CheckedStorage,
  root: string,
  id: bigint,
): Promise<{ older: LedgerPart[]; own: Uint8Array }> {
  const file = ledgerFile(root, id);
  const bytes = await store.readAll(file).catch((cause: unknown) => {
    if (!hasCode(cause, "not-found")) throw cause;
    const reason =
      "this list of the files that the table has taken is gone; bring it back, or load without `once` (--once)";
    throw new LakeError("not-found", reason, { file, cause });
  });
  const view = viewOf(bytes);
  const start =
    bytes.length >= HEADER_BYTES && hasMagic(bytes, 0, MAGIC)
      ? HEADER_BYTES + view.getUint32(4, true) * OLDER_BYTES
      : Infinity;
  if (start >= bytes.length || (bytes.length - start) % ENTRY_BYTES !== 0)
    throw corrupt("this list of the files that the table has taken is damaged", file);
  const older: LedgerPart[] = [];
  for (let at = HEADER_BYTES; at < start; at += OLDER_BYTES)
    older.push({ id: view.getBigInt64(at, true), entries: Number(view.getBigInt64(at + 8, true)) });
  return { older, own: bytes.subarray(start) };
}

/** The files that one state of a table has taken. */
export class LoadedFiles {
  readonly #store: CheckedStorage;
  readonly #root: string;
  /** Oldest first. */
  readonly parts: readonly LedgerPart[];

  private constructor(store: CheckedStorage, root: string, parts: readonly LedgerPart[]) {
    this.#store = store;
    this.#root = root;
    this.parts = parts;
  }

  static async read(store: CheckedStorage, root: string, id: bigint | undefined): Promise<LoadedFiles> {
    if (id === undefined) return new LoadedFiles(store, root, []);
    const { older, own } = await readLedger(store, root, id);
    return new LoadedFiles(store, root, [...older, { id, entries: own.length / ENTRY_BYTES }]);
  }

  async #entriesIn({ id, entries }: LedgerPart): Promise<Uint8Array> {
    const { own } = await readLedger(this.#store, this.#root, id);
    if (own.length === entries * ENTRY_BYTES) return own;
    throw corrupt("this list of the files that the table has taken has been cut short", ledgerFile(this.#root, id));
  }

  /** Those of the files that it has, each with whether it is still as it was then. */
  async find(files: readonly FileEntry[]): Promise<Map<FileEntry, boolean>> {
    const [byStart, found] = [new Map<number, FileEntry[]>(), new Map<FileEntry, boolean>()];
    for (const file of files)
      for (const name of file.names) remember(byStart, viewOf(name).getInt32(0, true), () => []).push(file);
    for (const part of this.parts) {
      const own = await this.#entriesIn(part);
      const view = viewOf(own);
      for (let at = 0; at < own.length; at += ENTRY_BYTES) {
        if (at % 2 ** 18 === 0) await pause();
        for (const file of byStart.get(view.getInt32(at, true)) ?? []) {
          const differs = file.names.map((name) => name.findIndex((byte, place) => byte !== own[at + place]));
          // A link that leads to other contents has been pointed at a new file, so only the file's own entry tells of a change.
          if (differs.includes(-1) || differs[0]! >= NAME_BYTES) found.set(file, differs.includes(-1));
        }
      }
    }
    return found;
  }

  /** Writes the ledger that has these too, and gives its id. */
  async add(files: readonly FileEntry[], staging: Staging): Promise<bigint> {
    const older = [...this.parts];
    let own = concatBytes(files.flatMap(({ names }) => names));
    while (older.length > 0 && older.at(-1)!.entries * ENTRY_BYTES < own.length * 2)
      own = concatBytes([await this.#entriesIn(older.pop()!), own]);
    const head = new Uint8Array(HEADER_BYTES + older.length * OLDER_BYTES);
    const view = viewOf(head);
    head.set(encodeUtf8(MAGIC));
    view.setUint32(4, older.length, true);
    for (const [at, { id, entries }] of older.entries()) {
      view.setBigInt64(HEADER_BYTES + at * OLDER_BYTES, id, true);
      view.setBigInt64(HEADER_BYTES + at * OLDER_BYTES + 8, BigInt(entries), true);
    }
    const id = crypto.getRandomValues(new BigUint64Array(1))[0]! >> 1n;
    await staging.writeAll(ledgerFile(this.#root, id), concatBytes([head, own]));
    return id;
  }
}
