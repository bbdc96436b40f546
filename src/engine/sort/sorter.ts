import { firstIndex } from "../../base/first-index.ts";
import { KIB, MIB } from "../../base/limits.ts";
import { runPausing } from "../../base/pause.ts";
import { type Batch, byteSizeOf } from "../../columns/column.ts";
import { type FlatBatch, flatten, unflatten } from "../../columns/flat-batch.ts";
import { freeBatch } from "../../columns/free-batch.ts";
import { gatherInSteps, rowRange } from "../../columns/gather-rows.ts";
import { Scheduler } from "../scheduler/scheduler.ts";
import { compareRowKeys, type RowKey, type RowOrder, rowKeyOf } from "./row-order.ts";
import { type Cut, type SortRequest, sortBatches } from "./sort-job.ts";

/** Less is sorted sooner than it is sent to a worker. */
const WORKER_BYTES = 256 * KIB;
/** More batches than this take longer to arrive from a worker than one step may. */
const MOST_SENT_BATCHES = 256;
/** The keys of what is sorted at once must fit one heap of the kernels. */
export const MOST_RUN_BYTES = 256 * MIB;
export const SORTED_BATCH = { batchRows: 65_536, batchBytes: 16 * MIB };

/** A sorted run, and how far its newest batch has been merged. */
interface Head {
  readonly run: AsyncIterator<Batch> | Iterator<Batch>;
  readonly batch: Batch;
  readonly last: RowKey;
  taken: number;
}

/** Sorts and merges rows on the workers, one job at a time. Ties keep the order that they came in. */
export class Sorter {
  readonly order: RowOrder;
  readonly #scheduler: Scheduler;

  constructor(order: RowOrder, threads: number) {
    this.order = order;
    this.#scheduler = new Scheduler({ threads, memory: 0 });
  }

  /** The batches are this object's to free, and the sorted ones the caller's. */
  async sort(batches: readonly Batch[], cut: Cut): Promise<Batch[]> {
    const bytes = byteSizeOf(batches.flatMap(({ columns }) => columns));
    const rows = Math.min(
      cut.limit,
      batches.reduce((count, batch) => count + batch.rows, 0),
    );
    const isSent = bytes >= WORKER_BYTES && rows / cut.batchRows <= MOST_SENT_BATCHES;
    const turn = isSent ? this.#scheduler.take(bytes) : undefined;
    try {
      const session = await turn?.session();
      if (!session) return await runPausing(sortBatches(this.order, batches, cut));
      const request: SortRequest = { sort: this.order, cut, batches: batches.map(flatten) };
      const buffers = new Set(request.batches.flatMap((batch) => batch.buffers));
      return ((await session.call(request, [...buffers])) as FlatBatch[]).map(unflatten);
    } finally {
      turn?.end();
    }
  }

  /**
   * Merges sorted runs, holding a batch of each. Of the rows that end those batches, nothing still unread comes before the
   * least. So each round sorts the rows up to that one, and then reads further in its run.
   */
  async *merge(runs: readonly Head["run"][], cut: Cut): AsyncGenerator<Batch> {
    let heads: Head[] = [];
    for (const run of runs) heads.push(...(await this.#nextOf(run)));
    for (let { limit } = cut; limit > 0 && heads.length > 0; ) {
      for (const batch of await this.sort(await this.#takeRound(heads), { ...cut, limit })) {
        limit -= batch.rows;
        yield batch;
      }
      const before = heads;
      heads = [];
      for (const head of before) {
        const isDone = head.taken === head.batch.rows;
        if (isDone) freeBatch(head.batch);
        heads.push(...(isDone ? await this.#nextOf(head.run) : [head]));
      }
    }
  }

  async #nextOf(run: Head["run"]): Promise<Head[]> {
    const { done, value: batch } = await run.next();
    return done ? [] : [{ run, batch, last: rowKeyOf(this.order, batch, batch.rows - 1), taken: 0 }];
  }

  async #takeRound(heads: readonly Head[]): Promise<Batch[]> {
    const { order } = this;
    const least = heads.reduce((best, head) => (compareRowKeys(order, head.last, best.last) < 0 ? head : best));
    const parts: Batch[] = [];
    // A tie in a later run must wait for the ties that the least one may still have.
    let tie = -1;
    for (const head of heads) {
      const { batch, taken } = head;
      const isAfter = (row: number): boolean =>
        (compareRowKeys(order, rowKeyOf(order, batch, taken + row), least.last) || tie) > 0;
      head.taken += firstIndex(batch.rows - taken, isAfter);
      if (head.taken > taken)
        parts.push(await runPausing(gatherInSteps(order.fields, [{ batch, indexes: rowRange(taken, head.taken) }])));
      if (head === least) tie = 1;
    }
    return parts;
  }

  close(): void {
    this.#scheduler.close();
  }
}
