import { corrupt } from "../../base/lake-error.ts";
import type { SliceStats } from "../reader/data-file.ts";
import type { Decoding } from "../reader/decoding.ts";
import { type Chunk, decodeThrift } from "./footer.ts";
import { columnIndex, offsetIndex, type PageLocation } from "./format.ts";
import type { StatsReader } from "./statistics.ts";

export function* readOffsetIndex(chunk: Chunk): Decoding<PageLocation[] | undefined> {
  if (!chunk.offsetIndex) return undefined;
  const pages = decodeThrift(offsetIndex, yield chunk.offsetIndex, "an offset index").pageLocations;
  const inOrder = pages.every(({ offset, size, firstRow }, at) => {
    const before = pages[at - 1];
    const follows = before
      ? firstRow >= before.firstRow && offset > before.offset
      : firstRow === 0 && offset >= chunk.start;
    return follows && size > 0 && firstRow <= chunk.rows && offset < chunk.end;
  });
  if (!inOrder) throw corrupt(`the offset index of column ${chunk.leaf.path} is damaged`);
  // A page that starts no row continues one, against the specification. The pages can still be read in order.
  const startRows = pages.every((page, at) => page.firstRow < (pages[at + 1]?.firstRow ?? chunk.rows));
  return pages.length > 0 && startRows ? pages : undefined;
}

/** The statistics of each page of a column that is not repeated. */
export function* readPageStats(
  chunk: Chunk,
  pages: readonly PageLocation[],
  reader: StatsReader,
): Decoding<SliceStats[] | undefined> {
  if (!chunk.columnIndex) return undefined;
  const { nullPages, minValues, maxValues, nullCounts, nanCounts } = decodeThrift(
    columnIndex,
    yield chunk.columnIndex,
    "a column index",
  );
  if ([nullPages, minValues, maxValues].some((list) => list.length !== pages.length)) return undefined;
  return pages.map((page, at) => {
    const rows = (pages[at + 1]?.firstRow ?? chunk.rows) - page.firstRow;
    const nullCount = nullCounts?.[at];
    // A writer with statistics switched off marks every page as null, so only the count is believed.
    const bounds = nullPages[at] ? {} : { minValue: minValues[at]!, maxValue: maxValues[at]! };
    return { firstRow: page.firstRow, stats: reader({ ...bounds, nullCount, nanCount: nanCounts?.[at] }, rows) };
  });
}
