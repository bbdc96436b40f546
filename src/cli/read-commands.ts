import { type Command, Option } from "commander";
import { openPuffin, type ScanOptions, type ScanReport } from "../api/index.ts";
import { type ClusterFlags, describeJob, runJob, withCluster } from "./cluster-commands.ts";
import {
  open,
  type ReadFlags,
  readOptions,
  type StorageFlags,
  storageOptionsOf,
  type TableFlags,
  wholeNumber,
  withOutput,
  withResources,
  withSelect,
  withStorage,
  withTable,
  withWhere,
} from "./flags.ts";
import { addInputFlags, type InputFlags, textOptionsOf } from "./input-flags.ts";
import { clearProgress, harmless, UsageError, writeNote } from "./messages.ts";
import { destinationOf, FORMATS, type OutputFlags, TERMINAL_ROWS, writeRows, writeText } from "./output.ts";
import { standardInput } from "./process.ts";
import { isFolderScan, scanFolder } from "./scan-folder.ts";
import { describeInfo, describeReport, infoAsJson } from "./summaries.ts";

type RowFlags = TableFlags & OutputFlags & InputFlags;

interface ScanFlags
  extends RowFlags,
    ReadFlags,
    ClusterFlags,
    Pick<ScanOptions, "select" | "orderBy" | "unordered" | "largeLists"> {
  limit?: number;
  explain?: boolean;
}

const EXPLAIN = "also tell, on stderr, what each level of pruning skipped and the bytes read";
const SCAN_HELP = `
Filters:
  = != <> < <= > >=, IN, BETWEEN, LIKE, IS [NOT] NULL, AND, OR, NOT and brackets.
  Text goes in 'single quotes' and odd names in "double quotes". Other literals:
  -12, 1.50, TRUE, X'0aff', DATE '2026-01-31', TIMESTAMP '2026-01-31T12:00:00Z'.

Examples:
  lakekit scan orders --select order_id,shipping.carrier --where "total > 100"
  lakekit scan orders --order-by "total DESC" --limit 10
  lakekit scan orders --as-of 2026-01-31 -o january.csv`;

async function scan(location: string, flags: ScanFlags): Promise<void> {
  if (isFolderScan(flags)) return scanFolder(location, flags);
  const { select, limit, orderBy, unordered, largeLists, explain } = flags;
  const destination = destinationOf(flags);
  const table = await open(location, flags, textOptionsOf(flags));
  let report: ScanReport | undefined;
  const options = {
    ...readOptions(flags, (latest) => (report = latest)),
    select,
    limit,
    orderBy,
    unordered,
    largeLists,
  };
  // One more row than a terminal shows is enough to know that there are more.
  const isCut = destination.format === "table" && destination.width && limit === undefined && orderBy === undefined;
  await writeRows(table.scan(isCut ? { ...options, limit: TERMINAL_ROWS + 1 } : options), destination, limit);
  if (explain) writeNote(describeReport(isCut ? await table.scan(options).explain() : report!));
}

async function count(location: string, flags: ScanFlags): Promise<void> {
  if (flags.cluster !== undefined)
    return describeJob(await runJob(flags, (cluster, options) => cluster.count(location, options)));
  let report: ScanReport | undefined;
  const rows = await (await open(location, flags, textOptionsOf(flags)))
    .scan({ ...readOptions(flags, (latest) => (report = latest)), select: [] })
    .count();
  clearProgress();
  await writeText(`${rows}\n`);
  if (flags.explain) writeNote(describeReport(report!));
}

async function schema(location: string, flags: RowFlags): Promise<void> {
  const isTypeScript = flags.format ? (flags.format as string) === "ts" : /\.[cm]?ts$/i.test(flags.output ?? "");
  const destination = destinationOf(isTypeScript ? { ...flags, format: "table" } : flags);
  const table = await open(location, flags, textOptionsOf(flags));
  if (!isTypeScript) return writeRows(table.fields(), destination);
  // In a name's string or a comment, the escapes mean what the characters did.
  await writeText(`export type Row = ${harmless(table.rowType(), true)};\n`, destination.file);
}

