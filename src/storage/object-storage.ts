import { compareBytes } from "../base/bytes.ts";
import { LakeError, unsupported } from "../base/lake-error.ts";
import { checkLimit, LIMITS } from "../base/limits.ts";
import { BucketAccess, type Reached } from "./bucket-access.ts";
import { isOk } from "./http/message.ts";
import { joinPath, parentOf } from "./location.ts";
import type { Call, Connect } from "./object-service.ts";
import { PartWriter } from "./part-writer.ts";
import { lastBytes, partOf, readThrough } from "./remote-file.ts";
import type { FilePart, FileRange, FolderEntry, ListOptions, Storage } from "./storage.ts";
import type { StorageConfig } from "./storage-config.ts";

const MOST_PAGES = 100_000;

async function readPart(reached: Reached, range: FileRange): Promise<FilePart | undefined> {
  const { bucket, call, key } = reached;
  if ("last" in range && !bucket.readsFromEnd) {
    const status = await bucket.stat(call, key);
    return status && readPart(reached, lastBytes(range.last, status.size));
  }
  const response = await bucket.get(call, key, range);
  if (response.status === 404) return undefined;
  if (!isOk(response) && response.status !== 416) throw bucket.errorOf(response);
  return partOf(response, bucket.statusOf, () => bucket.stat(call, key));
}

async function list({ bucket, call, key }: Reached, { from, to }: ListOptions): Promise<FolderEntry[]> {
  const prefix = key && joinPath(key, "");
  const found = new Map<string, FolderEntry>();
  let token: string | undefined;
  for (let pages = 1; pages === 1 || token; pages++) {
    checkLimit("the number of pages in a listing", pages, MOST_PAGES);
    const page = await bucket.list(call, prefix, from && prefix + from, token);
    for (const entry of page.entries) {
      const name = entry.name.slice(prefix.length, entry.folder ? -1 : undefined);
      // Consoles and Hadoop mark a folder with an empty object of its name.
      if (name && entry.name.startsWith(prefix) && !name.includes("/")) found.set(entry.name, { ...entry, name });
    }
    checkLimit("the number of entries in a folder", found.size, LIMITS.folderEntries);
    if (token && page.next === token) throw new LakeError("io", "the store repeats a page of the listing");
    // Each service lists in the order of names.
    token = to !== undefined && page.entries.some(({ name }) => name > prefix + to) ? undefined : page.next;
  }
  return [...found.values()];
}

/** Puts one small file twice. A store that takes the second would let commits overwrite each other. */
async function checkConditions({ bucket, call, key }: Reached): Promise<void> {
  const put = (): Promise<boolean> => bucket.put(call, key, new Uint8Array(1), true);
  try {
    await put();
    if (!(await put())) return;
  } finally {
    await bucket.delete(call, key).catch(() => {});
  }
  throw unsupported(
    "this store ignores conditional puts, so a commit could overwrite another; write through a catalog",
  );
}

async function putIfAbsent(reached: Reached, bytes: Uint8Array): Promise<boolean> {
  let mayBeWritten = false;
  const call: Call = (request) => reached.call(request, { onRepeat: () => (mayBeWritten = true) });
  try {
    if (await reached.bucket.put(call, reached.key, bytes, true)) return true;
    if (!mayBeWritten) return false;
    // What is in the way may be this very file, from an attempt whose reply was lost.
    const there = await readPart(reached, { offset: 0, length: bytes.length + 1 });
    if (!there) throw new LakeError("io", "the file was removed while it was being put", { retryable: true });
    return compareBytes(there.bytes, bytes) === 0;
  } catch (error) {
    // A refusal, such as of credentials that have just expired, would pass for proof that nothing was written.
    if (!mayBeWritten || !(error instanceof LakeError) || error.code === "aborted") throw error;
    throw new LakeError("io", `${error.reason}, and an earlier attempt may have been applied`, { retryable: true });
  }
}

/** S3, Google Cloud Storage or Azure, whichever `connect` speaks to. It serves only locations of the kind of `home`. */
export async function objectStorage(home: string, config: StorageConfig, connect: Connect): Promise<Storage> {
  const access = new BucketAccess(home, config, connect);
  const checked = new Set<string>();
  const part: NonNullable<Storage["readPart"]> = async (location, range, { signal }) =>
    readPart(await access.reach(location, signal), range);
  return {
    identity: (await access.reach(home, undefined)).endpoint,
    readPart: part,
    read: readThrough(part),
    list: async (location, options) => list(await access.reach(location, options.signal), options),

    async stat(location, { signal }) {
      const { bucket, call, key } = await access.reach(location, signal);
      return key === "" || key.endsWith("/") ? undefined : bucket.stat(call, key);
    },

    async create(location, { signal }) {
      const { bucket, call, key } = await reachFile(access, location, signal);
      return new PartWriter({
        put: (bytes) => bucket.put(call, key, bytes, false),
        startUpload: () => bucket.startUpload(call, key),
        cleanUp: (await access.reach(location, undefined)).call,
      });
    },

    async putIfAbsent(location, bytes, { signal }) {
      const reached = await reachFile(access, location, signal);
      if (!reached.bucket.isGenuine && !checked.has(reached.endpoint)) {
        await checkConditions(await access.reach(`${parentOf(location)}/.lakekit-${crypto.randomUUID()}.tmp`, signal));
        checked.add(reached.endpoint);
      }
      return putIfAbsent(reached, bytes);
    },

    async delete(location, { signal }) {
      const { bucket, call, key } = await reachFile(access, location, signal);
      await bucket.delete(call, key);
    },
  };
}

/** With no key, a request would make or remove the bucket itself. */
async function reachFile(access: BucketAccess, location: string, signal: AbortSignal | undefined): Promise<Reached> {
  const reached = await access.reach(location, signal);
  if (/^\/*$/.test(reached.key))
    throw new LakeError("invalid-argument", "this is a bucket, not a file", { file: location });
  return reached;
}
