// An Iceberg mirror of a Delta table.

import { isNested } from "../../base/data-type.ts";
import type { Field, FieldPath } from "../../base/field.ts";
import { leafOf, pathName, walkFields } from "../../base/field.ts";
import { stringifyJson } from "../../base/json.ts";
import { unlessMissing } from "../../base/lake-error.ts";
import { remember } from "../../base/remember.ts";
import { asInteger, own } from "../../base/shape.ts";
import { baseName, joinPath } from "../../storage/location.ts";
import type { Snapshot, TableWriter } from "../../table/format.ts";
import type { Direction } from "../../table/mirror/direction.ts";
import { needsRebuild } from "../../table/mirror/direction.ts";
import { measuredPaths } from "../../table/mirror/file-difference.ts";
import { MIRROR_OF, MIRRORED_STATE } from "../../table/mirror/mirror-properties.ts";
import type { Definition } from "../delta/definition.ts";
import { definitionOf } from "../delta/definition.ts";
import type { OpenedLog } from "../delta/log.ts";
import { appendedState } from "../delta/write/appended-since.ts";
import { isMetadataFile, listMetadata } from "../iceberg/find-metadata.ts";
import type { OpenedTable } from "../iceberg/metadata-source.ts";
import { openIceberg } from "../iceberg/open-iceberg.ts";
import { HINT } from "../iceberg/path-version.ts";
import { NAME_MAPPING, parseNameMapping } from "../iceberg/schema.ts";
import { LAST_ADDED } from "../iceberg/write/apply-updates.ts";
import { draftIceberg } from "../iceberg/write/draft-iceberg.ts";
import { encodeSchema } from "../iceberg/write/encode-schema.ts";
import { dottedName } from "../iceberg/write/encode-spec.ts";
import { versionNeededFor } from "../iceberg/write/iceberg-types.ts";
import { withUpdates } from "../iceberg/write/iceberg-writer.ts";
import { nameMappingText } from "../iceberg/write/name-mapping.ts";
import { checkColumnNames } from "../iceberg/write/schema-updates.ts";
import { METRICS_COLUMN } from "../iceberg/write/table-properties.ts";
import { tableUpdates } from "../iceberg/write/table-updates.ts";
import type { IcebergColumns } from "./iceberg-columns.ts";
import { icebergColumnsOf } from "./iceberg-columns.ts";

/** Delta's writers give their files such names. A file that was converted has its own, and may have field ids from elsewhere. */
const OWN_FILE = /^part-/;
const timeColumns = new WeakMap<Snapshot, FieldPath[]>();
const NONE_YET: IcebergColumns = { fields: [], mapping: [], lastId: 0 };

const deltaOf = ({ origin }: Snapshot): OpenedLog => origin as OpenedLog;
const definitionIn = (source: Snapshot): Definition =>
  definitionOf(deltaOf(source).state, deltaOf(source).log.isRatified);
const idOf = (source: Snapshot): string => String(deltaOf(source).state.metadata.action.id);

/**
 * Delta cuts times to milliseconds, and may pass numbers through a double, so their bounds are moved outward. Those still
 * prune, but Spark would answer `max` from them unless it is told that the column has only counts.
 */
function looseBounds(fields: readonly Field[]): Record<string, string> {
  const isLoose = ({ type }: Field): boolean =>
    type.kind === "timestamp" || type.kind === "float" || (type.kind === "decimal" && type.precision > 15);
  return Object.fromEntries(
    measuredPaths(fields)
      .filter((path) => isLoose(leafOf(path)))
      .map((path) => [METRICS_COLUMN + dottedName(path), "counts"]),
  );
}

const hasListOrMap = ({ type }: Field): boolean =>
  isNested(type) && (type.kind !== "struct" || type.children.some(hasListOrMap));

function propertiesFor(source: Snapshot, { fields, mapping }: IcebergColumns): Record<string, string> {
  return {
    [MIRROR_OF]: idOf(source),
    "gc.enabled": "false",
    [NAME_MAPPING]: nameMappingText(mapping),
    ...looseBounds(fields),
  };
}

function partitionIds({ fields, partitionFields }: Definition, columns: IcebergColumns): number[] {
  return partitionFields.map((field) => columns.fields[fields.indexOf(field)]!.key);
}

