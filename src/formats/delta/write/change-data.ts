// A table with a change data feed is always told which rows go, by position. Its change data, and its rewritten files
// if it has no vectors, are made from that.

import { encodeUtf8 } from "../../../base/bytes.ts";
import type { Field } from "../../../base/field.ts";
import { constantColumn } from "../../../columns/build-column.ts";
import type { Batch } from "../../../columns/column.ts";
import { gatherRows, rowRange } from "../../../columns/gather-rows.ts";
import { openParquet } from "../../../engine/scan/read-file.ts";
import type { WrittenFile } from "../../../engine/write/data-layout.ts";
import { BLOCK_VALUES } from "../../../files/codecs/roaring.ts";
import { encodeRoaring } from "../../../files/codecs/roaring-encoder.ts";
import type { CheckedStorage } from "../../../storage/checked-storage.ts";
import { CHANGE_TYPE } from "../../../table/format.ts";
import type { PlannedFile } from "../../../table/plannable.ts";
import type { PlannedScan } from "../../../table/planned-scan.ts";
import type { Change, RowDeletes } from "../../../table/write/change.ts";
import { deletedBits, headOfBits, withoutPositions } from "../../../table/write/row-removal.ts";
import type { AddFile } from "../actions.ts";

/** Otherwise readers take the added and removed files themselves as the changes. */
export function needsChangeData({ operation, removed, deletes }: Change): boolean {
  return deletes.length > 0 || (removed.length > 0 && (operation === "update" || operation === "upsert"));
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
async function newlyDeleted(
  run: PlannedScan,
  store: CheckedStorage,
  { file, positions }: RowDeletes,
): Promise<PlannedFile> {
  const rows = file.rowCount ?? (await openParquet(store, (file.origin as AddFile).file)).rows;
  const before = await deletedBits(run, file, rows);
  const hidden = positions.toBits(0, Math.ceil(rows / BLOCK_VALUES)).map((byte, at) => ~byte | before[at]!);
  return withoutPositions(file, encodeRoaring(headOfBits(hidden, rows)));
}

function taskOf({ file, bytes, rows, layout, partition }: WrittenFile): PlannedFile {
  const constants = new Map(layout.partitionBy.map(({ source }, at) => [source[0]!.key, partition[at] ?? null]));
  return { file, format: "parquet", size: bytes, rowCount: rows, constants, filter: true, partition: () => [] };
}

function labelled({ rows, columns }: Batch, type: string): Batch {
  return { rows, columns: [...columns, constantColumn(CHANGE_TYPE.type, encodeUtf8(type), rows)] };
}

/** Batches of the table's fields and `CHANGE_TYPE`. `added` are those of the change's files that can be read back. */
export async function* changedRows(
  run: PlannedScan,
  store: CheckedStorage,
  fields: readonly Field[],
  change: Change,
  added: readonly WrittenFile[],
): AsyncGenerator<Batch> {
  const { operation, numberKeys } = change;
  const gone = change.removed.map((file): PlannedFile => ({ ...file, filter: true }));
  for (const deletes of change.deletes) gone.push(await newlyDeleted(run, store, deletes));
  // In an upsert, the first stored row with a key is updated, and any other is deleted.
  const matched = new Set<number>();
  const sides = [
    [gone, "update_preimage", "delete", (key: number) => matched.size < matched.add(key).size],
    [added.map(taskOf), "update_postimage", "insert", (key: number) => matched.has(key)],
  ] as const;
  for (const [tasks, updated, otherwise, isUpdated] of sides) {
    for await (const { batch } of run.read(fields, [tasks], {})) {
      if (!numberKeys) {
        yield labelled(batch, operation === "update" ? updated : otherwise);
        continue;
      }
      const types = Array.from(numberKeys(fields, batch), (key) => (isUpdated(key) ? updated : otherwise));
      for (const type of new Set(types)) {
        const indexes = rowRange(0, batch.rows).filter((row) => types[row] === type);
        yield labelled(gatherRows(fields, [{ batch, indexes }]), type);
      }
    }
  }
}
