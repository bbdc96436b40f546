// How many rows one commit added and removed. What a writer records of that cannot be used: it counts a file's earlier
// deletes again, and a rewritten file's unchanged rows.

import { STRING } from "../../base/data-type.ts";
import { resourcesFor } from "../../engine/scheduler/resources.ts";
import { textReader } from "../../files/text/text-reader.ts";
import { CheckedStorage } from "../../storage/checked-storage.ts";
import { countRows } from "../count-rows.ts";
import type { CommitFiles, Source } from "../format.ts";
import type { PlannedFile } from "../plannable.ts";
import { PlannedScan } from "../planned-scan.ts";
import type { StateName } from "../write/alteration.ts";
import { describeFile } from "../write/read-set.ts";
import { commitChanges } from "./commit-changes.ts";

export interface ChangeCounts {
  added: number;
  removed: number;
  /** Whether rows that were only moved to another file may be counted as both. */
  isNet: boolean;
}

function without(files: readonly PlannedFile[], others: readonly PlannedFile[]): PlannedFile[] {
  const described = new Set(others.map(describeFile));
  return files.filter((file) => !described.has(describeFile(file)));
}

async function byRows(run: PlannedScan, source: Source, commit: CommitFiles): Promise<ChangeCounts> {
  const { memory } = await resourcesFor({});
  const query = { all: source.snapshot.scope.fields, fields: [], filter: true, memory };
  const counts = { added: 0, removed: 0, isNet: false };
  for await (const { rows, columns } of commitChanges(run, commit, query)) {
    const typeOf = textReader(STRING, columns[0]!);
    for (let row = 0; row < rows; row++) counts[/^(insert|update_post)/.test(typeOf(row)) ? "added" : "removed"]++;
  }
  return counts;
}

/** Compares each file's live rows before and after. */
async function byFiles(run: PlannedScan, added: PlannedFile[], removed: PlannedFile[]): Promise<ChangeCounts> {
  const gains = new Map<string, number>();
  const gain = (sign: number) => (task: PlannedFile, rows: number) =>
    void gains.set(task.file, (gains.get(task.file) ?? 0) + sign * rows);
  await countRows(run, gain(1), undefined, [added]);
  await countRows(run, gain(-1), undefined, [removed]);
  const counts = { added: 0, removed: 0 };
  for (const rows of gains.values()) counts[rows > 0 ? "added" : "removed"] += Math.abs(rows);
  return { ...counts, isNet: counts.added > 0 && counts.removed > 0 };
}

/** For the commit after `from`. It reads the rows of at most `mostBytes` of files, and gives nothing if that will not do. */
export async function countChanges(
  source: Source,
  from: StateName | undefined,
  mostBytes: number,
  signal: AbortSignal,
): Promise<ChangeCounts | undefined> {
  const run = new PlannedScan(source, { filter: true, paths: [] }, { signal });
  try {
    for await (const commit of source.snapshot.commitsAfter!(from, new CheckedStorage(source.storage, signal))) {
      const [added, removed] = [without(commit.added, commit.removed), without(commit.removed, commit.added)];
      const changed = [...added, ...removed];
      const isSmall = changed.reduce((bytes, { size }) => bytes + size, 0) <= mostBytes;
      if (commit.changeFiles.length > 0 || (isSmall && added.length > 0 && removed.length > 0))
        return await byRows(run, source, commit);
      if (!isSmall && changed.some(({ equalityDeletes }) => equalityDeletes?.length)) return undefined;
      return await byFiles(run, added, removed);
    }
    return { added: 0, removed: 0, isNet: false };
  } finally {
    run.close();
  }
}
