import { type Command, Option } from "commander";
import type { Catalog, DropResult } from "../api/index.ts";
import { confirm } from "./confirm.ts";
import { catalogOf, collect, type LocationFlags, setting, withLocation, withOutput } from "./flags.ts";
import { formatCount, UsageError } from "./messages.ts";
import { destinationOf, type OutputFlags, writeRows } from "./output.ts";
import { commandLine, writeLines } from "./write-flags.ts";

interface ChangeFlags extends LocationFlags {
  dryRun?: boolean;
}

interface DropFlags extends ChangeFlags {
  purge?: boolean;
  ifState?: string;
  yes?: boolean;
}

/** Only `tables` falls back on the default catalog: elsewhere a table without `--catalog` is a path. */
function openNamed(flags: LocationFlags, command: string): Promise<Catalog> {
  if (flags.catalog === undefined) throw new UsageError(`${command} changes a catalog; name one with --catalog`);
  return catalogOf(flags);
}

async function tables(namespace: string | undefined, flags: LocationFlags & OutputFlags & { namespaces?: boolean }) {
  const destination = destinationOf(flags);
  const catalog = await catalogOf(flags);
  await writeRows(flags.namespaces ? catalog.namespaces(namespace) : catalog.tables(namespace), destination, Infinity);
}

function describePurge({ filesDeleted, location }: DropResult): string {
  return `${filesDeleted === undefined ? "its files" : formatCount(filesDeleted, "file")} under ${location}`;
}

async function drop(name: string, flags: DropFlags): Promise<void> {
  const { purge, dryRun, ifState, yes } = flags;
  const catalog = await openNamed(flags, "drop");
  if (!dryRun) await confirm(purge ? `Drop ${name}, and delete its files for good?` : `Drop ${name}?`, yes);
  const result = await catalog.dropTable(name, { purge, dryRun, ifState });
  const dropped = `${dryRun ? "Would drop" : "Dropped"} ${name}`;
  const lines = purge
    ? [`${dropped} and ${dryRun ? "delete" : "deleted"} ${describePurge(result)}.`, "This cannot be undone."]
    : [
        `${dropped}, keeping its files under ${result.location}.`,
        `To undo: ${commandLine("register", name, flags, [result.metadataFile])}`,
      ];
  await writeLines(lines);
}

async function register(name: string, metadataFile: string, flags: ChangeFlags): Promise<void> {
  const { dryRun } = flags;
  await (await openNamed(flags, "register")).registerTable(name, metadataFile, { dryRun });
  await writeLines([
    `${dryRun ? "Would register" : "Registered"} ${name}.`,
    `To undo: ${commandLine("drop", name, flags, [])}`,
  ]);
}

async function rename(from: string, to: string, flags: ChangeFlags): Promise<void> {
  const { dryRun } = flags;
  await (await openNamed(flags, "rename")).renameTable(from, to, { dryRun });
  await writeLines([
    `${dryRun ? "Would rename" : "Renamed"} ${from} to ${to}.`,
    `To undo: ${commandLine("rename", to, flags, [from])}`,
  ]);
}

async function namespace(
  name: string,
  flags: LocationFlags & {
    create?: boolean;
    drop?: boolean;
    setProperty?: Record<string, string>;
    unsetProperty?: string[];
  },
): Promise<void> {
  const [catalog, { create, drop, setProperty: set, unsetProperty: unset }] = [
    await openNamed(flags, "namespace"),
    flags,
  ];
  if (drop) {
    await catalog.dropNamespace(name);
    return writeLines([`Dropped the namespace ${name}.`]);
  }
  if (create) await catalog.createNamespace(name, set);
  else if (set || unset) await catalog.alterNamespace(name, { set, unset });
  await writeLines([
    create && `Created the namespace ${name}.`,
    ...Object.entries(await catalog.namespaceProperties(name)).map((pair) => pair.join("=")),
  ]);
}

const DRY_RUN = ["--dry-run", "tell what would happen, and change nothing"] as const;

export function addCatalogCommands(program: Command): void {
  const listing = program
    .command("tables")
    .description("list the tables in a catalog")
    .argument("[namespace]", "only those in or under this namespace")
    .option("--namespaces", "list the namespaces instead");
  withOutput(withLocation(listing)).action(tables);

  const naming = program
    .command("namespace")
    .description("show a namespace's properties, or make, change or drop it")
    .argument("<name>", "such as sales")
    .addOption(new Option("--create", "make it").conflicts("unsetProperty"))
    .option("--set-property <name=value>", "such as location=s3://lake/sales; may be repeated", setting)
    .option("--unset-property <name>", "may be repeated", collect)
    .addOption(new Option("--drop", "drop it, if it is empty").conflicts(["create", "setProperty", "unsetProperty"]));
  withLocation(naming).action(namespace);

  const dropping = program
    .command("drop")
    .description("remove a table from a catalog, keeping its files")
    .argument("<table>", "namespace.name")
    .option("--purge", "delete its files too, as far as they lie under its location")
    .option("--if-state <snapshot>", "only if this is still its newest snapshot")
    .option(...DRY_RUN)
    .option("--yes", "do not ask first");
  withLocation(dropping).action(drop);

  const renaming = program
    .command("rename")
    .description("give a table in a catalog another name")
    .argument("<from>", "namespace.name")
    .argument("<to>", "namespace.name")
    .option(...DRY_RUN);
  withLocation(renaming).action(rename);

  const registering = program
    .command("register")
    .description("add an existing Iceberg table to a catalog")
    .argument("<table>", "namespace.name")
    .argument("<metadata-file>", "the location of its current metadata file")
    .option(...DRY_RUN);
  withLocation(registering).action(register);
}
