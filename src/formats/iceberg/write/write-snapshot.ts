import { LakeError } from "../../../base/lake-error.ts";
import { remember } from "../../../base/remember.ts";
import { asLong, type Properties } from "../../../base/shape.ts";
import type { DataLayout } from "../../../engine/write/data-layout.ts";
import type { Staging } from "../../../engine/write/staging.ts";
import { encodeAvroFile } from "../../../files/codecs/avro-encoder.ts";
import type { CheckedStorage } from "../../../storage/checked-storage.ts";
import { joinPath } from "../../../storage/location.ts";
import type { PlannedFile } from "../../../table/plannable.ts";
import type { Change } from "../../../table/write/change.ts";
import { listManifests } from "../list-manifests.ts";
import { loadSchemas } from "../load-schemas.ts";
import type { ManifestFile } from "../manifest.ts";
import { manifestListSchema } from "../manifest-schema.ts";
import type { SnapshotEntry, TableMetadata } from "../metadata.ts";
import type { FileOrigin } from "../plan.ts";
import { deadDeletes, supersededDeletes } from "./dead-deletes.ts";
import { addedEntry, type Entry } from "./entry.ts";
import { fileDescriber } from "./file-metrics.ts";
import { type Listed, ManifestIo } from "./manifest-io.ts";
import { isComplete, listingOf, ManifestSet } from "./manifest-set.ts";
import { snapshotSummary } from "./snapshot-summary.ts";
import { metadataFolderOf } from "./table-properties.ts";
import { writeDeletes } from "./write-deletes.ts";

const originOf = ({ origin }: PlannedFile): FileOrigin => origin as FileOrigin;

export function newSnapshotId(): bigint {
  return (crypto.getRandomValues(new BigUint64Array(1))[0]! >> 1n) | 1n;
}

function addedEntries({ added, operation }: Change, metadata: TableMetadata): Entry[] {
  // A mirror gets every bound that its source has, whatever its properties tell other engines.
  const properties = operation === "sync" ? new Map<string, string>() : metadata.properties;
  const describers = new Map<DataLayout, ReturnType<typeof fileDescriber>>();
  return added.map((file) => {
    const { layout } = file;
    return addedEntry(
      layout.specId!,
      remember(describers, layout, () => fileDescriber(layout.stored, properties))(file),
    );
  });
}

/** Removes the change's data files and the deletes that it supersedes, and gives the entries of its new deletes. */
async function removeRows(
  manifests: ManifestSet,
  { removed, deletes }: Change,
  metadata: TableMetadata,
  newest: bigint,
  staging: Staging,
): Promise<Entry[]> {
  const touched = [...removed, ...deletes.map(({ file }) => file)].map(originOf);
  if (touched.length === 0) return [];
  const entries = await manifests.entries(false, new Set(touched.map(({ manifest }) => manifest)));
  const byPath = new Map(entries.map((entry) => [entry.data_file.file_path, entry]));
  if (!touched.every(({ path }) => byPath.has(path)))
    throw new LakeError("internal", "a change was planned on another state than it is committed to");
  const gone = new Set(removed.map((file) => originOf(file).path));
  manifests.remove(entries.filter(({ data_file }) => gone.has(data_file.file_path)));
  manifests.remove(await supersededDeletes(manifests, new Set(touched.map(({ path }) => path)), newest));
  return writeDeletes(
    metadata,
    deletes.map(({ file, positions }) => ({ entry: byPath.get(originOf(file).path)!, positions })),
    staging,
  );
}

/** Gives row ids to the data manifests that have none, from `first` on. */
function numberRows(list: readonly Listed[], first: bigint): { list: Listed[]; rows: bigint } {
  let rows = 0n;
  const numbered = list.map((listed) => {
    if (listed.content !== 0 || listed.first_row_id != null) return listed;
    const firstRowId = first + rows;
    rows += BigInt(listed.unnumberedRows ?? Number(listed.added_rows_count) + Number(listed.existing_rows_count));
    return { ...listed, first_row_id: firstRowId };
  });
  return { list: numbered, rows };
}

/** The manifests of a snapshot that has yet to be committed. */
export interface NewManifests {
  readonly id: bigint;
  readonly formatVersion: number;
  readonly sequenceNumber: bigint;
  readonly list: readonly Listed[];
  /** Whether that differs from its parent's. */
  readonly isChanged: boolean;
  /** The paths in its parent's. */
  readonly inherited: ReadonlySet<unknown>;
  /** The entries that it adds or deletes. */
  readonly changes: readonly Entry[];
  /** For its manifest list alone. */
  readonly staging: Staging;
}

function nextSequenceNumber({ formatVersion, json }: TableMetadata): bigint {
  return formatVersion > 1 ? asLong(json["last-sequence-number"] ?? 0, "last-sequence-number") + 1n : 0n;
}

