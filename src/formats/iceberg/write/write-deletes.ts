import { encodeUtf8 } from "../../../base/bytes.ts";
import { STRING } from "../../../base/data-type.ts";
import { MIB } from "../../../base/limits.ts";
import { prefetch } from "../../../base/prefetch.ts";
import { constantColumn } from "../../../columns/build-column.ts";
import type { Batch, Column } from "../../../columns/column.ts";
import { POSITION_DELETE_FIELDS } from "../../../engine/deletes/position-deletes.ts";
import { writeFiles } from "../../../engine/write/data-writer.ts";
import type { Staging } from "../../../engine/write/staging.ts";
import type { RoaringBitmap } from "../../../files/codecs/roaring.ts";
import { frameVector } from "../../../files/puffin/deletion-vector.ts";
import { encodePuffin } from "../../../files/puffin/encode-puffin.ts";
import { joinPath } from "../../../storage/location.ts";
import { MIRROR_OF } from "../../../table/mirror/mirror-properties.ts";
import { Content } from "../manifest.ts";
import type { TableMetadata } from "../metadata.ts";
import { addedEntry, type DataFile, type Entry } from "./entry.ts";
import { fileDescriber } from "./file-metrics.ts";
import { parquetOptionsOf } from "./iceberg-layout.ts";
import { dataFolderOf, METRICS_DEFAULT, metadataFolderOf } from "./table-properties.ts";

const BATCH_ROWS = 8192;
const FILES_AHEAD = 16;

export interface EntryDeletes {
  /** Of the data file. */
  readonly entry: Entry;
  readonly positions: RoaringBitmap;
}

type DeleteFile = Omit<DataFile, "content" | "partition">;

function newFile(metadata: TableMetadata, extension: string): string {
  // All that a mirror has of its own is in one folder.
  const folder = metadata.properties.has(MIRROR_OF) ? metadataFolderOf(metadata) : dataFolderOf(metadata);
  return joinPath(folder, `${crypto.randomUUID()}-deletes.${extension}`);
}

/** A Puffin file could hold many, but DuckDB 1.5 may then take the first for each of them, and silently lose rows. */
export async function writeVector(
  metadata: TableMetadata,
  path: string,
  frame: Uint8Array,
  cardinality: number,
  staging: Staging,
): Promise<DeleteFile> {
  const { bytes, offset, length } = encodePuffin(path, frame, cardinality);
  const file = newFile(metadata, "puffin");
  await staging.writeAll(file, bytes);
  const place = { content_offset: offset, content_size_in_bytes: length };
  return {
    file_path: file,
    file_format: "PUFFIN",
    record_count: cardinality,
    file_size_in_bytes: bytes.length,
    ...place,
  };
}

function* positionBatches(path: string, longs: Uint8Array): Generator<Batch> {
  // Spelled out for each row, the path is most of a batch, so the batches share one column of it.
  let paths: Column | undefined;
  for (let start = 0; start < longs.length / 8; start += BATCH_ROWS) {
    const rows = Math.min(BATCH_ROWS, longs.length / 8 - start);
    const pos = { length: rows, nullCount: 0, values: longs.slice(start * 8, (start + rows) * 8) };
    if (paths?.length !== rows) paths = constantColumn(STRING, encodeUtf8(path), rows);
    yield { rows, columns: [paths, pos] };
  }
}

/** Older readers find the data file by the bounds of its path, so those are whole. */
export async function writePositionFile(
  metadata: TableMetadata,
  byPath: readonly (readonly [path: string, longs: Uint8Array])[],
  staging: Staging,
): Promise<DeleteFile> {
  const layout = {
    fields: POSITION_DELETE_FIELDS,
    stored: POSITION_DELETE_FIELDS,
    partitionBy: [],
    parquet: parquetOptionsOf(metadata),
    targetFileBytes: Number.POSITIVE_INFINITY,
    rowGroupBytes: 64 * MIB,
    newFile: () => newFile(metadata, "parquet"),
  };
  function* batches(): Generator<Batch> {
    for (const [path, longs] of byPath) yield* positionBatches(path, longs);
  }
  const [file] = await writeFiles(batches(), layout, staging, { threads: 1, memory: 64 * MIB });
  return fileDescriber(POSITION_DELETE_FIELDS, new Map([[METRICS_DEFAULT, "full"]]))(file!);
}

/** A file for each data file, so that the next delete can replace it. */
export async function writeDeletes(
  metadata: TableMetadata,
  deletes: readonly EntryDeletes[],
  staging: Staging,
): Promise<Entry[]> {
  const entries: Entry[] = [];
  const writing = prefetch(deletes, FILES_AHEAD, async ({ entry: { specId, data_file }, positions }) => {
    const { file_path: path, partition } = data_file;
    const file = await (metadata.formatVersion >= 3
      ? writeVector(metadata, path, frameVector(positions), positions.cardinality, staging)
      : writePositionFile(metadata, [[path, positions.toLongs()]], staging));
    return addedEntry(specId, { ...file, content: Content.PositionDeletes, partition, referenced_data_file: path });
  });
  for await (const entry of writing) entries.push(entry);
  return entries;
}
