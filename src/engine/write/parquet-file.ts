import type { DataType } from "../../base/data-type.ts";
import type { Scalar } from "../../base/scalar.ts";
import type { Batch } from "../../columns/column.ts";
import type { BloomSettings } from "../../files/parquet/write/bloom-writer.ts";

export interface ParquetOptions {
  readonly codec: "zstd" | "snappy" | "gzip" | "uncompressed";
  readonly level?: number | undefined;
  readonly pageBytes?: number | undefined;
  readonly pageRows?: number | undefined;
  readonly dictionaryBytes?: number | undefined;
  /** By the field's key. */
  readonly bloomFilters?: ReadonlyMap<number, BloomSettings> | undefined;
  /** The footer's key-value pairs. */
  readonly metadata?: ReadonlyMap<string, string> | undefined;
}

/** One leaf of a file, over all its row groups. */
export interface LeafSummary {
  /** As stored. This and the counts of nulls and NaN may be unknown for a file that was written elsewhere. */
  readonly bytes: number | undefined;
  /** Both as Parquet counts them: a null or empty container above the leaf is one null value. */
  readonly values: number;
  readonly nulls: number | undefined;
  /** For floats. */
  readonly nans: number | undefined;
  /**
   * Without nulls and NaN, with -0 before 0, and absent if no value is left. Bytes are whole up to 1 KiB; beyond that
   * they are a prefix of the real value, and `cut` is set.
   */
  readonly min: Scalar | undefined;
  readonly max: Scalar | undefined;
  readonly cut?: boolean | undefined;
}

/** Of a column that has one value throughout. */
export function constantSummary(value: Scalar | null, { kind }: DataType, rows: number): LeafSummary {
  const [isNotNumber, nulls] = [Number.isNaN(value), value === null ? rows : 0];
  const bound = value === null || isNotNumber ? undefined : value;
  return {
    bytes: undefined,
    values: rows,
    nulls,
    nans: kind === "float" ? rows * Number(isNotNumber) : undefined,
    min: bound,
    max: bound,
  };
}

export interface FileSummary {
  readonly rows: number;
  readonly bytes: number;
  readonly rowGroupOffsets: readonly number[];
  /** By the field's key. */
  readonly leaves: ReadonlyMap<number, LeafSummary>;
}

/** A Parquet file that is being encoded. Calls on one file never overlap. */
export interface ParquetFile {
  /** Encodes the batches as one row group, and leaves them intact. It resolves once there is room for more. */
  addRowGroup(batches: readonly Batch[]): Promise<void>;
  /** The file's size so far, with an estimate for what is still being encoded. */
  readonly bytes: number;
  /** Resolves when the sink has taken the last byte. */
  finish(): Promise<FileSummary>;
}
