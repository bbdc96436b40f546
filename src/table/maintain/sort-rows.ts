// An external merge sort: sorted runs that fit the memory are kept as Parquet files, and then merged.

import type { Field } from "../../base/field.ts";
import { MIB } from "../../base/limits.ts";
import { type Batch, byteSizeOf } from "../../columns/column.ts";
import { readParquet } from "../../engine/scan/read-file.ts";
import { MOST_RUN_BYTES, SORTED_BATCH, Sorter } from "../../engine/sort/sorter.ts";
import { writeFiles } from "../../engine/write/data-writer.ts";
import type { SortKey } from "../../expr/select-fields.ts";
import { joinPath } from "../../storage/location.ts";
import type { Transaction } from "../write/transaction.ts";

const SPILL_GROUP_BYTES = 8 * MIB;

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
  const placed = keys.map((key) => ({ ...key, place: fields.findIndex((field) => field.key === key.path[0]!.key) }));
  const sorter = new Sorter({ fields, keys: placed }, resources.threads);
  const cut = { ...SORTED_BATCH, limit: Infinity, width: fields.length };
  const runs: AsyncGenerator<Batch>[] = [];
  let [held, bytes] = [[] as Batch[], 0];
  async function* sortHeld(): AsyncGenerator<Batch> {
    const sorted = await sorter.sort(held, cut);
    [held, bytes] = [[], 0];
    // Each is let go of as it is taken.
    while (sorted.length > 0) yield sorted.shift()!;
  }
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
    yield* sorter.merge(runs, cut);
  } finally {
    sorter.close();
    for (const run of runs) await run.return(undefined);
    await staging.discard();
  }
}
