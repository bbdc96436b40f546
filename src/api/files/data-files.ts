// The data files that a path, a folder or a glob stands for.
import { prefetch } from "../../base/prefetch.ts";
import { refuseFolderOfTable } from "../../formats/parquet-folder/enclosing-table.ts";
import { formatByName } from "../../rows/in/file-part.ts";
import type { InputFormat } from "../../rows/in/input-options.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { type FoundFile, findFiles, isGlob } from "../../storage/find-files.ts";
import { parentOf } from "../../storage/location.ts";

const FOLDERS_AHEAD = 8;

/** In a folder, only files that are named like data count, unless their `format` is given. */
export async function findDataFiles(
  store: CheckedStorage,
  path: string,
  format: InputFormat | undefined,
  warn: (message: string) => void,
): Promise<FoundFile[]> {
  const found = await findFiles(store, path);
  // A file that is named on purpose is read as it is, as by a scan.
  if (found[0]?.file === path) return found;
  const isData = ({ file }: FoundFile): boolean => {
    const named = formatByName(file);
    return isGlob(path) || (format === undefined ? named !== undefined : (named ?? format) === format);
  };
  const [files, others] = [found.filter(isData), found.filter((file) => !isData(file))];
  const tables = new Map<string, Promise<boolean>>();
  const onePerFolder = new Map(files.map(({ file }) => [parentOf(file), file])).values();
  for await (const _ of prefetch(onePerFolder, FOLDERS_AHEAD, (file) => refuseFolderOfTable(store, file, tables)));
  if (others.length > 0)
    warn(
      `passed over ${others[0]!.file}${others.length > 1 ? ` and ${others.length - 1} more files` : ""}, not being named like ${format ?? "data"}`,
    );
  return files;
}
