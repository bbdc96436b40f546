import { LakeError, messageOf, unlessMissing, unsupported } from "../base/lake-error.ts";
import { prefetch } from "../base/prefetch.ts";
import { LOG_FOLDER } from "../formats/delta/open-delta.ts";
import { FileWalker } from "../formats/iceberg/file-walker.ts";
import { valuesOfMark } from "../formats/iceberg/job-marks.ts";
import type { TableMetadata } from "../formats/iceberg/metadata.ts";
import { isAtState } from "../formats/iceberg/write/state-name.ts";
import { CheckedStorage } from "../storage/checked-storage.ts";
import { canonical, isInside, joinPath } from "../storage/location.ts";
import { unlessDenied } from "../storage/probe.ts";
import { ADOPTION_NOTICES, adoptionTest } from "../table/foreign/adopted-files.ts";
import { NO_MARK } from "../table/write/change.ts";
import { LOADED_FILES, LoadedFiles, ledgerFile } from "../table/write/loaded-files.ts";
import type { DropPlan } from "./backend.ts";

const REQUESTS_AHEAD = 16;

/** By default, dropping a table only makes its catalog forget it. */
export interface DropOptions {
  /** Also deletes the files that the table refers to, as far as they lie under its location. */
  purge?: boolean | undefined;
  /** Fails with `conflict` unless this is still the table's newest snapshot, or `none` if it has none. */
  ifState?: bigint | string | undefined;
  /** Changes nothing, and tells what would happen. */
  dryRun?: boolean | undefined;
}

/** What was dropped, and how to bring it back. */
export interface DropResult {
  readonly location: string;
  /** Unless the files were purged, `registerTable` brings the table back from this. */
  readonly metadataFile: string;
  /** Absent where the catalog deletes the files itself. */
  readonly filesDeleted: number | undefined;
}

/** The folder is never listed: a renamed table keeps it, so a new table of the old name may share it. */
async function referencedFiles(metadata: TableMetadata, store: CheckedStorage): Promise<Set<string>> {
  const files = new Set([metadata.file, ...metadata.previousFiles]);
  for await (const group of new FileWalker(store).files(metadata, metadata.snapshots.values()))
    for (const file of group) files.add(file);
  for (const id of new Set(valuesOfMark(metadata, LOADED_FILES))) {
    const ledger =
      id === NO_MARK ? undefined : await LoadedFiles.read(store, metadata.location, id).catch(unlessMissing);
    for (const part of ledger?.parts ?? []) files.add(ledgerFile(metadata.location, part.id));
  }
  return files;
}

export async function dropTable(
  { metadata, otherFiles = [], storage, remove }: DropPlan,
  { purge, dryRun, ifState }: DropOptions,
  warn: (message: string) => void,
): Promise<DropResult> {
  const { location, file: metadataFile } = metadata;
  if (ifState !== undefined && !isAtState(metadata, "main", String(ifState)))
    throw new LakeError("conflict", `the table is no longer at ${ifState}, so it is not dropped`, { file: location });
  if (purge && metadata.properties.get("gc.enabled")?.toLowerCase() === "false")
    throw unsupported(
      "the table has gc.enabled=false, so other tables may share its files; it is not purged",
      location,
    );
  if (!purge || !storage) {
    if (!dryRun) await remove();
    return { location, metadataFile, filesDeleted: purge ? undefined : 0 };
  }
  const store = new CheckedStorage(storage);
  // Either the mirror or its source would be left without its files.
  if (store.canList && (await unlessDenied(store.list(joinPath(location, LOG_FOLDER))))?.length)
    throw unsupported(
      "a Delta table shares this table's folder, so it is not purged; remove a mirror first, with `sync --drop`",
      location,
    );
  const files = [...new Set([...(await referencedFiles(metadata, store)), ...otherFiles])];
  const notices = await Promise.all(ADOPTION_NOTICES.map((path) => unlessDenied(store.find(joinPath(location, path)))));
  const isAdopted = adoptionTest((path) => Boolean(notices[ADOPTION_NOTICES.indexOf(path)]));
  const inside = files.filter(
    (file) => isInside(location, file) && !isAdopted(canonical(file).slice(joinPath(canonical(location), "").length)),
  );
  if (notices.some(Boolean)) warn("files that were added to the table as they were are kept");
  const outside = files.find((file) => !isInside(location, file));
  if (outside)
    warn(
      `files outside ${location} are kept: ${files.filter((file) => !isInside(location, file)).length}, such as ${outside}`,
    );
  if (!dryRun) {
    await remove();
    try {
      for await (const _ of prefetch(inside, REQUESTS_AHEAD, (file) => store.delete(file)));
    } catch (cause) {
      const reason = `the table was dropped, but some of its files remain (${messageOf(cause)})`;
      throw new LakeError("io", reason, { file: location, cause });
    }
  }
  return { location, metadataFile, filesDeleted: inside.length };
}
