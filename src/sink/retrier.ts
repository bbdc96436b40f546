import { messageOf, pause } from "../api/extension.ts";
import { LakeError } from "../api/index.ts";
import type { Config } from "./config/config.ts";
import type { Logger } from "./model/target.ts";

const DEFAULT_TIMEOUT_MS = 300_000;
/** A wrong address is likelier at the start than a server that is about to come up. */
const DEFAULT_START_TIMEOUT_MS = 5000;
/** The pauses grow to about six seconds. */
const LONGEST_PAUSE_STEP = 7;
/** Long enough for a group's coordinator to move, and shorter than a container is given to end. */
const STOP_GRACE_MS = 5000;
const STOP_PAUSE_STEP = 2;

/** Tries again after faults that may pass, and knows what is failing meanwhile. */
export class Retrier {
  /** 0 if the config does not say. */
  readonly #timeoutMs: number;
  readonly #log: Logger;
  readonly #stopping: AbortSignal;
  readonly #onRetry: (what: string) => void;
  readonly #failing = new Set<{ readonly what: string }>();
  #stopDeadline = Infinity;

  constructor(config: Config, log: Logger, stopping: AbortSignal, onRetry: (what: string) => void) {
    // Connect's default is 0, and yet it retries a sink's passing faults for ever.
    const timeout = config.integer("errors.retry.timeout", 0, -1);
    config.ignore(["errors.retry.delay.max.ms"], "pauses grow to about six seconds");
    this.#timeoutMs = timeout < 0 ? Infinity : timeout;
    this.#log = log;
    this.#stopping = stopping;
    this.#onRetry = onRetry;
  }

  get trouble(): string | undefined {
    return [...this.#failing][0]?.what;
  }

  /**
   * After a stop was asked for, attempts go on for a few seconds, and each action still gets two. `action` may call
   * `recovered` to start the time again. A conflict is worth another attempt only if that `startsAfresh`, from the stored
   * offsets.
   */
  async run<T>(
    what: string,
    action: (recovered: () => void) => Promise<T>,
    { isStart = false, startsAfresh = false } = {},
  ): Promise<T> {
    const timeoutMs = this.#timeoutMs || (isStart ? DEFAULT_START_TIMEOUT_MS : DEFAULT_TIMEOUT_MS);
    const entry = { what };
    let attempt = 0;
    let since = 0;
    const recovered = (): void => {
      attempt = 0;
      this.#failing.delete(entry);
    };
    try {
      for (;;) {
        try {
          return await action(recovered);
        } catch (error) {
          if (!(error instanceof LakeError) || !error.retryable || (error.code === "conflict" && !startsAfresh))
            throw error;
          if (attempt++ === 0) since = Date.now();
          if (this.#stopping.aborted) this.#stopDeadline = Math.min(this.#stopDeadline, Date.now() + STOP_GRACE_MS);
          // No longer retryable, so that no loop around this one starts the time again.
          if (Date.now() - since >= timeoutMs || (Date.now() >= this.#stopDeadline && attempt > 1))
            throw new LakeError(error.code, `${error.reason}; gave up after ${attempt} attempts`, {
              file: error.file,
              cause: error.cause,
            });
          if (error.code !== "conflict") this.#failing.add(entry);
          this.#onRetry(what);
          this.#log[error.code === "conflict" || attempt === 1 ? "info" : "warn"](`${what} will be tried again`, {
            attempt,
            cause: messageOf(error),
          });
          if (this.#stopping.aborted) await pause(STOP_PAUSE_STEP, undefined, undefined);
          else await pause(Math.min(attempt, LONGEST_PAUSE_STEP), undefined, this.#stopping);
        }
      }
    } finally {
      recovered();
    }
  }
}
