import type { PrimitiveType } from "../../base/data-type.ts";
import type { Field, FieldPath } from "../../base/field.ts";
import type { Scalar } from "../../base/scalar.ts";
import type { Batch, Column } from "../../columns/column.ts";
import type { SortKey } from "../../expr/select-fields.ts";
import type { RoaringBitmap } from "../../files/codecs/roaring.ts";
import type { FileSummary, ParquetOptions } from "./parquet-file.ts";

export type Partition = readonly (Scalar | null)[];

export interface PartitionColumn {
  readonly source: FieldPath;
  readonly type: PrimitiveType;
  /** Whether it is the source's own value; and whether, unlike any other, it keeps no order. */
  readonly isIdentity?: boolean;
  readonly isHash?: boolean;
  /** Null slots may hold anything, before and after. */
  transform(column: Column): Column;
}

/** The order of the rows in each file. A key is a column, or is worked out from the row. */
export interface FileOrder {
  /** Iceberg's id of it. */
  readonly id?: number;
  readonly keys: readonly (Omit<SortKey, "path"> &
    ({ readonly path: FieldPath } | { readonly type: PrimitiveType; of(batch: Batch): Column }))[];
}

/** How a format wants its rows put into files. */
export interface DataLayout {
  /** Of the batches that are given. */
  readonly fields: readonly Field[];
  /** Those of them that a file holds. */
  readonly stored: readonly Field[];
  /** Iceberg's id of `partitionBy`, which the table may have left behind by the time of the commit. */
  readonly specId?: number;
  readonly partitionBy: readonly PartitionColumn[];
  readonly order?: FileOrder | undefined;
  /** The columns that compaction keeps similar values of together. */
  readonly clusterBy?: readonly FieldPath[] | undefined;
  readonly parquet: ParquetOptions;
  readonly targetFileBytes: number;
  readonly rowGroupBytes: number;
  /** Refuses rows that break the table's constraints, if it has any. */
  readonly check?: ((batch: Batch) => void) | undefined;
  /** A location that has never been used. */
  newFile(partition: Partition): string;
}

export interface WrittenFile extends FileSummary {
  readonly file: string;
  readonly layout: DataLayout;
  readonly partition: Partition;
  readonly orderId?: number | undefined;
  /** For a file of another table, the rows that are already gone from it. */
  readonly deleted?: RoaringBitmap | undefined;
}
