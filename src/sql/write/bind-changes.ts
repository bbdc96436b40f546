// UPDATE, DELETE and MERGE. Each joins the target with whatever else it names, and has clauses for the rows of that join.
import { placed, type TermBinder } from "../../expr/bind-term.ts";
import { connect, type Expr, isVolatile, not, TRUE } from "../../expr/expression.ts";
import type { JoinType } from "../../expr/syntax.ts";
import { aliased, type BoundFrom, bindFrom, joinSides } from "../bind/bind-from.ts";
import type { Context } from "../bind/context.ts";
import { Scope } from "../bind/scope.ts";
import { rowBinder } from "../bind/subqueries.ts";
import { conjunctsOf } from "../optimize/push-filters.ts";
import type { Action, Match, WriteStatement } from "../parse/parse-write.ts";
import { covers, filter, join, mapInputs, type Plan } from "../plan/plan.ts";
import { bindSet, bindValue, listedFields, valuesByName } from "./bind-values.ts";
import {
  allOf,
  type ChangePlan,
  type Clause,
  insertedValues,
  isPresent,
  planChanges,
  RowKind,
  updatedValues,
  withMarker,
} from "./change-plan.ts";
import type { TargetTable } from "./target-table.ts";

type Merge = WriteStatement & { kind: "merge" };

class ChangeBinder {
  readonly #target: TargetTable;
  readonly #context: Context;
  readonly #rows: BoundFrom;

  constructor({ target: reference }: WriteStatement, target: TargetTable, context: Context) {
    const own = reference.kind === "table" ? reference.path.map(({ text }) => text) : [];
    this.#target = target;
    this.#context = context;
    this.#rows = aliased({ plan: target.scan, entries: target.entries }, reference.alias, own);
  }

  #action(action: Action, binder: TermBinder, source: BoundFrom | undefined): Omit<Clause, "condition"> {
    const [target, { tokens }] = [this.#target, this.#context];
    const byName = () => valuesByName(target.writer, new Scope(source!.entries, undefined).star([]));
    if (action.kind === "update") {
      const given =
        action.set === "by name"
          ? byName()
          : bindSet(action.set, target, this.#rows.entries[0]!.table.at(-1), binder, tokens);
      return { kind: RowKind.Update, values: updatedValues(target, given) };
    }
    if (action.kind !== "insert") return { kind: action.kind === "delete" ? RowKind.Delete : undefined };
    const { columns, values } = action;
    const given =
      values === "by name"
        ? byName()
        : new Map(
            listedFields(target.writer, columns, values.length, tokens).map((field, at) => [
              field,
              bindValue([field], values[at]!, binder, tokens),
            ]),
          );
    return { kind: RowKind.Insert, values: insertedValues(target.writer, given) };
  }

  /** An UPDATE or a DELETE. */
  filtered({ action, from, where }: WriteStatement & { kind: "update" | "delete" }): ChangePlan {
    const [context, own] = [this.#context, this.#rows];
    const other = from && bindFrom(from, context, undefined);
    const scope = new Scope([...own.entries, ...(other?.entries ?? [])], undefined);
    const [tests, sets] = [rowBinder(context, scope, "WHERE"), rowBinder(context, scope, "SET")];
    const { plain, joined } = tests.subqueries.conditions(where, tests.binder);
    const rows = filter(
      tests.subqueries.attach(filter(other ? join("inner", own.plan, other.plan, []) : own.plan, plain)),
      joined,
    );
    const clause = { condition: TRUE, ...this.#action(action, sets.binder, undefined) };
    return planChanges(sets.subqueries.attach(rows), [clause], this.#target, this.#target.writer);
  }

  merge({ source: item, on, clauses }: Merge): ChangePlan {
    const [context, target, own] = [this.#context, this.#target, this.#rows];
    const has = (wanted: Match): boolean => clauses.some(({ match }) => match === wanted);
    const [keepsSource, keepsTarget] = [has("source only"), has("target only")];
    const type: JoinType = keepsTarget ? (keepsSource ? "full" : "right") : keepsSource ? "left" : "inner";
    const bound = bindFrom(item, context, undefined);
    const { plan, isThere } = keepsTarget ? withMarker(bound.plan) : { plan: bound.plan, isThere: TRUE };
    const source = { ...bound, plan };
    const both = joinSides({ type, ...on }, source, own, context, undefined);
    const isStored = keepsSource ? isPresent(target.place) : TRUE;
    const sides: Record<Match, [BoundFrom, Expr]> = {
      matched: [both, allOf([isThere, isStored])],
      "source only": [source, not(isStored)],
      "target only": [own, not(isThere)],
    };
    let rows = both.plan;
    const unmatchedTests: Expr[] = [];
    const all = clauses.map(({ match, condition, action, at: place }): Clause => {
      const [{ entries }, test] = sides[match];
      const { binder, subqueries } = rowBinder(context, new Scope(entries, undefined), "MERGE");
      const given = condition ? binder.condition(condition) : TRUE;
      const clause = {
        condition: allOf([test, given]),
        ...placed(context.tokens, place, () => this.#action(action, binder, source)),
      };
      if (match === "target only") unmatchedTests.push(given);
      rows = subqueries.attach(rows);
      return clause;
    });
    return planChanges(
      keepsTarget ? narrowed(rows, [source.plan, target.scan], unmatchedTests) : rows,
      all,
      target,
      target.writer,
    );
  }
}

/**
 * WHEN NOT MATCHED BY SOURCE would have all of the target read. But a row matters only if it passes what ON asks of the
 * target alone, or the condition of such a clause. So a MERGE that replaces one day reads one day.
 */
function narrowed(plan: Plan, sides: readonly [source: Plan, scan: Plan], unmatchedTests: readonly Expr[]): Plan {
  const [, scan] = sides;
  if (plan.kind !== "join" || !sides.every((side) => plan.inputs.includes(side)))
    return mapInputs(plan, (input) => narrowed(input, sides, unmatchedTests));
  const onTarget = (conditions: readonly Expr[]): Expr[] =>
    conditions.flatMap(conjunctsOf).filter((condition) => covers(scan, condition) && !isVolatile(condition));
  const ways = [onTarget(plan.conditions), ...unmatchedTests.map((test) => onTarget([test]))];
  if (ways.some(({ length }) => length === 0)) return plan;
  const matters = connect("or", ways.map(allOf));
  return mapInputs(plan, (input) => (input === scan ? filter(scan, [matters]) : input));
}

export function bindChanges(
  statement: WriteStatement & { kind: "update" | "delete" | "merge" },
  target: TargetTable,
  context: Context,
): ChangePlan {
  const binder = new ChangeBinder(statement, target, context);
  return statement.kind === "merge" ? binder.merge(statement) : binder.filtered(statement);
}
