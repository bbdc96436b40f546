import type { ScanReport, TableInfo } from "../api/index.ts";
import { formatBytes, formatCount, harmless } from "./messages.ts";

const SHOWN_PROPERTIES = 12;
const VALUE_CHARACTERS = 70;

function aligned(lines: readonly (readonly [string, string | false | undefined])[]): string {
  const shown = lines.filter(([, text]) => text);
  const width = Math.max(...shown.map(([label]) => label.length));
  return shown.map(([label, text]) => `${label.padEnd(width)}  ${harmless(text as string)}`).join("\n");
}

export function describeReport(report: ScanReport): string {
  const n = formatCount;
  return aligned([
    [
      "manifests",
      report.manifests > 0 &&
        `${n(report.manifests)} listed, ${n(report.manifestsSkipped)} skipped by partition summary`,
    ],
    [
      "files",
      `${n(report.files)} listed, ${n(report.filesSkippedByPartition)} skipped by partition, ` +
        `${n(report.filesSkippedByStatistics)} by statistics, ${n(report.filesOpened)} opened`,
    ],
    [
      "row groups",
      `${n(report.rowGroups)} seen, ${n(report.rowGroupsSkippedByStatistics)} skipped by statistics, ` +
        `${n(report.rowGroupsSkippedByBloomFilter)} by bloom filter, ${n(report.rowGroupsSkippedByDictionary)} by dictionary`,
    ],
    ["pages", `${n(report.pagesRead)} read, ${n(report.rowsSkippedByPageIndex, "row")} skipped by page index`],
    ["rows", `${n(report.rowsScanned)} scanned, ${n(report.rowsDeleted)} deleted, ${n(report.rowsReturned)} returned`],
    [
      "bytes read",
      `${n(report.metadataBytesRead)} of metadata, ${n(report.dataBytesRead)} of data (${formatBytes(report.dataBytesRead)})`,
    ],
  ]);
}

export function describeInfo(info: TableInfo): string {
  const { format, formatVersion, storedRows, filesWithDeletes } = info;
  const properties = Object.entries(info.properties).map(([key, value]) => {
    return `${key} = ${value.length > VALUE_CHARACTERS ? `${value.slice(0, VALUE_CHARACTERS)}…` : value}`;
  });
  const more = properties.length - SHOWN_PROPERTIES;
  const shown = [
    ...properties.slice(0, SHOWN_PROPERTIES),
    ...(more > 0 ? [`and ${more} more; --format jsonl gives them all`] : []),
  ];
  return aligned([
    ["format", `${format}${formatVersion ? ` (${format === "iceberg" ? "version " : ""}${formatVersion})` : ""}`],
    ["location", info.location],
    ["snapshot", format === "iceberg" && String(info.snapshotId ?? "none yet")],
    ["version", info.version?.toString()],
    ["columns", formatCount(info.columns)],
    ["partitioned by", info.partitionBy.join(", ")],
    ["features", info.features.join(", ")],
    [
      "data files",
      `${formatCount(info.dataFiles)} (${formatBytes(info.dataBytes)})${filesWithDeletes ? `, ${formatCount(filesWithDeletes)} with deletes` : ""}`,
    ],
    [
      "rows",
      storedRows !== undefined &&
        `${formatCount(storedRows)}${filesWithDeletes ? " before deletes; `lakekit count` gives the live rows" : ""}`,
    ],
    ...Object.entries(info.txnVersions)
      .slice(0, SHOWN_PROPERTIES)
      .map(([name, version], at) => [at === 0 ? "txn versions" : "", `${name} = ${version}`] as const),
    ["advice", info.wantsCompaction && `run \`lakekit compact\`: ${info.wantsCompaction}`],
    ...shown.map((text, at) => [at === 0 ? "properties" : "", text] as const),
  ]);
}

/** Longs are written with all their digits. */
function toJson(value: unknown): string {
  if (typeof value === "bigint") return String(value);
  if (typeof value !== "object" || value === null || Array.isArray(value)) return JSON.stringify(value ?? null);
  return `{${Object.entries(value)
    .map(([key, item]) => `${JSON.stringify(key)}:${toJson(item)}`)
    .join()}}`;
}

export function infoAsJson(info: TableInfo): string {
  const snakeCase = (name: string): string => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  return toJson(Object.fromEntries(Object.entries(info).map(([name, value]) => [snakeCase(name), value])));
}
