import { remember } from "../../base/remember.ts";
import { encodeRoaring } from "../../files/codecs/roaring-encoder.ts";
import type { CommitFiles } from "../format.ts";
import type { PlannedFile } from "../plannable.ts";
import { type PlannedScan, POSITION, withPositions } from "../planned-scan.ts";
import { countFileRows, headOfBits, positionReader, withoutPositions } from "../write/file-tasks.ts";
import { describeFile } from "../write/read-set.ts";
import { Bits } from "./bits.ts";

/** A bit for the position of each row that a scan of the file gives. */
export async function livePositions(run: PlannedScan, file: PlannedFile): Promise<Uint8Array> {
  const live = new Bits();
  for await (const { batch } of run.read([POSITION], [[withPositions(file)]], {})) {
    const positionOf = positionReader(batch.columns[0]!);
    for (let row = 0; row < batch.rows; row++) live.add(positionOf(row));
  }
  return live.bytes;
}

/** A task for the rows whose positions are in `wanted` and not in `other`, if there are any. */
export function onlyPositions(
  file: PlannedFile,
  rows: number,
  wanted: Uint8Array,
  other: Uint8Array = new Uint8Array(),
): PlannedFile[] {
  const skipped = headOfBits(
    new Uint8Array(Math.ceil(rows / 8)).map((_, at) => ~(wanted[at] ?? 0) | (other[at] ?? 0)),
    rows,
  );
  const positions = encodeRoaring(skipped);
  return positions.cardinality === rows ? [] : [{ ...withoutPositions(file, positions), equalityDeletes: undefined }];
}

/** Tasks for exactly the rows that a commit took out of files, and for those that it put in. */
export async function changedTasks(
  run: PlannedScan,
  { added, removed }: CommitFiles,
): Promise<[deleted: PlannedFile[], inserted: PlannedFile[]]> {
  const unpaired = new Map<string, PlannedFile[]>();
  for (const file of removed) remember(unpaired, file.file, () => []).push(file);
  const [deleted, inserted]: [PlannedFile[], PlannedFile[]] = [[], []];
  for (const after of added) {
    const before = unpaired.get(after.file)?.pop();
    if (!before) inserted.push(after);
    if (!before || describeFile(before) === describeFile(after)) continue;
    const [was, is, rows] = [
      await livePositions(run, before),
      await livePositions(run, after),
      await countFileRows(run, after),
    ];
    deleted.push(...onlyPositions(before, rows, was, is));
    inserted.push(...onlyPositions(after, rows, is, was));
  }
  return [[...unpaired.values(), deleted].flat(), inserted];
}
