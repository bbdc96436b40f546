import { compareBytes } from "../base/bytes.ts";
import { firstIndex } from "../base/first-index.ts";
import { compareScalars, type Scalar, type Value } from "../base/scalar.ts";
import { constantColumn } from "../columns/build-column.ts";
import { withArena } from "../columns/kernels/instances.ts";
import { copyInColumn } from "../columns/values.ts";
import { ANY_TEXT, EQUAL, type Filter, GREATER, LESS, type Predicate, rewrite, type ValueTest } from "./filter.ts";
import { MOST_PLAIN_VALUES, valueAt } from "./value-list.ts";
import { ValueTester } from "./value-tester.ts";

/** What is certain about a column in some set of rows. Whatever is absent is unknown. */
export interface ColumnStats {
  /** True bounds of the values other than NaN, which need not be reached. */
  readonly min?: Scalar | undefined;
  readonly max?: Scalar | undefined;
  readonly nulls?: "none" | "all" | undefined;
  readonly nullCount?: number | undefined;
  /** Matters only for floats, which are otherwise assumed to hold NaN. */
  readonly noNaN?: boolean | undefined;
  /** False only for a value that is certainly absent. */
  readonly mayContain?: ((value: Scalar) => boolean) | undefined;
}

export type StatsView = (key: number) => ColumnStats | undefined;

export function nullsFromCounts(nulls: number | undefined, values: number | undefined): ColumnStats["nulls"] {
  if (nulls === 0) return "none";
  return nulls !== undefined && nulls === values ? "all" : undefined;
}

/** A column that holds one value throughout. These statistics decide every predicate. */
export function constantStats(value: Value): ColumnStats {
  if (value === null) return { nulls: "all" };
  return Array.isArray(value)
    ? { nulls: "none" }
    : { min: value as Scalar, max: value as Scalar, nulls: "none", noNaN: true };
}

/** Whether some value may pass a test, and whether some may fail it. */
interface Chances {
  readonly pass: boolean;
  readonly fail: boolean;
}

function outcomesOf(value: Scalar, { min, max, mayContain }: ColumnStats): number {
  const low = min === undefined ? -1 : compareScalars(min, value);
  const high = max === undefined ? 1 : compareScalars(max, value);
  const equal = low <= 0 && high >= 0 && mayContain?.(value) !== false;
  return (low < 0 ? LESS : 0) | (equal ? EQUAL : 0) | (high > 0 ? GREATER : 0);
}

function mayHoldAny({ values, type }: ValueTest & { op: "in" }, { min, max, mayContain }: ColumnStats): boolean {
  const read = valueAt(values, type);
  const first = min === undefined ? 0 : firstIndex(values.length, (at) => compareScalars(read(at), min) >= 0);
  for (let at = first; at < values.length && (max === undefined || compareScalars(read(at), max) <= 0); at++) {
    if (at - first === MOST_PLAIN_VALUES || mayContain?.(read(at)) !== false) return true;
  }
  return false;
}

function chancesOfLike(test: ValueTest & { op: "like" }, { min, max }: ColumnStats, single: boolean): Chances {
  if (single) {
    const passes = withArena((arena) => {
      const value = copyInColumn(test.type, constantColumn(test.type, min!, 1), arena);
      return arena.heap.bytes[new ValueTester(arena).test({ ...test, negated: false }, value, arena)] === 1;
    });
    return { pass: passes, fail: !passes };
  }
  const wildcard = test.pattern.findIndex((token) => token >= ANY_TEXT);
  const prefix = Uint8Array.from(wildcard < 0 ? test.pattern : test.pattern.subarray(0, wildcard));
  const order = (bound: Scalar): number => compareBytes((bound as Uint8Array).subarray(0, prefix.length), prefix);
  const [low, high] = [min === undefined ? -1 : order(min), max === undefined ? 1 : order(max)];
  const onlyPrefix = wildcard === test.pattern.length - 1 && test.pattern[wildcard] === ANY_TEXT;
  return { pass: low <= 0 && high >= 0, fail: !(onlyPrefix && low === 0 && high === 0) };
}

function chancesOf(test: ValueTest, stats: ColumnStats): Chances {
  const mayHoldNaN = test.type.kind === "float" && !stats.noNaN;
  if (test.op === "compare") {
    const outcomes = outcomesOf(test.value, stats) | (mayHoldNaN ? GREATER : 0);
    return { pass: (outcomes & test.accept) !== 0, fail: (outcomes & ~test.accept) !== 0 };
  }
  const { min, max } = stats;
  const single = min !== undefined && max !== undefined && !mayHoldNaN && compareScalars(min, max) === 0;
  let chances: Chances;
  if (test.op === "like") chances = chancesOfLike(test, stats, single);
  else {
    const pass = mayHoldAny(test, stats);
    chances = { pass, fail: !(pass && single) };
  }
  return test.negated ? { pass: chances.fail, fail: chances.pass } : chances;
}

function decide(predicate: Predicate, stats: ColumnStats | undefined): Filter {
  if (!stats) return predicate;
  if (predicate.op === "null") return stats.nulls ? (stats.nulls === "all") !== predicate.negated : predicate;
  if (stats.nulls === "all") return false;
  const { min, max } = stats;
  // Bounds that cross come from a writer with another order, and prove nothing.
  if (min !== undefined && max !== undefined && compareScalars(min, max) > 0) return predicate;
  const { pass, fail } = chancesOf(predicate, stats);
  return pass && (fail || stats.nulls !== "none") ? predicate : pass;
}

/** `false` if no row can pass, `true` if all do, and otherwise the part of the filter that is still undecided. */
export function prune(filter: Filter, statsOf: StatsView): Filter {
  return rewrite(filter, (predicate) => decide(predicate, statsOf(predicate.key)));
}
