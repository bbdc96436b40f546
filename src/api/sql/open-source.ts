// Opening one input of a query. A table or Parquet is scanned, with all its pruning. Anything else is read as a write's input is.
import { platform } from "#platform";
import { hasCode, LakeError } from "../../base/lake-error.ts";
import { resourcesFor } from "../../engine/scheduler/resources.ts";
import { refuseFolderOfTable } from "../../formats/parquet-folder/enclosing-table.ts";
import { openParquetFiles } from "../../formats/parquet-folder/open-parquet.ts";
import { formatByName } from "../../rows/in/file-part.ts";
import { folderValue } from "../../rows/in/hive-folders.ts";
import { FileInput } from "../../rows/in/part.ts";
import { readInput } from "../../rows/in/read-input.ts";
import { isArrow, toInput, type WriteData } from "../../rows/in/to-input.ts";
import { DeferredStream } from "../../rows/out/deferred-stream.ts";
import { BatchStream } from "../../rows/out/row-stream.ts";
import type { RowsInput, TableInput } from "../../sql/plan/plan.ts";
import { CheckedStorage } from "../../storage/checked-storage.ts";
import { findFiles, isGlob } from "../../storage/find-files.ts";
import { parentOf } from "../../storage/location.ts";
import { resolveLocation } from "../../storage/open-storage.ts";
import { invalidArgument } from "../../table/scan-options.ts";
import { OpenTable } from "../../table/table.ts";
import { type OpenOptions, openTable } from "../open-table.ts";
import type { QueryOptions } from "./query-options.ts";

export async function openTableInput(
  location: string,
  name: string,
  more: OpenOptions,
  { storage, storageOptions, signal, onWarning }: QueryOptions,
): Promise<TableInput> {
  return {
    name,
    source: OpenTable.sourceOf(
      (await openTable(location, { ...more, storage, storageOptions, signal, onWarning })) as OpenTable,
    ),
  };
}

export async function openRows(given: unknown, name: string, options: QueryOptions): Promise<RowsInput> {
  const data = given instanceof DeferredStream ? await given.prepare() : given;
  if (data instanceof BatchStream) return { name, ...BatchStream.contents(data) };
  if (
    typeof data !== "object" ||
    data === null ||
    !(data instanceof FileInput || Symbol.iterator in data || Symbol.asyncIterator in data)
  )
    throw invalidArgument(
      `${name} is neither a table nor a location, nor rows: Arrow data, a scan, a query, readInput's result or an iterable of plain objects`,
    );
  const { signal, onWarning = platform.warn } = options;
  const request = { threads: (await resourcesFor(options)).threads, signal, onWarning };
  let first: ReturnType<typeof toInput> | undefined = toInput(data as WriteData);
  const fields = await first.describe([], request);
  const isLasting = Array.isArray(data) || data instanceof FileInput || isArrow(data);
  async function* batches(): ReturnType<RowsInput["batches"]> {
    if (!first && !isLasting)
      throw new LakeError("invalid-input", `the rows of ${name} can be read only once, and this query has run before`);
    const input = first ?? toInput(data as WriteData);
    first = undefined;
    yield* input.batches(fields, request);
  }
  return { name, fields, batches };
}

async function openFiles(location: string, name: string, options: QueryOptions): Promise<TableInput | RowsInput> {
  const { storage, path } = resolveLocation(location, options.storage, { properties: options.storageOptions });
  const store = new CheckedStorage(storage, options.signal);
  const found = await findFiles(store, path);
  const isData = (file: string): boolean => isGlob(path) || file === path || formatByName(file) !== undefined;
  const files = found.filter(({ file }) => isData(file));
  if (files.length === 0)
    throw new LakeError("not-found", isGlob(path) ? "no file matches this" : "there is no table or data file here", {
      file: path,
    });
  if (files.length < found.length)
    (options.onWarning ?? platform.warn)(
      `passed over ${found.find(({ file }) => !isData(file))!.file} and whatever else is not named like data`,
    );
  // A file that is named on purpose is read as it is, as by a scan.
  for (const file of new Map(
    files.filter(({ file }) => file !== path).map(({ file }) => [parentOf(file), file]),
  ).values())
    await refuseFolderOfTable(store, file);
  if (options.input?.format !== undefined || files.some(({ file }) => formatByName(file) !== "parquet"))
    return openRows(
      readInput(
        files.map(({ file }) => file),
        { ...options.input, storage },
      ),
      name,
      options,
    );
  const listed = files.map(({ file, folders }) => ({
    file,
    folders: folders.map(folderValue).filter((value) => value !== undefined),
  }));
  const context = { store, state: {}, warn: options.onWarning ?? platform.warn };
  return {
    name,
    source: OpenTable.sourceOf(new OpenTable(path, await openParquetFiles(path, listed, context), context)),
  };
}

/** `state` is what `read()` was given besides. */
export async function openLocation(
  location: string,
  name: string,
  state: OpenOptions,
  options: QueryOptions,
): Promise<TableInput | RowsInput> {
  const isPlain = Object.keys(state).length === 0;
  const format = location.endsWith(".metadata.json") ? undefined : (options.input?.format ?? formatByName(location));
  if (isPlain && (isGlob(location) || (format !== undefined && format !== "parquet")))
    return openFiles(location, name, options);
  try {
    return await openTableInput(location, name, state, options);
  } catch (error) {
    // A folder may hold text files. If it has none, what was wrong with it as a table is the better answer.
    if (!isPlain || !hasCode(error, "not-a-table") || !error.reason.includes("no Parquet files")) throw error;
    return openFiles(location, name, options).catch((other: unknown) =>
      Promise.reject(hasCode(other, "not-found") ? error : other),
    );
  }
}
