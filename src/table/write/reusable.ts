import type { Staging } from "../../engine/write/staging.ts";
import type { TableWriter } from "../format.ts";
import type { FileChanges } from "./change.ts";
import type { Proposal } from "./commit-loop.ts";
import type { ComputedColumns } from "./computed-columns.ts";
import { describeFields } from "./read-set.ts";
import { Reads } from "./reads.ts";
import type { Transaction } from "./transaction.ts";

export interface RowChanges extends FileChanges {
  readonly rows: NonNullable<Proposal["rows"]>;
  /** What filled in the new rows, if anything did. */
  readonly computed?: ComputedColumns | undefined;
}

/** Works a change out on one state. It notes all that it reads of that in `reads`, and writes its files to `staging`. */
export type RowWork = (writer: TableWriter, reads: Reads, staging: Staging) => Promise<RowChanges>;

/** Does the work again only for a state in which what it read has changed. */
export function reusable(transaction: Transaction, work: RowWork): (writer: TableWriter) => Promise<Proposal> {
  let last: { rules: string; reads: Reads; staging: Staging; changes: RowChanges } | undefined;
  const proposalOf = (writer: TableWriter, { computed, ...changes }: RowChanges, isRepeat: boolean): Proposal => ({
    ...changes,
    writer: computed?.claim(writer) ?? writer,
    isRepeat,
  });
  return async (writer) => {
    const rules = [
      writer.isCopyOnWrite(transaction.operation),
      writer.recordsChanges,
      describeFields(writer.layout(true).fields),
    ].join();
    if (last?.rules === rules && last.changes.computed?.canClaim(writer) !== false) {
      const difference = await last.reads.moveTo(writer);
      if (difference === "elsewhere") last.changes = last.reads.replanned(last.changes);
      if (difference !== "changed") return proposalOf(writer, last.changes, difference === "appended");
    }
    await last?.staging.discard();
    last = undefined;
    const [reads, staging] = [new Reads(transaction, writer.snapshot), transaction.staging.part()];
    last = { rules, reads, staging, changes: await staging.unlessFailing(() => work(writer, reads, staging)) };
    return proposalOf(writer, last.changes, false);
  };
}
