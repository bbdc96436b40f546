// The options that writing commands share, and how they tell what they did.

import { type Command, InvalidArgumentError, Option } from "commander";
import type { Alteration, Table, WriteOptions, WriteResult } from "../api/index.ts";
import { LakeError } from "../api/index.ts";
import { alterationArguments } from "./alteration-flags.ts";
import { open, size, type TableFlags, wholeNumber, withLocation } from "./flags.ts";
import { clearProgress, formatCount, harmless, shellWord, showProgress, UsageError, warn } from "./messages.ts";
import { writeText } from "./output.ts";

export interface WriteFlags extends TableFlags, Pick<WriteOptions, "dryRun" | "threads" | "memory"> {
  branch?: string;
  ifState?: string;
  txnAppId?: string;
  txnVersion?: bigint;
}

function version(text: string): bigint {
  if (!/^\d{1,19}$/.test(text)) throw new InvalidArgumentError("Give a whole number, in digits alone.");
  return BigInt(text);
}

/** What every write takes, besides its resources. */
export function withGuards(command: Command): Command {
  return command
    .optionsGroup("Writing:")
    .option("--dry-run", "tell what would happen, and change nothing")
    .option("--txn-app-id <name>", "the job's name, for --txn-version")
    .option("--txn-version <n>", "change nothing if the job has already written this version, or a later one", version);
}

export function withState(command: Command): Command {
  return command
    .option("--branch <name>", "an Iceberg branch, in place of main")
    .option("--if-state <state>", "only if this snapshot or version is still the newest");
}

export function withWriting(command: Command): Command {
  return withGuards(command)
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
    withState(withLocation(command))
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

export function txnOf({ txnAppId: appId, txnVersion: version }: WriteFlags): WriteOptions["txn"] {
  if (appId !== undefined && version !== undefined) return { appId, version };
  if (appId !== undefined || version !== undefined) throw new UsageError("give both --txn-app-id and --txn-version");
  return undefined;
}

export function describeRepeat({ txnAppId, txnVersion }: WriteFlags): string {
  return `Already applied: the table has reached version ${txnVersion} of ${txnAppId}. Nothing was changed.`;
}

export function writeOptions(flags: WriteFlags, signal = interruption()): WriteOptions {
  const { dryRun, threads, memory } = flags;
  const onProgress: WriteOptions["onProgress"] = ({ rowsWritten }) =>
    showProgress("unbounded", () => `${formatCount(rowsWritten, "row")} written`);
  return { dryRun, txn: txnOf(flags), threads, memory, signal, onProgress, onWarning: warn };
}

export function writeLines(lines: readonly (string | false | undefined)[]): Promise<void> {
  clearProgress();
  return writeText(lines.map((line) => (line ? `${harmless(line)}\n` : "")).join(""));
}

/** Where a write has left the table. */
export function describeState(
  { snapshotId, version }: Pick<WriteResult, "snapshotId" | "version">,
  committed = true,
): string {
  const table = committed ? "The table" : "Nothing to change; the table";
  if ((version ?? snapshotId) === undefined) return `${table} has no snapshot yet.`;
  return `${table} is ${committed ? "now" : "still"} at ${version === undefined ? `snapshot ${snapshotId}` : `version ${version}`}.`;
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

/** Names each count that is not 0, and always the one that the command is about. */
export function describeRows(main?: "Added" | "Updated" | "Deleted"): (result: WriteResult) => string {
  return (result) => {
    const rows = (["Added", "Updated", "Deleted"] as const)
      .filter((kind) => kind === main || result[`rows${kind}`] > 0)
      .map((kind) => `${formatCount(result[`rows${kind}`], "row")} ${kind.toLowerCase()}`);
    const files = (["Added", "Removed"] as const)
      .filter((kind) => result[`files${kind}`] > 0)
      .map((kind) => `${formatCount(result[`files${kind}`], "data file")} ${kind.toLowerCase()}`);
    const { inputFiles: input } = result;
    const loaded = input
      ? ` from ${formatCount(input.loaded, "new file")}, with ${formatCount(input.known)} loaded before`
      : "";
    return `${rows.join(", ") || "no rows changed"}${loaded}${files.length > 0 ? ` (${files.join(", ")})` : ""}`;
  };
}

/** Prints `summary` of a write's result, the new state and the way back. */
export function printResult(location: string, flags: WriteFlags, result: WriteResult, summary: string): Promise<void> {
  if (result.alreadyApplied) return writeLines([describeRepeat(flags)]);
  if (flags.dryRun) return writeLines([`Dry run: ${summary}.`, "Nothing was changed."]);
  const done = summary.replace(/^./, (letter) => letter.toUpperCase());
  if (!result.committed) return writeLines([`${done}.`, describeState(result, false)]);
  return writeLines([`${done}.`, describeState(result), describeUndo(location, flags, result.undo)]);
}

/** Runs a write on an open table, and tells what it did. */
export async function report(
  location: string,
  flags: WriteFlags,
  write: (options: WriteOptions) => Promise<WriteResult>,
  summary: (result: WriteResult) => string,
): Promise<void> {
  const result = await write({ ...writeOptions(flags), ifState: flags.ifState });
  return printResult(location, flags, result, summary(result));
}
