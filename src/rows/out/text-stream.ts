import { platform } from "#platform";
import { encodeUtf8 } from "../../base/bytes.ts";
import { type Batch, buffersOf, byteSizeOf } from "../../columns/column.ts";
import { freeBatch } from "../../columns/free-batch.ts";
import { mapInOrder } from "../../engine/scheduler/map-in-order.ts";
import { csvCell } from "../../files/text/cell-text.ts";
import { printBatch, type TextFormat } from "./print-batch.ts";

/** Fewer rows are printed sooner than they are sent to a worker. */
const WORKER_ROWS = 4096;

interface TextStreamOptions {
  readonly threads: number;
  /** Whether a batch may be freed once it is printed. */
  readonly ownsBatches: boolean;
  /** Whether a chunk may be freed once the next is asked for. */
  readonly release: boolean;
}

/** The bytes of a CSV or JSON Lines file that holds the batches. */
export async function* textStream(
  print: TextFormat,
  batches: AsyncIterable<Batch>,
  { threads, ownsBatches, release }: TextStreamOptions,
): AsyncGenerator<Uint8Array> {
  const names = print.fields.map((field) => csvCell(field.name, print.escapeFormulas));
  // The header waits for the first batch, so that a table which is refused writes nothing at all.
  const header = print.format === "csv" ? [encodeUtf8(`${names.join(",")}\n`)] : [];
  const bytesOf = (batch: Batch): number => byteSizeOf(batch.columns);
  const printed = mapInOrder(batches, threads, bytesOf, async (batch, turn) => {
    const session = batch.rows >= WORKER_ROWS && (await turn.session());
    if (session)
      return (await session.call(
        { print, batch },
        ownsBatches ? buffersOf(batch.columns) : [],
      )) as Uint8Array<ArrayBuffer>[];
    const chunks = printBatch(print, batch);
    if (ownsBatches) freeBatch(batch);
    return chunks;
  });
  for await (const chunks of printed) {
    yield* [...header.splice(0), ...chunks];
    if (release) platform.free(chunks.map((chunk) => chunk.buffer));
  }
  yield* header;
}
