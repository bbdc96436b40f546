// Iceberg's `TableWriter`. A commit is a list of the REST specification's requirements and updates, whether a catalog
// applies it or, for a table by path, lakekit does.

import type { Field } from "../../../base/field.ts";
import { walkFields } from "../../../base/field.ts";
import { asArray } from "../../../base/shape.ts";
import type { DataLayout } from "../../../engine/write/data-layout.ts";
import type { Staging } from "../../../engine/write/staging.ts";
import { refuseUnreadable } from "../../../expr/resolve-column.ts";
import type { FileNode } from "../../../files/reader/file-node.ts";
import type { CheckedStorage } from "../../../storage/checked-storage.ts";
import { withoutTrailingSlash } from "../../../storage/location.ts";
import type { Attempt, CommitWork, OpenContext, Snapshot, TableWriter } from "../../../table/format.ts";
import type { Plannable } from "../../../table/plannable.ts";
import type { Alteration, TableAlteration } from "../../../table/write/alteration.ts";
import type { Change, Operation, TypeRules } from "../../../table/write/change.ts";
import { jobMarksOf, markProperties, markSummary } from "../job-marks.ts";
import { loadSchemas } from "../load-schemas.ts";
import type { SnapshotEntry, TableMetadata } from "../metadata.ts";
import type { OpenedTable } from "../metadata-source.ts";
import { LAST_UPDATED, ROW_ID } from "../schema.ts";
import { appendedManifests } from "./appended-since.ts";
import { applyUpdates, hasUpdates, type Update } from "./apply-updates.ts";
import { checkWritable, commitOf } from "./commit-updates.ts";
import { IcebergAttempt } from "./iceberg-attempt.ts";
import { icebergLayout } from "./iceberg-layout.ts";
import { icebergTypes } from "./iceberg-types.ts";
import { adoptionUpdates } from "./name-mapping.ts";
import { schemaUpdates } from "./schema-updates.ts";
import { isAtState } from "./state-name.ts";
import { choiceProperty, numberProperty } from "./table-properties.ts";
import { setRef, tableUpdates } from "./table-updates.ts";
import { listSnapshot, moveManifests, type NewManifests, newSnapshotId, writeManifests } from "./write-snapshot.ts";

const MODE_PROPERTIES: Partial<Record<Operation, "write.update.mode" | "write.merge.mode">> = {
  update: "write.update.mode",
  upsert: "write.merge.mode",
  merge: "write.merge.mode",
};

const manifestsOf = new WeakMap<Attempt, NewManifests>();

class IcebergWriter implements TableWriter {
  readonly snapshot: Snapshot;
  readonly root: string;
  readonly types: TypeRules;
  readonly generated = [];
  readonly identities = [];
  readonly recordsChanges = false;
  readonly lineage: TableWriter["lineage"];
  readonly #table: OpenedTable;
  readonly #updates: readonly Update[];
  /** As the updates leave it. */
  readonly #metadata: TableMetadata;
  readonly #branch: string;
  /** The id of the snapshot that the commit is to make, if a new ref is waiting for it. */
  readonly #firstId: bigint | undefined;

