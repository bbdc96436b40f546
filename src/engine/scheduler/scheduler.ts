// The one way by which work reaches a thread. Each scan, write, parse or print has a `Scheduler`, which answers two
// questions: where may the next job run, and how many bytes may be in flight?
//
// All schedulers share the process's workers and its memory budget. None has more than two jobs queued on a worker, so
// operations take turns, and the budget is divided evenly among those that are open. No operation ever waits for
// another to give something up, so a scan that feeds a write cannot deadlock with it.

import { MIB } from "../../base/limits.ts";
import { remember } from "../../base/remember.ts";
import type { Reply } from "./channel.ts";
import { processBudget, type Resources } from "./resources.ts";
import { openSession, type Session } from "./worker-pool.ts";

/** Work up to about this size is done sooner in this thread than a worker could start. */
const IN_THREAD_BYTES = 8 * MIB;
/** With a second job waiting, a worker is not idle while its result travels. */
export const JOBS_PER_WORKER = 2;
/** The lane that is this thread. The others are the numbers of the pool's workers. */
const HERE = -1;

/** The bytes of the jobs that each worker has been given by all operations, and has not finished. */
const loads: number[] = [];
let sharers = 0;

export interface SchedulerOptions extends Resources {
  /** How many jobs may share this thread, which is worth more than one if they mostly wait. */
  readonly jobsHere?: number;
  /** Sent to each worker before its first job. */
  readonly opening?: unknown;
  /** Answers what a worker asks in the middle of a job. */
  readonly serve?: (request: unknown) => Promise<Reply>;
  /** Told why, if workers cannot be started. Their jobs then run in this thread. */
  readonly onFallback?: (cause: unknown) => void;
}

/** A place for one job. */
export interface Turn {
  readonly lane: number;
  /** The worker to call, or nothing if the job is to run in this thread. */
  session(needsQueries?: boolean): Promise<Session | undefined>;
  /** Must be called once, when the job has ended in any way. */
  end(): void;
}

export class Scheduler {
  readonly #options: SchedulerOptions;
  readonly #workers: readonly number[];
  readonly #running = new Map<number, number>();
  /** By lane, and whether it can run queries. */
  readonly #sessions = new Map<string, Promise<Session | undefined>>();
  #bytesSoFar = 0;
  #isClosed = false;

  constructor(options: SchedulerOptions) {
    this.#options = options;
    this.#workers = Array.from({ length: options.threads > 1 ? options.threads : 0 }, (_, lane) => lane);
    if (options.memory > 0) sharers++;
  }

  /** The bytes that may be in flight now. An operation that holds nothing may start a job of any size. */
  get budget(): number {
    const { memory } = this.#options;
    return Math.min(memory, Math.max(memory, processBudget()) / Math.max(1, sharers));
  }

  /** Tells of work that is about to come in several jobs, so that none of much work is kept in this thread. */
  expect(bytes: number): void {
    if (this.#bytesSoFar + bytes > IN_THREAD_BYTES) this.#bytesSoFar = Infinity;
  }

  /** A turn for a job of about `bytes`, if one is free: here while the operation is small, and then on the least busy worker. */
  take(bytes: number, preferred?: number): Turn | undefined {
    const isSmall = this.#workers.length === 0 || this.#bytesSoFar + bytes <= IN_THREAD_BYTES;
    const usable = isSmall ? [HERE] : this.#workers;
    // A job that resumes on its lane replaces the one before it, so it may be one too many.
    const room = (lane: number): number =>
      (isSmall ? (this.#options.jobsHere ?? 1) : JOBS_PER_WORKER) + Number(lane === preferred);
    const [lane] = (usable.includes(preferred!) ? [preferred!] : usable)
      .filter((one) => (this.#running.get(one) ?? 0) < room(one))
      .sort((left, right) => (loads[left] ?? 0) - (loads[right] ?? 0));
    return lane === undefined ? undefined : this.#turnOn(lane, bytes);
  }

  /** A turn for the rest of a job that waits on its thread, if that has room. */
  takeOn(lane: number, bytes: number): Turn | undefined {
    return (this.#running.get(lane) ?? 0) <= JOBS_PER_WORKER ? this.#turnOn(lane, bytes) : undefined;
  }

  #turnOn(lane: number, bytes: number): Turn {
    const count = (sign: number): void => {
      this.#running.set(lane, (this.#running.get(lane) ?? 0) + sign);
      if (lane !== HERE) loads[lane] = (loads[lane] ?? 0) + sign * Math.ceil(bytes);
    };
    this.#bytesSoFar += bytes;
    count(1);
    return { lane, session: (needsQueries = false) => this.#sessionOf(lane, needsQueries), end: () => count(-1) };
  }

  async #sessionOf(lane: number, needsQueries: boolean): Promise<Session | undefined> {
    if (lane === HERE || this.#isClosed) return undefined;
    return remember(this.#sessions, `${lane} ${needsQueries}`, () =>
      this.#open(lane, needsQueries, this.#sessions.size === 0),
    );
  }

  async #open(lane: number, needsQueries: boolean, isFirst: boolean): Promise<Session | undefined> {
    const { opening, serve = async () => ({}), onFallback } = this.#options;
    let session: Session | undefined;
    try {
      session = await openSession(lane, serve, needsQueries);
      if (opening) await session.call(opening);
      return session;
    } catch (cause) {
      session?.close();
      if (isFirst) onFallback?.(cause);
      return undefined;
    }
  }

  /** Gives up the operation's share of the budget, and what the workers keep for it. */
  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    if (this.#options.memory > 0) sharers--;
    for (const opening of this.#sessions.values()) void opening.then((session) => session?.close());
  }
}
