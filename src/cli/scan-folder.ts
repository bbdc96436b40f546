import type { EncodeFormat } from "../api/index.ts";
import {
  type ClusterFlags,
  describeJob,
  loadCluster,
  runJob,
  showJobProgress,
  sourceOptions,
} from "./cluster-commands.ts";
import type { ReadFlags, TableFlags } from "./flags.ts";
import { UsageError } from "./messages.ts";
import type { OutputFlags } from "./output.ts";
import { interruption } from "./write-flags.ts";

type FolderFlags = ClusterFlags & TableFlags & OutputFlags & ReadFlags & { select?: readonly string[] | undefined };

const ONE_STREAM_ONLY = { limit: "--limit", orderBy: "--order-by", explain: "--explain", largeLists: "--large-lists" };

export function isFolderScan({ cluster, output }: FolderFlags): boolean {
  return cluster !== undefined || /[/\\]$/.test(output ?? "");
}

/** `scan -o FOLDER/`, which gives the same files with a cluster as without. */
export async function scanFolder(location: string, flags: FolderFlags): Promise<void> {
  const { output: folder, select, escapeFormulas, threads, memory } = flags;
  const unfit = Object.entries(ONE_STREAM_ONLY).find(([name]) => name in flags);
  if (folder === undefined || folder === "-")
    throw new UsageError("a cluster writes a folder of files; add -o FOLDER/");
  if (unfit) throw new UsageError(`${unfit[1]} does not go with a folder of files`);
  const rows = { select, escapeFormulas, format: flags.format as EncodeFormat | undefined };
  if (flags.cluster !== undefined)
    return describeJob(
      await runJob(flags, (cluster, options) => cluster.scan(location, folder, { ...options, ...rows })),
    );
  const local = { threads, memory, signal: interruption(), onProgress: showJobProgress };
  return describeJob(
    await (await loadCluster()).scanToFolder(location, folder, { ...sourceOptions(flags), ...rows, ...local }),
  );
}
