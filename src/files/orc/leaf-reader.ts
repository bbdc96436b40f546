import { corrupt, LakeError } from "../../base/lake-error.ts";
import { BatchBudget } from "../../columns/batch-budget.ts";
import { Arena } from "../../columns/kernels/arena.ts";
import type { LeafReader, ReadTarget, SliceStats } from "../reader/data-file.ts";
import type { Decoding } from "../reader/decoding.ts";
import type { LeafNode } from "../reader/file-node.ts";
import { LeafBatch } from "../reader/leaf-batch.ts";
import type { Positions } from "./byte-stream.ts";
import type { Message } from "./message.ts";
import type { RunReader } from "./run-reader.ts";
import type { OrcColumn } from "./schema.ts";
import type { Stripe } from "./stripe.ts";
import { openValues, type ValueReader } from "./value-readers.ts";

/** Rows are decoded so many at a time, so that their 64-bit numbers stay in the processor's cache. */
const STEP_ROWS = 8192;

/** The streams that shape one column on the way to the leaf. */
interface Shape {
  readonly id: number;
  readonly present: RunReader | undefined;
  readonly lengths: RunReader | undefined;
}

function positionsOf(entry: Message): Positions {
  const numbers = entry.numbers(1);
  return () => {
    if (numbers.length === 0) throw corrupt("an entry of the row index has too few positions");
    return numbers.shift()!;
  };
}

/** Reads a leaf with its own copies of its ancestors' streams, so that no leaf waits for another. */
export class OrcLeafReader implements LeafReader {
  readonly #stripe: Stripe;
  readonly #chain: readonly OrcColumn[];
  readonly #node: LeafNode;
  readonly #scratch: Arena;
  #shapes: Shape[] | undefined;
  #values: ValueReader | undefined;
  #skipped: LeafBatch | undefined;
  /** The next row. NaN after a read that was cut off. */
  #row = 0;

  constructor(stripe: Stripe, chain: readonly OrcColumn[], node: LeafNode) {
    this.#stripe = stripe;
    this.#chain = chain;
    this.#node = node;
    this.#scratch = new Arena(stripe.arena.heap);
  }

  sliceStats(): Decoding<SliceStats[] | undefined> {
    return this.#stripe.strideStats(this.#node);
  }

  close(): void {
    this.#scratch.release();
  }

  *read(first: number, rows: number, target: ReadTarget): Decoding<void> {
    try {
      if (!this.#shapes) yield* this.#open(target.values);
      const { stride } = this.#stripe;
      if (!(this.#row <= first) || first - (first % stride) > this.#row) yield* this.#seek(first);
      while (this.#row < first) {
        const [batch, budget] = [this.#skipped!, new BatchBudget()];
        batch.clear();
        budget.start(1, 0);
        yield* this.#decode(Math.min(STEP_ROWS, first - this.#row), { ...target, batch, budget });
      }
      while (this.#row < first + rows) yield* this.#decode(Math.min(STEP_ROWS, first + rows - this.#row), target);
    } catch (error) {
      this.#row = Number.NaN;
      if (!(error instanceof LakeError) || error.file !== undefined || error.code === "aborted") throw error;
      throw new LakeError(error.code, `in column ${this.#node.path}, ${error.reason}`);
    }
  }

  *#open(withValues: boolean): Decoding<void> {
    const stripe = this.#stripe;
    yield* stripe.open();
    if (stripe.has(0, "present")) throw corrupt("some rows are null as a whole");
    if (withValues) this.#values = yield* openValues(stripe, this.#chain.at(-1)!, this.#node);
    this.#skipped = new LeafBatch(this.#node.levels, this.#node.width, stripe.arena);
    this.#shapes = this.#chain.slice(1).map(({ id, kind }) => ({
      id,
      present: stripe.has(id, "present") ? stripe.runs(id, "present", "boolean") : undefined,
      lengths: kind === "list" || kind === "map" ? stripe.runs(id, "length", "unsigned") : undefined,
    }));
  }

  /** To the start of the row's stride. Without an index, to the start of the stripe unless the row lies ahead. */
  *#seek(row: number): Decoding<void> {
    const { stride } = this.#stripe;
    const at = Math.floor(row / stride);
    const entries: (Message | undefined)[] = [];
    for (const { id } of at > 0 ? this.#shapes! : []) entries.push((yield* this.#stripe.index(id))?.[at]);
    const isIndexed = at > 0 && entries.every(Boolean);
    if (!isIndexed && this.#row <= row) return;
    let positions: Positions | undefined;
    for (const [depth, { present, lengths }] of this.#shapes!.entries()) {
      positions = isIndexed ? positionsOf(entries[depth]!) : undefined;
      if (present) yield* present.seek(positions);
      if (lengths) yield* lengths.seek(positions);
    }
    for (const stream of this.#values?.streams ?? []) yield* stream.seek(positions);
    this.#row = isIndexed ? at * stride : 0;
  }

  *#decode(rows: number, target: ReadTarget): Decoding<void> {
    const { batch, budget, levelBytes } = target;
    const scratch = this.#scratch;
    const { heap } = scratch;
    const { kernels } = heap;
    scratch.release();
    // Of `count` levels, `slots` stand at `level`, and so have a place in the next column down.
    let [count, slots, level, repetition] = [rows, rows, 0, 0];
    let [definitions, repetitions] = [0, 0];
    for (const { present, lengths } of this.#shapes!) {
      if (!definitions && (present || lengths)) {
        definitions = scratch.take(count);
        heap.bytes.fill(level, definitions, definitions + count);
      }
      if (definitions)
        slots = kernels.defineLevels(definitions, count, level, present ? yield* present.take(slots) : 0);
      level++;
      if (!lengths) continue;
      const sizes = yield* lengths.take(slots);
      slots = kernels.sumUnsigned(sizes, slots);
      budget.expect(slots * Math.max(8, levelBytes));
      const to = [scratch.take(count + slots), scratch.take(count + slots)] as const;
      count = kernels.repeatLevels(definitions, repetitions, count, level++, ++repetition, sizes, ...to);
      [definitions, repetitions] = to;
    }
    budget.charge(count * levelBytes);
    batch.appendLevels(slots === count ? 0 : definitions, repetitions, count);
    if (this.#values && slots > 0) yield* this.#values.read(slots, target);
    batch.rows += rows;
    this.#row += rows;
  }
}
