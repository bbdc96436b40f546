import {
  describeFields,
  type Field,
  OpenTable,
  type Proposal,
  resourcesFor,
  type TableWriter,
  Transaction,
  transact,
} from "../../api/extension.ts";
import { LakeError } from "../../api/index.ts";
import type { DroppedFields } from "../model/dropped-fields.ts";
import { badRecord, isRow, type Position, partitionKey, type SinkRecord } from "../model/record.ts";
import { perSchema, type Schema } from "../model/schema.ts";
import { spareColumnsFor } from "../model/spare-columns.ts";
import { type AssignedPartition, outdated, type TargetContext, unsafeToResume } from "../model/target.ts";
import { AppendedRows } from "./appended-rows.ts";
import { checkWritable } from "./check-writable.ts";
import { commitUnlessHeld, leaseName, leasesIn, RELEASED } from "./compaction-lease.ts";
import { isExtension, refuseReserved } from "./evolve-fields.ts";
import type { KeyIndex } from "./key-index.ts";
import { KeyedChanges, KeyFault } from "./keyed-changes.ts";
import type { PendingRows, TableShape } from "./pending-rows.ts";
import { countColumns, planEvolution } from "./plan-evolution.ts";
import { numberSlotAt, structStore } from "./row-converter.ts";
import type { LakeSettings, TableSettings } from "./settings.ts";
import { Mode, SinkMarks } from "./sink-marks.ts";
import { type StateId, StoredOffsets } from "./stored-offsets.ts";
import type { Warehouse } from "./warehouse.ts";

export interface Lake {
  readonly settings: LakeSettings;
  readonly context: TargetContext;
  readonly warehouse: Warehouse;
  readonly index: KeyIndex;
}

/** The writer of a table's newest state, to which this moves the handle. */
export async function newestWriter(handle: OpenTable): Promise<TableWriter> {
  await handle.refresh();
  const { source, context } = OpenTable.targetOf(handle);
  return source.snapshot.writer!(context);
}

/** One table, for the length of one assignment. */
export class LakeTable {
  readonly own: TableSettings;
  readonly #lake: Lake;
  readonly #partitions: readonly AssignedPartition[];
  readonly #dropped: DroppedFields;
  /** By `partitionKey`: what the table held when we last read or wrote it. A commit requires that it still does. */
  readonly #expected = new Map<string, number | undefined>();
  /** The partitions that have records among the pending rows. */
  readonly #touched = new Set<string>();
  #refused = new WeakMap<Schema, unknown>();
  #seen = new WeakSet<Schema>();
  #open: { readonly handle: OpenTable; writer: TableWriter; shape: TableShape } | undefined;
  #pending:
    | { readonly rows: PendingRows; readonly transaction: Transaction; readonly abort: AbortController }
    | undefined;
  /** The last state that is known to have all the rows that its offsets stand for. */
  #sound: StateId | undefined;
  readonly #keys: { mode: number } = { mode: Mode.upserts };

  constructor(lake: Lake, name: string, partitions: readonly AssignedPartition[], dropped: DroppedFields) {
    this.own = lake.settings.of(name);
    this.#lake = lake;
    this.#partitions = partitions;
    this.#dropped = dropped;
  }

  get exists(): boolean {
    return this.#open !== undefined;
  }

  get bytes(): number {
    return this.#pending?.rows.bytes ?? 0;
  }

  storedOffset(key: string): number | undefined {
    return this.#expected.get(key);
  }

  #offsetsIn(writer: TableWriter): StoredOffsets {
    return new StoredOffsets(writer, this.#lake.context.name, this.own.branch);
  }

  #marksIn(writer: TableWriter): SinkMarks {
    return new SinkMarks(writer, this.own, this.#lake.context);
  }

