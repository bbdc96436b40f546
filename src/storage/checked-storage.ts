import { concatBytes, decodeUtf8 } from "../base/bytes.ts";
import { abortError, corrupt, inFile, LakeError, messageOf, unlessMissing, unsupported } from "../base/lake-error.ts";
import { checkLimit, LIMITS, MIB } from "../base/limits.ts";
import { onAbort } from "../base/on-abort.ts";
import { startTrace, type TraceEvent, traceOf, traceUnder } from "../base/trace.ts";
import { localStorage } from "./local-storage.ts";
import type { Cacheable, KnownFiles } from "./metadata-cache.ts";
import type { FilePart, FileRange, FileStatus, FileWriter, FolderEntry, Storage } from "./storage.ts";

const FIRST_READ_BYTES = 16 * MIB;
const HINT_BYTES = MIB;
const TRANSIENT = new Set(["EAGAIN", "EBUSY", "EMFILE", "ENFILE", "ETIMEDOUT", "ECONNRESET", "EPIPE"]);

/** One call of a store, on the tracing channel `lakekit.request`. The store's own retries are within it. */
export interface RequestEvent extends TraceEvent {
  readonly method: "stat" | "read" | "list" | "create" | "write" | "close" | "putIfAbsent" | "delete";
  readonly location: string;
  /** Written, or at the end read. */
  bytes: number | undefined;
}

/** What a file cannot be, if the call fails. */
const VERBS: Record<RequestEvent["method"], string> = {
  stat: "read",
  read: "read",
  list: "read",
  create: "written",
  write: "written",
  close: "written",
  putIfAbsent: "written",
  delete: "removed",
};

function bytesIn(answer: unknown): number | undefined {
  return (ArrayBuffer.isView(answer) ? answer : (answer as Partial<FilePart> | undefined)?.bytes)?.byteLength;
}

export function missing(file: string, cause?: unknown): LakeError {
  return new LakeError("not-found", "the file is missing; it may have been removed, or not copied with the table", {
    file,
    cause,
  });
}

export function changed(file: string): LakeError {
  return new LakeError("io", "the file changed while it was being read", { file, retryable: true });
}

/** The offset and length of what a file of this size has of a range. */
function within(range: FileRange, size: number): [offset: number, length: number] {
  if ("last" in range) return [Math.max(0, size - range.last), Math.min(range.last, size)];
  return [range.offset, Math.max(0, Math.min(range.length, size - range.offset))];
}

export function sortByName(entries: readonly FolderEntry[]): FolderEntry[] {
  return entries.toSorted((left, right) => (left.name < right.name ? -1 : Number(left.name > right.name)));
}

/** A store of the user's own may slip, and the file is not to blame for that. */
function checkAnswer(isRight: boolean, expected: string, file: string): void {
  if (!isRight) throw new LakeError("io", `the store did not answer with ${expected}`, { file });
}

function checkStatus(status: FileStatus, file: string): FileStatus {
  checkAnswer(Number.isSafeInteger(status?.size) && status.size >= 0, "the file's size, as a number", file);
  return status;
}

function checkLength(bytes: Uint8Array, length: number, file: string): Uint8Array {
  checkAnswer(ArrayBuffer.isView(bytes) && bytes.length === bytes.byteLength, "a Uint8Array", file);
  if (bytes.length !== length)
    throw corrupt(`expected ${length} bytes but got ${bytes.length}; the file may be truncated`, file);
  // A Buffer's `slice` does not copy, so it must not pass for a Uint8Array.
  return new Uint8Array(bytes.buffer, bytes.byteOffset, length);
}

export function storageError(cause: unknown, file: string, verb = "read"): LakeError {
  if (cause instanceof LakeError) return inFile(cause, file);
  const { code = "", retryable } = (cause ?? {}) as { code?: string; retryable?: boolean };
  if (code === "ENOENT" && verb === "read") return missing(file, cause);
  return new LakeError("io", `cannot be ${verb} (${messageOf(cause)})`, {
    file,
    cause,
    retryable: retryable ?? TRANSIENT.has(code),
  });
}

