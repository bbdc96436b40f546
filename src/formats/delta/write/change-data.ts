// A table with a change data feed is always told which rows go, by position. Its change data, and its rewritten files
// if it has no vectors, are made from that.

import { encodeUtf8 } from "../../../base/bytes.ts";
import type { Field } from "../../../base/field.ts";
import { constantColumn } from "../../../columns/build-column.ts";
import type { Batch } from "../../../columns/column.ts";
import { gatherRows, rowRange } from "../../../columns/gather-rows.ts";
import type { WrittenFile } from "../../../engine/write/data-layout.ts";
import { BLOCK_VALUES } from "../../../files/codecs/roaring.ts";
import { encodeRoaring } from "../../../files/codecs/roaring-encoder.ts";
import { CHANGE_TYPE } from "../../../table/format.ts";
import type { PlannedFile } from "../../../table/plannable.ts";
import { type PlannedScan, POSITION, withPositions } from "../../../table/planned-scan.ts";
import type { Change, RowDeletes } from "../../../table/write/change.ts";
import {
  countFileRows,
  deletedBits,
  headOfBits,
  positionReader,
  taskOfWritten,
  withoutPositions,
} from "../../../table/write/file-tasks.ts";

/** Otherwise readers take the added and removed files themselves as the changes. */
export function needsChangeData({ removed, deletes, updates }: Change): boolean {
  return deletes.length > 0 || (removed.length > 0 && updates !== undefined);
}

/** The rows of the files that stay. */
export async function* survivingRows(
  run: PlannedScan,
  fields: readonly Field[],
  { deletes }: Change,
): AsyncGenerator<Batch> {
  const tasks = deletes.map(({ file, positions }) => withoutPositions(file, positions));
  for await (const { batch } of run.read(fields, [tasks], {})) yield batch;
}

/** A task for the rows that this change deletes, without those that were gone before. */
async function newlyDeleted(run: PlannedScan, { file, positions }: RowDeletes): Promise<PlannedFile> {
  const rows = await countFileRows(run, file);
  const before = await deletedBits(run, file, rows);
  const hidden = positions.toBits(0, Math.ceil(rows / BLOCK_VALUES)).map((byte, at) => ~byte | before[at]!);
  return withoutPositions(file, encodeRoaring(headOfBits(hidden, rows)));
}

function labelled({ rows, columns }: Batch, type: string): Batch {
  return { rows, columns: [...columns, constantColumn(CHANGE_TYPE.type, encodeUtf8(type), rows)] };
}

/** Batches of the table's fields and `CHANGE_TYPE`. `added` are those of the change's files that can be read back. */
export async function* changedRows(
  run: PlannedScan,
  fields: readonly Field[],
  change: Change,
  added: readonly WrittenFile[],
): AsyncGenerator<Batch> {
  const gone = change.removed.map((file): PlannedFile => ({ ...file, filter: true }));
  for (const deletes of change.deletes) gone.push(await newlyDeleted(run, deletes));
  const sides = [
    [gone, "isPreimage", "update_preimage", "delete"],
    [added.map(taskOfWritten), "isPostimage", "update_postimage", "insert"],
  ] as const;
  for (const [tasks, side, updated, otherwise] of sides) {
    for await (const { task, batch: read } of run.read([...fields, POSITION], [tasks.map(withPositions)], {})) {
      const batch = { rows: read.rows, columns: read.columns.slice(0, -1) };
      const test = change.updates?.[side]({
        file: task.file,
        fields,
        batch,
        positionOf: positionReader(read.columns.at(-1)!),
      });
      const isUpdated = Uint8Array.from({ length: test ? batch.rows : 0 }, (_, row) => Number(test!(row)));
      if (!isUpdated.includes(1) || !isUpdated.includes(0)) {
        yield labelled(batch, isUpdated[0] ? updated : otherwise);
        continue;
      }
      for (const [flag, type] of [otherwise, updated].entries()) {
        const indexes = rowRange(0, batch.rows).filter((row) => isUpdated[row] === flag);
        yield labelled(gatherRows(fields, [{ batch, indexes }]), type);
      }
    }
  }
}
