import type { BatchBudget } from "../../columns/batch-budget.ts";
import type { Arena } from "../../columns/kernels/arena.ts";
import { type Lengths, ValueBuffer } from "../../columns/value-buffer.ts";
import { dataSizeOf, type Values } from "../../columns/values.ts";
import type { Levels } from "./file-node.ts";

/** A chunk's dictionary, in physical values. */
export interface Dictionary extends Lengths {
  readonly values: Values;
}

export function dictionaryOf(values: Values, arena: Arena): Dictionary {
  const longest = values.width || arena.heap.kernels.longestValue(values.offsets, values.count);
  return { values, longest, areEven: dataSizeOf(values, arena) === longest * values.count };
}

/** Below this, reserving room for the longest value each time is cheaper than measuring. */
const SHORT_VALUE = 32;

/** Appends dictionary entries, charging their size before it is taken. */
export function gatherEntries(
  from: Values,
  lengths: Lengths,
  indexes: number,
  count: number,
  into: ValueBuffer,
  budget: BatchBudget,
): void {
  if (from.width) {
    into.gather(from, indexes, count, 0);
    return;
  }
  const { longest } = lengths;
  const bound = longest <= SHORT_VALUE ? count * longest : into.heap.kernels.measureBytes(from.offsets, indexes, count);
  const before = into.size;
  if (longest > SHORT_VALUE) budget.expect(bound);
  into.gather(from, indexes, count, bound, lengths);
  budget.charge(into.size - before);
}

/**
 * One leaf's share of a batch, as Parquet has it: levels, and the values that are not null. Values stay dictionary
 * indexes as long as they all are, so that a filter tests each entry once and only surviving rows are looked up.
 */
export class LeafBatch {
  readonly maxDefinition: number;
  readonly maxRepetition: number;
  rows = 0;
  /** How many levels. */
  count = 0;
  /** Empty while every level is the highest, as in a column without nulls. */
  readonly definitions: ValueBuffer;
  readonly repetitions: ValueBuffer;
  /** Set while the values are in `indexes`. */
  dictionary: Dictionary | undefined;
  readonly indexes: ValueBuffer;
  values: ValueBuffer;
  #spare: ValueBuffer;

  constructor(levels: Levels, width: number, arena: Arena) {
    this.maxDefinition = levels.definition;
    this.maxRepetition = levels.repetition;
    this.definitions = new ValueBuffer(arena, 1);
    this.repetitions = new ValueBuffer(arena, 1);
    this.indexes = new ValueBuffer(arena, 4);
    this.values = new ValueBuffer(arena, width);
    this.#spare = new ValueBuffer(arena, width);
  }

  get allDefined(): boolean {
    return this.definitions.count === 0;
  }

  clear(): void {
    this.rows =
      this.count =
      this.definitions.count =
      this.repetitions.count =
      this.indexes.count =
      this.values.count =
        0;
    this.dictionary = undefined;
  }

  /** `definitions` is 0 for levels that are all the highest. */
  appendLevels(definitions: number, repetitions: number, count: number): void {
    if (repetitions) appendBytes(this.repetitions, repetitions, count);
    if (definitions) {
      fillBytes(this.definitions, this.maxDefinition, this.count - this.definitions.count);
      appendBytes(this.definitions, definitions, count);
    } else if (!this.allDefined) {
      fillBytes(this.definitions, this.maxDefinition, count);
    }
    this.count += count;
  }

  /** Looks up the indexes so far, for a chunk whose writer gave up on its dictionary. */
  materialise(budget: BatchBudget): void {
    const { dictionary, indexes } = this;
    if (dictionary)
      gatherEntries(dictionary.values, dictionary, indexes.data.address, indexes.count, this.values, budget);
    indexes.count = 0;
    this.dictionary = undefined;
  }

  /** A bitmap of the levels whose definition is at least `definition`. */
  markDefined(definition: number, arena: Arena): number {
    const bits = arena.takeBits(this.count);
    const { kernels } = arena.heap;
    if (this.allDefined) kernels.fillBits(bits, this.count, true);
    else kernels.markLevels(this.definitions.data.address, this.count, definition, 255, bits);
    return bits;
  }

  /** A bitmap of the levels whose repetition is at most `repetition`. */
  markStarts(repetition: number, arena: Arena): number {
    const bits = arena.takeBits(this.count);
    arena.heap.kernels.markLevels(this.repetitions.data.address, this.count, 0, repetition, bits);
    return bits;
  }

  /** A bitmap of the levels that are slots of a node above or at this leaf, or 0 if all are. */
  markSlots({ slot, repetition }: Levels, arena: Arena): number {
    const starts = repetition < this.maxRepetition ? this.markStarts(repetition, arena) : 0;
    if (slot === 0 || this.allDefined) return starts;
    const bits = this.markDefined(slot, arena);
    if (starts) arena.heap.kernels.andBits(bits, starts, this.count);
    return bits;
  }

  /** A bitmap with a bit for each of `slots`, set where the definition is at least `definition`. */
  markPresent(slots: number, definition: number, arena: Arena): number {
    const bits = this.markDefined(definition, arena);
    // Extracting only ever moves bits down, so it can be done in place.
    if (slots) arena.heap.kernels.extractBits(bits, slots, this.count, bits);
    return bits;
  }

  /** Drops the rows that `selection` leaves out. */
  keep(selection: RowMask, arena: Arena): void {
    if (selection.count === this.rows) return;
    const { kernels } = arena.heap;
    let levels = selection;
    if (this.maxRepetition > 0) {
      const bits = arena.takeBits(this.count);
      kernels.repeatBits(selection.bits, this.markStarts(0, arena), this.count, bits);
      levels = rowMask(bits, this.count, arena);
      compact(this.repetitions, levels);
    }
    let values = levels;
    if (!this.allDefined) {
      const bits = arena.takeBits(this.count);
      values = rowMask(
        bits,
        kernels.extractBits(levels.bits, this.markDefined(this.maxDefinition, arena), this.count, bits),
        arena,
      );
      compact(this.definitions, levels);
    }
    if (this.dictionary) compact(this.indexes, values);
    else if (this.values.width && this.values.count > 0) compact(this.values, values);
    else if (this.values.count > 0) {
      this.#spare.count = 0;
      this.#spare.gather(this.values.values, values.indexes, values.count, this.values.size);
      [this.values, this.#spare] = [this.#spare, this.values];
    }
    this.rows = selection.count;
    this.count = levels.count;
  }
}

/** Chosen rows, both as a bitmap and as a list of their indexes. */
export interface RowMask {
  readonly bits: number;
  readonly indexes: number;
  readonly count: number;
}

export function rowMask(bits: number, length: number, arena: Arena): RowMask {
  const indexes = arena.take(length * 4);
  return { bits, indexes, count: arena.heap.kernels.selectBits(bits, length, indexes) };
}

function compact(buffer: ValueBuffer, { indexes, count }: RowMask): void {
  const { address } = buffer.data;
  buffer.heap.kernels.gatherFixed(address, buffer.width, indexes, count, address);
  buffer.count = count;
}

function appendBytes(buffer: ValueBuffer, from: number, count: number): void {
  const to = buffer.reserveData(count);
  buffer.heap.bytes.copyWithin(to, from, from + count);
  buffer.count += count;
}

function fillBytes(buffer: ValueBuffer, byte: number, count: number): void {
  const to = buffer.reserveData(count);
  buffer.heap.bytes.fill(byte, to, to + count);
  buffer.count += count;
}
