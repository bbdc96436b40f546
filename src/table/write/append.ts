import { hasCode, LakeError } from "../../base/lake-error.ts";
import type { Batch } from "../../columns/column.ts";
import { expressionsOf } from "../../expr/filter.ts";
import { findRow } from "../../expr/filter-batch.ts";
import { type BoundFilter, parseFilter } from "../../expr/parse-filter.ts";
import type { Input } from "../../rows/in/input.ts";
import { BadRow, optionName } from "../../rows/in/misfit.ts";
import type { TableWriter } from "../format.ts";
import { loadExpressions } from "../planned-scan.ts";
import { deleteRows } from "./delete.ts";
import { beginIntake, type Intake } from "./intake.ts";
import { transactOnInput } from "./load-once.ts";
import { writeNewRows } from "./new-rows.ts";
import { Reads } from "./reads.ts";
import { conflict } from "./retry.ts";
import { reusable } from "./reusable.ts";
import { type Transaction, transact, type WriteTarget } from "./transaction.ts";
import { type AppendOptions, checkWriteOptions, type OverwriteOptions, type WriteResult } from "./write-options.ts";

export async function appendRows(transaction: Transaction, intake: Intake): Promise<WriteResult> {
  const newRows = await writeNewRows(transaction, intake.writer, intake.batches(false));
  return transaction.commit(async (base) => {
    const { rowsAdded, ...proposal } = await newRows(intake.rebase(base));
    return { ...proposal, rows: { rowsAdded } };
  });
}

export function append(target: WriteTarget, given: Input, options: AppendOptions): Promise<WriteResult> {
  checkWriteOptions(options, ["evolve", "once"]);
  return transactOnInput(target, "append", given, options, async (transaction, input) =>
    appendRows(transaction, await beginIntake(transaction, input, options.evolve)),
  );
}

async function passCheck({ snapshot }: TableWriter, where: BoundFilter): Promise<(batch: Batch) => void> {
  const testRows = expressionsOf(where.filter).length > 0 ? (await loadExpressions()).testRows : undefined;
  return (batch) => {
    const row = findRow(snapshot.scope.fields, batch, where, false, testRows);
    if (row !== undefined)
      throw new BadRow(
        "does not pass the filter, so it would not replace anything; widen the filter or leave the row out",
        row,
      );
  };
}

/** An export or a pipe that failed leaves an input with no rows, which looks the same as a wish to delete. */
function emptyInput(file: string): LakeError {
  return new LakeError(
    "invalid-input",
    `the input has no rows, so this overwrite would only delete; if that is meant, give ${optionName("allowEmpty")}`,
    { file },
  );
}

/**
 * An overwrite's input may have been made from the pinned state, so rows that have changed since are not silently
 * replaced. Gives the check that they have not, up to a later state.
 */
async function guardRows(
  transaction: Transaction,
  first: TableWriter,
  where: BoundFilter,
): Promise<(writer: TableWriter) => Promise<void>> {
  const { pinned, target } = transaction;
  const seen = new Reads(transaction, pinned);
  await seen.plan(first, where).catch(async (error: unknown) => {
    if (!hasCode(error, "not-found") || !(await transaction.hasMovedOn(pinned))) throw error;
    throw conflict("the state that the table was opened or refreshed at has expired; refresh it", target.location);
  });
  return async (writer) => {
    if ((await seen.moveTo(writer)) !== "changed") return;
    throw conflict(
      "another commit has changed the rows to be replaced since the table was opened or refreshed",
      target.location,
    );
  };
}

export function overwrite(target: WriteTarget, input: Input, options: OverwriteOptions): Promise<WriteResult> {
  checkWriteOptions(options, ["where", "evolve", "allowEmpty"]);
  return transact(target, "overwrite", options, async (transaction) => {
    const intake = await beginIntake(transaction, input, options.evolve);
    const whereOf = ({ snapshot }: TableWriter): BoundFilter =>
      parseFilter(options.where, { ...snapshot.scope, hidden: [] });
    const where = whereOf(intake.writer);
    const { enclosing } = target;
    if (enclosing) await (await guardRows(enclosing.transaction, enclosing.base, where))(enclosing.base);
    const checkUnchanged = await guardRows(transaction, intake.writer, where);
    // Only to fail before any file is written. A state that has expired meanwhile is left to the commit.
    await checkUnchanged(intake.writer).catch((error: unknown) => hasCode(error, "not-found") || Promise.reject(error));
    const newRows = await writeNewRows(
      transaction,
      intake.writer,
      intake.batches(false),
      await passCheck(intake.writer, where),
    );
    const remove = reusable(transaction, async (writer, reads, staging) =>
      deleteRows(await reads.plan(writer, whereOf(writer)), staging),
    );
    return transaction.commit(async (base) => {
      const evolved = intake.rebase(base);
      await checkUnchanged(evolved);
      const [removal, { writer, added, rowsAdded }] = [await remove(evolved), await newRows(evolved)];
      if (added.length === 0 && removal.rows?.rowsDeleted && options.allowEmpty !== true)
        throw emptyInput(target.location);
      return { ...removal, writer, added: [...(removal.added ?? []), ...added], rows: { ...removal.rows, rowsAdded } };
    });
  });
}
