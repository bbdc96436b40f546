import type { Command } from "commander";
import { type Catalog, openTable, type Table } from "../api/index.ts";
import type { ViewerOptions } from "../ui/index.ts";
import { catalogOf, locationOptions, open, type TableFlags, wholeNumber, withTable } from "./flags.ts";
import { UsageError, writeNote } from "./messages.ts";
import { writeText } from "./output.ts";
import { commandLine, interruption } from "./write-flags.ts";

type UiFlags = TableFlags & { port?: number };

async function tableSource(location: string, flags: UiFlags): Promise<[Table, ViewerOptions]> {
  const [table, place] = [await open(location, flags), await locationOptions(flags)];
  const { ref, tableFormat, guessVersion, catalog } = flags;
  // The first opening has given the warnings.
  const reopen = (signal: AbortSignal): Promise<Table> =>
    openTable(location, { ...place, ref, tableFormat, guessVersion, signal, onWarning() {} });
  // A whole path works in any folder.
  const compact = (): string => commandLine("compact", catalog ? location : table.location, flags, []);
  return [table, { name: catalog && location, command: { reopen, compact } }];
}

async function catalogSource(flags: UiFlags): Promise<[Catalog, ViewerOptions]> {
  const { catalog, snapshot, version, ref, asOf, tableFormat, guessVersion } = flags;
  if (catalog === undefined) throw new UsageError("name a table, or give --catalog to browse all of its tables");
  if ((snapshot ?? version ?? ref ?? asOf ?? tableFormat ?? guessVersion) !== undefined)
    throw new UsageError("a state or a format can be chosen only for a table; name one");
  return [await catalogOf(flags), { command: { compact: (table) => commandLine("compact", table, flags, []) } }];
}

async function ui(location: string | undefined, flags: UiFlags): Promise<void> {
  const { openViewer } = await import("../ui/index.ts");
  const [source, options] = await (location === undefined ? catalogSource(flags) : tableSource(location, flags));
  const viewer = await openViewer(source, { ...options, port: flags.port });
  const stopped = new Promise((resolve) => interruption().addEventListener("abort", resolve));
  await writeText(`${viewer.url}\n`);
  writeNote("Open that address in a browser. Ctrl-C stops the viewer.");
  await stopped;
  await viewer.close();
}

export function addUiCommand(program: Command): void {
  const command = program
    .command("ui")
    .description("explore a table, or with --catalog alone a whole catalog, in a browser")
    .option("--port <n>", "on 127.0.0.1 (default: any that is free)", wholeNumber);
  withTable(command).action(ui).registeredArguments[0]!.argOptional();
}
