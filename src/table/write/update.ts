import { leafOf } from "../../base/field.ts";
import type { Batch } from "../../columns/column.ts";
import type { Staging } from "../../engine/write/staging.ts";
import { parseFilter } from "../../expr/parse-filter.ts";
import type { TableWriter } from "../format.ts";
import { POSITION, scopeOf } from "../planned-scan.ts";
import { invalidArgument } from "../scan-options.ts";
import { type Assignment, assign, constantAssignment, parseAssignments } from "./assignments.ts";
import { alwaysNumbered, ComputedColumns } from "./computed-columns.ts";
import type { ReadSet } from "./read-set.ts";
import { type RowChanges, reusable } from "./reusable.ts";
import { RowRemoval } from "./row-removal.ts";
import { transact, type WriteTarget } from "./transaction.ts";
import { checkWriteOptions, type UpdateOptions, type WriteResult } from "./write-options.ts";

/** Those that were asked for, and nulls for what the table works out again for a changed row. */
async function assignmentsOf(writer: TableWriter, set: UpdateOptions["set"]): Promise<Assignment[]> {
  const given = await parseAssignments(set, writer.snapshot.scope.fields);
  const isSet = (key: number): boolean => given.some(({ path }) => leafOf(path).key === key);
  const numbered = writer.identities.find(({ field, takesValues }) => !takesValues && isSet(field.key));
  if (numbered) throw invalidArgument(alwaysNumbered(numbered.field));
  const stale = [
    ...writer.generated.map(({ field }) => field),
    ...(writer.lineage ? [writer.lineage.lastUpdated] : []),
  ];
  return [...given, ...stale.filter(({ key }) => !isSet(key)).map((field) => constantAssignment([field], null))];
}

async function updateRows(readSet: ReadSet, staging: Staging, set: UpdateOptions["set"]): Promise<RowChanges> {
  const { transaction, writer, run, files, fields } = readSet;
  const assignments = await assignmentsOf(writer, set);
  const [removal, computed] = [new RowRemoval(readSet), new ComputedColumns(writer)];
  let rowsUpdated = 0;
  async function* rows(): AsyncGenerator<Batch> {
    for await (const { task, batch } of run.read([...fields, POSITION], [files], {})) {
      removal.remove(task, batch.columns.at(-1)!, true);
      rowsUpdated += batch.rows;
      yield await computed.fill(await assign(fields, batch, assignments), false);
    }
    yield* removal.survivors();
  }
  const added = await transaction.write(rows(), writer.layout(true), staging);
  // A table that records its changes is never copy-on-write here, so its new files hold only the updated rows.
  return { ...removal.changes(added, added), rows: { rowsUpdated } };
}

export function update(target: WriteTarget, options: UpdateOptions): Promise<WriteResult> {
  checkWriteOptions(options, [], ["set", "where"]);
  return transact(target, "update", options, (transaction) =>
    transaction.commit(
      reusable(transaction, async (writer, reads, staging) =>
        updateRows(
          await reads.plan(writer, parseFilter(options.where, scopeOf(writer.snapshot))),
          staging,
          options.set,
        ),
      ),
    ),
  );
}
