// What an operation proposes to do to a table, in terms that every format can commit.

import type { PrimitiveType } from "../../base/data-type.ts";
import type { Field } from "../../base/field.ts";
import type { Batch } from "../../columns/column.ts";
import type { WrittenFile } from "../../engine/write/data-layout.ts";
import type { RoaringBitmap } from "../../files/codecs/roaring.ts";
import type { PlannedFile } from "../plannable.ts";

/**
 * `insert` is an append that has read the table. `compact` moves rows between files and changes none, and `sync` is a mirror's. A `transaction` is
 * committed as whichever of the others describes what it did.
 */
export type Operation =
  | "append"
  | "insert"
  | "overwrite"
  | "delete"
  | "update"
  | "upsert"
  | "merge"
  | "alter"
  | "compact"
  | "sync"
  | "transaction";

const REPLACING: readonly Operation[] = ["overwrite", "update", "upsert", "merge"];

export const addsRows = (operation: Operation): boolean => ["append", "insert", ...REPLACING].includes(operation);
export const removesRows = (operation: Operation): boolean => ["delete", ...REPLACING].includes(operation);

export interface RowDeletes {
  readonly file: PlannedFile;
  /** All its deleted positions, earlier ones included. */
  readonly positions: RoaringBitmap;
}

/** Some rows of a data file. */
export interface FileRows {
  readonly file: string;
  readonly fields: readonly Field[];
  readonly batch: Batch;
  positionOf(row: number): number;
}

/** Tells the two sides of an update from rows that were deleted or inserted. Rows that go are asked about first. */
export interface Updates {
  isPreimage(rows: FileRows): (row: number) => boolean;
  isPostimage(rows: FileRows): (row: number) => boolean;
}

export interface FileChanges {
  readonly added: readonly WrittenFile[];
  /** These two were planned on the state that the change is committed to, or on one that has only been appended to. */
  readonly removed: readonly PlannedFile[];
  readonly deletes: readonly RowDeletes[];
  /** For a table that `recordsChanges`. */
  readonly updates?: Updates | undefined;
}

/** The job mark that stands for none, since Delta cannot remove a `txn` action. */
export const NO_MARK = -1n;

export interface Change extends FileChanges {
  readonly operation: Operation;
  /**
   * How far the sink has come, by name: table properties in Iceberg, and in Delta `txn` actions, whose values are whole
   * numbers. With any, there is a new state even if no row changes.
   */
  readonly marks?: ReadonlyMap<string, string> | undefined;
  /** The same for jobs that use `txn` or `once`. These belong to the rows, so they follow branches and rollbacks. */
  readonly jobMarks?: ReadonlyMap<string, bigint> | undefined;
  /** Whether the commit is meant for this very state, so that a catalog may not put it on a later one. */
  readonly isGuarded?: boolean | undefined;
}

export interface TypeRules {
  /** The type that the format keeps such values in. An inferred type may be given a coarser one than a declared. */
  adapt(type: PrimitiveType, isInferred: boolean): PrimitiveType;
  canWiden(from: PrimitiveType, to: PrimitiveType): boolean;
  /** The way out for a column that cannot be widened, if there is a better one than a new column. */
  readonly wideningRemedy?: string | undefined;
}
