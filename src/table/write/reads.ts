// A change to rows is right only for the rows that it was worked out from. It may go on a later state if every filter that
// it read with still passes the very same rows there. So commits take effect as if one at a time.

import { unlessMissing } from "../../base/lake-error.ts";
import { remember } from "../../base/remember.ts";
import type { BoundFilter } from "../../expr/parse-filter.ts";
import type { Snapshot, TableWriter } from "../format.ts";
import type { Plannable, PlannedFile, PlannedFiles } from "../plannable.ts";
import type { PlannedScan } from "../planned-scan.ts";
import type { FileChanges } from "./change.ts";
import { describeFile, filesByPath, type ReadSet, readSetOf } from "./read-set.ts";
import type { Transaction } from "./transaction.ts";

/** How a later state differs. With `appended` and `elsewhere` the reads still hold: no other commit has touched their rows. */
export type Difference = "appended" | "elsewhere" | "changed";

async function hasRows(run: PlannedScan, files: PlannedFiles): Promise<boolean> {
  for await (const { batch } of run.read([], files, { limit: 1 })) if (batch.rows > 0) return true;
  return false;
}

/** The files that `after` has besides, or nothing if it lacks one of `before` or has other deletes for it. */
function addedFiles(before: readonly PlannedFile[], after: readonly PlannedFile[]): PlannedFile[] | undefined {
  const unseen = new Map<string, PlannedFile[]>();
  for (const file of after) remember(unseen, describeFile(file), () => []).push(file);
  return before.every((file) => unseen.get(describeFile(file))?.pop()) ? [...unseen.values()].flat() : undefined;
}

/** What an operation has read of its table. */
export class Reads {
  readonly #transaction: Transaction;
  /** Each with its files, if those are known. */
  readonly #filters = new Map<BoundFilter, readonly PlannedFile[] | undefined>();
  /** The newest state on which they are known to hold. */
  #snapshot: Snapshot;

  constructor(transaction: Transaction, snapshot: Snapshot) {
    this.#transaction = transaction;
    this.#snapshot = snapshot;
  }

  readonly note = (where: BoundFilter): void => {
    if (!this.#filters.has(where)) this.#filters.set(where, undefined);
  };

  async plan(writer: TableWriter, where: BoundFilter): Promise<ReadSet> {
    const readSet = await readSetOf(this.#transaction, writer, where, this.#snapshot);
    this.#filters.set(where, readSet.files);
    return readSet;
  }

  /** After `changed` it is of no more use. */
  async moveTo(writer: TableWriter): Promise<Difference> {
    if (writer.snapshot === this.#snapshot) return "appended";
    // Looking at the new commits alone is quick whatever the table's size, which lets a commit fit between two appends.
    const appended = await writer.appendedSince(this.#snapshot, this.#transaction.context.store).catch(unlessMissing);
    const isApart = appended !== undefined && !(await this.#reaches(appended));
    if (!isApart && !(await this.#holdOn(writer))) return "changed";
    this.#snapshot = writer.snapshot;
    return isApart ? "appended" : "elsewhere";
  }

  async #reaches(files: Plannable): Promise<boolean> {
    for (const where of this.#filters.keys()) {
      const run = this.#transaction.scan(files, where);
      if (await hasRows(run, run.plan([])).finally(() => this.#transaction.endScan(run))) return true;
    }
    return false;
  }

  async #holdOn(writer: TableWriter): Promise<boolean> {
    const planned = new Map<BoundFilter, readonly PlannedFile[]>();
    for (const [where, known] of this.#filters) {
      // The earlier state may have expired.
      const before =
        known ?? (await readSetOf(this.#transaction, writer, where, this.#snapshot).catch(unlessMissing))?.files;
      const { run, files } = await readSetOf(this.#transaction, writer, where);
      const added = before && addedFiles(before, files);
      const holds = added !== undefined && !(await hasRows(run, [added]));
      this.#transaction.endScan(run);
      if (!holds) return false;
      planned.set(where, files);
    }
    for (const [where, files] of planned) this.#filters.set(where, files);
    return true;
  }

  /** After `elsewhere`: the same changes, with their files as the new state lists them. */
  replanned<Changes extends FileChanges>(changes: Changes): Changes {
    const finders = [...this.#filters.values()].map((files) => filesByPath(files!));
    const find = (path: string): PlannedFile[] => finders.map((one) => one([path])).find(({ length }) => length > 0)!;
    return {
      ...changes,
      removed: [...new Set(changes.removed.map(({ file }) => file))].flatMap(find),
      deletes: changes.deletes.map(({ file, positions }) => ({ file: find(file.file)[0]!, positions })),
    };
  }
}
