import { ViewerError } from "./problem.ts";

/** Gives ids to what the page will ask about again. A page never says that it has gone, so the least recently used is let go. */
export class Recent<T> {
  readonly #values = new Map<string, T>();
  readonly #most: number;
  #lastId = 0;

  constructor(most: number) {
    this.#most = most;
  }

  add(value: T): string {
    const id = String(++this.#lastId);
    this.#values.set(id, value);
    if (this.#values.size > this.#most) this.#values.delete(this.#values.keys().next().value!);
    return id;
  }

  get(id: string): T {
    const value = this.#values.get(id);
    if (value === undefined) throw new ViewerError("stale", "The viewer no longer has this open.");
    this.#values.delete(id);
    this.#values.set(id, value);
    return value;
  }
}
