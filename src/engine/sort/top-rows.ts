import { abortError } from "../../base/lake-error.ts";
import { MIB } from "../../base/limits.ts";
import { pause } from "../../base/pause.ts";
import { type Batch, byteSizeOf } from "../../columns/column.ts";
import { freeBatch } from "../../columns/free-batch.ts";
import type { Resources } from "../scheduler/resources.ts";
import { compareRowKeys, type RowKey, type RowOrder, rowKeyOf } from "./row-order.ts";
import type { Cut } from "./sort-job.ts";
import { MOST_RUN_BYTES, SORTED_BATCH, Sorter } from "./sorter.ts";
import { SpilledRun } from "./spilled-run.ts";

/** How many runs are merged at once. */
const FAN_IN = 16;
/** What sorting takes for each row, besides its key. */
const SORT_BYTES_PER_ROW = 48;
const MOST_RUN_ROWS = 2 ** 21;
/** Each is written, read and copied on the calling thread, in one step. */
const MOST_SPILLED_BYTES = 2 * MIB;

/**
 * The first `limit` rows in an order, within a budget of memory. Where they do not fit it, sorted runs go to temporary
 * files and are merged.
 */
export class TopRows {
  /** Once `limit` rows are known, the key of the last. A row that does not come before it need not be added. */
  cutoff: RowKey | undefined;
  readonly #sorter: Sorter;
  readonly #signal: AbortSignal;
  /** Half of the memory, since sorting copies the rows. */
  readonly #runBytes: number;
  /** All the fields of the first `limit` rows. */
  readonly #cut: Cut;
  /** Every file that is open, the earliest rows first. */
  readonly #runs: SpilledRun[] = [];
  #held: Batch[] = [];
  #heldRows = 0;
  #heldBytes = 0;

  constructor(order: RowOrder, limit: number, { threads, memory }: Resources, signal: AbortSignal) {
    this.#sorter = new Sorter(order, threads);
    this.#signal = signal;
    this.#runBytes = Math.min(MOST_RUN_BYTES, memory / 2);
    this.#cut = { ...SORTED_BATCH, limit, width: order.fields.length };
  }

  /** The batch is this object's to free. */
  async add(batch: Batch): Promise<void> {
    const { limit } = this.#cut;
    this.#hold(batch);
    const hasMany = this.#heldRows >= limit * (this.cutoff ? 2 : 1);
    if (!hasMany && this.#fullness < 1) return;
    if (this.#heldRows >= limit && this.#fullness * (limit / this.#heldRows) < 0.75) await this.settle();
    else await this.#spill(await this.#sortHeld(this.#spilledCut), 0);
    const runs = this.#runs;
    while (runs.length >= FAN_IN && runs.at(-FAN_IN)!.level === runs.at(-1)!.level) await this.#mergeLast(FAN_IN);
    // This finds a cutoff, and so keeps the files from growing with the table.
    if (runs.reduce((rows, run) => rows + run.rows, 0) >= limit * 2) await this.#mergeDownTo(1);
  }

  /** Brings the cutoff up to date, if the rows in memory can do that. */
  async settle(): Promise<void> {
    if (this.#heldRows < this.#cut.limit + (this.cutoff ? 1 : 0)) return;
    const best = await this.#sortHeld(this.#cut);
    this.#cutAt(best.at(-1)!);
    for (const batch of best) this.#hold(batch);
  }

  /** `width` is how many of the order's fields they are to have. */
  async *batches(width: number, batchRows: number): AsyncGenerator<Batch> {
    const cut = { ...this.#cut, width, batchRows };
    if (this.#runs.length === 0) return yield* this.#paced(await this.#sortHeld(cut));
    if (this.#heldRows > 0) await this.#spill(await this.#sortHeld(this.#spilledCut), 0);
    await this.#mergeDownTo(FAN_IN);
    yield* this.#paced(this.#merge(this.#runs, cut));
  }

  close(): void {
    this.#sorter.close();
    for (const run of this.#runs.splice(0)) run.close();
  }

  get #fullness(): number {
    const bytes = this.#heldBytes + this.#heldRows * SORT_BYTES_PER_ROW;
    return Math.max(bytes / this.#runBytes, this.#heldRows / MOST_RUN_ROWS);
  }

  /** A merge holds a batch of each run, and a copy of them all. */
  get #spilledCut(): Cut {
    return { ...this.#cut, batchBytes: Math.min(MOST_SPILLED_BYTES, this.#runBytes / FAN_IN / 2) };
  }

  #cutAt(batch: Batch): void {
    const { order } = this.#sorter;
    const key = rowKeyOf(order, batch, batch.rows - 1);
    if (!this.cutoff || compareRowKeys(order, key, this.cutoff) < 0) this.cutoff = key;
  }

  #hold(batch: Batch): void {
    this.#held.push(batch);
    this.#heldRows += batch.rows;
    this.#heldBytes += byteSizeOf(batch.columns);
  }

  async #sortHeld(cut: Cut): Promise<Batch[]> {
    const held = this.#held;
    [this.#held, this.#heldRows, this.#heldBytes] = [[], 0, 0];
    return held.length > 0 ? this.#sorter.sort(held, cut) : [];
  }

  #merge(runs: readonly SpilledRun[], cut: Cut): AsyncGenerator<Batch> {
    const readers = runs.map((run) => run.read());
    return this.#sorter.merge(readers, cut);
  }

  async *#paced(sorted: AsyncIterable<Batch> | Iterable<Batch>): AsyncGenerator<Batch> {
    for await (const batch of sorted) {
      await pause();
      if (this.#signal.aborted) throw abortError(this.#signal);
      yield batch;
    }
  }

  async #spill(sorted: AsyncIterable<Batch> | Iterable<Batch>, level: number): Promise<void> {
    const run = new SpilledRun(level);
    this.#runs.push(run);
    for await (const batch of this.#paced(sorted)) {
      run.write(batch);
      if (run.rows === this.#cut.limit) this.#cutAt(batch);
      freeBatch(batch);
    }
  }

  async #mergeLast(count: number): Promise<void> {
    const merged = this.#runs.slice(-count);
    await this.#spill(this.#merge(merged, this.#spilledCut), merged[0]!.level + 1);
    for (const run of this.#runs.splice(-count - 1, count)) run.close();
  }

  async #mergeDownTo(count: number): Promise<void> {
    while (this.#runs.length > count) await this.#mergeLast(Math.min(FAN_IN, this.#runs.length - count + 1));
  }
}
