import { leafOf, walkFields } from "../../../base/field.ts";
import { joinPath } from "../../../storage/location.ts";
import type { DraftTable, OpenContext, Snapshot, TableDefinition } from "../../../table/format.ts";
import { invalidArgument } from "../../../table/scan-options.ts";
import { alreadyExists } from "../../../table/write/retry.ts";
import { isMetadataFile } from "../find-metadata.ts";
import { FIRST_PARTITION_FIELD_ID, parseMetadata, type TableMetadata } from "../metadata.ts";
import type { MetadataSource, NewTable } from "../metadata-source.ts";
import { icebergSnapshot } from "../open-iceberg.ts";
import { folderSource } from "../path-source.ts";
import { parseSchema } from "../schema.ts";
import { encodeSchema, numberFields } from "./encode-schema.ts";
import { parseSpec, specFieldsJson } from "./encode-spec.ts";
import { icebergTypes } from "./iceberg-types.ts";
import { checkColumnNames } from "./schema-updates.ts";
import { checkProperty } from "./table-properties.ts";

const DEFAULT_PROPERTIES = {
  "write.delete.mode": "merge-on-read",
  "write.update.mode": "merge-on-read",
  "write.merge.mode": "merge-on-read",
  "write.parquet.compression-codec": "zstd",
  // Each metadata file holds the whole history, so keeping them all takes space by the square of the commits.
  "write.metadata.delete-after-commit.enabled": "true",
};

/** As a catalog is asked to make it. */
export function defineTable(definition: TableDefinition): NewTable {
  const { "format-version": spelled, ...given } = Object.fromEntries(definition.properties);
  const version = definition.formatVersion ?? Number(spelled ?? 2);
  if (version !== 2 && version !== 3)
    throw invalidArgument(`a new table's format version must be 2 or 3, not ${definition.formatVersion ?? spelled}`);
  for (const [name, value] of Object.entries(given)) checkProperty(name, value);
  const declared = definition.fields(icebergTypes(version));
  checkColumnNames(declared, []);
  const { fields } = numberFields(declared, 0);
  const spec = parseSpec(definition.partitionBy, fields, [], FIRST_PARTITION_FIELD_ID - 1);
  return {
    schema: { ...encodeSchema(fields, undefined, version), "schema-id": 0 },
    "partition-spec": { "spec-id": 0, fields: specFieldsJson(spec) },
    properties: { ...DEFAULT_PROPERTIES, ...given, "format-version": String(version) },
  };
}

export function draftMetadata(location: string, table: NewTable): TableMetadata {
  const ids = Array.from(walkFields(parseSchema(table.schema)), (path) => leafOf(path).key);
  const { "format-version": version, ...properties } = table.properties;
  const json = {
    "format-version": Number(version),
    "table-uuid": crypto.randomUUID(),
    location,
    "last-sequence-number": 0,
    "last-updated-ms": Date.now(),
    "last-column-id": ids.reduce((last, id) => Math.max(last, id), 0),
    "current-schema-id": 0,
    schemas: [table.schema],
    "default-spec-id": 0,
    "partition-specs": [table["partition-spec"]],
    properties,
    "current-snapshot-id": version === "2" ? -1 : undefined,
    "next-row-id": version === "2" ? undefined : 0,
  };
  return { ...parseMetadata(json, joinPath(location, "metadata/v0.metadata.json")), isDraft: true };
}

function draftOf(location: string, table: NewTable): { source: MetadataSource; draft: TableMetadata } {
  const [folder, draft] = [joinPath(location, "metadata"), draftMetadata(location, table)];
  const stored = folderSource(location);
  let isMade = false;
  const source: MetadataSource = {
    ...stored,
    async load(context) {
      if (isMade) return stored.load(context);
      if (!(await context.store.list(folder)).some(({ name }) => isMetadataFile(name))) return draft;
      const found = await stored.load(context);
      if (found.uuid !== draft.uuid) throw alreadyExists(location);
      isMade = true;
      return found;
    },
  };
  return { source, draft };
}

export const draftIceberg: DraftTable = (location, definition) => {
  const { source, draft } = draftOf(location, defineTable(definition));
  return icebergSnapshot(source, draft, {});
};

/** For a catalog that is a folder. */
export async function draftInFolder(location: string, table: NewTable, context: OpenContext): Promise<Snapshot> {
  const { source, draft } = draftOf(location, table);
  await source.load(context);
  return icebergSnapshot(source, draft, {});
}
