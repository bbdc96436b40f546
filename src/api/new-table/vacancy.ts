// Where a new table may be made.
import { LakeError } from "../../base/lake-error.ts";
import { LOG_FOLDER } from "../../formats/delta/open-delta.ts";
import { isMetadataFile } from "../../formats/iceberg/find-metadata.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { joinPath } from "../../storage/location.ts";
import { unlessDenied } from "../../storage/probe.ts";
import { TABLE_FILE, walkFolder } from "../../table/maintain/table-folder.ts";
import { isHidden } from "../../table/maintain/table-keeper.ts";
import { alreadyExists } from "../../table/write/retry.ts";

export async function holdsTable(store: CheckedStorage, path: string): Promise<boolean> {
  const [log, metadata] = await Promise.all([LOG_FOLDER, "metadata"].map((name) => store.list(joinPath(path, name))));
  return log!.some(({ name }) => /^\d/.test(name)) || metadata!.some(({ name }) => isMetadataFile(name));
}

export async function checkNoTable(store: CheckedStorage, path: string): Promise<void> {
  const [file, isTaken] = await Promise.all([unlessDenied(store.find(path)), holdsTable(store, path)]);
  if (file) throw new LakeError("already-exists", "this is a file, and a table needs a folder", { file: path });
  if (isTaken) throw alreadyExists(path);
}

async function findDataFile(store: CheckedStorage, path: string): Promise<string | undefined> {
  const isCleaned = (name: string): boolean => !isHidden(name) || name.includes("=") || name === "_change_data";
  for await (const { name, path: found } of walkFolder(store, path, isCleaned))
    if (!isHidden(name) && TABLE_FILE.test(name)) return found;
  return undefined;
}

/** To `clean`, files that were there first would look like those of a failed write. */
export async function checkNoDataFiles(store: CheckedStorage, path: string): Promise<void> {
  const found = await unlessDenied(findDataFile(store, path));
  if (found === undefined) return;
  const reason = `the folder already holds data files, such as ${found}, which \`clean\` would delete as no part of the new table; choose an empty folder, or move them away`;
  throw new LakeError("already-exists", reason, { file: path });
}
