// `lakekit/cluster`: jobs across machines, on Temporal. Everything here is a promise to keep.

import { resolveLocation } from "../api/extension.ts";
import { runWorkerWith, type WorkerOptions } from "./run-worker.ts";

export type { ClusterJob, JobResult, WaitOptions } from "./cluster-job.ts";
export type { ClusterOptions } from "./cluster-options.ts";
export type { ClusterQueryOptions } from "./cluster-query.ts";
export {
  type Cluster,
  type ClusterCompactOptions,
  type ClusterCopyOptions,
  type ClusterScanOptions,
  connectCluster,
  type JobOptions,
} from "./connect-cluster.ts";
export type { JobProgress } from "./job.ts";
export { type ScanToFolderOptions, scanToFolder } from "./scan-to-folder.ts";
export type { WorkerOptions };

/** Runs units of jobs until the signal aborts. */
export function runWorker(options: WorkerOptions = {}): Promise<void> {
  // The build puts the workflow beside this entry.
  return runWorkerWith(resolveLocation(new URL("./workflows.js", import.meta.url), undefined).path, options);
}
