// The keys of one side of a join, as conditions on the other side. A scan prunes files, row groups and pages by them.

import { BOOLEAN, isNested } from "../../base/data-type.ts";
import { pause } from "../../base/pause.ts";
import { compareScalars, type Scalar } from "../../base/scalar.ts";
import { serialOf } from "../../base/serial-of.ts";
import { withArena } from "../../columns/kernels/instances.ts";
import { Layout } from "../../columns/kernels/layout.ts";
import { vectorsOf } from "../../columns/vectors/chunk.ts";
import type { Vector } from "../../columns/vectors/vector.ts";
import { Workspace } from "../../columns/vectors/workspace.ts";
import { beforeWidening, simplify } from "../../engine/evaluate/simplify.ts";
import type { Piece } from "../../engine/query/exchange.ts";
import { layoutsOf } from "../../engine/query/frames.ts";
import type { Aggregate, BuildSide } from "../../engine/query/pipeline.ts";
import type { Stages, Stream } from "../../engine/query/stages.ts";
import {
  type ColumnRef,
  call,
  constant,
  type Expr,
  fail,
  type InValues,
  not,
  TRUE,
  when,
} from "../../expr/expression.ts";
import { EQUAL, GREATER, LESS } from "../../expr/filter.ts";
import { rangeOf, unitOf } from "../../expr/types.ts";
import { MOST_PLAIN_VALUES } from "../../expr/value-list.ts";
import { copyOf } from "../plan/plan.ts";
import { streamOfBranch, through } from "./execution.ts";
import { reread } from "./partitions.ts";

/** A larger side mostly spans the whole range, and is not worth a pass on the calling thread. */
const MOST_BOUNDED_ROWS = 2 ** 21;
/** Of a side whose hints are worth some work. Beyond it, they are a range. */
const MOST_LISTED_ROWS = 100_000;

/** Its values that are not null, or only the least and the greatest. */
function valuesOf(vector: Vector, isListed: boolean, space: Workspace): Scalar[] {
  if (isListed)
    return Array.from({ length: vector.count }, (_, row) => space.valueAt(vector, row)).filter(
      (value) => value !== null,
    );
  if (vector.layout !== Layout.Long) return [];
  const bounds = space.boundsOf(vector);
  return bounds[0] <= bounds[1] ? bounds : [];
}

function listHint(key: Expr, values: Scalar[]): Expr[] {
  const column = key.kind === "column" ? key : beforeWidening(key);
  if (column?.kind !== "column" || (column !== key && unitOf(column.type) !== unitOf(key.type))) return [];
  const [least, most] = column === key ? [] : rangeOf(column.type);
  const fitting =
    least === undefined ? values : values.filter((value) => (value as bigint) >= least && (value as bigint) <= most!);
  return [call("in", BOOLEAN, [column], { id: serialOf(values), values: fitting, isLong: true } satisfies InValues)];
}

function rangeHints(key: Expr, values: Scalar[]): Expr[] {
  values.sort(compareScalars);
  if (values.length === 0) return [];
  return [[GREATER, values[0]!] as const, [LESS, values.at(-1)!] as const].map(([side, bound]) =>
    simplify(call("compare", BOOLEAN, [key, constant(key.type, bound)], side | EQUAL)),
  );
}

export interface HeldSide {
  readonly side: BuildSide;
  readonly pieces: readonly Piece[];
  readonly node: number;
}

async function readValues(
  pieces: readonly Piece[],
  columns: readonly ColumnRef[],
  wanted: readonly ColumnRef[],
  isListed: boolean,
): Promise<Scalar[][]> {
  const values = wanted.map((): Scalar[][] => []);
  for (const piece of pieces) {
    await pause();
    withArena(({ heap }) => {
      const space = new Workspace(heap);
      const vectors = vectorsOf(piece.peek(), layoutsOf(columns), space);
      for (const [at, { id }] of wanted.entries())
        values[at]!.push(valuesOf(vectors[columns.findIndex((column) => column.id === id)]!, isListed, space));
    });
  }
  return values.map((parts) => parts.flat());
}

/** Among some values of each key are its least and its greatest. The workers find them, for keys of any type. */
async function findEnds(stages: Stages, rows: Stream, node: number, keys: readonly ColumnRef[]): Promise<Scalar[][]> {
  const aggregates = keys.flatMap((key) =>
    (["min", "max"] as const).map((op): Aggregate => ({ op, args: [key], outputs: [copyOf(key)] })),
  );
  const columns = aggregates.flatMap(({ outputs }) => outputs);
  const step = { kind: "aggregate", groups: [], aggregates, isFinal: false } as const;
  const exchange = await stages.collect(through(rows, node, [step], false), { columns });
  const ends = await readValues(exchange.pieces, columns, columns, true).finally(() => exchange.close());
  return keys.map((_, at) => [...ends[at * 2]!, ...ends[at * 2 + 1]!]);
}

/** The places of the keys that a scan can be pruned by. */
function usableKeys(keys: readonly Expr[], nullsMatch: readonly boolean[]): number[] {
  return [...keys.keys()].filter((at) => {
    const key = keys[at]!;
    return (
      (beforeWidening(key) ?? key).kind === "column" &&
      !isNested(key.type) &&
      key.type.kind !== "null" &&
      !nullsMatch[at]
    );
  });
}

/** `keys` are the other side's. The hints hold only for its rows that find a partner. Unless `isThorough`, only cheap ones are made. */
export async function keyHints(
  stages: Stages,
  held: HeldSide,
  keys: readonly Expr[],
  isThorough: boolean,
): Promise<Expr[]> {
  const { side, pieces, node } = held;
  const usable = usableKeys(keys, side.nullsMatch);
  if (usable.length === 0 || (side.rows > MOST_BOUNDED_ROWS && !isThorough)) return [];
  const [own, isListed] = [
    usable.map((at) => side.keys[at]!),
    side.rows <= (isThorough ? MOST_LISTED_ROWS : MOST_PLAIN_VALUES),
  ];
  const values = await (isThorough && !isListed
    ? findEnds(stages, streamOfBranch(reread(stages, { columns: side.columns, node }, pieces, true)), node, own)
    : readValues(pieces, side.columns, own, isListed));
  return usable.flatMap((at, place) => (isListed ? listHint : rangeHints)(keys[at]!, values[place]!));
}

export interface StreamedSide {
  readonly rows: Stream;
  readonly keys: readonly ColumnRef[];
  readonly nullsMatch: readonly boolean[];
  readonly node: number;
}

/**
 * As `keyHints`, from a first pass over a side that is not held. Its second pass must test the `checks`: a file that was
 * replaced in between might have keys whose partners were pruned.
 */
export async function streamedHints(
  stages: Stages,
  { rows, keys: all, nullsMatch, node }: StreamedSide,
  keys: readonly Expr[],
): Promise<{ hints: Expr[]; checks: Expr[] }> {
  const usable = usableKeys(keys, nullsMatch);
  const own = usable.map((at) => all[at]!);
  const ends = usable.length > 0 ? await findEnds(stages, rows, node, own) : [];
  const changed = fail(BOOLEAN, "a source of the statement changed while it was being read");
  return {
    hints: usable.flatMap((at, place) => rangeHints(keys[at]!, ends[place]!)),
    checks: own.flatMap((key, place) => rangeHints(key, ends[place]!)).map((test) => when(not(test), changed, TRUE)),
  };
}
