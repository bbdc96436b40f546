import { hasMagic } from "../../base/bytes.ts";
import { parseJson } from "../../base/json.ts";
import { decodingFile, unsupported } from "../../base/lake-error.ts";
import { LIMITS } from "../../base/limits.ts";
import { remember } from "../../base/remember.ts";
import {
  asArray,
  asInteger,
  asLong,
  asObject,
  asObjects,
  asString,
  asStrings,
  optional,
  type Properties,
} from "../../base/shape.ts";
import { decompressBytes } from "../../files/codecs/compression.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";

const FORMAT_VERSIONS = [1, 2, 3];
export const FIRST_PARTITION_FIELD_ID = 1000;

export interface PartitionField {
  /** Absent for a transform of several columns. */
  readonly sourceId: number | undefined;
  readonly fieldId: number;
  readonly name: string;
  readonly transform: string;
}

export interface SnapshotEntry {
  readonly id: bigint;
  readonly parentId: bigint | undefined;
  readonly sequenceNumber: bigint;
  readonly timestamp: number;
  readonly schemaId: number | undefined;
  /** A version 1 snapshot may list its manifests itself. */
  readonly manifests: string | readonly string[];
  readonly encrypted: boolean;
  /** Left unread until it is shown. */
  readonly summary: unknown;
}

export interface TableMetadata {
  readonly file: string;
  /** All of it, so that a commit keeps what lakekit does not know. */
  readonly json: Properties;
  readonly formatVersion: number;
  readonly uuid: string | undefined;
  readonly location: string;
  /** Left unread until they are needed, the oldest first. */
  readonly schemas: ReadonlyMap<number, Properties>;
  readonly currentSchemaId: number;
  readonly specs: ReadonlyMap<number, readonly PartitionField[]>;
  readonly defaultSpecId: number;
  readonly properties: ReadonlyMap<string, string>;
  readonly snapshots: ReadonlyMap<bigint, SnapshotEntry>;
  readonly currentSnapshotId: bigint | undefined;
  readonly refs: ReadonlyMap<string, { readonly snapshotId: bigint; readonly isBranch: boolean }>;
  /** When each snapshot became the current one. */
  readonly snapshotLog: readonly { readonly snapshotId: bigint; readonly timestamp: number }[];
  readonly previousFiles: readonly string[];
  /** Of a table that its first commit has yet to make. */
  readonly isDraft?: boolean | undefined;
  /** A catalog's table is where its metadata says, wherever `file` is. */
  readonly inCatalog?: boolean | undefined;
}

export function parsePartitionFields(json: unknown): PartitionField[] {
  return asObjects(json, "a partition spec's fields").map((field, at) => {
    const sources = optional(asArray, field["source-ids"], "source-ids") ?? [field["source-id"]];
    return {
      sourceId: sources.length === 1 ? asInteger(sources[0], "a partition field's source-id") : undefined,
      fieldId: optional(asInteger, field["field-id"], "a partition field's field-id") ?? FIRST_PARTITION_FIELD_ID + at,
      name: asString(field.name, "a partition field's name"),
      transform: asString(field.transform, "a partition field's transform").toLowerCase(),
    };
  });
}

function parseSnapshot(json: Properties): SnapshotEntry {
  const inline = json["manifest-list"] == null ? optional(asArray, json.manifests, "manifests") : undefined;
  return {
    id: asLong(json["snapshot-id"], "snapshot-id"),
    parentId: optional(asLong, json["parent-snapshot-id"], "parent-snapshot-id"),
    sequenceNumber: asLong(json["sequence-number"] ?? 0, "sequence-number"),
    timestamp: asInteger(json["timestamp-ms"], "a snapshot's timestamp-ms"),
    schemaId: optional(asInteger, json["schema-id"], "a snapshot's schema-id"),
    manifests:
      inline?.map((path) => asString(path, "a manifest's path")) ??
      asString(json["manifest-list"], "a snapshot's manifest-list"),
    encrypted: json["key-id"] != null,
    summary: json.summary,
  };
}

/** A commit's metadata shares all but its newest snapshot with the metadata before. */
const parsedSnapshots = new WeakMap<Properties, SnapshotEntry>();

export function parseMetadata(json: Properties, file: string): TableMetadata {
  const formatVersion = asInteger(json["format-version"], "format-version");
  if (!FORMAT_VERSIONS.includes(formatVersion)) {
    throw unsupported(
      `Iceberg format version ${formatVersion} is not supported; versions ${FORMAT_VERSIONS.join(", ")} are`,
    );
  }
  // Version 1 may have only the single schema and spec.
  const schemas = asObjects(json.schemas ?? [json.schema], "the schemas");
  const specs = asObjects(json["partition-specs"] ?? [{ fields: json["partition-spec"] ?? [] }], "the partition specs");
  const schemaId = (schema: Properties): number => asInteger(schema["schema-id"] ?? 0, "schema-id");
  const refs = new Map(
    Object.entries(asObject(json.refs ?? {}, "refs")).map(([name, value]) => {
      const ref = asObject(value, `the ref ${name}`);
      return [
        name,
        {
          snapshotId: asLong(ref["snapshot-id"], "a ref's snapshot-id"),
          isBranch: String(ref.type).toLowerCase() !== "tag",
        },
      ];
    }),
  );
  const recorded = optional(asLong, json["current-snapshot-id"], "current-snapshot-id");
  const currentSnapshotId = recorded === undefined || recorded === -1n ? refs.get("main")?.snapshotId : recorded;
  if (currentSnapshotId !== undefined) refs.set("main", { snapshotId: currentSnapshotId, isBranch: true });
  return {
    file,
    json,
    formatVersion,
    uuid: optional(asString, json["table-uuid"], "table-uuid"),
    location: asString(json.location, "the table's location"),
    schemas: new Map(schemas.map((schema) => [schemaId(schema), schema])),
    currentSchemaId: json.schemas ? asInteger(json["current-schema-id"], "current-schema-id") : schemaId(schemas[0]!),
    specs: new Map(
      specs.map((spec) => [asInteger(spec["spec-id"] ?? 0, "spec-id"), parsePartitionFields(spec.fields)]),
    ),
    defaultSpecId: asInteger(json["default-spec-id"] ?? 0, "default-spec-id"),
    properties: asStrings(json.properties, "the table's properties"),
    snapshots: new Map(
      asObjects(json.snapshots ?? [], "the snapshots")
        .map((snapshot) => remember(parsedSnapshots, snapshot, () => parseSnapshot(snapshot)))
        .map((snapshot) => [snapshot.id, snapshot]),
    ),
    currentSnapshotId,
    refs,
    snapshotLog: asObjects(json["snapshot-log"] ?? [], "the snapshot-log").map((entry) => ({
      snapshotId: asLong(entry["snapshot-id"], "a snapshot-id in the snapshot-log"),
      timestamp: asInteger(entry["timestamp-ms"], "a timestamp-ms in the snapshot-log"),
    })),
    previousFiles: asObjects(json["metadata-log"] ?? [], "the metadata-log").map((entry) =>
      String(entry["metadata-file"]),
    ),
  };
}

export async function readMetadata(store: CheckedStorage, file: string): Promise<TableMetadata> {
  const stored = await store.readAll(file);
  const gzipped = hasMagic(stored, 0, "\x1f\x8b");
  return decodingFile(file, () => {
    const what = "the table's metadata";
    const bytes = gzipped ? decompressBytes("gzip", stored, LIMITS.metadataBytes, what) : stored;
    return parseMetadata(asObject(parseJson(bytes, what), what), file);
  });
}
