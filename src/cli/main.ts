// The `lakekit` command: arguments in, and text out. It uses only the public entry points, so a program can do whatever
// it does. Standard output carries only the result, and every note goes to standard error.

import { Command, CommanderError } from "commander";
import { LakeError } from "../api/index.ts";
import { addCatalogCommands } from "./catalog-commands.ts";
import { addChangesCommand } from "./changes-command.ts";
import { addCheckCommand } from "./check-command.ts";
import { addClusterCommands } from "./cluster-commands.ts";
import { addCompletionCommand } from "./completion-command.ts";
import { addCreateCommands } from "./create-commands.ts";
import { runDemo } from "./demo.ts";
import { addLakeCommands } from "./lake-commands.ts";
import { addMaintenanceCommands } from "./maintenance-commands.ts";
import { endProgress, UsageError, warn, writeNote } from "./messages.ts";
import { writeText } from "./output.ts";
import { errorCodeOf } from "./process.ts";
import { addReadCommands } from "./read-commands.ts";
import { addSinkCommand } from "./sink-command.ts";
import { addSqlCommand } from "./sql-command.ts";
import { addUiCommand } from "./ui-command.ts";
import { addWriteCommands } from "./write-commands.ts";

export interface Installation {
  readonly version: string;
}

const FAILURE = 1;
const WRONG_USAGE = 2;
const USAGE_CODES = ["invalid-argument", "invalid-filter", "invalid-query", "unknown-column"];

function run(args: string[], installation: Installation): Promise<unknown> {
  const program = new Command("lakekit")
    .description("Read, write and maintain Apache Iceberg and Delta Lake tables.")
    .version(installation.version)
    // So that a command's --version can mean a Delta version.
    .enablePositionalOptions()
    .exitOverride()
    .showHelpAfterError("Add --help to see the options.")
    .configureOutput({
      writeOut: (text) => void writeText(text).catch(() => {}),
      writeErr: (text) => writeNote(text.trimEnd()),
    });
  addReadCommands(program);
  addSqlCommand(program);
  addChangesCommand(program);
  addCreateCommands(program);
  addWriteCommands(program);
  addMaintenanceCommands(program);
  addCheckCommand(program);
  addLakeCommands(program);
  addCatalogCommands(program);
  addClusterCommands(program);
  addUiCommand(program);
  addCompletionCommand(program);
  addSinkCommand(program);
  program
    .command("demo")
    .description("build a small table in a temporary folder, change it, and travel back in time")
    .action(() => runDemo((step) => run(step, installation)));
  return program.parseAsync(args, { from: "user" });
}

/** Returns the exit status. */
export async function main(args: string[], installation: Installation): Promise<number> {
  try {
    await run(args, installation);
    return 0;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : WRONG_USAGE;
    if (errorCodeOf(error) === "EPIPE") return 0;
    const expected = error instanceof LakeError || error instanceof UsageError;
    warn(expected ? error.message : `internal error: ${String(error)}`);
    if (process.env.LAKEKIT_DEBUG) console.error(error);
    return error instanceof UsageError || (error instanceof LakeError && USAGE_CODES.includes(error.code))
      ? WRONG_USAGE
      : FAILURE;
  } finally {
    endProgress();
  }
}