  async #checkHistory(handle: OpenTable, writer: TableWriter): Promise<void> {
    const { store } = OpenTable.targetOf(handle).context;
    await this.#offsetsIn(writer).checkHistory(this.#lake.context.topics(), store, this.own.name, this.#sound);
    this.#sound = { snapshotId: writer.snapshot.snapshotId, version: writer.snapshot.version };
  }

  /** Reads the table and its offsets, if it exists. */
  async open(): Promise<void> {
    const { warehouse, context } = this.#lake;
    const handle = await warehouse.openBranch(this.own);
    if (!handle) return;
    const writer = await newestWriter(handle);
    checkWritable(writer, this.own);
    this.#open = { handle, writer, shape: this.#shapeOf(writer) };
    await this.#marksIn(writer).refuseUndecided(handle);
    this.#keys.mode = Math.max(Mode.upserts, this.#marksIn(writer).mode ?? 0);
    if (!context.tracksOffsets) return;
    const offsets = this.#offsetsIn(writer);
    offsets.checkTopics(this.#partitions);
    await this.#checkHistory(handle, writer);
    for (const partition of this.#partitions) this.#expected.set(partitionKey(partition), offsets.of(partition));
    const isUnknown =
      this.#partitions.some(({ groupOffset }) => groupOffset === undefined) &&
      !context.topics().some((topic) => offsets.has(topic));
    if (isUnknown && (await handle.scan({ limit: 1 }).count()) > 0n)
      throw unsafeToResume(
        `${this.own.name} has rows, but neither it nor the consumer group says which offsets they came from`,
      );
  }

  #shapeOf(writer: TableWriter): TableShape {
    const { fields } = writer.snapshot.scope;
    // They shape this sink's files, and are never committed.
    const tuned = Object.entries(this.#lake.settings.writeProperties).reduce(
      (base, [setProperty, to]) => base.alter({ setProperty, to }).writer,
      writer,
    );
    const rowStore = perSchema((schema) => {
      if (this.#refused.has(schema)) throw this.#refused.get(schema);
      if (schema.type !== "struct") throw badRecord(`a row needs a record with fields, not one of type ${schema.type}`);
      return structStore(schema.fields, fields, [], this.#dropped.note);
    });
    const others = fields.filter(({ name }) => !this.own.isKeyed || !this.own.idColumns.includes(name));
    const withSpares = this.#lake.settings.evolves ? spareColumnsFor((path) => numberSlotAt(others, path)) : undefined;
    return { fields, identifierKeys: writer.identifierKeys, layout: tuned.layout(false), withSpares, rowStore };
  }

  #checkShape(writer: TableWriter): void {
    if (!isExtension(this.#open!.shape.fields, writer.snapshot.scope.fields))
      throw outdated(`the columns of ${this.own.name} have been changed meanwhile`);
  }

  async #moveTo(writer: TableWriter): Promise<void> {
    const open = this.#open!;
    const hasChanged = describeFields(writer.snapshot.scope.fields) !== describeFields(open.shape.fields);
    if (this.#pending) this.#checkShape(writer);
    if (hasChanged && !isExtension(open.shape.fields, writer.snapshot.scope.fields))
      [this.#seen, this.#refused] = [new WeakSet(), new WeakMap()];
    open.writer = writer;
    if (!hasChanged && this.#pending) return;
    open.shape = this.#shapeOf(writer);
    await this.#pending?.rows.reshape(open.shape, this.#pending.transaction);
  }

  #plan(writer: TableWriter | undefined, schemas: Iterable<Schema>, refused = this.#refused): readonly Field[] {
    const { settings, context, warehouse } = this.#lake;
    const rules = {
      types: writer?.types ?? warehouse.types,
      hasTimes: settings.format === "iceberg",
      mayRequire: !writer && !settings.forcesOptional,
      maxColumns: context.maxColumns,
      validate: (fields: readonly Field[]) => (writer ? writer.withFields(fields) : refuseReserved(fields)),
    };
    return planEvolution(writer?.snapshot.scope.fields ?? [], schemas, rules, refused);
  }

  /** Makes the table, or gives it what these schemas need in a commit of its own: files carry only committed ids. */
  async #follow(schemas: ReadonlySet<Schema>): Promise<void> {
    const { settings, context, warehouse } = this.#lake;
    const { name } = this.own;
    const first = this.#open || !settings.creates ? [] : this.#plan(undefined, schemas);
    if (first.length > 0) {
      await warehouse.create(this.own, first);
      await this.open();
      if (!this.#open) throw outdated(`${name} was made, and is not there now`);
      context.log.info("a table was made", { table: name });
    }
    if (!this.#open && !settings.creates && settings.listed.length > 0) throw this.missing();
    if (!this.#open) return;
    const { handle, writer, shape } = this.#open;
    const refused = new WeakMap<Schema, unknown>();
    if (
      this.#plan(writer, schemas, refused) === writer.snapshot.scope.fields &&
      ![...schemas].some((schema) => refused.has(schema))
    )
      return;
    let added = 0;
    const propose = (base: TableWriter): { writer: TableWriter } => {
      const fields = this.#plan(base, schemas);
      added = countColumns(fields) - countColumns(base.snapshot.scope.fields);
      return { writer: base.withFields(fields) };
    };
    const result = settings.evolves
      ? await transact(OpenTable.targetOf(handle), "alter", {}, (transaction) => transaction.commit(propose))
      : undefined;
    await this.#moveTo(await newestWriter(handle));
    if (!result?.committed) return;
    context.count("columns_added", name, added);
    context.log.info("a table's schema was evolved", {
      table: name,
      added,
      columns: this.#open.shape.fields.slice(shape.fields.length).map((field) => field.name),
    });
  }

  async #begin(): Promise<PendingRows> {
    const { settings, context, index } = this.#lake;
    const { name, isKeyed, idColumns } = this.own;
    const { handle, shape } = this.#open!;
    const rows = isKeyed
      ? new KeyedChanges(shape, {
          name,
          idColumns,
          index,
          unavailable: settings.unavailable,
          keys: this.#keys,
          otherTopic: (topic) => this.#marksIn(this.#open!.writer).otherTopic(topic, settings),
          onDropped: this.#dropped.note,
        })
      : new AppendedRows(shape);
    const [abort, resources] = [
      new AbortController(),
      await resourcesFor({ memory: Math.max(context.bufferBytes, 2 ** 24) }),
    ];
    this.#pending = {
      rows,
      abort,
      transaction: new Transaction(OpenTable.targetOf(handle), rows.operation, {}, resources, abort.signal),
    };
    return rows;
  }

  #isStored(record: SinkRecord): boolean {
    return isRow(record) && (record.change !== "delete" || !this.own.isKeyed);
  }

  /** Follows the schemas that are new among these records. */
  async #prepare(runs: ReadonlyMap<string, readonly SinkRecord[]>): Promise<void> {
    const schemas = new Set<Schema>();
    let last: Schema | undefined;
    for (const [key, records] of runs) {
      const stored = this.#expected.get(key) ?? 0;
      for (const record of records) {
        if (record.valueSchema === last || record.message.offset < stored || !this.#isStored(record)) continue;
        last = record.valueSchema;
        if (last.type === "struct" && !this.#seen.has(last)) schemas.add(last);
      }
    }
    if (schemas.size > 0) await this.#follow(schemas);
    for (const schema of this.#open ? schemas : []) this.#seen.add(schema);
  }

  /** Each run is from one partition. */
  async write(given: ReadonlyMap<string, readonly SinkRecord[]>): Promise<void> {
    const { context } = this.#lake;
    await this.#prepare(given);
    const withSpares = this.#open?.shape.withSpares;
    const runs = withSpares ? new Map(Array.from(given, ([key, records]) => [key, records.map(withSpares)])) : given;
    if (withSpares) await this.#prepare(runs);
    const rows = this.#open && (this.#pending?.rows ?? (await this.#begin()));
    for (const [key, records] of runs) {
      const stored = this.#expected.get(key) ?? 0;
      let added = 0;
      for (const record of records) {
        if (record.message.offset < stored) continue;
        try {
          if (!rows && this.#isStored(record))
            throw this.#refused.get(record.valueSchema) ?? badRecord(this.missing().message);
          if (rows?.add(record)) added++;
          else context.count("records_skipped", this.own.name, 1);
        } catch (error) {
          if (error instanceof KeyFault) throw error;
          context.reject(record.message, error);
        }
      }
      if (added > 0) this.#touched.add(key);
    }
    await rows?.settle(this.#pending!.transaction);
  }

  missing(): LakeError {
    const { format, creates } = this.#lake.settings;
    const remedy = creates
      ? "the record has no field to make it from"
      : `create it, or set ${format}.tables.auto-create-enabled=true`;
    return new LakeError("not-found", `there is no table ${this.own.name}; ${remedy}`);
  }

  /**
   * Commits the pending rows together with the offsets that they end at, unless another process has stored any. Gives the
   * milliseconds that the successful attempt took, in which any other commit would have failed it. The process that
   * `keeps` the tables is not compacting now, so to it a lease of its own sink is a dead process's.
   */
  async flush(all: readonly (AssignedPartition & Position)[], keeps: boolean): Promise<number> {
    const { context, settings } = this.#lake;
    if (!this.#pending || this.#touched.size === 0) {
      await this.#discard();
      return 0;
    }
    const { rows, transaction } = this.#pending;
    const { handle } = this.#open!;
    const positions = all.filter((position) => context.tracksOffsets && this.#touched.has(partitionKey(position)));
    const stale = keeps ? leaseName(context.name, this.own.branch) : undefined;
    const isHeld = (writer: TableWriter): boolean =>
      this.own.isKeyed && leasesIn(writer, this.own.branch).some((name) => name !== stale) && !context.isInterrupted();
    let attemptedAt = 0;
    const propose = async (writer: TableWriter): Promise<Proposal> => {
      attemptedAt = performance.now();
      const offsets = this.#offsetsIn(writer);
      const moved = positions.find((position) => offsets.of(position) !== this.#expected.get(partitionKey(position)));
      if (moved) throw outdated(`another process has stored ${partitionKey(moved)} in ${this.own.name}`);
      if (context.tracksOffsets) await this.#checkHistory(handle, writer);
      this.#checkShape(writer);
      const other = rows.truncatedBy && this.#marksIn(writer).otherTopic(rows.truncatedBy, settings);
      if (other) throw outdated(`another process has stored ${other} in ${this.own.name}, which was to be truncated`);
      const marks = new Map([...offsets.marksFor(positions), ...this.#marksIn(writer).marksFor(this.#keys.mode)]);
      if (stale && leasesIn(writer, this.own.branch).includes(stale)) marks.set(stale, RELEASED);
      return { ...(await rows.propose(transaction, writer)), writer, marks };
    };
    const result = await commitUnlessHeld(transaction, isHeld, propose);
    const attemptMs = performance.now() - attemptedAt;
    this.#sound = result;
    for (const position of positions) this.#expected.set(partitionKey(position), position.offset);
    context.count("rows_written", this.own.name, result.rowsAdded);
    context.count("rows_deleted", this.own.name, result.rowsDeleted);
    await this.#discard();
    const target = OpenTable.targetOf(handle);
    await this.#moveTo(await target.source.snapshot.writer!(target.context));
    return attemptMs;
  }

  async #discard(): Promise<void> {
    const pending = this.#pending;
    this.#pending = undefined;
    this.#touched.clear();
    pending?.abort.abort();
    await pending?.rows.close();
    await pending?.transaction.close();
  }

  async close(): Promise<void> {
    await this.#discard();
    await this.#open?.handle.close();
  }
}
