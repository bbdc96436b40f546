// Files that `add-files` has taken in are the user's. Outside the table's folder nothing is ever deleted. Inside it, a
// notice that is written before the commit, and that no rollback removes, keeps maintenance to the files that lakekit named.

import { encodeUtf8 } from "../../base/bytes.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { baseName, isInside, joinPath } from "../../storage/location.ts";

const [KEEPS_FOREIGN, KEEPS_ALL] = ["_lakekit/keep-adopted-files", "_lakekit/keep-all-data-files"];
export const ADOPTION_NOTICES = [KEEPS_FOREIGN, KEEPS_ALL];
const NOTICE =
  "This folder holds files that were added to the table as they were. While this file is here, lakekit never deletes them.\n";

const OWN_NAME = /^(part-|sort-)?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(-deletes|\.(zstd|snappy|gzip))?\.parquet$/;
const OWN_PLACE =
  /^(metadata|_delta_log|_change_data|_lakekit)\/|^deletion_vector_[^/]*\.bin$|\.puffin$|(^|\/)\.[^/]*\.tmp$/;

export async function noteAdoption(store: CheckedStorage, root: string, files: readonly string[]): Promise<void> {
  const inside = files.filter((file) => isInside(root, file));
  if (inside.length === 0) return;
  const notice = inside.some((file) => OWN_NAME.test(baseName(file))) ? KEEPS_ALL : KEEPS_FOREIGN;
  await store.writeAll(joinPath(root, notice), encodeUtf8(NOTICE));
}

/** Tells whether a path from the table's folder may be a user's file. `has` tells whether the folder has a path. */
export function adoptionTest(has: (path: string) => boolean): (path: string) => boolean {
  const [keepsForeign, keepsAll] = ADOPTION_NOTICES.map(has);
  return (path) => Boolean(keepsAll || (keepsForeign && !OWN_NAME.test(baseName(path)))) && !OWN_PLACE.test(path);
}
