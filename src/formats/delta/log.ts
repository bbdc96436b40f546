import type { OpenContext, Snapshot } from "../../table/format.ts";
import type { LogListing } from "./log-listing.ts";
import type { LogState } from "./log-state.ts";

/** A table's `_delta_log`, as it was listed. */
export interface Log {
  readonly root: string;
  readonly listing: LogListing;
  /** By version, the commit that this process made after the listing. */
  readonly written?: readonly [number, string] | undefined;
  readonly isRatified: boolean;
  /** With `isWhole`, each planned file has its whole `add` action as its origin. */
  snapshotOf(state: LogState, isWhole?: boolean): Snapshot;
  reopen(context: OpenContext, previous: LogState): Promise<Snapshot>;
}

export function commitsOf({ listing, written }: Log): ReadonlyMap<number, string> {
  return written ? new Map([...listing.commits, written]) : listing.commits;
}

/** The `origin` of a Delta snapshot. */
export interface OpenedLog {
  readonly log: Log;
  readonly state: LogState;
}
