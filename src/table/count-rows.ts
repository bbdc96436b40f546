import { prefetch } from "../base/prefetch.ts";
import type { PlannedFile, PlannedFiles } from "./plannable.ts";
import type { PlannedScan } from "./planned-scan.ts";

const VECTORS_AHEAD = 16;

/** A file's live rows, if metadata proves them. Position and equality deletes may repeat or miss, so they prove nothing. */
export function isCertain({ filter, rowCount, positionDeletes, equalityDeletes }: PlannedFile): boolean {
  return (
    filter === true &&
    rowCount !== undefined &&
    !equalityDeletes?.length &&
    !(positionDeletes && "files" in positionDeletes)
  );
}

/** Calls `add` with the live rows of each file that pass the filter, perhaps in several parts, up to about `limit`. */
export async function countRows(
  run: PlannedScan,
  add: (file: PlannedFile, rows: number) => void,
  limit?: number | bigint,
  planned: PlannedFiles = run.plan([]),
): Promise<void> {
  // The recorded cardinality is believed only once the vector has been read and found to agree.
  const deletedIn = async ({ positionDeletes: deletes, rowCount }: PlannedFile): Promise<number> =>
    deletes && "vector" in deletes ? (await run.deletes.vectors.load(deletes.vector, rowCount)).cardinality : 0;

  async function* uncertain(): AsyncGenerator<PlannedFile[]> {
    for await (const files of planned) {
      const certain = files.filter(isCertain);
      for (const file of certain) add(file, file.rowCount!);
      const withVectors = certain.filter((file) => file.positionDeletes);
      let at = 0;
      for await (const deleted of prefetch(withVectors, VECTORS_AHEAD, deletedIn)) add(withVectors[at++]!, -deleted);
      yield files.filter((file) => !isCertain(file));
    }
  }
  for await (const { task, batch } of run.read([], uncertain(), { limit, unordered: true })) add(task, batch.rows);
}
