// What a REST catalog does with a commit's updates, for tables that have none. Keys that it does not know are kept.
import { stringifyJson } from "../../../base/json.ts";
import { LakeError } from "../../../base/lake-error.ts";
import { asInteger, asLong, asObject, asObjects, type Properties } from "../../../base/shape.ts";
import { FIRST_PARTITION_FIELD_ID, parseMetadata, parsePartitionFields, type TableMetadata } from "../metadata.ts";
import type { TableCommit } from "../metadata-source.ts";

export type Update = TableCommit["updates"][number];

/** In `set-current-schema` and `set-default-spec`, the one that the commit added last. */
export const LAST_ADDED = -1;

function omit(object: unknown, keys: readonly unknown[]): Properties {
  return Object.fromEntries(Object.entries(object ?? {}).filter(([key]) => !keys.includes(key)));
}

export function lastPartitionId({ json, specs }: TableMetadata): number {
  const ids = [...specs.values()].flat().map(({ fieldId }) => fieldId);
  return Math.max(asInteger(json["last-partition-id"] ?? FIRST_PARTITION_FIELD_ID - 1, "last-partition-id"), ...ids);
}

/** Fills in what version 1 may leave out. */
function completed(metadata: TableMetadata): Record<string, unknown> {
  const { json, schemas, currentSchemaId, defaultSpecId } = metadata;
  const specs = asObjects(
    json["partition-specs"] ?? [{ "spec-id": 0, fields: json["partition-spec"] ?? [] }],
    "the partition specs",
  );
  const withIds = (spec: Properties): Properties => {
    const parsed = parsePartitionFields(spec.fields);
    return {
      ...spec,
      fields: asObjects(spec.fields, "").map((field, at) => ({ ...field, "field-id": parsed[at]!.fieldId })),
    };
  };
  const main = metadata.currentSnapshotId !== undefined && {
    main: { "snapshot-id": metadata.currentSnapshotId, type: "branch" },
  };
  return {
    ...json,
    "table-uuid": metadata.uuid ?? crypto.randomUUID(),
    "current-schema-id": currentSchemaId,
    schemas: [...schemas].map(([id, schema]) => ({ ...schema, "schema-id": id })),
    "default-spec-id": defaultSpecId,
    "partition-specs": specs.map(withIds),
    "last-partition-id": lastPartitionId(metadata),
    "default-sort-order-id": json["default-sort-order-id"] ?? 0,
    "sort-orders": json["sort-orders"] ?? [{ "order-id": 0, fields: [] }],
    refs: { ...main, ...asObject(json.refs ?? {}, "refs") },
  };
}

class Builder {
  readonly json: Record<string, unknown>;
  readonly #lastAdded = new Map<string, number>();
  #newSnapshot: Properties | undefined;

  constructor(base: TableMetadata) {
    this.json = completed(base);
  }

