// A Delta mirror of an Iceberg table.

import { INT } from "../../base/data-type.ts";
import type { Field } from "../../base/field.ts";
import { field, leafOf, pathName, walkFields } from "../../base/field.ts";
import { stringifyJson } from "../../base/json.ts";
import { decodingFile, unlessMissing } from "../../base/lake-error.ts";
import { remember } from "../../base/remember.ts";
import type { Value } from "../../base/scalar.ts";
import { own } from "../../base/shape.ts";
import { joinPath, parentOf, withoutFileScheme, withoutTrailingSlash } from "../../storage/location.ts";
import type { Snapshot, TableWriter } from "../../table/format.ts";
import type { ArrivingFile, Direction } from "../../table/mirror/direction.ts";
import { stateOf } from "../../table/mirror/direction.ts";
import { MIRROR_OF, MIRROR_PREFIX, MIRRORED_STATE } from "../../table/mirror/mirror-properties.ts";
import { NO_MARK } from "../../table/write/change.ts";
import { NEW_KEY, namedChildrenOf, withChildren } from "../../table/write/new-fields.ts";
import type { Definition } from "../delta/definition.ts";
import { definitionOf } from "../delta/definition.ts";
import type { OpenedLog } from "../delta/log.ts";
import { listLog } from "../delta/log-listing.ts";
import { LOG_FOLDER, openDelta } from "../delta/open-delta.ts";
import { parseSchema as parseDeltaSchema } from "../delta/schema.ts";
import { withState } from "../delta/write/delta-writer.ts";
import { draftDelta } from "../delta/write/draft-delta.ts";
import { TYPE_CHANGES } from "../delta/write/spell-schema.ts";
import { MAPPING_MODE, MAX_COLUMN_ID } from "../delta/write/table-properties.ts";
import { MIRROR_FEATURE, upgradedProtocol } from "../delta/write/writer-features.ts";
import { listManifests } from "../iceberg/list-manifests.ts";
import type { SnapshotEntry } from "../iceberg/metadata.ts";
import type { OpenedTable } from "../iceberg/metadata-source.ts";
import { relocator } from "../iceberg/relocate.ts";
import { NAME_MAPPING, parseSchema } from "../iceberg/schema.ts";
import { deltaSchemaOf } from "./delta-columns.ts";

/** A mark, with the version of the mirror that `sync` last made. */
const MIRROR_VERSION = `${MIRROR_PREFIX}version`;

const icebergOf = ({ origin }: Snapshot): OpenedTable => origin as OpenedTable;
const idOf = (source: Snapshot): string => icebergOf(source).metadata.uuid ?? icebergOf(source).metadata.location;

function rootOf(source: Snapshot): string {
  const { inCatalog, location, file } = icebergOf(source).metadata;
  return inCatalog ? withoutFileScheme(withoutTrailingSlash(location)) : parentOf(parentOf(file));
}

/** Most writers spell a name in a file as Avro would allow it. */
function withStoredName(field: Field): Field {
  const physicalName = field.name
    .replace(/[^\p{L}\p{Nd}_]/gu, (mark) => `_x${mark.charCodeAt(0).toString(16).toUpperCase()}`)
    .replace(/^(?=\d)/, "_");
  return withChildren({ ...field, physicalName }, namedChildrenOf(field).map(withStoredName));
}

function writtenFields(source: Snapshot): readonly Field[] {
  const { schemas, snapshots } = icebergOf(source).metadata;
  const head = snapshots.get(source.snapshotId!);
  const schema = schemas.get(head?.schemaId ?? -1);
  const fields = schema ? parseSchema(schema) : source.scope.fields;
  return own(head?.summary, "engine-name") === "lakekit" ? fields : fields.map(withStoredName);
}

/** A name that has stood for two columns, or a column that has had two names, is found in the files by its id alone. */
function caveatOf(source: Snapshot): string | undefined {
  const paths = [...icebergOf(source).metadata.schemas.values()].flatMap((schema) => [
    ...walkFields(parseSchema(schema)),
  ]);
  const [names, keys] = [new Map<number, Set<string>>(), new Map<string, Set<number>>()];
  for (const path of paths) {
    remember(names, leafOf(path).key, () => new Set()).add(pathName(path));
    remember(keys, pathName(path), () => new Set()).add(leafOf(path).key);
  }
  const odd = [...walkFields(source.scope.fields)].find(
    (path) => names.get(leafOf(path).key)!.size > 1 || keys.get(pathName(path))!.size > 1,
  );
  return (
    odd &&
    `column ${pathName(odd)} has been renamed or made again. Spark finds it by its field id, but DuckDB 1.5 goes by name, and misreads it while files of both times are left; for such readers, run \`compact --sort-by\` and then \`sync --rebuild\``
  );
}

/** Delta has no transforms, and one partitioning for all files. Any other column is in the files, and prunes by its bounds. */
function partitionColumns(
  source: Snapshot,
  before: Definition | undefined,
  files: readonly Partial<ArrivingFile>[],
): Field[] {
  const [{ specs, defaultSpecId }, { fields }] = [icebergOf(source).metadata, source.scope];
  const terms = files.length > 0 ? [specs.get(defaultSpecId)!, ...specs.values()].flat() : specs.get(defaultSpecId)!;
  const ids =
    before?.partitionFields.map(({ id }) => id) ??
    terms.flatMap(({ transform, sourceId }) => (transform === "identity" ? [sourceId] : []));
  const canSay = (value: Value | undefined): boolean =>
    value !== undefined && !(value instanceof Uint8Array && value.length === 0);
  return [...new Set(ids)]
    .flatMap((id) => fields.find(({ key }) => key === id) ?? [])
    .filter(
      ({ key, type }) =>
        !["float", "binary", "fixed"].includes(type.kind) &&
        files.every(({ task }) => !task || canSay(task.constants.get(key))),
    )
    .slice(0, fields.length - 1);
}

