// An external merge sort: sorted runs that fit the memory are kept as Parquet files, and then merged.

import type { Field } from "../../base/field.ts";
import { MIB } from "../../base/limits.ts";
import { type Batch, byteSizeOf } from "../../columns/column.ts";
import { gatherRows, type Rows } from "../../columns/gather-rows.ts";
import { columnAt } from "../../columns/project-batch.ts";
import { readParquet } from "../../engine/scan/read-file.ts";
import { writeFiles } from "../../engine/write/data-writer.ts";
import type { SortKey } from "../../expr/select-fields.ts";
import { joinPath } from "../../storage/location.ts";
import { allOf, RowOrder } from "../sort/row-order.ts";
import type { Transaction } from "../write/transaction.ts";

const BATCH_ROWS = 65_536;
/** A run is sorted as one batch, whose offsets have 31 bits. */
const MOST_RUN_BYTES = 512 * MIB;
const SPILL_GROUP_BYTES = 8 * MIB;

function* inBatches(fields: readonly Field[], { batch, indexes }: Rows): Generator<Batch> {
  for (let at = 0; at < indexes.length; at += BATCH_ROWS)
    yield gatherRows(fields, [{ batch, indexes: indexes.subarray(at, at + BATCH_ROWS) }]);
}

export async function* sortRows(
  transaction: Transaction,
  fields: readonly Field[],
  keys: readonly SortKey[],
  batches: AsyncIterable<Batch>,
): AsyncGenerator<Batch> {
  const { resources, signal, context, target } = transaction;
  const staging = transaction.staging.part();
  const layout = {
    fields,
    stored: fields,
    partitionBy: [],
    parquet: { codec: "snappy" },
    targetFileBytes: Number.POSITIVE_INFINITY,
    rowGroupBytes: SPILL_GROUP_BYTES,
    newFile: () => joinPath(target.location, `sort-${crypto.randomUUID()}.parquet`),
  } as const;
  const order = new RowOrder(fields, keys, (batch) => keys.map(({ path }) => columnAt(fields, batch, path)));
  const runs: AsyncGenerator<Batch>[] = [];
  let [held, bytes] = [[] as Batch[], 0];
  const sortHeld = (): Generator<Batch> => {
    const sorted = order.sort(held.map(allOf));
    [held, bytes] = [[], 0];
    return inBatches(fields, sorted);
  };
  const spill = async (): Promise<void> => {
    for (const { file } of await writeFiles(sortHeld(), layout, staging, {
      ...resources,
      memory: resources.memory / 4,
      signal,
    }))
      runs.push(readParquet(context.store, file, fields, { by: "name", exactly: true }));
  };
  try {
    for await (const batch of batches) {
      held.push(batch);
      bytes += byteSizeOf(batch.columns);
      if (bytes >= Math.min(MOST_RUN_BYTES, resources.memory / 4)) await spill();
    }
    if (runs.length === 0) return yield* sortHeld();
    await spill();
    for await (const sorted of order.merge(runs)) yield* inBatches(fields, sorted);
  } finally {
    for (const run of runs) await run.return(undefined);
    await staging.discard();
  }
}
