import type { Reply } from "../scheduler/channel.ts";
import type { Host } from "./job.ts";

/** Answers what workers ask of a host. */
export class HostServer {
  readonly #host: Host;
  /** A store's own error keeps its cause, which could not cross to a worker and back. */
  #failure: unknown;

  constructor(host: Host) {
    this.#host = host;
  }

  async serve(request: unknown): Promise<Reply> {
    const { method, args } = request as { method: keyof Host; args: unknown[] };
    try {
      const value = await (this.#host[method] as (...given: unknown[]) => Promise<unknown>)(...args);
      // A key set is sent to every worker, so it alone is copied.
      return value instanceof Uint8Array && method !== "keySet"
        ? { value, transfer: [value.buffer as ArrayBuffer] }
        : { value };
    } catch (error) {
      this.#failure ??= error;
      throw error;
    }
  }

  /** A worker's reply, or in place of its failure the host's own error that caused it. */
  async unwrapped<T>(reply: Promise<T>): Promise<T> {
    try {
      return await reply;
    } catch (error) {
      throw this.#failure instanceof Error && this.#failure.message === (error as Error).message
        ? this.#failure
        : error;
    }
  }
}
