import { KIB, MIB } from "../base/limits.ts";
import type { CheckedStorage } from "./checked-storage.ts";
import { versionOf } from "./metadata-cache.ts";
import type { FilePart, FileStatus } from "./storage.ts";

/** Enough for the footer and the page indexes of most files. */
const TAIL_BYTES = 256 * KIB;
/** A file up to this size arrives in about the time of one more request. */
const WHOLE_BYTES = MIB;

/** One version of a file. */
export interface OpenFile {
  readonly status: FileStatus;
  /** The end of the file, which came with its status. */
  readonly tail: Uint8Array;
  /** Fails if the file has changed. The result must not be changed. What `isIndex`, and not rows, is cached. */
  read(offset: number, length: number, isIndex?: boolean): Promise<Uint8Array>;
}

/** How much of a file of about this size is fetched in opening it. */
export function tailBytesFor(size: number): number {
  return size > 0 && size <= WHOLE_BYTES ? size : TAIL_BYTES;
}

async function readTail(store: CheckedStorage, file: string, size: number, tailBytes: number): Promise<FilePart> {
  // Not every store counts from the end.
  const tailOf = (end: number) => ({ offset: Math.max(0, end - tailBytes), length: tailBytes });
  const part = await store.readPart(file, size > 0 ? tailOf(size) : { last: tailBytes });
  return size > 0 && part.status.size !== size ? store.readPart(file, tailOf(part.status.size), part.status) : part;
}

async function openTail(store: CheckedStorage, file: string, size: number, tailBytes: number): Promise<FilePart> {
  if (!store.isRemote) return { status: await store.stat(file), bytes: new Uint8Array() };
  const load = (): Promise<FilePart> => readTail(store, file, size, tailBytes);
  // A small file's tail is all its rows, and a scan of many would push everything else out of the cache.
  if (size > 0 && size <= tailBytes) return load();
  return store.cached({
    files: [file],
    what: `tail ${tailBytes}`,
    load,
    bytesOf: ({ bytes }) => bytes.buffer.byteLength,
  });
}

/** Opens a file whose index is at its end, with at most one request if the store is remote. `size` may be wrong, or 0. */
export async function openFile(
  store: CheckedStorage,
  file: string,
  size = 0,
  tailBytes = tailBytesFor(size),
): Promise<OpenFile> {
  const { status, bytes: tail } = await openTail(store, file, size, tailBytes);
  const start = status.size - tail.length;
  return {
    status,
    tail,
    async read(offset, length, isIndex) {
      if (offset >= start && offset + length <= status.size)
        return tail.subarray(offset - start, offset - start + length);
      const load = (): Promise<Uint8Array> => store.read(file, offset, length, status);
      if (!isIndex || !store.isRemote) return load();
      const what = `${offset} ${length} of ${versionOf(status)}`;
      return store.cached({ files: [file], what, load, bytesOf: (bytes) => bytes.buffer.byteLength });
    },
  };
}
