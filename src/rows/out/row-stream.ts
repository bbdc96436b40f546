// Rows on their way out, as Arrow batches, plain objects or the bytes of a file. Values stay exact in each: a long, a
// decimal or a timestamp never passes through a JavaScript number or Date.

import type { Table as ArrowTable, RecordBatch, Schema } from "apache-arrow";
import { closeWhenDropped } from "../../base/close-when-dropped.ts";
import { typeName } from "../../base/data-type.ts";
import { type Field, withoutPhysicalNames } from "../../base/field.ts";
import { LakeError } from "../../base/lake-error.ts";
import { MIB } from "../../base/limits.ts";
import { checkOptionNames } from "../../base/option-names.ts";
import { pause } from "../../base/pause.ts";
import type { Value } from "../../base/scalar.ts";
import { buildBatch } from "../../columns/build-column.ts";
import { type Batch, byteSizeOf } from "../../columns/column.ts";
import { noteDropped } from "../../columns/die-young.ts";
import { freeBatch } from "../../columns/free-batch.ts";
import type { EncoderResources } from "../../engine/write/encoding-queue.ts";
import { END_OF_STREAM, encodeBatch, encodeSchema } from "./arrow-ipc.ts";
import { loadArrow } from "./load-arrow.ts";
import { type Row, rowReader } from "./object-reader.ts";
import { rowIterator } from "./row-iterator.ts";

/** The kinds of file that rows can be written as. `arrow` is an IPC stream. */
export type EncodeFormat = "arrow" | "csv" | "jsonl" | "parquet";

/** How `encode` spells values. */
export interface EncodeOptions {
  /** In CSV, puts `'` before text that a spreadsheet would run as a formula. */
  escapeFormulas?: boolean | undefined;
  /**
   * Frees a chunk once the next is asked for. It is for the command alone: Node's streams ask ahead of their writes.
   * @internal
   */
  release?: boolean | undefined;
}

/** How `rows` spells values. */
export interface RowOptions {
  /** Gives only values that survive `JSON.stringify`: longs as strings, binary in hexadecimal, maps as objects. */
  json?: boolean | undefined;
}

/** What `rows({ json: true })` makes of a value. */
export type AsJson<T> = T extends bigint | Uint8Array
  ? string
  : T extends number
    ? number | "NaN" | "Infinity" | "-Infinity"
    : T extends Map<unknown, infer V>
      ? Record<string, AsJson<V>>
      : T extends object
        ? { [K in keyof T]: AsJson<T[K]> }
        : T;

/** A top-level column of a stream of rows. */
export interface ColumnInfo {
  name: string;
  /** As `lakekit schema` shows it, such as `decimal(10, 2)` or `list<string>`. */
  type: string;
  nullable: boolean;
}

/** Rows with one schema. Nothing is read until one of the methods asks, and each call reads afresh. */
export interface RowStream<R = Row> extends AsyncIterable<RecordBatch> {
  /** The top-level columns, known without loading Arrow. */
  readonly columns: readonly ColumnInfo[];
  /** The schema of every batch. Each call gives a copy of its own. */
  schema(): Promise<Schema>;
  /** Plain objects: a long is a bigint, and decimals, dates and times are exact strings. */
  rows(options?: { json?: false | undefined }): AsyncIterable<R>;
  rows(options: { json: true }): AsyncIterable<AsJson<R>>;
  rows(options?: RowOptions): AsyncIterable<Row>;
  /** Reads all the rows into memory. */
  toArrow(): Promise<ArrowTable>;
  /** The rows as the bytes of an Arrow IPC stream, or of a CSV, JSON Lines or Parquet file. */
  encode(format: EncodeFormat, options?: EncodeOptions): AsyncIterable<Uint8Array>;
}

/** What the reader of a stream would like. A source may ignore it. */
export interface BatchWish {
  readonly small?: boolean;
}

export class BatchStream implements RowStream {
  readonly columns: readonly ColumnInfo[];
  /** Whether nothing else holds a batch's buffers, so that its last reader may free them. */
  protected readonly ownsBatches: boolean = false;
  readonly #fields: readonly Field[];
  readonly #largeLists: boolean;
  readonly #batches: (wish?: BatchWish) => AsyncIterable<Batch>;

  constructor(fields: readonly Field[], batches: (wish: BatchWish) => AsyncIterable<Batch>, largeLists = false) {
    this.columns = fields.map(({ name, type, nullable }) => ({ name, type: typeName(type), nullable }));
    this.#fields = fields;
    this.#largeLists = largeLists;
    this.#batches = (wish = {}) => closeWhenDropped(batches(wish));
  }

