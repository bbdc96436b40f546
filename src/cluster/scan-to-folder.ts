import { CheckedStorage, checkOptionNames, invalidArgument } from "../api/extension.ts";
import { type EncodeFormat, memoryStorage, type Sql } from "../api/index.ts";
import { type JobResult, toResult, type WaitOptions } from "./cluster-job.ts";
import { defineJob, SOURCE_OPTIONS, type SourceOptions, shared } from "./define-job.ts";
import type { Work } from "./job.ts";
import { JobFolder } from "./job-folder.ts";
import { JobSteps } from "./job-steps.ts";
import { FEATURES } from "./unit.ts";

/** Which rows `scanToFolder` exports, and in what files. */
export interface ScanToFolderOptions extends SourceOptions, Pick<WaitOptions, "onProgress"> {
  select?: readonly string[] | undefined;
  where?: string | Sql | undefined;
  /** Parquet by default. */
  format?: EncodeFormat | undefined;
  escapeFormulas?: boolean | undefined;
  threads?: number | undefined;
  memory?: number | undefined;
  signal?: AbortSignal | undefined;
}

export const SCAN_OPTIONS = ["select", "format", "escapeFormulas"];

export function scanWork(
  folder: string,
  { select, where, format = "parquet", escapeFormulas }: ScanToFolderOptions,
): Work {
  if (!["parquet", "arrow", "csv", "jsonl"].includes(format))
    throw invalidArgument(`the format must be parquet, arrow, csv or jsonl, not ${format}`);
  return { kind: "scan", folder: shared({ location: folder }).location, format, escapeFormulas, select, where };
}

/** Writes the files that a cluster's `scan` would, in this process and without Temporal. */
export async function scanToFolder(
  table: string,
  folder: string,
  options: ScanToFolderOptions = {},
): Promise<JobResult> {
  checkOptionNames(options, [...SOURCE_OPTIONS, ...SCAN_OPTIONS, "where", "threads", "memory", "signal", "onProgress"]);
  const { storageOptions, catalog, catalogProperties, threads, memory, onProgress, onWarning } = options;
  const job = await defineJob(table, options, scanWork(folder, options), "local", folder);
  const site = {
    storageOptions,
    catalogs: catalog && catalogProperties ? { [catalog]: catalogProperties } : {},
    threads,
    memory,
  };
  const staging = new JobFolder(new CheckedStorage(memoryStorage()), "mem://staging");
  const stepsWith = (signal = new AbortController().signal): JobSteps => new JobSteps(job, site, signal, staging);
  const steps = stepsWith(options.signal);
  try {
    const { units } = await steps.plan();
    for (let unit = 0; unit < units; unit++) {
      onProgress?.({ units, unitsDone: unit });
      await steps.run(unit, FEATURES);
    }
    return toResult(await steps.finish(), onWarning);
  } catch (error) {
    await stepsWith()
      .tidy(false)
      .catch(() => {});
    throw error;
  }
}
