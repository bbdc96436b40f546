import { countRows, type PlannedFile, PlannedScan, remember, type Source } from "../api/extension.ts";
import type { Answers, PartitionRow } from "./answers.ts";

const SHOWN_PARTITIONS = 20;

type Totals = { -readonly [Key in keyof PartitionRow]: PartitionRow[Key] };

export async function fileLayout(source: Source, signal: AbortSignal): Promise<Answers["layout"]> {
  const start = (name: string): Totals => ({ name, files: 0, bytes: 0, liveRows: 0, deletedRows: 0 });
  const [total, partitions, sizes] = [start(""), new Map<string, Totals>(), [] as number[]];
  const totalsOf = (file: PlannedFile): Totals[] => {
    const name = file
      .partition()
      .map(([key, value]) => `${key}=${value}`)
      .join(", ");
    return [total, remember(partitions, name, () => start(name))];
  };
  const run = new PlannedScan(source, { filter: true, paths: [] }, { signal });
  async function* planned(): AsyncGenerator<readonly PlannedFile[]> {
    for await (const files of run.plan([])) {
      for (const file of files) {
        const power = Math.floor(Math.log2(Math.max(1, file.size))) + 1;
        sizes[power] = (sizes[power] ?? 0) + 1;
        for (const totals of totalsOf(file)) {
          totals.files++;
          totals.bytes += file.size;
          totals.deletedRows += file.rowCount ?? 0;
        }
      }
      yield files;
    }
  }
  const addLive = (file: PlannedFile, rows: number): void => {
    for (const totals of totalsOf(file)) {
      totals.liveRows += rows;
      if (file.rowCount !== undefined) totals.deletedRows -= rows;
    }
  };
  await countRows(run, addLive, undefined, planned()).finally(() => run.close());
  const top = (key: "liveRows" | "deletedRows"): Totals[] =>
    [...partitions.values()]
      .filter((totals) => totals[key] > 0)
      .sort((left, right) => right[key] - left[key])
      .slice(0, SHOWN_PARTITIONS);
  return {
    sizes: Array.from(sizes, (files = 0, power) => ({ below: 2 ** power, files })).slice(sizes.findIndex(Boolean)),
    largest: top("liveRows"),
    mostDeleted: top("deletedRows"),
    total,
    partitions: partitions.size,
  };
}
