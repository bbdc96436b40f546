import { openSession, type Session } from "./worker-pool.ts";

/** With a second item waiting, a worker is not idle while its result travels. */
const ITEMS_PER_WORKER = 2;
/** This many are done sooner in this thread than a worker could start. */
const IN_THREAD_ITEMS = 2;

/**
 * Maps items of a few megabytes each, in order, with the pool's workers taking turns. `lane` gives no session for the
 * first items, with one thread, and where threads are forbidden.
 */
export async function* mapOnWorkers<T, R>(
  items: AsyncIterable<T>,
  threads: number,
  work: (item: T, lane: () => Promise<Session | undefined>) => Promise<R>,
): AsyncGenerator<R> {
  const sessions: Promise<Session | undefined>[] = [];
  const pending: Promise<R>[] = [];
  let count = 0;
  try {
    for await (const item of items) {
      if (threads === 1 || count++ < IN_THREAD_ITEMS) {
        yield await work(item, async () => undefined);
        continue;
      }
      const lane = count % threads;
      const result = work(item, () => {
        sessions[lane] ??= openSession(lane, async () => ({})).catch(() => undefined);
        return sessions[lane];
      });
      result.catch(() => {});
      if (pending.push(result) >= threads * ITEMS_PER_WORKER) yield await pending.shift()!;
    }
    while (pending.length > 0) yield await pending.shift()!;
  } finally {
    for (const opening of sessions) void opening?.then((session) => session?.close({ close: true }));
  }
}
