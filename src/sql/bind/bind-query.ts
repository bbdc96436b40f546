// A whole query: WITH, VALUES, set operations, ORDER BY and LIMIT around SELECTs.

import { LONG } from "../../base/data-type.ts";
import { simplify } from "../../engine/evaluate/simplify.ts";
import type { Aggregate } from "../../engine/query/pipeline.ts";
import { minus } from "../../expr/arithmetic.ts";
import { placed } from "../../expr/bind-term.ts";
import { cast, coerce, typeOfAll } from "../../expr/coerce.ts";
import { compare } from "../../expr/comparison.ts";
import { BindError, type ColumnRef, constant, type Expr, long, TRUE, when } from "../../expr/expression.ts";
import { EQUAL, GREATER, LESS } from "../../expr/filter.ts";
import type { Query, QueryBody, Select, Term } from "../../expr/syntax.ts";
import type { Tokens } from "../../expr/tokens.ts";
import { aggregate } from "../plan/grouping.ts";
import { copyOf, filter, newColumn, type Plan, project } from "../plan/plan.ts";
import { bindFrom, renamed } from "./bind-from.ts";
import { SelectBinder } from "./bind-select.ts";
import { binderFor, type Context } from "./context.ts";
import { type Relation, Scope } from "./scope.ts";
import { rowBinder } from "./subqueries.ts";
import { knownCount } from "./window-functions.ts";

type SetOperation = Extract<QueryBody, { all: boolean }>;

function bindValues(rows: readonly (readonly Term[])[], context: Context, outer: Scope | undefined): Relation {
  const scope = new Scope([], outer);
  const { binder, subqueries } = rowBinder(context, scope, "VALUES");
  const uneven = rows.find((row) => row.length !== rows[0]!.length);
  if (uneven)
    throw context.tokens.error(
      `this row has ${uneven.length} values, and the first has ${rows[0]!.length}`,
      uneven[0]!.at,
    );
  const bound = rows.map((row) => row.map(binder.bind));
  const outputs = bound[0]!.map((_, at) => newColumn(`col${at}`, typeOfAll(bound.map((row) => row[at]!))));
  const sets = bound.map((row) => row.map((value, at) => cast(value, outputs[at]!.type)));
  return {
    plan: { kind: "expand", inputs: [subqueries.attach({ kind: "one" })], outputs, sets },
    columns: outputs.map((column) => ({ name: column.name, column })),
  };
}

/** What a column of a query is, if that is a literal, which may then take the type of the other side. */
function literalOr({ plan }: Relation, column: ColumnRef): Expr {
  const value = plan.kind === "project" && plan.columns.find((definition) => definition.column === column)?.value;
  return value && value.kind === "constant" && value.literal?.type === "string" ? value : column;
}

/** INTERSECT and EXCEPT count each row's copies on either side. */
function bindSetOperation(
  { kind, all, left, right }: SetOperation,
  context: Context,
  outer: Scope | undefined,
): Relation {
  const sides = [left, right].map((body) => bindBody(body, [], context, outer));
  const [first, second] = sides as [Relation, Relation];
  if (first.columns.length !== second.columns.length)
    throw new BindError(
      `the left side of this ${kind.toUpperCase()} has ${first.columns.length} columns, and the right ${second.columns.length}`,
    );
  const values = sides.map((side) => side.columns.map(({ column }) => literalOr(side, column)));
  const outputs = first.columns.map(({ name }, at) => newColumn(name, typeOfAll(values.map((row) => row[at]!))));
  const tags = kind === "union" ? [] : ["left", "right"].map((name) => newColumn(name, TRUE.type));
  const inputs = sides.map(({ plan }, side) =>
    project(plan, [
      ...outputs.map((column, at) => ({ column, value: cast(values[side]![at]!, column.type) })),
      ...tags.map((column, at) => ({ column, value: at === side ? TRUE : constant(TRUE.type, null) })),
    ]),
  );
  const columns = outputs.map((column) => ({ name: column.name, column }));
  const united: Plan = { kind: "union", inputs, outputs: [...outputs, ...tags] };
  if (kind === "union" && all) return { plan: united, columns };
  const counts = tags.map((tag): Aggregate => ({ op: "count", args: [tag], outputs: [newColumn(tag.name, LONG)] }));
  const plan = aggregate(
    united,
    outputs.map((column) => ({ column, value: column })),
    counts,
  );
  if (kind === "union") return { plan, columns };
  const [a, b] = counts.map((count) => count.outputs[0]!) as [ColumnRef, ColumnRef];
  const times = kind === "except" ? minus(a, b) : when(compare(LESS, a, b), a, b);
  if (all)
    return { plan: { kind: "unnest", inputs: [plan], times, lists: [], ordinal: newColumn("ordinal", LONG) }, columns };
  return {
    plan: filter(plan, [compare(GREATER, a, long(0)), compare(kind === "except" ? EQUAL : GREATER, b, long(0))]),
    columns,
  };
}

