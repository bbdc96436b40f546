import { hasMagic } from "../../base/bytes.ts";
import { LakeError, unsupported } from "../../base/lake-error.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import { prefetch } from "../../base/prefetch.ts";
import { type FolderValue, folderValue } from "../../rows/in/hive-folders.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { baseName, joinPath } from "../../storage/location.ts";
import type { FolderEntry } from "../../storage/storage.ts";
import type { OpenContext } from "../../table/format.ts";

const PARQUET_NAME = /\.(parquet|parq|pqt|pq)$/i;
/** Hive and Trino give their files no extension. */
const HIVE_NAME = /^\d{6,}_[^.]*$/;
const TABLE_MARKERS = /^(_delta_log|\.hoodie|_spark_metadata)$|\.metadata\.json(\.gz)?$|^snap-.*\.avro$/;
/** The `._` files that macOS leaves beside others hold no rows. */
const HIDDEN_PARQUET = /^(?!\._).*\.(parquet|parq|pqt|pq)(?!.*\.crc$)\b/i;
/** Reading these would give rows twice, or too early. */
const LEFTOVER_NAME = /(\.(tmp|temp|bak|old|orig|part|partial|crdownload|_COPYING_)|~)$/i;
const MAGIC_BYTES = 4;
export const FILES_AHEAD = 16;

export interface ListedFile {
  readonly file: string;
  /** From the `name=value` folders above it. */
  readonly folders: readonly FolderValue[];
}

/** A file with any other name, such as `a.parquet.gzip`, is known by its first bytes. */
async function isParquet(store: CheckedStorage, file: string): Promise<boolean> {
  const name = baseName(file);
  if (PARQUET_NAME.test(name) || HIVE_NAME.test(name)) return true;
  const head = (await store.findPart(file, { offset: 0, length: MAGIC_BYTES }))?.bytes ?? new Uint8Array();
  if (hasMagic(head, 0, "PAR1") || hasMagic(head, 0, "PARE")) return true;
  if (/\.parquet\.(gz|gzip|zst|bz2|xz|zip)$/i.test(name))
    throw unsupported("this Parquet file is compressed as a whole; decompress it, or move it out of the folder", file);
  return false;
}

/** The Parquet files under a folder, in order of their paths. As in Hadoop, names that start with `_` or `.` are hidden. */
export async function listParquet(
  { store, warn }: Pick<OpenContext, "store" | "warn">,
  root: string,
  rootEntries: readonly FolderEntry[],
  /** Whether the files of a table count as any others. */
  isForced = false,
): Promise<ListedFile[]> {
  const files: ListedFile[] = [];
  const passed: string[] = [];
  let seen = 0;
  const visit = async (
    folder: string,
    entries: readonly FolderEntry[],
    folders: ListedFile["folders"],
    depth: number,
  ): Promise<void> => {
    seen += entries.length;
    checkLimit("the nesting of folders", depth, LIMITS.folderDepth, root);
    checkLimit("the number of files and folders", seen, LIMITS.folderEntries, root);
    const marker = entries.find(({ name }) => TABLE_MARKERS.test(name));
    if (marker && !isForced) {
      // Read as plain files, a table would give its deleted and uncommitted rows too.
      const reason = `not a table that can be read: ${joinPath(folder, marker.name)} shows that it holds another table's files; name that table's own folder, or pass --table-format parquet to read the files as they are`;
      throw new LakeError("not-a-table", reason, { file: root });
    }
    for (const { name, folder: isFolder } of entries) {
      const path = joinPath(folder, name);
      const value = isFolder ? folderValue(name) : undefined;
      if (/^[._]/.test(name) && !value) {
        if (isFolder || HIDDEN_PARQUET.test(name)) passed.push(path);
      } else if (isFolder) await visit(path, await store.list(path), value ? [...folders, value] : folders, depth + 1);
      else files.push({ file: path, folders });
    }
  };
  await visit(root, rootEntries, [], 0);

  const found: ListedFile[] = [];
  for await (const [listed, isData] of prefetch(
    files,
    FILES_AHEAD,
    async (listed) => [listed, await isParquet(store, listed.file)] as const,
  )) {
    if (isData && LEFTOVER_NAME.test(listed.file)) passed.push(listed.file);
    else if (isData) found.push(listed);
  }
  if (passed.length > 0) {
    const more = passed.length > 1 ? ` and ${passed.length - 1} more` : "";
    warn(`passed over ${passed[0]}${more}: hidden names, backups and unfinished files are no part of a folder's rows`);
  }
  return found;
}
