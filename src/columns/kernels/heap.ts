// The WebAssembly memory that the kernels work in. Growing it detaches every view, so code keeps addresses, not views.
import { corrupt, LakeError, unsupported } from "../../base/lake-error.ts";
import { checkLimit, LIMITS, MIB } from "../../base/limits.ts";
import type { Kernels } from "../../generated/kernels.ts";
import { Fault } from "./fault.ts";

/** Kernels work in whole vectors, and may touch this much past the end of any buffer. */
const SLACK = 128;
const PAGE = 65_536;

const FAULTS: Record<Fault, string> = {
  [Fault.Truncated]: "a page ends before its values do",
  [Fault.BadRun]: "a page holds an invalid run of levels or indexes",
  [Fault.BadDelta]: "a page's delta encoding is invalid",
  [Fault.BadLength]: "a value has the wrong length for its type",
  [Fault.OutOfRange]: "a value does not fit the column's type",
  [Fault.BadSnappy]: "the Snappy compressed data is damaged",
  [Fault.BadLz4]: "the LZ4 compressed data is damaged",
  [Fault.BadDeflate]: "the gzip or deflate compressed data is damaged",
  [Fault.BadZstd]: "the zstd compressed data is damaged",
  [Fault.ZstdDictionary]: "the zstd compressed data needs a dictionary",
  [Fault.ZstdChecksum]: "the zstd compressed data fails its checksum",
};

function fail(fault: Fault): never {
  throw (fault === Fault.ZstdDictionary ? unsupported : corrupt)(FAULTS[fault]);
}

/** Rounds up to a size class. There are four to each power of two, so at most a fifth of a block is wasted. */
export function capacityFor(size: number): number {
  checkLimit("the size of a decoding buffer", size, LIMITS.decoderMemoryBytes - SLACK);
  const step = 1 << Math.max(6, 29 - Math.clz32(size + SLACK));
  return Math.ceil((size + SLACK) / step) * step - SLACK;
}

/** An instance of the kernels and the allocator of its memory. An address is never 0, which means "none". */
export class Heap {
  readonly kernels: Kernels;
  /** Both views are replaced when the memory grows, so neither may be kept across an allocation. */
  bytes: Uint8Array;
  view: DataView;
  /** What has been built in it to be used again until it is reset, by the id of what that stands for. */
  readonly lasting = new Map<number, unknown>();
  #top = 0;
  readonly #free = new Map<number, number[]>();

  constructor(module: WebAssembly.Module) {
    this.kernels = new WebAssembly.Instance(module, { host: { fail } }).exports as unknown as Kernels;
    this.bytes = new Uint8Array(this.kernels.memory.buffer);
    this.view = new DataView(this.bytes.buffer);
    this.reset();
  }

  /** Frees everything. */
  reset(): void {
    this.#top = Math.ceil(this.kernels.heapBase() / PAGE) * PAGE;
    this.#free.clear();
    this.lasting.clear();
  }

  /** `capacity` comes from `capacityFor`. The block freed last is reused first, being the likeliest to be cached. */
  allocate(capacity: number): number {
    const reused = this.#free.get(capacity)?.pop();
    if (reused !== undefined) return reused;
    const address = this.#top;
    const end = address + capacity + SLACK;
    if (end > this.bytes.length) this.#grow(end);
    this.#top = end;
    return address;
  }

  free(address: number, capacity: number): void {
    const blocks = this.#free.get(capacity);
    if (blocks) blocks.push(address);
    else this.#free.set(capacity, [address]);
  }

  /** A view that is good until the next allocation. */
  at(address: number, length: number): Uint8Array {
    return this.bytes.subarray(address, address + length);
  }

  /** A copy with a buffer of its own. This constructor, unlike `slice`, does not zero the buffer first. */
  copyOut(address: number, length: number): Uint8Array<ArrayBuffer> {
    return new Uint8Array(this.at(address, length));
  }

  /** V8 copies out of shared memory a byte at a time unless both sides lie alike within a word, so this sees to it. */
  write(bytes: Uint8Array, address: number): void {
    const shift = bytes.buffer instanceof ArrayBuffer ? 0 : (bytes.byteOffset - address) & 7;
    this.bytes.set(bytes, address + shift);
    if (shift) this.bytes.copyWithin(address, address + shift, address + shift + bytes.length);
  }

  uint32(address: number): number {
    return this.view.getUint32(address, true);
  }

  setUint32(address: number, value: number): void {
    this.view.setUint32(address, value, true);
  }

  #grow(end: number): void {
    checkLimit("the memory needed to decode the selected columns", end, LIMITS.decoderMemoryBytes);
    const wanted = Math.min(end + Math.min(end, 16 * MIB), LIMITS.decoderMemoryBytes);
    try {
      this.kernels.memory.grow(Math.ceil((wanted - this.bytes.length) / PAGE));
    } catch (cause) {
      throw new LakeError("limit-exceeded", "out of memory while decoding; use fewer threads or columns", { cause });
    }
    this.bytes = new Uint8Array(this.kernels.memory.buffer);
    this.view = new DataView(this.bytes.buffer);
  }
}
