// A file that maintenance has deleted looks like one that was lost. Only the table as it is now tells the two apart.

import { hasCode, type OpenTable, withoutSecrets } from "../api/extension.ts";
import { stateOf, tableAt, type View } from "./lake.ts";
import { ViewerError } from "./problem.ts";

export function expired(format: string, state: string): ViewerError {
  const name = `${format === "delta" ? "Version" : "Snapshot"} ${state}`;
  return new ViewerError("expired", `${name} has expired. The table no longer keeps it.`);
}

/** Opens a state. One that the table does not have, and that cannot be a later one, has expired. */
export async function openState(table: OpenTable, state: string, signal: AbortSignal): Promise<OpenTable> {
  try {
    return await tableAt(table, state, signal);
  } catch (error) {
    const isLater = table.version !== undefined && Number(state) > table.version;
    throw hasCode(error, "not-found") && !isLater ? expired(table.format, state) : error;
  }
}

async function usesAny(table: OpenTable, files: readonly string[], signal: AbortSignal): Promise<boolean> {
  const wanted = new Set(files.map(withoutSecrets));
  for await (const { file, delete_files } of table.files({ signal }).rows())
    if ([file, ...delete_files].some((one) => wanted.has(withoutSecrets(one)))) return true;
  return false;
}

/** Throws if expiry explains why a state cannot be read, or why these files of it are missing. */
export async function checkNotExpired(view: View, missing: readonly string[], signal: AbortSignal): Promise<void> {
  const state = stateOf(view.table);
  if (state === null) return;
  const newest = await view.newest(signal);
  if (stateOf(newest) === state) return;
  await openState(newest, state, signal);
  // Delta's VACUUM deletes an old version's files long before its log entry goes.
  if (newest.format === "delta" && missing.length > 0 && !(await usesAny(newest, missing, signal)))
    throw expired("delta", state);
}

export async function mindingExpiry<T>(
  view: View | undefined,
  signal: AbortSignal,
  work: () => Promise<T>,
): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (view && hasCode(error, "not-found") && error.file) await checkNotExpired(view, [error.file], signal);
    throw error;
  }
}

/** Whether a commit's changes are lost because the state before it is. */
export async function lacksEarlierState(table: OpenTable, error: unknown, signal: AbortSignal): Promise<boolean> {
  if (!hasCode(error, "not-found")) return false;
  return !error.file || !(await usesAny(table, [error.file], signal));
}
