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

const ANYTHING = /^/;
const DIGITS = /^-?\d+(\.\d+)?$/;
/** Every day but 29 February. */
const DAY = /(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31/;
const CLOCK = /[T ](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,9})?Z?/;
const TIMESTAMP = new RegExp(`^\\d{4}-(?:${DAY.source})(?:${CLOCK.source})?$`);
const SURE_STRINGS: Partial<Record<PrimitiveType["kind"], RegExp>> = {
  string: ANYTHING,
  uuid: /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i,
  date: TIMESTAMP,
  timestamp: TIMESTAMP,
};

/** Matches only literals that are sure to be comparable with the type, and sooner than binding them would tell. */
function surePattern({ type: written, isPassed }: PlacedRun, { kind }: PrimitiveType): RegExp | undefined {
  const isExact = kind === "integer" || kind === "decimal";
  if (written === "number") return isExact || kind === "float" ? ANYTHING : undefined;
  return isExact && isPassed ? DIGITS : SURE_STRINGS[kind];
}

export function literalAt({ type, isPassed, at, texts, places }: PlacedRun, item: number): Placed {
  return { type, isPassed, text: texts[item]!, at: places?.[item] ?? at };
}

export class InList {
  readonly #test: Omit<ValueTest & { op: "in" }, "values">;
  readonly #bind: BindItem;
  readonly #values: Scalar[] = [];
  readonly #others: Filter[] = [];
  readonly #runs: PlacedRun[] = [];

  constructor(test: Omit<ValueTest & { op: "in" }, "values">, bind: BindItem) {
    this.#test = test;
    this.#bind = bind;
  }

  get length(): number {
    return this.#runs.reduce((count, { texts }) => count + texts.length, this.#values.length);
  }

  add(literal: Placed): void {
    const item = this.#bind(literal);
    if ("value" in item) this.#values.push(item.value);
    else this.#others.push(item.filter);
  }

  /** It throws at once if a literal is wrong. */
  addRun(run: PlacedRun): void {
    const sure = surePattern(run, this.#test.type);
    this.#runs.push(run);
    if (sure === ANYTHING) return;
    for (let item = 0; item < run.texts.length; item++)
      if (!sure?.test(run.texts[item]!)) this.#bind(literalAt(run, item));
  }

  *toFilter(): Steps<Filter> {
    for (const run of this.#runs) {
      for (let item = 0; item < run.texts.length; item++) {
        this.add(literalAt(run, item));
        if (item % STEP_ITEMS === 0) yield;
      }
    }
    const test = this.#test;
    const listed = this.#values.length > 0 ? [{ ...test, values: yield* toValueList(this.#values, test.type) }] : [];
    return combine(test.negated ? "and" : "or", [...this.#others, ...listed]);
  }
}
