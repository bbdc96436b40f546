import { ITEMS_UNTIMED, isPauseDue, pause } from "../../base/pause.ts";
import type { Batch } from "../../columns/column.ts";
import type { Reader } from "../../columns/read-value.ts";

/** The rows of batches, one by one. A generator would take several turns of the microtask queue for each. */
export function rowIterator<T>(
  batches: () => AsyncIterable<Batch>,
  readerOf: (batch: Batch) => Reader<T>,
): AsyncIterableIterator<T> {
  const source = (async function* () {
    for await (const batch of batches()) yield { rows: batch.rows, read: readerOf(batch) };
  })();
  let current: { rows: number; read: Reader<T> } | undefined;
  let index = 0;
  let isClosed = false;
  /** Calls that come while a batch is awaited queue up behind it. */
  let loading: Promise<boolean> | undefined;
  let pausing: Promise<undefined> | undefined;
  const load = async (): Promise<boolean> => {
    try {
      const { done, value } = await source.next();
      [current, index] = [done || isClosed ? undefined : value, 0];
      return current !== undefined;
    } finally {
      loading = undefined;
    }
  };
  const close = async (): Promise<IteratorReturnResult<undefined>> => {
    [current, isClosed] = [undefined, true];
    await source.return();
    return { done: true, value: undefined };
  };
  const next = (): Promise<IteratorResult<T>> => {
    if (!current || index === current.rows) {
      loading ??= load();
      return loading.then((isLoaded) => (isLoaded ? next() : close()));
    }
    if (index % ITEMS_UNTIMED === 0 && isPauseDue()) pausing ??= pause().then(() => (pausing = undefined));
    if (pausing) return pausing.then(next);
    try {
      return Promise.resolve({ done: false, value: current.read(index++) });
    } catch (error) {
      return close().then(() => Promise.reject(error));
    }
  };
  const iterator = { next, return: close, [Symbol.asyncIterator]: () => iterator };
  return iterator;
}
