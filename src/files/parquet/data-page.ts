import { corrupt, unsupported } from "../../base/lake-error.ts";
import type { BatchBudget } from "../../columns/batch-budget.ts";
import type { Arena } from "../../columns/kernels/arena.ts";
import type { LeafNode } from "../reader/file-node.ts";
import type { Dictionary, LeafBatch } from "../reader/leaf-batch.ts";
import { Encoding, isDictionaryEncoding, type PageHeader } from "./format.ts";
import type { PageBytes } from "./page-reader.ts";
import {
  createValueDecoder,
  type EncodedValues,
  HYBRID_STATE_BYTES,
  skipByDecoding,
  type ValueDecoder,
} from "./value-decoders.ts";

function indexDecoder({ start, end, arena }: EncodedValues, dictionary: Dictionary): ValueDecoder {
  const { heap } = arena;
  const state = arena.take(HYBRID_STATE_BYTES);
  heap.kernels.startHybrid(state, start + 1, end, start < end ? heap.bytes[start]! : 0);
  const decode = (to: number, count: number): void => {
    if (!heap.kernels.readHybridIndexes(state, to, count, dictionary.values.count)) {
      throw corrupt("a page refers to an entry that its dictionary does not have");
    }
  };
  return {
    skip: (count) => skipByDecoding(count, arena, decode),
    read(count, into) {
      decode(into.reserveData(count * 4), count);
      into.count += count;
    },
  };
}

/** A data page with its levels decoded, and a position in it. */
export class DataPage {
  /** Levels not yet read or skipped. */
  left: number;
  /** The address of the next level; 0 where the column has none, or every definition is the highest. */
  repetitions = 0;
  #definitions = 0;
  readonly #leaf: LeafNode;
  readonly #arena: Arena;
  readonly #encoding: Encoding;
  readonly #values: EncodedValues;
  readonly #dictionary: Dictionary | undefined;
  #decoder: ValueDecoder | undefined;
  /** Values are skipped only once a later one is needed, which it often is not. */
  #skipped = 0;

  /** `arena` lasts as long as the page. */
  constructor(leaf: LeafNode, header: PageHeader, bytes: PageBytes, dictionary: Dictionary | undefined, arena: Arena) {
    const { dataPage: v1, dataPageV2: v2 } = header;
    const { numValues, encoding } = (v2 ?? v1)!;
    const { repetition, definition } = leaf.levels;
    this.left = numValues;
    this.#leaf = leaf;
    this.#arena = arena;
    this.#encoding = encoding;
    this.#dictionary = isDictionaryEncoding(encoding) ? dictionary : undefined;

    let { start } = bytes;
    if (v2) {
      const middle = bytes.levels + v2.repetitionBytes;
      if (repetition) this.repetitions = this.#readHybridLevels(bytes.levels, middle, repetition, false);
      if (definition) this.#definitions = this.#readHybridLevels(middle, middle + v2.definitionBytes, definition, true);
    } else {
      if (repetition)
        [this.repetitions, start] = this.#readLevels(v1!.repetitionEncoding, start, bytes.end, repetition, false);
      if (definition)
        [this.#definitions, start] = this.#readLevels(v1!.definitionEncoding, start, bytes.end, definition, true);
    }
    this.#values = { start, end: bytes.end, capacity: numValues, arena };
  }

  /** A v1 page's levels, and the address behind them. */
  #readLevels(encoding: Encoding, from: number, end: number, highest: number, elide: boolean): [number, number] {
    const { heap } = this.#arena;
    const width = 32 - Math.clz32(highest);
    const packed = encoding === Encoding.BIT_PACKED;
    if (!packed && encoding !== Encoding.RLE) throw unsupported(`levels in the encoding ${encoding} are not supported`);
    const after = from + (packed ? Math.ceil((this.left * width) / 8) : 4 + heap.uint32(from));
    if (after > end) throw corrupt("a page's levels are longer than the page");
    if (!packed) return [this.#readHybridLevels(from + 4, after, highest, elide), after];
    const levels = this.#arena.take(this.left);
    checkLevels(heap.kernels.unpackLegacyLevels(from, levels, this.left, width), highest);
    return [levels, after];
  }

  /** With `elide`, gives 0 for levels that are all the highest. */
  #readHybridLevels(from: number, end: number, highest: number, elide: boolean): number {
    const { kernels } = this.#arena.heap;
    const state = this.#arena.take(HYBRID_STATE_BYTES);
    kernels.startHybrid(state, from, end, 32 - Math.clz32(highest));
    if (elide && kernels.isHybridRun(state, this.left, highest)) return 0;
    const levels = this.#arena.take(this.left);
    checkLevels(kernels.readHybridBytes(state, levels, this.left), highest);
    return levels;
  }

  /** Steps over `count` levels, and returns how many of them have a value. */
  #advance(count: number): number {
    const definitions = this.#definitions;
    this.left -= count;
    if (this.repetitions) this.repetitions += count;
    if (!definitions) return count;
    this.#definitions += count;
    return this.#arena.heap.kernels.countLevel(definitions, count, this.#leaf.levels.definition);
  }

  skip(count: number): void {
    this.#skipped += this.#advance(count);
  }

  readLevels(count: number, batch: LeafBatch): void {
    batch.appendLevels(this.#definitions, this.repetitions, count);
    this.skip(count);
  }

  read(count: number, batch: LeafBatch, budget: BatchBudget): void {
    batch.appendLevels(this.#definitions, this.repetitions, count);
    const present = this.#advance(count);
    if (present === 0) return;
    const dictionary = this.#dictionary;
    if (!dictionary && isDictionaryEncoding(this.#encoding))
      throw corrupt("a page needs a dictionary, but there is none");
    this.#decoder ??= dictionary
      ? indexDecoder(this.#values, dictionary)
      : createValueDecoder(this.#encoding, this.#leaf, this.#values);
    this.#decoder.skip(this.#skipped);
    this.#skipped = 0;
    if (dictionary) batch.dictionary = dictionary;
    else batch.materialise(budget);
    this.#decoder.read(present, dictionary ? batch.indexes : batch.values, budget);
    if (batch.values.count > 0) batch.materialise(budget);
  }
}

function checkLevels(largest: number, highest: number): void {
  if (largest > highest) throw corrupt(`a page holds the level ${largest}, but the column's highest is ${highest}`);
}
