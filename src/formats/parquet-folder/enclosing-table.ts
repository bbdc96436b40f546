// Read as plain Parquet, a folder of a table would give its deleted and uncommitted rows too.

import { LakeError } from "../../base/lake-error.ts";
import { remember } from "../../base/remember.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { fileSystem } from "../../storage/local-storage.ts";
import { joinPath, parentOf } from "../../storage/location.ts";

/** The folders that make their parent a table, each with a name that it then holds. */
const LOGS: Readonly<Record<string, RegExp>> = {
  _delta_log: /^\d{20}\./,
  metadata: /^v?\d+(-.*)?(\.gz)?\.metadata\.json(\.gz)?$/,
  ".hoodie": /^hoodie\.properties$/,
  _spark_metadata: /^\d/,
};

/** From the nearest up to the root of the disk or the bucket. */
function* foldersAbove(folder: string): Generator<string> {
  for (
    let inner = folder, outer = parentOf(inner);
    outer !== inner && !/^\.$|:\/$/.test(outer);
    outer = parentOf(inner)
  ) {
    yield outer;
    inner = outer;
  }
}

async function isTable(store: CheckedStorage, folder: string): Promise<boolean> {
  const found = Object.entries(LOGS).map(async ([log, pattern]) => {
    try {
      return (await store.list(joinPath(folder, log))).some(({ name }) => pattern.test(name));
    } catch (error) {
      // The right to read a folder need not cover those above it.
      if (error instanceof LakeError && !error.retryable && !store.signal?.aborted) return false;
      throw error;
    }
  });
  return (await Promise.all(found)).includes(true);
}

/** `known` remembers which folders are tables, for a caller that asks about many. */
export async function refuseFolderOfTable(
  store: CheckedStorage,
  folder: string,
  known = new Map<string, Promise<boolean>>(),
): Promise<void> {
  const above = [...foldersAbove(store.isLocal ? fileSystem().realPath(folder) : folder)];
  const table =
    above[(await Promise.all(above.map((outer) => remember(known, outer, () => isTable(store, outer))))).indexOf(true)];
  if (table === undefined) return;
  const reason = `this folder is inside the table ${table}, and its files may hold deleted or uncommitted rows; open that table with a filter, or pass --table-format parquet (tableFormat) to read the files as they are`;
  throw new LakeError("not-a-table", reason, { file: folder });
}
