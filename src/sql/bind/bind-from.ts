// FROM: tables, subqueries and functions, and the joins between them.
import { type Field, type FieldPath, findByName, leafOf, walkFields } from "../../base/field.ts";
import { remember } from "../../base/remember.ts";
import { placed } from "../../expr/bind-term.ts";
import { compare } from "../../expr/comparison.ts";
import { BindError, type ColumnRef, type Expr } from "../../expr/expression.ts";
import { EQUAL } from "../../expr/filter.ts";
import { coalesce } from "../../expr/functions/general.ts";
import type { Alias, FromItem, TableFunction } from "../../expr/syntax.ts";
import { MOST_DIGITS, plainType } from "../../expr/types.ts";
import { scopeOf } from "../../table/planned-scan.ts";
import { dependentJoin } from "../plan/decorrelate.ts";
import {
  filter,
  freeColumns,
  join,
  newColumn,
  outputsOf,
  type Plan,
  type PlanOf,
  project,
  type RowsInput,
  readShared,
  type ScanPlan,
  type TableInput,
} from "../plan/plan.ts";
import type { Context, SharedRelation } from "./context.ts";
import { type Entry, type Named, Scope } from "./scope.ts";
import { rowBinder } from "./subqueries.ts";
import { applyTableFunction } from "./table-functions.ts";

export interface BoundFrom {
  readonly plan: Plan;
  readonly entries: readonly Entry[];
}

type Join = FromItem & { kind: "join" };
type JoinRule = Pick<Join, "type" | "on" | "using">;
type Unnamed = Omit<Entry, "table">;

function refusalOf(top: Field): string | undefined {
  for (const path of walkFields([top])) {
    const { type } = leafOf(path);
    if (type.kind === "unreadable") return `has the type ${type.name}, which is not supported`;
    if (type.kind === "decimal" && type.precision > MOST_DIGITS)
      return `has a decimal of ${type.precision} digits, and a query takes at most ${MOST_DIGITS}`;
  }
  return undefined;
}

function columnsOfFields(fields: readonly Field[]): {
  entries: Unnamed[];
  columns: ColumnRef[];
  paths: Map<number, FieldPath>;
} {
  const entries = fields.map((field) => ({
    name: field.name,
    column: newColumn(field.name, plainType(field.type)),
    refusal: refusalOf(field),
  }));
  return {
    entries,
    columns: entries.map(({ column }) => column),
    paths: new Map(entries.map(({ column }, at) => [column.id, [fields[at]!]])),
  };
}

export function scanOf(table: TableInput): { plan: ScanPlan; entries: Unnamed[] } {
  const { fields, hidden } = scopeOf(table.source.snapshot);
  const { entries, columns, paths } = columnsOfFields([...fields, ...hidden]);
  return {
    plan: { kind: "scan", table, columns, paths, conditions: [] },
    entries: entries.map((entry, at) => (at < fields.length ? entry : { ...entry, shown: "named" })),
  };
}

export function rowsOf(input: RowsInput, { columns, paths } = columnsOfFields(input.fields)): PlanOf<"rows"> {
  return { kind: "rows", input, columns, paths };
}

function sharedRows(input: RowsInput): SharedRelation {
  const all = columnsOfFields(input.fields);
  return { name: input.name, source: { name: input.name, plan: rowsOf(input, all) }, columns: all.entries };
}

function readRelation({ source, columns }: SharedRelation): { plan: Plan; entries: Unnamed[] } {
  const plan = readShared(
    source,
    columns.map(({ column }) => column),
  );
  return { plan, entries: columns.map((named, at) => ({ ...named, column: plan.columns[at]!.column })) };
}

export function renamed<T extends Named>(columns: readonly T[], alias: Alias | undefined): T[] {
  if (alias && alias.columns.length > columns.length)
    throw new BindError(`${alias.name.text} has ${columns.length} columns, but ${alias.columns.length} names`);
  return columns.map((named, at) => ({ ...named, name: alias?.columns[at]?.text ?? named.name }));
}

export function aliased(
  { plan, entries }: { plan: Plan; entries: readonly Unnamed[] },
  alias: Alias | undefined,
  own: readonly string[],
): BoundFrom {
  const table = alias ? [alias.name.text] : own;
  return { plan, entries: renamed(entries, alias).map((entry) => ({ ...entry, table })) };
}

/** It adds its rows to those of `input`. `scope` has what its arguments may use. */
function bindFunction(
  { name, args, named, ordinality, alias }: TableFunction,
  input: Plan,
  context: Context,
  scope: Scope,
): BoundFrom {
  if (named.length > 0) throw new BindError(`${name} takes no named arguments`);
  const { binder, subqueries } = rowBinder(context, scope, "a table function");
  // An array in a template is a row, and stands for a list here.
  const values = args.map((arg) =>
    binder.bind(
      name === "unnest" && arg.kind === "operator" && arg.name === "row"
        ? { kind: "call", at: arg.at, name: "list_value", args: arg.args }
        : arg,
    ),
  );
  const { plan, columns } = applyTableFunction(name, values, subqueries.attach(input), ordinality);
  const entries: Unnamed[] = columns.map((column) => ({ name: column.name, column }));
  // PostgreSQL names a function's only column after its alias, and DuckDB after the function.
  const isSingle =
    alias?.columns.length === 0 && columns.length - Number(ordinality) === 1 && alias.name.text.toLowerCase() !== name;
  return aliased(
    {
      plan,
      entries: isSingle
        ? [{ ...entries[0]!, name: alias.name.text }, ...entries.slice(1), { ...entries[0]!, shown: "named" }]
        : entries,
    },
    alias,
    [name],
  );
}

