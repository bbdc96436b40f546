// What passes between the thread that runs a query and the executors of one of its stages.
import type { KeyColumn } from "../../columns/key-set.ts";
import type { Chunk } from "../../columns/vectors/chunk.ts";
import type { Host, Job, JobResult } from "../scan/job.ts";
import type { OpenRequest } from "../scan/job-runner.ts";
import type { Output, Pipeline } from "./pipeline.ts";

/** What a worker is told before a stage's first job. */
export interface StageRequest {
  readonly pipeline: Pipeline;
  /** If the rows come from a table. `keys` are those of the fields that are the pipeline's columns. */
  readonly scan?: (OpenRequest & { readonly keys: readonly number[] }) | undefined;
}

export type StageInput =
  /** With `marks`, the pipeline's last column is not in the chunk, but is these bits from the bit `first` on. */
  | { readonly chunk: Chunk; readonly marks?: { readonly bits: Uint8Array; readonly first: number } | undefined }
  | { readonly rows: number; readonly columns: readonly KeyColumn[] };

export interface StageJob {
  readonly work: { readonly scan: Job } | { readonly inputs: readonly StageInput[] } | { readonly resume: number };
}

/** Of one step: the rows that it gave, and the time that it took. */
export interface StepCount {
  rows: number;
  milliseconds: number;
}

/**
 * A job that has made enough, or has run for a while, replies with a `ticket` and goes on only when that is sent back. So
 * a join that makes billions of rows needs no more memory than any other, waits for a slow consumer, and can be stopped.
 */
export interface StageResult {
  readonly outputs: Output[];
  readonly bytes: number;
  readonly ticket?: number;
  readonly scanned?: JobResult | undefined;
  /** For the input, and then for each step. */
  readonly counts?: readonly StepCount[] | undefined;
  /** By build side. */
  readonly marks?: ReadonlyMap<number, Int32Array>;
}

export interface StageHost extends Host {
  buildChunk(side: number, index: number): Promise<Chunk>;
}