async function liveManifests(parent: SnapshotEntry | undefined, store: CheckedStorage): Promise<ManifestFile[]> {
  return (parent ? await listManifests(store, parent, (path) => path) : []).filter(
    ({ liveEntries }) => liveEntries !== 0,
  );
}

export async function writeManifests(
  metadata: TableMetadata,
  parent: SnapshotEntry | undefined,
  change: Change,
  id: bigint,
  store: CheckedStorage,
  staging: Staging,
): Promise<NewManifests> {
  const [{ formatVersion, currentSchemaId }, sequenceNumber] = [metadata, nextSequenceNumber(metadata)];
  const io = new ManifestIo(metadata, loadSchemas(metadata, currentSchemaId).findField, store, staging, {
    id,
    sequenceNumber,
  });
  const stored = await liveManifests(parent, store);
  const manifests = new ManifestSet(io, stored);
  const isCompaction = change.operation === "compact";
  const deletes = await removeRows(manifests, change, metadata, sequenceNumber, staging);
  if (isCompaction) manifests.remove(await deadDeletes(manifests, metadata));
  const added = addedEntries(change, metadata);
  const thinned = change.added.flatMap(({ deleted: positions }, at) =>
    positions ? [{ entry: added[at]!, positions }] : [],
  );
  manifests.add([...added, ...deletes, ...(await writeDeletes(metadata, thinned, staging))]);
  return {
    ...(await manifests.write(metadata.properties, isCompaction)),
    id,
    formatVersion,
    sequenceNumber,
    inherited: new Set(stored.map(({ path }) => path)),
    changes: manifests.changes,
    staging: staging.part(),
  };
}

/**
 * The same manifests after a parent that has only been appended to, unless that has merged one which they replace. New
 * entries inherit their sequence number and row ids from the list, so no manifest is written again.
 */
export async function moveManifests(
  metadata: TableMetadata,
  parent: SnapshotEntry | undefined,
  made: NewManifests,
  store: CheckedStorage,
): Promise<NewManifests | undefined> {
  const [stored] = await Promise.all([liveManifests(parent, store), made.staging.discard()]);
  const [now, listed] = [
    new Map<unknown, ManifestFile>(stored.map((one) => [one.path, one])),
    new Set(made.list.map((one) => one.manifest_path)),
  ];
  const appended = stored.filter(({ path }) => !made.inherited.has(path));
  const isMovable = metadata.formatVersion === made.formatVersion && appended.every(isComplete);
  if (!isMovable || [...made.inherited].some((path) => !listed.has(path) && !now.has(path))) return undefined;
  const sequenceNumber = nextSequenceNumber(metadata);
  const list = made.list.flatMap((one): Listed[] => {
    if (made.inherited.has(one.manifest_path))
      return now.has(one.manifest_path) ? [listingOf(now.get(one.manifest_path)!)] : [];
    const least = one.min_sequence_number === made.sequenceNumber ? sequenceNumber : one.min_sequence_number;
    return [{ ...one, sequence_number: sequenceNumber, min_sequence_number: least }];
  });
  return { ...made, sequenceNumber, list: [...list, ...appended.map(listingOf)], inherited: new Set(now.keys()) };
}

/** Writes a snapshot's manifest list, and gives its JSON. `marks` go into its summary. */
export async function listSnapshot(
  metadata: TableMetadata,
  parent: SnapshotEntry | undefined,
  change: Change,
  made: NewManifests,
  marks: Properties,
): Promise<Properties> {
  const [{ formatVersion, json, currentSchemaId }, { id, sequenceNumber, staging }] = [metadata, made];
  const firstRowId = formatVersion >= 3 ? asLong(json["next-row-id"] ?? 0, "next-row-id") : undefined;
  const { list, rows } = firstRowId === undefined ? { list: made.list, rows: 0n } : numberRows(made.list, firstRowId);
  const identity = {
    "snapshot-id": id,
    ...(parent && { "parent-snapshot-id": parent.id }),
    ...(formatVersion > 1 && { "sequence-number": sequenceNumber }),
    ...(firstRowId !== undefined && { "first-row-id": firstRowId }),
  };
  const header = Object.entries({ ...identity, "format-version": formatVersion }).map(([key, value]) => [
    key,
    String(value),
  ]);
  const file = joinPath(metadataFolderOf(metadata), `snap-${id}-${crypto.randomUUID()}.avro`);
  await staging.writeAll(
    file,
    await encodeAvroFile(manifestListSchema(formatVersion), Object.fromEntries(header), list),
  );
  return {
    ...identity,
    ...(firstRowId !== undefined && { "added-rows": rows }),
    "timestamp-ms": Math.max(Date.now(), Number(json["last-updated-ms"] ?? 0), (parent?.timestamp ?? 0) + 1),
    "manifest-list": file,
    "schema-id": currentSchemaId,
    summary: { ...marks, ...snapshotSummary(change, made.changes, parent) },
  };
}
