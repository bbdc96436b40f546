import { type Batch, BatchStream, byteSizeOf, type Field, MIB } from "../api/extension.ts";
import type { RowStream } from "../api/index.ts";
import { type Sheet, within } from "./sheet.ts";

const MOST_ROWS = 100_000;
const MOST_BYTES = 64 * MIB;

export interface HeldSheet extends Sheet {
  readonly rows: number;
  readonly isCut: boolean;
}

/**
 * Keeps a stream's first rows, since working them out again would be slow and might give another order.
 * `arrange` chooses the columns to show, by number.
 */
export async function heldSheet(
  stream: Sheet["stream"],
  signal: AbortSignal,
  arrange = (fields: readonly Field[]): number[] => [...fields.keys()],
): Promise<HeldSheet> {
  const { fields, batches } = BatchStream.contents((await stream(signal)) as RowStream as BatchStream);
  const [shown, held] = [arrange(fields), [] as Batch[]];
  let [rows, bytes, isCut] = [0, 0, false];
  for await (const batch of batches()) {
    isCut = batch.rows > 0 && (rows >= MOST_ROWS || bytes >= MOST_BYTES);
    if (isCut) break;
    held.push(batch);
    rows += batch.rows;
    bytes += byteSizeOf(batch.columns);
  }
  const kept = Math.min(rows, MOST_ROWS);
  return {
    fields: shown.map((at) => fields[at]!),
    rows: kept,
    isCut: isCut || rows > kept,
    stream,
    read(offset, count, columns) {
      const narrowed = held.map((batch) => ({ ...batch, columns: columns.map((at) => batch.columns[shown[at]!]!) }));
      return within(narrowed, offset, Math.min(count, kept - offset));
    },
  };
}
