import { type Command, Option } from "commander";
import { type CheckResult, LakeError, type Table } from "../api/index.ts";
import { confirm } from "./confirm.ts";
import { open, withTable } from "./flags.ts";
import { formatCount, showProgress, UsageError, warn, writeNote } from "./messages.ts";
import { commandLine, report, type WriteFlags, withWriting, writeLines } from "./write-flags.ts";

interface CheckFlags extends WriteFlags {
  deep?: boolean;
  strict?: boolean;
  repair?: boolean;
  yes?: boolean;
  format?: "table" | "jsonl";
}

function describeFindings(
  { findings, files, soundState }: CheckResult,
  location: string,
  flags: CheckFlags,
): (string | false)[] {
  const errors = findings.filter(({ severity }) => severity === "error").length;
  const state = `${typeof soundState === "number" ? "version" : "snapshot"} ${soundState}`;
  const rollback = commandLine("alter", location, flags, ["--rollback", String(soundState)]);
  return [
    ...findings.flatMap(({ severity, file, message, remedy }) => [
      `${severity}: ${file}: ${message}`,
      `  remedy: ${remedy}`,
    ]),
    `Checked ${formatCount(files, "data file")}: ${findings.length === 0 ? "all is sound" : `${formatCount(errors, "error")}, ${formatCount(findings.length - errors, "warning")}`}.`,
    errors > 0 &&
      (soundState === undefined
        ? "No earlier state was found to be sound."
        : `The newest sound state is ${state}. To go back to it: ${rollback}`),
  ];
}

async function repair(table: Table, location: string, flags: CheckFlags): Promise<void> {
  const describe = ({ filesRemoved, rowsDeleted }: { filesRemoved: number; rowsDeleted: number }): string =>
    `${formatCount(filesRemoved, "missing data file")} dropped, with up to ${formatCount(rowsDeleted, "row")}`;
  const planned = await table.repair({ dryRun: true });
  if (planned.filesRemoved > 0 && !flags.dryRun) {
    writeNote(
      `Repairing gives up ${formatCount(planned.rowsDeleted, "row")} at most, in ${formatCount(planned.filesRemoved, "missing data file")}.`,
    );
    await confirm("Go on?", flags.yes);
  }
  await report(location, flags, (options) => table.repair(options), describe);
}

async function check(location: string, flags: CheckFlags): Promise<void> {
  const { deep, threads, memory, strict, format } = flags;
  if (flags.repair && format === "jsonl") throw new UsageError("--repair prints text; check again for --format jsonl");
  const table = await open(location, flags);
  if (flags.repair) await repair(table, location, flags);
  const onProgress = ({ filesChecked }: { filesChecked: number }): void =>
    showProgress("unbounded", () => `${formatCount(filesChecked, "file")} checked`);
  const result = await table.check({ deep, threads, memory, onProgress, onWarning: warn });
  const soundState = result.soundState === undefined ? null : String(result.soundState);
  await writeLines(
    format === "jsonl"
      ? result.findings.map((found) => JSON.stringify({ ...found, sound_state: soundState }))
      : describeFindings(result, location, flags),
  );
  const [first, ...more] = result.findings.filter(({ severity }) => strict || severity === "error");
  if (first)
    throw new LakeError("corrupt-file", `${first.message}${more.length > 0 ? ` (and ${more.length} more)` : ""}`, {
      file: first.file,
    });
}

export function addCheckCommand(program: Command): void {
  const command = program
    .command("check")
    .description("verify a table's files against its metadata")
    .option("--deep", "also read every row, and verify the statistics")
    .option("--strict", "fail on a warning too")
    .option("--repair", "first commit a state without the missing data files")
    .option("--yes", "do not ask before repairing")
    .addOption(new Option("--format <format>", "jsonl gives a line for each finding").choices(["table", "jsonl"]));
  withWriting(withTable(command)).action(check);
}
