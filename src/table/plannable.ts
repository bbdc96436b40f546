// The part of a table's state that a scan needs.

import type { ScanReport } from "../engine/scan/report.ts";
import type { FieldMatch, ScanTask } from "../engine/scan/task.ts";
import type { Filter } from "../expr/filter.ts";
import type { ColumnStats } from "../expr/prune.ts";
import type { Scope } from "../expr/resolve-column.ts";
import type { CheckedStorage } from "../storage/checked-storage.ts";

export interface PlanRequest {
  readonly store: CheckedStorage;
  readonly filter: Filter;
  /** The keys of all the fields that the scan reads. */
  readonly keys: ReadonlySet<number>;
  /** The keys of the fields whose statistics are to be checked, through `PlannedFile.prune`. */
  readonly audited?: readonly number[] | undefined;
  /** The keys of the fields whose statistics each file is to have as its `bounds`. */
  readonly bounded?: readonly number[] | undefined;
  /** Planners count the manifests and files that they see and skip. */
  readonly report: ScanReport;
}

export interface PlannedFile extends ScanTask {
  readonly format: string;
  /** Its partition values as text, by name. */
  partition(): [string, string | null][];
  /** Files of one partition that differ in this are not merged. */
  readonly partitionSpelling?: string | undefined;
  /** What the format's own writer needs in order to remove the file, or rows of it. */
  readonly origin?: unknown;
  /** Iceberg's id of the partitioning that it was written with. */
  readonly specId?: number | undefined;
  /** With `PlanRequest.bounded`: what its metadata proves about each of those fields. */
  readonly bounds?: readonly (ColumnStats | undefined)[] | undefined;
  /** Its statistics may be those of the rows that its vector leaves. */
  readonly boundsSkipDeleted?: boolean | undefined;
  /** With `PlanRequest.audited`: what its metadata makes of another filter on those fields. */
  prune?: ((filter: Filter) => Filter) | undefined;
}

export type PlannedFiles = AsyncIterable<readonly PlannedFile[]> | Iterable<readonly PlannedFile[]>;

export interface Plannable {
  readonly scope: Scope;
  readonly match: FieldMatch;
  /** The files that may hold rows that pass the filter, in groups, in the same order each time. */
  plan(request: PlanRequest): AsyncIterable<readonly PlannedFile[]>;
}
