import { type Slice, sliceAt } from "../../files/reader/data-file.ts";
import type { Decoding } from "../../files/reader/decoding.ts";
import type { RowGroupReader } from "./row-group-reader.ts";

/** A part may grow to this many times its share, to end where a slice does. */
const STRETCH = 4;
/** However many rows a footer claims. A part that is too large is read in several jobs. */
const MOST_PARTS = 4096;

export function countRows(ranges: readonly number[]): number {
  return ranges.reduce((rows, edge, at) => (at % 2 ? rows + edge : rows - edge), 0);
}

/** The rows that are in both. */
export function commonRanges(left: readonly number[], right: readonly number[]): number[] {
  const common: number[] = [];
  for (let [a, b] = [0, 0]; a < left.length && b < right.length; ) {
    const [start, end] = [Math.max(left[a]!, right[b]!), Math.min(left[a + 1]!, right[b + 1]!)];
    if (start < end) common.push(start, end);
    if (end === left[a + 1]) a += 2;
    else b += 2;
  }
  return common;
}

/** The start of a slice near `row` and after `start`, or else `row` itself. */
function snap(slices: readonly Slice[], start: number, row: number, groupRows: number, share: number): number {
  const at = sliceAt(slices, row);
  const [before, after] = [slices[at]!.firstRow, slices[at + 1]?.firstRow ?? groupRows];
  if (before - start >= share / 2 && row - before <= after - row) return before;
  if (after - row <= share * (STRETCH - 1)) return after;
  return before > start ? before : row;
}

/** Cuts row ranges into parts of about `wanted` rows, which threads can read side by side. */
export function* splitRowGroup(
  reader: RowGroupReader,
  ranges: readonly number[],
  wanted: number,
  isLocal: boolean,
): Decoding<(readonly number[])[]> {
  if (ranges.length === 0) return [];
  const { group, source } = reader.leaves;
  const share = Math.ceil(Math.max(wanted, group.rows / MOST_PARTS));
  const slices = countRows(ranges) > share * 1.25 && source.entryPoints && (yield* source.entryPoints(isLocal));
  if (!slices) return [ranges];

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
        : Math.min(rangeEnd, slices.length > 0 ? snap(slices, start, start + room, group.rows, share) : start + room);
      parts.at(-1)!.push(start, end);
      room = fits ? room - (end - start) : 0;
      start = end;
    }
  }
  return parts;
}
