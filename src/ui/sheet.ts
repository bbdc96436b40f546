// A sheet is rows that the grid can enter at any place: a table's, a commit's changes, or a query's result.

import { type Batch, type Field, plainReader, typeName } from "../api/extension.ts";
import type { RowStream, ScanReport } from "../api/index.ts";
import type { Cell, SheetHead } from "./answers.ts";

export const PREVIEW_CHARACTERS = 200;
const [BLOCK_CELLS, FEWEST_BLOCK_ROWS, MOST_BLOCK_ROWS] = [20_000, 20, 200];

/** The rows of a batch from `start` up to `end`. */
export type Stretch = readonly [batch: Batch, start: number, end: number];

export interface Sheet {
  readonly fields: readonly Field[];
  /** The batches have only these columns, which are given by number. */
  read(offset: number, count: number, columns: readonly number[], signal: AbortSignal): AsyncIterable<Stretch>;
  /** Of a sheet that is not counted until it is asked to. */
  count?(signal: AbortSignal): Promise<ScanReport>;
  /** All the rows afresh, for a download. */
  stream(signal: AbortSignal): Promise<RowStream>;
}

/** The stretches of these batches that lie in a range of their rows. */
export async function* within(
  batches: AsyncIterable<Batch> | Iterable<Batch>,
  offset: number,
  count: number,
): AsyncGenerator<Stretch> {
  let first = 0;
  for await (const batch of batches) {
    if (first + batch.rows > offset)
      yield [batch, Math.max(0, offset - first), Math.min(batch.rows, offset + count - first)];
    first += batch.rows;
    if (first >= offset + count) return;
  }
}

/** Values are spelled as in a CSV export. One of more than `characters` is cut, and ends with an ellipsis. */
export async function readCells(
  sheet: Sheet,
  offset: number,
  count: number,
  signal: AbortSignal,
  columns: readonly number[] = [...sheet.fields.keys()],
  characters = PREVIEW_CHARACTERS,
): Promise<Cell[][]> {
  const cut = (text: Cell): Cell =>
    text !== null && text.length > characters ? `${text.slice(0, characters).replace(/\p{Surrogate}$/u, "")}…` : text;
  const rows: Cell[][] = [];
  for await (const [batch, start, end] of sheet.read(offset, count, columns, signal)) {
    const readers = columns.map((column, at) => plainReader(sheet.fields[column]!.type, batch.columns[at]!));
    for (let row = start; row < end; row++) rows.push(readers.map((read) => cut(read(row))));
  }
  return rows;
}

export async function headOf(sheet: Sheet, signal: AbortSignal): Promise<Omit<SheetHead, "sheet">> {
  const { fields } = sheet;
  const blockRows = Math.max(FEWEST_BLOCK_ROWS, Math.min(MOST_BLOCK_ROWS, Math.floor(BLOCK_CELLS / fields.length)));
  return {
    columns: fields.map(({ name, type, nullable }) => ({ name, type: typeName(type), nullable })),
    blockRows,
    first: await readCells(sheet, 0, blockRows, signal),
  };
}
