import type { Arena, Region } from "./kernels/arena.ts";
import type { Heap } from "./kernels/heap.ts";
import type { Values } from "./values.ts";

const VECTOR_BYTES = 16;
/** Those that `gatherFixed` has a loop of its own for. */
const LANE_WIDTHS = [1, 2, 4, 8, VECTOR_BYTES];

/** Of some byte arrays. */
export interface Lengths {
  readonly longest: number;
  /** Whether all are that long, as flags and codes are. */
  readonly areEven: boolean;
}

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

  /**
   * Appends the chosen values of `from`. If they are byte arrays, `bytes` is at least their size, and `lengths` is what
   * is known of each that may be chosen.
   */
  gather(from: Values, indexes: number, count: number, bytes: number, lengths?: Lengths): void {
    const { kernels } = this.heap;
    if (this.width) {
      kernels.gatherFixed(from.data, this.width, indexes, count, this.reserveData(count * this.width));
    } else {
      const { longest = Infinity, areEven = false } = lengths ?? {};
      const [to, toOffsets] = [this.reserveData(bytes), this.reserveOffsets(count)];
      if (areEven && LANE_WIDTHS.includes(longest)) {
        kernels.gatherFixed(from.data, longest, indexes, count, to);
        kernels.evenOffsets(longest, count, toOffsets);
      } else {
        const gather = longest <= VECTOR_BYTES ? kernels.gatherShortBytes : kernels.gatherBytes;
        gather(from.offsets, from.data, indexes, count, toOffsets, this.data.address);
      }
    }
    this.count += count;
  }
}
