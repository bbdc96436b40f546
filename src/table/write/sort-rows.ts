// An external merge sort: sorted runs that fit the memory are kept as Parquet files, and then merged.

import type { Field } from "../../base/field.ts";
import { MIB } from "../../base/limits.ts";
import { type Batch, byteSizeOf } from "../../columns/column.ts";
import { gatherRows, rowRange } from "../../columns/gather-rows.ts";
import { readParquet } from "../../engine/scan/read-file.ts";
import type { Resources } from "../../engine/scheduler/resources.ts";
import { MOST_RUN_BYTES, SORTED_BATCH, Sorter } from "../../engine/sort/sorter.ts";
import type { FileOrder } from "../../engine/write/data-layout.ts";
import { writeFiles } from "../../engine/write/data-writer.ts";
import type { Staging } from "../../engine/write/staging.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { joinPath } from "../../storage/location.ts";

const SPILL_GROUP_BYTES = 8 * MIB;

/** The keys of the fields that hold worked-out sort keys count down from this. */
const FIRST_DERIVED = -200;

/** The write that the sort is part of. */
export interface SortSite {
  readonly resources: Resources;
  readonly signal: AbortSignal;
  readonly store: CheckedStorage;
  readonly location: string;
  readonly staging: Staging;
}

/** Unless it `ownsBatches`, they are copied, since sorting frees them. */
export async function* sortRows(
  { resources, signal, store, location, staging }: SortSite,
  given: readonly Field[],
  order: FileOrder,
  batches: AsyncIterable<Batch>,
  ownsBatches: boolean,
): AsyncGenerator<Batch> {
  const derived = order.keys.filter((key) => "of" in key);
  const extra = derived.map(
    ({ type }, at): Field => ({ key: FIRST_DERIVED - at, name: `_sort_key_${at}`, type, nullable: true }),
  );
  const fields = [...given, ...extra];
  const keys = order.keys.map(({ descending, nullsFirst, ...key }, at) => ({
    descending,
    nullsFirst,
    path: "path" in key ? key.path : [extra[derived.indexOf(order.keys[at] as never)]!],
  }));
  const layout = {
    fields,
    stored: fields,
    partitionBy: [],
    parquet: { codec: "snappy" },
    targetFileBytes: Number.POSITIVE_INFINITY,
    rowGroupBytes: SPILL_GROUP_BYTES,
    newFile: () => joinPath(location, `sort-${crypto.randomUUID()}.parquet`),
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
      runs.push(readParquet(store, file, fields, { by: "name", exactly: true }));
  };
  try {
    for await (const one of batches) {
      const { rows, columns } = ownsBatches ? one : gatherRows(given, [{ batch: one, indexes: rowRange(0, one.rows) }]);
      const batch = {
        rows,
        columns: [...columns.slice(0, given.length), ...derived.map((key) => key.of({ rows, columns }))],
      };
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
