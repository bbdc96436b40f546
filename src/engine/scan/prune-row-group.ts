// The levels of pruning inside a file: statistics, bloom filters, dictionaries and the page index.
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
import { bloomMayContain } from "../../files/parquet/bloom-filter.ts";
import type { Decoding } from "../../files/parquet/decoding.ts";
import { chunkOf, type ParquetFile, type RowGroup } from "../../files/parquet/footer.ts";
import {
  type ColumnMetaData,
  Encoding,
  isDictionaryEncoding,
  type PageLocation,
  PageType,
} from "../../files/parquet/format.ts";
import { findPage, readPageStats } from "../../files/parquet/page-index.ts";
import { type StatsReader, statsReader } from "../../files/parquet/statistics.ts";
import type { LeafBinding } from "./bind-fields.ts";
import type { BoundFile } from "./bound-file.ts";
import type { Counters } from "./report.ts";
import type { RowGroupReader } from "./row-group-reader.ts";
import { countRows } from "./split-row-group.ts";

export type BoundParquet = BoundFile<ParquetFile>;

function statsOf({ file }: BoundParquet, { node, cast, firstSafe }: LeafBinding): StatsReader {
  const read = statsReader(file, node, cast);
  if (firstSafe === undefined) return read;
  // Bounds in the old calendar are not those of the rebased values.
  return (statistics, rows) => {
    const stats = read(statistics, rows);
    return stats.min !== undefined && stats.min >= cast.scalar(firstSafe) ? stats : { nulls: stats.nulls };
  };
}

export function pruneByStatistics(bound: BoundParquet, group: RowGroup): Filter {
  return prune(bound.filter, (key) => {
    const binding = bound.probes.get(key)!;
    if (binding.kind === "leaf")
      return statsOf(bound, binding)(chunkOf(bound.file, group, binding.node).meta.statistics ?? {}, group.rows);
    if (binding.kind !== "sequence" || binding.stored) return undefined;
    const at = (row: number): bigint => binding.sequence.first + binding.sequence.step * BigInt(group.firstRow + row);
    return { min: at(0), max: at(group.rows - 1), nulls: "none" };
  });
}

/** Replaces by `false` the tests of leaves for which `mayPass` says so. */
function* ruleOut(
  filter: Filter,
  bound: BoundParquet,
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
  return test.op === "in" && !test.negated ? test.values : undefined;
}

function* mayBeInBloomFilter(
  test: ValueTest,
  { node, cast, firstSafe }: LeafBinding,
  { file }: BoundParquet,
  { leaves }: RowGroupReader,
): Decoding<boolean> {
  const values = soughtValues(test);
  if (!values || !cast.invert || firstSafe !== undefined) return true;
  return yield* bloomMayContain(file, leaves.chunk(node).chunk, values.map(cast.invert), leaves.arena);
}

function isWhollyCoded({ encodingStats, encodings }: ColumnMetaData): boolean {
  if (encodingStats?.length) {
    return encodingStats.every(
      ({ pageType, encoding }) => pageType === PageType.DICTIONARY_PAGE || isDictionaryEncoding(encoding),
    );
  }
  // With the newer name, PLAIN is listed for the dictionary itself, and so a fallback cannot be told.
  const levels = [Encoding.RLE, Encoding.BIT_PACKED];
  return (
    encodings.includes(Encoding.PLAIN_DICTIONARY) &&
    encodings.every((used) => used === Encoding.PLAIN_DICTIONARY || levels.includes(used))
  );
}

function* mayBeInDictionary(test: ValueTest, binding: LeafBinding, reader: RowGroupReader): Decoding<boolean> {
  const chunk = reader.leaves.chunk(binding.node);
  // Whether an open range is empty was already settled by the bounds.
  if ((test.op === "compare" && test.accept !== EQUAL) || !isWhollyCoded(chunk.chunk.meta)) return true;
  const dictionary = yield* chunk.dictionary();
  return !dictionary || reader.filter.testEntries(test, binding, dictionary).passing > 0;
}

/** The row ranges that may pass. The row group is cut wherever a filtered column starts a page, and each piece is judged. */
function* pruneByPageIndex(filter: Filter, bound: BoundParquet, { leaves }: RowGroupReader): Decoding<number[]> {
  const columns = new Map<number, { pages: readonly PageLocation[]; stats: ColumnStats[] }>();
  for (const key of keysOf(filter)) {
    const binding = bound.probes.get(key)!;
    if (binding.kind !== "leaf") continue;
    const reader = leaves.chunk(binding.node);
    const pages = reader.chunk.columnIndex && (yield* reader.offsetIndex());
    const stats = pages && pages.length > 1 && (yield* readPageStats(reader.chunk, pages, statsOf(bound, binding)));
    if (stats) columns.set(key, { pages, stats });
  }
  const starts = new Set([0, ...[...columns.values()].flatMap(({ pages }) => pages.map((page) => page.firstRow))]);
  const cuts = [...[...starts].sort((left, right) => left - right), leaves.group.rows];
  const ranges: number[] = [];
  for (const [at, start] of cuts.slice(0, -1).entries()) {
    const verdict = prune(filter, (key) => {
      const column = columns.get(key);
      return column?.stats[findPage(column.pages, start)];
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
  bound: BoundParquet,
  reader: RowGroupReader,
  counters: Counters,
): Decoding<{ filter: Filter; selected: number[] }> {
  const afterBloom = yield* ruleOut(undecided, bound, (test, binding) =>
    mayBeInBloomFilter(test, binding, bound, reader),
  );
  const filter = yield* ruleOut(afterBloom, bound, (test, binding) => mayBeInDictionary(test, binding, reader));
  if (filter === false) {
    counters[afterBloom === false ? "rowGroupsSkippedByBloomFilter" : "rowGroupsSkippedByDictionary"]++;
    return { filter, selected: [] };
  }
  const selected = yield* pruneByPageIndex(filter, bound, reader);
  counters.rowsSkippedByPageIndex += reader.leaves.group.rows - countRows(selected);
  return { filter, selected };
}
