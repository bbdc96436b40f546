// A staged create: the catalog gives a new table its place and ids, and takes it only with its first commit.
import { asObjects, type Properties } from "../base/shape.ts";
import type { TableMetadata } from "../formats/iceberg/metadata.ts";
import type { TableCommit } from "../formats/iceberg/metadata-source.ts";

/** In the updates that choose a schema, spec or sort order, the one that the commit added last. */
const LAST_ADDED = -1;

function chosen(json: Properties, list: string, id: string, choice: string): Properties | undefined {
  return asObjects(json[list] ?? [], list).find((item) => item[id] === json[choice]);
}

/** The commit that makes the staged table, and then applies `updates` to it. */
export function creatingCommit(staged: TableMetadata, { updates }: TableCommit): TableCommit {
  const { json, uuid, formatVersion, schemas, currentSchemaId, location, properties } = staged;
  const spec = chosen(json, "partition-specs", "spec-id", "default-spec-id");
  const order = chosen(json, "sort-orders", "order-id", "default-sort-order-id");
  return {
    requirements: [{ type: "assert-create" }],
    updates: [
      { action: "assign-uuid", uuid },
      { action: "upgrade-format-version", "format-version": formatVersion },
      { action: "add-schema", schema: schemas.get(currentSchemaId), "last-column-id": json["last-column-id"] },
      { action: "set-current-schema", "schema-id": LAST_ADDED },
      { action: "add-spec", spec: spec ?? { "spec-id": 0, fields: [] } },
      { action: "set-default-spec", "spec-id": LAST_ADDED },
      { action: "add-sort-order", "sort-order": order ?? { "order-id": 0, fields: [] } },
      { action: "set-default-sort-order", "sort-order-id": LAST_ADDED },
      { action: "set-location", location },
      { action: "set-properties", updates: Object.fromEntries(properties) },
      ...updates,
    ],
  };
}
