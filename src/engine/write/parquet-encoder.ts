import { concatBytes, encodeUtf8 } from "../../base/bytes.ts";
import type { Field } from "../../base/field.ts";
import { MIB } from "../../base/limits.ts";
import type { Scalar } from "../../base/scalar.ts";
import type { Batch } from "../../columns/column.ts";
import {
  type Bound,
  type Bounds,
  mergeBounds,
  NO_BOUNDS,
  WHOLE_BOUND_BYTES,
} from "../../files/parquet/write/bounds.ts";
import type { ChunkSettings, EncodedChunk } from "../../files/parquet/write/encode-chunk.ts";
import { FileLayout, MAGIC } from "../../files/parquet/write/file-layout.ts";
import { type FileSchema, fileSchema, type Leaf } from "../../files/parquet/write/file-schema.ts";
import { leafPart, sizeOfParts } from "../../files/parquet/write/leaf-part.ts";
import { truncateLower } from "../../files/parquet/write/truncate-bound.ts";
import { type EncoderResources, EncodingQueue } from "./encoding-queue.ts";
import type { FileSummary, LeafSummary, ParquetFile, ParquetOptions } from "./parquet-file.ts";
import type { EncodeJob } from "./parquet-job.ts";

const PAGE_ROWS = 20_000;
const PAGE_BYTES = MIB;
const DICTIONARY_BYTES = MIB;
/** Larger settings count as this, since a page and a dictionary lie whole in the heap. */
const MOST_BYTES = 64 * MIB;
/** Smaller column chunks share a job, and a call of the sink. */
const JOB_BYTES = MIB;
/** What encoding is expected to leave of a file's first row group. */
const LIKELY_RATIO = 1 / 4;

type Sink = (chunk: Uint8Array) => Promise<void>;

/** What the files of one write share. */
interface Encoding {
  readonly schema: FileSchema;
  readonly settings: ChunkSettings;
  readonly metadata: ParquetOptions["metadata"];
  readonly queue: EncodingQueue;
}

function summarize({ type }: Leaf, bytes: number, { levels, nulls, nans, range }: Bounds): LeafSummary {
  const isCut = (bound: Bound): boolean => bound.bytes.length > WHOLE_BOUND_BYTES;
  const [min, max] = (range ?? []).map(
    (bound): Scalar =>
      isCut(bound) ? truncateLower(bound.bytes, WHOLE_BOUND_BYTES, type.kind === "string") : bound.value,
  );
  return {
    bytes,
    values: levels,
    nulls,
    nans: type.kind === "float" ? nans : undefined,
    min,
    max,
    cut: range?.some(isCut),
  };
}

function sum<T>(items: readonly T[], amountOf: (item: T) => number): number {
  return items.reduce((total, item) => total + amountOf(item), 0);
}

class EncodingFile implements ParquetFile {
  /** The latest row group is estimated even if it is done, so that files roll alike whatever the threads' timing. */
  bytes = 0;
  readonly #encoding: Encoding;
  readonly #sink: Sink;
  readonly #layout = new FileLayout();
  readonly #totals: { bytes: number; bounds: Bounds }[];
  #inputBytes = 0;
  /** Whether a row group is on its way to the sink. The next one is encoded meanwhile. */
  #isWriting = false;
  #hasStarted = false;

  constructor(encoding: Encoding, sink: Sink) {
    this.#encoding = encoding;
    this.#sink = sink;
    this.#totals = encoding.schema.leaves.map(() => ({ bytes: 0, bounds: NO_BOUNDS }));
  }

