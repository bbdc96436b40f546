// Commands that take in what a lake already has: `sync`, `add-files` and `relocate`.

import { setTimeout as sleep } from "node:timers/promises";
import { type Command, Option } from "commander";
import type { SyncOptions, SyncResult } from "../api/index.ts";
import { createTable, LakeError } from "../api/index.ts";
import { confirm } from "./confirm.ts";
import type { NewTableFlags } from "./create-commands.ts";
import { make, withDefinition } from "./create-commands.ts";
import type { LocationFlags } from "./flags.ts";
import { catalogOf, open, setting, wholeNumber, withLocation, withStorage } from "./flags.ts";
import { formatCount, UsageError, warn } from "./messages.ts";
import type { WriteFlags } from "./write-flags.ts";
import {
  describeRows,
  interruption,
  openTarget,
  report,
  withState,
  withWriting,
  writeLines,
  writingCommand,
} from "./write-flags.ts";

const FOLLOW_MILLISECONDS = 1000;

interface SyncFlags extends WriteFlags, Pick<SyncOptions, "to" | "formatVersion" | "rebuild" | "promote" | "drop"> {
  follow?: boolean;
  register?: string;
  targetCatalog?: string;
  targetCatalogOption?: Record<string, string>;
  yes?: boolean;
}

function describeSync({ to, drop, promote, dryRun }: SyncFlags, result: SyncResult): string {
  const { committed, filesAdded, filesRemoved, filesChanged, sourceState } = result;
  const name = to === "delta" ? "Delta" : "Iceberg";
  const files = `${formatCount(filesAdded, "data file")} added, ${formatCount(filesRemoved)} removed, ${formatCount(filesChanged)} with new deletes`;
  if (dryRun) return `Dry run: ${drop ? "the mirror would be removed" : files}. Nothing was changed.`;
  if (drop) return committed ? `Removed the ${name} mirror's metadata.` : `The table has no ${name} mirror.`;
  if (promote)
    return `The ${name} table is ${committed ? "now" : "already"} the source. The former one stays as it is, until \`sync --drop\` removes it.`;
  const state =
    sourceState === undefined ? "the empty table" : `${to === "delta" ? "snapshot" : "version"} ${sourceState}`;
  return committed ? `The ${name} mirror now shows ${state} (${files}).` : `The ${name} mirror already shows ${state}.`;
}

async function sync(location: string, flags: SyncFlags): Promise<void> {
  const {
    to,
    formatVersion,
    rebuild,
    promote,
    drop,
    dryRun,
    threads,
    memory,
    register: name,
    targetCatalog,
    targetCatalogOption,
  } = flags;
  if ((name === undefined) !== (targetCatalog === undefined))
    throw new UsageError("give both --register and --target-catalog");
  if ((drop || rebuild) && !dryRun) await confirm(`Remove the ${to} metadata in the folder of ${location}?`, flags.yes);
  const register =
    name === undefined
      ? undefined
      : {
          name,
          catalog: await catalogOf({
            ...flags,
            catalog: targetCatalog,
            catalogOption: targetCatalogOption,
          } as LocationFlags),
        };
  // A mirror that is damaged must not stand in the way of its source.
  const tableFormat = promote ? undefined : to === "delta" ? "iceberg" : "delta";
  const [table, signal] = [
    await open(location, { ...flags, tableFormat: rebuild || drop ? tableFormat : undefined }),
    interruption(),
  ];
  const options = { to, formatVersion, register, dryRun, threads, memory, signal, onWarning: warn };
  await writeLines([describeSync(flags, await table.sync({ ...options, rebuild, promote, drop }))]);
  while (flags.follow && (await sleep(FOLLOW_MILLISECONDS, true, { signal }).catch(() => false))) {
    try {
      await table.refresh();
      const result = await table.sync(options);
      if (result.committed) await writeLines([describeSync(flags, result)]);
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof LakeError && (error.retryable || error.code === "commit-unknown"))) throw error;
      warn(`${error.message}; trying again`);
    }
  }
}

async function addFiles(location: string, paths: string[], flags: NewTableFlags & { create?: boolean }): Promise<void> {
  if (flags.create) return make(location, flags, (options) => createTable(location, { ...options, addFiles: paths }));
  if ((flags.partitionBy ?? flags.formatVersion ?? flags.property) !== undefined)
    throw new UsageError("the new table's options need --create");
  const table = await openTarget(location, flags);
  return report(location, flags, (options) => table.addFiles(paths, options), describeRows("Added"));
}

async function relocate(location: string, flags: WriteFlags): Promise<void> {
  const { dryRun } = flags;
  const { from } = await (await open(location, flags)).relocate({ dryRun, signal: interruption(), onWarning: warn });
  if (from === undefined) return writeLines(["The table needs no relocating."]);
  return writeLines([
    dryRun
      ? `Dry run: the table was at ${from}. Nothing was changed.`
      : `The table was at ${from}, and now takes writes here.`,
  ]);
}

export function addLakeCommands(program: Command): void {
  const syncing = writingCommand(program, "sync", "write the other format's metadata over the same data files")
    .addOption(new Option("--to <format>", "the mirror's format").choices(["iceberg", "delta"]).makeOptionMandatory())
    .option(
      "--format-version <n>",
      "of an Iceberg mirror, 2 or 3 (default: 3 only if the source needs it)",
      wholeNumber,
    )
    .addOption(new Option("--follow", "go on with each new commit").conflicts(["promote", "drop", "dryRun"]))
    .option("--promote", "make the mirror the source")
    .option("--rebuild", "remove the mirror, and make it anew")
    .option("--drop", "remove the mirror")
    .option("--yes", "do not ask before removing it")
    .option("--dry-run", "tell what would happen, and change nothing")
    .option("--guess-version", "for a copy of a catalog's table: take its highest metadata file")
    .option("--register <name>", "point this name in --target-catalog at an Iceberg mirror")
    .option("--target-catalog <name|url>", "as --catalog")
    .option("--target-catalog-option <key=value>", "as --catalog-option", setting);
  withLocation(syncing).action(sync);

  const adding = writingCommand(program, "add-files", "take Parquet files into a table as they are, copying none")
    .argument("<paths...>", "files, folders or globs")
    .option("--create", "make the table of them");
  withWriting(withState(withLocation(withDefinition(adding)))).action(addFiles);

  const relocating = writingCommand(program, "relocate", "make a table that was copied or moved writable where it lies")
    .option("--guess-version", "for a copy of a catalog's table: go on from its highest metadata file")
    .option("--dry-run", "tell what would happen, and change nothing");
  withStorage(relocating).action(relocate);
}
