// Which files a mirror lacks, has in vain, or has with other deletes. After appends alone, only the new commits are read.

import { isNested } from "../../base/data-type.ts";
import type { Field, FieldPath } from "../../base/field.ts";
import { isSingular, leafOf, pathName, walkFields } from "../../base/field.ts";
import { unlessMissing, unsupported } from "../../base/lake-error.ts";
import { prefetch } from "../../base/prefetch.ts";
import { openParquet } from "../../engine/scan/read-file.ts";
import { EVERY_ROW } from "../../expr/parse-filter.ts";
import type { RoaringBitmap } from "../../files/codecs/roaring.ts";
import { canonical } from "../../storage/location.ts";
import type { Snapshot, TableWriter } from "../format.ts";
import { hasDeletes } from "../maintain/pack-files.ts";
import type { Plannable, PlannedFile } from "../plannable.ts";
import type { PlannedScan } from "../planned-scan.ts";
import type { RowDeletes } from "../write/change.ts";
import { describeFile } from "../write/read-set.ts";
import type { Transaction } from "../write/transaction.ts";
import { deletedPositions } from "./deleted-positions.ts";
import type { ArrivingFile, Direction } from "./direction.ts";
import { cannotExpress, sourceAt, stateOf } from "./direction.ts";

const FOOTERS_AHEAD = 16;

export interface FileDifference {
  readonly arriving: readonly ArrivingFile[];
  /** These are the mirror's own tasks. */
  readonly removed: readonly PlannedFile[];
  readonly deletes: readonly RowDeletes[];
}

export interface Sides {
  readonly transaction: Transaction;
  readonly direction: Direction;
  readonly source: Snapshot;
  readonly mirror: Snapshot;
}

/** The columns that have one value in each row, and so may have statistics. */
export function measuredPaths(fields: readonly Field[]): FieldPath[] {
  return [...walkFields(fields)].filter((path) => isSingular(path) && !isNested(leafOf(path).type));
}

/** By location. */
export async function filesOf(run: PlannedScan, bounded?: readonly number[]): Promise<Map<string, PlannedFile>> {
  const files = new Map<string, PlannedFile>();
  for await (const group of run.plan([], { bounded }))
    for (const file of group) {
      const key = canonical(file.file);
      if (files.has(key))
        throw unsupported("the table lists this file twice, and a mirror cannot; compact the table", file.file);
      files.set(key, file);
    }
  return files;
}

async function arrivals(
  { transaction, direction, source }: Sides,
  files: readonly PlannedFile[],
  deleted: ReadonlyMap<PlannedFile, RoaringBitmap>,
): Promise<ArrivingFile[]> {
  const paths = measuredPaths(source.scope.fields);
  const arrive = async (task: PlannedFile): Promise<ArrivingFile> => {
    if (task.refusal) throw unsupported(task.refusal, task.file);
    if (task.format !== "parquet")
      throw cannotExpress(direction.format, `this data file is in ${task.format}`, task.file);
    const isRead = task.rowCount === undefined || direction.isDoubtful(source, task, paths);
    const footer = isRead ? await openParquet(transaction.context.store, task.file) : undefined;
    return { task, rows: task.rowCount ?? footer!.rows, deleted: deleted.get(task), footer };
  };
  const arriving: ArrivingFile[] = [];
  for await (const file of prefetch(files, FOOTERS_AHEAD, arrive))
    if (file.deleted?.cardinality !== file.rows) arriving.push(file);
  return arriving;
}

/** A file need not hold a column that its partition gives, so where the mirror has no such partition, the footer must show it. */
export async function withPartitionFooters(
  { transaction, source }: Sides,
  writer: TableWriter,
  files: readonly ArrivingFile[],
): Promise<ArrivingFile[]> {
  const names = writer.layout(false).partitionBy.map((column) => pathName(column.source));
  const others = measuredPaths(source.scope.fields).flatMap((path) =>
    names.includes(pathName(path)) ? [] : leafOf(path).key,
  );
  const complete = async (file: ArrivingFile): Promise<ArrivingFile> =>
    file.footer || !others.some((key) => file.task.constants.has(key))
      ? file
      : { ...file, footer: await openParquet(transaction.context.store, file.task.file) };
  const all: ArrivingFile[] = [];
  for await (const file of prefetch(files, FOOTERS_AHEAD, complete)) all.push(file);
  return all;
}

/** `shown` is the source's state that the mirror has. Without it, all the mirror's files are replaced. */
export async function fileDifference(
  sides: Sides,
  shown?: { readonly state: bigint | undefined },
): Promise<FileDifference> {
  const { transaction, direction, source, mirror } = sides;
  if (shown && shown.state === stateOf(source)) return { arriving: [], removed: [], deletes: [] };
  const scan = (snapshot: Plannable): PlannedScan => transaction.scan(snapshot, EVERY_ROW);
  const appended = shown && (await direction.appendedAfter(source, shown.state, transaction.context.store));
  const run = scan(appended ?? source);
  const now = await filesOf(
    run,
    measuredPaths(source.scope.fields).map((path) => leafOf(path).key),
  );
  const held = appended ? new Map<string, PlannedFile>() : await filesOf(scan(mirror));
  const earlier =
    appended || shown?.state === undefined ? undefined : await sourceAt(source, shown.state, transaction.context);
  const before = earlier && (await filesOf(scan(earlier)).catch(unlessMissing));

  const isKept = ([key, file]: [string, PlannedFile]): boolean => {
    if (before) return before.has(key) && describeFile(before.get(key)!) === describeFile(file);
    return shown !== undefined && held.has(key) && !hasDeletes(file) && !hasDeletes(held.get(key)!);
  };
  const changed = [...now].filter((entry) => !isKept(entry));
  const deleted = await deletedPositions(
    run,
    changed.map(([, file]) => file),
  );
  const removed = [...held].flatMap(([key, file]) => (now.has(key) ? [] : [file]));
  const [fresh, deletes]: [PlannedFile[], RowDeletes[]] = [[], []];
  for (const [key, file] of changed) {
    const [own, positions] = [held.get(key), deleted.get(file)];
    if (shown && own && positions && positions.cardinality !== own.rowCount) deletes.push({ file: own, positions });
    else {
      if (own) removed.push(own);
      fresh.push(file);
    }
  }
  return { arriving: await arrivals(sides, fresh, deleted), removed, deletes };
}
