// Every kind of delete as one bitmap for each file, which is the only kind that both formats have.

import { unsupported } from "../../base/lake-error.ts";
import { prefetch } from "../../base/prefetch.ts";
import type { RoaringBitmap } from "../../files/codecs/roaring.ts";
import { encodeRoaring } from "../../files/codecs/roaring-encoder.ts";
import { hasDeletes } from "../maintain/pack-files.ts";
import type { PlannedFile } from "../plannable.ts";
import { type PlannedScan, POSITION, withPositions } from "../planned-scan.ts";
import { countFileRows, deletedBits, headOfBits, positionReader } from "../write/file-tasks.ts";
import { MOST_FILE_ROWS } from "../write/row-removal.ts";

const FILES_AHEAD = 16;

/** By the task. A file that has lost no row is absent. Data is read only where there are equality deletes. */
export async function deletedPositions(
  run: PlannedScan,
  files: readonly PlannedFile[],
): Promise<Map<PlannedFile, RoaringBitmap>> {
  const found = new Map<PlannedFile, RoaringBitmap>();
  const find = async (file: PlannedFile): Promise<void> => {
    const rows = await countFileRows(run, file);
    if (rows > MOST_FILE_ROWS)
      throw unsupported(`a file with deletes may have at most ${MOST_FILE_ROWS} rows`, file.file);
    const bits = await (file.equalityDeletes?.length ? unreadBits : deletedBits)(run, file, rows);
    const positions = encodeRoaring(headOfBits(bits, rows));
    if (positions.cardinality > 0) found.set(file, positions);
  };
  const all = files.filter(hasDeletes);
  for await (const _ of prefetch(
    all,
    all.some(({ equalityDeletes }) => equalityDeletes?.length) ? 1 : FILES_AHEAD,
    find,
  ));
  return found;
}

/** The positions that a scan does not give. */
async function unreadBits(run: PlannedScan, file: PlannedFile, rows: number): Promise<Uint8Array> {
  const bits = new Uint8Array(Math.ceil(rows / 8)).fill(255);
  for await (const { batch } of run.read([POSITION], [[withPositions(file)]], {})) {
    const positionOf = positionReader(batch.columns[0]!);
    for (let row = 0; row < batch.rows; row++) bits[positionOf(row) >>> 3]! &= ~(1 << (positionOf(row) & 7));
  }
  return bits;
}
