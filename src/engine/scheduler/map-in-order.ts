import { runInOrder } from "./run-in-order.ts";
import { JOBS_PER_WORKER, Scheduler, type Turn } from "./scheduler.ts";

/** Room for two of the largest batches on each thread. */
const BYTES_PER_THREAD = 2 ** 26;

/** Maps items of a few megabytes each on up to `threads` threads, and gives the results in the order of the items. */
export async function* mapInOrder<T, R>(
  items: AsyncIterable<T>,
  threads: number,
  bytesOf: (item: T) => number,
  work: (item: T, turn: Turn) => Promise<R>,
): AsyncGenerator<R> {
  async function* oneByOne(): AsyncGenerator<T[]> {
    for await (const item of items) yield [item];
  }
  yield* runInOrder(oneByOne(), new Scheduler({ threads, memory: threads * BYTES_PER_THREAD }), {
    bytesOf,
    async run(item, turn) {
      const bytes = bytesOf(item);
      return { results: [await work(item, turn)].values(), bytes, next: [] };
    },
    // One thread gains nothing by drawing an item before the last has been used.
    lookahead: threads > 1 ? threads * JOBS_PER_WORKER : 1,
  });
}
