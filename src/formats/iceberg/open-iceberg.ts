// Opening an Iceberg table: from a metadata file to the `Snapshot` of one state. See the Iceberg table specification.
// Columns are matched by field id, and never by name unless the table has a name mapping.

import { decodingFile, LakeError } from "../../base/lake-error.ts";
import { formatTimestamp } from "../../base/temporal.ts";
import { joinPath } from "../../storage/location.ts";
import type { FolderEntry } from "../../storage/storage.ts";
import type { OpenContext, Snapshot, StateChoice } from "../../table/format.ts";
import { findMetadata } from "./find-metadata.ts";
import { ancestryOf, HISTORY_FIELDS, historyOf, resolveState } from "./history.ts";
import { loadSchemas } from "./load-schemas.ts";
import type { ManifestFile } from "./manifest.ts";
import { readMetadata, type SnapshotEntry, type TableMetadata } from "./metadata.ts";
import type { MetadataSource, OpenedTable } from "./metadata-source.ts";
import { describeSpec } from "./partitioning.ts";
import { fileSource, folderSource } from "./path-source.ts";
import { planSnapshot } from "./plan.ts";
import { LAST_UPDATED, NAME_MAPPING, parseNameMapping, ROW_ID } from "./schema.ts";

function notFound(reason: string): LakeError {
  return new LakeError("not-found", reason);
}

function snapshotAsOf(metadata: TableMetadata, time: number): bigint {
  const fromAncestry = (): TableMetadata["snapshotLog"] =>
    [...ancestryOf(metadata, metadata.currentSnapshotId)]
      .reverse()
      .map(({ id, timestamp }) => ({ snapshotId: id, timestamp }));
  const log = metadata.snapshotLog.length > 0 ? metadata.snapshotLog : fromAncestry();
  const entry = log.findLast(({ timestamp }) => timestamp <= time);
  if (entry) return entry.snapshotId;
  throw notFound(
    `the table has no snapshot that old${log[0] ? `; its history starts at ${formatTimestamp(BigInt(log[0].timestamp), "ms", true)}` : ""}`,
  );
}

/** The default state and a branch are read with today's schema; any other with the one it had. */
function chooseSnapshot(
  metadata: TableMetadata,
  state: StateChoice,
): { snapshot: SnapshotEntry | undefined; schemaId: number } {
  const { refs, currentSchemaId } = metadata;
  const ref = refs.get(state.ref ?? "main");
  if (!ref && state.ref !== undefined && state.ref !== "main") {
    throw notFound(`the table has no branch or tag ${state.ref}; it has ${[...refs.keys()].join(", ") || "none"}`);
  }
  const pinned = state.snapshot ?? (state.asOf === undefined ? undefined : snapshotAsOf(metadata, state.asOf));
  const id = pinned ?? ref?.snapshotId;
  if (id === undefined) return { snapshot: undefined, schemaId: currentSchemaId };
  const snapshot = metadata.snapshots.get(id);
  if (!snapshot)
    throw notFound(`the table has no snapshot ${id}; it may have expired, and the history lists those that remain`);
  return {
    snapshot,
    schemaId: pinned === undefined && ref?.isBranch ? currentSchemaId : (snapshot.schemaId ?? currentSchemaId),
  };
}

function toSnapshot(
  metadata: TableMetadata,
  state: StateChoice,
  source: MetadataSource,
  manifests?: readonly ManifestFile[],
): Snapshot {
  const { snapshot, schemaId } = chooseSnapshot(metadata, state);
  const { fields, findField } = loadSchemas(metadata, schemaId);
  const { formatVersion, properties } = metadata;
  const mapping = properties.has(NAME_MAPPING) ? parseNameMapping(properties.get(NAME_MAPPING)!) : undefined;
  const opened: OpenedTable = {
    source,
    metadata,
    state,
    snapshotOf: (other, some) => icebergSnapshot(source, other, state, some),
  };
  return {
    format: "iceberg",
    origin: opened,
    scope: { fields, hidden: formatVersion >= 3 ? [ROW_ID, LAST_UPDATED] : [] },
    match: {
      by: "id",
      mapping,
      proleptic: true,
      remedy: `and the table has no name mapping; set its property ${NAME_MAPPING}`,
    },
    snapshotId: snapshot?.id,
    formatVersion: String(formatVersion),
    features: [],
    partitionBy: describeSpec(metadata.specs.get(metadata.defaultSpecId) ?? [], findField),
    properties,
    async *plan(request) {
      if (snapshot) yield* planSnapshot({ metadata, snapshot, findField, mapping, manifests }, request);
    },
    history: {
      fields: HISTORY_FIELDS,
      load: async () => decodingFile(metadata.file, () => historyOf(metadata, snapshot?.id)),
    },
    async *commitsAfter(from, store) {
      if (snapshot)
        yield* (await import("./commits-after.ts")).commitsAfter(
          { metadata, snapshot, findField, mapping },
          from,
          store,
        );
      else if (from !== undefined) resolveState(metadata, from);
    },
    async jobMarks() {
      const { jobMarksOf } = await import("./job-marks.ts");
      return decodingFile(metadata.file, () => jobMarksOf(metadata, state.ref ?? "main", snapshot?.id));
    },
    async *audit(store) {
      if (snapshot) yield* (await import("./audit.ts")).auditSnapshot(metadata, snapshot, store);
    },
    async refresh(context) {
      const newer = await source.load(context);
      const { file } = newer;
      if (metadata.uuid && newer.uuid && newer.uuid !== metadata.uuid)
        throw new LakeError("not-a-table", "another table has taken this one's place; open it again", { file });
      return icebergSnapshot(source, newer, context.state);
    },
    writer: async (context) => (await import("./write/iceberg-writer.ts")).openWriter(opened, context),
    relocate: async (isDryRun, context) =>
      (await import("./write/relocate-table.ts")).relocateTable(metadata, isDryRun, context),
    keeper: async (context) => (await import("./write/iceberg-keeper.ts")).openKeeper(opened, context),
  };
}

/** `metadata` is what `source` holds now. */
export function icebergSnapshot(
  source: MetadataSource,
  metadata: TableMetadata,
  state: StateChoice,
  manifests?: readonly ManifestFile[],
): Snapshot {
  return decodingFile(metadata.file, () => toSnapshot(metadata, state, source, manifests));
}

/** Opens a metadata file, or a table's folder if `entries` lists its metadata folder. */
export async function openIceberg(
  location: string,
  entries: readonly FolderEntry[] | undefined,
  context: OpenContext,
): Promise<Snapshot> {
  const file = entries ? await findMetadata(joinPath(location, "metadata"), entries, context) : location;
  const source = entries ? folderSource(location) : fileSource(location);
  return icebergSnapshot(source, await readMetadata(context.store, file), context.state);
}
