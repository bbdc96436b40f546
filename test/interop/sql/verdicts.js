/** Counts what comparisons came to, and shows the first few failures. */
export class Verdicts {
  #counts = new Map();
  #toShow;

  constructor(shown) {
    this.#toShow = shown;
  }

  /** A `reason` makes it a failure. */
  add({ verdict = "FAILED", reason }, subject) {
    this.#counts.set(verdict, (this.#counts.get(verdict) ?? 0) + 1);
    if (reason && this.#toShow-- > 0) console.log(`${subject}\n${reason.slice(0, 600)}\n`);
  }

  /** A run in which most queries were refused has compared nothing, so more than half must have the verdict `usual`. */
  end(usual) {
    const counts = [...this.#counts].sort(([, a], [, b]) => b - a);
    console.log(counts.map(([verdict, count]) => `${verdict}: ${count}`).join("\n"));
    const total = counts.reduce((sum, [, count]) => sum + count, 0);
    if (this.#counts.has("FAILED") || !(this.#counts.get(usual) > total / 2)) process.exitCode = 1;
  }
}
