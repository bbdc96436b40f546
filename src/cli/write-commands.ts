import type { Command } from "commander";
import type { Alteration, Table, WriteData, WriteOptions, WriteResult } from "../api/index.ts";
import { withAlterations } from "./alteration-flags.ts";
import { confirm } from "./confirm.ts";
import { collect, withWhere } from "./flags.ts";
import { addInputFlags, type InputFlags, inputOf, withOnce } from "./input-flags.ts";
import { formatCount, UsageError } from "./messages.ts";
import { describeRows, openTarget, report, type WriteFlags, withTarget, writingCommand } from "./write-flags.ts";

interface RowFlags extends WriteFlags, InputFlags {
  where?: string;
  evolve?: boolean;
  once?: boolean;
  allowEmpty?: boolean;
  yes?: boolean;
  key?: string[];
  set?: string[];
}

function filterOf({ where }: RowFlags): string {
  if (where === undefined) throw new UsageError("--where is needed; --where TRUE means every row");
  return where;
}

function withFiles(
  command: Command,
  write: (table: Table, data: WriteData, flags: RowFlags, options: WriteOptions) => Promise<WriteResult>,
): void {
  command
    .argument("<files...>", "files, folders or globs of Parquet, Arrow, CSV or JSON Lines, or - for standard input")
    .option("--evolve", "add the input's new columns, and widen those that it has wider");
  withTarget(addInputFlags(command)).action(async (location: string, files: string[], flags: RowFlags) => {
    const table = await openTarget(location, flags);
    const data = await inputOf(files, flags);
    if (command.name() === "overwrite" && flags.where === undefined && !flags.dryRun)
      await confirm(`Replace every row of ${location}?`, flags.yes);
    await report(location, flags, (options) => write(table, data, flags, options), describeRows("Added"));
  });
}

export function addWriteCommands(program: Command): void {
  withFiles(
    withOnce(writingCommand(program, "append", "add rows from files")),
    (table, data, { evolve, once }, options) => table.append(data, { ...options, evolve, once }),
  );

  const overwriting = withWhere(writingCommand(program, "overwrite", "replace all rows, or those that pass a filter"))
    .option("--allow-empty", "let an input with no rows delete those that it replaces")
    .option("--yes", "do not ask first");
  withFiles(overwriting, (table, data, { evolve, where, allowEmpty }, options) =>
    table.overwrite(data, { ...options, evolve, where, allowEmpty }),
  );

  const upserting = writingCommand(
    program,
    "upsert",
    "replace the rows that have the input's keys, and add the rest",
  ).requiredOption("--key <columns>", "the columns that identify a row, such as a,b", collect);
  withFiles(withOnce(upserting), (table, data, { evolve, once, key }, options) =>
    table.upsert(data, { ...options, evolve, once, key: key! }),
  );

  withTarget(withWhere(writingCommand(program, "delete", "remove the rows that pass a filter"))).action(
    async (location: string, flags: RowFlags) => {
      const [where, table] = [filterOf(flags), await openTarget(location, flags)];
      await report(location, flags, (options) => table.delete({ ...options, where }), describeRows("Deleted"));
    },
  );

  const updating = writingCommand(program, "update", "change the rows that pass a filter").requiredOption(
    "--set <column=value>",
    'such as "status = \'done\'" or "total = total * 1.1"; may be repeated',
    collect,
  );
  withTarget(withWhere(updating)).action(async (location: string, flags: RowFlags) => {
    const [where, table] = [filterOf(flags), await openTarget(location, flags)];
    await report(
      location,
      flags,
      (options) => table.update({ ...options, where, set: flags.set!.join(", ") }),
      describeRows("Updated"),
    );
  });

  const alterations: Alteration[] = [];
  const altering = writingCommand(
    program,
    "alter",
    "change columns, partitioning, properties, branches and tags, or roll back",
  );
  withTarget(withAlterations(altering, alterations))
    .addHelpText("after", "\nAlterations apply in the order given, in one commit.")
    .action(async (location: string, flags: WriteFlags) => {
      if (alterations.length === 0)
        throw new UsageError("name at least one alteration; lakekit alter --help lists them");
      const table = await openTarget(location, flags);
      await report(
        location,
        flags,
        (options) => table.alter(alterations, options),
        () => formatCount(alterations.length, "alteration"),
      );
    });
}
