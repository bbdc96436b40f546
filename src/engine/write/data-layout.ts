import type { PrimitiveType } from "../../base/data-type.ts";
import type { Field, FieldPath } from "../../base/field.ts";
import type { Scalar } from "../../base/scalar.ts";
import type { Batch, Column } from "../../columns/column.ts";
import type { FileSummary, ParquetOptions } from "./parquet-file.ts";

export type Partition = readonly (Scalar | null)[];

export interface PartitionColumn {
  readonly source: FieldPath;
  readonly type: PrimitiveType;
  /** Null slots may hold anything, before and after. */
  transform(column: Column): Column;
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
  readonly parquet: ParquetOptions;
  readonly targetFileBytes: number;
  readonly rowGroupBytes: number;
  /** Refuses rows that break the table's constraints. */
  check?(batch: Batch): void;
  /** A location that has never been used. */
  newFile(partition: Partition): string;
}

export interface WrittenFile extends FileSummary {
  readonly file: string;
  readonly layout: DataLayout;
  readonly partition: Partition;
}
