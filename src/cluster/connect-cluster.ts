import { checkOptionNames, checkWholeNumber, invalidArgument } from "../api/extension.ts";
import { type CompactOptions, LakeError, type NewTableOptions, type RowStream, type Sql } from "../api/index.ts";
import type { ClusterJob } from "./cluster-job.ts";
import { CLUSTER_OPTIONS, type ClusterOptions } from "./cluster-options.ts";
import { type ClusterQueryOptions, clusterQuery } from "./cluster-query.ts";
import { defineJob, SOURCE_OPTIONS, type SourceOptions, shared } from "./define-job.ts";
import { type Job, WORKFLOW, type Work } from "./job.ts";
import { jobOf } from "./job-of.ts";
import { SCAN_OPTIONS, type ScanToFolderOptions, scanWork } from "./scan-to-folder.ts";
import { loadTemporal, serverError, settingsOf } from "./temporal.ts";

/** What every job takes: which rows it reads, and where it keeps its work. */
export interface JobOptions extends SourceOptions {
  /** A folder that every worker reaches, for the job's tasks and results. */
  staging: string;
  /** Random by default. An id that is in use is refused. */
  id?: string | undefined;
  where?: string | Sql | undefined;
}

/** A job that exports rows into a folder of files. */
export type ClusterScanOptions = JobOptions & Pick<ScanToFolderOptions, "select" | "format" | "escapeFormulas">;
/** A job that compacts a table, in one commit. */
export type ClusterCompactOptions = JobOptions & Pick<CompactOptions, "sortBy" | "targetSize">;

/** A job that copies rows into a new table. */
export interface ClusterCopyOptions extends JobOptions {
  select?: readonly string[] | undefined;
  /** The new table, as for `copyTable`. */
  target?:
    | (Pick<NewTableOptions, "tableFormat" | "formatVersion" | "partitionBy" | "properties"> & {
        catalog?: string | undefined;
      })
    | undefined;
}

/** A method that gives a job resolves once that has been started. It then runs whether or not this process lives. */
export interface Cluster {
  /** Starts a job that counts rows. */
  count(table: string, options: JobOptions): Promise<ClusterJob>;
  /** Starts a job that writes a table's rows as files in a folder. */
  scan(table: string, folder: string, options: ClusterScanOptions): Promise<ClusterJob>;
  /** Starts a job that copies a table into a new one. */
  copy(source: string, target: string, options: ClusterCopyOptions): Promise<ClusterJob>;
  /** Starts a job that compacts a table. */
  compact(table: string, options: ClusterCompactOptions): Promise<ClusterJob>;
  /**
   * A query that filters and aggregates one table. Each reading of the result starts a job for the partial aggregates,
   * which this process merges. Any other query runs here alone, with a warning.
   */
  query(text: string | Sql, options: ClusterQueryOptions): Promise<RowStream>;
  /** A job that was started before, by any client. */
  attach(id: string): ClusterJob;
  /** Closes the connection. Jobs go on. */
  close(): Promise<void>;
}

function stagingOf({ staging }: { staging: string }): string {
  if (typeof staging === "string") return staging;
  throw invalidArgument("the option staging is needed: a folder that every worker reaches");
}

/** Connects to the Temporal server through which jobs reach the workers that `runWorker` starts. */
export async function connectCluster(options: ClusterOptions = {}): Promise<Cluster> {
  checkOptionNames(options, CLUSTER_OPTIONS);
  const [{ Client, Connection, WorkflowExecutionAlreadyStartedError }, settings] = await Promise.all([
    loadTemporal("client"),
    settingsOf(options),
  ]);
  const connection = await Connection.connect(settings.connection).catch((error: unknown) =>
    Promise.reject(serverError(settings, error)),
  );
  const client = new Client({ connection, namespace: settings.namespace });
  const attach = (id: string): ClusterJob => jobOf(client, id, settings);

  async function start(table: string, given: JobOptions, more: readonly string[], work: Work): Promise<ClusterJob> {
    checkOptionNames(given, [...SOURCE_OPTIONS, "staging", "id", "where", ...more]);
    return submit(await defineJob(table, given, work, given.id, stagingOf(given)));
  }

  async function submit(job: Job): Promise<ClusterJob> {
    const { id } = job;
    try {
      await client.workflow.start(WORKFLOW, {
        workflowId: id,
        workflowIdReusePolicy: "REJECT_DUPLICATE",
        taskQueue: settings.taskQueue,
        args: [job],
      });
    } catch (error) {
      throw error instanceof WorkflowExecutionAlreadyStartedError
        ? new LakeError("already-exists", `there is already a job ${id}; attach to it, or choose another id`)
        : serverError(settings, error);
    }
    return attach(id);
  }

  return {
    count: async (table, given) => start(table, given, [], { kind: "count", where: given.where }),
    scan: async (table, folder, given) => start(table, given, SCAN_OPTIONS, scanWork(folder, given)),
    async copy(source, location, given) {
      checkOptionNames(given.target ?? {}, ["tableFormat", "formatVersion", "partitionBy", "properties", "catalog"]);
      const { select, where, target: { catalog, ...definition } = {} } = given;
      return start(source, given, ["select", "target"], {
        kind: "copy",
        target: shared({ location, catalog }),
        select,
        where,
        ...definition,
      });
    },
    async compact(table, given) {
      const { where, sortBy, targetSize } = given;
      checkWholeNumber("the target size in bytes", targetSize, 1);
      return start(table, given, ["sortBy", "targetSize"], { kind: "compact", where, sortBy, targetSize });
    },
    query: async (text, given) => clusterQuery(text, { ...given, staging: stagingOf(given) }, submit),
    attach,
    close: () => connection.close(),
  };
}
