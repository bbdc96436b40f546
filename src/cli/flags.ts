// The groups of options that several commands share.
import { type Command, InvalidArgumentError, Option } from "commander";
import {
  type Catalog,
  metadataCache,
  type OpenOptions,
  openCatalog,
  openTable,
  type ScanOptions,
  type ScanReport,
  type Table,
  vectorCache,
} from "../api/index.ts";
import { formatBytes, formatCount, showProgress, UsageError, warn } from "./messages.ts";
import { FORMATS } from "./output.ts";

export interface StorageFlags {
  storageOption?: Record<string, string>;
  signRequest?: boolean;
}

export interface LocationFlags extends StorageFlags {
  catalog?: string;
  catalogOption?: Record<string, string>;
}

export type TableFlags = LocationFlags &
  Pick<OpenOptions, "snapshot" | "version" | "ref" | "asOf" | "tableFormat" | "guessVersion">;

export interface ReadFlags extends Pick<ScanOptions, "threads" | "memory" | "batchSize" | "cache"> {
  where?: string;
  cacheSize?: number;
}

export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError("Give a whole number, in digits alone.");
  return Number(text);
}

export function size(text: string): number {
  const [, amount, unit] = /^(\d+(?:\.\d+)?) ?([kmgt]?)(?:i?b)?$/i.exec(text.trim()) ?? [];
  if (amount === undefined) throw new InvalidArgumentError("Give a size such as 512MB or 2GiB.");
  return Math.floor(Number(amount) * 1024 ** (unit ? "kmgt".indexOf(unit.toLowerCase()) + 1 : 0));
}

/** Otherwise the last would silently win, and give other rows than were meant. */
function once(value: string, previous: string | undefined): string {
  if (previous !== undefined) throw new InvalidArgumentError("Give it once, joining conditions with AND.");
  return value;
}

/** For an option that may be repeated. */
export function collect(value: string, previous: string[] = []): string[] {
  return [...previous, value];
}

export function withSelect(command: Command): Command {
  return command.option("--select <columns>", 'columns, such as a,s.x,"odd name"', collect);
}

export function withWhere(command: Command): Command {
  return command.option(
    "--where <sql>",
    "any SQL condition, such as \"total > 10 AND day >= DATE '2026-01-31'\"",
    once,
  );
}

/** Not commander's own error, which would repeat a value that may be a secret. */
export function setting(text: string, previous: Record<string, string> = {}): Record<string, string> {
  const equals = text.indexOf("=");
  if (equals < 1) throw new UsageError("write a storage or catalog option as key=value");
  return { ...previous, [text.slice(0, equals).trim()]: text.slice(equals + 1) };
}

export function withStorage(command: Command): Command {
  return command
    .optionsGroup("Where:")
    .option("--storage-option <key=value>", "such as s3.endpoint=http://localhost:9000", setting)
    .option("--no-sign-request", "read a public bucket without credentials");
}

export function withLocation(command: Command): Command {
  return withStorage(command)
    .option("--catalog <name|url>", "the catalog in which the table is namespace.name")
    .option("--catalog-option <key=value>", "such as warehouse=sales", setting);
}

export function storageOptionsOf({ storageOption, signRequest }: StorageFlags): OpenOptions["storageOptions"] {
  return signRequest === false ? { ...storageOption, anonymous: true } : storageOption;
}

export function catalogOf(flags: LocationFlags): Promise<Catalog> {
  const storageOptions = storageOptionsOf(flags);
  return openCatalog(flags.catalog, { properties: flags.catalogOption, storageOptions, onWarning: warn });
}

/** The options of `openTable` and `createTable` that say where a table is. */
export async function locationOptions(flags: LocationFlags): Promise<Pick<OpenOptions, "catalog" | "storageOptions">> {
  if (flags.catalog !== undefined) return { catalog: await catalogOf(flags) };
  if (flags.catalogOption) throw new UsageError("--catalog-option needs --catalog");
  return { storageOptions: storageOptionsOf(flags) };
}

export function withTable(command: Command, formatFlag = "--table-format"): Command {
  return withLocation(command)
    .argument("<table>", "the path or URL of a table, or of files, a folder or a glob; or a name in a catalog")
    .optionsGroup("Which state:")
    .option("--snapshot <id>", "an Iceberg snapshot")
    .option("--ref <name>", "an Iceberg branch or tag")
    .option("--version <n>", "a Delta version", wholeNumber)
    .option("--as-of <time>", "the state at a time, such as 2026-01-31T12:00:00Z")
    .addOption(
      new Option(`${formatFlag} <format>`, "for a folder that is both, or parquet for its files as they are").choices([
        "iceberg",
        "delta",
        "parquet",
      ]),
    )
    .option("--guess-version", "read a catalog's Iceberg table by path, at its highest metadata file");
}

export function withOutput(command: Command, formats: readonly string[] = FORMATS): Command {
  command
    .optionsGroup("Output:")
    .addOption(new Option("--format <format>", "table on a terminal, else jsonl").choices(formats))
    .option("-o, --output <file>", "write to a file, whose extension picks the format");
  return formats.includes("csv")
    ? command.option("--escape-formulas", "in CSV, put ' before text that a spreadsheet would run")
    : command;
}

export function withResources(command: Command): Command {
  return command
    .optionsGroup("Resources:")
    .option("--threads <n>", "1 starts no worker (default: the cores available, up to 8)", wholeNumber)
    .option("--memory <size>", "for batches in flight (default: an eighth of the limit)", size)
    .option("--batch-size <rows>", "the most rows in a batch (default: 65536)", wholeNumber)
    .option(
      "--cache-size <size>",
      "for deletion vectors (default: 256MiB), and as much for metadata (default: 64MiB)",
      size,
    )
    .option("--no-cache", "do not cache metadata or deletion vectors");
}

export async function open(location: string, flags: TableFlags, input?: OpenOptions["input"]): Promise<Table> {
  const { snapshot, version, ref, asOf, tableFormat, guessVersion } = flags;
  return openTable(location, {
    snapshot,
    version,
    ref,
    asOf,
    tableFormat,
    guessVersion,
    input,
    ...(await locationOptions(flags)),
    onWarning: warn,
  });
}

/** `onReport` gets each report of progress, and so the final one last. */
export function readOptions(
  { where, threads, memory, batchSize, cache, cacheSize }: ReadFlags,
  onReport?: (report: ScanReport) => void,
): ScanOptions {
  if (cacheSize !== undefined) for (const one of [vectorCache, metadataCache]) one.resize(cacheSize);
  const onProgress = (report: ScanReport): void => {
    onReport?.(report);
    showProgress(
      report.progress,
      () => `${formatCount(report.rowsScanned, "row")} scanned, ${formatBytes(report.dataBytesRead)} read`,
    );
  };
  return { where, threads, memory, batchSize, cache, onProgress };
}
