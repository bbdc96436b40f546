import { hasCode } from "../../base/lake-error.ts";
import { Staging } from "../../engine/write/staging.ts";
import { EVERY_ROW } from "../../expr/parse-filter.ts";
import { isInside } from "../../storage/location.ts";
import type { Source, TableWriter } from "../format.ts";
import { addsRows, type FileChanges, type Operation, removesRows, type Updates } from "./change.ts";
import type { Proposal, Propose } from "./commit-loop.ts";
import { type PendingHead, type PendingState, pendingSnapshot, unchangedState } from "./pending-state.ts";
import { describeFields } from "./read-set.ts";
import { Reads } from "./reads.ts";
import { conflict } from "./retry.ts";
import { type Enclosing, type Transaction, transact, type WriteTarget } from "./transaction.ts";
import { checkWriteOptions, type WriteOptions, type WriteResult } from "./write-options.ts";

/** Calls the user's function with a handle on `source`, and ends once the handle's work has. */
export type UseHandle = (source: Source, enclosing: Enclosing) => Promise<void>;

const columnsOf = ({ snapshot }: TableWriter): string => describeFields(snapshot.scope.fields);
const propertiesOf = ({ snapshot }: TableWriter): string => JSON.stringify([...snapshot.properties]);

function operationOf({ operations }: PendingState): Operation {
  const kinds = [...new Set(operations)].filter((operation) => operation !== "alter");
  if (kinds.length < 2) return kinds[0] ?? "alter";
  return kinds.some(removesRows) && kinds.some(addsRows) ? "merge" : "insert";
}

function updatesOf({ updates }: PendingState): Updates | undefined {
  if (updates === "mixed" || updates.length === 0) return undefined;
  const any =
    (side: keyof Updates): Updates[typeof side] =>
    (rows) => {
      const tests = updates.map((one) => one[side](rows));
      return (row) => tests.some((test) => test(row));
    };
  return { isPreimage: any("isPreimage"), isPostimage: any("isPostimage") };
}

/** The function has run and cannot be run again, so the commit fails unless all that it saw is still so. */
function proposer(
  transaction: Transaction,
  first: TableWriter,
  reads: Reads,
  state: PendingState,
  rows: NonNullable<Proposal["rows"]>,
): Propose {
  const { store } = transaction.context;
  const { added, removed, deletes, jobMarks, alterations, operations } = state;
  let changes: FileChanges = { added, removed, deletes, updates: updatesOf(state) };
  const seenBy = async (writer: TableWriter): Promise<string> => {
    const marks = jobMarks.size > 0 ? await writer.snapshot.jobMarks!(store) : jobMarks;
    return [columnsOf(writer), ...Array.from(jobMarks.keys(), (name) => marks.get(name))].join();
  };
  return async (base) => {
    const difference = (await seenBy(base)) === (await seenBy(first)) ? await reads.moveTo(base) : "changed";
    if (difference === "changed")
      throw conflict("another commit has changed what the transaction read", transaction.target.location);
    if (difference === "elsewhere") changes = reads.replanned(changes);
    // Each write was checked against the properties that the table had then.
    if (propertiesOf(base) !== propertiesOf(first)) for (const operation of operations) base.check(operation);
    return {
      ...changes,
      writer: alterations.reduce((writer, alter) => alter(writer), base),
      operation: operationOf(state),
      jobMarks,
      rows,
      isRepeat: difference === "appended",
      ...(operations.includes("alter") && { undo: undefined }),
    };
  };
}

/** Whether a failure comes of `base` having expired. If the table is damaged instead, the next try says so. */
async function hasExpired(transaction: Transaction, { root, snapshot }: TableWriter, error: unknown): Promise<boolean> {
  return hasCode(error, "not-found") && isInside(root, error.file ?? "") && transaction.hasMovedOn(snapshot);
}

export function writeTogether(target: WriteTarget, options: WriteOptions, use: UseHandle): Promise<WriteResult> {
  checkWriteOptions(options, []);
  return transact(target, "transaction", options, async (transaction) => {
    const base = await transaction.begin();
    const [head, reads]: [PendingHead, Reads] = [
      { state: unchangedState(base) },
      new Reads(transaction, base.snapshot),
    ];
    // Even in a dry run, each write must be able to read the files of those before it.
    const staging = options.dryRun ? new Staging(transaction.context.store, false) : transaction.staging.part();
    const rows = { rowsAdded: 0, rowsUpdated: 0, rowsDeleted: 0 };
    const source: Source = {
      ...target.source,
      snapshot: pendingSnapshot(head, head.state),
      closed: transaction.signal,
      // A filter on altered columns may mean something else in the stored table.
      onPlan: (where) => reads.note(columnsOf(head.state.writer) === columnsOf(base) ? where : EVERY_ROW),
    };
    const enclosing: Enclosing = {
      transaction,
      base,
      staging,
      count(result) {
        for (const name of ["rowsAdded", "rowsUpdated", "rowsDeleted"] as const) rows[name] += result[name];
      },
    };
    try {
      await use(source, enclosing).catch(async (error: unknown) => {
        if (!(await hasExpired(transaction, base, error))) throw error;
        throw conflict("the state that the transaction was reading has expired", target.location);
      });
      await staging.discardOnly(head.state.dropped);
      return await transaction.commit(proposer(transaction, base, reads, head.state, rows));
    } finally {
      if (options.dryRun) await staging.discard();
    }
  });
}
