// A table's commits, and the rows that each one changed.

import { countChanges, hasCode, MIB, OpenTable, remember } from "../api/extension.ts";
import type { AsJson, HistoryRow, RowStream } from "../api/index.ts";
import type { Answers, Commit } from "./answers.ts";
import { lacksEarlierState } from "./expiry.ts";
import { stateOf, tableAt } from "./lake.ts";
import { ViewerError } from "./problem.ts";

/** The timeline counts every commit in sight, so it reads no more than this for one. */
const COUNTING_BYTES = 256 * MIB;
const NO_EARLIER_STATE = "The state before this commit has expired, so its changes can no longer be worked out.";

type History = ReadonlyMap<string, AsJson<HistoryRow>>;

const histories = new WeakMap<OpenTable, History>();
const counted = new WeakMap<OpenTable, Map<string, Answers["counts"]>>();

/** By state, the oldest first. */
export async function historyOf(table: OpenTable): Promise<History> {
  const known = histories.get(table);
  if (known) return known;
  const history = new Map<string, AsJson<HistoryRow>>();
  if (table.format === "iceberg" || table.format === "delta")
    for await (const row of table.history().rows({ json: true })) history.set((row.snapshot_id ?? row.version)!, row);
  histories.set(table, history);
  return history;
}

export async function listCommits(table: OpenTable): Promise<Commit[]> {
  return Array.from(await historyOf(table), ([state, { committed_at, operation, refs = [], is_ancestor = true }]) => ({
    state,
    time: committed_at,
    operation,
    refs,
    isAncestor: is_ancestor,
  })).reverse();
}

/** Nothing for an Iceberg table's first snapshot. */
function stateBefore(table: OpenTable, history: History): number | string | undefined {
  return table.version === undefined ? (history.get(stateOf(table)!)?.parent_id ?? undefined) : table.version - 1;
}

/** `present` has the history, which a Delta table would read anew for each state. */
export async function commitCounts(present: OpenTable, state: string, signal: AbortSignal): Promise<Answers["counts"]> {
  const known = remember(counted, present, () => new Map());
  if (!known.has(state)) known.set(state, await count(present, state, signal));
  return known.get(state)!;
}

async function count(present: OpenTable, state: string, signal: AbortSignal): Promise<Answers["counts"]> {
  const history = await historyOf(present);
  try {
    const table = await tableAt(present, state, signal);
    const counts = await countChanges(OpenTable.sourceOf(table), stateBefore(table, history), COUNTING_BYTES, signal);
    return counts ?? { unknown: "Counting would read much of the table. Open the commit to see its changes." };
  } catch (error) {
    if (!hasCode(error, "not-found")) throw error;
    // These two kinds of Iceberg commit need no earlier state.
    const { operation, summary = {} } = history.get(state) ?? {};
    if (operation === "replace") return { added: 0, removed: 0, isNet: false };
    if (operation === "append" && summary["added-records"])
      return { added: Number(summary["added-records"]), removed: 0, isNet: false };
    return { unknown: (await lacksEarlierState(present, error, signal)) ? NO_EARLIER_STATE : error.message };
  }
}

/** Runs `read` on the changes of the commit that made a state. */
export async function readChanges<T>(
  table: OpenTable,
  signal: AbortSignal,
  read: (changes: (signal: AbortSignal) => RowStream) => Promise<T>,
): Promise<T> {
  const from = stateBefore(table, table.format === "iceberg" ? await historyOf(table) : new Map()) ?? "start";
  try {
    return await read((signal) => table.changes({ from, signal }));
  } catch (error) {
    throw (await lacksEarlierState(table, error, signal)) ? new ViewerError("lost", NO_EARLIER_STATE) : error;
  }
}
