import { concatBytes, unsupported } from "../../api/extension.ts";
import { LakeError } from "../../api/index.ts";
import { CellMisfit } from "../model/cell.ts";
import { DroppedFields } from "../model/dropped-fields.ts";
import { badRecord, type SinkRecord } from "../model/record.ts";
import type { Schema } from "../model/schema.ts";
import { fieldOf, partOf } from "../transform/transform.ts";
import { widestOf } from "./column-type.ts";
import { quoteName } from "./connection.ts";
import type { Deduplication, DeduplicationWindow } from "./deduplication.ts";
import { binaryFormat, type EncodedRows, encodeRows, type RowFormat, sortedBy, textFormat } from "./encode-rows.ts";
import { type Additions, addColumns, additionsFor, alterTable } from "./evolve.ts";
import { type FitRecord, fitterFor } from "./fit-record.ts";
import { quoteTable, type Server, type ServerColumn } from "./server.ts";
import { InsertInDoubt, mayHaveLanded, ServerError } from "./server-error.ts";
import type { TableName } from "./settings.ts";

/** Rows that are ready to be sent, as the table was when they were encoded. */
export interface Insert extends EncodedRows {
  readonly format: RowFormat;
  readonly shape: string;
}

/** Runs before each attempt at an insert, and throws if that must not be made. */
export type Guard = (mayRepeat: boolean) => Promise<void>;

/** Codes by which ClickHouse refuses a column for its name or type. */
const BAD_COLUMN = [15, 36, 43, 44, 70, 455];
const isInsertable = ({ kind }: ServerColumn): boolean => kind !== "MATERIALIZED" && kind !== "ALIAS";

export class ServerTable {
  readonly name: TableName;
  readonly label: string;
  /** Known once the table has been read, unless `exactlyOnce` is false. */
  window: DeduplicationWindow | undefined;
  readonly #server: Server;
  readonly #deduplication: Deduplication;
  readonly #dropped: DroppedFields;
  /** Columns that ClickHouse would not add, each with its reason. */
  readonly #unwanted = new Map<string, unknown>();
  /** Columns that ClickHouse would not widen. */
  readonly #fixed = new Set<string>();
  #columns: readonly ServerColumn[] = [];
  #refused: ReadonlyMap<Schema, unknown> = new Map();
  #format: { readonly key: string; readonly format: RowFormat } | undefined;
  #fitter: { readonly shape: string; readonly fit: FitRecord } | undefined;

