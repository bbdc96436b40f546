import { LakeError } from "../../base/lake-error.ts";
import { byteSizeOf } from "../../columns/column.ts";
import type { Input, InputBatch } from "../../rows/in/input.ts";
import { beginIntake, type Intake } from "./intake.ts";
import { KeyedRows, parseKey } from "./keyed-rows.ts";
import { describeFields, readSetOf, reusable } from "./read-set.ts";
import { replaceRows } from "./replace-rows.ts";
import { conflict } from "./retry.ts";
import { transact, type WriteTarget } from "./transaction.ts";
import { checkWriteOptions, type UpsertOptions, type WriteResult } from "./write-options.ts";

async function holdRows(intake: Intake, memory: number): Promise<InputBatch[]> {
  const batches: InputBatch[] = [];
  let bytes = 0;
  for await (const batch of intake.batches(true)) {
    bytes += byteSizeOf(batch.columns);
    if (bytes > memory)
      throw new LakeError(
        "limit-exceeded",
        `an upsert holds its input in memory, and this one is above the budget of ${Math.floor(memory)} bytes; give it more memory, or split the input`,
      );
    if (batch.rows > 0) batches.push(batch);
  }
  return batches;
}

export function upsert(target: WriteTarget, input: Input, options: UpsertOptions): Promise<WriteResult> {
  checkWriteOptions(options, ["evolve"], ["key"]);
  return transact(target, "upsert", options, async (transaction) => {
    const intake = await beginIntake(transaction, input, options.evolve);
    const { fields } = intake.writer.snapshot.scope;
    const key = parseKey(options.key, fields);
    const rows = await KeyedRows.of(fields, await holdRows(intake, transaction.resources.memory), key);
    try {
      const where = await rows.filter();
      const propose = reusable(transaction, (readSet, staging) => replaceRows(readSet, staging, rows, key));
      return await transaction.commit(async (base) => {
        const writer = intake.rebase(base);
        if (describeFields(writer.snapshot.scope.fields) !== describeFields(fields))
          throw conflict("another commit changed the table's columns meanwhile", target.location);
        return { ...(await propose(await readSetOf(transaction, writer, where))), numberKeys: rows.find.bind(rows) };
      });
    } finally {
      rows.close();
    }
  });
}
