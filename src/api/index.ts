// `lakekit`, the public interface. Everything here is a promise to keep.
// Export by name, and only what is meant to last.
export type { CacheControl, CacheStats } from "../base/bounded-cache.ts";
export { LakeError, type LakeErrorCode, type LakeErrorOptions } from "../base/lake-error.ts";
export type { TraceEvent } from "../base/trace.ts";
export { type VectorCache, type VectorCacheStats, vectorCache } from "../engine/deletes/vector-cache.ts";
export type { ScanReport } from "../engine/scan/report.ts";
export { type Sql, type SqlValue, sql } from "../expr/sql.ts";
export type { InputFormat, InputOptions, InputSource, RejectedRow } from "../rows/in/input-options.ts";
export type { FileInput } from "../rows/in/part.ts";
export type { WriteData } from "../rows/in/to-input.ts";
export type { Row } from "../rows/out/object-reader.ts";
export type { AsJson, ColumnInfo, EncodeFormat, EncodeOptions, RowOptions, RowStream } from "../rows/out/row-stream.ts";
export type { ScanBatch } from "../rows/out/scan-batch.ts";
export type { RequestEvent } from "../storage/checked-storage.ts";
export { memoryStorage } from "../storage/memory-storage.ts";
export { metadataCache } from "../storage/metadata-cache.ts";
export type {
  FilePart,
  FileRange,
  FileStatus,
  FileWriter,
  FolderEntry,
  ListOptions,
  Storage,
  StorageOptions,
} from "../storage/storage.ts";
export type { StorageProperties } from "../storage/storage-config.ts";
export type { ChangesOptions } from "../table/changes/changes.ts";
export type { CheckOptions, CheckResult } from "../table/check/check.ts";
export type { Finding, FindingKind } from "../table/check/finding.ts";
export type { ColumnStatsOptions, FilesOptions, PartitionStatsOptions, TableInfo } from "../table/describe.ts";
export type { TableFormat } from "../table/format.ts";
export type {
  CleanOptions,
  CleanResult,
  CompactOptions,
  ExpireOptions,
  ExpireResult,
} from "../table/maintain/maintenance-options.ts";
export type { SyncOptions, SyncResult } from "../table/mirror/sync.ts";
export type { ScanEvent } from "../table/planned-scan.ts";
export type {
  ChangeColumns,
  ColumnStatsRow,
  FieldRow,
  FileRow,
  HistoryRow,
  NewRow,
  PartitionStatsRow,
} from "../table/row-types.ts";
export type { Scan } from "../table/scan.ts";
export type { ScanOptions } from "../table/scan-options.ts";
export type { Alteration, StateName } from "../table/write/alteration.ts";
export type { CommitEvent } from "../table/write/transaction.ts";
export type {
  AppendOptions,
  DeleteOptions,
  FilePaths,
  OverwriteOptions,
  UpdateOptions,
  UpsertOptions,
  WriteOptions,
  WriteResult,
} from "../table/write/write-options.ts";
export { copyTable, createTable } from "./create-table.ts";
export { execute, isStatement } from "./execute.ts";
export type { CopyOptions, CreateOptions, NewTableOptions } from "./new-table/create-options.ts";
export {
  type Catalog,
  type CatalogChoice,
  type CatalogOptions,
  type CatalogProperties,
  type DropOptions,
  type DropResult,
  openCatalog,
} from "./open-catalog.ts";
export { openPuffin, type PuffinFile, type PuffinOptions } from "./open-puffin.ts";
export { type OpenOptions, openTable } from "./open-table.ts";
export { type Query, query, type SqlFunction, sqlFunctions } from "./query.ts";
export { readInput } from "./read-input.ts";
export type { ExecuteOptions, ExecuteResult, QueryOptions, QuerySource } from "./sql/query-options.ts";
export type { Table, TableTransaction } from "./table.ts";
