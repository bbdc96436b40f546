// Without a catalog, a commit is the creation of the next `vN.metadata.json`, as in Iceberg's Hadoop tables.

import { platform } from "#platform";
import { encodeUtf8 } from "../../../base/bytes.ts";
import { stringifyJson } from "../../../base/json.ts";
import { LakeError, messageOf, unsupported } from "../../../base/lake-error.ts";
import { remember } from "../../../base/remember.ts";
import { asObjects, asStrings, type Properties } from "../../../base/shape.ts";
import type { CheckedStorage } from "../../../storage/checked-storage.ts";
import { putCommit, unknownOutcome } from "../../../storage/commit-file.ts";
import { baseName, isAbsolute, joinPath, parentOf, schemeOf, withoutTrailingSlash } from "../../../storage/location.ts";
import type { OpenContext } from "../../../table/format.ts";
import { conflict } from "../../../table/write/retry.ts";
import { listMetadata } from "../find-metadata.ts";
import { parseMetadata, readMetadata, type TableMetadata } from "../metadata.ts";
import { findVersion, HINT, hasSuccessor, pathVersionOf } from "../path-version.ts";
import { normalise } from "../relocate.ts";
import { type Update, updatedJson } from "./apply-updates.ts";
import { choiceProperty, numberProperty } from "./table-properties.ts";

const GZIP_LEVEL = 6;

/** One folder may have two names, through a link. */
async function isAlias({ file, location }: TableMetadata, store: CheckedStorage): Promise<boolean> {
  if (!store.isLocal || !isAbsolute(location) || (schemeOf(location) ?? "file") !== "file") return false;
  const [here, there] = await Promise.all([
    store.find(file),
    store.find(joinPath(location, `metadata/${baseName(file)}`)),
  ]);
  return here?.etag === there?.etag;
}

export async function checkFolder(base: TableMetadata, store: CheckedStorage): Promise<void> {
  const root = parentOf(parentOf(base.file));
  if (pathVersionOf(base.file) === undefined)
    throw unsupported(
      `this table belongs to a catalog, since its metadata is ${baseName(base.file)} and not vN.metadata.json; write through that catalog, or copy the table`,
      root,
    );
  if (normalise(withoutTrailingSlash(base.location)) !== normalise(root) && !(await isAlias(base, store)))
    throw unsupported(
      `this table was copied or moved from ${base.location}, where its metadata still points; write to it there, or make a new table of it with \`lakekit copy\``,
      root,
    );
  // Refused as the commit would be, but before any file is written.
  if (!store.storage.putIfAbsent) await store.putIfAbsent(base.file, new Uint8Array());
}

/** Most of a long history is the same in each commit, so it is turned into text once. */
const texts = new WeakMap<Properties, string>();

function metadataText({ snapshots = [], "snapshot-log": log = [], ...rest }: Properties): string {
  const listText = (items: unknown): string =>
    (items as Properties[]).map((item) => remember(texts, item, () => stringifyJson(item))).join();
  return `${stringifyJson(rest).slice(0, -1)},"snapshots":[${listText(snapshots)}],"snapshot-log":[${listText(log)}]}\n`;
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
  const [folder, version] = [parentOf(base.file), pathVersionOf(base.file)! + 1];
  const updated = updatedJson(base, updates);
  const properties = asStrings(updated.properties, "the table's properties");
  const isGzipped = choiceProperty(properties, "write.metadata.compression-codec") === "gzip";
  const file = joinPath(folder, `v${version}${isGzipped ? ".gz" : ""}.metadata.json`);
  const before = { "timestamp-ms": base.json["last-updated-ms"], "metadata-file": base.file };
  const log = base.isDraft ? [] : [...asObjects(updated["metadata-log"] ?? [], "the metadata-log"), before];
  const dropped = log.splice(
    0,
    log.length - Math.max(1, numberProperty(properties, "write.metadata.previous-versions-max")),
  );
  const times = [before, (updated["snapshot-log"] as Properties[] | undefined)?.at(-1)].map((entry) =>
    Number(entry?.["timestamp-ms"] ?? 0),
  );
  const json = { ...updated, "last-updated-ms": Math.max(Date.now(), ...times), "metadata-log": log };
  const metadata = parseMetadata(json, file);
  const text = encodeUtf8(metadataText(json));
  const bytes = isGzipped ? (await platform.loadCodecs()).gzip(text, GZIP_LEVEL) : text;
  const deletesOld = choiceProperty(properties, "write.metadata.delete-after-commit.enabled") === "true";

  const lost = conflict(`another commit took version ${version}`, file);
  if ((await hasSuccessor(store, folder, version - 1)) || !(base.isDraft || (await store.find(base.file)))) throw lost;
  const isOurs = await putCommit(store, file, bytes);
  // An abort must not hide the outcome.
  const calm = store.uncancelled();
  const newest = await newestAfter(calm, file).catch((cause: unknown) => Promise.reject(unknownOutcome(file, cause)));
  if (!isOurs) throw lost;

  try {
    await writeHint(calm, folder, newest);
    for (const name of deletesOld ? dropped.map((entry) => baseName(String(entry["metadata-file"]))) : [])
      if (pathVersionOf(name)! < version - 1) await calm.delete(joinPath(folder, name));
  } catch (error) {
    warn(`the commit succeeded, but other engines may not see it until the next one: ${messageOf(error)}`);
  }
  return metadata;
}
