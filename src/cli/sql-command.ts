import { readFile } from "node:fs/promises";
import { text as readText } from "node:stream/consumers";
import type { Command } from "commander";
import {
  execute,
  isStatement,
  LakeError,
  type QueryOptions,
  type QuerySource,
  query,
  type RowStream,
} from "../api/index.ts";
import { type ClusterFlags, queryOnCluster, withCluster } from "./cluster-commands.ts";
import {
  type LocationFlags,
  locationOptions,
  type ReadFlags,
  readOptions,
  storageOptionsOf,
  withLocation,
  withOutput,
  withResources,
} from "./flags.ts";
import { addInputFlags, type InputFlags, inputOf, textOptionsOf } from "./input-flags.ts";
import { harmless, UsageError, warn } from "./messages.ts";
import { type Destination, destinationOf, type OutputFlags, writeRows, writeText } from "./output.ts";
import { standardInput } from "./process.ts";
import {
  describeRows,
  printResult,
  txnOf,
  type WriteFlags,
  withGuards,
  withState,
  writeOptions,
} from "./write-flags.ts";

interface SqlFlags
  extends LocationFlags,
    OutputFlags,
    ReadFlags,
    InputFlags,
    ClusterFlags,
    Pick<WriteFlags, "branch" | "ifState" | "txnAppId" | "txnVersion"> {
  table?: Record<string, string>;
  file?: string;
  largeLists?: boolean;
}

const SQL_HELP = `
Examples:
  lakekit sql --table orders=lake/orders "SELECT country, sum(total) FROM orders GROUP BY country"
  lakekit sql "SELECT * FROM read('lake/orders', version => 3) JOIN read('rates/*.csv') USING (country)"
  lakekit sql --table t=lake/orders --table s=new.csv "MERGE INTO t USING s ON t.id = s.id WHEN MATCHED THEN UPDATE SET *"
  lakekit sql --catalog prod -f report.sql -o report.parquet

With no query, on a terminal, it is a shell.`;

function namedSource(text: string, previous: Record<string, string> = {}): Record<string, string> {
  const [, name, source] = /^([^=/]+)=(.+)$/s.exec(text) ?? [];
  if (!name || !source) throw new UsageError("write --table as NAME=SOURCE");
  if (Object.hasOwn(previous, name)) throw new UsageError(`there are two tables named ${name}`);
  return { ...previous, [name]: source };
}

/** `undefined` if there is none, and standard input is a terminal. */
async function queryText(given: string | undefined, { file, table = {} }: SqlFlags): Promise<string | undefined> {
  if (given !== undefined && file !== undefined) throw new UsageError("give the query or -f, but not both");
  if (given !== undefined && given !== "-") return given;
  if (file !== undefined && file !== "-") {
    const bytes = await readFile(file).catch((cause: NodeJS.ErrnoException) => {
      throw new LakeError(cause.code === "ENOENT" ? "not-found" : "io", `cannot be read (${cause.code})`, {
        file,
        cause,
      });
    });
    return new TextDecoder().decode(bytes);
  }
  if (Object.values(table).includes("-")) throw new UsageError("standard input cannot be both the query and a table");
  const input = standardInput();
  if (!input && (given ?? file) === "-")
    throw new UsageError("- reads standard input, which is a terminal; pipe the query in");
  return input && readText(input);
}

async function optionsOf(flags: SqlFlags): Promise<QueryOptions> {
  const sources = Object.entries(flags.table ?? {}).map(
    async ([name, source]): Promise<[string, QuerySource]> => [
      name,
      source === "-" ? await inputOf([source], flags) : source,
    ],
  );
  const { where: _, ...resources } = readOptions(flags);
  const tables = Object.fromEntries(await Promise.all(sources));
  const access = { ...(await locationOptions(flags)), storageOptions: storageOptionsOf(flags), allowPaths: true };
  return {
    tables,
    ...access,
    input: textOptionsOf(flags),
    ...resources,
    largeLists: flags.largeLists,
    onWarning: warn,
  };
}

async function runStatement(text: string, options: QueryOptions, flags: SqlFlags): Promise<void> {
  if ((flags.cluster ?? flags.output) !== undefined)
    throw new UsageError("a statement that writes takes neither --cluster nor --output");
  const { tables, catalog, allowPaths, input, storageOptions, signal } = options;
  const { branch, ifState } = flags;
  const writing = { ...writeOptions(flags, signal), branch, ifState };
  const result = await execute(text, { tables, catalog, allowPaths, input, storageOptions, ...writing });
  // The table may have been named by its path, though other tables are in a catalog.
  const isInCatalog = !/[/\\]/.test(result.table) && !Object.values(flags.table ?? {}).includes(result.table);
  const { catalog: name, catalogOption, ...rest } = flags;
  await printResult(result.table, isInCatalog ? flags : rest, result, describeRows()(result));
}

async function print(text: string, options: QueryOptions, destination: Destination, flags: SqlFlags): Promise<void> {
  if (await isStatement(text)) return runStatement(text, options, flags);
  if ([flags.dryRun, flags.branch, flags.ifState, txnOf(flags)].some((flag) => flag !== undefined))
    throw new UsageError(
      "--dry-run, --branch, --if-state and --txn-app-id are for INSERT, UPDATE, DELETE, MERGE and CREATE TABLE",
    );
  const write = (rows: RowStream): Promise<void> => writeAnswer(text, rows, destination);
  if (flags.cluster !== undefined) return queryOnCluster(text, options, flags, write);
  await write(await query(text, options).prepare());
}

async function writeAnswer(text: string, rows: RowStream, destination: Destination): Promise<void> {
  if (destination.format !== "table" || !/^\s*explain\b/i.test(text)) return writeRows(rows, destination);
  // A grid would cut a plan's lines short.
  const lines: string[] = [];
  for await (const { plan } of rows.rows()) lines.push(`${harmless(plan as string)}\n`);
  await writeText(lines.join(""), destination.file);
}

async function run(given: string | undefined, flags: SqlFlags): Promise<void> {
  const [destination, text] = [destinationOf(flags), await queryText(given, flags)];
  const options = await optionsOf(flags);
  if (text !== undefined) return print(text, options, destination, flags);
  const { runShell } = await import("./sql-shell.ts");
  await runShell(options, (typed, signal) => print(typed, { ...options, signal }, destination, flags));
}

export function addSqlCommand(program: Command): void {
  const command = program
    .command("sql")
    .description("query tables and files with SQL, or write a table")
    .argument("[query]", "a SELECT, INSERT, UPDATE, DELETE, MERGE or CREATE TABLE AS, or - for standard input")
    .option(
      "--table <name=source>",
      "a table, or a CSV, JSON Lines, Arrow or Parquet file, folder or glob; may be repeated",
      namedSource,
    )
    .option("-f, --file <file>", "take the query from a file")
    .option("--large-lists", "in Arrow, LargeList in place of List");
  withCluster(withResources(withState(withGuards(addInputFlags(withOutput(withLocation(command)))))))
    .addHelpText("after", SQL_HELP)
    .action(run);
}
