import type { Config } from "../config/config.ts";
import { type DatePattern, parseDatePattern } from "../model/date-pattern.ts";
import { pairsOf } from "../transform/transform.ts";
import { type Endpoint, readEndpoint } from "./endpoint.ts";

export interface TableName {
  readonly database: string;
  readonly table: string;
}

/** ClickHouse's own settings, as they are sent with a query. */
export type Settings = Readonly<Record<string, string>>;

/** The keys of ClickHouse's connector. */
export interface ClickHouseSettings {
  /** Absent for the embedded engine. */
  readonly endpoint: Endpoint | undefined;
  readonly database: string;
  route(topic: string): TableName;
  readonly skipsMissingTables: boolean;
  readonly evolves: boolean;
  readonly structsAsJson: boolean;
  readonly refreshRetries: number;
  readonly cluster: string | undefined;
  /** With `exactlyOnce=true`, ranges are claimed in ClickHouse, and every table must deduplicate. */
  readonly isExactlyOnce: boolean;
  /** With `exactlyOnce=false`, an insert whose fate is not known is simply sent again. */
  readonly mayRepeat: boolean;
  /** Whether `forInserts` lets a table deduplicate. */
  readonly keepsTokens: boolean;
  readonly state: { readonly path: string; readonly connectorTable: string; readonly cluster: string | undefined };
  readonly flushRows: number;
  readonly flushMs: number;
  /** With one, each value is a line in that format, and is passed on as it is. */
  readonly textFormat: string | undefined;
  readonly datePatterns: ReadonlyMap<string, DatePattern>;
  readonly unwrapsDebezium: boolean;
  readonly forInserts: Settings;
}

const TEXT_FORMATS = { none: undefined, csv: "CSV", tsv: "TSV", json: "JSONEachRow" };

function routerOf(config: Config, database: string): ClickHouseSettings["route"] {
  const tables = new Map(pairsOf(config, "topic2TableMap", "="));
  const [splits, mark] = [config.boolean("enableDbTopicSplit", false), config.string("dbTopicSplitChar")];
  if (splits && !mark) config.fail("dbTopicSplitChar", "is required with enableDbTopicSplit");
  return (topic) => {
    const parts = splits ? topic.split(mark!) : [];
    const [own, rest] = parts.length === 2 ? (parts as [string, string]) : [database, topic];
    return { database: own, table: tables.get(topic) ?? tables.get(rest) ?? rest };
  };
}

function datePatternsOf(config: Config): Map<string, DatePattern> {
  const entries = config
    .string("dateTimeFormats", "")
    .split(";")
    .filter((entry) => entry.trim());
  return new Map(
    entries.map((entry) => {
      const [, column, text] =
        /^\s*([^=]+?)\s*=\s*(.+?)\s*$/.exec(entry) ??
        config.fail("dateTimeFormats", "must be like column=yyyy-MM-dd;other=...");
      return [
        column!,
        parseDatePattern(text!) ??
          config.fail("dateTimeFormats", `has a pattern for ${column} with a letter that is not supported`),
      ];
    }),
  );
}

export function readSettings(config: Config): ClickHouseSettings {
  const database = config.string("database", "default");
  const isExactlyOnce = config.boolean("exactlyOnce", false);
  const endpoint = config.string("embedded.path") === undefined ? readEndpoint(config) : undefined;
  const forInserts: Settings = {
    async_insert: "0",
    input_format_skip_unknown_fields: "1",
    ...endpoint?.settings,
    ...Object.fromEntries(pairsOf(config, "clickhouseSettings", "=")),
  };
  const isOff = (name: string): boolean => /^(0|false|disable)$/i.test(forInserts[name] ?? "");
  const keepsTokens = isOff("async_insert") && !isOff("insert_deduplicate") && !isOff("deduplicate_insert");
  if (isExactlyOnce && !keepsTokens)
    config.fail("clickhouseSettings", "must leave inserts synchronous and deduplicated for exactlyOnce");
  const format = TEXT_FORMATS[config.choice("insertFormat", ["none", "csv", "tsv", "json"], "none")];
  const isCustom = config.boolean("customInsertFormat", false);
  if (isCustom && !format) config.fail("insertFormat", "must be CSV, TSV or JSON with customInsertFormat");
  config.ignore(["client_version"], "there is no Java driver");
  config.ignore(["retryCount"], "errors.retry.timeout bounds the retries");
  config.ignore(["tableRefreshInterval"], "a table is read again before each insert");
  config.ignore(
    ["bypassRowBinary", "bypassSchemaValidation", "bypassFieldCleanup"],
    "rows are always checked, and sent in binary",
  );
  config.ignore(["tolerateStateMismatch"], "reading starts from the stored state, so the two cannot disagree");
  config.ignore(["ignorePartitionsWhenBatching"], "partitions share an insert only where no token could guard it");
  config.ignore(["reportInsertedOffsets"], "only inserted offsets are ever committed");
  return {
    endpoint,
    database,
    route: routerOf(config, database),
    skipsMissingTables: config.boolean("suppressTableExistenceException", false),
    evolves: config.boolean("auto.evolve", false),
    structsAsJson: config.boolean("auto.evolve.struct.to.json", false),
    refreshRetries: config.integer("auto.evolve.ddl.refresh.retries", 3),
    cluster: config.string("clusterName"),
    isExactlyOnce,
    mayRepeat: !config.boolean("exactlyOnce", true),
    keepsTokens,
    state: {
      path: config.string("zkPath", "/kafka-connect"),
      connectorTable: config.string("zkDatabase", "connect_state"),
      cluster: config.string("keeperOnCluster"),
    },
    // Above a million rows, ClickHouse would cut an insert into blocks that a replay might cut elsewhere.
    flushRows: config.integer("bufferCount", 0, 0, 500_000) || 50_000,
    flushMs: config.integer("bufferFlushTime", 0) || 1000,
    textFormat: isCustom ? format : undefined,
    datePatterns: datePatternsOf(config),
    unwrapsDebezium: config.boolean("debeziumCDCEnabled", false),
    forInserts,
  };
}
