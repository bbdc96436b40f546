import type { Staging } from "../../engine/write/staging.ts";
import { parseFilter } from "../../expr/parse-filter.ts";
import { countRows } from "../count-rows.ts";
import { POSITION, scopeOf } from "../planned-scan.ts";
import { type ReadSet, type RowChanges, readSetOf, reusable } from "./read-set.ts";
import { RowRemoval } from "./row-removal.ts";
import { transact, type WriteTarget } from "./transaction.ts";
import { checkWriteOptions, type DeleteOptions, type WriteResult } from "./write-options.ts";

/** A file whose metadata proves that all its rows pass is dropped unread. */
export async function deleteRows(readSet: ReadSet, staging: Staging): Promise<RowChanges> {
  const { transaction, writer, run, files } = readSet;
  const removal = new RowRemoval(readSet);
  const proven = files.filter(({ filter }) => filter === true);
  let rowsDeleted = 0;
  await countRows(run, (_, rows) => (rowsDeleted += rows), undefined, [proven]);
  for (const file of proven) removal.removeFile(file);
  for await (const { task, batch } of run.read([POSITION], [files.filter(({ filter }) => filter !== true)], {})) {
    await removal.remove(task, batch.columns[0]!);
    rowsDeleted += batch.rows;
  }
  const added = await transaction.write(removal.survivors(), writer.layout(true), staging);
  return { added, deleted: removal.deleted, rows: { rowsDeleted } };
}

export function deleteWhere(target: WriteTarget, options: DeleteOptions): Promise<WriteResult> {
  checkWriteOptions(options, [], ["where"]);
  return transact(target, "delete", options, (transaction) => {
    const propose = reusable(transaction, deleteRows);
    return transaction.commit(async (writer) =>
      propose(await readSetOf(transaction, writer, parseFilter(options.where, scopeOf(writer.snapshot)))),
    );
  });
}
