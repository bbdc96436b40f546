import {
  type CheckedStorage,
  combine,
  EQUAL,
  GREATER,
  LESS,
  LONG,
  openParquet,
  type PlannedFile,
  POSITION,
  predicatesOf,
  prefetch,
} from "../api/extension.ts";

const FOOTERS_AHEAD = 16;
const MOST_TASKS = 500;
/** A file is split only if it is this many times a unit's size. */
const LARGE = 1.5;

/** Tasks for runs of whole row groups. Each has all the file's deletes, and a filter on the position. */
async function splitFile(store: CheckedStorage, file: PlannedFile, unitBytes: number): Promise<PlannedFile[]> {
  if (file.size < unitBytes * LARGE || file.format !== "parquet" || file.refusal) return [file];
  const { rows, rowGroups } = await openParquet(store, file.file);
  const starts = [0];
  for (const { firstRow } of rowGroups)
    if (firstRow < rows && ((firstRow - starts.at(-1)!) / rows) * file.size >= unitBytes) starts.push(firstRow);
  if (starts.length === 1) return [file];
  const id = Math.max(-1, ...predicatesOf(file.filter).map((predicate) => ("id" in predicate ? predicate.id : -1))) + 1;
  const sequences = new Map(file.sequences).set(POSITION.key, { first: 0n, step: 1n, stored: false });
  return starts.map((start, at) => {
    const end = starts[at + 1] ?? rows;
    const test = { op: "compare", key: POSITION.key, type: LONG } as const;
    const range = [
      { ...test, id, accept: GREATER | EQUAL, value: BigInt(start) },
      { ...test, id: id + 1, accept: LESS, value: BigInt(end) },
    ];
    return {
      ...file,
      sequences,
      filter: combine("and", [...range, file.filter]),
      size: Math.ceil((file.size * (end - start)) / rows),
    };
  });
}

/** Groups tasks, in order, into units of about `unitBytes`. A file that `isFree` is not going to be read. */
export async function* cutUnits(
  store: CheckedStorage,
  planned: AsyncIterable<readonly PlannedFile[]>,
  unitBytes: number,
  isFree: (file: PlannedFile) => boolean = () => false,
): AsyncGenerator<PlannedFile[]> {
  let [unit, bytes] = [[] as PlannedFile[], 0];
  for await (const files of planned) {
    for await (const parts of prefetch(files, FOOTERS_AHEAD, async (file) =>
      isFree(file) ? [file] : splitFile(store, file, unitBytes),
    )) {
      for (const part of parts) {
        unit.push(part);
        bytes += isFree(part) ? 0 : part.size;
        if (bytes < unitBytes && unit.length < MOST_TASKS) continue;
        yield unit;
        [unit, bytes] = [[], 0];
      }
    }
  }
  if (unit.length > 0) yield unit;
}
