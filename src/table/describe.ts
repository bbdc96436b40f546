// What can be asked of a table besides its rows.

import { BOOLEAN, INT, LONG, outerTypeName, STRING } from "../base/data-type.ts";
import { type Field, field, leafOf, listOf, mapOf, pathName, walkFields } from "../base/field.ts";
import { checkOptionNames } from "../base/option-names.ts";
import { remember } from "../base/remember.ts";
import type { Value } from "../base/scalar.ts";
import { EVERY_ROW, parseFilter } from "../expr/parse-filter.ts";
import { selectFields } from "../expr/select-fields.ts";
import { integerCell, textCell, textMapCell } from "../rows/out/cells.ts";
import { LISTED_ROWS, listing, type RowStream } from "../rows/out/row-stream.ts";
import { CheckedStorage } from "../storage/checked-storage.ts";
import { COLUMN_STATS_FIELDS, ColumnStatistics } from "./column-stats.ts";
import { countRows } from "./count-rows.ts";
import type { Source, TableFormat } from "./format.ts";
import { CompactionNeed } from "./maintain/compaction-need.ts";
import { hasDeletes } from "./maintain/pack-files.ts";
import type { PlannedFile } from "./plannable.ts";
import { PlannedScan, scopeOf } from "./planned-scan.ts";
import type { ColumnStatsRow, FieldRow, FileRow, PartitionStatsRow } from "./row-types.ts";
import { checkScanOptions, RESOURCE_OPTIONS, type ScanOptions } from "./scan-options.ts";

/** Which files `table.files()` lists. */
export type FilesOptions = Pick<ScanOptions, "where" | "signal">;
/** Which rows `table.partitionStats()` counts, and what it may use. */
export type PartitionStatsOptions = Pick<ScanOptions, "where" | (typeof RESOURCE_OPTIONS)[number]>;
/** Which rows and columns `table.columnStats()` reads, and what it may use. */
export type ColumnStatsOptions = PartitionStatsOptions & Pick<ScanOptions, "select">;

/** What `table.info()` tells of the pinned state. */
export interface TableInfo {
  format: TableFormat;
  /** Such as `2` for Iceberg, or `reader 3, writer 7` for Delta. */
  formatVersion: string | undefined;
  location: string;
  snapshotId: bigint | undefined;
  version: number | undefined;
  columns: number;
  /** Such as `day(ts)`. */
  partitionBy: string[];
  /** Delta's table features. */
  features: string[];
  dataFiles: number;
  dataBytes: bigint;
  /** The rows in the data files, deleted ones included. `undefined` if a file's count is not recorded. */
  storedRows: bigint | undefined;
  /** Data files that have a deletion vector, or that a delete file may apply to. */
  filesWithDeletes: number;
  /** Why the table would gain from `compact`, if it would. */
  wantsCompaction: string | undefined;
  properties: Record<string, string>;
  /** By `txn.appId`, the last version. */
  txnVersions: Record<string, bigint>;
}

const PARTITION = field("partition", mapOf(STRING, STRING), false);
const SCHEMA_FIELDS = [
  field("column", STRING, false),
  field("type", STRING, false),
  field("nullable", BOOLEAN, false),
  field("id", INT),
  field("doc", STRING),
];
const FILE_FIELDS = [
  field("file", STRING, false),
  field("format", STRING, false),
  field("bytes", LONG, false),
  field("rows", LONG),
  PARTITION,
  field("vector_deleted_rows", LONG),
  field("delete_files", listOf(STRING), false),
];
const PARTITION_STATS_FIELDS = [
  PARTITION,
  field("rows", LONG, false),
  field("files", LONG, false),
  field("bytes", LONG, false),
];

/** A listing that is made by a run of a scan. */
function scanListing<R>(
  source: Source,
  options: ScanOptions,
  fields: readonly Field[],
  load: (run: PlannedScan) => AsyncIterable<Value[][]>,
): RowStream<R> {
  checkScanOptions(options);
  const where = parseFilter(options.where, scopeOf(source.snapshot));
  return listing(fields, async function* () {
    const run = new PlannedScan(source, where, options);
    try {
      yield* load(run);
      run.finish();
    } finally {
      run.close();
    }
  });
}

export function listFields({ snapshot }: Source): RowStream<FieldRow> {
  const rows = [...walkFields(snapshot.scope.fields)].map((path) => {
    const { type, nullable, id, doc } = leafOf(path);
    return [
      textCell(pathName(path)),
      textCell(outerTypeName(type)),
      integerCell(nullable),
      integerCell(id),
      textCell(doc),
    ];
  });
  return listing(SCHEMA_FIELDS, () => [rows]);
}

