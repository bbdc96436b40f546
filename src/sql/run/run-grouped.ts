// Aggregates, windows and sorts: the nodes that must bring rows together before they can give any.
import { BINARY, isNested } from "../../base/data-type.ts";
import { layoutOf, WIDTHS } from "../../columns/vectors/vector.ts";
import { merging, type StepKind } from "../../engine/query/pipeline.ts";
import type { Stream } from "../../engine/query/stages.ts";
import { sortKey } from "../../expr/comparison.ts";
import { type ColumnRef, columnsOf, long, substitute } from "../../expr/expression.ts";
import { defined, neededFrom, newColumn, ownColumns, type Plan, type PlanOf } from "../plan/plan.ts";
import { type Demand, type Execution, numberOf, remark, streamOfBranch, through, withSteps } from "./execution.ts";
import { hashedParts, rangedParts, reread } from "./partitions.ts";
import { countOf, topRowsBranch } from "./run-scan.ts";

/** A limit beyond this saves too little to keep the best rows apart. */
const MOST_TOP_ROWS = 2 ** 20;

function likelyBytes({ estimates }: Execution, plan: Plan, columns: readonly ColumnRef[]): number {
  return estimates.rows(plan) * columns.reduce((bytes, { type }) => bytes + WIDTHS[layoutOf(type)] * 2, 1);
}

/** The rows of an aggregate's first half, in which a group may come once for each job. */
export function partialRows(execution: Execution, plan: PlanOf<"aggregate">, hints: Demand["hints"] = []): Stream {
  const [input] = plan.inputs;
  return through(
    execution.stream(input, { columns: neededFrom(input, plan, []), hints }),
    numberOf(execution, plan),
    [{ kind: "aggregate", groups: plan.groups, aggregates: plan.aggregates, isFinal: false }],
    false,
  );
}

export async function* runAggregate(execution: Execution, plan: PlanOf<"aggregate">, demand: Demand): Stream {
  const [{ stages }, { groups, aggregates }, [input]] = [execution, plan, plan.inputs];
  const [node, keys, columns] = [numberOf(execution, plan), defined(groups), ownColumns(plan)];
  const elsewhere = execution.partials?.get(plan);
  if (
    !elsewhere &&
    input.kind === "scan" &&
    groups.length === 0 &&
    aggregates.every(({ op, args }) => op === "count" && args.length === 0)
  ) {
    const value = long(await countOf(execution, input));
    return yield* through(execution.stream({ kind: "one" }, { columns: [], hints: [] }), node, [
      { kind: "project", columns: columns.map((column) => ({ column, value })) },
    ]);
  }
  const plain = new Map(
    groups.flatMap(({ column, value }) => (value.kind === "column" ? [[column.id, value] as const] : [])),
  );
  const hints = demand.hints
    .filter((hint) => columnsOf([hint]).every(({ id }) => plain.has(id)))
    .map((hint) => substitute(hint, plain));
  const partial = elsewhere
    ? streamOfBranch(reread(stages, { columns, node }, elsewhere.pieces))
    : partialRows(execution, plan, hints);
  const merge = {
    kind: "aggregate",
    groups: keys.map((column) => ({ column, value: column })),
    aggregates: aggregates.map(merging),
    isFinal: true,
  } as const;
  if (groups.length === 0) {
    const exchange = await stages.collect(partial, { columns });
    yield withSteps(stages.branchOfPieces({ columns, node }, [exchange.pieces]), node, [merge]);
    return exchange.close();
  }
  const grouping = { columns, node, keys, reduce: { ...merge, isFinal: false } };
  for await (const parts of hashedParts(stages, partial, grouping, likelyBytes(execution, plan, columns)))
    yield withSteps(stages.branchOfPieces(grouping, parts), node, [merge]);
}

export async function* runWindow(execution: Execution, plan: PlanOf<"window">, demand: Demand): Stream {
  const [{ stages }, { partition, order, functions }, [input]] = [execution, plan, plan.inputs];
  const [node, columns] = [numberOf(execution, plan), neededFrom(input, plan, demand.columns)];
  const grouping = { columns, node, keys: [partition] };
  for await (const parts of hashedParts(
    stages,
    execution.stream(input, { columns, hints: [] }),
    grouping,
    likelyBytes(execution, input, columns),
  ))
    yield withSteps(stages.branchOfPieces(grouping, parts), node, [
      { kind: "window", columns, partition, order, functions },
    ]);
}

export async function* runSort(execution: Execution, plan: PlanOf<"sort">, demand: Demand): Stream {
  const [{ stages }, { keys, limit }, [input]] = [execution, plan, plan.inputs];
  const isTop = limit !== undefined && limit <= MOST_TOP_ROWS;
  if (isTop && input.kind === "scan" && keys.every(({ value }) => value.kind === "column" && !isNested(value.type))) {
    remark(execution, plan, "the bound so far prunes the scan");
    return yield topRowsBranch(execution, plan, input, demand);
  }
  const [node, key] = [numberOf(execution, plan), newColumn("key", BINARY)];
  const held = { columns: [...demand.columns, key], node };
  const sort: StepKind = { kind: "sort", key, columns: held.columns, limit: isTop ? limit : undefined };
  const rows = execution.stream(input, { columns: neededFrom(input, plan, demand.columns), hints: [] });
  const keyed = through(
    rows,
    node,
    [{ kind: "project", columns: [{ column: key, value: sortKey(keys) }] }, ...(isTop ? [sort] : [])],
    false,
  );
  const exchange = await stages.collect(keyed, { columns: held.columns, sampled: key });
  try {
    // The last sort has no limit, since with one it may give its rows in several runs.
    for await (const { parts, isSorted } of rangedParts(stages, exchange.pieces, held, key))
      yield withSteps(
        stages.branchOfPieces({ ...held, isLast: isSorted }, parts),
        node,
        isSorted ? [] : [{ ...sort, limit: undefined }],
      );
  } finally {
    exchange.close();
  }
}
