import { abortError } from "../base/lake-error.ts";
import { untilAborted } from "../base/on-abort.ts";

interface Call {
  readonly answer: Promise<unknown>;
  readonly controller: AbortController;
  waiters: number;
}

/** Lets those who ask the same thing at the same time share one call. It is cancelled once all of them have left. */
export class SharedCalls {
  readonly #calls = new Map<string, Call>();

  async join<T>(key: string, signal: AbortSignal | undefined, start: (signal: AbortSignal) => Promise<T>): Promise<T> {
    if (signal?.aborted) throw abortError(signal);
    const call = this.#calls.get(key) ?? this.#start(key, start);
    call.waiters++;
    try {
      return (await untilAborted(call.answer, signal)) as T;
    } finally {
      if (--call.waiters === 0 && this.#end(key, call)) call.controller.abort();
    }
  }

  #start(key: string, start: (signal: AbortSignal) => Promise<unknown>): Call {
    const controller = new AbortController();
    const call: Call = { answer: start(controller.signal).finally(() => this.#end(key, call)), controller, waiters: 0 };
    this.#calls.set(key, call);
    return call;
  }

  /** Tells whether the call was still under way. */
  #end(key: string, call: Call): boolean {
    return this.#calls.get(key) === call && this.#calls.delete(key);
  }
}
