import { type Command, Option } from "commander";
import { type QueryOptions, type RowStream, vectorCache } from "../api/index.ts";
import type { Cluster, ClusterJob, JobOptions, JobProgress, JobResult } from "../cluster/index.ts";
import { alterationArguments } from "./alteration-flags.ts";
import { type LocationFlags, size, storageOptionsOf, type TableFlags, wholeNumber, withLocation } from "./flags.ts";
import { formatCount, shellWord, showProgress, UsageError, warn, writeNote } from "./messages.ts";
import { temporaryFolder } from "./temporary-folder.ts";
import { describeState, interruption, writeLines } from "./write-flags.ts";

export interface ClusterFlags {
  cluster?: string;
  namespace?: string;
  taskQueue?: string;
  staging?: string;
  jobId?: string;
  unitSize?: number;
}

type JobFlags = ClusterFlags &
  TableFlags & { where?: string; dryRun?: boolean | undefined; txnAppId?: string; txnVersion?: bigint };

interface WorkerFlags extends ClusterFlags, LocationFlags {
  threads?: number;
  memory?: number;
  cacheSize?: number;
  slots?: number;
  without?: string[];
  metrics?: string;
}

export const loadCluster = (): Promise<typeof import("../cluster/index.ts")> => import("../cluster/index.ts");

function withServer(command: Command): Command {
  return command
    .optionsGroup("Cluster:")
    .option("--cluster <address>", "a Temporal server, such as localhost:7233")
    .option("--namespace <name>", "Temporal's (default: TEMPORAL_NAMESPACE, or default)")
    .option("--task-queue <name>", "(default: TEMPORAL_TASK_QUEUE, or lakekit)");
}

export function withCluster(command: Command): Command {
  return withServer(command)
    .addOption(
      new Option("--staging <url>", "a folder that all workers reach, for the job's tasks").env("LAKEKIT_STAGING"),
    )
    .option("--job-id <id>", "(default: a random one)")
    .option("--unit-size <size>", "of data files that one unit of work reads (default: 128MiB)", size);
}

export function sourceOptions(flags: JobFlags): Omit<JobOptions, "staging" | "id"> {
  const { snapshot, version, ref, asOf, tableFormat, guessVersion, catalog, catalogOption, where, unitSize } = flags;
  return {
    snapshot,
    version,
    ref,
    asOf,
    tableFormat,
    guessVersion,
    catalog,
    catalogProperties: catalogOption,
    storageOptions: storageOptionsOf(flags),
    where,
    unitSize,
    onWarning: warn,
  };
}

export function showJobProgress({ units, unitsDone }: JobProgress): void {
  showProgress(units === undefined ? undefined : unitsDone / (units + 1), () =>
    units === undefined ? "" : `${formatCount(unitsDone)} of ${formatCount(units, "unit")}`,
  );
}

export function describeJob(
  result: JobResult,
  alterCommand = (flags: string[]): string => ["lakekit alter TABLE", ...flags].join(" "),
): Promise<void> {
  const { kind, rows, filesAdded, filesRemoved, committed, undo } = result;
  const written = `${formatCount(rows, "row")} written to ${formatCount(filesAdded, "file")}.`;
  if (kind === "query")
    return writeLines(["The partial results are done. The command that started the job merges them."]);
  if (kind === "count" || kind === "scan") return writeLines([kind === "count" ? String(rows) : written]);
  return writeLines([
    kind === "copy" ? written : `${formatCount(filesRemoved, "data file")} rewritten as ${formatCount(filesAdded)}.`,
    describeState(result, committed),
    undo && `To undo: ${alterCommand(undo.flatMap(alterationArguments))}`,
  ]);
}

async function connected<T>(
  { cluster: address, namespace, taskQueue }: ClusterFlags,
  use: (cluster: Cluster) => Promise<T>,
): Promise<T> {
  const cluster = await (await loadCluster()).connectCluster({ address, namespace, taskQueue });
  return use(cluster).finally(() => cluster.close());
}

const waitFor = (job: ClusterJob): Promise<JobResult> => job.result({ onProgress: showJobProgress, onWarning: warn });

function withStaging<T>(flags: ClusterFlags, use: (cluster: Cluster, staging: string) => Promise<T>): Promise<T> {
  const isOneMachine = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/.test(flags.cluster!);
  if (flags.staging === undefined && !isOneMachine)
    throw new UsageError("--staging is needed: a folder or URL that all workers reach");
  return connected(flags, async (cluster) =>
    use(cluster, flags.staging ?? (await temporaryFolder("lakekit-staging-", {}))),
  );
}