  constructor(server: Server, deduplication: Deduplication, name: TableName) {
    this.#deduplication = deduplication;
    this.name = name;
    this.label = `${name.database}.${name.table}`;
    this.#server = server;
    this.#dropped = new DroppedFields(
      server.context,
      this.label,
      server.settings.evolves ? "add it by hand" : "set auto.evolve=true, or add it by hand",
    );
  }

  get exists(): boolean {
    return this.#columns.length > 0;
  }

  get #shape(): string {
    return JSON.stringify(this.#columns);
  }

  missing(): LakeError {
    return new LakeError(
      "not-found",
      `ClickHouse has no table ${this.label}; create it, or map the topic to another with topic2TableMap`,
    );
  }

  async refresh(): Promise<void> {
    const { settings, context } = this.#server;
    this.#columns = await this.#server.columnsOf(this.name);
    if (!this.exists || settings.mayRepeat) return;
    const [before, window] = [this.window, await this.#deduplication.windowOf(this.name)];
    const { engine, remedy } = window;
    this.window = window;
    if (remedy && settings.isExactlyOnce)
      throw unsupported(
        `exactlyOnce needs deduplication tokens, which the ${engine} table ${this.label} would ignore; ${remedy}`,
      );
    if (remedy && !before?.remedy)
      context.log.warn("a table cannot deduplicate, so a crash may repeat its last insert", {
        table: this.label,
        remedy,
      });
  }

  #fit(records: readonly SinkRecord[]): SinkRecord[] {
    const shape = this.#shape;
    if (this.#fitter?.shape !== shape)
      this.#fitter = { shape, fit: fitterFor(this.#columns, this.#server.settings.evolves) };
    return records.map(this.#fitter.fit);
  }

  /** One column that ClickHouse refuses makes only its own records bad. */
  async #add(columns: Additions["columns"]): Promise<void> {
    const { context } = this.#server;
    try {
      this.#columns = await addColumns(this.#server, this.name, columns);
    } catch (error) {
      if (!(error instanceof ServerError) || !BAD_COLUMN.includes(error.serverCode)) throw error;
      for (const [name, definition] of columns) {
        if (columns.size === 1) this.#unwanted.set(name, badRecord(`${name} cannot be added (${error.message})`));
        else await this.#add(new Map([[name, definition]]));
      }
      return;
    }
    context.count("columns_added", this.label, columns.size);
    context.log.info("columns were added", {
      table: this.label,
      columns: Array.from(columns, (pair) => pair.join(" ")),
    });
  }

  /** Reads the table again, and adds the columns that any of these records needs. */
  async prepare(runs: readonly (readonly SinkRecord[])[]): Promise<void> {
    await this.refresh();
    this.#unwanted.clear();
    // Where a field goes depends on the columns, so those that were added may call for more.
    while (this.exists && this.#server.settings.evolves) {
      const schemas = runs.reduce((found, records) => schemasOf(this.#fit(records), found), new Set<Schema>());
      const structs = [...schemas].filter((schema) => schema.type === "struct");
      const { columns, refused } = additionsFor(structs, this.#columns, this.#server, this.#unwanted);
      this.#refused = refused;
      if (columns.size === 0) return;
      await this.#add(columns);
    }
  }

  /** Only the columns that some record has are named, so that one added by hand meanwhile does no harm. */
  async #formatFor(records: readonly SinkRecord[]): Promise<RowFormat> {
    const { settings } = this.#server;
    if (settings.textFormat) return textFormat(settings.textFormat);
    const { zone, checksTypes } = await this.#server.facts();
    const names = new Set(
      [...schemasOf(records)].flatMap((schema) =>
        schema.type === "struct" ? schema.fields.map(({ name }) => name) : [],
      ),
    );
    const insertable = this.#columns.filter(isInsertable);
    const named = insertable.filter(({ name }) => names.has(name));
    const columns = named.length > 0 ? named : insertable.slice(0, 1);
    const key = JSON.stringify(columns);
    if (this.#format?.key === key) return this.#format.format;
    // Another task may widen a column while this insert is on its way, and untyped rows would then be misread.
    const isTyped = settings.evolves && checksTypes && columns.some(({ type }) => widestOf(type));
    const format = binaryFormat(columns, isTyped, (column) => ({
      column,
      serverZone: zone,
      pattern: settings.datePatterns.get(column),
      onDropped: this.#dropped.note,
    }));
    this.#format = { key, format };
    return format;
  }

  /** Widens a column that is too narrow for a value, if there is one, and tells whether to encode again. */
  async #widenFor({ misfits }: EncodedRows): Promise<boolean> {
    const { settings, context } = this.#server;
    if (misfits.length === 0 || !settings.evolves || !(await this.#server.facts()).checksTypes) return false;
    for (const { record, cause } of misfits) {
      const column = cause instanceof CellMisfit ? this.#columns.find(({ name }) => name === cause.column) : undefined;
      const wider = column && !this.#fixed.has(column.name) && widestOf(column.type);
      if (
        !wider ||
        !fieldOf(partOf(record, "value"), column.name).schema.type.startsWith(wider.includes("Int") ? "int" : "float")
      )
        continue;
      try {
        const change = `MODIFY COLUMN ${quoteName(column.name)} ${wider}`;
        this.#columns = await alterTable(this.#server, this.name, [change], (now) =>
          now.some(({ name, type }) => name === column.name && type === wider),
        );
        context.log.info("a column was widened", { table: this.label, column: column.name, type: wider });
        return true;
      } catch (error) {
        if (!(error instanceof ServerError)) throw error;
        this.#fixed.add(column.name);
        context.log.warn("a column cannot be widened", {
          table: this.label,
          column: column.name,
          cause: error.message,
        });
      }
    }
    return false;
  }

  /** Rejects the records that do not fit. */
  async encode(unfitted: readonly SinkRecord[]): Promise<Insert> {
    const { context, settings } = this.#server;
    const given = this.#fit(unfitted);
    if (!this.exists && !settings.skipsMissingTables && !context.reroutes) throw this.missing();
    if (!this.exists && settings.skipsMissingTables) context.count("records_skipped", this.label, given.length);
    const isRefused = ({ message, valueSchema }: SinkRecord): boolean => {
      const cause = this.exists ? this.#refused.get(valueSchema) : badRecord(this.missing().message);
      if (cause && (this.exists || !settings.skipsMissingTables)) context.reject(message, cause);
      return cause !== undefined;
    };
    const records = this.exists && this.#refused.size === 0 ? given : given.filter((record) => !isRefused(record));
    for (;;) {
      const format = await this.#formatFor(records);
      const rows = encodeRows(records, format);
      if (await this.#widenFor(rows)) continue;
      for (const { record, cause } of rows.misfits) context.reject(record.message, cause);
      return { ...rows, format, shape: this.#shape };
    }
  }

  /** Sends the rows from `from` up to `to`, again and again while the fault may pass. */
  async #insert(
    { format, bytes, starts }: Insert,
    token: string,
    guard: Guard,
    from: number,
    to: number,
  ): Promise<void> {
    const { connection, context, settings } = this.#server;
    const rows = bytes.subarray(starts[from], starts[to]);
    let mayRepeat = false;
    await context.retry("an insert", async () => {
      await guard(mayRepeat);
      await connection
        .insert(
          quoteTable(this.name) + format.columns,
          format.name,
          format.header.length > 0 ? concatBytes([format.header, rows]) : rows,
          { ...settings.forInserts, ...format.settings, insert_deduplication_token: token },
        )
        .catch((error) => {
          mayRepeat ||= mayHaveLanded(error);
          // A ReplacingMergeTree folds repeated rows by itself.
          const isExposed = this.window?.remedy && !this.window.engine.includes("Replacing");
          throw mayRepeat && isExposed ? new InsertInDoubt(this.label, error) : error;
        });
    });
    context.count("rows_written", this.label, to - from);
  }

  /**
   * A block with a bad value is halved until that row is alone, and one of too many partitions until each part has few
   * enough. The same rows are always cut at the same places, so each part keeps its token when it is sent again.
   */
  async send(given: Insert, token: string, guard: Guard, from = 0, to = given.records.length): Promise<void> {
    if (from === to) return;
    try {
      await this.#insert(given, token, guard, from, to);
    } catch (error) {
      if (!(error instanceof ServerError)) throw error;
      await this.refresh();
      if (this.#shape !== given.shape) return this.send(await this.encode(given.records.slice(from, to)), token, guard);
      if (error.isBadValue && to - from === 1) return this.#server.context.reject(given.records[from]!.message, error);
      if (!(error.isBadValue || error.hasTooManyPartitions) || to - from === 1) throw error;
      // Without the sort, each half of a backlog would span all the partitions again.
      const keys = this.#columns.filter(({ partitions }) => partitions).map(({ name }) => name);
      const isSorted = error.hasTooManyPartitions;
      const insert = isSorted ? { ...given, ...sortedBy(given, keys, from, to) } : given;
      const [first, end] = isSorted ? [0, to - from] : [from, to];
      const middle = (first + end) >>> 1;
      await this.send(insert, `${token}<`, guard, first, middle);
      await this.send(insert, `${token}>`, guard, middle, end);
    }
  }
}

function schemasOf(records: readonly SinkRecord[], found = new Set<Schema>()): Set<Schema> {
  let last: Schema | undefined;
  for (const { valueSchema } of records) {
    if (valueSchema !== last) found.add(valueSchema);
    last = valueSchema;
  }
  return found;
}
