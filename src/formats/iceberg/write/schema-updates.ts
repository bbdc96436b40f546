import { type Field, type FieldPath, leafOf, pathName, pathsByKey } from "../../../base/field.ts";
import { stringifyJson } from "../../../base/json.ts";
import { asInteger, asObjects } from "../../../base/shape.ts";
import { invalidArgument } from "../../../table/scan-options.ts";
import { checkNames } from "../../../table/write/new-fields.ts";
import type { TableMetadata } from "../metadata.ts";
import { LAST_UPDATED, parseSchema, ROW_ID } from "../schema.ts";
import { LAST_ADDED, type Update } from "./apply-updates.ts";
import { encodeSchema, numberFields } from "./encode-schema.ts";
import { dottedName } from "./encode-spec.ts";
import { nameMappingUpdates } from "./name-mapping.ts";
import { BLOOM_ENABLED, BLOOM_SHARE, METRICS_COLUMN } from "./table-properties.ts";

type Paths = ReadonlyMap<number, FieldPath>;

/** Properties that end in a column's name. */
const COLUMN_PROPERTIES = [METRICS_COLUMN, BLOOM_ENABLED, BLOOM_SHARE, "write.parquet.stats-enabled.column."];
export const METADATA_COLUMNS = ["_file", "_pos", "_deleted", "_spec_id", "_partition", ROW_ID.name, LAST_UPDATED.name];

export function checkColumnNames(fields: readonly Field[], known: readonly Field[]): void {
  checkNames(fields);
  const taken = fields.find(
    ({ name }) => METADATA_COLUMNS.includes(name) && !known.some((field) => field.name === name),
  );
  if (taken)
    throw invalidArgument(`${taken.name} is the name of one of Iceberg's metadata columns; give the column another`);
}

/** Other engines cannot open a table whose specs, sort order or identifier do not fit its schema. */
function checkUses(
  { json, specs, defaultSpecId, schemas, currentSchemaId }: TableMetadata,
  before: Paths,
  after: Paths,
): void {
  const keep = (id: unknown, why: string): void => {
    if (before.has(id as number) && !after.has(id as number))
      throw invalidArgument(`${pathName(before.get(id as number)!)} cannot be dropped: ${why}`);
  };
  const byName = new Map(Array.from(after, ([key, path]) => [dottedName(path), key]));
  for (const { sourceId } of specs.get(defaultSpecId) ?? []) keep(sourceId, "the table is partitioned by it");
  for (const { sourceId, name } of [...specs.values()].flat()) {
    keep(sourceId, "an earlier partitioning uses it; compact the table and expire the snapshots before that first");
    const key = byName.get(name) ?? sourceId;
    if (key !== sourceId && dottedName(before.get(key!) ?? []) !== name)
      throw invalidArgument(`${name} is the name of a partition field; give the column another`);
  }
  const order = asObjects(json["sort-orders"] ?? [], "the sort orders").find(
    (one) => one["order-id"] === json["default-sort-order-id"],
  );
  for (const field of asObjects(order?.fields ?? [], "a sort order's fields"))
    keep(field["source-id"], "the table's sort order uses it");
  for (const id of (schemas.get(currentSchemaId)!["identifier-field-ids"] ?? []) as number[]) {
    keep(id, "it is one of the table's identifier fields");
    if (after.get(id)?.some((field) => field.nullable) && !before.get(id)?.some((field) => field.nullable))
      throw invalidArgument(
        `${pathName(after.get(id)!)} must stay required, since it is one of the table's identifier fields`,
      );
  }
}

function checkChanges({ snapshots }: TableMetadata, before: Paths, after: Paths): void {
  for (const [key, path] of after) {
    const { nullable, initialDefault } = leafOf(path);
    const parent = path.at(-2);
    if (before.has(key) || (parent && !before.has(parent.key))) continue;
    if (path.some((field, at) => path[at - 1]?.type.kind === "map" && field.name === "key"))
      throw invalidArgument(`${pathName(path)} cannot be added to a map's keys`);
    if (!nullable && initialDefault == null && snapshots.size > 0)
      throw invalidArgument(
        `${pathName(path)} would have no value in the rows so far; make it optional or, in format version 3, give it a default`,
      );
  }
}

function propertyUpdates({ properties }: TableMetadata, before: Paths, after: Paths): Update[] {
  const moves = [...before].flatMap(([key, path]) => {
    const [from, to] = [dottedName(path), after.has(key) ? dottedName(after.get(key)!) : undefined];
    const prefixes = from === to ? [] : COLUMN_PROPERTIES.filter((prefix) => properties.has(prefix + from));
    return prefixes.map((prefix) => ({ from: prefix + from, to: to && prefix + to }));
  });
  if (moves.length === 0) return [];
  const updates = Object.fromEntries(moves.flatMap(({ from, to }) => (to ? [[to, properties.get(from)]] : [])));
  return [
    { action: "remove-properties", removals: moves.map(({ from }) => from) },
    { action: "set-properties", updates },
  ];
}

/** None if the fields are the table's. */
export function schemaUpdates(metadata: TableMetadata, given: readonly Field[]): Update[] {
  const previous = metadata.schemas.get(metadata.currentSchemaId)!;
  const known = parseSchema(previous);
  checkColumnNames(given, known);
  const { fields, lastId } = numberFields(given, asInteger(metadata.json["last-column-id"], "last-column-id"));
  const schema = encodeSchema(fields, previous, metadata.formatVersion);
  if (stringifyJson(schema.fields) === stringifyJson(previous.fields)) return [];
  const [before, after] = [pathsByKey(known), pathsByKey(fields)];
  checkUses(metadata, before, after);
  checkChanges(metadata, before, after);
  return [
    {
      action: "add-schema",
      schema: { ...schema, "schema-id": Math.max(...metadata.schemas.keys()) + 1 },
      "last-column-id": lastId,
    },
    { action: "set-current-schema", "schema-id": LAST_ADDED },
    ...propertyUpdates(metadata, before, after),
    ...nameMappingUpdates(metadata, fields),
  ];
}
