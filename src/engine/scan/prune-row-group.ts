// The levels of pruning inside a file: statistics, bloom filters, dictionaries and the statistics of slices.

import { leafOf } from "../../base/field.ts";
import type { Scalar } from "../../base/scalar.ts";
import {
  EQUAL,
  type Filter,
  keysOf,
  type Predicate,
  predicatesOf,
  rewrite,
  type ValueTest,
} from "../../expr/filter.ts";
import { type ColumnStats, prune } from "../../expr/prune.ts";
import type { SortKey } from "../../expr/select-fields.ts";
import { isPlain } from "../../expr/value-list.ts";
import { type SliceStats, sliceAt } from "../../files/reader/data-file.ts";
import type { Decoding } from "../../files/reader/decoding.ts";
import { byPromise } from "../sort/by-promise.ts";
import type { LeafBinding } from "./bind-fields.ts";
import type { BoundFile } from "./bound-file.ts";
import type { Part } from "./job.ts";
import type { Counters } from "./report.ts";
import type { RowGroupReader } from "./row-group-reader.ts";
import { countRows } from "./split-row-group.ts";

/** From the leaf's own type to the field's. */
function castStats(stats: ColumnStats | undefined, { cast, firstSafe }: LeafBinding): ColumnStats | undefined {
  if (stats?.min === undefined) return stats;
  const { nulls, min, max, noNaN } = stats;
  // Bounds in the old calendar are not those of the rebased values.
  if (firstSafe !== undefined && (min as bigint) < firstSafe) return { nulls };
  return { nulls, min: cast.scalar(min), max: cast.scalar(max!), noNaN };
}

/** What the footer proves about a field in one group. */
export function* groupStatsOf(
  { file, probes }: BoundFile,
  group: number,
  key: number,
): Decoding<ColumnStats | undefined> {
  const binding = probes.get(key);
  if (binding?.kind === "leaf")
    return file.groupStats && castStats(yield* file.groupStats(group, binding.node), binding);
  if (binding?.kind !== "sequence" || binding.stored) return undefined;
  const { firstRow, rows } = file.rowGroups[group]!;
  const at = (row: number): bigint => binding.sequence.first + binding.sequence.step * BigInt(firstRow + row);
  return { min: at(0), max: at(rows - 1), nulls: "none" };
}

/** The part of the filter that the group's statistics leave undecided. */
export function* pruneByStatistics(filter: Filter, bound: BoundFile, group: number): Decoding<Filter> {
  const known = new Map<number, ColumnStats | undefined>();
  for (const key of keysOf(filter)) known.set(key, yield* groupStatsOf(bound, group, key));
  return prune(filter, (key) => known.get(key));
}

/** The parts of a file in the order in which they most likely hold the first rows of a ranking. */
export function* bestFirst(parts: readonly Part[], bound: BoundFile, first: SortKey): Decoding<Part[]> {
  const known = new Map<number, ColumnStats | undefined>();
  for (const { rowGroup } of parts) known.set(rowGroup, yield* groupStatsOf(bound, rowGroup, leafOf(first.path).key));
  // Rows are mostly written in the order of their times and ids.
  return byPromise(first.descending ? parts.toReversed() : parts, ({ rowGroup }) => known.get(rowGroup), first);
}

/** Replaces by `false` the tests of leaves for which `mayPass` says so. */
function* ruleOut(
  filter: Filter,
  bound: BoundFile,
  mayPass: (test: ValueTest, binding: LeafBinding) => Decoding<boolean>,
): Decoding<Filter> {
  let rest = filter;
  for (const test of predicatesOf(filter)) {
    const binding = bound.probes.get(test.key)!;
    if (test.op === "null" || binding.kind !== "leaf" || (yield* mayPass(test, binding))) continue;
    rest = rewrite(rest, (predicate: Predicate) => predicate !== test && predicate);
    if (rest === false) break;
  }
  return rest;
}

