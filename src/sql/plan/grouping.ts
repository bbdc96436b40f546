// Aggregation in all its forms, made of the one that the engine has: some groups, and aggregates whose states merge.
import { BOOLEAN, INT, isInterval } from "../../base/data-type.ts";
import { remember } from "../../base/remember.ts";
import { type Aggregate, type Definition, merging } from "../../engine/query/pipeline.ts";
import { comparable } from "../../expr/comparison.ts";
import { type ColumnRef, constant, type Expr, keyOf, TRUE } from "../../expr/expression.ts";
import { copyOf, defined, newColumn, type Plan, project } from "./plan.ts";

export interface AggregateCall extends Aggregate {
  /** It sees each combination of its arguments once. */
  readonly isDistinct?: boolean | undefined;
}

const nullOf = ({ type }: Expr): Expr => constant(type, null);
const asItself = (column: ColumnRef): Definition => ({ column, value: column });
const numbered = (at: number): Expr => constant(INT, BigInt(at));

/** Gives each expression a column, and equal ones the same. */
class Columns {
  readonly #known = new Map<string, Definition>();

  readonly of = (value: Expr): ColumnRef =>
    remember(this.#known, keyOf(value), () => ({
      column: newColumn(value.kind === "column" ? value.name : "value", value.type),
      value,
    })).column;

  get definitions(): Definition[] {
    return [...this.#known.values()];
  }
}

function plain(input: Plan, groups: readonly Definition[], aggregates: readonly Aggregate[]): Plan {
  // Intervals that are equal may differ in their parts, so they are grouped by their length.
  const spans = groups.filter(({ value }) => isInterval(value.type));
  const keys = groups.map((group) =>
    spans.includes(group)
      ? { column: newColumn(group.column.name, comparable(group.value).type), value: comparable(group.value) }
      : group,
  );
  const firsts = spans.map(({ column, value }): Aggregate => ({ op: "first", args: [value], outputs: [column] }));
  return { kind: "aggregate", inputs: [input], groups: keys, aggregates: [...aggregates, ...firsts] };
}

/**
 * DISTINCT is grouping twice, and so spills as any grouping does. Each row is first repeated for each list of distinct
 * arguments, and once for the other aggregates, with nulls in the columns of the rest.
 */
export function aggregate(input: Plan, groups: readonly Definition[], calls: readonly AggregateCall[]): Plan {
  if (!calls.some(({ isDistinct }) => isDistinct)) return plain(input, groups, calls);
  const kinds = new Map<string, Columns>();
  const bound = calls.map((call) => {
    const { of } = remember(kinds, call.isDistinct ? call.args.map(keyOf).join() : "", () => new Columns());
    return { ...call, args: (call.args.length > 0 ? call.args : [TRUE]).map(of) };
  });
  const lists = [...kinds.values()].map(({ definitions }) => definitions);
  const sets = lists.map((own) =>
    lists.flatMap((list) => list.map(({ value }) => (list === own ? value : nullOf(value)))),
  );
  const expanded: Plan = { kind: "expand", inputs: [input], outputs: lists.flatMap(defined), sets };
  const keys = [...kinds].flatMap(([key, { definitions }]) => (key ? defined(definitions).map(asItself) : []));
  const partial = bound.map((call) => (call.isDistinct ? call : { ...call, outputs: call.outputs.map(copyOf) }));
  const inner = plain(
    expanded,
    [...groups, ...keys],
    partial.filter(({ isDistinct }) => !isDistinct),
  );
  return plain(
    inner,
    defined(groups).map(asItself),
    partial.map((call, at) => (call.isDistinct ? call : { ...merging(call), outputs: calls[at]!.outputs })),
  );
}

/** `sets` lists the groups that each set has. `number` becomes the number of a result's set. */
export function aggregateSets(
  input: Plan,
  groups: readonly Definition[],
  sets: readonly (readonly Definition[])[],
  number: ColumnRef,
  calls: readonly AggregateCall[],
): Plan {
  const args = new Columns();
  const bound = calls.map((call) => ({
    ...call,
    args: (call.args.length > 0 ? call.args : [constant(BOOLEAN, 1n)]).map(args.of),
  }));
  const keys = [...defined(groups).map(copyOf), copyOf(number)];
  const valuesOf = (set: readonly Definition[], at: number): Expr[] => [
    ...groups.map((group) => (set.includes(group) ? group.value : nullOf(group.value))),
    numbered(at),
  ];
  const expanded: Plan = {
    kind: "expand",
    inputs: [project(input, args.definitions)],
    outputs: keys,
    sets: sets.map(valuesOf),
  };
  // A set without groups has a result even if there are no rows, so it is given one that every aggregate skips.
  const outputs = [...keys, ...defined(args.definitions)];
  const blanks = sets.flatMap((set, at) =>
    set.length > 0 ? [] : [[...valuesOf(set, at), ...defined(args.definitions).map(nullOf)]],
  );
  const rows: Plan =
    blanks.length > 0
      ? {
          kind: "union",
          outputs,
          inputs: [expanded, { kind: "expand", inputs: [{ kind: "one" }], outputs, sets: blanks }],
        }
      : expanded;
  return aggregate(
    rows,
    [...defined(groups), number].map((column, at) => ({ column, value: keys[at]! })),
    bound,
  );
}
