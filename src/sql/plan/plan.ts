// A query as a tree of relational operators. A column has a number that no other has, so a rewrite can move an expression
// anywhere that its columns reach. A node adds to its input's columns, unless it groups them or unites several inputs.
import type { DataType } from "../../base/data-type.ts";
import type { Field, FieldPath } from "../../base/field.ts";
import { remember } from "../../base/remember.ts";
import type { Batch } from "../../columns/column.ts";
import type { Direction } from "../../columns/sort-order.ts";
import type { Aggregate, Definition, FrameEdge, Unnesting, Windowing } from "../../engine/query/pipeline.ts";
import { type ColumnRef, columnsOf, type Expr } from "../../expr/expression.ts";
import type { Filter } from "../../expr/filter.ts";
import type { Source } from "../../table/format.ts";

export interface TableInput {
  readonly name: string;
  readonly source: Source;
}

/** Rows that have no statistics and take no filter: a text file, Arrow data or plain objects. */
export interface RowsInput {
  readonly name: string;
  readonly fields: readonly Field[];
  /** If they have been counted. */
  readonly rows?: number | undefined;
  batches(): AsyncIterable<Batch>;
}

export interface ScanPlan {
  readonly kind: "scan";
  readonly table: TableInput;
  readonly columns: readonly ColumnRef[];
  /** By column, also for those that only the conditions use. */
  readonly paths: ReadonlyMap<number, FieldPath>;
  readonly conditions: readonly Expr[];
  /** Once the table has been surveyed: the conditions as a filter, and the rows of the files that are left if they were counted. */
  readonly survey?: { readonly filter: Filter; readonly rows: number | undefined } | undefined;
}

/** `semi` and `anti` give the left rows that have a partner or none, and `mark` gives all with a column that tells. */
export type JoinKind = "inner" | "left" | "full" | "semi" | "anti" | "mark";

export interface JoinPlan {
  readonly kind: "join";
  readonly type: JoinKind;
  readonly inputs: readonly [Plan, Plan];
  readonly conditions: readonly Expr[];
  readonly mark?: ColumnRef | undefined;
  /** Which side is held in memory. It is the right unless this says otherwise. */
  readonly buildsLeft?: boolean | undefined;
  /**
   * One side's keys are to prune the other's scan, whatever it costs to gather them. They are the held side's, or those of
   * the streamed side, which is then read twice.
   */
  readonly prunesBy?: "held" | "streamed" | undefined;
}

export interface SortKey extends Direction {
  readonly value: Expr;
}

/** Rows that several parts of a plan read, and that are worked out once. Rewrites replace its plan in place. */
export interface Shared {
  plan: Plan;
  readonly name: string;
}

type Unary = { readonly inputs: readonly [Plan] } & (
  | { readonly kind: "filter"; readonly conditions: readonly Expr[] }
  | { readonly kind: "project"; readonly columns: readonly Definition[] }
  | { readonly kind: "expand"; readonly outputs: readonly ColumnRef[]; readonly sets: readonly (readonly Expr[])[] }
  | ({ readonly kind: "unnest" } & Unnesting)
  | { readonly kind: "aggregate"; readonly groups: readonly Definition[]; readonly aggregates: readonly Aggregate[] }
  | ({ readonly kind: "window" } & Windowing)
  /** With a `limit`, only so many of its first rows are needed. */
  | { readonly kind: "sort"; readonly keys: readonly SortKey[]; readonly limit?: number | undefined }
  | { readonly kind: "limit"; readonly offset: number; readonly count: number }
);

export type Plan =
  | Unary
  | JoinPlan
  /** Every input has all of the outputs. */
  | { readonly kind: "union"; readonly inputs: readonly Plan[]; readonly outputs: readonly ColumnRef[] }
  | ({ readonly inputs?: undefined } & (
      | ScanPlan
      | {
          readonly kind: "rows";
          readonly input: RowsInput;
          readonly columns: readonly ColumnRef[];
          readonly paths: ReadonlyMap<number, FieldPath>;
        }
      /** The one row that a SELECT without FROM starts from. */
      | { readonly kind: "one" }
      /** Each of its columns is one of the source's, under a number of its own. */
      | { readonly kind: "shared"; readonly source: Shared; readonly columns: readonly Definition[] }
    ));

export type PlanOf<Kind extends Plan["kind"]> = Extract<Plan, { kind: Kind }>;

let columnCount = 0;

export function newColumn(name: string, type: DataType): ColumnRef {
  return { kind: "column", id: columnCount++, name, type };
}

export const copyOf = ({ name, type }: ColumnRef): ColumnRef => newColumn(name, type);
export const defined = (definitions: readonly Definition[]): ColumnRef[] => definitions.map(({ column }) => column);

export function filter(input: Plan, conditions: readonly Expr[]): Plan {
  return conditions.length > 0 ? { kind: "filter", inputs: [input], conditions } : input;
}

/** A column that is defined as itself needs no definition. */
export function project(input: Plan, definitions: readonly Definition[]): Plan {
  const columns = definitions.filter(({ column, value }) => value.kind !== "column" || value.id !== column.id);
  return columns.length > 0 ? { kind: "project", inputs: [input], columns } : input;
}

export function join(type: JoinKind, left: Plan, right: Plan, conditions: readonly Expr[], mark?: ColumnRef): JoinPlan {
  return { kind: "join", type, inputs: [left, right], conditions, mark };
}

