import { LakeError } from "../base/lake-error.ts";
import { LIMITS, MIB } from "../base/limits.ts";
import { checkOptionNames } from "../base/option-names.ts";
import type { ScanReport } from "../engine/scan/report.ts";
import { Sql } from "../expr/sql.ts";

/** Which rows and columns a scan gives, and what it may use. By default it gives all, in the order of the files. */
export interface ScanOptions<Name extends string = string> {
  /** Columns, in this order. `s.x` gives the struct `s` holding only `x`. */
  select?: readonly Name[] | undefined;
  /** A SQL condition. Only the rows for which it is true are given. */
  where?: string | Sql | undefined;
  /** The most rows to give. */
  limit?: number | bigint | undefined;
  /** Such as `total DESC, id`. It needs a `limit`. */
  orderBy?: string | undefined;
  /** Gives each batch as soon as it is ready, not in the order of files and rows. */
  unordered?: boolean | undefined;
  /** LargeList in place of List, at every depth. */
  largeLists?: boolean | undefined;
  /** The most rows in a batch; 65,536 by default. */
  batchSize?: number | undefined;
  /** 1 starts no worker. By default, the cores that the process may use, up to 8. */
  threads?: number | undefined;
  /** Bytes for batches that are being decoded, being sorted, or wait to be taken. By default, an eighth of the process's limit. */
  memory?: number | undefined;
  /** `false` bypasses the caches of metadata and of deletion vectors. */
  cache?: boolean | undefined;
  /** Stops the scan, which then fails with `aborted`. */
  signal?: AbortSignal | undefined;
  /** Called as work completes, and once more at the end. */
  onProgress?: ((report: ScanReport) => void) | undefined;
  /** Gets this scan's notes, in place of the table's handler. */
  onWarning?: ((message: string) => void) | undefined;
}

export const DEFAULT_BATCH_ROWS = 65_536;
const MOST_THREADS = 256;

export function invalidArgument(reason: string): LakeError {
  return new LakeError("invalid-argument", reason);
}

export function checkWholeNumber(name: string, value: unknown, least: number, most = Number.MAX_SAFE_INTEGER): void {
  const number = typeof value === "bigint" ? Number(value) : value;
  if (value === undefined || (Number.isInteger(number) && (number as number) >= least && (number as number) <= most))
    return;
  const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
  throw invalidArgument(`${name} must be a whole number ${range}, not ${String(value)}`);
}

export const RESOURCE_OPTIONS = [
  "batchSize",
  "threads",
  "memory",
  "cache",
  "signal",
  "onProgress",
  "onWarning",
] as const;

export function checkScanOptions(options: ScanOptions): void {
  checkOptionNames(options, ["select", "where", "limit", "orderBy", "unordered", "largeLists", ...RESOURCE_OPTIONS]);
  const { select, where, orderBy, limit } = options;
  if (select !== undefined && !(Array.isArray(select) && select.every((item) => typeof item === "string"))) {
    throw invalidArgument("select must be an array of column names");
  }
  if (where !== undefined && typeof where !== "string" && !(where instanceof Sql))
    throw invalidArgument("where must be a string or an sql`...` filter");
  if (orderBy !== undefined && (typeof orderBy !== "string" || limit === undefined)) {
    throw invalidArgument("an ordering is a string, and needs a limit");
  }
  checkWholeNumber("the limit", limit, 0);
  checkWholeNumber("the batch size", options.batchSize, 1, LIMITS.batchRows);
  checkWholeNumber("the number of threads", options.threads, 1, MOST_THREADS);
  checkWholeNumber("the memory in bytes", options.memory, MIB);
}
