import { toHex } from "../../base/bytes.ts";
import { typeName } from "../../base/data-type.ts";
import { type Field, leafOf, walkFields } from "../../base/field.ts";
import { remember } from "../../base/remember.ts";
import type { BoundFilter } from "../../expr/parse-filter.ts";
import type { TableWriter } from "../format.ts";
import type { PlannedFile } from "../plannable.ts";
import { type PlannedScan, POSITION } from "../planned-scan.ts";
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

export function filesByPath(files: readonly PlannedFile[]): (paths: readonly string[]) => PlannedFile[] {
  const byPath = new Map<string, PlannedFile[]>();
  for (const file of files) remember(byPath, file.file, () => []).push(file);
  return (paths) => paths.flatMap((path) => byPath.get(path) ?? []);
}

export function describeFields(fields: readonly Field[]): string {
  const leaves = Array.from(walkFields(fields), leafOf);
  return JSON.stringify(leaves.map(({ key, name, nullable, type }) => [key, name, nullable, typeName(type)]));
}
