// A column chunk's bloom filter. It is filled at its largest size, and then folded in half for as long as it stays sparse
// enough, so its size follows the number of distinct values without anyone counting them.

import { LIMITS } from "../../../base/limits.ts";
import type { Arena } from "../../../columns/kernels/arena.ts";
import type { Values } from "../../../columns/values.ts";
import { ByteWriter } from "../../codecs/byte-writer.ts";
import { bloomFilterHeader } from "../format.ts";

export interface BloomSettings {
  /** The share of absent values that it may let pass. */
  readonly falsePositives: number;
  readonly mostBytes: number;
}

const [BLOCK_WORDS, BLOCK_BYTES] = [8, 32];

/** An absent value passes if the one bit that it has in each word of its block is set. */
function falsePositivesOf(words: Int32Array): number {
  let sum = 0;
  for (let block = 0; block < words.length; block += BLOCK_WORDS) {
    let chance = 1;
    for (let at = block; at < block + BLOCK_WORDS; at++) {
      let set = 0;
      for (let word = words[at]!; word !== 0; word &= word - 1) set++;
      chance *= set / 32;
    }
    sum += chance;
  }
  return sum / (words.length / BLOCK_WORDS);
}

/** A hash's block is a fraction of their number, so two neighbours become one. */
function folded(words: Int32Array): Int32Array {
  return new Int32Array(words.length / 2).map((_, at) => {
    const first = at + BLOCK_WORDS * Math.floor(at / BLOCK_WORDS);
    return words[first]! | words[first + BLOCK_WORDS]!;
  });
}

export class BloomWriter {
  readonly #settings: BloomSettings;
  readonly #arena: Arena;
  readonly #bytes: number;
  readonly #address: number;

  constructor(settings: BloomSettings, arena: Arena) {
    this.#settings = settings;
    this.#arena = arena;
    this.#bytes = 2 ** Math.floor(Math.log2(Math.max(BLOCK_BYTES, Math.min(settings.mostBytes, LIMITS.indexBytes))));
    this.#address = arena.take(this.#bytes);
    arena.heap.bytes.fill(0, this.#address, this.#address + this.#bytes);
  }

  /** Physical values. */
  add({ data, offsets, width, count }: Values): void {
    const hashes = this.#arena.take(count * 8);
    this.#arena.heap.kernels.hashForBloom(data, offsets, width, count, hashes);
    this.#arena.heap.kernels.addToBloom(hashes, count, this.#address, this.#bytes / BLOCK_BYTES);
  }

  /** With its header. */
  finish(): Uint8Array {
    let words: Int32Array = new Int32Array(this.#arena.heap.copyOut(this.#address, this.#bytes).buffer);
    while (words.length > BLOCK_WORDS) {
      const half = folded(words);
      if (falsePositivesOf(half) > this.#settings.falsePositives) break;
      words = half;
    }
    const [out, known] = [new ByteWriter(), { known: {} }];
    bloomFilterHeader.write(out, { numBytes: words.byteLength, algorithm: known, hash: known, compression: known });
    out.bytes(new Uint8Array(words.buffer));
    return out.written;
  }
}
