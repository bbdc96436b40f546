import { corrupt, LakeError } from "../../base/lake-error.ts";
import { MIB } from "../../base/limits.ts";
import { isPauseDue, pause } from "../../base/pause.ts";
import type { LocalFile } from "../../base/platform/platform.ts";
import type { Heap } from "../../columns/kernels/heap.ts";
import type { ByteRange, ByteRequest, Decoding } from "../../files/reader/decoding.ts";
import { storageError } from "../../storage/checked-storage.ts";
import { fileSystem, localPath } from "../../storage/local-storage.ts";
import type { FileVersion, Host } from "./job.ts";
import { MERGE_GAP } from "./read-ahead.ts";

/** The most that is fetched ahead of one column. */
const WINDOW_BYTES = 4 * MIB;

/** Supplies the bytes that decoders ask for. */
export abstract class FileInput {
  bytesRead = 0;
  /** Whether it runs on the calling thread, and so makes way between pages. */
  pauses = false;
  abstract readonly version: FileVersion;
  /** Whether many small reads are cheap. */
  abstract readonly isLocal: boolean;
  protected readonly heap: Heap;

  constructor(heap: Heap) {
    this.heap = heap;
  }

  protected abstract supply(request: ByteRequest): Uint8Array | Promise<Uint8Array>;

  /** Announces ranges that will be read from start to end, in place of those announced before. */
  expect(_ranges: readonly ByteRange[], _areIndexes = false): void {}

  close(): void {}

  async run<T>(decoding: Decoding<T>): Promise<T> {
    for (let step = decoding.next(); ; ) {
      if (this.pauses && isPauseDue()) await pause();
      if (step.done) return step.value;
      const bytes = this.supply(step.value);
      step = decoding.next(bytes instanceof Promise ? await bytes : bytes);
    }
  }
}

/** Reads pages straight into the heap. */
class LocalInput extends FileInput {
  readonly version: FileVersion;
  readonly isLocal = true;
  readonly #name: string;
  readonly #file: LocalFile;

  constructor(name: string, heap: Heap) {
    super(heap);
    this.#name = name;
    try {
      this.#file = fileSystem().open(localPath(name));
    } catch (error) {
      throw storageError(error, name);
    }
    this.version = { size: this.#file.size, etag: this.#file.etag };
  }

  protected supply({ offset, length, address }: ByteRequest): Uint8Array {
    const target = address ? this.heap.at(address, length) : new Uint8Array(length);
    try {
      if (this.#file.read(target, offset) < length) throw corrupt("the file was truncated while it was being read");
    } catch (error) {
      throw storageError(error, this.#name);
    }
    this.bytesRead += length;
    return target;
  }

  override close(): void {
    this.#file.close();
  }
}

/** One expected range, and the stretch of it that has been asked for. */
interface Window {
  readonly from: number;
  readonly to: number;
  readonly isIndex: boolean;
  start: number;
  end: number;
  bytes: Uint8Array | Promise<Uint8Array>;
}

/** Asks the host, a window of each expected range at a time and all ranges at once. */
class HostInput extends FileInput {
  readonly version: FileVersion;
  readonly isLocal = false;
  readonly #name: string;
  readonly #host: Host;
  #windows: Window[] = [];

  constructor(name: string, version: FileVersion, host: Host, heap: Heap) {
    super(heap);
    this.#name = name;
    this.version = version;
    this.#host = host;
  }

  #fetch(offset: number, length: number, isIndex: boolean): Promise<Uint8Array> {
    this.bytesRead += length;
    return this.#host.read(this.#name, offset, length, isIndex);
  }

  #slide(window: Window, start: number, atLeast: number): Window {
    window.start = start;
    window.end = Math.max(atLeast, Math.min(window.to, start + WINDOW_BYTES));
    const fetching = this.#fetch(start, window.end - start, window.isIndex);
    window.bytes = fetching;
    fetching.then(
      (bytes) => {
        if (window.bytes === fetching) window.bytes = bytes;
      },
      // A range that turns out not to be needed may fail unseen.
      () => {},
    );
    return window;
  }

  override expect(ranges: readonly ByteRange[], isIndex = false): void {
    if (ranges.length === 0) return;
    const merged: { from: number; to: number }[] = [];
    for (const { offset, length } of ranges.toSorted((left, right) => left.offset - right.offset)) {
      const to = Math.min(offset + length, this.version.size);
      const last = merged.at(-1);
      // Columns are read side by side, so two share a window only if it holds both whole.
      if (last && offset - last.to <= MERGE_GAP && to - last.from <= WINDOW_BYTES) last.to = Math.max(last.to, to);
      else if (to > offset) merged.push({ from: offset, to });
    }
    this.#windows = merged.map(({ from, to }) => {
      const held = this.#windows.find((window) => window.start <= from && from < window.end && to <= window.to);
      return held ?? this.#slide({ from, to, isIndex, start: 0, end: 0, bytes: new Uint8Array() }, from, 0);
    });
  }

  protected supply({ offset, length, address }: ByteRequest): Uint8Array | Promise<Uint8Array> {
    const end = offset + length;
    let window = this.#windows.find((held) => held.start <= offset && end <= held.end);
    if (!window) {
      const expected = this.#windows.findLast(({ from, to }) => from <= offset && offset < to);
      window = expected && this.#slide(expected, offset, end);
    }
    const start = offset - (window?.start ?? offset);
    const deliver = (bytes: Uint8Array): Uint8Array => {
      const wanted = bytes.subarray(start, start + length);
      if (address) this.heap.bytes.set(wanted, address);
      return wanted;
    };
    // Rows are announced first, so what comes unannounced is a footer, an index, a bloom filter or a dictionary.
    const bytes = window?.bytes ?? this.#fetch(offset, length, true);
    return bytes instanceof Promise ? bytes.then(deliver) : deliver(bytes);
  }
}

/** Opens a file, which must still be the `known` version if an earlier job saw one. */
export async function openInput(
  name: string,
  known: FileVersion | undefined,
  host: Host,
  isLocal: boolean,
  heap: Heap,
): Promise<FileInput> {
  const input = isLocal
    ? new LocalInput(name, heap)
    : new HostInput(name, known ?? (await host.stat(name)), host, heap);
  if (!known || known.etag === input.version.etag) return input;
  input.close();
  throw new LakeError("io", "the file changed while it was being read", { file: name, retryable: true });
}
