import { KIB, MIB } from "../base/limits.ts";
import type { CheckedStorage } from "./checked-storage.ts";
import type { FileStatus } from "./storage.ts";

/** Enough for the footer and the page indexes of most files. */
const TAIL_BYTES = 256 * KIB;
/** A file up to this size arrives in about the time of one more request. */
const WHOLE_BYTES = MIB;

/** One version of a file. */
export interface OpenFile {
  readonly status: FileStatus;
  /** The end of the file, which came with its status. */
  readonly tail: Uint8Array;
  /** Fails if the file has changed. The result must not be changed. */
  read(offset: number, length: number): Promise<Uint8Array>;
}

/** How much of a file of about this size is fetched in opening it. */
export function tailBytesFor(size: number): number {
  return size > 0 && size <= WHOLE_BYTES ? size : TAIL_BYTES;
}

/** Opens a file whose index is at its end, with one request if the store is remote. `size` may be wrong, or 0. */
export async function openFile(
  store: CheckedStorage,
  file: string,
  size = 0,
  tailBytes = tailBytesFor(size),
): Promise<OpenFile> {
  // Not every store counts from the end.
  const tailOf = (end: number) => ({ offset: Math.max(0, end - tailBytes), length: tailBytes });
  let part = store.isRemote
    ? await store.readPart(file, size > 0 ? tailOf(size) : { last: tailBytes })
    : { status: await store.stat(file), bytes: new Uint8Array() };
  if (store.isRemote && size > 0 && part.status.size !== size)
    part = await store.readPart(file, tailOf(part.status.size), part.status);
  const { status, bytes: tail } = part;
  const start = status.size - tail.length;
  return {
    status,
    tail,
    read: async (offset, length) =>
      offset >= start && offset + length <= status.size
        ? tail.subarray(offset - start, offset - start + length)
        : store.read(file, offset, length, status),
  };
}
