import { checkLimit, LIMITS } from "../base/limits.ts";

/** Not a failure: the batch is decoded again with fewer rows. */
export class BatchTooLarge extends Error {}

/** Counts what a batch will hold before the memory is taken, since a few encoded bytes can stand for gigabytes. */
export class BatchBudget {
  used = 0;
  #limit = 0;
  #divisible = false;

  start(rows: number, limit: number): void {
    this.used = 0;
    this.#limit = limit;
    this.#divisible = rows > 1;
  }

  /** Throws unless `bytes` more would fit. */
  expect(bytes: number): void {
    if (!this.#divisible) checkLimit("the size of one row", this.used + bytes, LIMITS.rowBytes);
    else if (this.used + bytes > this.#limit) throw new BatchTooLarge();
  }

  charge(bytes: number): void {
    this.expect(bytes);
    this.used += bytes;
  }
}
