import { viewOf } from "../../base/bytes.ts";
import type { Batch, Column } from "../../columns/column.ts";
import { BLOCK_BYTES, BLOCK_VALUES, type RoaringBitmap } from "../../files/codecs/roaring.ts";
import { encodeRoaring } from "../../files/codecs/roaring-encoder.ts";
import { encodeVector } from "../../files/puffin/deletion-vector.ts";
import type { PlannedFile } from "../plannable.ts";
import type { PlannedScan } from "../planned-scan.ts";
import type { ReadSet, RowChanges } from "./read-set.ts";

export function positionReader(positions: Column): (row: number) => number {
  const view = viewOf(positions.values!);
  return (row) => view.getUint32(row * 8 + 4, true) * 2 ** 32 + view.getUint32(row * 8, true);
}

/** A task for all of a file's rows but these, whatever was deleted from it by position before. */
export function withoutPositions(file: PlannedFile, positions: RoaringBitmap): PlannedFile {
  const vector = { inline: encodeVector(positions), cardinality: positions.cardinality, source: file.file };
  return { ...file, filter: true, positionDeletes: { vector } };
}

/** A task for these rows of a file, which has `rows` in all. */
export function onlyPositions(file: PlannedFile, rows: number, positions: Iterable<number>): PlannedFile {
  const others = headOfBits(new Uint8Array(Math.ceil(rows / 8)).fill(255), rows);
  for (const position of positions) others[Math.floor(position / 8)]! &= ~(1 << (position % 8));
  return withoutPositions(file, encodeRoaring(others));
}

/** A bit for each position that has been deleted from a file of `rows` rows, in whole blocks. */
export async function deletedBits(run: PlannedScan, file: PlannedFile, rows: number): Promise<Uint8Array> {
  const blocks = Math.ceil(rows / BLOCK_VALUES);
  if (!file.positionDeletes) return new Uint8Array(blocks * BLOCK_BYTES);
  // A task of its own, since the scan frees what it has loaded for the file when that ends.
  const task = { ...file };
  return run.deletes.deletedRows(task, rows, 0, blocks).finally(() => run.deletes.release(task));
}

/** Collects the rows that an operation takes out of their files, one file after another. */
export class RowRemoval {
  readonly #readSet: ReadSet;
  readonly #deleted = new Map<string, RoaringBitmap | "file">();
  #current: { file: PlannedFile; rows: number; bits: Uint8Array } | undefined;

  constructor(readSet: ReadSet) {
    this.#readSet = readSet;
  }

  /** Complete once `survivors` has been read. */
  get deleted(): RowChanges["deleted"] {
    return this.#deleted;
  }

  removeFile({ file }: PlannedFile): void {
    this.#deleted.set(file, "file");
  }

  /** `positions` is a column of `_pos`, of which `rows` go, or all. */
  async remove(file: PlannedFile, positions: Column, rows?: readonly number[]): Promise<void> {
    if (this.#current?.file !== file) {
      this.#closeFile();
      this.#current = await this.#openFile(file);
    }
    const { bits } = this.#current;
    const positionOf = positionReader(positions);
    for (let at = 0; at < (rows ?? positions).length; at++) {
      const position = positionOf(rows ? rows[at]! : at);
      bits[Math.floor(position / 8)]! |= 1 << (position % 8);
    }
  }

  async #openFile(file: PlannedFile): Promise<{ file: PlannedFile; rows: number; bits: Uint8Array }> {
    const rows = await countFileRows(this.#readSet, file);
    return { file, rows, bits: await deletedBits(this.#readSet.run, file, rows) };
  }

  #closeFile(): void {
    if (!this.#current) return;
    const { file, rows, bits } = this.#current;
    const positions = encodeRoaring(headOfBits(bits, rows));
    this.#deleted.set(file.file, positions.cardinality === rows ? "file" : positions);
    this.#current = undefined;
  }

  /** Call last. In a copy-on-write table it gives the other rows of the files, which then go as a whole. */
  async *survivors(): AsyncGenerator<Batch> {
    this.#closeFile();
    const { transaction, writer, run, files, fields } = this.#readSet;
    const isCopyOnWrite = writer.isCopyOnWrite(transaction.operation);
    const tasks = files.flatMap((file) => {
      const positions = this.#deleted.get(file.file) ?? "file";
      // An Avro file is always rewritten, since a vector on one is refused.
      return positions === "file" || !(isCopyOnWrite || file.format === "avro")
        ? []
        : [withoutPositions(file, positions)];
    });
    for await (const { batch } of run.read(fields, [tasks], {})) yield batch;
    for (const task of tasks) this.removeFile(task);
  }
}

/** A position delete file may name positions that its data file does not have. */
export function headOfBits(bits: Uint8Array, count: number): Uint8Array {
  const head = bits.subarray(0, Math.ceil(count / 8));
  if (count % 8) head[head.length - 1]! &= (1 << (count % 8)) - 1;
  return head;
}

/** Deleted rows included. Some writers do not record it. */
export async function countFileRows({ run }: Pick<ReadSet, "run">, file: PlannedFile): Promise<number> {
  if (file.rowCount !== undefined) return file.rowCount;
  let rows = 0;
  const whole = { ...file, filter: true, positionDeletes: undefined, equalityDeletes: undefined };
  for await (const { batch } of run.read([], [[whole]], {})) rows += batch.rows;
  return rows;
}
