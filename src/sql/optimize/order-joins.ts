// Orders a group of inner joins greedily: of all the pairs that a condition connects, the one with the fewest rows is
// joined first (Fegaras, 1998). The smaller side of each join is the one that is held in memory.
import { BOOLEAN } from "../../base/data-type.ts";
import { type ColumnRef, call, columnsOf, type Expr } from "../../expr/expression.ts";
import { EQUAL } from "../../expr/filter.ts";
import { filter, type JoinPlan, join, mapInputs, outputsOf, type Plan, usedColumns } from "../plan/plan.ts";
import { type Estimates, equiKeys } from "./estimates.ts";

/** Holding the side whose rows are all kept takes a second pass, so it must be smaller by this much. */
const FLIP_ADVANTAGE = 2;

/** Columns that the conditions make equal. Any two of them can be joined on. */
interface Equals {
  readonly columns: ColumnRef[];
  domain: number;
}

const equality = (a: Expr, b: Expr): Expr => call("compare", BOOLEAN, [a, b], EQUAL);
const has = (plan: Plan, { id }: ColumnRef): boolean => outputsOf(plan).has(id);

function flatten(plan: Plan, leaves: Plan[], conditions: Expr[]): void {
  if (plan.kind !== "join" || plan.type !== "inner") return void leaves.push(plan);
  for (const input of plan.inputs) flatten(input, leaves, conditions);
  conditions.push(...plan.conditions);
}

function classesOf(conditions: readonly Expr[]): { classes: Equals[]; others: Expr[] } {
  let classes: Equals[] = [];
  const others = conditions.filter((condition) => {
    if (
      condition.kind !== "call" ||
      condition.op !== "compare" ||
      condition.detail !== EQUAL ||
      condition.args.some(({ kind }) => kind !== "column")
    )
      return true;
    const pair = condition.args as ColumnRef[];
    const touched = classes.filter(({ columns }) => columns.some(({ id }) => pair.some((column) => column.id === id)));
    classes = [
      ...classes.filter((one) => !touched.includes(one)),
      { columns: columnsOf([...touched.flatMap(({ columns }) => columns), ...pair]), domain: 1 },
    ];
    return false;
  });
  return { classes, others };
}

class JoinOrder {
  readonly #estimates: Estimates;
  readonly #classes: readonly Equals[];
  #others: { readonly condition: Expr; readonly columns: readonly ColumnRef[] }[];

  constructor(conditions: readonly Expr[], leaves: readonly Plan[], estimates: Estimates) {
    const { classes, others } = classesOf(conditions);
    for (const one of classes) {
      const known = Math.min(...one.columns.map((column) => estimates.distinct(column)));
      one.domain =
        known < Infinity
          ? known
          : Math.min(
              ...leaves
                .filter((leaf) => one.columns.some((column) => has(leaf, column)))
                .map((leaf) => estimates.rows(leaf)),
            );
    }
    this.#estimates = estimates;
    this.#classes = classes;
    this.#others = others.map((condition) => ({ condition, columns: columnsOf([condition]) }));
  }

