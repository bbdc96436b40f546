import { type Command, Option } from "commander";
import { copyTable, createTable, type NewTableOptions, openTable, type Table } from "../api/index.ts";
import { type ClusterFlags, describeJob, runJob, withCluster } from "./cluster-commands.ts";
import {
  locationOptions,
  open,
  setting,
  wholeNumber,
  withLocation,
  withSelect,
  withTable,
  withWhere,
} from "./flags.ts";
import { addInputFlags, type InputFlags, inputOf, withOnce } from "./input-flags.ts";
import { formatCount, shellWord, UsageError } from "./messages.ts";
import {
  commandLine,
  describeRepeat,
  describeState,
  keyValue,
  type WriteFlags,
  withWriting,
  writeLines,
  writeOptions,
} from "./write-flags.ts";

export interface NewTableFlags extends WriteFlags, Pick<NewTableOptions, "formatVersion" | "partitionBy"> {
  tableFormat?: NewTableOptions["tableFormat"];
  property?: Record<string, string>;
}

interface CreateFlags extends NewTableFlags, InputFlags {
  schema?: string;
  from?: string[];
  schemaOnly?: boolean;
  once?: boolean;
}

interface CopyFlags extends NewTableFlags, ClusterFlags {
  select?: string[];
  where?: string;
  sourceFormat?: WriteFlags["tableFormat"];
  targetCatalog?: string;
  targetCatalogOption?: Record<string, string>;
  targetStorageOption?: Record<string, string>;
}

const FORMATS = ["iceberg", "delta"];

function property(text: string, previous: Record<string, string> = {}): Record<string, string> {
  return Object.fromEntries([...Object.entries(previous), keyValue(text)]);
}

export function withDefinition(command: Command): Command {
  return command
    .optionsGroup("The new table:")
    .option("--partition-by <terms>", 'such as "day(ts), bucket(16, id)"')
    .addOption(new Option("--table-format <format>", "(default: iceberg)").choices(FORMATS))
    .option("--format-version <n>", "Iceberg's, 2 or 3 (default: 2)", wholeNumber)
    .option("--property <name=value>", "a table property; may be repeated", property);
}

export async function make(
  location: string,
  flags: NewTableFlags,
  create: (options: NewTableOptions) => Promise<Table>,
): Promise<void> {
  const { tableFormat, formatVersion, partitionBy, property: properties, catalog, dryRun } = flags;
  const options = {
    ...writeOptions(flags),
    ...(await locationOptions(flags)),
    tableFormat,
    formatVersion,
    partitionBy,
    properties,
  };
  // Making a table gives no result that would tell.
  const { txn, storageOptions } = options;
  const made =
    txn && (await openTable(location, { catalog: options.catalog, storageOptions, onWarning() {} }).catch(() => {}));
  if (made && (await made.txnVersion(txn.appId))! >= txn.version) return writeLines([describeRepeat(flags)]);
  let rows = 0;
  const table = await create({
    ...options,
    onProgress(progress) {
      rows = progress.rowsWritten;
      options.onProgress!(progress);
    },
  });
  const { columns } = table.scan();
  const schema = columns.map(({ name, type, nullable }) => `  ${name} ${type}${nullable ? "" : " not null"}`);
  const what = `${table.format === "delta" ? "a Delta" : "an Iceberg"} table ${location} with ${formatCount(rows, "row")} and ${formatCount(columns.length, "column")}:`;
  if (dryRun) return writeLines([`Dry run: ${what}`, ...schema, "Nothing was changed."]);
  const undo = catalog
    ? commandLine("drop", location, { ...flags, tableFormat: undefined }, [
        "--purge",
        "--if-state",
        String(table.snapshotId ?? "none"),
      ])
    : `remove the table's files from ${shellWord(table.location)}, unless it has been written to since`;
  return writeLines([`Created ${what}`, ...schema, describeState(table), `To undo: ${undo}`]);
}

async function create(location: string, flags: CreateFlags): Promise<void> {
  const { schema, schemaOnly, once } = flags;
  if (schema === undefined && !flags.from)
    throw new UsageError("give the columns with --schema, or a file with --from");
  const from = flags.from && (await inputOf(flags.from, flags));
  await make(location, flags, (options) => createTable(location, { ...options, schema, from, schemaOnly, once }));
}

async function copy(from: string, to: string, flags: CopyFlags): Promise<void> {
  const { select, where, sourceFormat, targetCatalog, targetCatalogOption, targetStorageOption } = flags;
  // A path is never a name in the source's catalog.
  const sharesCatalog = targetCatalog === undefined && !/[/\\]/.test(to);
  const place = {
    catalog: sharesCatalog ? flags.catalog : targetCatalog,
    catalogOption: targetCatalogOption ?? (sharesCatalog ? flags.catalogOption : undefined),
    storageOption: targetStorageOption ?? flags.storageOption,
    signRequest: true,
    ref: undefined,
  };
  if (flags.cluster !== undefined) {
    if (targetStorageOption || targetCatalogOption)
      throw new UsageError("workers reach the target with options of their own; give encryption with --storage-option");
    const { tableFormat, formatVersion, partitionBy, property: properties } = flags;
    const target = { catalog: place.catalog, tableFormat, formatVersion, partitionBy, properties };
    return describeJob(
      await runJob({ ...flags, tableFormat: sourceFormat }, (cluster, options) =>
        cluster.copy(from, to, { ...options, select, target }),
      ),
    );
  }
  const source = await open(from, { ...flags, tableFormat: sourceFormat });
  await make(to, { ...flags, ...place } as NewTableFlags, (options) =>
    copyTable(source, to, { ...options, select, where }),
  );
}

export function addCreateCommands(program: Command): void {
  const creating = program
    .command("create")
    .description("make a table, empty or from files")
    .argument("<table>", "a path or URL, or a name in a catalog")
    .option("--schema <columns>", 'such as "id long not null, tags list<string>"')
    .option("--from <files...>", "load these, and without --schema take the columns from them")
    .option("--schema-only", "take only the columns of --from, and no rows");
  withWriting(withLocation(addInputFlags(withDefinition(withOnce(creating))))).action(create);

  const copying = withTable(
    withWhere(withSelect(program.command("copy").description("copy any table into a new Iceberg or Delta table"))),
    "--source-format",
  )
    .argument("<target>", "a path or URL, or a name in a catalog")
    .optionsGroup("Where the copy goes, if that differs:")
    .option("--target-catalog <name|url>", "as --catalog")
    .option("--target-catalog-option <key=value>", "as --catalog-option", setting)
    .option("--target-storage-option <key=value>", "as --storage-option", setting);
  withCluster(withWriting(withDefinition(copying))).action(copy);
}
