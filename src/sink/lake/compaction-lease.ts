// An upsert that commits during a compaction makes it start again. So the process that compacts says so in the table,
// and the others hold their upserts back. The lease only saves work: no row depends on it, nor on the clocks.
import { OpenTable } from "../../table/table.ts";
import type { TableWriter } from "../../table/write/table-writer.ts";
import { transact } from "../../table/write/transaction.ts";

const PREFIX = "lakekit.sink.compacting/";
/** A lease is the time when it was last renewed. One whose holder has died lapses after this long. */
const LAPSE_MS = 60_000;
const RENEWAL_MS = 20_000;
export const RELEASED = "0";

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
