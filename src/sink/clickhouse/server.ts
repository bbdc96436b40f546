import type { TargetContext } from "../model/target.ts";
import { type Connection, quoteName, quoteText } from "./connection.ts";
import type { ClickHouseSettings, Settings, TableName } from "./settings.ts";

export interface ServerColumn {
  readonly name: string;
  readonly type: string;
  /** Such as `DEFAULT` or `MATERIALIZED`. */
  readonly kind: string;
  /** Whether the table's partitions are made from it. */
  readonly partitions: number;
}

export interface ServerFacts {
  readonly zone: string;
  /** Whether it has `TYPED_FORMAT`. */
  readonly checksTypes: boolean;
}

/** RowBinaryWithDefaults behind a header of names and types, which the server checks. */
export const TYPED_FORMAT = "RowBinaryWithNamesAndTypesAndDefaults";

export const quoteTable = ({ database, table }: TableName): string => `${quoteName(database)}.${quoteName(table)}`;
export const onCluster = (cluster: string | undefined): string => (cluster ? ` ON CLUSTER ${quoteName(cluster)}` : "");
export const isTable = ({ database, table }: TableName, column = "table"): string =>
  `database = ${quoteText(database)} AND ${column} = ${quoteText(table)}`;

/** What the sink asks of ClickHouse, with retries. */
export class Server {
  readonly connection: Connection;
  readonly settings: ClickHouseSettings;
  readonly context: TargetContext;
  #facts: ServerFacts | undefined;

  constructor(connection: Connection, settings: ClickHouseSettings, context: TargetContext) {
    this.connection = connection;
    this.settings = settings;
    this.context = context;
  }

  rows<Row>(select: string): Promise<Row[]> {
    return this.context.retry("a query to ClickHouse", () => this.connection.rows<Row>(select));
  }

  run(statement: string, settings?: Settings): Promise<void> {
    return this.context.retry("a statement to ClickHouse", () => this.connection.run(statement, settings));
  }

  /** The first call is part of the start, which has its own retries. */
  async facts(): Promise<ServerFacts> {
    if (this.#facts) return this.#facts;
    const formats = `SELECT count() FROM system.formats WHERE name = ${quoteText(TYPED_FORMAT)}`;
    const [row] = await this.connection.rows<{ zone: string; typed: number }>(
      `SELECT timezone() AS zone, (${formats}) > 0 AS typed`,
    );
    this.#facts = { zone: row!.zone, checksTypes: Boolean(row!.typed) };
    return this.#facts;
  }

  /** None if there is no such table. */
  columnsOf(name: TableName): Promise<ServerColumn[]> {
    return this.rows(
      `SELECT name, type, default_kind AS kind, is_in_partition_key AS partitions FROM system.columns WHERE ${isTable(name)} ORDER BY position`,
    );
  }

  async engineOf(name: TableName): Promise<{ engine: string; definition: string } | undefined> {
    const select = `SELECT engine, engine_full AS definition FROM system.tables WHERE ${isTable(name, "name")}`;
    return (await this.rows<{ engine: string; definition: string }>(select))[0];
  }
}
