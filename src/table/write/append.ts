import { hasCode, LakeError } from "../../base/lake-error.ts";
import type { WrittenFile } from "../../engine/write/data-layout.ts";
import { expressionsOf } from "../../expr/filter.ts";
import { findRow } from "../../expr/filter-batch.ts";
import { type BoundFilter, parseFilter } from "../../expr/parse-filter.ts";
import type { Input, InputBatch } from "../../rows/in/input.ts";
import { optionName } from "../../rows/in/misfit.ts";
import type { Snapshot, TableWriter } from "../format.ts";
import { loadExpressions } from "../planned-scan.ts";
import { deleteRows } from "./delete.ts";
import { beginIntake, type Intake } from "./intake.ts";
import { hasSameFiles, type ReadSet, readSetOf, reusable } from "./read-set.ts";
import { conflict } from "./retry.ts";
import { transact, type WriteTarget } from "./transaction.ts";
import { type AppendOptions, checkWriteOptions, type OverwriteOptions, type WriteResult } from "./write-options.ts";

function countRows(files: readonly WrittenFile[]): number {
  return files.reduce((rows, file) => rows + file.rows, 0);
}

export function append(target: WriteTarget, input: Input, options: AppendOptions): Promise<WriteResult> {
  checkWriteOptions(options, ["evolve"]);
  return transact(target, "append", options, async (transaction) => {
    const intake = await beginIntake(transaction, input, options.evolve);
    const added = await transaction.write(intake.batches(false), intake.writer.layout(false));
    return transaction.commit((base) => ({
      writer: intake.rebase(base),
      added,
      rows: { rowsAdded: countRows(added) },
    }));
  });
}

async function* passing(intake: Intake, where: BoundFilter): AsyncGenerator<InputBatch> {
  const testRows = expressionsOf(where.filter).length > 0 ? (await loadExpressions()).testRows : undefined;
  for await (const batch of intake.batches(false)) {
    const row = findRow(intake.writer.snapshot.scope.fields, batch, where, false, testRows);
    if (row !== undefined)
      throw new LakeError(
        "invalid-input",
        `${batch.locate(row)} does not pass the filter, so it would not replace anything; widen the filter or leave the row out`,
      );
    yield batch;
  }
}

/** An export or a pipe that failed leaves an input with no rows, which looks the same as a wish to delete. */
function emptyInput(file: string): LakeError {
  return new LakeError(
    "invalid-input",
    `the input has no rows, so this overwrite would only delete; if that is meant, give ${optionName("allowEmpty")}`,
    { file },
  );
}

function isSameState(left: Snapshot, right: Snapshot): boolean {
  return left.snapshotId === right.snapshotId && left.version === right.version;
}

/** The input may have been made from the pinned state, so rows that have changed since are not silently replaced. */
export function overwrite(target: WriteTarget, input: Input, options: OverwriteOptions): Promise<WriteResult> {
  checkWriteOptions(options, ["where", "evolve", "allowEmpty"]);
  return transact(target, "overwrite", options, async (transaction) => {
    const intake = await beginIntake(transaction, input, options.evolve);
    const whereOf = ({ snapshot }: TableWriter): BoundFilter =>
      parseFilter(options.where, { ...snapshot.scope, hidden: [] });
    const where = whereOf(intake.writer);
    const { pinned } = transaction;
    const seen = await readSetOf(transaction, intake.writer, where, pinned).catch(async (error: unknown) => {
      if (!hasCode(error, "not-found") || isSameState(pinned, (await transaction.newestWriter()).snapshot)) throw error;
      throw conflict("the state that the table was opened or refreshed at has expired; refresh it", target.location);
    });
    const checked = async (writer: TableWriter): Promise<ReadSet> => {
      const current = await readSetOf(transaction, writer, whereOf(writer));
      if (hasSameFiles(seen, current)) return current;
      throw conflict(
        "another commit has changed the rows to be replaced since the table was opened or refreshed",
        target.location,
      );
    };
    // Only to fail before any file is written. A state that has expired meanwhile is left to the commit.
    const first = await checked(intake.writer).catch((error: unknown) =>
      hasCode(error, "not-found") ? undefined : Promise.reject(error),
    );
    const added = await transaction.write(passing(intake, where), intake.writer.layout(false));
    const remove = reusable(transaction, deleteRows);
    return transaction.commit(async (base) => {
      const writer = intake.rebase(base);
      const proposal = await remove(first && writer === intake.writer ? first : await checked(writer));
      if (added.length === 0 && proposal.rows?.rowsDeleted && options.allowEmpty !== true)
        throw emptyInput(target.location);
      return {
        ...proposal,
        added: [...(proposal.added ?? []), ...added],
        rows: { ...proposal.rows, rowsAdded: countRows(added) },
      };
    });
  });
}
