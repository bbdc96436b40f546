// All that passes through Temporal. It is small, plain JSON, and holds no credentials, rows or lists of files.

import type { Piece } from "../api/extension.ts";
import type { Sql, StorageProperties } from "../api/index.ts";

/** A catalog's name or URL, whose credentials each worker has itself. */
export interface TableName {
  readonly location: string;
  readonly catalog?: string | undefined;
}

export interface SourceName extends TableName {
  readonly tableFormat?: "iceberg" | "delta" | "parquet" | undefined;
  readonly guessVersion?: boolean | undefined;
  /** The state that the job is pinned to; for a compaction, only the branch. */
  readonly state: {
    readonly snapshot?: string | undefined;
    readonly version?: number | undefined;
    readonly ref?: string | undefined;
  };
  /** With an Iceberg branch, whose schema is today's: the snapshot that its rows are read at, or `none`. */
  readonly head?: string | undefined;
}

interface Rows {
  readonly select?: readonly string[] | undefined;
  /** Of an `Sql` only its pieces arrive, which are all that the parser reads. */
  readonly where?: string | Sql | undefined;
}

export type Work =
  | ({ readonly kind: "count" } & Rows)
  | ({
      readonly kind: "scan";
      readonly folder: string;
      readonly format: "parquet" | "arrow" | "csv" | "jsonl";
      readonly escapeFormulas?: boolean | undefined;
    } & Rows)
  | ({
      readonly kind: "copy";
      readonly target: TableName;
      readonly tableFormat?: "iceberg" | "delta" | undefined;
      readonly formatVersion?: number | undefined;
      readonly partitionBy?: string | readonly string[] | undefined;
      readonly properties?: Readonly<Record<string, string | number | boolean>> | undefined;
    } & Rows)
  | {
      readonly kind: "query";
      readonly pieces: readonly Piece[];
      /** The query's current time, in microseconds. */
      readonly now: string;
      /** A digest of the client's plan, which each worker's must match. */
      readonly outline: string;
      /** For the partial results. The client removes them. */
      readonly folder: string;
      readonly where?: undefined;
    }
  | {
      readonly kind: "compact";
      readonly where?: string | Sql | undefined;
      readonly sortBy?: string | undefined;
      readonly targetSize?: number | undefined;
    };

export interface Job {
  readonly version: number;
  readonly id: string;
  /** The job's own folder, which no other job has had. */
  readonly staging: string;
  readonly source: SourceName;
  readonly work: Work;
  /** About how many bytes of data files one unit reads. */
  readonly unitBytes: number;
  /** The client's storage options for encryption and access, which hold no secret. A job of version 1 has none. */
  readonly protection?: { readonly options: StorageProperties; readonly needsKey: boolean } | undefined;
}

/** A unit is the tasks that one activity runs. */
export interface Plan {
  readonly tasks: number;
  readonly units: number;
}

/** How many of a job's units, which are its shares of files, are done. */
export interface JobProgress {
  /** `undefined` while the job is being planned. */
  readonly units: number | undefined;
  readonly unitsDone: number;
}

/** Longs are text here. */
export interface Outcome {
  readonly kind: Work["kind"];
  readonly rows: string;
  readonly tasks: number;
  readonly filesAdded: number;
  readonly filesRemoved: number;
  readonly committed: boolean;
  readonly snapshotId?: string | undefined;
  readonly version?: number | undefined;
  /** The alterations that reverse a compaction. */
  readonly undo?: readonly Readonly<Record<string, string>>[] | undefined;
  readonly warnings: readonly string[];
}

export interface Activities {
  planJob(job: Job): Promise<Plan>;
  runUnit(job: Job, unit: number): Promise<void>;
  finishJob(job: Job): Promise<Outcome>;
  /** Removes the staging folder, and the job's files that no commit can refer to. */
  tidyJob(job: Job, isDone: boolean): Promise<void>;
}

/** Of jobs and of units. It goes up whenever an older worker would misunderstand one. */
export const JOB_VERSION = 3;
export const WORKFLOW = "lakekitJob";
export const PROGRESS_QUERY = "progress";
