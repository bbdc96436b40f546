// What a format hands to the engine. All of it is plain data, and none of it says which format made it.

import type { Field } from "../../base/field.ts";
import type { Value } from "../../base/scalar.ts";
import type { Filter } from "../../expr/filter.ts";
import type { SortKey } from "../../expr/select-fields.ts";

/** Iceberg's `schema.name-mapping.default`: the ids of fields in files that carry none. */
export interface MappedField {
  readonly id: number | undefined;
  readonly names: readonly string[];
  readonly fields: readonly MappedField[];
}

/** How a struct's fields are found in a file, at every depth. List elements, map keys and map values go by position. */
export type FieldMatch = {
  /** Refuses a file that lacks a field, where otherwise the field is its default or null. */
  readonly mustExist?: boolean;
  /** Dates and times mean what they say even in a file that Spark marked as in its legacy calendar, as in Iceberg. */
  readonly proleptic?: boolean;
} /** `remedy` completes the refusal of a file whose fields have no ids. */ & (
  | { readonly by: "id"; readonly mapping?: readonly MappedField[] | undefined; readonly remedy: string }
  /** By physical name, and unless `exactly` in any letter case where that is unique. */
  | { readonly by: "name"; readonly exactly?: boolean }
);

/** A field that the filter or a delete needs: the tree that leads to it alone, and its key. */
export interface Reference {
  readonly root: Field;
  readonly key: number;
}

export interface ScanSpec {
  readonly fields: readonly Field[];
  readonly references: readonly Reference[];
  /** The order whose first rows are wanted. Each of its keys is among the references, for a job's `cutoff` to test. */
  readonly ranking?: readonly SortKey[] | undefined;
  readonly match: FieldMatch;
  readonly batchRows: number;
  /** About how many decoded bytes a batch may hold, and a job may produce. */
  readonly batchBytes: number;
  readonly jobBytes: number;
  /** The most rows of a job, if that does not follow from the size of its batches. */
  readonly jobRows?: number | undefined;
  /** A file that is not small is cut into so many jobs at least. One that fits a job would keep only one thread busy. */
  readonly fileJobs?: number | undefined;
  /** Batches are to be smaller than they may be, because the program that takes them leaves them to the collector. */
  readonly smallBatches?: boolean | undefined;
}

/** A long that is `first + step * position`, wherever the file does not store one. */
export interface Sequence {
  readonly first: bigint;
  readonly step: bigint;
  readonly stored: boolean;
}

export type DeletionVector = { readonly cardinality: number } & (
  | { readonly inline: Uint8Array; readonly source: string }
  /** `offset` and `length` cover the whole frame. With `referencedFile`, a Puffin footer must agree. */
  | { readonly file: string; readonly offset: number; readonly length: number; readonly referencedFile?: string }
);

/** Its recorded row count is left out, since some writers get it wrong and nothing depends on it. */
export type DeleteFile = Pick<ScanTask, "file" | "format">;

export type PositionDeletes =
  | { readonly vector: DeletionVector }
  /** `path` is the data file as the delete files spell it. */
  | { readonly files: readonly DeleteFile[]; readonly path: string };

/** Delete files with the same key and scope. They become one hash set, so a row is probed once however many there are. */
export interface EqualityDeleteSet {
  readonly id: number;
  readonly keys: readonly Reference[];
  /** Oldest first. A file's index is its rank. */
  readonly files: readonly DeleteFile[];
}

export interface ScanTask {
  readonly file: string;
  /** `parquet`, `orc` or `avro`. Parquet if absent. */
  readonly format?: string | undefined;
  /** As recorded. It only guides scheduling: the real size counts. */
  readonly size: number;
  readonly rowCount: number | undefined;
  /** Why the file cannot be read, if it cannot. It can still be listed, and counted by `rowCount`. */
  readonly refusal?: string | undefined;
  /** By field key. They take the place of whatever the file holds. */
  readonly constants: ReadonlyMap<number, Value>;
  readonly sequences?: ReadonlyMap<number, Sequence> | undefined;
  /** What partitions and statistics left undecided. */
  readonly filter: Filter;
  readonly positionDeletes?: PositionDeletes | undefined;
  /** The files of each set from `rank` on apply. */
  readonly equalityDeletes?: readonly { readonly set: EqualityDeleteSet; readonly rank: number }[] | undefined;
}
