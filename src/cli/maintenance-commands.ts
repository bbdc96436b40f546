import { type Command, Option } from "commander";
import type { CleanOptions, CleanResult, CompactOptions, ExpireOptions } from "../api/index.ts";
import { type ClusterFlags, describeJob, runJob, withCluster } from "./cluster-commands.ts";
import { size, wholeNumber, withLocation, withWhere } from "./flags.ts";
import { formatBytes, formatCount, UsageError, warn } from "./messages.ts";
import {
  commandLine,
  interruption,
  openTarget,
  report,
  type WriteFlags,
  withTarget,
  writeLines,
  writingCommand,
} from "./write-flags.ts";

type CompactFlags = WriteFlags &
  ClusterFlags &
  Pick<CompactOptions, "sortBy" | "clusterBy" | "targetSize"> & { where?: string };

const AGE = "an age such as 7d or 12h, or a time";

function withDeletion(command: Command): Command {
  return withLocation(command.option("--dry-run", "list the files that would go, and change nothing")).addOption(
    new Option("--table-format <format>").choices(["iceberg", "delta"]).hideHelp(),
  );
}

function describeDeletion({ files, bytes }: CleanResult, dryRun: boolean | undefined, before = ""): Promise<void> {
  const what = `${before}${formatCount(files.length, "file")} deleted (${formatBytes(bytes)})`;
  if (dryRun) return writeLines([...files, `Dry run: ${what}.`, "Nothing was changed."]);
  return writeLines([`${what}.`, files.length > 0 && "No command undoes this."]);
}

export function addMaintenanceCommands(program: Command): void {
  const compacting = withWhere(writingCommand(program, "compact", "pack small files, and fold deletes in"))
    .option("--sort-by <columns>", 'rewrite every file in this order, such as "country, total DESC"')
    .addOption(
      new Option("--cluster-by <columns>", "rewrite every file so that a filter on any of these skips most").conflicts([
        "sortBy",
        "cluster",
      ]),
    )
    .option("--target-size <size>", "of the new files (default: the table's)", size);
  withCluster(withTarget(compacting)).action(async (location: string, flags: CompactFlags) => {
    const { where, sortBy, clusterBy, targetSize, branch: ref = flags.ref } = flags;
    if (flags.cluster !== undefined) {
      if (flags.ifState !== undefined) throw new UsageError("--if-state does not work with --cluster");
      const result = await runJob({ ...flags, ref }, (cluster, options) =>
        cluster.compact(location, { ...options, sortBy, targetSize }),
      );
      return describeJob(result, (undo) => commandLine("alter", location, flags, undo));
    }
    const table = await openTarget(location, flags);
    await report(
      location,
      flags,
      (options) => table.compact({ ...options, where, sortBy, clusterBy, targetSize }),
      ({ filesRemoved, filesAdded }) =>
        `${formatCount(filesRemoved, "data file")} rewritten as ${flags.dryRun ? "about " : ""}${formatCount(filesAdded)}`,
    );
  });

  const expiring = writingCommand(program, "expire", "drop old snapshots or versions, and the files that only they use")
    .option("--older-than <age>", `${AGE} (default: the table's retention)`)
    .option("--keep-last <n>", "keep so many of the newest, whatever their age", wholeNumber);
  withDeletion(expiring).action(async (location: string, flags: WriteFlags & ExpireOptions) => {
    const { olderThan, keepLast, dryRun } = flags;
    const table = await openTarget(location, flags);
    const result = await table.expire({ olderThan, keepLast, dryRun, signal: interruption(), onWarning: warn });
    await describeDeletion(
      result,
      dryRun,
      `${formatCount(result.states, table.format === "delta" ? "version" : "snapshot")} expired, `,
    );
  });

  const cleaning = writingCommand(program, "clean", "delete old files that the table does not refer to")
    .option("--older-than <age>", `${AGE} (default: 3d for Iceberg, the table's retention for Delta)`)
    .option("--force", "allow less than the default; only while nothing writes to the table");
  withDeletion(cleaning).action(async (location: string, flags: WriteFlags & CleanOptions) => {
    const { olderThan, force, dryRun } = flags;
    const table = await openTarget(location, flags);
    await describeDeletion(
      await table.clean({ olderThan, force, dryRun, signal: interruption(), onWarning: warn }),
      dryRun,
    );
  });
}
