import type { Arena, Region } from "./kernels/arena.ts";
import type { Heap } from "./kernels/heap.ts";
import type { Values } from "./values.ts";

/** Values that decoders append to. */
export class ValueBuffer {
  count = 0;
  readonly heap: Heap;
  /** 0 for byte arrays. */
  readonly width: number;
  readonly data: Region;
  readonly #offsets: Region;

  constructor(arena: Arena, width: number) {
    this.heap = arena.heap;
    this.width = width;
    this.data = arena.region();
    this.#offsets = arena.region();
  }

  /** Bytes of data so far. */
  get size(): number {
    if (this.width || this.count === 0) return this.count * this.width;
    return this.heap.uint32(this.#offsets.address + this.count * 4);
  }

  get values(): Values {
    const offsets = this.width ? 0 : this.reserveOffsets(0) - this.count * 4;
    return { count: this.count, data: this.reserveData(0) - this.size, width: this.width, offsets };
  }

  /** Makes room for more data, and for the one empty value that nulls are gathered from. Returns where it goes. */
  reserveData(bytes: number): number {
    const { size } = this;
    return this.data.reserve(size + bytes + this.width, size) + size;
  }

  /** Makes room for `count` more offsets. Returns the address of the last one so far. */
  reserveOffsets(count: number): number {
    const used = this.count * 4;
    const address = this.#offsets.reserve(used + 4 + count * 4, this.count && used + 4);
    this.heap.setUint32(address, 0);
    return address + used;
  }

  /** Appends the chosen values of `from`. `bytes` is at least their size if they are byte arrays. */
  gather(from: Values, indexes: number, count: number, bytes: number): void {
    const { kernels } = this.heap;
    if (this.width) {
      kernels.gatherFixed(from.data, this.width, indexes, count, this.reserveData(count * this.width));
    } else {
      this.reserveData(bytes);
      kernels.gatherBytes(from.offsets, from.data, indexes, count, this.reserveOffsets(count), this.data.address);
    }
    this.count += count;
  }
}
