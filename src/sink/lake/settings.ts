import { MIB, parseOlderThan } from "../../api/extension.ts";
import type { Config } from "../config/config.ts";
import type { TargetContext } from "../model/target.ts";

export type LakeFormat = "iceberg" | "delta";

export interface TableSettings {
  readonly name: string;
  readonly partitionBy: string;
  readonly branch: string;
  /** Whether records replace and delete rows by key. */
  readonly isKeyed: boolean;
  /** Whether it appends only because nothing says otherwise, although it has id columns or change events. */
  readonly isUndecided: boolean;
  readonly idColumns: readonly string[];
  readonly route: RegExp | undefined;
}

export interface UpkeepSettings {
  /** 0 means never. */
  readonly compactMs: number;
  readonly expireMs: number;
  readonly olderThan: string | undefined;
  readonly keepLast: number | undefined;
}

/** The keys of Apache Iceberg's connector. For Delta they are the same, under `delta.`. */
export interface LakeSettings {
  readonly format: LakeFormat;
  /** Empty if records name their tables. */
  readonly listed: readonly string[];
  of(table: string): TableSettings;
  readonly hasKeyedTables: boolean;
  readonly routeField: readonly string[] | undefined;
  readonly cdcField: readonly string[] | undefined;
  readonly creates: boolean;
  readonly evolves: boolean;
  readonly forcesOptional: boolean;
  readonly createProperties: Readonly<Record<string, string>>;
  readonly writeProperties: Readonly<Record<string, string>>;
  readonly intervalMs: number;
  readonly indexBytes: number;
  /** What Debezium sends in place of a large value that has not changed. */
  readonly unavailable: string;
  readonly upkeep: UpkeepSettings;
}

const CONTROL_KEYS = [
  "topic",
  "group-id",
  "group-id-prefix",
  "commit.timeout-ms",
  "commit.threads",
  "commit.max-consecutive-failures",
];
const TABLE_KEY = /^(.+)\.(partition-by|id-columns|commit-branch|route-regex)$/;

/** The connector writes `bucket(id, 16)` and `days(ts)`, and Spark `bucket(16, id)`. */
function partitionText(given: string): string {
  return given
    .replace(/\b(bucket|truncate)\(\s*([^,()]+?)\s*,\s*(\d+)\s*\)/gi, "$1($3, $2)")
    .replace(/\b(year|month|day|hour)s\(/gi, "$1(");
}

function upkeepOf(config: Config): UpkeepSettings {
  const olderThan = config.string("expire.older.than");
  try {
    parseOlderThan(olderThan, 0);
  } catch {
    config.fail("expire.older.than", "must be an age, such as 7d or 12h");
  }
  const [compactMs, expireMs] = [config.integer("compact.interval.ms", 0), config.integer("expire.interval.ms", 0)];
  return { compactMs, expireMs, olderThan, keepLast: config.integer("expire.keep.last", 0) || undefined };
}

export function readSettings(root: Config, format: LakeFormat, context: TargetContext): LakeSettings {
  const config = root.under(`${format}.`);
  const [tables, perTable] = [config.under("tables."), config.under("table.")];
  const listed = [...new Set(config.list("tables"))];
  if (listed.length > 0 === tables.boolean("dynamic-enabled", false))
    config.fail("tables", `or ${format}.tables.dynamic-enabled is required, but not both`);
  const cdcField = tables.string("cdc-field")?.split(".");
  const upserts =
    tables.string("upsert-mode-enabled") === undefined ? undefined : tables.boolean("upsert-mode-enabled", false);
  const of = (name: string): TableSettings => {
    const own = perTable.under(`${name}.`);
    const [ids, defaultIds] = [own.list("id-columns"), tables.list("default-id-columns")];
    const idColumns = ids.length > 0 ? ids : defaultIds;
    const branch = own.string("commit-branch", tables.string("default-commit-branch", "main"));
    if (format === "delta" && branch !== "main")
      tables.fail("default-commit-branch", "and commit-branch do not apply: Delta has no branches");
    return {
      name,
      partitionBy: partitionText(own.string("partition-by", tables.string("default-partition-by", ""))),
      branch,
      isKeyed: cdcField !== undefined || upserts === true,
      isUndecided: cdcField === undefined && upserts === undefined && (idColumns.length > 0 || context.unwrapsChanges),
      idColumns,
      route: own.pattern("route-regex"),
    };
  };
  const named = listed.length > 0 ? listed : ["", ...perTable.keys().flatMap((key) => TABLE_KEY.exec(key)?.[1] ?? [])];
  const writeProperties = tables.under("write-props.").all();
  if (!/^parquet$/i.test(writeProperties["write.format.default"] ?? "parquet"))
    tables.fail("write-props.write.format.default", "must be parquet");
  config.under("control.").ignore(CONTROL_KEYS, "offsets are committed with the data, so there is no control topic");
  config.ignore(["coordinator.transactional.prefix"], "there is no coordinator");
  tables.ignore(["schema-case-insensitive"], "a name always matches in any letter case, where that is unique");
  return {
    format,
    listed,
    of,
    hasKeyedTables: named.map(of).some(({ isKeyed }) => isKeyed),
    routeField: tables.string("route-field")?.split("."),
    cdcField,
    creates: tables.boolean("auto-create-enabled", false),
    evolves: tables.boolean("evolve-schema-enabled", false),
    forcesOptional: tables.boolean("schema-force-optional", false),
    createProperties: tables.under("auto-create-props.").all(),
    writeProperties,
    intervalMs: config.integer("control.commit.interval-ms", 300_000),
    indexBytes: root.integer("lakekit.key.index.bytes", 512 * MIB),
    unavailable: root.string("lakekit.unavailable.value.placeholder", "__debezium_unavailable_value"),
    upkeep: upkeepOf(root.under("lakekit.")),
  };
}
