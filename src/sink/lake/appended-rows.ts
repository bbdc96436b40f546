import {
  type Batch,
  byteSizeOf,
  type DataLayout,
  MIB,
  type Proposal,
  type Transaction,
  type WrittenFile,
} from "../../api/extension.ts";
import { isRow, type SinkRecord } from "../model/record.ts";
import { BatchBuilder } from "./batch-builder.ts";
import type { PendingRows, TableShape } from "./pending-rows.ts";

const BATCH_BYTES = 2 * MIB;

/** Hands batches to the table's writer one at a time, as it asks for them. */
class FileStream {
  readonly files: Promise<WrittenFile[]>;
  #give: (batch: Batch | undefined) => void = () => {};
  #asked: Promise<void>;

  constructor(transaction: Transaction, layout: DataLayout) {
    let ask: () => void;
    const nextAsk = (): Promise<void> => new Promise((resolve) => (ask = resolve));
    const next = async (): Promise<IteratorResult<Batch>> => {
      const batch = await new Promise<Batch | undefined>((resolve) => {
        this.#give = (given) => {
          this.#asked = nextAsk();
          resolve(given);
        };
        ask();
      });
      return batch ? { value: batch } : { done: true, value: undefined };
    };
    this.#asked = nextAsk();
    this.files = transaction.write({ [Symbol.asyncIterator]: () => ({ next }) }, layout);
    this.files.catch(() => {});
  }

  /** Without a batch, it ends the stream. */
  async push(batch: Batch | undefined): Promise<void> {
    await Promise.race([this.#asked, this.files]);
    this.#give(batch);
  }
}

/** Rows go into data files as they come, so a long commit interval gives large files and takes no more memory. */
export class AppendedRows implements PendingRows {
  readonly operation = "append";
  readonly #written: WrittenFile[] = [];
  #shape: TableShape;
  #builder: BatchBuilder;
  #stream: FileStream | undefined;
  #streamed = 0;

  constructor(shape: TableShape) {
    this.#shape = shape;
    this.#builder = new BatchBuilder(shape.fields);
  }

  get bytes(): number {
    return this.#streamed + this.#builder.bytes;
  }

  add(record: SinkRecord): boolean {
    if (!isRow(record)) return false;
    this.#builder.add(this.#shape.rowStore(record.valueSchema)(record.value as never));
    return true;
  }

  async settle(transaction: Transaction, leastBytes = BATCH_BYTES): Promise<void> {
    if (this.#builder.rows === 0 || this.#builder.bytes < leastBytes) return;
    const batch = this.#builder.finish();
    this.#builder = new BatchBuilder(this.#shape.fields);
    this.#stream ??= new FileStream(transaction, this.#shape.layout);
    // The writer lets at most half of its memory wait.
    this.#streamed = Math.min(this.#streamed + byteSizeOf(batch.columns), transaction.resources.memory / 2);
    await this.#stream.push(batch);
  }

  async #endFiles(): Promise<void> {
    const stream = this.#stream;
    this.#stream = undefined;
    this.#streamed = 0;
    await stream?.push(undefined);
    for (const file of (await stream?.files) ?? []) this.#written.push(file);
  }

  async reshape(shape: TableShape, transaction: Transaction): Promise<void> {
    await this.settle(transaction, 0);
    await this.#endFiles();
    this.#shape = shape;
    this.#builder = new BatchBuilder(shape.fields);
  }

  async propose(transaction: Transaction): Promise<Omit<Proposal, "writer">> {
    await this.reshape(this.#shape, transaction);
    return { added: this.#written, rows: { rowsAdded: this.#written.reduce((sum, { rows }) => sum + rows, 0) } };
  }

  close(): Promise<void> {
    return this.#endFiles().catch(() => {});
  }
}
