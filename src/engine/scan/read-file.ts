// Reading a single file on this thread: checkpoints, delete files and the schemas of bare files.

import type { Field } from "../../base/field.ts";
import { inFile } from "../../base/lake-error.ts";
import { GIB } from "../../base/limits.ts";
import type { Batch } from "../../columns/column.ts";
import { type ParquetFile, readFooter } from "../../files/parquet/footer.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { openFile } from "../../storage/open-file.ts";
import { emptyReport } from "./report.ts";
import { runScan, sizeWork } from "./run-scan.ts";
import type { FieldMatch, ScanTask } from "./task.ts";

export async function openParquet(store: CheckedStorage, file: string): Promise<ParquetFile> {
  try {
    const { status, read } = await openFile(store, file);
    const decoding = readFooter(status.size);
    let step = decoding.next();
    while (!step.done) step = decoding.next(await read(step.value.offset, step.value.length));
    return step.value;
  } catch (error) {
    throw inFile(error, file);
  }
}

export async function* readFile(
  store: CheckedStorage,
  { file, format }: Pick<ScanTask, "file" | "format">,
  fields: readonly Field[],
  match: FieldMatch,
): AsyncGenerator<Batch> {
  const report = emptyReport();
  const spec = { fields, references: [], match, batchRows: 16_384, ...sizeWork({ threads: 1, memory: GIB }) };
  const task = { file, format, size: 0, rowCount: undefined, constants: new Map(), filter: true };
  for await (const { batch } of runScan([[task]], { spec, store, threads: 1, report })) yield batch;
  // A local file is read by the executor itself, not through the store.
  if (store.isLocal) store.bytesRead += report.dataBytesRead;
}

export function readParquet(
  store: CheckedStorage,
  file: string,
  fields: readonly Field[],
  match: FieldMatch,
): AsyncGenerator<Batch> {
  return readFile(store, { file }, fields, match);
}
