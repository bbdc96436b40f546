import type { Decoding } from "../../files/parquet/decoding.ts";
import type { PageLocation } from "../../files/parquet/format.ts";
import { findPage } from "../../files/parquet/page-index.ts";
import type { RowGroupReader } from "./row-group-reader.ts";

/** A part may grow to this many times its share, to end where a page does. */
const STRETCH = 4;
/** However many rows a footer claims. A part that is too large is read in several jobs. */
const MOST_PARTS = 4096;

export function countRows(ranges: readonly number[]): number {
  return ranges.reduce((rows, edge, at) => (at % 2 ? rows + edge : rows - edge), 0);
}

/** The start of a page near `row` and after `start`, or else `row` itself. */
function snap(pages: readonly PageLocation[], start: number, row: number, groupRows: number, share: number): number {
  const at = findPage(pages, row);
  const [before, after] = [pages[at]!.firstRow, pages[at + 1]?.firstRow ?? groupRows];
  if (before - start >= share / 2 && row - before <= after - row) return before;
  if (after - row <= share * (STRETCH - 1)) return after;
  return before > start ? before : row;
}

/**
 * Cuts row ranges into parts of about `wanted` rows, which threads can read side by side. A page that two parts share
 * is decompressed twice, so cuts follow the pages of the largest column, which other columns often share.
 */
export function* splitRowGroup(
  reader: RowGroupReader,
  ranges: readonly number[],
  wanted: number,
  isLocal: boolean,
): Decoding<(readonly number[])[]> {
  if (ranges.length === 0) return [];
  const { group } = reader.leaves;
  const share = Math.ceil(Math.max(wanted, group.rows / MOST_PARTS));
  const chunks = reader.leaves.chunks.sort(
    (a, b) => b.chunk.meta.totalUncompressedSize - a.chunk.meta.totalUncompressedSize,
  );
  const [largest] = chunks;
  // Without an offset index each part would have to fetch its chunks from their start.
  if (!largest || countRows(ranges) <= share * 1.25 || !(isLocal || chunks.every(({ chunk }) => chunk.offsetIndex)))
    return [ranges];
  const walkable = isLocal && largest.chunk.leaf.levels.repetition === 0;
  const pages = (yield* largest.offsetIndex()) ?? (walkable ? yield* largest.walkPages() : undefined);

  const parts: number[][] = [[]];
  let room = share;
  for (let at = 0; at < ranges.length; at += 2) {
    const rangeEnd = ranges[at + 1]!;
    for (let start = ranges[at]!; start < rangeEnd; ) {
      if (room <= 0) {
        parts.push([]);
        room = share;
      }
      const fits = rangeEnd - start <= room;
      const end = fits
        ? rangeEnd
        : Math.min(rangeEnd, pages ? snap(pages, start, start + room, group.rows, share) : start + room);
      parts.at(-1)!.push(start, end);
      room = fits ? room - (end - start) : 0;
      start = end;
    }
  }
  return parts;
}
