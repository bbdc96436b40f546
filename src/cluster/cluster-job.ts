import { platform } from "../api/extension.ts";
import type { Alteration } from "../api/index.ts";
import type { JobProgress, Outcome } from "./job.ts";

/** What a finished job did. */
export interface JobResult {
  readonly kind: "count" | "scan" | "copy" | "compact" | "query";
  /** Counted, or written. */
  readonly rows: bigint;
  /** Files and parts of files that were read. */
  readonly tasks: number;
  readonly filesAdded: number;
  readonly filesRemoved: number;
  /** For a job that writes to a table: whether it committed, and the table's state afterwards. */
  readonly committed: boolean;
  readonly snapshotId: bigint | undefined;
  readonly version: number | undefined;
  /** What `alter` reverses a compaction with, until another commit follows it. */
  readonly undo: readonly Alteration[] | undefined;
}

/** How to follow a job while waiting for its result. */
export interface WaitOptions {
  /** Stops the waiting, and not the job. */
  signal?: AbortSignal | undefined;
  onProgress?: ((progress: JobProgress) => void) | undefined;
  onWarning?: ((message: string) => void) | undefined;
}

/** A job that has been submitted. It goes on if this process ends. */
export interface ClusterJob {
  /** What `attach` takes. */
  readonly id: string;
  /** Waits for the job, also through a restart of the server. A job that was cancelled throws `aborted`. */
  result(options?: WaitOptions): Promise<JobResult>;
  /** Asks it to stop and to remove its files. Once it is committing, it finishes instead. */
  cancel(): Promise<void>;
}

export function toResult(
  { rows, snapshotId, version, undo, warnings, ...rest }: Outcome,
  onWarning = platform.warn,
): JobResult {
  for (const warning of warnings) onWarning(warning);
  return {
    ...rest,
    rows: BigInt(rows),
    snapshotId: snapshotId === undefined ? undefined : BigInt(snapshotId),
    version,
    undo: undo as readonly Alteration[] | undefined,
  };
}