function follow(base: TableWriter, source: Snapshot, files: readonly Partial<ArrivingFile>[]): TableWriter {
  const [{ metadata }, { state }] = [icebergOf(source), base.snapshot.origin as OpenedLog];
  const current = definitionOf(state, false);
  const before = current.properties.has(MIRROR_OF) ? current : undefined;
  const history = [
    ...decodingFile(metadata.file, () => Array.from(metadata.schemas.values(), parseSchema)),
    source.scope.fields,
  ];
  const schemaString = deltaSchemaOf(history, [
    before?.fields ?? [],
    ...(metadata.properties.has(NAME_MAPPING) ? history.slice(0, 1) : []),
    writtenFields(source),
  ]);
  // Files that were added to the table as they were have no field ids.
  const mode =
    before?.mode ?? (files.some(({ footer }) => footer?.nodes.some(({ id }) => id === undefined)) ? "name" : "id");
  const configuration = {
    ...Object.fromEntries(current.properties),
    [MIRROR_OF]: idOf(source),
    [MAPPING_MODE]: mode,
    [MAX_COLUMN_ID]: String(metadata.json["last-column-id"]),
    "delta.dataSkippingNumIndexedCols": "100",
    ...(files.some(({ deleted }) => deleted) && { "delta.enableDeletionVectors": "true" }),
    ...(schemaString.includes(TYPE_CHANGES) && { "delta.enableTypeWidening": "true" }),
    ...(schemaString.includes('"type":"variant"') &&
      source.properties.get("write.parquet.shred-variants") === "true" && { "delta.enableVariantShredding": "true" }),
  };
  const { action } = state.metadata;
  const next = {
    schemaString,
    partitionColumns: partitionColumns(source, before, files).map(({ name }) => name),
    configuration,
  };
  const had = {
    schemaString: action.schemaString,
    partitionColumns: action.partitionColumns,
    configuration: Object.fromEntries(current.properties),
  };
  if (stringifyJson(next) === stringifyJson(had)) return base;
  const usage = {
    properties: new Map(Object.entries(configuration)),
    spellings: parseDeltaSchema(schemaString, mode).spellings,
  };
  const protocol = upgradedProtocol(current.protocol, usage, []);
  return withState(base, {
    ...state,
    metadata: { ...state.metadata, action: { ...action, ...next } },
    protocol: protocol ? { ...state.protocol, action: protocol } : state.protocol,
  });
}

export const TO_DELTA: Direction = {
  format: "delta",
  folder: LOG_FOLDER,
  isEntryPoint: (name) => /^\d{20}\.|^_last_checkpoint$/.test(name),
  idOf,
  rootOf,
  follow,
  caveatOf,
  isDoubtful: ({ properties }) => properties.has(NAME_MAPPING),

  async appendedAfter(source, state, store) {
    const { metadata, snapshotOf } = icebergOf(source);
    const [earlier, head] = [metadata.snapshots.get(state!), metadata.snapshots.get(source.snapshotId!)];
    // A table that takes in foreign files may have taken one twice, which only all its files can show.
    if (!earlier || !head || source.properties.has(NAME_MAPPING)) return undefined;
    const list = (snapshot: SnapshotEntry) => listManifests(store, snapshot, relocator(metadata, snapshot));
    const [before, after] = await Promise.all([list(earlier).catch(unlessMissing), list(head)]);
    const [known, kept] = [before ?? [], after].map((manifests) => new Set(manifests.map(({ path }) => path)));
    const added = after.filter(({ path }) => !known!.has(path));
    const isAppend =
      before?.every(({ path, liveEntries }) => liveEntries === 0 || kept!.has(path)) &&
      own(head.summary, "operation") === "append";
    // The deletes that the table had are older than the new files, and so cannot apply to them.
    return isAppend &&
      added.every(({ holdsDeletes, sequenceNumber }) => !holdsDeletes && sequenceNumber >= earlier.sequenceNumber)
      ? snapshotOf(metadata, added)
      : undefined;
  },

  async open(root, context) {
    const entries = await listLog(context.store, joinPath(root, LOG_FOLDER), true);
    return entries.some(({ name }) => /^\d{20}\./.test(name)) ? openDelta(root, entries, context) : undefined;
  },

  draft(source, formatVersion) {
    // The first commit replaces this column with the source's.
    const fields = () => [{ ...field("none", INT), key: NEW_KEY }];
    return draftDelta(rootOf(source), { fields, partitionBy: "", formatVersion, properties: new Map() });
  },

  marksFor: ({ snapshot }, state) =>
    new Map([
      [MIRRORED_STATE, String(state ?? NO_MARK)],
      [MIRROR_VERSION, String((snapshot.version ?? -1) + 1)],
    ]),

  async shownBy(mirror, store) {
    const marks = await mirror.jobMarks!(store);
    return marks.get(MIRROR_VERSION) === stateOf(mirror) ? { state: marks.get(MIRRORED_STATE) } : undefined;
  },

  release(mirror) {
    const writer = mirror.alter({ unsetProperty: MIRROR_OF }).writer;
    const { state } = writer.snapshot.origin as OpenedLog;
    const { action } = state.protocol;
    const writerFeatures = (action.writerFeatures as string[]).filter((name) => name !== MIRROR_FEATURE);
    return withState(writer, {
      ...state,
      protocol: {
        ...state.protocol,
        action: { ...action, readerFeatures: action.readerFeatures ?? undefined, writerFeatures },
      },
    });
  },
};
