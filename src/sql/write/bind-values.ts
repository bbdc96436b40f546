// The new values of INSERT and of SET. Each is converted to its column's type as by CAST.
import { childrenOf, type Field, type FieldPath, findByName, isSingular, leafOf, pathName } from "../../base/field.ts";
import { placed, type TermBinder } from "../../expr/bind-term.ts";
import { cast, fieldOf } from "../../expr/coerce.ts";
import { BindError, call, type Expr } from "../../expr/expression.ts";
import { resolveColumn } from "../../expr/resolve-column.ts";
import type { Query, Term } from "../../expr/syntax.ts";
import type { Token, Tokens } from "../../expr/tokens.ts";
import { plainType } from "../../expr/types.ts";
import type { TableWriter } from "../../table/format.ts";
import type { Context } from "../bind/context.ts";
import { type Named, Scope } from "../bind/scope.ts";
import { rowBinder } from "../bind/subqueries.ts";
import { isDefault, type SetItem, type WriteBody } from "../parse/parse-write.ts";
import { newColumn, type Plan } from "../plan/plan.ts";
import { defaultOf, insertedValues } from "./change-plan.ts";
import type { TargetTable } from "./target-table.ts";

function isComputed({ generated, identities }: TableWriter, { key }: Field): boolean {
  return [...generated, ...identities].some(({ field }) => field.key === key);
}

function forColumn(path: FieldPath, value: Expr): Expr {
  try {
    return cast(value, plainType(leafOf(path).type));
  } catch (error) {
    throw error instanceof BindError ? new BindError(`for the column ${pathName(path)}, ${error.reason}`) : error;
  }
}

export function bindValue(path: FieldPath, term: Term, binder: TermBinder, tokens: Tokens): Expr {
  return isDefault(term) ? defaultOf(leafOf(path)) : placed(tokens, term.at, () => forColumn(path, binder.bind(term)));
}

/** The fields that so many values go to. Without names those are all, or all that the table does not fill in. */
export function listedFields(
  writer: TableWriter,
  names: readonly Token[] | undefined,
  count: number,
  tokens: Tokens,
): readonly Field[] {
  const { fields } = writer.snapshot.scope;
  const listed = names?.map((name) => resolveColumn([name], { fields, hidden: [] }, tokens)[0]!);
  const twice = listed?.findIndex((field, at) => listed.indexOf(field) !== at) ?? -1;
  if (twice >= 0) throw tokens.error(`${pathName([listed![twice]!])} is named twice`, names![twice]!.at);
  const choices = listed ? [listed] : [fields, fields.filter((field) => !isComputed(writer, field))];
  const found = choices.find(({ length }) => length === count);
  if (!found)
    throw new BindError(
      `there are ${count} values for ${choices[0]!.length} columns${listed ? "" : "; name those that they are for"}`,
    );
  return found;
}

/** `SET *` and `INSERT *`. The source must have each of the table's columns, and may have more. */
export function valuesByName(writer: TableWriter, source: readonly Named[]): Map<Field, Expr> {
  const pairs = writer.snapshot.scope.fields.flatMap((field): [Field, Expr][] => {
    const found = findByName(source, field.name);
    if (found.length === 1) return [[field, forColumn([field], found[0]!.column)]];
    if (found.length === 0 && isComputed(writer, field)) return [];
    throw new BindError(
      `the source has ${found.length || "no"} columns named ${pathName([field])}; name the columns and their values`,
    );
  });
  return new Map(pairs);
}

type Setting = { readonly path: FieldPath; readonly value: Expr };

/** As in Spark, setting a field of a null struct makes the struct. */
function withSettings(field: Field, old: Expr, settings: readonly Setting[]): Expr {
  const inside = settings.filter(({ path }) => path.includes(field));
  if (inside.length === 0) return old;
  if (leafOf(inside[0]!.path) === field) return inside[0]!.value;
  return call(
    "pack",
    old.type,
    childrenOf(field).map((child, at) => withSettings(child, fieldOf(old, at), inside)),
  );
}

/** A column may have the name of its table, `own`, before it. */
export function bindSet(
  items: readonly SetItem[],
  target: TargetTable,
  own: string | undefined,
  binder: TermBinder,
  tokens: Tokens,
): Map<Field, Expr> {
  const { fields } = target.writer.snapshot.scope;
  const settings: Setting[] = [];
  for (const { path: names, value } of items) {
    const [{ text, at }, isDotted] = [names[0]!, names.length > 1];
    const isQualified =
      isDotted && text.toLowerCase() === own?.toLowerCase() && findByName(fields, text)[0]?.type.kind !== "struct";
    const path = resolveColumn(names.slice(Number(isQualified)), { fields, hidden: [] }, tokens);
    if (!isSingular(path)) throw tokens.error(`${pathName(path)} is inside a list or map; set the whole column`, at);
    if (settings.some((other) => other.path.includes(leafOf(path)) || path.includes(leafOf(other.path))))
      throw tokens.error(`${pathName(path)} is set twice`, at);
    settings.push({ path, value: bindValue(path, value, binder, tokens) });
  }
  return new Map(settings.map(({ path: [top] }) => [top!, withSettings(top!, target.columnOf(top!), settings)]));
}

function plainRows({ with: named, body, orderBy, limit, offset }: Query): readonly (readonly Term[])[] | undefined {
  return body.kind === "values" && named.length + orderBy.length === 0 && !limit && !offset ? body.rows : undefined;
}

/** The rows of an INSERT, and their values by the table's field. */
export function bindInsert(
  { columns, query }: WriteBody & { kind: "insert" },
  writer: TableWriter,
  context: Context,
): { plan: Plan; values: Expr[] } {
  const { tokens } = context;
  const written = (plan: Plan, fields: readonly Field[], given: readonly Expr[]) => ({
    plan,
    values: insertedValues(writer, new Map(fields.map((field, at) => [field, forColumn([field], given[at]!)]))),
  });
  const rows = columns === "by name" ? undefined : plainRows(query);
  if (!rows) {
    const relation = context.bindQuery(query, context, undefined);
    const names =
      columns === "by name"
        ? relation.columns.map(({ name }): Token => ({ kind: "name", text: name, at: query.at }))
        : columns;
    return written(
      relation.plan,
      listedFields(writer, names, relation.columns.length, tokens),
      relation.columns.map(({ column }) => column),
    );
  }
  // Each value goes straight to its column's type, so the rows need have none in common.
  const fields = listedFields(writer, columns as readonly Token[] | undefined, rows[0]!.length, tokens);
  const { binder, subqueries } = rowBinder(context, new Scope([], undefined), "VALUES");
  const sets = rows.map((row) => {
    if (row.length !== fields.length)
      throw tokens.error(`this row has ${row.length} values, and the first has ${fields.length}`, row[0]!.at);
    return row.map((term, at) => bindValue([fields[at]!], term, binder, tokens));
  });
  const outputs = fields.map(({ name, type }) => newColumn(name, plainType(type)));
  return written({ kind: "expand", inputs: [subqueries.attach({ kind: "one" })], outputs, sets }, fields, outputs);
}
