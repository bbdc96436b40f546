import type { Command } from "commander";
import type { Table } from "../api/index.ts";
import {
  open,
  type ReadFlags,
  readOptions,
  type TableFlags,
  withOutput,
  withResources,
  withSelect,
  withTable,
  withWhere,
} from "./flags.ts";
import { UsageError } from "./messages.ts";
import { destinationOf, type OutputFlags, writeRows } from "./output.ts";

interface ChangesFlags extends TableFlags, OutputFlags, ReadFlags {
  from?: string;
  to?: string;
  follow?: boolean;
  select?: string[];
}

async function openEnd(location: string, flags: ChangesFlags): Promise<Table> {
  const { to } = flags;
  const newest = await open(location, flags);
  if (to === undefined) return newest;
  const state =
    newest.format === "delta" ? { version: Number(to) } : /^-?\d+$/.test(to) ? { snapshot: to } : { ref: to };
  return open(location, { ...flags, ref: undefined, ...state });
}

async function changes(location: string, flags: ChangesFlags): Promise<void> {
  const { from, to, follow, select } = flags;
  if (from === undefined && !follow) throw new UsageError("--from is needed; --from start means all changes");
  if (follow && (to ?? flags.snapshot ?? flags.version ?? flags.asOf) !== undefined)
    throw new UsageError("--follow has no last state; leave that out");
  // A table's columns are as wide as all its rows need, and these never end.
  const destination = destinationOf(follow ? { format: "jsonl", ...flags } : flags);
  if (follow && (destination.file || ["table", "parquet"].includes(destination.format)))
    throw new UsageError("--follow writes jsonl, csv or arrow to standard output");
  const table = await openEnd(location, flags);
  await writeRows(table.changes({ ...readOptions(flags), from, follow, select }), destination);
}

export function addChangesCommand(program: Command): void {
  const command = program
    .command("changes")
    .description("the rows that were inserted and deleted between two states")
    .option("--from <state>", "after this snapshot, ref or version, or start")
    .option("--to <state>", "up to this one (default: the newest)")
    .option("--follow", "go on with each new commit");
  withResources(withOutput(withTable(withWhere(withSelect(command))))).action(changes);
}
