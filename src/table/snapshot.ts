import { STRING } from "../base/data-type.ts";
import type { Field } from "../base/field.ts";
import type { Value } from "../base/scalar.ts";
import type { ScanReport } from "../engine/scan/report.ts";
import type { FieldMatch, ScanTask } from "../engine/scan/task.ts";
import type { Filter } from "../expr/filter.ts";
import type { Scope } from "../expr/resolve-column.ts";
import type { CheckedStorage } from "../storage/checked-storage.ts";
import type { Finding } from "./check/finding.ts";
import type { TableKeeper } from "./maintain/table-keeper.ts";
import type { StateName } from "./write/alteration.ts";
import type { TableWriter } from "./write/table-writer.ts";

export type TableFormat = "iceberg" | "delta" | "parquet";

/** Which state of a table to read. At most one is set; with none it is the newest. */
export interface StateChoice {
  readonly snapshot?: bigint | undefined;
  readonly version?: number | undefined;
  readonly ref?: string | undefined;
  /** Milliseconds since 1970. */
  readonly asOf?: number | undefined;
}

export interface OpenContext {
  readonly store: CheckedStorage;
  readonly state: StateChoice;
  /** Whether the highest of a catalog's metadata files may stand for the current one. */
  readonly guessVersion?: boolean | undefined;
  warn(message: string): void;
}

export interface PlanRequest {
  readonly store: CheckedStorage;
  readonly filter: Filter;
  /** The keys of all the fields that the scan reads. */
  readonly keys: ReadonlySet<number>;
  /** The keys of the fields whose statistics are to be checked, through `PlannedFile.prune`. */
  readonly audited?: readonly number[] | undefined;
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
  /** With `PlanRequest.audited`: what its metadata makes of another filter on those fields. */
  prune?: ((filter: Filter) => Filter) | undefined;
}

export type PlannedFiles = AsyncIterable<readonly PlannedFile[]> | Iterable<readonly PlannedFile[]>;

/** What one commit did to rows, as tasks for a later state's fields. Files that were only rearranged are left out. */
export interface CommitFiles {
  /** Delta's version, or Iceberg's snapshot id. */
  readonly version: number | bigint;
  /** Milliseconds since 1970. */
  readonly timestamp: number | undefined;
  /** If there are any, they alone hold the changes, each row with its `CHANGE_TYPE`, and the other two are empty. */
  readonly changeFiles: readonly PlannedFile[];
  /** A file whose deletes changed is in both. */
  readonly added: readonly PlannedFile[];
  readonly removed: readonly PlannedFile[];
}

export const CHANGE_TYPE: Field = { key: -3, name: "_change_type", type: STRING, nullable: false };

/** What a format must offer: one state of a table. */
export interface Snapshot {
  readonly format: TableFormat;
  readonly scope: Scope;
  readonly match: FieldMatch;
  /** Iceberg's snapshot id, Delta's version. */
  readonly snapshotId?: bigint | undefined;
  readonly version?: number | undefined;
  /** As a person would say it, such as `2` or `reader 3, writer 7`. */
  readonly formatVersion?: string | undefined;
  readonly features: readonly string[];
  /** Such as `day(ts)`. */
  readonly partitionBy: readonly string[];
  readonly properties: ReadonlyMap<string, string>;
  /** The files that may hold rows that pass the filter, in groups, in the same order each time. */
  plan(request: PlanRequest): AsyncIterable<readonly PlannedFile[]>;
  readonly history: { readonly fields: readonly Field[]; load(store: CheckedStorage): Promise<Value[][]> } | undefined;
  /** The commits after a state and up to this one, oldest first. All of them come after Delta's -1 and Iceberg's `undefined`. */
  commitsAfter?(from: StateName | undefined, store: CheckedStorage): AsyncIterable<CommitFiles>;
  /** What is wrong in the metadata that only the format can see. */
  audit?(store: CheckedStorage): AsyncIterable<Finding>;
  /** The state that the context chooses, among all that the table has by now. */
  refresh(context: OpenContext): Promise<Snapshot>;
  /** Refuses a state that cannot be written to. Absent if the format has none that can. */
  writer?(context: OpenContext): Promise<TableWriter>;
  /** Refuses a table whose files may be in use in ways that lakekit cannot see. */
  keeper?(context: OpenContext): Promise<TableKeeper>;
}
