// The files of an append or an overwrite. They are written once, and serve every attempt to commit.
import { constantColumn } from "../../columns/build-column.ts";
import type { Batch } from "../../columns/column.ts";
import type { WrittenFile } from "../../engine/write/data-layout.ts";
import type { Staging } from "../../engine/write/staging.ts";
import { EVERY_ROW } from "../../expr/parse-filter.ts";
import type { InputBatch } from "../../rows/in/input.ts";
import { withoutBadRows } from "../../rows/in/rejects.ts";
import type { TableWriter } from "../format.ts";
import { ComputedColumns } from "./computed-columns.ts";
import { taskOfWritten } from "./file-tasks.ts";
import { conflict } from "./retry.ts";
import type { Transaction } from "./transaction.ts";

interface Written {
  readonly added: readonly WrittenFile[];
  readonly computed: ComputedColumns;
  readonly staging: Staging;
}

/** The rows on a state's writer, which their identity numbers may alter. */
export type NewRows = (
  writer: TableWriter,
) => Promise<{ writer: TableWriter; added: readonly WrittenFile[]; rowsAdded: number }>;

async function write(
  transaction: Transaction,
  writer: TableWriter,
  batches: (computed: ComputedColumns) => AsyncIterable<Batch>,
): Promise<Written> {
  const [computed, staging] = [new ComputedColumns(writer), transaction.staging.part()];
  const added = await staging.unlessFailing(() => transaction.write(batches(computed), writer.layout(false), staging));
  return { added, computed, staging };
}

/** Writes the rows again, with the numbers that come next by now. */
async function renumber(transaction: Transaction, writer: TableWriter, old: Written): Promise<Written> {
  if (old.computed.hasGivenNumbers)
    throw conflict("another commit has given out the same identity numbers", transaction.target.location);
  const [{ fields }, run] = [writer.snapshot.scope, transaction.scan(writer.snapshot, EVERY_ROW)];
  const isNumbered = fields.map(({ key }) => writer.identities.some(({ field }) => field.key === key));
  const written = await write(transaction, writer, async function* (computed) {
    for await (const { batch } of run.read(fields, [old.added.map(taskOfWritten)], {})) {
      const { rows } = batch;
      const columns = batch.columns.map((column, at) =>
        isNumbered[at] ? constantColumn(fields[at]!.type, null, rows) : column,
      );
      yield await computed.fill({ rows, columns }, true);
    }
  });
  await old.staging.discard();
  return written;
}

/** `check` throws a `BadRow` for a row that the operation does not take. */
export async function writeNewRows(
  transaction: Transaction,
  first: TableWriter,
  batches: AsyncIterable<InputBatch>,
  check?: (batch: Batch) => void,
): Promise<NewRows> {
  const layout = first.layout(false);
  let written = await write(transaction, first, async function* (computed) {
    for await (const given of batches) {
      let batch = await computed.fill(given, true);
      // The table's own rules are checked as rows are written, which is too late to set one aside.
      for (const one of [check, batch.reject && layout.check])
        if (one) batch = withoutBadRows(layout.fields, batch, one);
      yield batch;
    }
  });
  return async (writer) => {
    if (!transaction.staging.isDryRun && !written.computed.canClaim(writer))
      written = await renumber(transaction, writer, written);
    const { added, computed } = written;
    return { writer: computed.claim(writer), added, rowsAdded: added.reduce((rows, file) => rows + file.rows, 0) };
  };
}
