// The simplest planner: Parquet files with no table format over them.
import { leafOf, pathName, walkFields } from "../../base/field.ts";
import { LakeError } from "../../base/lake-error.ts";
import { constantStats, prune } from "../../expr/prune.ts";
import type { FolderEntry } from "../../storage/storage.ts";
import type { OpenContext, Snapshot } from "../../table/format.ts";
import type { PlannedFile } from "../../table/plannable.ts";
import { folderSchema } from "./folder-schema.ts";
import { type ListedFile, listParquet } from "./list-parquet.ts";

/** Opens one file, or a folder if `entries` lists it. Every footer is read, so that no column goes unseen. */
export async function openBareParquet(
  location: string,
  entries: readonly FolderEntry[] | undefined,
  { store, warn }: OpenContext,
  isForced = false,
): Promise<Snapshot> {
  const listed = entries
    ? await listParquet({ store, warn }, location, entries, isForced)
    : [{ file: location, folders: [] }];
  if (listed.length === 0) {
    throw new LakeError(
      "not-a-table",
      "not a table: it has no _delta_log, no Iceberg metadata folder and no Parquet files",
      { file: location },
    );
  }
  const refresh: Snapshot["refresh"] = async (context) =>
    openBareParquet(location, entries && (await context.store.list(location)), context, isForced);
  return { ...(await openParquetFiles(location, listed, { store, warn })), refresh };
}

/** These files, however they were found. */
export async function openParquetFiles(
  location: string,
  listed: readonly ListedFile[],
  { store, warn }: Pick<OpenContext, "store" | "warn">,
): Promise<Snapshot> {
  const { fields, partitionFields, isCaseExact, files } = await folderSchema(store, location, listed);
  for (const path of walkFields(fields)) {
    const { type, durationIn } = leafOf(path);
    if (durationIn && type.kind !== "unreadable")
      warn(`${location}: column ${pathName(path)} is a duration, and is read as it is stored, in ${durationIn}`);
  }

  return {
    format: "parquet",
    scope: { fields, hidden: [] },
    match: { by: "name", exactly: isCaseExact },
    features: [],
    partitionBy: partitionFields.map((column) => pathName([column])),
    properties: new Map(),
    async *plan({ filter: whole, report }) {
      const planned = files.flatMap((file): PlannedFile[] => {
        const { constants } = file;
        const filter = prune(whole, (key) => (constants.has(key) ? constantStats(constants.get(key)!) : undefined));
        return filter === false ? [] : [{ ...file, filter }];
      });
      report.files += files.length;
      report.filesSkippedByPartition += files.length - planned.length;
      yield planned;
    },
    history: undefined,
    refresh: (context) => openParquetFiles(location, listed, context),
  };
}
