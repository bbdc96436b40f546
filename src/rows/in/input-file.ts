import { concatBytes } from "../../base/bytes.ts";
import { abortError, LakeError } from "../../base/lake-error.ts";
import { checkLimit, GIB, MIB } from "../../base/limits.ts";
import { onAbort } from "../../base/on-abort.ts";
import { CheckedStorage, storageError } from "../../storage/checked-storage.ts";
import { decodePercent } from "../../storage/location.ts";
import { resolveLocation } from "../../storage/open-storage.ts";
import type { Storage } from "../../storage/storage.ts";
import type { InputOptions } from "./input-options.ts";
import { showValue } from "./misfit.ts";

/** The first read is small, since it often serves only to tell the format. */
const FIRST_BYTES = MIB / 4;
const CHUNK_BYTES = 4 * MIB;
const MOST_BUFFERED_BYTES = 2 * GIB - 1;

export interface StoredFile {
  readonly store: CheckedStorage;
  readonly path: string;
  readonly size: number;
}

/** One file or stream of an input. */
export interface InputFile {
  readonly name: string;
  /** The folders on the way to it, as it was named. */
  readonly folders: readonly string[];
  /** A stream is read once. What is looked at before that stays in memory. */
  readonly isStream: boolean;
  chunks(purpose: "look" | "read", signal?: AbortSignal): AsyncGenerator<Uint8Array>;
  /** For reading in any order. A stream is first taken into memory. */
  stored(signal?: AbortSignal): Promise<StoredFile>;
}

/** Where a file is, and how it was named. */
interface FilePlace extends Pick<InputFile, "name" | "folders"> {
  readonly storage: Storage;
  readonly path: string;
}

export function storedFile({ name, storage, path, folders }: FilePlace, knownSize?: number): InputFile {
  const stored = async (signal?: AbortSignal): Promise<StoredFile> => {
    const store = new CheckedStorage(storage, signal);
    const size = knownSize ?? (await store.find(path))?.size;
    if (size === undefined) throw new LakeError("not-found", "there is no such file", { file: name });
    return { store, path, size };
  };
  return {
    name,
    folders,
    isStream: false,
    stored,
    async *chunks(_, signal) {
      const { store, size } = await stored(signal);
      for (let at = 0; at < size; ) {
        const chunk = await store.read(path, at, Math.min(at === 0 ? FIRST_BYTES : CHUNK_BYTES, size - at));
        at += chunk.length;
        yield chunk;
      }
    },
  };
}

export function memoryFile(name: string, bytes: Uint8Array): InputFile {
  const storage: Storage = {
    stat: async () => ({ size: bytes.length }),
    read: async (_, offset, length) => bytes.subarray(offset, offset + length),
  };
  return storedFile({ name, storage, path: name, folders: [] });
}

/** A stream that has stalled must not hold up an abort. */
function nextOf<T>(source: AsyncIterator<T>, signal: AbortSignal | undefined): Promise<IteratorResult<T>> {
  if (!signal) return source.next();
  return new Promise((resolve, reject) => {
    if (signal.aborted) throw abortError(signal);
    const stopListening = onAbort(signal, () => reject(abortError(signal)));
    source.next().then(resolve, reject).finally(stopListening);
  });
}

export function streamFile(name: string, stream: AsyncIterable<Uint8Array>): InputFile {
  const held: Uint8Array[] = [];
  let source: AsyncIterator<Uint8Array> | undefined;
  let isSpent = false;
  let whole: Promise<InputFile> | undefined;
  async function* chunks(purpose: "look" | "read", signal?: AbortSignal): AsyncGenerator<Uint8Array> {
    if (isSpent) throw new LakeError("invalid-argument", "a stream can be written only once", { file: name });
    isSpent = purpose === "read";
    source ??= stream[Symbol.asyncIterator]();
    try {
      yield* isSpent ? held.splice(0) : [...held];
      for (let next = await nextOf(source, signal); !next.done; next = await nextOf(source, signal)) {
        if (!(next.value instanceof Uint8Array))
          throw new LakeError("invalid-argument", `a stream must give bytes, not ${showValue(next.value)}`);
        // The producer may fill its buffer again.
        const chunk = new Uint8Array(next.value);
        if (!isSpent) held.push(chunk);
        yield chunk;
      }
    } catch (error) {
      // What is left of the stream must never pass for all of it.
      isSpent = true;
      // It is the caller's own, and no decoder may take it for damage.
      throw storageError(error, name);
    } finally {
      if (purpose === "read") source.return?.().catch(() => {});
    }
  }
  const buffer = async (signal: AbortSignal | undefined): Promise<InputFile> => {
    let size = 0;
    for await (const chunk of chunks("look", signal)) {
      size += chunk.length;
      checkLimit("the size of a file that comes as a stream", size, MOST_BUFFERED_BYTES, name);
    }
    const bytes = concatBytes(held.splice(0));
    held.push(bytes);
    return memoryFile(name, bytes);
  };
  const stored = async (signal?: AbortSignal): Promise<StoredFile> => {
    whole ??= buffer(signal);
    return (await whole).stored(signal);
  };
  return { name, folders: [], isStream: true, chunks, stored };
}

export function placeOf(source: string | URL, { storage, storageOptions }: InputOptions): FilePlace {
  // A URL's query may hold a signature, and its authority a password. Elsewhere `?` is part of a glob.
  const name = String(source)
    .replace(/^(\w+:\/\/)[^/]*:[^/]*@/, "$1")
    .replace(/^(\w+:\/\/[^?]*)\?.*=.*|^(https?:[^?]*)\?.*/s, "$1$2");
  const spelled = /^(file|https?):/i.test(name) ? decodePercent(name) : name;
  return {
    ...resolveLocation(source, storage, { properties: storageOptions }),
    name,
    folders: spelled.split(/[/\\]/).slice(0, -1),
  };
}

/** At least the first `size` bytes, unless there are fewer. */
export async function headOf(chunks: AsyncIterable<Uint8Array>, size: number): Promise<Uint8Array> {
  const parts: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of chunks) {
    parts.push(chunk);
    length += chunk.length;
    if (length >= size) break;
  }
  return parts.length === 1 ? parts[0]! : concatBytes(parts);
}
