// The keys of a join's build side, as conditions on the other side. A scan prunes files, row groups and pages by them.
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
import type { BuildSide } from "../../engine/query/pipeline.ts";
import { call, constant, type Expr, type InValues } from "../../expr/expression.ts";
import { EQUAL, GREATER, LESS } from "../../expr/filter.ts";
import { rangeOf, unitOf } from "../../expr/types.ts";
import { MOST_PLAIN_VALUES } from "../../expr/value-list.ts";

/** A larger side mostly spans the whole range, and is not worth a pass on the calling thread. */
const MOST_BOUNDED_ROWS = 2 ** 21;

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

/** `keys` are the other side's. The hints hold only for its rows that find a partner. */
export async function keyHints(side: BuildSide, pieces: readonly Piece[], keys: readonly Expr[]): Promise<Expr[]> {
  const usable = keys.flatMap((key, at) => {
    const isColumn = (beforeWidening(key) ?? key).kind === "column" && !isNested(key.type) && key.type.kind !== "null";
    return isColumn && !side.nullsMatch[at]
      ? [{ key, place: side.columns.findIndex(({ id }) => id === side.keys[at]!.id), values: [] as Scalar[] }]
      : [];
  });
  if (usable.length === 0 || side.rows > MOST_BOUNDED_ROWS) return [];
  const isListed = side.rows <= MOST_PLAIN_VALUES;
  for (const piece of pieces) {
    await pause();
    withArena(({ heap }) => {
      const space = new Workspace(heap);
      const vectors = vectorsOf(piece.peek(), layoutsOf(side.columns), space);
      for (const { place, values } of usable) values.push(...valuesOf(vectors[place]!, isListed, space));
    });
  }
  return usable.flatMap(({ key, values }) => (isListed ? listHint(key, values) : rangeHints(key, values)));
}