export function queryOnCluster(
  text: string,
  options: QueryOptions,
  flags: ClusterFlags & LocationFlags,
  use: (rows: RowStream) => Promise<void>,
): Promise<void> {
  const { catalog, catalogOption: catalogProperties, unitSize, jobId: id } = flags;
  const { storage: _, signal = interruption(), ...shared } = options;
  const onStart = (job: ClusterJob): void => writeNote(`Started job ${job.id}.`);
  const own = { catalog, catalogProperties, unitSize, id, signal, onStart, onProgress: showJobProgress };
  return withStaging(flags, async (cluster, staging) => use(await cluster.query(text, { ...shared, ...own, staging })));
}

/** Ctrl-C cancels the job. If this process ends in any other way, the job goes on. */
export async function runJob(
  flags: JobFlags,
  start: (cluster: Cluster, options: JobOptions) => Promise<ClusterJob>,
): Promise<JobResult> {
  if ((flags.txnAppId ?? flags.txnVersion) !== undefined)
    throw new UsageError("--txn-app-id does not work with --cluster");
  if (flags.dryRun) throw new UsageError("a dry run needs no cluster; leave --cluster out");
  return withStaging(flags, async (cluster, staging) => {
    const job = await start(cluster, { ...sourceOptions(flags), staging, id: flags.jobId });
    process.once("SIGINT", () => {
      writeNote("Cancelling the job. Another Ctrl-C leaves it to finish that by itself.");
      job.cancel().catch((error: Error) => warn(error.message));
    });
    const where = ["--cluster", flags.cluster!, ...(flags.namespace ? ["--namespace", flags.namespace] : [])];
    writeNote(
      `Started job ${job.id}. To attach again: ${["lakekit", "job", job.id, ...where].map(shellWord).join(" ")}`,
    );
    return waitFor(job);
  });
}

async function worker(flags: WorkerFlags): Promise<void> {
  const {
    cluster: address,
    namespace,
    taskQueue,
    threads,
    memory,
    slots,
    without,
    metrics,
    catalog,
    catalogOption,
    cacheSize,
  } = flags;
  if (catalogOption && catalog === undefined) throw new UsageError("--catalog-option needs --catalog");
  if (cacheSize !== undefined) vectorCache.resize(cacheSize);
  process.on("SIGHUP", () => {
    vectorCache.clear();
    warn("the vector cache has been cleared");
  });
  await (await loadCluster()).runWorker({
    ...{ address, namespace, taskQueue, threads, memory, slots, without },
    storageOptions: storageOptionsOf(flags),
    catalogs: catalogOption && { [catalog!]: catalogOption },
    metricsAddress: metrics?.replace(/^:?(?=\d+$)/, "127.0.0.1:"),
    signal: interruption(),
    onLog: warn,
  });
}

export function addClusterCommands(program: Command): void {
  const working = program
    .command("worker")
    .description("run the jobs of a cluster on this machine")
    .option("--threads <n>", "for each unit (default: the cores available, up to 8)", wholeNumber)
    .option("--memory <size>", "for each unit's rows in flight (default: an eighth of the limit)", size)
    .option("--slots <n>", "how many units run at once (default: 1)", wholeNumber)
    .option("--cache-size <size>", "for deletion vectors (default: 256MiB); SIGHUP clears it", size)
    .option("--metrics <[host:]port>", "serve Prometheus metrics, on loopback unless a host is given")
    .option("--without <features>", "refuse tasks that need these, such as deletion-vectors", (text) =>
      text.split(","),
    );
  withLocation(withServer(working)).action(worker);

  const attaching = program
    .command("job")
    .description("wait for a cluster job, or cancel it")
    .argument("<id>")
    .option("--cancel", "stop it, and remove its files");
  withServer(attaching).action((id: string, flags: ClusterFlags & { cancel?: boolean }) =>
    connected(flags, async (cluster) => {
      const job = cluster.attach(id);
      if (flags.cancel) await job.cancel();
      await waitFor(job).then(describeJob, (error) =>
        flags.cancel && error.code === "aborted" ? writeLines([`Cancelled job ${id}.`]) : Promise.reject(error),
      );
    }),
  );
}
