import { viewOf } from "../../base/bytes.ts";
import { corrupt, type LakeError } from "../../base/lake-error.ts";

export const COOKIE_WITHOUT_RUNS = 12_346;
export const COOKIE_WITH_RUNS = 12_347;
/** With run containers, fewer containers than this have no table of offsets. */
export const OFFSETS_THRESHOLD = 4;
export const LARGEST_ARRAY = 4096;
export const BLOCK_VALUES = 65_536;
export const BLOCK_BYTES = BLOCK_VALUES / 8;

interface Container {
  /** The upper 48 bits of its values, which a number holds exactly. */
  readonly block: number;
  readonly kind: "array" | "bitmap" | "runs";
  readonly start: number;
  /** How many values or runs it lists. */
  readonly items: number;
}

function damaged(reason: string): LakeError {
  return corrupt(`the Roaring bitmap is damaged: ${reason}`);
}

function countBits(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

/** Counts a container's values and finds its last, checking that they ascend. */
function survey({ kind, start, items }: Container, view: DataView): { count: number; last: number } {
  let count = 0;
  let last = -1;
  if (kind === "bitmap") {
    for (let at = 0; at < BLOCK_BYTES; at += 4) {
      const word = view.getUint32(start + at, true);
      count += countBits(word);
      if (word) last = at * 8 + 31 - Math.clz32(word);
    }
    return { count, last };
  }
  const stride = kind === "runs" ? 4 : 2;
  for (let at = start; at < start + items * stride; at += stride) {
    const first = view.getUint16(at, true);
    if (first <= last) throw damaged("a container's values do not ascend");
    last = kind === "runs" ? first + view.getUint16(at + 2, true) : first;
    count += last - first + 1;
  }
  if (last >= BLOCK_VALUES) throw damaged("a run leaves its container");
  return { count, last };
}

/** A set of 64-bit positions in Roaring's portable format, checked once and then read in place. It cannot be changed. */
export class RoaringBitmap {
  readonly cardinality: number = 0;
  /** -1 if it is empty. */
  readonly last: bigint = -1n;
  readonly #bytes: Uint8Array;
  readonly #view: DataView;
  readonly #containers: Container[] = [];

  /** It keeps `bytes`, which nothing else may hold. */
  constructor(bytes: Uint8Array) {
    const view = viewOf(bytes);
    this.#bytes = bytes;
    this.#view = view;
    let at = 0;
    const take = (length: number): number => {
      if (length > bytes.length - at) throw damaged("it is cut short");
      at += length;
      return at - length;
    };
    let lastLow = -1;
    for (let buckets = view.getBigUint64(take(8), true); buckets > 0n; buckets--) {
      const high = view.getInt32(take(4), true);
      const cookie = view.getUint32(take(4), true);
      const hasRuns = (cookie & 0xffff) === COOKIE_WITH_RUNS;
      if (high < 0 || (!hasRuns && cookie !== COOKIE_WITHOUT_RUNS)) throw damaged("a bucket's header is invalid");
      const count = hasRuns ? (cookie >>> 16) + 1 : view.getUint32(take(4), true);
      const runFlags = take(hasRuns ? Math.ceil(count / 8) : 0);
      const headers = take(count * 4);
      take(!hasRuns || count >= OFFSETS_THRESHOLD ? count * 4 : 0);
      for (let index = 0; index < count; index++) {
        const block = high * BLOCK_VALUES + view.getUint16(headers + index * 4, true);
        const declared = view.getUint16(headers + index * 4 + 2, true) + 1;
        if (block <= (this.#containers.at(-1)?.block ?? -1)) throw damaged("its containers are out of order");
        const isRuns = hasRuns && bytes[runFlags + (index >>> 3)]! & (1 << (index & 7));
        const kind = isRuns ? "runs" : declared > LARGEST_ARRAY ? "bitmap" : "array";
        const items = isRuns ? view.getUint16(take(2), true) : declared;
        const container = {
          block,
          kind,
          items,
          start: take({ runs: items * 4, array: items * 2, bitmap: BLOCK_BYTES }[kind]),
        } as const;
        const found = survey(container, view);
        if (found.count !== declared) throw damaged("a container's cardinality is wrong");
        this.#containers.push(container);
        this.cardinality += declared;
        lastLow = found.last;
      }
    }
    if (at !== bytes.length) throw damaged("bytes follow its last container");
    if (lastLow >= 0) this.last = (BigInt(this.#containers.at(-1)!.block) << 16n) | BigInt(lastLow);
  }

  /** A copy of it in the portable format. */
  toBytes(): Uint8Array {
    return this.#bytes.slice();
  }

  /** About the memory that it holds. */
  get byteLength(): number {
    return this.#bytes.buffer.byteLength + this.#containers.length * 64 + 256;
  }

  #paint({ kind, start, items }: Container, bits: Uint8Array): void {
    const view = this.#view;
    if (kind === "bitmap") bits.set(this.#bytes.subarray(start, start + BLOCK_BYTES));
    for (let index = 0; kind === "array" && index < items; index++) {
      const value = view.getUint16(start + index * 2, true);
      bits[value >>> 3]! |= 1 << (value & 7);
    }
    for (let index = 0; kind === "runs" && index < items; index++) {
      const first = view.getUint16(start + index * 4, true);
      const last = first + view.getUint16(start + index * 4 + 2, true);
      const [head, tail] = [(255 << (first & 7)) & 255, 255 >>> (7 - (last & 7))];
      bits.fill(255, (first >>> 3) + 1, last >>> 3);
      bits[first >>> 3]! |= first >>> 3 === last >>> 3 ? head & tail : head;
      if (first >>> 3 !== last >>> 3) bits[last >>> 3]! |= tail;
    }
  }

  /** A plain bitmap of `blocks` blocks of 65,536 positions. */
  toBits(firstBlock: number, blocks: number): Uint8Array {
    const bits = new Uint8Array(blocks * BLOCK_BYTES);
    for (const container of this.#containers) {
      const at = (container.block - firstBlock) * BLOCK_BYTES;
      if (at >= bits.length) break;
      if (at >= 0) this.#paint(container, bits.subarray(at, at + BLOCK_BYTES));
    }
    return bits;
  }

  /** Every position, ascending, as little-endian longs. */
  toLongs(): Uint8Array {
    const halves = new Uint32Array(this.cardinality * 2);
    const words = new Int32Array(BLOCK_BYTES / 4);
    let at = 0;
    for (const container of this.#containers) {
      const [low, high] = [(container.block % BLOCK_VALUES) * BLOCK_VALUES, Math.floor(container.block / BLOCK_VALUES)];
      this.#paint(container, new Uint8Array(words.fill(0).buffer));
      for (let index = 0; index < words.length; index++) {
        for (let word = words[index]!; word !== 0; word &= word - 1) {
          halves[at++] = low + index * 32 + 31 - Math.clz32(word & -word);
          halves[at++] = high;
        }
      }
    }
    return new Uint8Array(halves.buffer);
  }
}
