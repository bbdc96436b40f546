// What an operation proposes to do to a table, in terms that every format can commit.

import type { PrimitiveType } from "../../base/data-type.ts";
import type { Field } from "../../base/field.ts";
import type { Batch } from "../../columns/column.ts";
import type { WrittenFile } from "../../engine/write/data-layout.ts";
import type { RoaringBitmap } from "../../files/codecs/roaring.ts";
import type { PlannedFile } from "../plannable.ts";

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

export interface TypeRules {
  /** The type that the format keeps such values in. An inferred type may be given a coarser one than a declared. */
  adapt(type: PrimitiveType, isInferred: boolean): PrimitiveType;
  canWiden(from: PrimitiveType, to: PrimitiveType): boolean;
  /** The way out for a column that cannot be widened, if there is a better one than a new column. */
  readonly wideningRemedy?: string | undefined;
}
