// The table properties that writes honour, with Iceberg's defaults.
import { LakeError } from "../../../base/lake-error.ts";
import { MIB } from "../../../base/limits.ts";
import { isAbsolute, joinPath } from "../../../storage/location.ts";
import type { TableMetadata } from "../metadata.ts";

type Properties = ReadonlyMap<string, string>;

const NUMBERS = {
  "write.target-file-size-bytes": 512 * MIB,
  "write.parquet.row-group-size-bytes": 128 * MIB,
  "write.parquet.page-size-bytes": undefined,
  "write.parquet.page-row-limit": undefined,
  "write.parquet.dict-size-bytes": undefined,
  "write.parquet.compression-level": undefined,
  "write.parquet.bloom-filter-max-bytes": MIB,
  "write.metadata.previous-versions-max": 100,
  "write.metadata.metrics.max-inferred-column-defaults": 100,
  "commit.retry.num-retries": undefined,
  "commit.manifest.target-size-bytes": 8 * MIB,
  "commit.manifest.min-count-to-merge": 100,
  "history.expire.max-snapshot-age-ms": 5 * 86_400_000,
  "history.expire.min-snapshots-to-keep": 1,
  "history.expire.max-ref-age-ms": Number.POSITIVE_INFINITY,
};

const MODES = ["copy-on-write", "merge-on-read"] as const;
/** The first is the default. */
const CHOICES = {
  "write.delete.mode": MODES,
  "write.update.mode": MODES,
  "write.merge.mode": MODES,
  "write.parquet.compression-codec": ["zstd", "snappy", "gzip", "uncompressed", "brotli", "lz4", "lz4_raw"],
  "write.metadata.compression-codec": ["none", "gzip"],
  "write.metadata.delete-after-commit.enabled": ["false", "true"],
  "commit.manifest-merge.enabled": ["true", "false"],
  "gc.enabled": ["true", "false"],
} as const;

const [DATA_PATH, METADATA_PATH] = ["write.data.path", "write.metadata.path"];
export const METRICS_DEFAULT = "write.metadata.metrics.default";
export const METRICS_COLUMN = "write.metadata.metrics.column.";
export const [BLOOM_ENABLED, BLOOM_SHARE] = [
  "write.parquet.bloom-filter-enabled.column.",
  "write.parquet.bloom-filter-fpp.column.",
];
/** Other engines take these for the table's state, not for properties. */
const RESERVED = [
  "format-version",
  "uuid",
  "snapshot-count",
  "current-schema",
  "default-partition-spec",
  "default-sort-order",
];

function wrong(name: string, value: string, expected: string): LakeError {
  return new LakeError("invalid-argument", `the table property ${name} must be ${expected}, not ${value}`);
}

export function numberProperty<Name extends keyof typeof NUMBERS>(
  properties: Properties,
  name: Name,
): number | (typeof NUMBERS)[Name] {
  const text = properties.get(name);
  if (text === undefined) return NUMBERS[name];
  const least = name.endsWith("level") ? Number.NEGATIVE_INFINITY : Number(/-(bytes|limit)$/.test(name));
  if (!/^-?\d{1,19}$/.test(text.trim()) || Number(text) < least)
    throw wrong(name, text, least > 0 ? "a positive whole number" : "a whole number");
  return Number(text);
}

export function choiceProperty<Name extends keyof typeof CHOICES>(
  properties: Properties,
  name: Name,
): (typeof CHOICES)[Name][number] {
  const choices: readonly string[] = CHOICES[name];
  const text = properties.get(name)?.trim().toLowerCase() ?? choices[0]!;
  if (!choices.includes(text)) throw wrong(name, text, `one of ${choices.join(", ")}`);
  return text as (typeof CHOICES)[Name][number];
}

/** How many characters or bytes of a bound are kept: 0 for counts alone, and `undefined` for no metrics at all. */
export function parseMetricsMode(name: string, text: string): number | undefined {
  const mode = text.trim().toLowerCase();
  const length = /^truncate\(([1-9]\d{0,8})\)$/.exec(mode)?.[1];
  if (length) return Number(length);
  if (mode === "none") return undefined;
  if (mode === "counts" || mode === "full") return mode === "full" ? Number.POSITIVE_INFINITY : 0;
  throw wrong(name, text, "none, counts, truncate(N) or full");
}

export function parseShare(name: string, text: string): number {
  if (Number(text) > 0 && Number(text) < 1) return Number(text);
  throw wrong(name, text, "a number between 0 and 1");
}

/** Refuses a value that would make every later write fail. */
export function checkProperty(name: string, value: string): void {
  if (name === "" || RESERVED.includes(name) || name.startsWith("current-snapshot-"))
    throw new LakeError(
      "invalid-argument",
      `"${name}" cannot be a table property${name === RESERVED[0] ? "; give the format version by itself" : ""}`,
    );
  const alone = new Map([[name, value]]);
  if (Object.hasOwn(NUMBERS, name)) numberProperty(alone, name as keyof typeof NUMBERS);
  if (Object.hasOwn(CHOICES, name)) choiceProperty(alone, name as keyof typeof CHOICES);
  if (name === METRICS_DEFAULT || name.startsWith(METRICS_COLUMN)) parseMetricsMode(name, value);
  if (name.startsWith(BLOOM_SHARE)) parseShare(name, value);
  if (name === DATA_PATH || name === METADATA_PATH) folderProperty({ properties: alone, location: "" }, name);
}

/** A relative path counts from the table's location, and never from the working folder. */
function folderProperty(
  { properties, location }: Pick<TableMetadata, "properties" | "location">,
  name: string,
): string | undefined {
  const path = properties.get(name);
  if (path === undefined || isAbsolute(path)) return path;
  const names = path.split("/").filter((part) => part !== "" && part !== ".");
  if (names.length === 0 || names.includes(".."))
    throw wrong(name, path, "an absolute location, or a folder inside the table's");
  return joinPath(location, names.join("/"));
}

export function dataFolderOf(metadata: TableMetadata): string {
  return folderProperty(metadata, DATA_PATH) ?? joinPath(metadata.location, "data");
}

export function metadataFolderOf(metadata: TableMetadata): string {
  return folderProperty(metadata, METADATA_PATH) ?? joinPath(metadata.location, "metadata");
}
