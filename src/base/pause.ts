// Sharing the calling thread with the program around us. Awaiting a promise that is already settled lets no timer or
// socket run, so a loop over rows, files or batches would hold the event loop until its end. Each such loop calls `pause`
// between its steps, and keeps a step to a few milliseconds. All of lakekit's work shares one slice of time for each turn
// of the event loop, so fifty operations at once stall it no longer than one does.
import { platform } from "#platform";

const SLICE_MILLISECONDS = 6;

/** It begins when it is first asked about, and ends when the event loop has turned. */
let slice: { readonly end: number } | undefined;

const waiting = new Set<() => void>();

async function endSlice(): Promise<void> {
  const ending = slice;
  await platform.nextTurn();
  if (slice === ending) slice = undefined;
}

/** Whether `pause` would wait. A loop whose steps are tiny asks this first, since even an idle `await` costs. */
export function isPauseDue(): boolean {
  if (slice) return performance.now() > slice.end;
  slice = { end: performance.now() + SLICE_MILLISECONDS };
  void endSlice();
  return false;
}

/** Lets the event loop turn, if lakekit has had its share of this turn. Those who wait go on in the order that they came. */
export function pause(): Promise<void> {
  return isPauseDue() ? new Promise(waitInLine) : Promise.resolve();
}

/** Each waiter asks for turns, but gives them to the head of the line. Otherwise a long loop would always come first. */
async function waitInLine(goOn: () => void): Promise<void> {
  waiting.add(goOn);
  while (waiting.has(goOn)) {
    await endSlice();
    const [first] = waiting;
    if (!first || isPauseDue()) continue;
    waiting.delete(first);
    first();
  }
}

/** Reading the clock costs as much as a small item. */
export const ITEMS_UNTIMED = 32;

/** For items that take microseconds each. */
export async function forEachPausing<T>(items: Iterable<T>, use: (item: T) => void): Promise<void> {
  let count = 0;
  for (const item of items) {
    if (count++ % ITEMS_UNTIMED === 0 && isPauseDue()) await pause();
    use(item);
  }
}

/** Work that can stop between its steps. It yields where it may be paused. */
export type Steps<T> = Generator<void, T, void>;

/** Each item is a step. */
export function* mapInSteps<T, R>(items: readonly T[], map: (item: T, at: number) => R): Steps<R[]> {
  const results: R[] = [];
  for (const item of items) {
    results.push(map(item, results.length));
    yield;
  }
  return results;
}

export async function runPausing<T>(steps: Steps<T>): Promise<T> {
  for (;;) {
    if (isPauseDue()) await pause();
    const { done, value } = steps.next();
    if (done) return value;
  }
}

/** For a caller that cannot wait, or a worker, which has nobody to make way for. */
export function runThrough<T>(steps: Steps<T>): T {
  for (;;) {
    const { done, value } = steps.next();
    if (done) return value;
  }
}
