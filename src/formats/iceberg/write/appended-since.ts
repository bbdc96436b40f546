import { own } from "../../../base/shape.ts";
import type { CheckedStorage } from "../../../storage/checked-storage.ts";
import { listManifests } from "../list-manifests.ts";
import type { ManifestFile } from "../manifest.ts";
import type { TableMetadata } from "../metadata.ts";

/** The manifests that `head` has and `earlier` has not, if only appends lie between them. Merged ones hold older files too. */
export async function appendedManifests(
  { snapshots }: TableMetadata,
  earlier: bigint | undefined,
  head: bigint | undefined,
  store: CheckedStorage,
): Promise<ManifestFile[] | undefined> {
  if (head === earlier) return [];
  for (let [id, steps] = [head, 0]; id !== earlier; id = snapshots.get(id!)!.parentId)
    if (own(snapshots.get(id!)?.summary, "operation") !== "append" || steps++ > snapshots.size) return undefined;
  if (earlier !== undefined && !snapshots.has(earlier)) return undefined;
  const [before, after] = await Promise.all(
    [earlier, head].map((id) => (id === undefined ? [] : listManifests(store, snapshots.get(id)!, (path) => path))),
  );
  const known = new Set(before!.map(({ path }) => path));
  const added = after!.filter(({ path }) => !known.has(path));
  return added.some(({ holdsDeletes }) => holdsDeletes) ? undefined : added;
}
