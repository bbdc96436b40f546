import type { Field } from "../../base/field.ts";
import { constantColumn } from "../../columns/build-column.ts";
import type { Batch } from "../../columns/column.ts";
import { gatherRows, rowRange } from "../../columns/gather-rows.ts";
import type { Filter } from "../../expr/filter.ts";
import { textCell } from "../../rows/out/cells.ts";
import { CHANGE_TYPE, type CommitFiles } from "../format.ts";
import type { PlannedFile } from "../plannable.ts";
import type { PlannedScan } from "../planned-scan.ts";
import type { Bits } from "./bits.ts";
import { carriedRows } from "./carried-rows.ts";
import { changedTasks } from "./changed-tasks.ts";

export interface ChangeQuery {
  /** All the table's, by which rows are compared, and those that are asked for. */
  readonly all: readonly Field[];
  readonly fields: readonly Field[];
  readonly filter: Filter;
  readonly memory: number;
}

async function* without(
  fields: readonly Field[],
  batches: AsyncIterable<Batch>,
  numbers: Bits | undefined,
): AsyncGenerator<Batch> {
  let start = 0;
  for await (const batch of batches) {
    const indexes = numbers && rowRange(0, batch.rows).filter((row) => !numbers.has(start + row));
    start += batch.rows;
    if (!indexes || indexes.length === batch.rows) yield batch;
    else if (indexes.length > 0) yield gatherRows(fields, [{ batch, indexes }]);
  }
}

/** One commit's rows, each followed by its `CHANGE_TYPE`. Unless the commit recorded them itself, deletes come first. */
export async function* commitChanges(
  run: PlannedScan,
  commit: CommitFiles,
  { all, fields, filter, memory }: ChangeQuery,
): AsyncGenerator<Batch> {
  async function* read(wanted: readonly Field[], files: readonly PlannedFile[]): AsyncGenerator<Batch> {
    const tasks = filter === false ? [] : files.map((file) => ({ ...file, filter }));
    for await (const { batch } of run.read(wanted, [tasks], {})) yield batch;
  }
  if (commit.changeFiles.length > 0) return yield* read([...fields, CHANGE_TYPE], commit.changeFiles);
  const sides = await changedTasks(run, commit);
  const [deleted, inserted] = sides;
  const carried =
    deleted.length > 0 && inserted.length > 0
      ? await carriedRows(
          all,
          () => read(all, deleted),
          () => read(all, inserted),
          memory,
        )
      : [];
  for (const [at, type] of ["delete", "insert"].entries()) {
    for await (const { rows, columns } of without(fields, read(fields, sides[at]!), carried[at]))
      yield { rows, columns: [...columns, constantColumn(CHANGE_TYPE.type, textCell(type), rows)] };
  }
}