async function info(location: string, flags: RowFlags): Promise<void> {
  const { format, file, width } = destinationOf(flags);
  if (format !== "table" && format !== "jsonl") throw new UsageError("info is written as table or jsonl");
  const summary = await (await open(location, flags)).info();
  const text = format === "table" ? describeInfo(summary) : infoAsJson(summary);
  await writeText(`${width ? harmless(text, true) : text}\n`, file);
}

async function stats(location: string, flags: ScanFlags & { by?: "column" | "partition" }): Promise<void> {
  const destination = destinationOf(flags);
  const table = await open(location, flags, textOptionsOf(flags));
  const { by, select } = flags;
  if (by !== "partition") await writeRows(table.columnStats({ ...readOptions(flags), select }), destination);
  const showsBoth =
    !by && destination.format === "table" && !destination.file && (await table.info()).partitionBy.length > 0;
  if (showsBoth) await writeText("\n");
  if (showsBoth || by === "partition") await writeRows(table.partitionStats(readOptions(flags)), destination);
}

async function puffin(file: string, flags: OutputFlags & StorageFlags & { metadata?: boolean }): Promise<void> {
  const destination = destinationOf(flags);
  const source = file === "-" ? standardInput() : file;
  if (!source) throw new UsageError("- reads a pipe, but standard input is a terminal");
  const opened = await openPuffin(source, { storageOptions: storageOptionsOf(flags) });
  await writeRows(flags.metadata ? opened.blobs() : opened.vectors(), destination);
}

export function addReadCommands(program: Command): void {
  const command = (name: string, summary: string): Command => program.command(name).description(summary);

  const scanning = withWhere(withSelect(command("scan", "print or export a table's rows")))
    .option("--limit <n>", "at most this many rows", wholeNumber)
    .option("--order-by <columns>", 'with --limit, such as "total DESC, id"')
    .option("--unordered", "give rows as they are ready, not in file order")
    .option("--large-lists", "in Arrow, LargeList in place of List")
    .option("--explain", EXPLAIN);
  withCluster(withResources(withOutput(withTable(addInputFlags(scanning)))))
    .addHelpText("after", SCAN_HELP)
    .action(scan);

  withCluster(
    withResources(
      withTable(addInputFlags(withWhere(command("count", "count the live rows")).option("--explain", EXPLAIN))),
    ),
  ).action(count);

  const listing = withTable(command("schema", "list the columns at every depth, or print the rows' TypeScript type"));
  withOutput(addInputFlags(listing), [...FORMATS, "ts"]).action(schema);

  withOutput(withTable(command("history", "list the commits, oldest first"))).action(
    async (location: string, flags: RowFlags) => {
      const destination = destinationOf(flags);
      await writeRows((await open(location, flags)).history(), destination);
    },
  );

  withOutput(withTable(withWhere(command("files", "list the live data files, with their deletes")))).action(
    async (location: string, flags: RowFlags & ReadFlags) => {
      const destination = destinationOf(flags);
      await writeRows((await open(location, flags)).files({ where: flags.where }), destination);
    },
  );

  withOutput(withTable(command("info", "summarise a table from its metadata")), ["table", "jsonl"]).action(info);

  const by = new Option("--by <grouping>", "a table shows both by default, and other formats the columns").choices([
    "column",
    "partition",
  ]);
  const statistics = withWhere(
    withSelect(command("stats", "nulls, minimum and maximum by column; rows by partition")),
  ).addOption(by);
  withResources(withOutput(withTable(addInputFlags(statistics)))).action(stats);

  const inspecting = command("puffin", "list the deletion vectors in a Puffin file")
    .argument("<file>", "a Puffin file, or - for standard input")
    .option("--metadata", "list every blob's metadata instead");
  withStorage(withOutput(inspecting)).action(puffin);
}
