import { abortError } from "../../base/lake-error.ts";
import { onAbort } from "../../base/on-abort.ts";
import { isPauseDue, pause } from "../../base/pause.ts";
import type { Scheduler, Turn } from "./scheduler.ts";

export interface Outcome<W, R> {
  readonly results: Iterator<R>;
  /** The memory that the results hold. */
  readonly bytes: number;
  /** Work that comes right after these results, before anything else. */
  readonly next: readonly W[];
}

export interface Schedule<W, R> {
  run(work: W, turn: Turn): Promise<Outcome<W, R>>;
  /** The memory that the work's results are expected to hold. */
  bytesOf(work: W): number;
  /** Asks the scheduler for a turn, where the work's size alone should not decide which. */
  turnFor?(work: W): Turn | undefined;
  /** Whether the work is small itself, and expected to name much more. */
  expands?(work: W): boolean;
  /** More work is drawn from the source while there is less than this. */
  readonly lookahead: number;
  /** Gives each result as soon as it is ready. */
  readonly unordered?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
  /** Called at least once, when no more work will start. */
  close?(): void;
}

interface Slot<W, R> {
  work: W | undefined;
  bytes: number;
  expands?: boolean | undefined;
  results?: Iterator<R>;
  failure?: { error: unknown };
}

/**
 * Runs work concurrently and gives its results in order. Only what comes before a piece of work counts against the
 * budget when it is to start, so the head of the line can always run, and a slow consumer stops the rest. The
 * scheduler is closed at the end.
 */
export async function* runInOrder<W, R>(
  source: AsyncIterator<readonly W[]>,
  scheduler: Scheduler,
  schedule: Schedule<W, R>,
): AsyncGenerator<R> {
  const { signal, unordered } = schedule;
  let slots: Slot<W, R>[] = [];
  let sourceState: "idle" | "drawing" | "done" = "idle";
  let stopped = false;
  let wake = (): void => {};
  const slotFor = (work: W): Slot<W, R> => ({ work, bytes: schedule.bytesOf(work), expands: schedule.expands?.(work) });

  const draw = (): void => {
    sourceState = "drawing";
    source
      .next()
      .then(
        ({ done, value }) => {
          sourceState = done ? "done" : "idle";
          if (!done) for (const work of value) slots.push(slotFor(work));
        },
        (error: unknown) => {
          // What could not be planned may affect every row, so this failure does not wait its turn.
          sourceState = "done";
          slots.unshift({ work: undefined, bytes: 0, failure: { error } });
        },
      )
      .then(advance);
  };

  const start = (slot: Slot<W, R>, turn: Turn): void => {
    const running = schedule.run(slot.work!, turn);
    slot.work = undefined;
    running
      .finally(turn.end)
      .then(
        ({ results, bytes, next }) => {
          Object.assign(slot, { results, bytes, expands: false });
          const after = slots.indexOf(slot) + 1;
          if (next.length > 0) slots = [...slots.slice(0, after), ...next.map(slotFor), ...slots.slice(after)];
        },
        (error: unknown) => {
          slot.failure = { error };
        },
      )
      .then(advance);
  };

  const advance = (): void => {
    if (stopped) return;
    let held = 0;
    let behindExpansion = false;
    for (const slot of slots) {
      if (slot.failure) break;
      if (slot.work !== undefined) {
        // It would hold its memory for as long as everything that is about to be put before it takes.
        if (behindExpansion && !slot.expands && !unordered) break;
        if (held > 0 && held + slot.bytes > scheduler.budget) break;
        const turn = schedule.turnFor ? schedule.turnFor(slot.work) : scheduler.take(slot.bytes);
        if (!turn) break;
        start(slot, turn);
      }
      held += slot.bytes;
      behindExpansion ||= slot.expands === true;
    }
    if (sourceState === "idle" && slots.length < schedule.lookahead) draw();
    wake();
  };

  const isSettled = (slot: Slot<W, R> | undefined): boolean => Boolean(slot?.results ?? slot?.failure);
  const stop = (): void => {
    stopped = true;
    scheduler.close();
    schedule.close?.();
    wake();
  };
  // A consumer that never asks again would leave this generator suspended, so an abort stops the work by itself.
  const stopListening = signal && onAbort(signal, stop);
  try {
    for (advance(); ; ) {
      if (isPauseDue()) await pause();
      if (signal?.aborted) throw abortError(signal);
      const at = unordered ? slots.findIndex(isSettled) : 0;
      const slot = slots[at];
      if (slot?.failure) throw slot.failure.error;
      const step = slot?.results?.next();
      if (step && !step.done) yield step.value;
      else if (step) {
        slots.splice(at, 1);
        advance();
      } else if (slots.length === 0 && (sourceState as string) === "done") return;
      else await new Promise<void>((resolve) => (wake = resolve));
    }
  } finally {
    stop();
    stopListening?.();
    source.return?.().catch(() => {});
  }
}