export function distinct(input: Plan, columns: readonly ColumnRef[]): Plan {
  return {
    kind: "aggregate",
    inputs: [input],
    groups: columns.map((column) => ({ column, value: column })),
    aggregates: [],
  };
}

/** Another reader of shared rows, with a new column for each of these. */
export function readShared(source: Shared, columns: readonly ColumnRef[]): PlanOf<"shared"> {
  return { kind: "shared", source, columns: columns.map((value) => ({ column: copyOf(value), value })) };
}

export function mapInputs(plan: Plan, change: (input: Plan, at: number) => Plan): Plan {
  return plan.inputs ? ({ ...plan, inputs: plan.inputs.map(change) } as Plan) : plan;
}

/** The columns that a node itself makes. */
export function ownColumns(plan: Plan): readonly ColumnRef[] {
  switch (plan.kind) {
    case "scan":
    case "rows":
      return plan.columns;
    case "shared":
    case "project":
      return defined(plan.columns);
    case "expand":
    case "union":
      return plan.outputs;
    case "unnest":
      return [...defined(plan.lists), plan.ordinal];
    case "aggregate":
      return [...defined(plan.groups), ...plan.aggregates.flatMap(({ outputs }) => outputs)];
    case "window":
      return plan.functions.flatMap(({ outputs }) => outputs);
    case "join":
      return plan.mark ? [plan.mark] : [];
    default:
      return [];
  }
}

const outputs = new WeakMap<Plan, ReadonlyMap<number, ColumnRef>>();

/** By number. */
export function outputsOf(plan: Plan): ReadonlyMap<number, ColumnRef> {
  return remember(outputs, plan, () => {
    const hidesRight = plan.kind === "join" && ["semi", "anti", "mark"].includes(plan.type);
    const passed =
      plan.kind === "aggregate" || plan.kind === "union" ? [] : (plan.inputs?.slice(0, hidesRight ? 1 : 2) ?? []);
    return new Map([
      ...passed.flatMap((input) => [...outputsOf(input)]),
      ...ownColumns(plan).map((column) => [column.id, column] as const),
    ]);
  });
}

/** Whether all the columns of an expression come from a plan. */
export function covers(plan: Plan, expr: Expr): boolean {
  return columnsOf([expr]).every(({ id }) => outputsOf(plan).has(id));
}

/** The node with each expression that it evaluates on its inputs changed. A window has only columns, which must stay such. */
export function mapExprs(plan: Plan, change: (expr: Expr) => Expr): Plan {
  const define = (definitions: readonly Definition[]): Definition[] =>
    definitions.map(({ column, value }) => ({ column, value: change(value) }));
  const each = (exprs: readonly Expr[]): Expr[] => exprs.map((expr) => change(expr));
  switch (plan.kind) {
    case "filter":
    case "join":
      return { ...plan, conditions: each(plan.conditions) };
    case "project":
      return { ...plan, columns: define(plan.columns) };
    case "expand":
      return { ...plan, sets: plan.sets.map(each) };
    case "unnest":
      return { ...plan, times: plan.times && change(plan.times), lists: define(plan.lists) };
    case "aggregate":
      return {
        ...plan,
        groups: define(plan.groups),
        aggregates: plan.aggregates.map((one) => ({ ...one, args: each(one.args) })),
      };
    case "sort":
      return { ...plan, keys: plan.keys.map((key) => ({ ...key, value: change(key.value) })) };
    default:
      return plan;
  }
}

export function exprsOf(plan: Plan): Expr[] {
  const exprs: Expr[] = [];
  mapExprs(plan, (expr) => exprs[exprs.push(expr) - 1]!);
  return exprs;
}

/** The columns that a node reads from its inputs, or from a query around it. */
export function usedColumns(plan: Plan): ColumnRef[] {
  const exprs = exprsOf(plan);
  if (plan.kind !== "window") return columnsOf(exprs);
  const keyOf = (edge: FrameEdge): Expr[] => (edge.by === "key" ? [edge.key] : []);
  const read = plan.functions.flatMap((one) =>
    "frame" in one ? [...one.frame.flatMap(keyOf), ...(one.op === "nth" ? [one.value] : one.aggregate.args)] : [],
  );
  return columnsOf([plan.partition, plan.order, ...read]);
}

/** What an input must give, if so much is needed of the node. */
export function neededFrom(input: Plan, plan: Plan, needed: readonly ColumnRef[]): ColumnRef[] {
  const own = new Set(plan.kind === "union" ? [] : ownColumns(plan).map(({ id }) => id));
  const passed = plan.kind === "aggregate" ? [] : needed.filter(({ id }) => !own.has(id));
  return columnsOf([...passed, ...usedColumns(plan)]).filter(({ id }) => outputsOf(input).has(id));
}

const free = new WeakMap<Plan, readonly ColumnRef[]>();

/** The columns that a plan takes from the queries around it. */
export function freeColumns(plan: Plan): readonly ColumnRef[] {
  return remember(free, plan, () => {
    const inputs = plan.kind === "shared" ? [plan.source.plan] : (plan.inputs ?? []);
    const own = usedColumns(plan).filter(({ id }) => !inputs.some((input) => outputsOf(input).has(id)));
    return columnsOf([...own, ...inputs.flatMap(freeColumns)]);
  });
}
