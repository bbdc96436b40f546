import { abortError } from "./lake-error.ts";
import { remember } from "./remember.ts";

const listeners = new WeakMap<AbortSignal, Set<() => void>>();

/**
 * Calls `listener` when the signal fires, and returns the function that stops listening. A signal gets one listener
 * however many scans share it, since Node warns about more than ten.
 */
export function onAbort(signal: AbortSignal, listener: () => void): () => void {
  const shared = remember(listeners, signal, () => {
    const all = new Set<() => void>();
    signal.addEventListener("abort", () => {
      for (const notify of all) notify();
    });
    return all;
  });
  shared.add(listener);
  return () => shared.delete(listener);
}

/** Stops waiting when the signal fires. The work itself goes on, and its failure is then ignored. */
export function untilAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(abortError(signal));
    if (signal.aborted) giveUp();
    const stopListening = onAbort(signal, giveUp);
    work.then(resolve, reject).finally(stopListening);
  });
}
