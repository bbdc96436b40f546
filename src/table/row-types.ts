// How a row type that a program gives to `openTable<Row>()` shapes the types of scans and writes. Nothing here exists
// at run time, where the table's own schema decides.
import type { Row } from "../rows/out/object-reader.ts";

/** The columns that appear only when they are selected. */
interface HiddenColumns {
  _file: string;
  _pos: bigint;
  _row_id: bigint | null;
  _last_updated_sequence_number: bigint | null;
  _row_commit_version: bigint | null;
}

/** Any column's name, if the table has no row type. */
export type ColumnName<R> = keyof R & string;

/** An item of `select`: a column, a hidden column, or a field inside a struct, such as `address.zip`. */
export type Selectable<R> = ColumnName<R> | keyof HiddenColumns | `${ColumnName<R>}.${string}`;

/** The rows that selecting `Name` gives. Of a struct that was selected in part, any field may be absent. */
export type Selected<R, Name extends string> = [Name] extends [never]
  ? R
  : string extends keyof R
    ? R
    : Pick<R & HiddenColumns, Name & (keyof R | keyof HiddenColumns)> & {
        [K in Exclude<ColumnName<R>, Name> as [Extract<Name, `${K}.${string}`>] extends [never] ? never : K]: Partial<
          R[K]
        >;
      };

/** A row to be written: a column that may be null may be left out, and a long may be a number. */
export type NewRow<R> = string extends keyof R
  ? object
  : Required<PartOfRow<Pick<R, { [K in keyof R]: null extends R[K] ? never : K }[keyof R]>>> & PartOfRow<R>;

/** Some columns of a row to be written. */
export type PartOfRow<R> = string extends keyof R
  ? Readonly<Row>
  : { readonly [K in keyof R]?: R[K] | (bigint extends R[K] ? number : never) };

/** A row of `table.fields()`. */
export type FieldRow = {
  /** Its path, such as `address.zip`. */
  column: string;
  type: string;
  nullable: boolean;
  id: number | null;
  doc: string | null;
};

/** A row of `table.history()`. */
export type HistoryRow = {
  committed_at: string | null;
  operation: string | null;
  summary: Map<string, string | null>;
  /** Only in Delta, as is `parameters`. */
  version?: bigint;
  parameters?: Map<string, string | null>;
  /** Only in Iceberg, as are the rest. */
  snapshot_id?: bigint;
  parent_id?: bigint | null;
  sequence_number?: bigint;
  refs?: string[];
  is_ancestor?: boolean;
};

/** A row of `table.files()`. */
export type FileRow = {
  file: string;
  format: string;
  bytes: bigint;
  /** Deleted rows included. */
  rows: bigint | null;
  partition: Map<string, string | null>;
  vector_deleted_rows: bigint | null;
  delete_files: string[];
};

/** A row of `table.columnStats()`. The bounds are text, since their types differ from row to row. */
export type ColumnStatsRow = { column: string; type: string; nulls: bigint; min: string | null; max: string | null };

/** A row of `table.partitionStats()`. */
export type PartitionStatsRow = { partition: Map<string, string | null>; rows: bigint; files: bigint; bytes: bigint };

/** The columns that `table.changes()` adds to a row. */
export type ChangeColumns = {
  _change_type: string;
  _commit_timestamp: string | null;
  /** Only in Delta. */
  _commit_version?: bigint;
  /** Only in Iceberg. */
  _commit_snapshot_id?: bigint;
};