  #list(key: string): readonly Properties[] {
    return (this.json[key] ?? []) as readonly Properties[];
  }

  /** One that is already there is used again. */
  #add(key: string, idKey: string, item: Properties): void {
    const items = this.#list(key);
    const textOf = (one: Properties): string => stringifyJson([one.fields, one["identifier-field-ids"] ?? []]);
    const twin = items.find((other) => textOf(other) === textOf(item));
    const id = twin ? Number(twin[idKey]) : Math.max(-1, ...items.map((other) => Number(other[idKey]))) + 1;
    if (!twin) this.json[key] = [...items, { ...item, [idKey]: id }];
    this.#lastAdded.set(idKey, id);
  }

  #raise(key: string, value: number): void {
    this.json[key] = Math.max(asInteger(this.json[key] ?? 0, key), value);
  }

  #setRef(update: Update): void {
    const { json } = this;
    const [name, id] = [update["ref-name"] as string, update["snapshot-id"] as bigint];
    json.refs = { ...(json.refs as Properties), [name]: omit(update, ["action", "ref-name"]) };
    if (name !== "main" || asLong(json["current-snapshot-id"] ?? -1, "current-snapshot-id") === id) return;
    const log = this.#list("snapshot-log");
    const now = this.#newSnapshot?.["snapshot-id"] === id ? this.#newSnapshot["timestamp-ms"] : Date.now();
    const time = Math.max(Number(now), Number(log.at(-1)?.["timestamp-ms"] ?? 0));
    json["current-snapshot-id"] = id;
    json["snapshot-log"] = [...log, { "timestamp-ms": time, "snapshot-id": id }];
  }

  #removeSnapshots(ids: ReadonlySet<bigint>): void {
    const isGone = (item: Properties): boolean => ids.has(asLong(item["snapshot-id"], "snapshot-id"));
    for (const key of ["snapshots", "statistics", "partition-statistics"])
      if (this.json[key]) this.json[key] = this.#list(key).filter((item) => !isGone(item));
    // With a gap in the log, a time in the gap would read the wrong snapshot.
    const log = this.#list("snapshot-log");
    this.json["snapshot-log"] = log.slice(log.findLastIndex(isGone) + 1);
  }

  apply(update: Update): void {
    const { json } = this;
    switch (update.action) {
      case "upgrade-format-version":
        json["format-version"] = update["format-version"];
        json["last-sequence-number"] ??= 0;
        if (update["format-version"] === 3) json["next-row-id"] ??= 0;
        return;
      case "add-schema":
        this.#raise("last-column-id", update["last-column-id"] as number);
        this.#add("schemas", "schema-id", update.schema as Properties);
        return;
      case "set-current-schema":
        json["current-schema-id"] = this.#lastAdded.get("schema-id");
        return;
      case "add-spec":
        for (const { fieldId } of parsePartitionFields((update.spec as Properties).fields))
          this.#raise("last-partition-id", fieldId);
        this.#add("partition-specs", "spec-id", update.spec as Properties);
        return;
      case "set-default-spec":
        json["default-spec-id"] = this.#lastAdded.get("spec-id");
        return;
      case "add-sort-order": {
        const order = update["sort-order"] as Properties;
        const twin = this.#list("sort-orders").find(
          ({ fields }) => stringifyJson(fields) === stringifyJson(order.fields),
        );
        if (!twin) json["sort-orders"] = [...this.#list("sort-orders"), order];
        this.#lastAdded.set("order-id", Number((twin ?? order)["order-id"]));
        return;
      }
      case "set-default-sort-order":
        json["default-sort-order-id"] = this.#lastAdded.get("order-id");
        return;
      case "remove-partition-specs":
        json["partition-specs"] = this.#list("partition-specs").filter(
          (spec) => !(update["spec-ids"] as unknown[]).includes(spec["spec-id"]),
        );
        return;
      case "add-snapshot": {
        const snapshot = update.snapshot as Properties;
        this.#newSnapshot = snapshot;
        json.snapshots = [...this.#list("snapshots"), snapshot];
        if ("sequence-number" in snapshot) json["last-sequence-number"] = snapshot["sequence-number"];
        if ("first-row-id" in snapshot)
          json["next-row-id"] = (snapshot["first-row-id"] as bigint) + (snapshot["added-rows"] as bigint);
        return;
      }
      case "set-snapshot-ref":
        this.#setRef(update);
        return;
      case "remove-snapshot-ref":
        json.refs = omit(json.refs, [update["ref-name"]]);
        return;
      case "remove-snapshots":
        this.#removeSnapshots(new Set(update["snapshot-ids"] as bigint[]));
        return;
      case "set-properties":
        json.properties = { ...(json.properties as Properties), ...(update.updates as Properties) };
        return;
      case "remove-properties":
        json.properties = omit(json.properties, update.removals as string[]);
        return;
      default:
        throw new LakeError("internal", `unknown update ${update.action}`);
    }
  }

  /** Version 1 repeats the current schema and spec, for its oldest readers. */
  finish(): Properties {
    const { json } = this;
    if (json["format-version"] !== 1) return omit(json, ["schema", "partition-spec"]);
    const schema = this.#list("schemas").find((one) => one["schema-id"] === json["current-schema-id"]);
    const spec = this.#list("partition-specs").find((one) => one["spec-id"] === json["default-spec-id"]);
    return { ...json, schema, "partition-spec": spec?.fields };
  }
}

export function updatedJson(base: TableMetadata, updates: readonly Update[]): Properties {
  const builder = new Builder(base);
  for (const update of updates) builder.apply(update);
  return builder.finish();
}

export function applyUpdates(base: TableMetadata, updates: readonly Update[]): TableMetadata {
  return { ...base, ...parseMetadata(updatedJson(base, updates), base.file) };
}

/** Whether the table already is as the updates would leave it. */
export function hasUpdates(metadata: TableMetadata, updates: readonly Update[]): boolean {
  const added = updates.find(({ action }) => action === "add-snapshot")?.snapshot as Properties | undefined;
  if (added) return metadata.snapshots.has(added["snapshot-id"] as bigint);
  const [before, after] = [[], updates].map((some) => {
    const json = updatedJson(metadata, some);
    const refs = Object.entries(json.refs as Record<string, Properties>).map(([name, ref]) => [
      name,
      ref["snapshot-id"],
    ]);
    return stringifyJson({ ...json, refs, "table-uuid": undefined, properties: json.properties ?? {} });
  });
  return before === after;
}
