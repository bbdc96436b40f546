import type { Staging } from "../../engine/write/staging.ts";
import { parseFilter } from "../../expr/parse-filter.ts";
import { countRows } from "../count-rows.ts";
import type { TableWriter } from "../format.ts";
import { POSITION, scopeOf } from "../planned-scan.ts";
import { NO_MARK } from "./change.ts";
import type { Proposal } from "./commit-loop.ts";
import type { ReadSet } from "./read-set.ts";
import { type RowChanges, reusable } from "./reusable.ts";
import { RowRemoval } from "./row-removal.ts";
import { type Transaction, transact, type WriteTarget } from "./transaction.ts";
import { checkWriteOptions, type DeleteOptions, type WriteOptions, type WriteResult } from "./write-options.ts";

/** A file whose metadata proves that all its rows pass is dropped unread. */
export async function deleteRows(readSet: ReadSet, staging: Staging): Promise<RowChanges> {
  const { transaction, writer, run, files } = readSet;
  const removal = new RowRemoval(readSet);
  const proven = files.filter(({ filter }) => filter === true);
  let rowsDeleted = 0;
  await countRows(run, (_, rows) => (rowsDeleted += rows), undefined, [proven]);
  for (const file of proven) removal.removeFile(file);
  for await (const { task, batch } of run.read([POSITION], [files.filter(({ filter }) => filter !== true)], {})) {
    removal.remove(task, batch.columns[0]!, false);
    rowsDeleted += batch.rows;
  }
  const added = await transaction.write(removal.survivors(), writer.layout(true), staging, { ownsBatches: true });
  return { ...removal.changes(added), rows: { rowsDeleted } };
}

function deleting(transaction: Transaction, where: DeleteOptions["where"]): (writer: TableWriter) => Promise<Proposal> {
  return reusable(transaction, async (writer, reads, staging) =>
    deleteRows(await reads.plan(writer, parseFilter(where, scopeOf(writer.snapshot))), staging),
  );
}

export function deleteWhere(target: WriteTarget, options: DeleteOptions): Promise<WriteResult> {
  checkWriteOptions(options, [], ["where"]);
  return transact(target, "delete", options, (transaction) => transaction.commit(deleting(transaction, options.where)));
}

/** The table starts afresh, so jobs may write their rows again. */
export function truncate(target: WriteTarget, options: WriteOptions): Promise<WriteResult> {
  return transact(target, "delete", options, (transaction) => {
    const propose = deleting(transaction, "TRUE");
    return transaction.commit(async (writer) => {
      const names = (await writer.snapshot.jobMarks!(transaction.context.store)).keys();
      return { ...(await propose(writer)), jobMarks: new Map(Array.from(names, (name) => [name, NO_MARK])) };
    });
  });
}
