import { invalidArgument } from "../../../table/scan-options.ts";
import { ROW_ID_COLUMN, ROW_VERSION_COLUMN } from "../definition.ts";

export const MAPPING_MODE = "delta.columnMapping.mode";
export const MAX_COLUMN_ID = "delta.columnMapping.maxColumnId";
export const STATS_COLUMNS = "delta.dataSkippingStatsColumns";
export const CONSTRAINT_PREFIX = "delta.constraints.";
export const FEATURE_PREFIX = "delta.feature.";
export const TIMESTAMPS_FROM_VERSION = "delta.inCommitTimestampEnablementVersion";
export const TIMESTAMPS_FROM_TIME = "delta.inCommitTimestampEnablementTimestamp";
export const PROTECTED_BEFORE = "delta.requireCheckpointProtectionBeforeVersion";
export const SYMLINK_MANIFESTS = "delta.compatibility.symlinkFormatManifest.enabled";

const UNIT_MILLISECONDS = {
  week: 604_800_000,
  day: 86_400_000,
  hour: 3_600_000,
  minute: 60_000,
  second: 1000,
  millisecond: 1,
};
const DURATION = /^(interval)?(\s*\d+\s+(week|day|hour|minute|second|millisecond)s?)+$/i;
const SIZE = /^([1-9]\d{0,14})(?:([kmgt])?b?)$/i;
const BOOLEAN = [/^(true|false)$/i, "true or false"] as const;
const INTERVAL = [DURATION, "a duration such as interval 7 days"] as const;

/** What each property that changes how a table is written may be. */
const VALUES = new Map<string, readonly [RegExp, string]>([
  ...[
    "appendOnly",
    "enableChangeDataFeed",
    "enableDeletionVectors",
    "enableExpiredLogCleanup",
    "enableInCommitTimestamps",
    "enableRowTracking",
    "enableTypeWidening",
    "enableVariantShredding",
    "checkpoint.writeStatsAsJson",
    "checkpoint.writeStatsAsStruct",
  ].map((name) => [`delta.${name}`, BOOLEAN] as const),
  [SYMLINK_MANIFESTS, [/^false$/i, "false, since lakekit does not write symlink manifests"]],
  [MAPPING_MODE, [/^(none|name|id)$/, "none, name or id"]],
  ["delta.checkpointInterval", [/^[1-9]\d{0,8}$/, "a positive whole number"]],
  ["delta.checkpointPolicy", [/^(classic|v2)$/, "classic or v2"]],
  ["delta.dataSkippingNumIndexedCols", [/^(-1|\d{1,9})$/, "a whole number, or -1 for all"]],
  [STATS_COLUMNS, [/./, "columns, separated by commas"]],
  ["delta.deletedFileRetentionDuration", INTERVAL],
  ["delta.logRetentionDuration", INTERVAL],
  [
    "delta.parquet.compression.codec",
    [/^(zstd|snappy|gzip|uncompressed|none)$/i, "zstd, snappy, gzip or uncompressed"],
  ],
  ["delta.targetFileSize", [SIZE, "a size such as 128mb"]],
]);
const INTERNAL = [
  MAX_COLUMN_ID,
  ROW_ID_COLUMN,
  ROW_VERSION_COLUMN,
  TIMESTAMPS_FROM_VERSION,
  TIMESTAMPS_FROM_TIME,
  PROTECTED_BEFORE,
];
/** Other engines act on these, in ways that lakekit would not. */
const FOREIGN =
  /^delta\.(enable|universalFormat|coordinatedCommits|redirect|rowTrackingSuspended|min(Reader|Writer)Version)/i;

/** The name as Delta spells it. `value` is absent if the property is being removed. */
export function checkProperty(given: string, value: string | undefined): string {
  const name = [...VALUES.keys(), ...INTERNAL].find((known) => known.toLowerCase() === given.toLowerCase()) ?? given;
  if (INTERNAL.includes(name)) throw invalidArgument(`the property ${name} is kept by the table itself`);
  if (value === undefined) return name;
  const [pattern, expected] = VALUES.get(name) ?? [];
  if (pattern && !pattern.test(value)) throw invalidArgument(`the property ${name} must be ${expected}`);
  if (!pattern && FOREIGN.test(name)) throw invalidArgument(`lakekit cannot set the property ${name}`);
  return name.toLowerCase().startsWith(CONSTRAINT_PREFIX) ? name.toLowerCase() : name;
}

function durationOf(properties: ReadonlyMap<string, string>, name: string, otherwise: string): number {
  const text = (properties.get(name) ?? otherwise).trim();
  if (!DURATION.test(text)) throw invalidArgument(`the table's property ${name} must be ${INTERVAL[1]}`);
  return [...text.toLowerCase().matchAll(/(\d+)\s+(week|day|hour|minute|second|millisecond)/g)].reduce(
    (total, [, count, unit]) => total + Number(count) * UNIT_MILLISECONDS[unit as keyof typeof UNIT_MILLISECONDS],
    0,
  );
}

/** In milliseconds, how long a removed file is kept. */
export function fileRetentionOf(properties: ReadonlyMap<string, string>): number {
  return durationOf(properties, "delta.deletedFileRetentionDuration", "1 week");
}

export function logRetentionOf(properties: ReadonlyMap<string, string>): number {
  return durationOf(properties, "delta.logRetentionDuration", "30 days");
}

export function targetFileBytesOf(properties: ReadonlyMap<string, string>): number | undefined {
  const [, count, unit = " "] = SIZE.exec(properties.get("delta.targetFileSize") ?? "") ?? [];
  return count ? Number(count) * 1024 ** " kmgt".indexOf(unit.toLowerCase()) : undefined;
}
