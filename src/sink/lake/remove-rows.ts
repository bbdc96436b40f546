// The stored rows that an upsert replaces: what is kept of them, and how they go.

import {
  type Batch,
  BLOCK_BYTES,
  BLOCK_VALUES,
  encodeRoaring,
  type Field,
  headOfBits,
  type PlannedFile,
  type PlannedScan,
  POSITION,
  positionReader,
  type RowDeletes,
  type TableWriter,
  valueReader,
  withoutPositions,
} from "../../api/extension.ts";
import type { FileMatches } from "./key-index.ts";
import type { Stored } from "./row-converter.ts";

/** The live rows among a file's matches, and all its deleted positions once they have gone. */
export interface Removal extends FileMatches, RowDeletes {}

export async function removalOf(run: PlannedScan, { file, rows, found }: FileMatches): Promise<Removal | undefined> {
  const blocks = Math.ceil(rows / BLOCK_VALUES);
  // A task of its own, since a scan frees what it has loaded for a file when that ends.
  const task = { ...file };
  const bits = file.positionDeletes
    ? await run.deletes.deletedRows(task, rows, 0, blocks)
    : new Uint8Array(blocks * BLOCK_BYTES);
  run.deletes.release(task);
  const live = [...found].filter(([position]) => !(bits[position >>> 3]! & (1 << (position & 7))));
  for (const [position] of live) bits[position >>> 3]! |= 1 << (position & 7);
  return live.length > 0
    ? { file, rows, found: new Map(live), positions: encodeRoaring(headOfBits(bits, rows)) }
    : undefined;
}

/** By the number of its key, these fields of each stored row that `isWanted`. */
export async function readStored(
  run: PlannedScan,
  removals: readonly Removal[],
  fields: readonly Field[],
  isWanted: (number: number) => boolean,
): Promise<Map<number, Stored[]>> {
  const tasks = new Map<PlannedFile, Removal>();
  for (const removal of removals) {
    const wanted = [...removal.found].filter(([, number]) => isWanted(number));
    if (wanted.length === 0) continue;
    const others = headOfBits(new Uint8Array(Math.ceil(removal.rows / 8)).fill(255), removal.rows);
    for (const [position] of wanted) others[position >>> 3]! ^= 1 << (position & 7);
    tasks.set(withoutPositions(removal.file, encodeRoaring(others)), removal);
  }
  const stored = new Map<number, Stored[]>();
  for await (const { task, batch } of run.read([...fields, POSITION], [[...tasks.keys()]], {})) {
    const [readers, positionOf] = [
      fields.map(({ type }, at) => valueReader(type, batch.columns[at]!)),
      positionReader(batch.columns.at(-1)!),
    ];
    for (let row = 0; row < batch.rows; row++)
      stored.set(
        tasks.get(task)!.found.get(positionOf(row))!,
        readers.map((read) => read(row)),
      );
  }
  return stored;
}

/** Iceberg's default is to rewrite files, which no stream could keep up with, so only an explicit choice counts. */
export function rewritesFiles(writer: TableWriter): boolean {
  const { format, formatVersion, properties } = writer.snapshot;
  return (
    writer.isCopyOnWrite("upsert") &&
    (format === "delta" || formatVersion === "1" || properties.has("write.merge.mode"))
  );
}

export async function* survivorsOf(
  run: PlannedScan,
  removals: readonly Removal[],
  fields: readonly Field[],
): AsyncGenerator<Batch> {
  for await (const { batch } of run.read(
    fields,
    [removals.map(({ file, positions }) => withoutPositions(file, positions))],
    {},
  ))
    yield batch;
}