  async addRowGroup(batches: readonly Batch[]): Promise<void> {
    const { queue } = this.#encoding;
    const filled = batches.filter((batch) => batch.rows > 0);
    if (filled.length === 0) return;
    try {
      const jobs = this.#plan(filled);
      const input = sum(jobs, (job) => job.bytes);
      await queue.admit(input);
      const running: Promise<EncodedChunk[]>[] = [];
      // The largest go first, so that the threads finish together.
      for (const [at, job] of [...jobs.entries()].sort(([, a], [, b]) => b.bytes - a.bytes)) {
        running[at] = (await queue.start(job)).chunks;
      }
      await queue.until(() => !this.#isWriting);
      const { offset } = this.#layout;
      this.bytes = offset + Math.ceil(input * (this.#inputBytes ? offset / this.#inputBytes : LIKELY_RATIO));
      this.#inputBytes += input;
      const rows = sum(filled, (batch) => batch.rows);
      void this.#writeRowGroup(rows, running);
    } catch (error) {
      queue.fail(error);
      throw error;
    }
  }

  #plan(batches: readonly Batch[]): EncodeJob[] {
    const { schema, settings } = this.#encoding;
    const jobs: { settings: ChunkSettings; columns: EncodeJob["columns"][number][]; bytes: number }[] = [];
    for (const leaf of schema.leaves) {
      if ((jobs.at(-1)?.bytes ?? Infinity) >= JOB_BYTES) jobs.push({ settings, columns: [], bytes: 0 });
      const parts = batches.map((batch) => leafPart(leaf, batch));
      jobs.at(-1)!.columns.push({ leaf, parts });
      jobs.at(-1)!.bytes += sizeOfParts(parts);
    }
    return jobs;
  }

  async #writeRowGroup(rows: number, running: readonly Promise<EncodedChunk[]>[]): Promise<void> {
    const { queue } = this.#encoding;
    this.#isWriting = true;
    try {
      const results = await Promise.all(running);
      const chunks = results.flat();
      const start = this.#layout.offset;
      this.#layout.addRowGroup(rows, chunks);
      for (const [at, total] of this.#totals.entries()) {
        total.bytes += chunks[at]!.bytes.length;
        total.bounds = mergeBounds(total.bounds, chunks[at]!.bounds);
      }
      for (const result of results) await this.#write(result.map((chunk) => chunk.bytes));
      this.#isWriting = false;
      queue.release(this.#layout.offset - start);
    } catch (error) {
      queue.fail(error);
    }
  }

  async #write(parts: Uint8Array[]): Promise<void> {
    // After a failure, nothing more reaches any sink.
    this.#encoding.queue.check();
    if (!this.#hasStarted) parts.unshift(encodeUtf8(MAGIC));
    this.#hasStarted = true;
    await this.#sink(parts.length === 1 ? parts[0]! : concatBytes(parts));
  }

  async finish(): Promise<FileSummary> {
    const { schema, metadata, queue } = this.#encoding;
    await queue.until(() => !this.#isWriting);
    const layout = this.#layout;
    const tail = layout.tail(schema, metadata);
    this.bytes = layout.offset + tail.length;
    await this.#write([tail]);
    return {
      rows: layout.rows,
      bytes: this.bytes,
      rowGroupOffsets: layout.rowGroups.map(({ offset }) => offset),
      leaves: new Map(
        schema.leaves.map((leaf, at) => [leaf.key, summarize(leaf, this.#totals[at]!.bytes, this.#totals[at]!.bounds)]),
      ),
    };
  }
}

/** Encodes the files of one write. The first failure in any of them fails them all. */
export class ParquetEncoder {
  readonly #encoding: Encoding;

  constructor(fields: readonly Field[], options: ParquetOptions, resources: EncoderResources) {
    const { codec, level, pageRows = PAGE_ROWS, pageBytes = PAGE_BYTES, dictionaryBytes = DICTIONARY_BYTES } = options;
    this.#encoding = {
      schema: fileSchema(fields),
      settings: {
        codec,
        level,
        bloomFilters: options.bloomFilters,
        pageRows: Math.max(pageRows, 1),
        pageBytes: Math.min(pageBytes, MOST_BYTES),
        dictionaryBytes: Math.min(dictionaryBytes, MOST_BYTES),
      },
      metadata: options.metadata,
      queue: new EncodingQueue(resources),
    };
  }

  /** The sink owns each chunk that it is given. */
  openFile(sink: Sink): ParquetFile {
    return new EncodingFile(this.#encoding, sink);
  }

  /** Stops whatever is unfinished. */
  close(): void {
    this.#encoding.queue.close();
  }
}