/** A `Storage` as the rest of lakekit uses it: answers checked, errors named, bytes counted. */
export class CheckedStorage {
  readonly storage: Storage;
  readonly signal: AbortSignal | undefined;
  bytesRead = 0;
  readonly #known: KnownFiles | undefined;

  /** With `known`, it must be used only for files that never change. It then caches, and shares reads with its like. */
  constructor(storage: Storage, signal?: AbortSignal, known?: KnownFiles) {
    this.storage = storage;
    this.signal = signal;
    this.#known = known;
  }

  /** Whether any thread can read the files by itself. */
  get isLocal(): boolean {
    return this.storage === localStorage;
  }

  /** Whether each call is slow, so that it pays to ask for more, and sooner, than is certainly needed. */
  get isRemote(): boolean {
    return this.storage.readPart !== undefined;
  }

  get canList(): boolean {
    return this.storage.list !== undefined;
  }

  async find(file: string): Promise<FileStatus | undefined> {
    const status = await this.#call("stat", file, () => this.storage.stat(file, { signal: this.signal }));
    return status ? checkStatus(status, file) : undefined;
  }

  async stat(file: string): Promise<FileStatus> {
    const status = await this.find(file);
    if (!status) throw missing(file);
    return status;
  }

  get isCaching(): boolean {
    return this.#known !== undefined;
  }

  /** From the metadata cache, if this store uses it. */
  cached<T>(wanted: Cacheable<T>): Promise<T> {
    return this.#known ? this.#known.get(this, wanted) : wanted.load();
  }

  /** The status of a file that these credentials may read. Only a read proves that: S3 answers HEAD without the KMS key. */
  async knownStatus(file: string): Promise<FileStatus> {
    if (!this.isRemote) return this.stat(file);
    return this.#known?.watch(file) ?? (await this.readPart(file, { offset: 0, length: 1 })).status;
  }

