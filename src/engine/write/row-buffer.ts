import type { Field } from "../../base/field.ts";
import { MIB } from "../../base/limits.ts";
import type { Steps } from "../../base/pause.ts";
import { type Batch, byteSizeOf } from "../../columns/column.ts";
import { gatherInSteps, type Rows, rowRange } from "../../columns/gather-rows.ts";

const GATHER_BYTES = 16 * MIB;
/** About what the objects that describe one piece take. */
const PIECE_BYTES = 160;

/** A batch that several partitions wait on. Its memory is free once all have taken their rows. */
export class SharedBatch {
  readonly batch: Batch;
  readonly bytes: number;
  waitingRows: number;

  constructor(batch: Batch, pieces: number) {
    this.batch = batch;
    this.bytes = byteSizeOf(batch.columns) + (pieces > 1 ? batch.rows * 4 : 0) + pieces * PIECE_BYTES;
    this.waitingRows = batch.rows;
  }
}

interface Piece {
  readonly shared: SharedBatch;
  /** Absent for the whole batch. */
  indexes: Uint32Array | undefined;
}

/** The rows that wait to become a row group of one partition. They are copied only as they are taken. */
export class RowBuffer {
  rows = 0;
  /** Its share of the batches that it holds on to. */
  bytes = 0;
  readonly #pieces: Piece[] = [];

  add(shared: SharedBatch, indexes: Uint32Array | undefined): void {
    const rows = indexes?.length ?? shared.batch.rows;
    this.#pieces.push({ shared, indexes });
    this.rows += rows;
    this.bytes += (shared.bytes * rows) / shared.batch.rows;
  }

  /** The oldest rows, at least one, up to about these limits; and the batches that nobody else waits on any more. */
  *take(
    fields: readonly Field[],
    mostRows: number,
    mostBytes: number,
  ): Steps<{ batches: Batch[]; spent: SharedBatch[] }> {
    const [batches, spent]: [Batch[], SharedBatch[]] = [[], []];
    let scattered: Rows[] = [];
    let [rows, bytes, gathered, used] = [0, 0, 0, 0];
    function* gather(): Steps<void> {
      if (scattered.length > 0) batches.push(yield* gatherInSteps(fields, scattered));
      [scattered, gathered] = [[], bytes];
    }
    for (const piece of this.#pieces) {
      const { shared, indexes } = piece;
      const { batch } = shared;
      const [available, rowBytes] = [indexes?.length ?? batch.rows, shared.bytes / batch.rows];
      const room = Math.max(1, Math.min(mostRows - rows, Math.floor((mostBytes - bytes) / rowBytes)));
      // A piece is cut only if it does not fit by itself.
      if (room < available && rows > 0) break;
      const count = Math.min(room, available);
      if (count === batch.rows) {
        yield* gather();
        batches.push(batch);
      } else {
        const all = indexes ?? rowRange(0, available);
        scattered.push({ batch, indexes: all.subarray(0, count) });
        piece.indexes = all.subarray(count);
      }
      rows += count;
      bytes += count * rowBytes;
      shared.waitingRows -= count;
      if (shared.waitingRows === 0) spent.push(shared);
      if (bytes - gathered >= GATHER_BYTES) yield* gather();
      if (count < available) break;
      used++;
      if (rows >= mostRows || bytes >= mostBytes) break;
    }
    yield* gather();
    this.#pieces.splice(0, used);
    this.rows -= rows;
    this.bytes = this.rows === 0 ? 0 : this.bytes - bytes;
    return { batches, spent };
  }
}
