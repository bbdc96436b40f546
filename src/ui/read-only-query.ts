import { hasCode, invalidArgument } from "../api/extension.ts";
import { isStatement, LakeError, type Query, query } from "../api/index.ts";
import type { Lake, View } from "./lake.ts";

/** A checked query that can reach the table in view, at the state shown, and the rest of its catalog. */
export async function readOnlyQuery(
  text: string,
  lake: Lake,
  view: View | undefined,
  signal: AbortSignal,
): Promise<Query> {
  if (await isStatement(text))
    throw invalidArgument("The viewer only reads. Run a statement that writes with lakekit sql.");
  const tables = view ? { [view.name.join(".")]: view.table } : {};
  const checked = query(text, { tables, catalog: lake.catalog, signal });
  await checked.prepare().catch((error: unknown) => {
    if (!hasCode(error, "unauthorized") || error.position === undefined) throw error;
    const reason = "The viewer reads only the tables that it was opened on, so read() is switched off.";
    throw new LakeError(error.code, reason, { position: error.position });
  });
  return checked;
}
