import { capacityFor, type Heap } from "./heap.ts";

/** A block of the heap that can grow, and so move. */
export class Region {
  address = 0;
  capacity = 0;
  readonly #heap: Heap;

  constructor(heap: Heap) {
    this.#heap = heap;
  }

  /** Makes room for `size` bytes, of which the first `keep` survive. Returns the address. */
  reserve(size: number, keep = 0): number {
    if (size <= this.capacity && this.address !== 0) return this.address;
    const capacity = capacityFor(Math.max(size, keep * 2));
    const address = this.#heap.allocate(capacity);
    if (keep > 0) this.#heap.bytes.copyWithin(address, this.address, this.address + keep);
    this.free();
    this.address = address;
    this.capacity = capacity;
    return address;
  }

  free(): void {
    if (this.address !== 0) this.#heap.free(this.address, this.capacity);
    this.address = this.capacity = 0;
  }
}

/** Blocks that are freed together. */
export class Arena {
  readonly heap: Heap;
  readonly #regions: Region[] = [];

  constructor(heap: Heap) {
    this.heap = heap;
  }

  get isEmpty(): boolean {
    return this.#regions.length === 0;
  }

  /** For `release`, which then frees only what was taken since. */
  get mark(): number {
    return this.#regions.length;
  }

  region(): Region {
    const region = new Region(this.heap);
    this.#regions.push(region);
    return region;
  }

  take(size: number): number {
    return this.region().reserve(size);
  }

  takeBits(count: number): number {
    return this.take(Math.ceil(count / 8));
  }

  copyIn(bytes: Uint8Array): number {
    const address = this.take(bytes.length);
    this.heap.bytes.set(bytes, address);
    return address;
  }

  /** Runs `work`, then frees what it took from this arena. */
  scoped<T>(work: () => T): T {
    const { mark } = this;
    try {
      return work();
    } finally {
      this.release(mark);
    }
  }

  release(keep = 0): void {
    while (this.#regions.length > keep) this.#regions.pop()!.free();
  }
}
