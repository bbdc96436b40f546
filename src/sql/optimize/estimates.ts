// How many rows a plan gives, from the tables' row counts and bounds. Only the order of joins and the size of
// exchanges depend on it, never a result.
import { remember } from "../../base/remember.ts";
import { beforeWidening } from "../../engine/evaluate/simplify.ts";
import { columnsOf, type Expr, type InValues } from "../../expr/expression.ts";
import { EQUAL, GREATER, LESS } from "../../expr/filter.ts";
import { covers, type JoinPlan, type Plan } from "../plan/plan.ts";

/** Of a table's column. */
export interface ColumnFacts {
  readonly tableRows: number;
  /** For integers, decimals and times, where every file has bounds. */
  readonly range?: readonly [least: number, most: number] | undefined;
}

/** The shares of rows that are taken to pass where nothing better is known. */
const [EQUALITY, RANGE, OTHER] = [0.05, 0.35, 0.2];
const UNKNOWN_ROWS = 100_000;

/** The two sides of an equality, in the order of the plans that they come from. */
export function equiKeys(condition: Expr, left: Plan, right: Plan): readonly [Expr, Expr] | undefined {
  if (
    condition.kind !== "call" ||
    !(condition.op === "same" || (condition.op === "compare" && condition.detail === EQUAL))
  )
    return undefined;
  const [a, b] = condition.args as [Expr, Expr];
  if ([a, b].some((side) => columnsOf([side]).length === 0)) return undefined;
  return covers(left, a) && covers(right, b) ? [a, b] : covers(left, b) && covers(right, a) ? [b, a] : undefined;
}

export class Estimates {
  readonly facts = new Map<number, ColumnFacts>();
  readonly #rows = new WeakMap<Plan, number>();

  factsOf(value: Expr): ColumnFacts | undefined {
    const column = beforeWidening(value) ?? value;
    return column.kind === "column" ? this.facts.get(column.id) : undefined;
  }

  /** No fewer than the distinct values that it has in its whole table. */
  distinct(value: Expr): number {
    if (value.type.kind === "boolean" || value.kind === "constant") return 2;
    const { tableRows = Infinity, range } = this.factsOf(value) ?? {};
    return Math.max(1, Math.min(tableRows, range ? range[1] - range[0] + 1 : Infinity));
  }

  #equalShare(value: Expr): number {
    return this.factsOf(value)?.range ? 1 / this.distinct(value) : EQUALITY;
  }

  /** The share of a column's range that lies below a constant. */
  #below(condition: Expr): number | undefined {
    const [value, bound] = condition.kind === "call" && condition.op === "compare" ? condition.args : [];
    const range = value && this.factsOf(value)?.range;
    if (!range || bound?.kind !== "constant") return undefined;
    return Math.max(0, Math.min(1, (Number(bound.value) - range[0]) / (range[1] - range[0] + 1)));
  }

  #share(condition: Expr): number {
    if (condition.kind !== "call") return condition.kind === "constant" ? Number(condition.value ?? 0) : 0.5;
    const { op, args, detail } = condition;
    if (op === "and") return this.selectivity(args);
    if (op === "or") return 1 - args.reduce((missed, arg) => missed * (1 - this.#share(arg)), 1);
    if (op === "not") return 1 - this.#share(args[0]!);
    if (op === "in") return Math.min(1 - EQUALITY, (detail as InValues).values.length * this.#equalShare(args[0]!));
    if (op === "like" || op === "isNull") return EQUALITY;
    if (op !== "compare") return OTHER;
    if (detail === EQUAL || detail === (LESS | GREATER))
      return detail === EQUAL ? this.#equalShare(args[0]!) : 1 - this.#equalShare(args[0]!);
    const below = this.#below(condition);
    return below === undefined ? RANGE : (detail as number) & LESS ? below : 1 - below;
  }

  /** Two bounds on one column leave what is between them. Other conditions count as independent. */
  selectivity(conditions: readonly Expr[]): number {
    const shares = new Map<number | Expr, number>();
    for (const condition of conditions) {
      const isBound = this.#below(condition) !== undefined && condition.kind === "call" && condition.detail !== EQUAL;
      const key = isBound ? columnsOf([condition])[0]!.id : condition;
      shares.set(key, Math.max(1e-6, (shares.get(key) ?? 1) + this.#share(condition) - 1));
    }
    return [...shares.values()].reduce((all, share) => all * share, 1);
  }

  /** How many values the keys of a join can have. One side's are mostly among the other's, so the fewer count. */
  #domain({ inputs: [left, right], conditions }: JoinPlan): { domain: number; rest: Expr[] } {
    const keys = conditions.map((condition) => equiKeys(condition, left, right));
    const pairs = keys.filter((pair) => pair !== undefined);
    const product = pairs.reduce((all, [a, b]) => all * Math.min(this.distinct(a), this.distinct(b)), 1);
    const most = Math.min(...pairs.flat().map((key) => this.factsOf(key)?.tableRows ?? Infinity));
    const domain = Math.min(product, most);
    return {
      domain: domain < Infinity ? domain : Math.max(this.rows(left), this.rows(right)),
      rest: conditions.filter((_, at) => !keys[at]),
    };
  }

  #joinRows(plan: JoinPlan): number {
    const [left, right] = plan.inputs.map((input) => this.rows(input)) as [number, number];
    const { domain, rest } = this.#domain(plan);
    const partners = (right / domain) * this.selectivity(rest);
    if (plan.type === "inner") return left * partners;
    if (plan.type === "semi" || plan.type === "anti")
      return left * (plan.type === "semi" ? Math.min(1, partners) : Math.max(OTHER, 1 - partners));
    return plan.type === "mark" ? left : Math.max(left, left * partners, plan.type === "full" ? right : 0);
  }

  /** A column that is only renamed keeps what is known of it. */
  #inherit(definitions: readonly { readonly column: { id: number }; readonly value: Expr }[]): void {
    for (const { column, value } of definitions) {
      const facts = this.factsOf(value);
      if (facts) this.facts.set(column.id, facts);
    }
  }

  #estimate(plan: Plan): number {
    const inputs = (plan.kind === "shared" ? [plan.source.plan] : (plan.inputs ?? [])).map((input) => this.rows(input));
    const [rows = 1] = inputs;
    switch (plan.kind) {
      case "scan":
        return (plan.survey?.rows ?? UNKNOWN_ROWS) * this.selectivity(plan.conditions);
      case "rows":
        return plan.input.rows ?? UNKNOWN_ROWS;
      case "filter":
        return rows * this.selectivity(plan.conditions);
      case "join":
        return this.#joinRows(plan);
      case "aggregate":
        this.#inherit(plan.groups);
        return Math.min(
          rows / 4,
          plan.groups.reduce((all, { value }) => all * this.distinct(value), 1),
        );
      case "union":
        return inputs.reduce((all, one) => all + one, 0);
      case "limit":
        return Math.min(rows, plan.count);
      case "expand":
        return rows * plan.sets.length;
      case "unnest":
        return rows * (plan.times?.kind === "constant" ? Number(plan.times.value) : 4);
      case "shared":
      case "project":
        this.#inherit(plan.columns);
        return rows;
      default:
        return rows;
    }
  }

  rows(plan: Plan): number {
    return remember(this.#rows, plan, () => Math.max(1, Math.min(this.#estimate(plan), Number.MAX_SAFE_INTEGER)));
  }

  /** For a plan whose maker knows better. */
  assume(plan: Plan, rows: number): Plan {
    this.#rows.set(plan, Math.max(1, Math.min(rows, Number.MAX_SAFE_INTEGER)));
    return plan;
  }
}
