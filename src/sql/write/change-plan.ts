// Every statement that writes becomes one plan. Each of its rows says what is to be done, the place of the stored row that
// this is done to, and the new values.
import { BOOLEAN, INT } from "../../base/data-type.ts";
import type { Field } from "../../base/field.ts";
import { cast } from "../../expr/coerce.ts";
import { compare, same } from "../../expr/comparison.ts";
import {
  type ColumnRef,
  call,
  connect,
  constant,
  type Expr,
  fail,
  isNull,
  keyOf,
  not,
  TRUE,
  when,
} from "../../expr/expression.ts";
import { EQUAL } from "../../expr/filter.ts";
import { plainType } from "../../expr/types.ts";
import type { TableWriter } from "../../table/format.ts";
import { alwaysNumbered } from "../../table/write/computed-columns.ts";
import { filter, newColumn, type Plan, project } from "../plan/plan.ts";
import type { TargetTable } from "./target-table.ts";

export enum RowKind {
  Insert,
  Update,
  Delete,
}

export interface Clause {
  readonly condition: Expr;
  /** Absent for one that leaves its rows alone. */
  readonly kind: RowKind | undefined;
  /** By the table's field, unless it deletes. */
  readonly values?: readonly Expr[] | undefined;
}

export interface ChangePlan {
  readonly plan: Plan;
  readonly kind: ColumnRef;
  /** Absent if it only inserts. */
  readonly target: TargetTable | undefined;
  /** By the table's field, and with a target also by the hidden ones that a rewritten row keeps. None if it only deletes. */
  readonly values: readonly ColumnRef[];
}

const int = (value: number): Expr => constant(INT, BigInt(value));
export const nullOf = ({ type }: Field): Expr => constant(plainType(type), null);
export const isPresent = (value: Expr): Expr => not(isNull(value));

/** Null for a generated or identity column, which is filled in later. */
export function defaultOf(field: Field): Expr {
  const { writeDefault = null, type } = field;
  return writeDefault === null || Array.isArray(writeDefault)
    ? nullOf(field)
    : constant(plainType(type), writeDefault as Exclude<typeof writeDefault, readonly unknown[]>);
}

export function insertedValues({ snapshot }: TableWriter, given: ReadonlyMap<Field, Expr>): Expr[] {
  return snapshot.scope.fields.map((field) => cast(given.get(field) ?? defaultOf(field), plainType(field.type)));
}

/** A column that is not set keeps its value, unless it is generated from the others. */
export function updatedValues(target: TargetTable, given: ReadonlyMap<Field, Expr>): Expr[] {
  const { snapshot, generated, identities } = target.writer;
  return snapshot.scope.fields.map((field) => {
    const old = target.columnOf(field);
    if (!given.has(field)) return generated.some((one) => one.field.key === field.key) ? nullOf(field) : old;
    const value = cast(given.get(field)!, old.type);
    const isFixed = identities.some((one) => one.field.key === field.key && !one.takesValues);
    return isFixed ? when(same(value, old), old, fail(old.type, alwaysNumbered(field))) : value;
  });
}

function choice(cases: readonly (readonly [Expr, Expr])[]): Expr {
  const { type } = cases[0]![1];
  return call("case", type, [...cases.flat(), constant(type, null)]);
}

/** The first clause whose condition holds for a row decides. A clause's values are worked out only for its own rows. */
export function planChanges(
  rows: Plan,
  all: readonly Clause[],
  target: TargetTable | undefined,
  writer: TableWriter,
): ChangePlan {
  const clauses = all.filter(({ kind }) => kind !== undefined);
  const number = newColumn("clause", INT);
  const numbers = all.map(
    (clause) =>
      [clause.condition, clause.kind === undefined ? constant(INT, null) : int(clauses.indexOf(clause))] as const,
  );
  const isPlain = all.length === 1 && clauses.length === 1;
  const chosen = isPlain
    ? filter(rows, all[0]!.condition === TRUE ? [] : [all[0]!.condition])
    : filter(project(rows, [{ column: number, value: choice(numbers) }]), [isPresent(number)]);
  const byClause = (pick: (clause: Clause) => Expr | undefined): Expr => {
    const cases = clauses.flatMap((clause, at) =>
      pick(clause) ? [[compare(EQUAL, number, int(at)), pick(clause)!] as const] : [],
    );
    const [, first] = cases[0]!;
    const isSame = cases.every(([, value]) => keyOf(value) === keyOf(first));
    return isSame && (cases.length === clauses.length || first.kind !== "call") ? first : choice(cases);
  };

  const { fields } = writer.snapshot.scope;
  const changed = clauses.some(({ kind }) => kind !== RowKind.Insert) ? target : undefined;
  // A row that is inserted has nulls for all of the target's columns, and so no lineage.
  const hidden = writer.layout(changed !== undefined).fields.slice(fields.length);
  const values = clauses.some((clause) => clause.values)
    ? [
        ...fields.map((_, at) => byClause((clause) => clause.values?.[at])),
        ...hidden.map((field) => (field === writer.lineage?.lastUpdated ? nullOf(field) : changed!.columnOf(field))),
      ]
    : [];
  const kind = {
    column: newColumn("change", INT),
    value: clauses.length > 0 ? byClause((clause) => int(clause.kind!)) : int(0),
  };
  const outputs = values.map((value, at) => ({
    column: newColumn([...fields, ...hidden][at]!.name, value.type),
    value,
  }));
  return {
    plan: project(chosen, [kind, ...outputs]),
    kind: kind.column,
    target: changed,
    values: outputs.map(({ column }) => column),
  };
}

/** A column that is true in a side's own rows, and null where an outer join has made them up. */
export function withMarker(plan: Plan): { plan: Plan; isThere: Expr } {
  const column = newColumn("present", BOOLEAN);
  return { plan: project(plan, [{ column, value: TRUE }]), isThere: isPresent(column) };
}

export const allOf = (conditions: readonly Expr[]): Expr =>
  connect(
    "and",
    conditions.filter((condition) => condition !== TRUE),
  );