  /** With `known`, a remote file must still be that version. */
  async read(file: string, offset: number, length: number, known?: FileStatus): Promise<Uint8Array> {
    if (length === 0) return new Uint8Array();
    if (known && this.isRemote) {
      const { bytes } = await this.readPart(file, { offset, length }, known);
      return checkLength(bytes, length, file);
    }
    const bytes = await this.#call("read", file, () =>
      this.storage.read(file, offset, length, { signal: this.signal }),
    );
    this.bytesRead += length;
    return checkLength(bytes, length, file);
  }

  /** A file's status, and as much of the range as it has. */
  async findPart(file: string, range: FileRange): Promise<FilePart | undefined> {
    if (!this.storage.readPart) {
      const status = await this.find(file);
      // The file may be deleted between the two requests.
      const bytes = status && (await this.read(file, ...within(range, status.size)).catch(unlessMissing));
      return bytes && { status: status!, bytes };
    }
    const part = await (this.#known
      ? this.#known.calls.join(JSON.stringify([file, range]), this.signal, (signal) =>
          new CheckedStorage(this.storage, traceUnder(signal, traceOf(this.signal))).findPart(file, range),
        )
      : this.#call("read", file, () => this.storage.readPart!(file, range, { signal: this.signal })));
    if (!part) return undefined;
    const status = checkStatus(part.status, file);
    const bytes = checkLength(part.bytes, within(range, status.size)[1], file);
    this.bytesRead += bytes.length;
    this.#known?.note(file, status);
    return { status, bytes };
  }

  async readPart(file: string, range: FileRange, known?: FileStatus): Promise<FilePart> {
    const part = await this.findPart(file, range);
    if (!part) throw missing(file);
    const { size, etag } = part.status;
    if (known && (size !== known.size || (etag && known.etag && etag !== known.etag))) throw changed(file);
    return part;
  }

  /** A whole metadata file. */
  async readAll(file: string): Promise<Uint8Array> {
    const { status, bytes } = this.isRemote
      ? await this.readPart(file, { offset: 0, length: FIRST_READ_BYTES })
      : { status: await this.stat(file), bytes: new Uint8Array() };
    checkLimit("the size of a metadata file", status.size, LIMITS.metadataBytes, file);
    if (bytes.length === status.size) return bytes;
    const rest = await this.read(file, bytes.length, status.size - bytes.length, status);
    return bytes.length === 0 ? rest : concatBytes([bytes, rest]);
  }

  /** A small file that only tells where to look. */
  async readHint(file: string): Promise<string | undefined> {
    const part = await this.findPart(file, { offset: 0, length: HINT_BYTES });
    return part && decodeUtf8(part.bytes).trim();
  }

  /** The same store for calls that must finish whatever becomes of the operation, to which they still belong. */
  uncancelled(): CheckedStorage {
    const parent = traceOf(this.signal);
    return new CheckedStorage(this.storage, parent && traceUnder(new AbortController().signal, parent));
  }

  /** Runs `look` with a store whose unfinished calls are cancelled when it ends, so that it can guess ahead. */
  async speculate<T>(look: (store: CheckedStorage) => Promise<T>): Promise<T> {
    const { signal } = this;
    if (signal?.aborted) throw abortError(signal);
    const controller = new AbortController();
    const stopListening = signal && onAbort(signal, () => controller.abort(abortError(signal)));
    const store = new CheckedStorage(this.storage, traceUnder(controller.signal, traceOf(signal)));
    try {
      return await look(store);
    } finally {
      stopListening?.();
      controller.abort();
      this.bytesRead += store.bytesRead;
    }
  }

  /** Sorted by name. */
  async list(folder: string, from?: string, to?: string): Promise<FolderEntry[]> {
    if (!this.storage.list) throw unsupported("this store cannot list folders", folder);
    const entries = await this.#call("list", folder, () =>
      this.storage.list!(folder, { signal: this.signal, from, to }),
    );
    const isListing = Array.isArray(entries) && entries.every((entry) => typeof entry?.name === "string");
    checkAnswer(isListing, "an array of entries that have names", folder);
    return sortByName(entries);
  }

  async create(file: string): Promise<FileWriter> {
    const create = this.#method("create", file);
    const writer = await this.#call("create", file, () => create(file, { signal: this.signal }));
    return {
      write: (chunk) => this.#call("write", file, () => writer.write(chunk), chunk.length),
      close: () => this.#call("close", file, () => writer.close()),
      // It runs while another failure is on its way up, and must not hide that one.
      abort: () => writer.abort().catch(() => {}),
    };
  }

  async writeAll(file: string, bytes: Uint8Array): Promise<void> {
    const writer = await this.create(file);
    try {
      await writer.write(bytes);
      await writer.close();
    } catch (error) {
      await writer.abort();
      throw error;
    }
  }

  async putIfAbsent(file: string, bytes: Uint8Array): Promise<boolean> {
    const put = this.#method("putIfAbsent", file);
    return this.#call("putIfAbsent", file, () => put(file, bytes, { signal: this.signal }), bytes.length);
  }

  async delete(file: string): Promise<void> {
    const remove = this.#method("delete", file);
    return this.#call("delete", file, () => remove(file, { signal: this.signal }));
  }

  #method<Name extends "create" | "putIfAbsent" | "delete">(name: Name, file: string): NonNullable<Storage[Name]> {
    const method = this.storage[name];
    if (method) return method.bind(this.storage) as NonNullable<Storage[Name]>;
    throw unsupported(
      name === "putIfAbsent" && this.storage.create
        ? "this store has no conditional put, so a commit could overwrite another; write through a catalog"
        : "this store is read-only",
      file,
    );
  }

  /** `bytes` is how many it writes. */
  async #call<T>(method: RequestEvent["method"], file: string, call: () => Promise<T>, bytes?: number): Promise<T> {
    if (this.signal?.aborted) throw abortError(this.signal);
    const trace = startTrace("request", this.signal, () => ({ method, location: file, bytes }));
    try {
      const answer = await call();
      if (trace && VERBS[method] === "read") trace.event.bytes = bytesIn(answer);
      return answer;
    } catch (cause) {
      const error = this.signal?.aborted ? abortError(this.signal) : storageError(cause, file, VERBS[method]);
      if (trace) trace.event.error = error;
      throw error;
    } finally {
      trace?.end();
    }
  }
}
