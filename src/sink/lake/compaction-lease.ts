// An upsert that commits during a compaction makes it start again. So the process that compacts says so in the table,
// and the others hold their upserts back. The lease only saves work: no row depends on it, nor on the clocks.

import { OpenTable, type Proposal, pause, type TableWriter, type Transaction, transact } from "../../api/extension.ts";
import { LakeError, type WriteResult } from "../../api/index.ts";

const PREFIX = "lakekit.sink.compacting/";
/** A lease is the time when it was last renewed. One whose holder has died lapses after this long. */
const LAPSE_MS = 60_000;
const RENEWAL_MS = 20_000;
export const RELEASED = "0";
/** Ends an attempt to commit. */
const HELD = new LakeError("aborted", "another process is compacting the table");
const LONGEST_PAUSE_STEP = 3;

export const leaseName = (sink: string, branch: string): string => `${PREFIX}${sink}/${branch}`;

/** The names of the leases that any sink holds on a branch. */
export function leasesIn(writer: TableWriter, branch: string): string[] {
  return [...writer.markNames()].filter(
    (name) =>
      name.startsWith(PREFIX) &&
      name.endsWith(`/${branch}`) &&
      Math.abs(Date.now() - Number(writer.mark(name))) < LAPSE_MS,
  );
}

/** `handle` must not be the one that `work` commits through, or a renewal would wait for that commit. */
export async function withLease<T>(handle: OpenTable, name: string, work: () => Promise<T>): Promise<T> {
  const set = (value: string): Promise<unknown> =>
    transact(OpenTable.targetOf(handle), "append", {}, (transaction) =>
      transaction.commit((writer) => ({ writer, marks: new Map([[name, value]]) })),
    );
  let renewal = set(String(Date.now()));
  await renewal;
  const timer = setInterval(() => {
    renewal = renewal.then(() => set(String(Date.now()))).catch(() => {});
  }, RENEWAL_MS);
  try {
    return await work();
  } finally {
    clearInterval(timer);
    await renewal;
    await set(RELEASED);
  }
}

/** Commits on the first state that is not held, and looks at the table now and then until there is one. */
export async function commitUnlessHeld(
  transaction: Transaction,
  isHeld: (writer: TableWriter) => boolean,
  propose: (writer: TableWriter) => Promise<Proposal>,
): Promise<WriteResult> {
  for (;;) {
    try {
      return await transaction.commit((writer) => (isHeld(writer) ? Promise.reject(HELD) : propose(writer)));
    } catch (error) {
      if (error !== HELD) throw error;
    }
    for (let step = 0; isHeld(await transaction.newestWriter()); step++)
      await pause(Math.min(step, LONGEST_PAUSE_STEP), undefined, undefined);
  }
}
