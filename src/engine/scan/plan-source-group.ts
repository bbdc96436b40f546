// Pruning and splitting for ORC and Avro, whose groups have statistics and can be entered only stride by stride.
import { type Filter, keysOf } from "../../expr/filter.ts";
import { type ColumnStats, prune } from "../../expr/prune.ts";
import type { Decoding } from "../../files/parquet/decoding.ts";
import type { GroupSource, SourceFile } from "../../files/parquet/leaf-source.ts";
import type { LeafBinding } from "./bind-fields.ts";
import type { BoundFile } from "./bound-file.ts";

/** However many rows a footer claims. */
const MOST_STRIDES = 65_536;

function filteredLeaves(filter: Filter, { probes }: BoundFile): LeafBinding[] {
  return keysOf(filter).flatMap((key) => {
    const binding = probes.get(key)!;
    return binding.kind === "leaf" ? [binding] : [];
  });
}

function castStats(stats: ColumnStats | undefined, { cast }: LeafBinding): ColumnStats | undefined {
  return stats?.min === undefined ? stats : { ...stats, min: cast.scalar(stats.min), max: cast.scalar(stats.max!) };
}

export function* pruneSourceGroup(bound: BoundFile, file: SourceFile, group: number): Decoding<Filter> {
  if (!file.groupStats) return bound.filter;
  const known = new Map<number, ColumnStats | undefined>();
  for (const leaf of filteredLeaves(bound.filter, bound))
    known.set(leaf.field.key, castStats(yield* file.groupStats(group, leaf.node), leaf));
  return prune(bound.filter, (key) => known.get(key));
}

/** The row ranges that may pass, in parts of about `share` rows. */
export function* splitSourceGroup(
  filter: Filter,
  bound: BoundFile,
  source: GroupSource,
  rows: number,
  share: number,
): Decoding<number[][]> {
  const { stride } = source;
  if (rows / stride > MOST_STRIDES) return [[0, rows]];
  const known = new Map<number, (ColumnStats | undefined)[] | undefined>();
  for (const leaf of source.strideStats ? filteredLeaves(filter, bound) : [])
    known.set(
      leaf.field.key,
      (yield* source.strideStats!(leaf.node))?.map((stats) => castStats(stats, leaf)),
    );
  const parts: number[][] = [];
  for (let start = 0, room = 0; start < rows; start += stride) {
    if (prune(filter, (key) => known.get(key)?.[start / stride]) === false) continue;
    if (room <= 0) {
      parts.push([]);
      room = share;
    }
    const ranges = parts.at(-1)!;
    if (ranges.at(-1) === start) ranges.pop();
    else ranges.push(start);
    ranges.push(Math.min(rows, start + stride));
    room -= stride;
  }
  return parts;
}
