// Files that belong to no table, opened to be read.
import { LakeError } from "../../base/lake-error.ts";
import { openParquetFiles } from "../../formats/parquet-folder/open-parquet.ts";
import { formatByName } from "../../rows/in/file-part.ts";
import { folderValue } from "../../rows/in/hive-folders.ts";
import type { InputOptions } from "../../rows/in/input-options.ts";
import type { FileInput } from "../../rows/in/part.ts";
import { isGlob } from "../../storage/find-files.ts";
import type { OpenContext } from "../../table/format.ts";
import { readInput } from "../read-input.ts";
import { OpenTable } from "../table.ts";
import { findDataFiles } from "./data-files.ts";

export { tableOfInput } from "./table-of-input.ts";

/** Parquet is scanned, with all its pruning. Anything else is read as a write's input is. */
export async function openFiles(
  location: string | URL,
  path: string,
  context: OpenContext,
  options: InputOptions,
): Promise<OpenTable | FileInput> {
  const notes: string[] = [];
  const files = await findDataFiles(context.store, path, options.format, (note) => notes.push(note));
  if (files.length === 0)
    throw new LakeError("not-found", isGlob(path) ? "no file matches this" : "there is no table or data file here", {
      file: path,
    });
  const isPlain = [options.format, options.sourceColumn, options.onReject].every((option) => option === undefined);
  if (!isPlain || files.some(({ file }) => formatByName(file) !== "parquet")) return readInput(location, options);
  for (const note of notes) context.warn(note);
  const listed = files.map(({ file, folders }) => ({
    file,
    folders: folders.map(folderValue).filter((value) => value !== undefined),
  }));
  return new OpenTable(path, await openParquetFiles(path, listed, context), context);
}
