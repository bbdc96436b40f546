import { platform } from "#platform";
import { LakeError, messageOf } from "../../base/lake-error.ts";
import type { Thread } from "../../base/platform/platform.ts";
import { kernelModule } from "../../columns/kernels/instances.ts";
import { Channel, type Reply } from "./channel.ts";

const IDLE_MILLISECONDS = 30_000;

/** A request on behalf of one of a worker's users. */
export interface Envelope {
  readonly session: number;
  readonly body: unknown;
}

/** The first message that a worker gets. */
export interface Greeting {
  readonly module: WebAssembly.Module;
}

export interface Session {
  call(body: unknown, transfer?: object[]): Promise<unknown>;
  /** Has the worker drop what it keeps for this session, and waits for nothing. */
  close(): void;
}

/** Shared by every scan and write of the process. A slot is emptied when its worker dies or has long been idle. */
const workers: (Promise<PooledWorker> | undefined)[] = [];
let sessions = 0;
/** Until a job needs the engine of queries, workers are started without it, since it doubles their script. */
let hasQueries = false;

class PooledWorker {
  readonly #thread: Thread;
  readonly #channel: Channel<Envelope | Greeting, Envelope>;
  readonly #servers = new Map<number, (body: unknown) => Promise<Reply>>();
  readonly #leavePool: () => void;
  #awaited = 0;
  #cancelRetirement: (() => void) | undefined;

  constructor(thread: Thread, leavePool: () => void) {
    this.#thread = thread;
    this.#leavePool = leavePool;
    this.#channel = new Channel(thread, async ({ session, body }) => {
      const serve = this.#servers.get(session);
      if (!serve) throw new LakeError("aborted", "the scan has ended");
      return serve(body);
    });
    thread.onFailure((cause) => {
      leavePool();
      this.#channel.fail(
        new LakeError("internal", `a worker thread failed (${messageOf(cause)})`, { cause, retryable: true }),
      );
    });
    thread.hold(false);
    this.#channel.call({ module: kernelModule() }).catch(() => {});
  }

  /** The thread keeps the process alive only while a session that is still open awaits it. */
  #await(change: number): void {
    this.#awaited += change;
    this.#thread.hold(this.#awaited > 0);
  }

  open(serve: (body: unknown) => Promise<Reply>): Session {
    const session = sessions++;
    let calls = 0;
    this.#cancelRetirement?.();
    this.#servers.set(session, serve);
    return {
      call: async (body, transfer) => {
        calls++;
        this.#await(1);
        try {
          return await this.#channel.call({ session, body }, transfer);
        } finally {
          if (this.#servers.has(session)) this.#await(-1);
          calls--;
        }
      },
      close: () => {
        this.#servers.delete(session);
        this.#await(-calls);
        this.#channel.call({ session, body: { close: true } }).catch(() => {});
        if (this.#servers.size > 0) return;
        this.#cancelRetirement = platform.later(IDLE_MILLISECONDS, () => {
          this.#leavePool();
          this.#thread.stop();
        });
      },
    };
  }
}

/** Opens a session on the pool's worker number `index`, starting it if need be. `serve` answers the worker's calls. */
export async function openSession(
  index: number,
  serve: (body: unknown) => Promise<Reply>,
  needsQueries = false,
): Promise<Session> {
  if (needsQueries && !hasQueries) {
    // Those that leave the pool finish what they have, and then retire as any idle worker does.
    workers.length = 0;
    hasQueries = true;
  }
  if (!workers[index]) {
    const leavePool = (): void => {
      if (workers[index] === starting) workers[index] = undefined;
    };
    // The worker's code is a string, so that it survives any bundler.
    const starting = (hasQueries ? import("#query-worker-script") : import("#worker-script")).then(
      async ({ WORKER_SCRIPT }) => new PooledWorker(await platform.startThread(WORKER_SCRIPT), leavePool),
    );
    starting.catch(leavePool);
    workers[index] = starting;
  }
  return (await workers[index]).open(serve);
}