function follow(base: TableWriter, source: Snapshot, _: unknown, formatVersion: number | undefined): TableWriter {
  const [{ metadata }, definition] = [base.snapshot.origin as OpenedTable, definitionIn(source)];
  const known = {
    fields: base.snapshot.scope.fields,
    mapping: parseNameMapping(metadata.properties.get(NAME_MAPPING) ?? "[]"),
    lastId: asInteger(metadata.json["last-column-id"], "last-column-id"),
  };
  const columns = icebergColumnsOf(definition, known, base.root);
  const spec = metadata.specs.get(metadata.defaultSpecId)!;
  if (partitionIds(definition, columns).join() !== spec.map(({ sourceId }) => sourceId).join())
    throw needsRebuild("the table has been replaced by one with other partition columns", base.root);
  checkColumnNames(columns.fields, known.fields);
  const upgrade =
    formatVersion === undefined
      ? []
      : tableUpdates(metadata, base.snapshot, "main", { formatVersion }, () => 0n).updates;
  const schema = encodeSchema(columns.fields, undefined, formatVersion ?? metadata.formatVersion);
  const isSame = stringifyJson(schema.fields) === stringifyJson(encodeSchema(known.fields, undefined, 3).fields);
  const changed = Object.entries(propertiesFor(source, columns)).filter(
    ([name, value]) => metadata.properties.get(name) !== value,
  );
  const names = new Set(Array.from(walkFields(columns.fields), (path) => METRICS_COLUMN + dottedName(path)));
  const removals = [...metadata.properties.keys()].filter(
    (name) => name.startsWith(METRICS_COLUMN) && !names.has(name),
  );
  const updates = [
    ...upgrade,
    ...(isSame
      ? []
      : [
          { action: "add-schema", schema, "last-column-id": columns.lastId },
          { action: "set-current-schema", "schema-id": LAST_ADDED },
        ]),
    ...(removals.length > 0 ? [{ action: "remove-properties", removals }] : []),
    ...(changed.length > 0 ? [{ action: "set-properties", updates: Object.fromEntries(changed) }] : []),
  ];
  return withUpdates(base, updates);
}

export const TO_ICEBERG: Direction = {
  format: "iceberg",
  folder: "metadata",
  isEntryPoint: (name) => isMetadataFile(name) || name === HINT,
  idOf,
  rootOf: (source) => deltaOf(source).log.root,
  follow,

  isDoubtful(source, { file, bounds, constants }, paths) {
    const isTime = ({ type }: Field): boolean => type.kind === "date" || (type.kind === "timestamp" && type.utc);
    const isModern = (path: FieldPath): boolean => {
      const stats = bounds![paths.findIndex((other) => leafOf(other) === leafOf(path))];
      return constants.has(leafOf(path).key) || stats?.nulls === "all" || stats?.min !== undefined;
    };
    const times = remember(timeColumns, source, () =>
      [...walkFields(source.scope.fields)].filter((path) => isTime(leafOf(path))),
    );
    const hasParts = definitionIn(source).mode !== "none" && source.scope.fields.some(hasListOrMap);
    return hasParts || !OWN_FILE.test(baseName(file)) || !times.every(isModern);
  },

  async appendedAfter(source, version, store) {
    const { log, state } = deltaOf(source);
    const appended =
      version === undefined ? undefined : await appendedState(log, state, Number(version), store).catch(unlessMissing);
    // A file that the table has is added again, without a change of data, to give it statistics or row ids.
    const isNew = appended && [...appended.files.values()].every((add) => add?.action.dataChange !== false);
    return isNew ? log.snapshotOf(appended) : undefined;
  },

  async open(root, context) {
    const entries = await listMetadata(context.store, joinPath(root, "metadata"));
    return entries.some(({ name }) => isMetadataFile(name)) ? openIceberg(root, entries, context) : undefined;
  },

  draft(source, given) {
    const [definition, { root }] = [definitionIn(source), deltaOf(source).log];
    const columns = icebergColumnsOf(definition, NONE_YET, root);
    const needed = Array.from(walkFields(columns.fields), (path) => versionNeededFor(leafOf(path).type));
    const formatVersion = given ?? (needed.includes(3) || source.features.includes("deletionVectors") ? 3 : 2);
    const partitionBy = definition.partitionFields.map((one) => pathName([one])).join();
    const properties = new Map(Object.entries(propertiesFor(source, columns)));
    return draftIceberg(root, { fields: () => columns.fields, partitionBy, formatVersion, properties });
  },

  marksFor: (_, state) => new Map([[MIRRORED_STATE, String(state)]]),

  async shownBy(mirror) {
    const { snapshots, currentSchemaId, properties } = (mirror.origin as OpenedTable).metadata;
    const [head, state] = [snapshots.get(mirror.snapshotId!), properties.get(MIRRORED_STATE) ?? ""];
    const isOurs =
      /^\d+$/.test(state) && own(head?.summary, MIRRORED_STATE) === state && head!.schemaId === currentSchemaId;
    return isOurs ? { state: BigInt(state) } : undefined;
  },

  release: (mirror) =>
    withUpdates(mirror, [{ action: "remove-properties", removals: [MIRROR_OF, MIRRORED_STATE, "gc.enabled"] }]),
};
