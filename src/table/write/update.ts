import type { Batch } from "../../columns/column.ts";
import type { Staging } from "../../engine/write/staging.ts";
import { parseFilter } from "../../expr/parse-filter.ts";
import { POSITION, scopeOf } from "../planned-scan.ts";
import { assign, constantAssignment, parseAssignments } from "./assignments.ts";
import { type ReadSet, type RowChanges, readSetOf, reusable } from "./read-set.ts";
import { RowRemoval } from "./row-removal.ts";
import { transact, type WriteTarget } from "./transaction.ts";
import { checkWriteOptions, type UpdateOptions, type WriteResult } from "./write-options.ts";

async function updateRows(readSet: ReadSet, staging: Staging, set: UpdateOptions["set"]): Promise<RowChanges> {
  const { transaction, writer, run, files, fields } = readSet;
  const assignments = await parseAssignments(set, writer.snapshot.scope.fields);
  if (writer.lineage) assignments.push(constantAssignment([writer.lineage.lastUpdated], null));
  const removal = new RowRemoval(readSet);
  let rowsUpdated = 0;
  async function* rows(): AsyncGenerator<Batch> {
    for await (const { task, batch } of run.read([...fields, POSITION], [files], {})) {
      await removal.remove(task, batch.columns.at(-1)!);
      rowsUpdated += batch.rows;
      yield await assign(fields, batch, assignments);
    }
    yield* removal.survivors();
  }
  const added = await transaction.write(rows(), writer.layout(true), staging);
  return { added, deleted: removal.deleted, rows: { rowsUpdated } };
}

export function update(target: WriteTarget, options: UpdateOptions): Promise<WriteResult> {
  checkWriteOptions(options, [], ["set", "where"]);
  return transact(target, "update", options, (transaction) => {
    const propose = reusable(transaction, (readSet, staging) => updateRows(readSet, staging, options.set));
    return transaction.commit(async (writer) =>
      propose(await readSetOf(transaction, writer, parseFilter(options.where, scopeOf(writer.snapshot)))),
    );
  });
}