  constructor(table: OpenedTable, updates: readonly Update[], firstId?: bigint) {
    this.#table = table;
    this.#updates = updates;
    this.#metadata = updates.length > 0 ? applyUpdates(table.metadata, updates) : table.metadata;
    this.#branch = table.state.ref ?? "main";
    this.#firstId = firstId;
    this.snapshot = table.snapshotOf(this.#metadata);
    this.root = withoutTrailingSlash(this.#metadata.location);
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
    if (operation !== "alter" && operation !== "transaction")
      for (const path of walkFields(this.snapshot.scope.fields)) refuseUnreadable(path);
  }

  isCopyOnWrite(operation: Operation): boolean {
    const { formatVersion, properties } = this.#metadata;
    const property = MODE_PROPERTIES[operation] ?? "write.delete.mode";
    if (formatVersion === 2 && this.#table.source.refusesPositionDeletes) return true;
    return formatVersion === 1 || choiceProperty(properties, property) === "copy-on-write";
  }

  layout(withLineage: boolean): DataLayout {
    const { findField } = loadSchemas(this.#metadata, this.#metadata.currentSchemaId);
    const lineage = withLineage && this.lineage ? [this.lineage.rowId, this.lineage.lastUpdated] : [];
    return icebergLayout(this.#metadata, [...this.snapshot.scope.fields, ...lineage], findField);
  }

  takes(): boolean {
    return true;
  }

  withFields(fields: readonly Field[]): TableWriter {
    return withUpdates(this, schemaUpdates(this.#metadata, fields));
  }

  withNamesOf(nodes: readonly FileNode[]): TableWriter {
    return withUpdates(this, adoptionUpdates(this.#metadata, this.snapshot.scope.fields, nodes));
  }

  alter(alteration: TableAlteration, followsRows = false): { writer: TableWriter; undo: Alteration | undefined } {
    let firstId = this.#firstId;
    const head = (): bigint => {
      if (this.snapshot.snapshotId !== undefined && !followsRows) return this.snapshot.snapshotId;
      firstId ??= newSnapshotId();
      return firstId;
    };
    const { updates, undo } = tableUpdates(this.#metadata, this.snapshot, this.#branch, alteration, head);
    return { writer: new IcebergWriter(this.#table, [...this.#updates, ...updates], firstId), undo };
  }

  async appendedSince(earlier: Snapshot, store: CheckedStorage): Promise<Plannable | undefined> {
    const manifests = await appendedManifests(this.#metadata, earlier.snapshotId, this.snapshot.snapshotId, store);
    return manifests && this.#table.snapshotOf(this.#metadata, manifests);
  }

  static withUpdates(writer: TableWriter, updates: readonly Update[]): TableWriter {
    const own = writer as IcebergWriter;
    return updates.length === 0 ? own : new IcebergWriter(own.#table, [...own.#updates, ...updates], own.#firstId);
  }

  #parent(): SnapshotEntry | undefined {
    return this.#metadata.snapshots.get(this.snapshot.snapshotId!);
  }

  async #updatesFor(change: Change, made: NewManifests): Promise<readonly Update[]> {
    const { marks = new Map(), jobMarks = new Map() } = change;
    const before = jobMarks.size > 0 ? jobMarksOf(this.#metadata, this.#branch, this.snapshot.snapshotId) : new Map();
    const snapshot = await listSnapshot(this.#metadata, this.#parent(), change, made, markSummary(jobMarks, before));
    const properties = { ...Object.fromEntries(marks), ...markProperties(this.#branch, jobMarks) };
    const isWaiting = (update: Update): boolean => update["ref-name"] !== undefined && this.#firstId !== undefined;
    return [
      ...this.#updates.filter((update) => !isWaiting(update)),
      { action: "add-snapshot", snapshot },
      setRef(this.#metadata, this.#branch, made.id),
      ...this.#updates.filter(isWaiting),
      ...(marks.size + jobMarks.size > 0 ? [{ action: "set-properties", updates: properties }] : []),
    ];
  }

  async #attempt(change: Change, made: NewManifests | undefined): Promise<Attempt | undefined> {
    const base = this.#table.metadata;
    const updates = made ? await this.#updatesFor(change, made) : this.#updates;
    if (!base.isDraft && hasUpdates(base, updates)) return undefined;
    const isAlteration = change.operation === "alter";
    const guarded = change.isGuarded ? [this.#branch, ...(isAlteration ? base.refs.keys() : [])] : [];
    const attempt = new IcebergAttempt(this.#table, commitOf(base, updates, guarded), isAlteration);
    if (made) manifestsOf.set(attempt, made);
    return attempt;
  }

  async prepare(change: Change, staging: Staging, { context }: CommitWork): Promise<Attempt | undefined> {
    const { added, removed, deletes, marks, jobMarks, operation } = change;
    const isEmpty = added.length + removed.length + deletes.length + (marks?.size ?? 0) + (jobMarks?.size ?? 0) === 0;
    if (isEmpty && operation !== "compact" && this.#firstId === undefined) return this.#attempt(change, undefined);
    const id = this.#firstId ?? newSnapshotId();
    const made = await writeManifests(this.#metadata, this.#parent(), change, id, context.store, staging);
    return this.#attempt(change, operation === "compact" && !made.isChanged && !jobMarks?.size ? undefined : made);
  }

  async rebase(lost: Attempt, change: Change, _: Staging, { context }: CommitWork): Promise<Attempt | undefined> {
    const before = this.#firstId === undefined && manifestsOf.get(lost);
    const made = before && (await moveManifests(this.#metadata, this.#parent(), before, context.store));
    return made ? this.#attempt(change, made) : undefined;
  }
}

export const { withUpdates } = IcebergWriter;

export async function openWriter(table: OpenedTable, context: OpenContext): Promise<TableWriter> {
  await checkWritable(table, context);
  return new IcebergWriter(table, []);
}
