import { floorDivide } from "../../base/scalar.ts";
import { parseTimestamp } from "../../base/temporal.ts";
import type { Sql } from "../../expr/sql.ts";
import { invalidArgument } from "../scan-options.ts";
import type { WriteOptions } from "../write/write-options.ts";

/** Which files `table.compact()` rewrites, and into what. */
export interface CompactOptions extends WriteOptions {
  /** Only the files that may hold rows that pass. They are rewritten whole. */
  where?: string | Sql | undefined;
  /** Such as `country, total DESC`. With it, every file is rewritten, and each partition is sorted as a whole. */
  sortBy?: string | undefined;
  /** Such as `customer_id, ordered_at`. Likewise, but along a Hilbert curve, so that a filter on any of them skips files. */
  clusterBy?: string | undefined;
  /** In bytes. By default, the table's target file size. */
  targetSize?: number | undefined;
}

type DeletionOptions = Pick<WriteOptions, "dryRun" | "signal" | "onWarning"> & {
  /** A time, or an age such as `7d`, `12h`, `30m` or `0s`. */
  olderThan?: Date | string | undefined;
};

/** Which states `table.expire()` drops. The current one always stays. */
export interface ExpireOptions extends DeletionOptions {
  /** So many of the newest states stay, whatever their age. */
  keepLast?: number | undefined;
}

/** How old an unused file must be for `table.clean()` to delete it. */
export interface CleanOptions extends DeletionOptions {
  /** Allows an `olderThan` below the safe age. That destroys a write that is under way, so use it only when there is none. */
  force?: boolean | undefined;
}

/** What `table.clean()` deleted. */
export interface CleanResult {
  /** The files that were deleted, or in a dry run would be. */
  readonly files: readonly string[];
  readonly bytes: bigint;
}

/** What `table.expire()` dropped and deleted. */
export interface ExpireResult extends CleanResult {
  /** Snapshots or versions that can no longer be read. */
  readonly states: number;
}

const UNITS = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

/** In milliseconds since 1970. */
export function parseOlderThan(given: Date | string | undefined, now: number): number | undefined {
  if (given === undefined) return undefined;
  const text = given instanceof Date && !Number.isNaN(given.getTime()) ? given.toISOString() : String(given).trim();
  if (/^\d+ ?M$/.test(text))
    throw invalidArgument(`${text} could be months or minutes; give days, such as 90d, or minutes, such as 30m`);
  const [, amount, unit] =
    /^(\d{1,9}) ?(?=([smhdw]))(?:s|m|h|d|w|(?:sec|second|min|minute|hour|day|week)s?)$/i.exec(text) ?? [];
  if (unit) return now - Number(amount) * UNITS[unit.toLowerCase() as keyof typeof UNITS];
  const nanos = parseTimestamp(text);
  if (nanos === undefined)
    throw invalidArgument(`${text} is neither an age, such as 7d or 12h, nor a time, such as 2026-01-31T12:00:00Z`);
  return Number(floorDivide(nanos, 1_000_000n));
}
