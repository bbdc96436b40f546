const BLOCK_VALUES = 2 ** 16;
/** A block with more is a bitmap, which then takes at most 32 bytes for each. */
const MOST_LISTED = 256;

/** Positions in one file, which may come in any order. Its memory follows their number, and not the file's size. */
export class PositionSet {
  readonly #blocks: (number[] | Uint8Array | undefined)[] = [];

  has(position: number): boolean {
    const [block, low] = [this.#blocks[position >>> 16], position & 0xffff];
    return Array.isArray(block) ? block.includes(low) : ((block?.[low >>> 3] ?? 0) & (1 << (low & 7))) !== 0;
  }

  /** Tells whether it was new. */
  add(position: number): boolean {
    const high = position >>> 16;
    const low = position & 0xffff;
    const block = this.#blocks[high];
    if (block instanceof Uint8Array) {
      const before = block[low >>> 3]!;
      block[low >>> 3] = before | (1 << (low & 7));
      return block[low >>> 3] !== before;
    }
    if (block?.includes(low)) return false;
    if (!block) this.#blocks[high] = [low];
    else if (block.push(low) > MOST_LISTED) this.#blocks[high] = setBits(block, new Uint8Array(BLOCK_VALUES / 8));
    return true;
  }

  /** Sets their bits in a bitmap of whole blocks. */
  addTo(bits: Uint8Array): void {
    this.#blocks.forEach((block, high) => {
      const own = bits.subarray((high * BLOCK_VALUES) / 8);
      if (Array.isArray(block)) setBits(block, own);
      else for (let at = 0; at < block!.length; at++) own[at]! |= block![at]!;
    });
  }
}

function setBits(values: readonly number[], bits: Uint8Array): Uint8Array {
  for (const value of values) bits[value >>> 3]! |= 1 << (value & 7);
  return bits;
}
