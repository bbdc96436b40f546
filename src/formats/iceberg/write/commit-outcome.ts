// Whether a commit is in a table's history, when its reply does not tell.
import { hasCode, LakeError } from "../../../base/lake-error.ts";
import { asLong, type Properties } from "../../../base/shape.ts";
import type { CheckedStorage } from "../../../storage/checked-storage.ts";
import { baseName } from "../../../storage/location.ts";
import { listManifests } from "../list-manifests.ts";
import { readMetadata, type TableMetadata } from "../metadata.ts";
import { hasUpdates, type Update } from "./apply-updates.ts";

/** `lost` can no longer land. `absent` has not landed so far. */
export type Finding = "landed" | "lost" | "absent";

export function addedSnapshotOf(updates: readonly Update[]): Properties | undefined {
  return updates.find(({ action }) => action === "add-snapshot")?.snapshot as Properties | undefined;
}

/** Whether the table has given out the sequence number of this snapshot, to it or to another. */
export function isNumberTaken(newest: TableMetadata, added: Properties | undefined): boolean {
  const number = added?.["sequence-number"] as bigint | undefined;
  return number !== undefined && asLong(newest.json["last-sequence-number"] ?? 0, "last-sequence-number") >= number;
}

/** A sequence number is given out once, and manifests keep it, with their snapshot's id, after that has expired. */
async function bySequenceNumber(
  newest: TableMetadata,
  added: Properties,
  store: CheckedStorage,
): Promise<Finding | undefined> {
  const number = added["sequence-number"] as bigint | undefined;
  if (number === undefined) return undefined;
  if (!isNumberTaken(newest, added)) return "absent";
  const snapshots = [...newest.snapshots.values()];
  if (snapshots.some(({ sequenceNumber }) => sequenceNumber === number)) return "lost";
  const next = snapshots.find(({ sequenceNumber }) => sequenceNumber > number);
  const manifests = next ? await listManifests(store, next, (path) => path) : [];
  const owner = manifests.find(({ sequenceNumber }) => sequenceNumber === number)?.listed?.added_snapshot_id;
  if (owner == null) return undefined;
  return asLong(owner, "added_snapshot_id") === added["snapshot-id"] ? "landed" : "lost";
}

/** Every commit leaves a metadata file, which the next few name in their logs. */
async function byMetadataLog(
  base: TableMetadata,
  newest: TableMetadata,
  updates: readonly Update[],
  store: CheckedStorage,
): Promise<Finding | undefined> {
  const at = newest.previousFiles.map(baseName).indexOf(baseName(base.file));
  if (at < 0) return undefined;
  try {
    for (const file of newest.previousFiles.slice(at + 1))
      if (hasUpdates(await readMetadata(store, file), updates)) return "landed";
  } catch (error) {
    if (hasCode(error, "not-found", "unauthorized")) return undefined;
    throw error;
  }
  return "absent";
}

/** Version 1 has no sequence numbers. There, a snapshot has lost if the table went on from its parent without it. */
function byParent(base: TableMetadata, newest: TableMetadata, added: Properties): Finding | undefined {
  if ("sequence-number" in added) return undefined;
  const parent = added["parent-snapshot-id"];
  const others = [...newest.snapshots.values()].filter(({ id }) => !base.snapshots.has(id));
  const isIntact = others.every(({ parentId }) => parentId === parent || newest.snapshots.has(parentId!));
  return isIntact ? "absent" : undefined;
}

/** Gives nothing where expiry has removed the evidence. */
export async function findCommit(
  base: TableMetadata,
  updates: readonly Update[],
  newest: TableMetadata,
  store: CheckedStorage,
): Promise<Finding | undefined> {
  if (newest.isDraft || newest.file === base.file) return "absent";
  if (!base.isDraft && newest.uuid !== (base.uuid ?? newest.uuid))
    throw new LakeError("not-a-table", "another table has taken its place; open it again", { file: newest.file });
  const added = addedSnapshotOf(updates);
  // Nothing but its first commit makes a drafted table.
  if (!added && base.isDraft) return "landed";
  if (hasUpdates(newest, updates)) return "landed";
  if (!added) return byMetadataLog(base, newest, updates, store);
  if ([...newest.snapshots.values()].some(({ parentId }) => parentId === added["snapshot-id"])) return "landed";
  return (
    (await bySequenceNumber(newest, added, store)) ??
    (await byMetadataLog(base, newest, updates, store)) ??
    byParent(base, newest, added)
  );
}
