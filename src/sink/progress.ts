import type { Config } from "./config/config.ts";

const JOIN_MS = 45_000;

/** Notices a sink that has records to land and does not, whatever it is waiting for. */
export class Progress {
  readonly #patienceMs: number;
  #notedAt = performance.now();

  constructor(config: Config) {
    this.#patienceMs = config.integer("lakekit.health.stall.ms", 20_000, 1);
  }

  /** A process that follows a crash waits to join until the dead one's session, of 45 seconds by default, is over. */
  expectJoin(): void {
    this.#notedAt = performance.now() + JOIN_MS;
  }

  /** The target has taken records, or there are none to take. */
  note(): void {
    this.#notedAt = performance.now();
  }

  /** `undefined` unless that is too long. */
  get stalledSeconds(): number | undefined {
    const waited = performance.now() - this.#notedAt;
    return waited > this.#patienceMs ? Math.round(waited / 1000) : undefined;
  }
}
