// From batches to data files: rows go to their partitions, wait there as row groups, and are encoded. Every file belongs
// to a `Staging` from before its first byte, so a write that fails leaves none behind.

import { MIB } from "../../base/limits.ts";
import { pause, runPausing } from "../../base/pause.ts";
import { remember } from "../../base/remember.ts";
import { tupleKey } from "../../base/scalar.ts";
import { type Batch, byteSizeOf } from "../../columns/column.ts";
import { freeBatch } from "../../columns/free-batch.ts";
import { projectBatch } from "../../columns/project-batch.ts";
import type { FileWriter } from "../../storage/storage.ts";
import type { DataLayout, Partition, WrittenFile } from "./data-layout.ts";
import { ParquetEncoder } from "./parquet-encoder.ts";
import type { ParquetFile } from "./parquet-file.ts";
import { RowBuffer, SharedBatch } from "./row-buffer.ts";
import { splitPartitions } from "./split-partitions.ts";
import type { Staging } from "./staging.ts";

const ROW_GROUP_ROWS = 2 ** 20;
/** In memory. A row group is far smaller once it is encoded. */
const ROW_GROUP_BYTES = 128 * MIB;
/** What an open file may hold: an upload's parts, and its footer so far. */
const OPEN_FILE_BYTES = 32 * MIB;
const MOST_OPEN_FILES = 128;
const MOST_CLOSING_FILES = 8;
/** A file this close to its target is not given a tiny last row group. */
const FULL = 0.95;

export interface WriteResources {
  readonly threads: number;
  readonly memory: number;
  readonly signal?: AbortSignal | undefined;
  /** Whether each batch has buffers of its own, which nothing reads once it has been given. They are freed when encoded. */
  readonly ownsBatches?: boolean | undefined;
}

interface OpenFile {
  readonly file: string;
  readonly writer: FileWriter;
  readonly parquet: ParquetFile;
  /** Of the rows that it was given, in memory. */
  inputBytes: number;
}

interface PartitionState {
  readonly partition: Partition;
  readonly buffer: RowBuffer;
  open?: OpenFile | undefined;
}

/**
 * Routes rows to their partitions, and rolls each partition's files at the target size. Half of the memory is for rows
 * that wait; when they fill it, every partition writes what it has.
 */
class DataWriter {
  readonly #layout: DataLayout;
  readonly #staging: Staging;
  readonly #memory: number;
  readonly #ownsBatches: boolean;
  readonly #encoder: ParquetEncoder;
  readonly #partitions = new Map<string, PartitionState>();
  readonly #unclosed = new Set<FileWriter>();
  readonly #written: Promise<WrittenFile>[] = [];
  #waitingBytes = 0;
  #openFiles = 0;

  constructor(layout: DataLayout, staging: Staging, resources: WriteResources) {
    this.#layout = layout;
    this.#staging = staging;
    this.#memory = resources.memory;
    this.#ownsBatches = resources.ownsBatches ?? false;
    this.#encoder = new ParquetEncoder(layout.stored, layout.parquet, { ...resources, memory: resources.memory / 4 });
  }

  async write(batch: Batch): Promise<void> {
    const { fields, stored } = this.#layout;
    await pause();
    this.#layout.check?.(batch);
    const pieces = splitPartitions(this.#layout, batch);
    const shared = new SharedBatch(projectBatch(fields, batch, stored), pieces.length);
    this.#waitingBytes += shared.bytes;
    for (const { partition, indexes } of pieces) {
      const state = remember(this.#partitions, tupleKey(partition), () => ({ partition, buffer: new RowBuffer() }));
      const { buffer } = state;
      buffer.add(shared, indexes);
      while (buffer.rows >= ROW_GROUP_ROWS || buffer.bytes >= this.#nextGroupBytes(state))
        await this.#writeRowGroup(state);
    }
    if (this.#waitingBytes > this.#memory / 2) await this.#flush(false);
  }

  async finish(): Promise<WrittenFile[]> {
    await this.#flush(true);
    return Promise.all(this.#written);
  }

  /** Always called last. Files that were not finished are dropped. */
  async close(): Promise<void> {
    this.#encoder.close();
    await Promise.allSettled(this.#written);
    await Promise.all([...this.#unclosed].map((writer) => writer.abort()));
  }

  /** In memory, judging by how well the file's rows so far have compressed. */
  #nextGroupBytes({ open }: PartitionState): number {
    const { targetFileBytes, rowGroupBytes } = this.#layout;
    const size = open?.parquet.bytes ?? 0;
    const ratio = open ? open.inputBytes / Math.max(1, size) : 1;
    return Math.max(
      1,
      Math.min(Math.min(targetFileBytes - size, rowGroupBytes) * ratio, ROW_GROUP_BYTES, this.#memory / 4),
    );
  }

  async #flush(isLast: boolean): Promise<void> {
    for (const [key, state] of this.#partitions) {
      const isIdle = state.buffer.rows === 0;
      while (state.buffer.rows > 0) await this.#writeRowGroup(state);
      // Input that is sorted by partition never comes back to one.
      if (isLast || isIdle) await this.#closeFile(state);
      if (!state.open) this.#partitions.delete(key);
    }
  }

  async #writeRowGroup(state: PartitionState): Promise<void> {
    const taking = state.buffer.take(this.#layout.stored, ROW_GROUP_ROWS, this.#nextGroupBytes(state));
    const { batches, spent } = await runPausing(taking);
    state.open ??= await this.#openFile(state.partition);
    const { open } = state;
    for (const { columns } of batches) open.inputBytes += byteSizeOf(columns);
    await open.parquet.addRowGroup(batches);
    for (const { batch, bytes } of spent) {
      this.#waitingBytes -= bytes;
      if (this.#ownsBatches) freeBatch(batch);
    }
    const isCrowded = this.#openFiles > Math.max(1, Math.min(MOST_OPEN_FILES, this.#memory / OPEN_FILE_BYTES));
    if (open.parquet.bytes >= this.#layout.targetFileBytes * FULL || (isCrowded && state.buffer.rows === 0))
      await this.#closeFile(state);
  }

  async #openFile(partition: Partition): Promise<OpenFile> {
    const file = this.#layout.newFile(partition);
    const writer = await this.#staging.create(file);
    this.#unclosed.add(writer);
    this.#openFiles++;
    return { file, writer, parquet: this.#encoder.openFile((chunk) => writer.write(chunk)), inputBytes: 0 };
  }

  /** The file is finished in the background, since syncing or uploading it mostly waits. */
  async #closeFile(state: PartitionState): Promise<void> {
    if (!state.open) return;
    const { file, writer, parquet } = state.open;
    state.open = undefined;
    this.#openFiles--;
    const written = parquet.finish().then(async (summary) => {
      await writer.close();
      this.#unclosed.delete(writer);
      return { ...summary, file, layout: this.#layout, partition: state.partition };
    });
    written.catch(() => {});
    this.#written.push(written);
    await this.#written.at(-MOST_CLOSING_FILES);
  }
}

/** Writes all the rows, which are of the layout's fields. */
export async function writeFiles(
  batches: AsyncIterable<Batch> | Iterable<Batch>,
  layout: DataLayout,
  staging: Staging,
  resources: WriteResources,
): Promise<WrittenFile[]> {
  const writer = new DataWriter(layout, staging, resources);
  try {
    for await (const batch of batches) if (batch.rows > 0) await writer.write(batch);
    return await writer.finish();
  } finally {
    await writer.close();
  }
}
