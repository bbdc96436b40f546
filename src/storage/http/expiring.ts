/** Credentials are replaced this long before they expire, or halfway through a shorter life. */
const MARGIN_MS = 5 * 60_000;

export interface Lease<T> {
  readonly value: T;
  /** Milliseconds since 1970; never, if absent. */
  readonly expires?: number | undefined;
}

/** Credentials that are fetched on first use and again before they expire, once however many requests wait. */
export class Expiring<T> {
  readonly #fetch: () => Promise<Lease<T>>;
  #held: { value: T; expires: number; renewAt: number } | undefined;
  #fetching: Promise<T> | undefined;

  constructor(fetch: () => Promise<Lease<T>>) {
    this.#fetch = fetch;
  }

  async get(): Promise<T> {
    if (this.#held && Date.now() < this.#held.renewAt) return this.#held.value;
    this.#fetching ??= this.#renew().finally(() => {
      this.#fetching = undefined;
    });
    return this.#fetching;
  }

  /** Drops a value that a server has turned down, unless it has been replaced already. */
  reject(value: T): void {
    if (this.#held?.value === value) this.#held = undefined;
  }

  async #renew(): Promise<T> {
    try {
      const { value, expires = Infinity } = await this.#fetch();
      this.#hold(value, expires);
    } catch (error) {
      // What is still valid outlasts a short outage of its source.
      if (!this.#held || Date.now() >= this.#held.expires) throw error;
      this.#hold(this.#held.value, this.#held.expires);
    }
    return this.#held!.value;
  }

  #hold(value: T, expires: number): void {
    this.#held = { value, expires, renewAt: expires - Math.min(MARGIN_MS, (expires - Date.now()) / 2) };
  }
}