function fileRow(file: PlannedFile): Value[] {
  const { positionDeletes, equalityDeletes = [] } = file;
  const vector = positionDeletes && "vector" in positionDeletes ? positionDeletes.vector : undefined;
  const deleteFiles = [
    ...(vector && "file" in vector ? [vector] : []),
    ...(positionDeletes && "files" in positionDeletes ? positionDeletes.files : []),
    ...equalityDeletes.flatMap(({ set, rank }) => set.files.slice(rank)),
  ];
  return [
    textCell(file.file),
    textCell(file.format),
    integerCell(file.size),
    integerCell(file.rowCount),
    textMapCell(file.partition()),
    integerCell(vector?.cardinality),
    deleteFiles.map((deleteFile) => textCell(deleteFile.file)),
  ];
}

export function listFiles(source: Source, options: FilesOptions): RowStream<FileRow> {
  checkOptionNames(options, ["where", "signal"]);
  return scanListing(source, options, FILE_FIELDS, async function* (run) {
    for await (const files of run.plan([]))
      for (let at = 0; at < files.length; at += LISTED_ROWS) yield files.slice(at, at + LISTED_ROWS).map(fileRow);
  });
}

export function listColumnStats(source: Source, options: ColumnStatsOptions): RowStream<ColumnStatsRow> {
  checkOptionNames(options, ["select", "where", ...RESOURCE_OPTIONS]);
  const fields = selectFields(options.select, scopeOf(source.snapshot));
  return scanListing(source, options, COLUMN_STATS_FIELDS, async function* (run) {
    const statistics = new ColumnStatistics(fields);
    for await (const { batch } of run.read(fields, run.plan(fields), { unordered: true }))
      statistics.add(batch.columns);
    yield statistics.rows();
  });
}

export function listPartitionStats(source: Source, options: PartitionStatsOptions): RowStream<PartitionStatsRow> {
  checkOptionNames(options, ["where", ...RESOURCE_OPTIONS]);
  return scanListing(source, options, PARTITION_STATS_FIELDS, async function* (run) {
    const rowsByFile = new Map<PlannedFile, number>();
    await countRows(run, (file, rows) => rowsByFile.set(file, (rowsByFile.get(file) ?? 0) + rows));
    const partitions = new Map<string, { values: Value; rows: bigint; files: bigint; bytes: bigint }>();
    for (const [file, rows] of rowsByFile) {
      if (rows === 0) continue;
      const partition = file.partition();
      const totals = remember(partitions, JSON.stringify(partition), () => ({
        values: textMapCell(partition),
        rows: 0n,
        files: 0n,
        bytes: 0n,
      }));
      totals.rows += BigInt(rows);
      totals.files++;
      totals.bytes += BigInt(file.size);
    }
    const { compare } = new Intl.Collator("en", { numeric: true });
    yield [...partitions]
      .sort(([left], [right]) => compare(left, right))
      .map(([, { values, rows, files, bytes }]) => [values, rows, files, bytes]);
  });
}

export async function summarise(source: Source, location: string): Promise<TableInfo> {
  const { format, formatVersion, snapshotId, version, scope, partitionBy, features, properties } = source.snapshot;
  const marks = (await source.snapshot.jobMarks?.(new CheckedStorage(source.storage, source.closed))) ?? [];
  const info: TableInfo = {
    format,
    formatVersion,
    location,
    snapshotId,
    version,
    columns: scope.fields.length,
    partitionBy: [...partitionBy],
    features: [...features],
    dataFiles: 0,
    dataBytes: 0n,
    storedRows: 0n,
    filesWithDeletes: 0,
    wantsCompaction: undefined,
    properties: Object.fromEntries(properties),
    txnVersions: Object.fromEntries([...marks].filter(([name]) => !name.startsWith("lakekit."))),
  };
  const need = new CompactionNeed();
  const run = new PlannedScan(source, EVERY_ROW, {});
  try {
    for await (const files of run.plan([])) {
      for (const file of files) {
        const { size, rowCount } = file;
        need.add(file);
        info.dataFiles++;
        info.dataBytes += BigInt(size);
        info.storedRows =
          rowCount === undefined || info.storedRows === undefined ? undefined : info.storedRows + BigInt(rowCount);
        if (hasDeletes(file)) info.filesWithDeletes++;
      }
    }
    return { ...info, wantsCompaction: source.snapshot.writer ? need.reason : undefined };
  } finally {
    run.close();
  }
}
