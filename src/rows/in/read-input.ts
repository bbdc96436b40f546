import { LakeError } from "../../base/lake-error.ts";
import { filePart } from "./file-part.ts";
import { folderPart } from "./folder-part.ts";
import { folderColumns, folderValue } from "./hive-folders.ts";
import { inputFile } from "./input-file.ts";
import { checkInputOptions, type InputOptions, type InputSource } from "./input-options.ts";
import { FileInput } from "./part.ts";

/**
 * The rows of Parquet, Arrow IPC, CSV or JSON Lines files, for a method that writes. Nothing is read before that.
 *
 * @example
 * await table.append(readInput("orders.csv"));
 */
export function readInput(sources: InputSource | readonly InputSource[], given: InputOptions = {}): FileInput {
  const options = { ...given };
  checkInputOptions(options);
  const files = (Array.isArray(sources) ? sources : [sources]).map((source) => inputFile(source, options));
  if (files.length === 0) throw new LakeError("invalid-argument", "at least one input file is needed");
  const columns = options.ignoreFolders
    ? []
    : folderColumns(files.map(({ folders }) => folders.map(folderValue).filter((value) => value !== undefined)));
  return new FileInput(async function* ({ signal }) {
    for (const [at, file] of files.entries())
      yield folderPart(await filePart(file, options, signal), file.name, columns, at);
  });
}
