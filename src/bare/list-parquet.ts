import { LakeError } from "../core/lake-error.ts";
import { checkLimit, LIMITS } from "../core/limits.ts";
import { decodePercent, joinPath } from "../storage/location.ts";
import type { FolderEntry } from "../storage/storage.ts";
import type { Store } from "../storage/store.ts";

const PARQUET_NAME = /\.(parquet|parq|pqt|pq)$/i;
/** Hive and Trino give their files no extension. */
const HIVE_NAME = /^\d{6,}_[^.]*$/;
const TABLE_MARKERS = /^(_delta_log|\.hoodie|_spark_metadata)$|\.metadata\.json(\.gz)?$|^snap-.*\.avro$/;
const HIVE_NULL = "__HIVE_DEFAULT_PARTITION__";

export interface ListedFile {
  readonly file: string;
  /** From the `name=value` folders above it. */
  readonly partition: ReadonlyMap<string, string | null>;
}

/** The Parquet files under a folder, in order of their paths. As in Hadoop, names that start with `_` or `.` are hidden. */
export async function listParquet(
  store: Store,
  root: string,
  rootEntries: readonly FolderEntry[],
  /** Whether the files of a table count as any others. */
  isForced = false,
): Promise<ListedFile[]> {
  const files: ListedFile[] = [];
  let seen = 0;
  const visit = async (
    folder: string,
    entries: readonly FolderEntry[],
    partition: ListedFile["partition"],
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
      const [, key, value] = (isFolder && /^([^=]+)=(.*)$/s.exec(name)) || [];
      if (/^[._]/.test(name) && key === undefined) continue;
      if (isFolder) {
        const inner =
          key === undefined
            ? partition
            : new Map(partition).set(decodePercent(key), value === HIVE_NULL ? null : decodePercent(value!));
        await visit(path, await store.list(path), inner, depth + 1);
      } else if (PARQUET_NAME.test(name) || HIVE_NAME.test(name)) {
        files.push({ file: path, partition });
      }
    }
  };
  await visit(root, rootEntries, new Map(), 0);
  return files;
}
