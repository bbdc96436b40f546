import { corrupt, unsupported } from "../../base/lake-error.ts";
import { own } from "../../base/shape.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { type ManifestFile, readManifestList } from "./manifest.ts";
import type { SnapshotEntry } from "./metadata.ts";
import type { Relocate } from "./relocate.ts";

export async function listManifests(
  store: CheckedStorage,
  snapshot: SnapshotEntry,
  relocate: Relocate,
): Promise<readonly ManifestFile[]> {
  const { manifests, encrypted, summary } = snapshot;
  if (typeof manifests !== "string")
    return manifests.map((path) => ({ path, holdsDeletes: false, sequenceNumber: 0n }));
  const file = relocate(manifests);
  if (encrypted) throw unsupported("the manifest list is encrypted, and encryption is not supported", file);
  const listed = await readManifestList(store, file);
  // An Avro file that is cut right behind its header is well formed, and would read as an empty table.
  if (listed.length === 0 && Number(own(summary, "total-data-files")) > 0)
    throw corrupt("the manifest list is empty though its snapshot has files, so it may be truncated", file);
  return listed;
}