function soughtValues(test: ValueTest): readonly Scalar[] | undefined {
  if (test.op === "compare") return test.accept === EQUAL ? [test.value] : undefined;
  // One of very many values is sure to pass.
  return test.op === "in" && !test.negated && isPlain(test.values) ? test.values : undefined;
}

function* mayBeInBloomFilter(
  test: ValueTest,
  { node, cast, firstSafe }: LeafBinding,
  { leaves }: RowGroupReader,
): Decoding<boolean> {
  const values = soughtValues(test);
  const { reader } = leaves.leaf(node);
  if (!values || !reader.mayContain || !cast.invert || firstSafe !== undefined) return true;
  return yield* reader.mayContain(values.map(cast.invert));
}

/**
 * How many more entries of a file's dictionaries may be tested in vain. A file is planned on one thread, and a dictionary
 * that rules nothing out is decoded again with its rows. Each one that does rule its row group out earns its size back.
 */
export const dictionaryCredit = (): { entries: number } => ({ entries: 50_000 });
type Credit = ReturnType<typeof dictionaryCredit>;

function* mayBeInDictionary(
  test: ValueTest,
  binding: LeafBinding,
  reader: RowGroupReader,
  credit: Credit,
): Decoding<boolean> {
  const leaf = reader.leaves.leaf(binding.node).reader;
  // Whether an open range is empty was already settled by the bounds.
  if ((test.op === "compare" && test.accept !== EQUAL) || !leaf.wholeDictionary || credit.entries < 0) return true;
  const dictionary = yield* leaf.wholeDictionary();
  if (!dictionary) return true;
  const mayPass = reader.filter.testEntries(test, binding, dictionary).passing > 0;
  credit.entries += dictionary.values.count * (mayPass ? -1 : 1);
  return mayPass;
}

/** The row ranges that may pass. The group is cut wherever a filtered column starts a slice, and each piece is judged. */
export function* pruneBySlices(filter: Filter, bound: BoundFile, { leaves }: RowGroupReader): Decoding<number[]> {
  const columns = new Map<number, SliceStats[]>();
  for (const key of keysOf(filter)) {
    const binding = bound.probes.get(key)!;
    if (binding.kind !== "leaf") continue;
    const { reader } = leaves.leaf(binding.node);
    const slices = reader.sliceStats && (yield* reader.sliceStats());
    if (slices)
      columns.set(
        key,
        slices.map(({ firstRow, stats }) => ({ firstRow, stats: castStats(stats, binding) })),
      );
  }
  const starts = new Set([0, ...[...columns.values()].flat().map((slice) => slice.firstRow)]);
  const cuts = [...[...starts].sort((left, right) => left - right), leaves.group.rows];
  const ranges: number[] = [];
  for (const [at, start] of cuts.slice(0, -1).entries()) {
    const verdict = prune(filter, (key) => {
      const slices = columns.get(key);
      return slices?.[sliceAt(slices, start)]?.stats;
    });
    if (verdict === false) continue;
    if (ranges.at(-1) === start) ranges.pop();
    else ranges.push(start);
    ranges.push(cuts[at + 1]!);
  }
  return ranges;
}

/** The levels that must read more than the footer, cheapest first. Gives the filter that is left, and the rows to try it on. */
export function* selectRows(
  undecided: Filter,
  bound: BoundFile,
  reader: RowGroupReader,
  counters: Counters,
  credit: Credit,
): Decoding<{ filter: Filter; selected: number[] }> {
  const afterBloom = yield* ruleOut(undecided, bound, (test, binding) => mayBeInBloomFilter(test, binding, reader));
  const filter = yield* ruleOut(afterBloom, bound, (test, binding) => mayBeInDictionary(test, binding, reader, credit));
  if (filter === false) {
    counters[afterBloom === false ? "rowGroupsSkippedByBloomFilter" : "rowGroupsSkippedByDictionary"]++;
    return { filter, selected: [] };
  }
  const selected = yield* pruneBySlices(filter, bound, reader);
  counters.rowsSkippedByPageIndex += reader.leaves.group.rows - countRows(selected);
  return { filter, selected };
}
