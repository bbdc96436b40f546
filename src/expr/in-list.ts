// The list of an IN. Binding, sorting and packing 100,000 values takes longer than the event loop can be held, yet a wrong
// value must be refused at once. So a long list is only checked when it is parsed, and made in steps when it is first used.
import type { PrimitiveType } from "../base/data-type.ts";
import type { Steps } from "../base/pause.ts";
import type { Scalar } from "../base/scalar.ts";
import { combine, type Filter, type ValueTest } from "./filter.ts";
import type { Placed } from "./read-literal.ts";
import { toValueList } from "./value-list.ts";

const STEP_ITEMS = 1024;

/** Literals of one type, with where each starts in the text, or else where they all do. */
export interface PlacedRun extends Omit<Placed, "text"> {
  readonly texts: readonly string[];
  readonly places?: readonly number[] | undefined;
}

/** A value of the column's type. Or, for a literal that is none, what comparing with it amounts to. */
export type BindItem = (literal: Placed) => { readonly value: Scalar } | { readonly filter: Filter };

/** Whether every literal of the run is sure to be comparable with the type. */
export function isSureToBind({ type: written }: PlacedRun, { kind }: PrimitiveType): boolean {
  if (written === "number") return kind === "integer" || kind === "decimal" || kind === "float";
  return written === "string" && kind === "string";
}

export class InList {
  readonly #test: Omit<ValueTest & { op: "in" }, "values">;
  readonly #bind: BindItem;
  readonly #values: Scalar[] = [];
  readonly #others: Filter[] = [];
  readonly #later: PlacedRun[] = [];

  constructor(test: Omit<ValueTest & { op: "in" }, "values">, bind: BindItem) {
    this.#test = test;
    this.#bind = bind;
  }

  get length(): number {
    return this.#later.reduce((count, { texts }) => count + texts.length, this.#values.length);
  }

  add(literal: Placed): void {
    const item = this.#bind(literal);
    if ("value" in item) this.#values.push(item.value);
    else this.#others.push(item.filter);
  }

  *addRun({ type, isPassed, at, texts, places }: PlacedRun): Steps<void> {
    for (let item = 0; item < texts.length; item++) {
      this.add({ type, isPassed, text: texts[item]!, at: places?.[item] ?? at });
      if (item % STEP_ITEMS === 0) yield;
    }
  }

  addLater(run: PlacedRun): void {
    this.#later.push(run);
  }

  *toFilter(): Steps<Filter> {
    for (const run of this.#later) yield* this.addRun(run);
    const test = this.#test;
    const listed = this.#values.length > 0 ? [{ ...test, values: yield* toValueList(this.#values, test.type) }] : [];
    return combine(test.negated ? "and" : "or", [...this.#others, ...listed]);
  }
}
