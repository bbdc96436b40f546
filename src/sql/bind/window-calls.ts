// The window functions of one SELECT. Those with the same partitions and order share one sort.
import { LONG } from "../../base/data-type.ts";
import { findByName } from "../../base/field.ts";
import { remember } from "../../base/remember.ts";
import { simplify } from "../../engine/evaluate/simplify.ts";
import type { Definition, FrameEdge, WindowFrame, WindowFunction } from "../../engine/query/pipeline.ts";
import { arithmetic } from "../../expr/arithmetic.ts";
import type { TermBinder } from "../../expr/bind-term.ts";
import { cast, coerce } from "../../expr/coerce.ts";
import { comparable } from "../../expr/comparison.ts";
import { BindError, type ColumnRef, type Expr, keyOf } from "../../expr/expression.ts";
import { argumentsFor, byName } from "../../expr/functions/function-row.ts";
import type { FrameBound, FunctionCall, Select, WindowSyntax } from "../../expr/syntax.ts";
import { asDecimal, decimal, isExact, MOST_DIGITS } from "../../expr/types.ts";
import { newColumn, type Plan, type SortKey } from "../plan/plan.ts";
import { window, windowKey } from "../plan/windowing.ts";
import { bindAggregate, sortKeysOf } from "./aggregate-calls.ts";
import { knownCount, WINDOW_FUNCTIONS } from "./window-functions.ts";

const ROWS = byName(WINDOW_FUNCTIONS);
export const WINDOW_NAMES = [...ROWS.keys()];

interface Group {
  readonly partitionBy: readonly Expr[];
  readonly orderBy: readonly SortKey[];
  readonly inputs: Map<string, Definition>;
  readonly functions: Map<string, WindowFunction>;
}

function columnIn({ inputs }: Group, value: Expr): ColumnRef {
  return remember(inputs, keyOf(value), () => ({
    column: newColumn(value.kind === "column" ? value.name : "value", value.type),
    value,
  })).column;
}

/** The order's one key, and how to move it. Both are in a type that has room for the result. */
function rangeOf(
  orderBy: readonly SortKey[],
  offsets: readonly Expr[],
): { key: SortKey; moved(symbol: string, offset: Expr): Expr } {
  const [key, other] = orderBy;
  if (!key || other) throw new BindError("RANGE with an offset needs exactly one key in ORDER BY");
  for (const offset of offsets.map((given) => simplify(comparable(given))))
    if (
      offset.kind !== "constant" ||
      offset.value === null ||
      (offset.type.kind !== "string" && !((offset.value as number) >= 0))
    )
      throw new BindError("a frame's offset must be the same for every row, and not negative");
  const { value } = key;
  const wide = isExact(value.type)
    ? cast(value, decimal(Math.min(MOST_DIGITS, asDecimal(value.type).precision + 1), asDecimal(value.type).scale))
    : value;
  const typed = offsets.reduce((current, offset) => cast(current, arithmetic("+", current, offset).type), wide);
  return {
    key: { ...key, value: typed },
    moved: (symbol, offset) => cast(arithmetic(symbol, typed, offset), typed.type),
  };
}

export class WindowCalls {
  readonly #named: readonly { readonly name: string; readonly syntax: WindowSyntax }[];
  readonly #groups = new Map<string, Group>();

  constructor(named: Select["windows"]) {
    this.#named = named.map(([{ text }, syntax]) => ({ name: text, syntax }));
  }

  get outputs(): ColumnRef[] {
    return [...this.#groups.values()].flatMap(({ functions }) =>
      [...functions.values()].flatMap(({ outputs }) => outputs),
    );
  }

  /** A named window can build only on those before it. */
  #resolved(syntax: WindowSyntax, known = this.#named): WindowSyntax {
    if (!syntax.base) return syntax;
    const [found] = findByName(known, syntax.base.text);
    if (!found) throw new BindError(`unknown window ${syntax.base.text}`);
    const base = this.#resolved(found.syntax, known.slice(0, known.indexOf(found)));
    if (
      syntax.partitionBy.length > 0 ||
      (syntax.orderBy.length > 0 && base.orderBy.length > 0) ||
      (syntax.frame && base.frame)
    )
      throw new BindError(`a window can add to ${found.name}, but not change it`);
    return { ...base, orderBy: [...base.orderBy, ...syntax.orderBy], frame: syntax.frame ?? base.frame };
  }

  bind(term: FunctionCall, binder: TermBinder): Expr {
    const syntax = this.#resolved(term.over!);
    const { unit, start, end } = syntax.frame ?? { unit: "range", start: { side: -1 }, end: { side: 0 } };
    const [partitionBy, bounds] = [syntax.partitionBy.map(binder.bind), [start, end] as FrameBound[]];
    const offsets = bounds.map(({ offset }) => offset && binder.bind(offset));
    const given = sortKeysOf(syntax.orderBy, binder);
    const range =
      unit === "range" && offsets.some(Boolean)
        ? rangeOf(
            given,
            offsets.filter((offset) => offset !== undefined),
          )
        : undefined;
    const orderBy = range ? [range.key] : given;
    const group = remember(this.#groups, `${partitionBy.length} ${keyOf(windowKey(partitionBy, orderBy))}`, () => ({
      partitionBy,
      orderBy,
      inputs: new Map(),
      functions: new Map(),
    }));
    const frame = bounds.map(({ side }, at): FrameEdge => {
      const offset = offsets[at];
      if (!offset) return side === 0 ? { by: unit === "rows" ? "rows" : "groups", distance: 0 } : { by: "partition" };
      if (!range) return { by: unit as "rows", distance: side * knownCount(coerce(offset, LONG), "a frame's offset") };
      const value = range.moved(side > 0 === range.key.descending ? "-" : "+", offset);
      return { by: "key", key: columnIn(group, windowKey(partitionBy, [{ ...range.key, value }])) };
    }) as unknown as WindowFrame;
    const add = (one: WindowFunction): readonly ColumnRef[] => {
      const key = JSON.stringify(one, (name, value) => (name === "outputs" ? undefined : value));
      return remember(group.functions, key, () => one).outputs;
    };
    const row = ROWS.get(term.name);
    if (term.distinct || term.name === "approx_count_distinct")
      throw new BindError("DISTINCT is not supported in a window function");
    if (!row)
      return bindAggregate(term, binder, ({ op, args, outputs }) =>
        add({
          op: "aggregate",
          aggregate: { op, args: args.map((arg) => columnIn(group, arg)), outputs },
          frame,
          outputs,
        }),
      );
    if (term.filter || term.orderBy || term.withinGroup)
      throw new BindError(`${term.name} takes no FILTER, and no ORDER BY of its own`);
    const over = {
      name: term.name,
      frame,
      ignoreNulls: Boolean(term.ignoreNulls),
      columnOf: (value: Expr) => columnIn(group, value),
      add,
    };
    return row.bind(argumentsFor(term.name, row, term.args.map(binder.bind)), over);
  }

  /** `grouped` puts an expression in terms of the input. */
  plan(input: Plan, grouped: (expr: Expr) => Expr): Plan {
    return [...this.#groups.values()].reduce((plan, { partitionBy, orderBy, inputs, functions }) => {
      const definitions = [...inputs.values()].map(({ column, value }) => ({ column, value: grouped(value) }));
      return window(
        plan,
        partitionBy.map(grouped),
        orderBy.map((key) => ({ ...key, value: grouped(key.value) })),
        definitions,
        [...functions.values()],
      );
    }, input);
  }
}
