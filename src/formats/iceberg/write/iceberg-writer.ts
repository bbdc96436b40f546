// Iceberg's `TableWriter`. A commit is a list of the REST specification's requirements and updates, whether a catalog
// applies it or, for a table by path, lakekit does.
import type { Field } from "../../../base/field.ts";
import { walkFields } from "../../../base/field.ts";
import { asArray } from "../../../base/shape.ts";
import type { DataLayout } from "../../../engine/write/data-layout.ts";
import type { Staging } from "../../../engine/write/staging.ts";
import { refuseUnreadable } from "../../../expr/resolve-column.ts";
import type { Attempt, OpenContext, Snapshot, TableWriter } from "../../../table/format.ts";
import type { Alteration, TableAlteration } from "../../../table/write/alteration.ts";
import type { Change, Operation, TypeRules } from "../../../table/write/change.ts";
import { loadSchemas } from "../load-schemas.ts";
import type { TableMetadata } from "../metadata.ts";
import type { OpenedTable } from "../metadata-source.ts";
import { LAST_UPDATED, ROW_ID } from "../schema.ts";
import { applyUpdates, hasUpdates, type Update } from "./apply-updates.ts";
import { checkWritable, commitOf } from "./commit-updates.ts";
import { IcebergAttempt } from "./iceberg-attempt.ts";
import { icebergLayout } from "./iceberg-layout.ts";
import { icebergTypes } from "./iceberg-types.ts";
import { schemaUpdates } from "./schema-updates.ts";
import { isAtState } from "./state-name.ts";
import { choiceProperty, numberProperty } from "./table-properties.ts";
import { setRef, tableUpdates } from "./table-updates.ts";
import { newSnapshotId, writeSnapshot } from "./write-snapshot.ts";

const MODE_PROPERTIES = { update: "write.update.mode", upsert: "write.merge.mode" } as const;

class IcebergWriter implements TableWriter {
  readonly snapshot: Snapshot;
  readonly types: TypeRules;
  readonly lineage: TableWriter["lineage"];
  readonly #table: OpenedTable;
  readonly #context: OpenContext;
  readonly #updates: readonly Update[];
  /** As the updates leave it. */
  readonly #metadata: TableMetadata;
  readonly #branch: string;
  /** The id of an empty first snapshot, which a new ref is waiting for. */
  readonly #firstId: bigint | undefined;

  constructor(table: OpenedTable, context: OpenContext, updates: readonly Update[], firstId?: bigint) {
    this.#table = table;
    this.#context = context;
    this.#updates = updates;
    this.#metadata = updates.length > 0 ? applyUpdates(table.metadata, updates) : table.metadata;
    this.#branch = table.state.ref ?? "main";
    this.#firstId = firstId;
    this.snapshot = table.snapshotOf(this.#metadata);
    this.types = icebergTypes(this.#metadata.formatVersion);
    this.lineage = this.#metadata.formatVersion >= 3 ? { rowId: ROW_ID, lastUpdated: LAST_UPDATED } : undefined;
  }

  /** Reading it must not fail, so that a wrong value can still be altered. */
  get retries(): number | undefined {
    const text = this.#metadata.properties.get("commit.retry.num-retries");
    return /^\d+$/.test(text ?? "") ? numberProperty(this.#metadata.properties, "commit.retry.num-retries") : undefined;
  }

  mark(name: string): string | undefined {
    return this.#metadata.properties.get(name);
  }

  markNames(): Iterable<string> {
    return this.#metadata.properties.keys();
  }

  get identifierKeys(): readonly number[] {
    const { schemas, currentSchemaId } = this.#metadata;
    return asArray(schemas.get(currentSchemaId)!["identifier-field-ids"] ?? [], "identifier-field-ids").map(Number);
  }

  isAt(state: string): boolean {
    return isAtState(this.#table.metadata, this.#branch, state);
  }

  check(operation: Operation): void {
    if (operation !== "alter") for (const path of walkFields(this.snapshot.scope.fields)) refuseUnreadable(path);
  }

  isCopyOnWrite(operation: Operation): boolean {
    const { formatVersion, properties } = this.#metadata;
    const property =
      operation === "update" || operation === "upsert" ? MODE_PROPERTIES[operation] : "write.delete.mode";
    return formatVersion === 1 || choiceProperty(properties, property) === "copy-on-write";
  }

  layout(withLineage: boolean): DataLayout {
    const { findField } = loadSchemas(this.#metadata, this.#metadata.currentSchemaId);
    const lineage = withLineage && this.lineage ? [this.lineage.rowId, this.lineage.lastUpdated] : [];
    return icebergLayout(this.#metadata, [...this.snapshot.scope.fields, ...lineage], findField);
  }

  withFields(fields: readonly Field[]): TableWriter {
    const updates = schemaUpdates(this.#metadata, fields);
    return updates.length === 0
      ? this
      : new IcebergWriter(this.#table, this.#context, [...this.#updates, ...updates], this.#firstId);
  }

  alter(alteration: TableAlteration): { writer: TableWriter; undo: Alteration | undefined } {
    let firstId = this.#firstId;
    const head = (): bigint => {
      if (this.snapshot.snapshotId !== undefined) return this.snapshot.snapshotId;
      firstId ??= newSnapshotId();
      return firstId;
    };
    const { updates, undo } = tableUpdates(this.#metadata, this.snapshot, this.#branch, alteration, head);
    return { writer: new IcebergWriter(this.#table, this.#context, [...this.#updates, ...updates], firstId), undo };
  }

  async #updatesFor(change: Change, staging: Staging): Promise<readonly Update[]> {
    const metadata = this.#metadata;
    const { added, removed, deletes, marks = new Map(), operation } = change;
    const isEmpty = added.length + removed.length + deletes.length + marks.size === 0;
    if (isEmpty && operation !== "compact" && this.#firstId === undefined) return this.#updates;
    const id = this.#firstId ?? newSnapshotId();
    const parent = metadata.snapshots.get(this.snapshot.snapshotId!);
    const snapshot = await writeSnapshot(metadata, parent, change, id, this.#context.store, staging);
    if (!snapshot) return this.#updates;
    const isWaiting = (update: Update): boolean => update["ref-name"] !== undefined && this.#firstId !== undefined;
    return [
      ...this.#updates.filter((update) => !isWaiting(update)),
      { action: "add-snapshot", snapshot },
      setRef(metadata, this.#branch, id),
      ...this.#updates.filter(isWaiting),
      ...(marks.size > 0 ? [{ action: "set-properties", updates: Object.fromEntries(marks) }] : []),
    ];
  }

  async prepare(change: Change, staging: Staging): Promise<Attempt | undefined> {
    const base = this.#table.metadata;
    const updates = await this.#updatesFor(change, staging);
    if (!base.isDraft && hasUpdates(base, updates)) return undefined;
    const isAlteration = change.operation === "alter";
    const guarded = change.isGuarded ? [this.#branch, ...(isAlteration ? base.refs.keys() : [])] : [];
    return new IcebergAttempt(this.#table, commitOf(base, updates, guarded), isAlteration);
  }
}

export async function openWriter(table: OpenedTable, context: OpenContext): Promise<TableWriter> {
  await checkWritable(table, context);
  return new IcebergWriter(table, context, []);
}
