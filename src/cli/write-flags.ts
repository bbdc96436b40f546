// The options that writing commands share, and how they tell what they did.

import { type Command, Option } from "commander";
import type { Alteration, Table, WriteOptions, WriteResult } from "../api/index.ts";
import { LakeError } from "../api/index.ts";
import { alterationArguments } from "./alteration-flags.ts";
import { open, size, type TableFlags, wholeNumber, withLocation } from "./flags.ts";
import { clearProgress, formatCount, harmless, shellWord, showProgress, UsageError, warn } from "./messages.ts";
import { writeText } from "./output.ts";

export interface WriteFlags extends TableFlags, Pick<WriteOptions, "dryRun" | "threads" | "memory"> {
  branch?: string;
  ifState?: string;
}

export function withWriting(command: Command): Command {
  return command
    .optionsGroup("Writing:")
    .option("--dry-run", "tell what would happen, and change nothing")
    .option("--threads <n>", "1 starts no worker (default: the cores available, up to 8)", wholeNumber)
    .option("--memory <size>", "for rows in flight (default: an eighth of the limit)", size);
}

/** For a command that changes a table that exists. */
export function writingCommand(program: Command, name: string, summary: string): Command {
  return program
    .command(name)
    .description(summary)
    .argument("<table>", "the path or URL of an Iceberg or Delta table, or a name in a catalog");
}

export function withTarget(command: Command): Command {
  return withWriting(
    withLocation(command)
      .option("--branch <name>", "an Iceberg branch, in place of main")
      .option("--if-state <state>", "only if this snapshot or version is still the newest")
      .addOption(new Option("--ref <name>").hideHelp().conflicts("branch"))
      .addOption(new Option("--table-format <format>", "for a folder that is both").choices(["iceberg", "delta"])),
  );
}

export function openTarget(location: string, flags: WriteFlags): Promise<Table> {
  return open(location, { ...flags, ref: flags.branch ?? flags.ref });
}

export function keyValue(text: string): [string, string] {
  const equals = text.indexOf("=");
  if (equals < 1) throw new UsageError(`write ${text} as name=value`);
  return [text.slice(0, equals).trim(), text.slice(equals + 1)];
}

/** The first Ctrl-C stops the write and removes its files; a second ends the process at once. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"] as const) process.once(name, () => controller.abort());
  return controller.signal;
}

export function writeOptions({ dryRun, threads, memory }: WriteFlags): WriteOptions {
  const onProgress: WriteOptions["onProgress"] = ({ rowsWritten }) =>
    showProgress("unbounded", () => `${formatCount(rowsWritten, "row")} written`);
  return { dryRun, threads, memory, signal: interruption(), onProgress, onWarning: warn };
}

export function writeLines(lines: readonly (string | false | undefined)[]): Promise<void> {
  clearProgress();
  return writeText(lines.map((line) => (line ? `${harmless(line)}\n` : "")).join(""));
}

export function describeState({ snapshotId, version }: Pick<WriteResult, "snapshotId" | "version">): string {
  if (version !== undefined) return `version ${version}`;
  return snapshotId === undefined ? "no snapshot yet" : `snapshot ${snapshotId}`;
}

/** A URL as an error names it: without its password or signature. */
function withoutSecrets(location: string): string {
  return new LakeError("internal", "", { file: location }).file ?? location;
}

/** Options that may hold secrets are not repeated. */
export function commandLine(name: string, location: string, flags: WriteFlags, rest: readonly string[]): string {
  const { catalog, tableFormat, branch = flags.ref, storageOption, catalogOption } = flags;
  const where = Object.entries({ catalog, "table-format": tableFormat, branch }).flatMap(([flag, value]) =>
    value ? [`--${flag}`, withoutSecrets(value)] : [],
  );
  const line = ["lakekit", name, withoutSecrets(location), ...where, ...rest].map(shellWord).join(" ");
  return storageOption || catalogOption ? `${line}  # with the same storage and catalog options` : line;
}

function describeUndo(location: string, flags: WriteFlags, undo: readonly Alteration[] | undefined): string {
  if (!undo) return "No command undoes this.";
  return `To undo: ${commandLine("alter", location, flags, undo.flatMap(alterationArguments))}`;
}

/** Runs a write on an open table, and prints `summary` of its result, the new state and the way back. */
export async function report(
  location: string,
  flags: WriteFlags,
  write: (options: WriteOptions) => Promise<WriteResult>,
  summary: (result: WriteResult) => string,
): Promise<void> {
  const result = await write({ ...writeOptions(flags), ifState: flags.ifState });
  if (flags.dryRun) return writeLines([`Dry run: ${summary(result)}.`, "Nothing was changed."]);
  const done = summary(result).replace(/^./, (letter) => letter.toUpperCase());
  if (!result.committed)
    return writeLines([`${done}.`, `Nothing to change; the table is still at ${describeState(result)}.`]);
  return writeLines([
    `${done}.`,
    `The table is now at ${describeState(result)}.`,
    describeUndo(location, flags, result.undo),
  ]);
}
