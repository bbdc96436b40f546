// A change to rows is right only for the files and deletes that it was worked out from. If another commit touches
// those, or adds a file that may match, the change is worked out again, so commits take effect as if one at a time.

import { toHex } from "../../base/bytes.ts";
import { typeName } from "../../base/data-type.ts";
import { type Field, leafOf, walkFields } from "../../base/field.ts";
import type { WrittenFile } from "../../engine/write/data-layout.ts";
import type { Staging } from "../../engine/write/staging.ts";
import type { BoundFilter } from "../../expr/parse-filter.ts";
import type { RoaringBitmap } from "../../files/codecs/roaring.ts";
import type { TableWriter } from "../format.ts";
import type { PlannedFile } from "../plannable.ts";
import { type PlannedScan, POSITION } from "../planned-scan.ts";
import type { Proposal } from "./commit-loop.ts";
import type { Transaction } from "./transaction.ts";

/** The files that may hold rows that pass a filter. */
export interface ReadSet {
  readonly transaction: Transaction;
  readonly writer: TableWriter;
  readonly run: PlannedScan;
  readonly files: readonly PlannedFile[];
  /** What a rewritten row holds: the table's fields, and then hidden ones, such as its lineage. */
  readonly fields: readonly Field[];
}

export interface RowChanges {
  readonly added: readonly WrittenFile[];
  /** By data file: all its deleted positions, or that the file itself goes. */
  readonly deleted: ReadonlyMap<string, RoaringBitmap | "file">;
  readonly rows: NonNullable<Proposal["rows"]>;
}

export async function readSetOf(
  transaction: Transaction,
  writer: TableWriter,
  where: BoundFilter,
  snapshot = writer.snapshot,
): Promise<ReadSet> {
  const run = transaction.scan(snapshot, where);
  const { fields } = writer.layout(true);
  const groups: (readonly PlannedFile[])[] = [];
  for await (const group of run.plan([...fields, POSITION])) groups.push(group);
  return { transaction, writer, run, files: groups.flat(), fields };
}

/** Equal exactly for one file with the same deletes. */
export function describeFile({ file, positionDeletes: deletes, equalityDeletes = [] }: PlannedFile): string {
  const vector = deletes && "vector" in deletes ? deletes.vector : undefined;
  const files = [
    ...(deletes && "files" in deletes ? deletes.files : []),
    ...equalityDeletes.flatMap(({ set, rank }) => set.files.slice(rank)),
  ];
  const place = vector && ("inline" in vector ? toHex(vector.inline) : [vector.file, vector.offset]);
  return JSON.stringify([file, place, files.map((deleteFile) => deleteFile.file).sort()]);
}

export function hasSameFiles(left: ReadSet, right: ReadSet): boolean {
  if (left.files.length !== right.files.length) return false;
  const [before, after] = [left, right].map(({ files }) => files.map(describeFile).sort());
  return before!.every((text, at) => text === after![at]);
}

export function describeFields(fields: readonly Field[]): string {
  const leaves = Array.from(walkFields(fields), leafOf);
  return JSON.stringify(leaves.map(({ key, name, nullable, type }) => [key, name, nullable, typeName(type)]));
}

/** Does the work again only for a read set that differs from the last. */
export function reusable(
  transaction: Transaction,
  work: (readSet: ReadSet, staging: Staging) => Promise<RowChanges>,
): (readSet: ReadSet) => Promise<Proposal> {
  let last: { readSet: ReadSet; staging: Staging; changes: RowChanges } | undefined;
  const rulesOf = ({ fields, writer }: ReadSet): string =>
    `${writer.isCopyOnWrite(transaction.operation)} ${describeFields(fields)}`;
  return async (readSet) => {
    if (!last || rulesOf(last.readSet) !== rulesOf(readSet) || !hasSameFiles(last.readSet, readSet)) {
      await last?.staging.discard();
      last = undefined;
      const staging = transaction.staging.part();
      last = { readSet, staging, changes: await staging.unlessFailing(() => work(readSet, staging)) };
    }
    const { added, deleted, rows } = last.changes;
    const files = readSet.files.filter(({ file }) => deleted.has(file));
    // A file that a table lists twice still has one set of deletes.
    const deletes = [...new Map(files.map((file) => [file.file, file])).values()].flatMap((file) => {
      const positions = deleted.get(file.file)!;
      return positions === "file" ? [] : [{ file, positions }];
    });
    return {
      writer: readSet.writer,
      added,
      removed: files.filter(({ file }) => deleted.get(file) === "file"),
      deletes,
      rows,
    };
  };
}
