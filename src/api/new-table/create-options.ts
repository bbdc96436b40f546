import type { Schema } from "apache-arrow";
import type { CatalogChoice } from "../../catalogs/connect-catalog.ts";
import type { Sql } from "../../expr/sql.ts";
import type { WriteData } from "../../rows/in/to-input.ts";
import type { Storage } from "../../storage/storage.ts";
import type { StorageProperties } from "../../storage/storage-config.ts";
import type { FilePaths, WriteOptions } from "../../table/write/write-options.ts";

/** The format, partitioning and place of a table that is being made. */
export interface NewTableOptions extends Omit<WriteOptions, "ifState"> {
  /** Iceberg by default. */
  tableFormat?: "iceberg" | "delta" | undefined;
  /** Iceberg's: 2, the default, or 3. */
  formatVersion?: number | undefined;
  /** Such as `day(ts), bucket(16, id)`. Delta takes only plain columns. */
  partitionBy?: string | readonly string[] | undefined;
  /** Table properties, such as `write.parquet.compression-codec`. */
  properties?: Readonly<Record<string, string | number | boolean>> | undefined;
  /** With one, the table is named `namespace.table`, and a missing namespace is made. */
  catalog?: CatalogChoice | undefined;
  /** As in `openTable`. */
  storage?: Storage | undefined;
  storageOptions?: StorageProperties | undefined;
}

/** A new table needs a `schema`, or rows to take one `from`. */
export interface CreateOptions extends NewTableOptions {
  /** An Arrow schema, or text such as `id long not null, tags list<string>`. By default, that of `from`. */
  schema?: Schema | string | undefined;
  /** The table's first rows. */
  from?: WriteData | undefined;
  /** In place of `from`: Parquet files or folders that become the table's as they are. They may lie in its folder. */
  addFiles?: FilePaths | undefined;
  /** Takes only the columns of `from`, and none of its rows. */
  schemaOnly?: boolean | undefined;
  /** Remembers the files of `from`, so that a later write with `once` passes over them. */
  once?: boolean | undefined;
}

/** Which rows and columns `copyTable` takes, and the table that it makes of them. */
export interface CopyOptions extends NewTableOptions {
  /** The columns to copy; all by default. */
  select?: readonly string[] | undefined;
  /** The rows to copy; all by default. */
  where?: string | Sql | undefined;
}

export const NEW_TABLE_OPTIONS = [
  "tableFormat",
  "formatVersion",
  "partitionBy",
  "properties",
  "catalog",
  "storage",
  "storageOptions",
];
