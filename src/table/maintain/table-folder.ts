import { LakeError, unsupported } from "../../base/lake-error.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import { prefetch } from "../../base/prefetch.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { baseName, joinPath, parentOf } from "../../storage/location.ts";
import type { FolderEntry } from "../../storage/storage.ts";
import type { TableFormat } from "../format.ts";

const LISTINGS_AHEAD = 16;
/** What a table's writers leave behind. Anything else was put there by someone, and stays. */
export const TABLE_FILE = /^[^._].*\.(parquet|orc|avro|puffin|stats|bin|metadata\.json(\.gz)?)$|^\.[0-9a-f-]{36}\.tmp$/;

export interface FolderFile extends FolderEntry {
  /** From the table's folder. */
  readonly path: string;
}

/** The format of the table that a file is the metadata of, and that table's folder. */
function ownerOf(path: string): [TableFormat, string] | undefined {
  const [folder, name] = [parentOf(path), baseName(path)];
  if (baseName(folder) === "_delta_log" && /^\d{20}\./.test(name)) return ["delta", parentOf(folder)];
  if (baseName(folder) === "metadata" && /^[^.].*\.metadata\.json(\.gz)?$/.test(name))
    return ["iceberg", parentOf(folder)];
  return undefined;
}

/** The files under a folder, the nearest first, in the folders that it `enters`. Links are not followed. */
export async function* walkFolder(
  store: CheckedStorage,
  root: string,
  enters: (name: string) => boolean = () => true,
): AsyncGenerator<FolderFile> {
  const list = async (prefix: string): Promise<FolderFile[]> =>
    (await store.list(prefix ? joinPath(root, prefix.slice(0, -1)) : root)).map((entry) => ({
      ...entry,
      path: prefix + entry.name,
    }));
  for (let [level, depth] = [[""], 0]; level.length > 0; depth++) {
    checkLimit("the depth of the table's folders", depth, LIMITS.folderDepth, root);
    const listings = prefetch(level, LISTINGS_AHEAD, list);
    level = [];
    for await (const entries of listings) {
      for (const entry of entries) {
        if (entry.link) continue;
        if (!entry.folder) yield entry;
        else if (enters(entry.name)) level.push(`${entry.path}/`);
      }
    }
  }
}

/** Every file under a table's folder, which must hold no other table, and whether both formats have metadata there. */
export async function listTableFolder(
  store: CheckedStorage,
  root: string,
): Promise<{ files: FolderFile[]; hasBoth: boolean }> {
  if (parentOf(root) === root)
    throw new LakeError("unsupported", "a table at the root of a file system is not maintained", { file: root });
  const [files, formats]: [FolderFile[], Set<TableFormat>] = [[], new Set()];
  for await (const file of walkFolder(store, root)) {
    const [format, folder = "."] = ownerOf(file.path) ?? [];
    if (folder !== ".")
      throw unsupported(
        "another table lies inside this one's folder, so no file is deleted; move it out first",
        joinPath(root, folder),
      );
    if (format) formats.add(format);
    files.push(file);
  }
  return { files, hasBoth: formats.size > 1 };
}
