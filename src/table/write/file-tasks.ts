// Scan tasks for the parts of files that a write has to read again.
import { viewOf } from "../../base/bytes.ts";
import type { Column } from "../../columns/column.ts";
import type { WrittenFile } from "../../engine/write/data-layout.ts";
import { BLOCK_BYTES, BLOCK_VALUES, type RoaringBitmap } from "../../files/codecs/roaring.ts";
import { encodeVector } from "../../files/puffin/deletion-vector.ts";
import type { PlannedFile } from "../plannable.ts";
import type { PlannedScan } from "../planned-scan.ts";
import type { FileChanges } from "./change.ts";

export function positionReader(positions: Column): (row: number) => number {
  const view = viewOf(positions.values!);
  return (row) => view.getUint32(row * 8 + 4, true) * 2 ** 32 + view.getUint32(row * 8, true);
}

/** A task for all of a file's rows but these, whatever was deleted from it by position before. */
export function withoutPositions(file: PlannedFile, positions: RoaringBitmap): PlannedFile {
  const vector = { inline: encodeVector(positions), cardinality: positions.cardinality, source: file.file };
  return { ...file, filter: true, positionDeletes: { vector } };
}

/** Gives what is left of a planned file after the changes, if anything is. */
export function remainderAfter({ removed, deletes }: FileChanges): (file: PlannedFile) => PlannedFile[] {
  const gone = new Set(removed.map(({ file }) => file));
  const deleted = new Map(deletes.map(({ file, positions }) => [file.file, positions]));
  return (file) => {
    if (gone.has(file.file)) return [];
    const positions = deleted.get(file.file);
    return [positions ? { ...withoutPositions(file, positions), filter: file.filter } : file];
  };
}

/** A task for a file that no commit refers to yet. */
export function taskOfWritten({ file, bytes, rows, layout, partition }: WrittenFile): PlannedFile {
  const constants = layout.partitionBy.flatMap(({ source: [top] }, at) =>
    layout.stored.some(({ key }) => key === top!.key) ? [] : [[top!.key, partition[at] ?? null] as const],
  );
  const task = { file, format: "parquet", size: bytes, rowCount: rows, filter: true };
  return { ...task, constants: new Map(constants), specId: layout.specId, partition: () => [] };
}

/** A bit for each position that has been deleted from a file of `rows` rows, in whole blocks. */
export async function deletedBits(run: PlannedScan, file: PlannedFile, rows: number): Promise<Uint8Array> {
  const blocks = Math.ceil(rows / BLOCK_VALUES);
  if (!file.positionDeletes) return new Uint8Array(blocks * BLOCK_BYTES);
  // A task of its own, since the scan frees what it has loaded for the file when that ends.
  const task = { ...file };
  return run.deletes.deletedRows(task, rows, 0, blocks).finally(() => run.deletes.release(task));
}

/** A position delete file may name positions that its data file does not have. */
export function headOfBits(bits: Uint8Array, count: number): Uint8Array {
  const head = bits.subarray(0, Math.ceil(count / 8));
  if (count % 8) head[head.length - 1]! &= (1 << (count % 8)) - 1;
  return head;
}

/** Deleted rows included. Some writers do not record it. */
export async function countFileRows(run: PlannedScan, file: PlannedFile): Promise<number> {
  if (file.rowCount !== undefined) return file.rowCount;
  let rows = 0;
  const whole = { ...file, filter: true, positionDeletes: undefined, equalityDeletes: undefined };
  for await (const { batch } of run.read([], [[whole]], {})) rows += batch.rows;
  return rows;
}
