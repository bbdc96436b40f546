// What a table format must offer: a `Snapshot` to be read, and a `TableWriter` to be changed. Every operation is written
// once, against these, and never asks which format it has. Both are values: a commit gives new ones and changes neither.

import { STRING } from "../base/data-type.ts";
import type { Field } from "../base/field.ts";
import type { Value } from "../base/scalar.ts";
import type { Batch } from "../columns/column.ts";
import type { DataLayout, WrittenFile } from "../engine/write/data-layout.ts";
import type { Staging } from "../engine/write/staging.ts";
import type { Expr } from "../expr/expression.ts";
import type { BoundFilter } from "../expr/parse-filter.ts";
import type { FileNode } from "../files/reader/file-node.ts";
import type { CheckedStorage } from "../storage/checked-storage.ts";
import type { Finding } from "./check/finding.ts";
import type { TableKeeper } from "./maintain/table-keeper.ts";
import type { Plannable, PlannedFile } from "./plannable.ts";
import type { PlannedScan, ScanSource } from "./planned-scan.ts";
import type { Alteration, StateName, TableAlteration } from "./write/alteration.ts";
import type { Change, Operation, TypeRules } from "./write/change.ts";

/** `parquet` is Parquet with no table around it, and `files` is CSV, JSON Lines or Arrow. Those two can only be read. */
export type TableFormat = "iceberg" | "delta" | "parquet" | "files";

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

/** One state of a table. */
export interface Snapshot extends Plannable {
  readonly format: TableFormat;
  /** Iceberg's snapshot id, Delta's version. */
  readonly snapshotId?: bigint | undefined;
  readonly version?: number | undefined;
  /** As a person would say it, such as `2` or `reader 3, writer 7`. */
  readonly formatVersion?: string | undefined;
  readonly features: readonly string[];
  /** Such as `day(ts)`. */
  readonly partitionBy: readonly string[];
  readonly properties: ReadonlyMap<string, string>;
  readonly history: { readonly fields: readonly Field[]; load(store: CheckedStorage): Promise<Value[][]> } | undefined;
  /** The commits after a state and up to this one, oldest first. All of them come after Delta's -1 and Iceberg's `undefined`. */
  commitsAfter?(from: StateName | undefined, store: CheckedStorage): AsyncIterable<CommitFiles>;
  /** By name, the newest of each of `Change.jobMarks` that has not been taken back. */
  jobMarks?(store: CheckedStorage): Promise<ReadonlyMap<string, bigint>>;
  /** What is wrong in the metadata that only the format can see. */
  audit?(store: CheckedStorage): AsyncIterable<Finding>;
  /** What the format's own code has of this state. */
  readonly origin?: unknown;
  /** The state that the context chooses, among all that the table has by now. */
  refresh(context: OpenContext): Promise<Snapshot>;
  /** Refuses a state that cannot be written to. Absent if the format has none that can. */
  writer?(context: OpenContext): Promise<TableWriter>;
  /** Makes a table that was copied or moved writable where it lies. Gives where it was, unless nothing had to be done. */
  relocate?(isDryRun: boolean, context: OpenContext): Promise<string | undefined>;
  /** Refuses a table whose files may be in use in ways that lakekit cannot see. */
  keeper?(context: OpenContext): Promise<TableKeeper>;
}

/** What an open table's operations need of it. */
export interface Source extends ScanSource {
  readonly snapshot: Snapshot;
}

/** A commit that the table has. */
export interface Landing {
  /** The state that it made, or a later one. */
  readonly snapshot: Snapshot;
  /** What `isAt` accepts until another commit follows it. */
  readonly state: StateName;
}

/** A commit whose files are all written. */
export interface Attempt {
  /**
   * Throws `commit-unknown` if it may have been applied. After any other error it certainly was not, and `conflict`
   * says that another commit came first.
   */
  commit(context: OpenContext): Promise<Landing>;
  /**
   * After `commit-unknown`: `lost` if it can no longer land, and `open` if it has not but still may. Throws
   * `commit-unknown` where expiry has removed the evidence.
   */
  outcome(context: OpenContext): Promise<Landing | "lost" | "open">;
}

/** What a format may use of the operation under way, to write the further files that its commit needs. */
export interface CommitWork {
  readonly context: OpenContext;
  scan(snapshot: Plannable, where: BoundFilter): PlannedScan;
  write(batches: AsyncIterable<Batch>, layout: DataLayout, staging: Staging): Promise<WrittenFile[]>;
}