function bindBody(body: QueryBody, orderBy: Query["orderBy"], context: Context, outer: Scope | undefined): Relation {
  return placed(context.tokens, body.at, () => {
    if (body.kind === "select") {
      const from = body.from ? bindFrom(body.from, context, outer) : { plan: { kind: "one" } as const, entries: [] };
      return new SelectBinder(body, from, context, outer).bind(orderBy);
    }
    const relation =
      body.kind === "query"
        ? bindQuery(body, context, outer)
        : body.kind === "values"
          ? bindValues(body.rows, context, outer)
          : bindSetOperation(body, context, outer);
    if (orderBy.length === 0) return relation;
    const { at } = body;
    const all: Select = {
      kind: "select",
      at,
      distinct: false,
      items: [{ kind: "star", at, qualifier: [] }],
      from: undefined,
      where: undefined,
      groupingSets: undefined,
      having: undefined,
      windows: [],
    };
    return new SelectBinder(
      all,
      { plan: relation.plan, entries: relation.columns.map((named) => ({ ...named, table: [] })) },
      context,
      outer,
    ).bind(orderBy);
  });
}

/** Null is the same as none. */
function countOf(term: Term | undefined, name: string, context: Context): number | undefined {
  if (!term) return undefined;
  return placed(context.tokens, term.at, () => {
    const count = simplify(
      coerce(binderFor(context, new Scope([], undefined), { name, special: () => undefined }).bind(term), LONG),
    );
    return count.kind === "constant" && count.value === null ? undefined : knownCount(count, name);
  });
}

/** A value that is selected twice makes two columns, of which a grouping set may have one and not the other. */
function withOwnColumns({ plan, columns }: Relation): Relation {
  const seen = new Set<number>();
  const copies = columns.map(({ column: value }) => {
    const column = seen.has(value.id) ? copyOf(value) : value;
    seen.add(value.id);
    return { column, value };
  });
  return {
    plan: project(plan, copies),
    columns: columns.map((named, at) => ({ ...named, column: copies[at]!.column })),
  };
}

/** `now` is in microseconds since 1970. */
export function newContext(tokens: Tokens, inputs: Context["inputs"], now: bigint): Context {
  return { tokens, now, inputs, sharedInputs: new Map(), named: [], deferred: [], bindQuery };
}

/** The context in which the queries of a WITH can be seen. */
export function withNamed(queries: Query["with"], around: Context, outer: Scope | undefined): Context {
  let context = around;
  for (const { query: inner, ...alias } of queries) {
    const [{ plan, columns }, name] = [bindQuery(inner, context, outer), alias.name.text];
    const named = {
      name,
      source: { name, plan },
      columns: placed(around.tokens, alias.name.at, () => renamed(columns, alias)),
    };
    context = { ...context, named: [named, ...context.named] };
  }
  return context;
}

export function bindQuery(query: Query, around: Context, outer: Scope | undefined): Relation {
  const context = withNamed(query.with, around, outer);
  const { plan, columns } = withOwnColumns(bindBody(query.body, query.orderBy, context, outer));
  const [count = Infinity, offset = 0] = [
    countOf(query.limit, "LIMIT", context),
    countOf(query.offset, "OFFSET", context),
  ];
  return {
    plan: count === Infinity && offset === 0 ? plan : { kind: "limit", inputs: [plan], offset, count },
    columns,
  };
}