/** The conditions of USING or NATURAL, and the one column that each pair becomes. */
function bindUsing(
  { type, using }: JoinRule,
  left: BoundFrom,
  right: BoundFrom,
): { conditions: Expr[]; merged: (Entry & { value: Expr })[]; entries: Entry[] } {
  const [first, second] = [left, right].map(({ entries }) => entries.filter(({ shown }) => !shown)) as [
    Entry[],
    Entry[],
  ];
  const names =
    using === "natural"
      ? first.map(({ name }) => name).filter((name) => findByName(second, name).length > 0)
      : using!.map(({ text }) => text);
  if (names.length === 0) throw new BindError("the two sides of this NATURAL JOIN have no column of the same name");
  const pairs = names.map((name) =>
    [first, second].map((side) => {
      const found = findByName(side, name);
      if (found.length !== 1)
        throw new BindError(
          `the ${side === first ? "left" : "right"} side has ${found.length || "no"} columns named ${name}`,
        );
      return found[0]!;
    }),
  ) as [Entry, Entry][];
  const merged = pairs.map(([a, b]) => {
    const value = type === "full" ? coalesce([a.column, b.column]) : (type === "right" ? b : a).column;
    return { name: a.name, table: [], column: value.kind === "column" ? value : newColumn(a.name, value.type), value };
  });
  // As in DuckDB, the column stands where the left one did.
  const entries = [...left.entries, ...right.entries].flatMap((entry): Entry[] => {
    const at = pairs.findIndex((pair) => pair.includes(entry));
    return at < 0 ? [entry] : [...(pairs[at]![0] === entry ? [merged[at]!] : []), { ...entry, shown: "qualified" }];
  });
  return { conditions: pairs.map(([a, b]) => compare(EQUAL, a.column, b.column)), merged, entries };
}

function bindJoin(item: Join, context: Context, outer: Scope | undefined, beside: Scope | undefined): BoundFrom {
  const { type, on, using } = item;
  const left = bindFrom(item.left, context, outer, beside);
  const lateral = new Scope(left.entries, beside ?? outer);
  if (item.right.kind === "function" && item.right.name !== "read" && type === "inner" && !on && !using) {
    const { plan, entries } = bindFunction(item.right, left.plan, context, lateral);
    return { plan, entries: [...left.entries, ...entries] };
  }
  return joinSides(item, left, bindFrom(item.right, context, outer, lateral), context, outer);
}

export function joinSides(
  item: JoinRule,
  left: BoundFrom,
  right: BoundFrom,
  context: Context,
  outer: Scope | undefined,
): BoundFrom {
  const { type, on, using } = item;
  const { conditions, merged, entries } = using
    ? bindUsing(item, left, right)
    : { conditions: [], merged: [], entries: [...left.entries, ...right.entries] };
  const scope = new Scope(entries, outer);
  const { binder, subqueries } = rowBinder(context, scope, "ON");
  const all = on ? [binder.condition(on)] : conditions;
  const uses = (columns: readonly ColumnRef[], side: BoundFrom): boolean =>
    columns.some(({ id }) => outputsOf(side.plan).has(id));
  if (type === "inner")
    return { plan: filter(subqueries.attach(dependentJoin(type, left.plan, right.plan, [])), all), entries };
  if (type !== "left" && uses(freeColumns(right.plan), left))
    throw new BindError(`the right side of a ${type} join cannot use the columns of the left`);
  const isOnLeft = uses(subqueries.used, left);
  if (isOnLeft && uses(subqueries.used, right))
    throw new BindError("a subquery in the ON of an outer join can use the columns of only one side");
  const [a, b] = isOnLeft ? [subqueries.attach(left.plan), right.plan] : [left.plan, subqueries.attach(right.plan)];
  const plan =
    type === "left"
      ? dependentJoin(type, a, b, all)
      : type === "right"
        ? join("left", b, a, all)
        : join(type, a, b, all);
  return { plan: project(plan, merged), entries };
}

/** `beside` has the tables before it in the same FROM, which only a function or a LATERAL subquery may use. */
export function bindFrom(item: FromItem, context: Context, outer: Scope | undefined, beside?: Scope): BoundFrom {
  return placed(context.tokens, item.at, () => {
    if (item.kind === "join") return bindJoin(item, context, outer, beside);
    if (item.kind === "query") {
      const { plan, columns } = context.bindQuery(item.query, context, item.isLateral ? (beside ?? outer) : outer);
      return aliased({ plan, entries: columns }, item.alias, []);
    }
    const [input, own] = [context.inputs.get(item), item.kind === "table" ? item.path.map(({ text }) => text) : []];
    if (input)
      return aliased(
        "source" in input
          ? scanOf(input)
          : readRelation(remember(context.sharedInputs, input, () => sharedRows(input))),
        item.alias,
        own,
      );
    if (item.kind === "table") return aliased(readRelation(findByName(context.named, own[0]!)[0]!), item.alias, own);
    return bindFunction(item, { kind: "one" }, context, new Scope([], beside ?? outer));
  });
}