  /** A stream's rows in lakekit's own layout, so that writing them needs no Arrow objects. */
  static contents(stream: BatchStream): { fields: readonly Field[]; batches(): AsyncIterable<Batch> } {
    return { fields: stream.#fields, batches: stream.#batches };
  }

  async schema(options: object = {}): Promise<Schema> {
    checkOptionNames(options, []);
    return (await loadArrow()).toSchema(this.#fields, this.#largeLists);
  }

  [Symbol.asyncIterator](): AsyncGenerator<RecordBatch> {
    return this.#records(false);
  }

  /** Unless they `areKept`, the reader most likely drops each batch as it asks for the next. */
  async *#records(areKept: boolean): AsyncGenerator<RecordBatch> {
    // Arrow loads while the first batch is being read.
    const loading = loadArrow();
    loading.catch(() => {});
    let schema: Schema | undefined;
    for await (const batch of this.#batches({ small: !areKept })) {
      schema ??= await this.schema();
      const { toRecordBatch, releasable } = await loading;
      const record = toRecordBatch(schema, batch);
      yield this.ownsBatches ? releasable(record, batch) : record;
      // A batch that was released has no bytes left.
      if (!areKept) noteDropped(byteSizeOf(batch.columns));
    }
  }

  rows(options: RowOptions = {}): AsyncIterable<Row> {
    checkOptionNames(options, ["json"]);
    const { json = false } = options;
    return rowIterator(
      () => this.#freeingBatches({ small: true }),
      (batch) => rowReader(this.#fields, batch, json),
    );
  }

  /** For a reader that is done with each batch before it asks for the next. */
  async *#freeingBatches(wish?: BatchWish): AsyncGenerator<Batch> {
    for await (const batch of this.#batches(wish)) {
      yield batch;
      if (this.ownsBatches) freeBatch(batch);
    }
  }

  async toArrow(options: object = {}): Promise<ArrowTable> {
    checkOptionNames(options, []);
    const batches: RecordBatch[] = [];
    for await (const batch of this.#records(true)) batches.push(batch);
    return (await loadArrow()).toTable(await this.schema(), batches);
  }

  /** What encoding may use. A stream that can be large has threads to offer. */
  protected async resources(): Promise<EncoderResources> {
    return { threads: 1, memory: 64 * MIB };
  }

  encode(format: EncodeFormat, options: EncodeOptions = {}): AsyncGenerator<Uint8Array> {
    // An encoder has work of its own on the workers.
    return closeWhenDropped(this.#encode(format, options));
  }

  async *#encode(format: EncodeFormat, options: EncodeOptions): AsyncGenerator<Uint8Array> {
    checkOptionNames({ ...options, release: undefined }, ["escapeFormulas"]);
    const { escapeFormulas = false, release = false } = options;
    const fields = this.#fields;
    if (format === "parquet") {
      const { parquetStream } = await import("../../engine/write/parquet-stream.ts");
      return yield* parquetStream(withoutPhysicalNames(fields), this.#batches(), await this.resources());
    }
    if (format === "csv" || format === "jsonl") {
      const { textStream } = await import("./text-stream.ts");
      const { threads } = await this.resources();
      const print = { fields, format, escapeFormulas };
      return yield* textStream(print, this.#batches(), { threads, ownsBatches: this.ownsBatches, release });
    }
    if (format !== "arrow")
      throw new LakeError("invalid-argument", `the format must be arrow, csv, jsonl or parquet, not ${format}`);
    // The schema waits for the first batch, so that a table which is refused writes nothing at all.
    const header = [encodeSchema(fields, this.#largeLists)];
    for await (const batch of release ? this.#freeingBatches() : this.#batches({ small: true })) {
      yield* header.splice(0);
      yield* encodeBatch(fields, batch, this.#largeLists);
      if (!release) noteDropped(byteSizeOf(batch.columns));
    }
    yield* [...header, END_OF_STREAM.slice()];
  }
}

/** So many are built in one step. */
export const LISTED_ROWS = 1024;

/** A stream of a few rows of metadata, which `load` gives in groups. */
export function listing<R = Row>(
  fields: readonly Field[],
  load: () => AsyncIterable<readonly (readonly Value[])[]> | Iterable<readonly (readonly Value[])[]>,
): RowStream<R> {
  return new BatchStream(fields, async function* () {
    for await (const rows of load()) {
      for (let at = 0; at < rows.length; at += LISTED_ROWS) {
        await pause();
        yield buildBatch(fields, rows.slice(at, at + LISTED_ROWS));
      }
    }
  }) as RowStream<R>;
}
