import { decodeUtf8, viewOf } from "../../base/bytes.ts";
import { LONG, STRING } from "../../base/data-type.ts";
import type { Field } from "../../base/field.ts";
import { corrupt } from "../../base/lake-error.ts";
import { remember } from "../../base/remember.ts";
import type { Column } from "../../columns/column.ts";
import { withArena } from "../../columns/kernels/instances.ts";
import { copyInColumn } from "../../columns/values.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { DELETE_BLOCK_ROWS } from "../scan/job.ts";
import { readFile } from "../scan/read-file.ts";
import type { DeleteFile, FieldMatch } from "../scan/task.ts";

export const FILE_PATH_ID = 2_147_483_546;
const POS_ID = 2_147_483_545;
export const POSITION_DELETE_FIELDS: readonly Field[] = [
  { key: FILE_PATH_ID, id: FILE_PATH_ID, name: "file_path", type: STRING, nullable: false },
  { key: POS_ID, id: POS_ID, name: "pos", type: LONG, nullable: false },
];
const MATCH: FieldMatch = {
  by: "id",
  mapping: POSITION_DELETE_FIELDS.map(({ id, name }) => ({ id, names: [name], fields: [] })),
  remedy: "",
};

/** For the objects around a stretch. */
const STRETCH_BYTES = 200;

/** The deleted positions of each data file, in ascending stretches. */
export type PositionsByPath = ReadonlyMap<string, readonly Float64Array[]>;

/** Where each run of equal strings starts, so that a path becomes a string once and not once a row. */
function runStarts(paths: Column): Uint32Array {
  return withArena((arena) => {
    const { heap } = arena;
    const { data, offsets, count } = copyInColumn(STRING, paths, arena);
    const [changes, starts] = [arena.takeBits(count), arena.take(count * 4)];
    heap.kernels.markChanges(data, offsets, count, changes);
    return new Uint32Array(heap.copyOut(starts, heap.kernels.selectBits(changes, count, starts) * 4).buffer);
  });
}

export async function readPositionDeletes(
  store: CheckedStorage,
  { file, format }: DeleteFile,
): Promise<PositionsByPath> {
  const byPath = new Map<string, Float64Array[]>();
  for await (const { rows, columns } of readFile(store, { file, format }, POSITION_DELETE_FIELDS, MATCH)) {
    const [paths, longs] = [columns[0]!, viewOf(columns[1]!.values!)];
    // A position too large to be exact here is beyond every file, where it deletes nothing.
    const positions = new Float64Array(rows);
    for (let row = 0; row < rows; row++) {
      positions[row] = longs.getInt32(row * 8 + 4, true) * 2 ** 32 + longs.getUint32(row * 8, true);
      if (positions[row]! < 0) throw corrupt("a delete file holds a negative position", file);
    }
    const starts = runStarts(paths);
    for (const [at, start] of starts.entries()) {
      const path = decodeUtf8(paths.values!.subarray(paths.offsets![start], paths.offsets![start + 1]));
      remember(byPath, path, () => []).push(positions.subarray(start, starts[at + 1] ?? rows).sort());
    }
  }
  return byPath;
}

export function sizeOfPositions(byPath: PositionsByPath): number {
  let bytes = 0;
  for (const [path, stretches] of byPath)
    for (const { byteLength } of stretches) bytes += STRETCH_BYTES + path.length + byteLength;
  return bytes;
}

/** Sets the bits of the positions that fall in `bits`, which starts at `firstBlock`. */
export function paintPositions(positions: Float64Array, firstBlock: number, bits: Uint8Array): void {
  const first = firstBlock * DELETE_BLOCK_ROWS;
  const end = first + bits.length * 8;
  if (positions[0]! >= end || positions[positions.length - 1]! < first) return;
  for (const position of positions) {
    if (position >= first && position < end) bits[(position - first) >>> 3]! |= 1 << ((position - first) & 7);
  }
}
