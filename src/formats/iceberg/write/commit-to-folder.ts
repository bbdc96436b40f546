// Without a catalog, a commit is the creation of the next `vN.metadata.json`, as in Iceberg's Hadoop tables.

import { encodeUtf8 } from "../../../base/bytes.ts";
import { LakeError, messageOf, unsupported } from "../../../base/lake-error.ts";
import { own } from "../../../base/shape.ts";
import type { CheckedStorage } from "../../../storage/checked-storage.ts";
import { outlastSpark, putCommit, unknownOutcome } from "../../../storage/commit-file.ts";
import { baseName, isAbsolute, joinPath, parentOf, schemeOf, withoutTrailingSlash } from "../../../storage/location.ts";
import type { OpenContext } from "../../../table/format.ts";
import { conflict } from "../../../table/write/retry.ts";
import { listMetadata } from "../find-metadata.ts";
import { readMetadata, type TableMetadata } from "../metadata.ts";
import { findVersion, HINT, hasSuccessor, pathVersionOf } from "../path-version.ts";
import { normalise } from "../relocate.ts";
import type { Update } from "./apply-updates.ts";
import { nextMetadata } from "./next-metadata.ts";

/** One folder may have two names, through a link. */
async function isAlias({ file, location }: TableMetadata, store: CheckedStorage): Promise<boolean> {
  if (!store.isLocal || !isAbsolute(location) || (schemeOf(location) ?? "file") !== "file") return false;
  const [here, there] = await Promise.all([
    store.find(file),
    store.find(joinPath(location, `metadata/${baseName(file)}`)),
  ]);
  return here?.etag === there?.etag;
}

export async function hasMoved(base: TableMetadata, store: CheckedStorage): Promise<boolean> {
  return (
    normalise(withoutTrailingSlash(base.location)) !== normalise(parentOf(parentOf(base.file))) &&
    !(await isAlias(base, store))
  );
}

export async function checkFolder(base: TableMetadata, store: CheckedStorage): Promise<void> {
  const root = parentOf(parentOf(base.file));
  if (pathVersionOf(base.file) === undefined)
    throw unsupported(
      `this table belongs to a catalog, since its metadata is ${baseName(base.file)} and not vN.metadata.json; write through that catalog, or copy the table`,
      root,
    );
  if (await hasMoved(base, store))
    throw unsupported(
      `this table was copied or moved from ${base.location}, where its metadata still points; write to it there, or make it writable here with \`lakekit relocate\``,
      root,
    );
  // Refused as the commit would be, but before any file is written.
  if (!store.storage.putIfAbsent) await store.putIfAbsent(base.file, new Uint8Array());
}

/** The name of the highest version. */
async function highestIn(store: CheckedStorage, folder: string): Promise<string> {
  const entries = await (store.canList ? store.list(folder, "v") : listMetadata(store, folder));
  const numberOf = (name: string): number => pathVersionOf(name) ?? -1;
  return entries.reduce((highest, { name }) => (numberOf(name) > numberOf(highest) ? name : highest), "");
}

/**
 * A version's name is free again once it has been deleted, and a file made there belongs to no history. Gives the newest
 * version if the file is that one, or one that it still names as its forerunner.
 */
async function newestAfter(store: CheckedStorage, file: string): Promise<number> {
  const [folder, version] = [parentOf(file), pathVersionOf(file)!];
  const newest = await highestIn(store, folder);
  if (!(pathVersionOf(newest)! > version)) return version;
  const { previousFiles } = await readMetadata(store, joinPath(folder, newest));
  if (previousFiles.map(baseName).includes(baseName(file))) return pathVersionOf(newest)!;
  throw new LakeError("not-found", "the table has gone on so far that it no longer names this version", { file });
}

/** Some engines read no further than the hint, so a slow writer must not leave an old one behind. */
async function writeHint(store: CheckedStorage, folder: string, version: number): Promise<void> {
  // Hadoop's local file system refuses a file whose checksum, kept beside it, is stale.
  if (store.isLocal) await store.delete(joinPath(folder, `.${HINT}.crc`));
  for (let hinted = version - 1; hinted < version; ) {
    hinted = version;
    await store.writeAll(joinPath(folder, HINT), encodeUtf8(String(hinted)));
    const [isKept, isPassed] = await Promise.all([0, 1].map((step) => findVersion(store, folder, hinted + step)));
    if (isPassed || !isKept) version = pathVersionOf(await highestIn(store, folder)) ?? version;
  }
}

export async function commitToFolder(
  base: TableMetadata,
  updates: readonly Update[],
  { store, warn }: OpenContext,
): Promise<TableMetadata> {
  // A catalog's table that is being relocated goes on from its own number.
  const [folder, version] = [
    parentOf(base.file),
    (pathVersionOf(base.file) ?? (Number.parseInt(baseName(base.file), 10) || 0)) + 1,
  ];
  const { metadata, bytes, outdated } = await nextMetadata(base, updates, (_, suffix) =>
    joinPath(folder, `v${version}${suffix}`),
  );
  const { file } = metadata;
  const lost = conflict(`another commit took version ${version}`, file);
  if ((await hasSuccessor(store, folder, version - 1)) || !(base.isDraft || (await store.find(base.file)))) throw lost;
  const isOurs = await putCommit(store, file, bytes);
  const bySpark = [...base.snapshots.values()].findLast(({ summary }) => own(summary, "spark.app.id") !== undefined);
  if (isOurs) await outlastSpark(store, file, bytes, bySpark?.timestamp ?? 0);
  // An abort must not hide the outcome.
  const calm = store.uncancelled();
  const newest = await newestAfter(calm, file).catch((cause: unknown) => Promise.reject(unknownOutcome(file, cause)));
  if (!isOurs) throw lost;

  try {
    await writeHint(calm, folder, newest);
    for (const name of outdated.map(baseName))
      if (pathVersionOf(name)! < version - 1) await calm.delete(joinPath(folder, name));
  } catch (error) {
    warn(`the commit succeeded, but other engines may not see it until the next one: ${messageOf(error)}`);
  }
  return metadata;
}