  /** Columns of one table that are equal only by way of another must be made so here, since only one is joined on. */
  prepared(leaf: Plan): Plan {
    return filter(
      leaf,
      this.#classes.flatMap(({ columns }) => {
        const [first, ...rest] = columns.filter((column) => has(leaf, column));
        return rest.map((column) => equality(first!, column));
      }),
    );
  }

  candidate(left: Plan, right: Plan): { plan: JoinPlan; rows: number } {
    const estimates = this.#estimates;
    const keys = this.#classes.flatMap(({ columns, domain }) => {
      const pair = [left, right].map((side) => columns.find((column) => has(side, column)));
      return pair[0] && pair[1] ? [{ pair: pair as [ColumnRef, ColumnRef], domain }] : [];
    });
    const others = this.#others
      .filter(({ columns }) => columns.every((column) => has(left, column) || has(right, column)))
      .map(({ condition }) => condition);
    const plan = join("inner", left, right, [...keys.map(({ pair }) => equality(...pair)), ...others]);
    // Several keys of one table have no more values together than it has rows.
    const tables = [0, 1].map((side) => [
      ...new Set(keys.map(({ pair }) => estimates.factsOf(pair[side]!)?.tableRows ?? Infinity)),
    ]);
    const most = Math.min(...tables.map((sizes) => (sizes.length === 1 ? sizes[0]! : Infinity)));
    const domain = Math.min(
      keys.reduce((all, key) => all * key.domain, 1),
      most,
    );
    const computed = others.filter((condition) => equiKeys(condition, left, right));
    const rows =
      computed.length > 0
        ? estimates.rows(join("inner", left, right, others))
        : estimates.rows(left) * estimates.rows(right) * estimates.selectivity(others);
    return { plan, rows: rows / Math.max(1, domain) };
  }

  take({ plan, rows }: { plan: JoinPlan; rows: number }): Plan {
    this.#others = this.#others.filter(({ condition }) => !plan.conditions.includes(condition));
    const [left, right] = plan.inputs;
    return this.#estimates.assume(
      this.#estimates.rows(left) < this.#estimates.rows(right) ? { ...plan, inputs: [right, left] } : plan,
      rows,
    );
  }
}

function orderGroup(root: Plan, estimates: Estimates): Plan {
  const [given, conditions]: [Plan[], Expr[]] = [[], []];
  flatten(root, given, conditions);
  const leaves = given.map((leaf) => orderJoins(leaf, estimates));
  for (const leaf of leaves) estimates.rows(leaf);
  const order = new JoinOrder(conditions, leaves, estimates);
  let parts = leaves.map((leaf) => order.prepared(leaf));
  let candidates = parts.flatMap((left, at) => parts.slice(at + 1).map((right) => order.candidate(left, right)));
  while (parts.length > 1) {
    // A cross join waits until nothing else is left, unless one side is a single row.
    const isCross = ({ plan }: { plan: JoinPlan }): number =>
      Number(plan.conditions.length === 0 && plan.inputs.every((input) => estimates.rows(input) > 1));
    const best = candidates.reduce((a, b) => ((isCross(b) - isCross(a) || b.rows - a.rows) < 0 ? b : a));
    const [joined, used] = [order.take(order.candidate(...best.plan.inputs)), best.plan.inputs];
    parts = parts.filter((part) => !used.includes(part));
    candidates = [
      ...candidates.filter(({ plan }) => !plan.inputs.some((input) => used.includes(input))),
      ...parts.map((part) => order.candidate(joined, part)),
    ];
    parts.push(joined);
  }
  return parts[0]!;
}

/** A small subquery that only one table of a join is tested against goes to that table. */
function sunk(plan: JoinPlan, estimates: Estimates): Plan | undefined {
  const [left, right] = plan.inputs;
  if (plan.type !== "semi" || left.kind !== "join" || left.type !== "inner") return undefined;
  const used = usedColumns(plan).filter((column) => has(left, column));
  const at = left.inputs.findIndex((input) => used.every((column) => has(input, column)));
  const target = left.inputs[at];
  if (!target) return undefined;
  const lower = { ...plan, inputs: [target, right] } as const;
  const moved =
    sunk(lower, estimates) ??
    (!(target.kind === "join" && target.type === "inner") && estimates.rows(right) < estimates.rows(target)
      ? lower
      : undefined);
  return moved && mapInputs(left, (input, side) => (side === at ? moved : input));
}

export function orderJoins(given: Plan, estimates: Estimates): Plan {
  const plan = (given.kind === "join" && sunk(given, estimates)) || given;
  if (plan.kind === "join" && plan.type === "inner") return orderGroup(plan, estimates);
  const ordered = mapInputs(plan, (input) => orderJoins(input, estimates));
  if (ordered.kind !== "join") return ordered;
  const [left, right] = ordered.inputs.map((input) => estimates.rows(input)) as [number, number];
  return { ...ordered, buildsLeft: left * FLIP_ADVANTAGE < right };
}
