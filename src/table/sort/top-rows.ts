import { platform } from "#platform";
import type { Field } from "../../base/field.ts";
import { abortError } from "../../base/lake-error.ts";
import { MIB } from "../../base/limits.ts";
import { type Batch, byteSizeOf } from "../../columns/column.ts";
import { freeBatch } from "../../columns/free-batch.ts";
import { gatherRows, type Rows } from "../../columns/gather-rows.ts";
import { allOf, type RowOrder } from "./row-order.ts";
import { SpilledRun } from "./spilled-run.ts";

/** How many runs are merged at once. */
const FAN_IN = 16;
/** What sorting takes for each row: its index, and the runtime's two copies of that, which are on its heap. */
const SORT_BYTES_PER_ROW = 24;
const MOST_RUN_ROWS = 2 ** 21;
/** A run is sorted as one batch, whose offsets have 31 bits. */
const MOST_RUN_BYTES = 512 * MIB;
const MOST_BATCH_BYTES = 16 * MIB;

/**
 * The first `limit` rows in an order, within a budget of memory. Once that many are known, later rows are only compared
 * with the last of them. Where they do not fit the memory, sorted runs go to temporary files and are merged.
 */
export class TopRows {
  readonly #order: RowOrder;
  readonly #limit: number;
  readonly #signal: AbortSignal;
  /** Half of the memory, since sorting copies the rows. */
  readonly #runBytes: number;
  /** Every file that is open, the earliest rows first. */
  readonly #runs: SpilledRun[] = [];
  #held: Batch[] = [];
  #heldRows = 0;
  #heldBytes = 0;
  /** One row. `limit` rows are known that come no later than it. */
  #cutoff: Batch | undefined;

  constructor(order: RowOrder, limit: number, memory: number, signal: AbortSignal) {
    this.#order = order;
    this.#limit = limit;
    this.#signal = signal;
    this.#runBytes = Math.min(MOST_RUN_BYTES, memory / 2);
  }

  /** The batch is this object's to free. */
  async add(batch: Batch): Promise<void> {
    this.#hold(this.#beforeCutoff(batch));
    const hasMany = this.#heldRows >= this.#limit * (this.#cutoff ? 2 : 1);
    if (!hasMany && this.#fullness < 1) return;
    if (this.#heldRows >= this.#limit && this.#fullness * (this.#limit / this.#heldRows) < 0.75) {
      const { batch: all, indexes } = this.#sortHeld();
      const best = gatherRows(this.#order.fields, [{ batch: all, indexes: indexes.subarray(0, this.#limit) }]);
      freeBatch(all);
      this.#cutAt(best);
      this.#hold(best);
    } else {
      await this.#spill([this.#sortHeld()], 0);
    }
    const runs = this.#runs;
    while (runs.length >= FAN_IN && runs.at(-FAN_IN)!.level === runs.at(-1)!.level) await this.#mergeLast(FAN_IN);
    // This finds a cutoff, and so keeps the files from growing with the table.
    if (runs.reduce((rows, run) => rows + run.rows, 0) >= this.#limit * 2) await this.#mergeDownTo(1);
  }

  /** `fields` are the first of the order's. */
  async *batches(fields: readonly Field[], batchRows: number): AsyncGenerator<Batch> {
    if (this.#runs.length === 0) {
      if (this.#heldRows > 0) yield* this.#cut([this.#sortHeld()], fields, batchRows, MOST_BATCH_BYTES);
      return;
    }
    if (this.#heldRows > 0) await this.#spill([this.#sortHeld()], 0);
    await this.#mergeDownTo(FAN_IN);
    yield* this.#cut(this.#order.merge(this.#runs.map((run) => run.read())), fields, batchRows, MOST_BATCH_BYTES);
  }

  close(): void {
    for (const run of this.#runs.splice(0)) run.close();
  }

  get #fullness(): number {
    const bytes = this.#heldBytes + this.#heldRows * SORT_BYTES_PER_ROW;
    return Math.max(bytes / this.#runBytes, this.#heldRows / MOST_RUN_ROWS);
  }

  #beforeCutoff(batch: Batch): Batch {
    if (!this.#cutoff) return batch;
    const compare = this.#order.comparer(batch, this.#cutoff);
    const indexes = new Uint32Array(batch.rows);
    let count = 0;
    for (let row = 0; row < batch.rows; row++) if (compare(row, 0) < 0) indexes[count++] = row;
    if (count === batch.rows) return batch;
    const kept = gatherRows(this.#order.fields, [{ batch, indexes: indexes.subarray(0, count) }]);
    freeBatch(batch);
    return kept;
  }

  #cutAt(batch: Batch): void {
    this.#cutoff = gatherRows(this.#order.fields, [{ batch, indexes: Uint32Array.of(batch.rows - 1) }]);
  }

  #hold(batch: Batch): void {
    if (batch.rows === 0) return;
    this.#held.push(batch);
    this.#heldRows += batch.rows;
    this.#heldBytes += byteSizeOf(batch.columns);
  }

  #sortHeld(): Rows {
    const sorted = this.#order.sort(this.#held.map(allOf));
    for (const batch of this.#held) freeBatch(batch);
    [this.#held, this.#heldRows, this.#heldBytes] = [[], 0, 0];
    return sorted;
  }

  /** The first `limit` of these rows, in batches of their own. */
  async *#cut(
    sorted: AsyncIterable<Rows> | Iterable<Rows>,
    fields: readonly Field[],
    mostRows: number,
    mostBytes: number,
  ): AsyncGenerator<Batch> {
    let wanted = this.#limit;
    for await (const { batch, indexes: all } of sorted) {
      const indexes = all.subarray(0, Math.min(wanted, all.length));
      const rowBytes = byteSizeOf(batch.columns) / batch.rows + SORT_BYTES_PER_ROW;
      const step = Math.min(mostRows, Math.ceil(mostBytes / rowBytes));
      for (let at = 0; at < indexes.length; at += step) {
        await platform.nextTurn();
        if (this.#signal.aborted) throw abortError(this.#signal);
        yield gatherRows(fields, [{ batch, indexes: indexes.subarray(at, at + step) }]);
      }
      freeBatch(batch);
      wanted -= indexes.length;
      if (wanted === 0) return;
    }
  }

  async #spill(sorted: AsyncIterable<Rows> | Iterable<Rows>, level: number): Promise<void> {
    const run = new SpilledRun(level);
    this.#runs.push(run);
    // A merge holds a batch of each run, and a copy of them all.
    for await (const batch of this.#cut(sorted, this.#order.fields, Infinity, this.#runBytes / FAN_IN / 2)) {
      run.write(batch);
      if (run.rows === this.#limit) this.#cutAt(batch);
      freeBatch(batch);
    }
  }

  async #mergeLast(count: number): Promise<void> {
    const merged = this.#runs.slice(-count);
    await this.#spill(this.#order.merge(merged.map((run) => run.read())), merged[0]!.level + 1);
    for (const run of this.#runs.splice(-count - 1, count)) run.close();
  }

  async #mergeDownTo(count: number): Promise<void> {
    while (this.#runs.length > count) await this.#mergeLast(Math.min(FAN_IN, this.#runs.length - count + 1));
  }
}