/** A top-level column whose value follows from the others of its row. */
export interface GeneratedColumn {
  readonly field: Field;
  /** As the table spells it. */
  readonly sql: string;
  /** Its columns are numbered by their fields' keys. */
  readonly value: Expr;
}

/** A top-level column of longs, in which the table numbers new rows. */
export interface IdentityColumn {
  readonly field: Field;
  readonly next: bigint;
  readonly step: bigint;
  /** Whether a row may bring a number of its own. */
  readonly takesValues: boolean;
}

/** One state of a table, and the alterations that wait to be committed on it. It never changes. */
export interface TableWriter {
  /** As the alterations leave it. */
  readonly snapshot: Snapshot;
  /** The table's folder. */
  readonly root: string;
  readonly types: TypeRules;
  readonly generated: readonly GeneratedColumn[];
  readonly identities: readonly IdentityColumn[];
  /** Whether its commits record each changed row, and so need `Change.updates`. */
  readonly recordsChanges: boolean;
  /** Hidden fields that a rewritten row keeps, except that a changed row's `lastUpdated` becomes null. */
  readonly lineage: { readonly rowId: Field; readonly lastUpdated: Field } | undefined;
  /** How often a commit that lost a race is tried again, if the table says. */
  readonly retries: number | undefined;
  /** The newest value of one of `Change.marks`. */
  mark(name: string): string | undefined;
  markNames(): Iterable<string>;
  /** The keys of the fields that the table says identify a row. */
  readonly identifierKeys: readonly number[];
  /**
   * Delta's marks outlast a restore. This tells whether one has undone the last commit that set a mark with this prefix.
   * The version `sound` is known to have that commit's rows.
   */
  hasUndoneMarks?(prefix: string, sound: number | undefined, store: CheckedStorage): Promise<boolean>;
  /** Whether this is the snapshot or version of that name, or the `state` of a landing. */
  isAt(state: string): boolean;
  /** Refuses an operation that the table does not allow. */
  check(operation: Operation): void;
  /** Whether rows are removed by rewriting their files, and not by recording their positions. */
  isCopyOnWrite(operation: Operation): boolean;
  /** For rows of the table's fields, followed if asked by the hidden ones that a rewritten row keeps, such as `lineage`. */
  layout(withLineage: boolean): DataLayout;
  /** Whether a file that was written before some alteration can still be committed. */
  takes(layout: DataLayout): boolean;
  /** By the key of an identity column, the last number that has been given out. */
  withLastNumbers?(numbers: ReadonlyMap<number, bigint>): TableWriter;
  /** Lets the table find its columns by name in a file that has no field ids, if the format needs to be told. */
  withNamesOf?(nodes: readonly FileNode[]): TableWriter;
  /** Fields with the key `NEW_KEY` are added. Refuses a change that the format does not allow. */
  withFields(fields: readonly Field[]): TableWriter;
  /** Also gives what reverses it, if anything does. With `followsRows`, a new branch or tag has the commit's own rows. */
  alter(alteration: TableAlteration, followsRows?: boolean): { writer: TableWriter; undo: Alteration | undefined };
  /** `undefined` if neither the change nor the alterations change anything. */
  prepare(change: Change, staging: Staging, work: CommitWork): Promise<Attempt | undefined>;
  /** The files that have come since an earlier state, and perhaps some older ones. Nothing unless only appends have followed it. */
  appendedSince(earlier: Snapshot, store: CheckedStorage): Promise<Plannable | undefined>;
  /** As `prepare`, with the files of an attempt at the same change that has lost to appends. Nothing if they do not serve. */
  rebase(lost: Attempt, change: Change, staging: Staging, work: CommitWork): Promise<Attempt | undefined>;
}

/** What `createTable` was asked for. */
export interface TableDefinition {
  /** The fields for a format with these rules, all with the key `NEW_KEY`. */
  fields(rules: TypeRules): readonly Field[];
  /** Such as `day(ts), bucket(16, id)`. */
  readonly partitionBy: string;
  readonly formatVersion: number | undefined;
  readonly properties: ReadonlyMap<string, string>;
  /** A Delta table's, random by default. Mapped columns are named after it, so machines that write one table share it. */
  readonly id?: string | undefined;
}

/**
 * An empty state of a table that does not exist yet, and that its writer's first commit makes, with or without rows.
 * Its `refresh` gives itself while there is no table at the location, and throws `already-exists` if another is there.
 */
export type DraftTable = (location: string, definition: TableDefinition) => Snapshot;
