// What a format must offer to be written. The operations above it never ask which format it is.

import type { PrimitiveType } from "../../base/data-type.ts";
import type { Field } from "../../base/field.ts";
import type { Batch } from "../../columns/column.ts";
import type { DataLayout, WrittenFile } from "../../engine/write/data-layout.ts";
import type { Staging } from "../../engine/write/staging.ts";
import type { RoaringBitmap } from "../../files/codecs/roaring.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import type { OpenContext, PlannedFile, Snapshot } from "../snapshot.ts";
import type { Alteration, StateName, TableAlteration } from "./alteration.ts";
import type { Transaction } from "./transaction.ts";

/** `compact` moves rows between files and changes none. */
export type Operation = "append" | "overwrite" | "delete" | "update" | "upsert" | "alter" | "compact";

export interface RowDeletes {
  readonly file: PlannedFile;
  /** All its deleted positions, earlier ones included. */
  readonly positions: RoaringBitmap;
}

export interface Change {
  readonly operation: Operation;
  readonly added: readonly WrittenFile[];
  /** These two were planned on the state that the change is committed to. */
  readonly removed: readonly PlannedFile[];
  readonly deletes: readonly RowDeletes[];
  /**
   * How far an exactly-once writer has come, by name: table properties in Iceberg, and in Delta `txn` actions, whose
   * values are whole numbers. With any, there is a new state even if no row changes.
   */
  readonly marks?: ReadonlyMap<string, string> | undefined;
  /** In an upsert, gives for each row the number of the input row that has its key. */
  readonly numberKeys?: ((fields: readonly Field[], batch: Batch) => ArrayLike<number>) | undefined;
  /** Whether the commit is meant for this very state, so that a catalog may not put it on a later one. */
  readonly isGuarded?: boolean | undefined;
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

export interface TypeRules {
  /** The type that the format keeps such values in. An inferred type may be given a coarser one than a declared. */
  adapt(type: PrimitiveType, isInferred: boolean): PrimitiveType;
  canWiden(from: PrimitiveType, to: PrimitiveType): boolean;
  /** The way out for a column that cannot be widened, if there is a better one than a new column. */
  readonly wideningRemedy?: string | undefined;
}

/** One state of a table, and the alterations that wait to be committed on it. It never changes. */
export interface TableWriter {
  /** As the alterations leave it. */
  readonly snapshot: Snapshot;
  readonly types: TypeRules;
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
  /** Fields with the key `NEW_KEY` are added. Refuses a change that the format does not allow. */
  withFields(fields: readonly Field[]): TableWriter;
  /** Also gives what reverses it, if anything does. */
  alter(alteration: TableAlteration): { writer: TableWriter; undo: Alteration | undefined };
  /** `undefined` if neither the change nor the alterations change anything. */
  prepare(change: Change, staging: Staging, transaction: Transaction): Promise<Attempt | undefined>;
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
export type DraftTable = (location: string, definition: TableDefinition, context: OpenContext) => Snapshot;
