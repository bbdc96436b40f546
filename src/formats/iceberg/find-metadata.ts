// Without a catalog, which metadata file is the current one.
//
// A `vN.metadata.json` is committed by being created, so the folder tells. A catalog writes `00007-UUID.metadata.json`
// first and commits it afterwards, or never, so of those only the catalog can tell.

import { stringifyJson } from "../../base/json.ts";
import { hasCode, LakeError, unsupported } from "../../base/lake-error.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { baseName, joinPath, parentOf } from "../../storage/location.ts";
import { probeNames, probeVersions, unlessDenied } from "../../storage/probe.ts";
import type { FolderEntry } from "../../storage/storage.ts";
import type { OpenContext } from "../../table/format.ts";
import { readMetadata, type TableMetadata } from "./metadata.ts";
import { HINT } from "./path-version.ts";

const SUFFIX = /(\.gz)?\.metadata\.json(\.gz)?$/;
const VERSION = /^v?(\d{1,15})(-.*)?$/;
const PATH_STEM = /^v?\d{1,15}$/;

const SPELLINGS = [".metadata.json", ".gz.metadata.json", ".metadata.json.gz"];
/** From this version on, a metadata folder takes several pages to list. */
const LONG_HISTORY = 300;
/** A catalog's first thousand files sort before this, and all but a 256th of the manifests after it. */
const AFTER_CATALOG_FILES = "01";

/** The hint's entry may carry its text. */
type MetadataEntry = FolderEntry & { readonly text?: string };

const stemOf = (name: string): string => name.replace(SUFFIX, "");

export function isMetadataFile(name: string): boolean {
  return SUFFIX.test(name) && !baseName(name).startsWith(".");
}

function versionOf(name: string): number | undefined {
  const digits = VERSION.exec(stemOf(name))?.[1];
  return digits === undefined ? undefined : Number(digits);
}

const isPathFile = (name: string): boolean => PATH_STEM.test(stemOf(name));
const isCatalogFile = (name: string): boolean =>
  isMetadataFile(name) && versionOf(name) !== undefined && !isPathFile(name);

/** Those with the highest number, or all if none has one. */
function highestOf(names: readonly string[]): string[] {
  const highest = names.reduce((top, name) => Math.max(top, versionOf(name) ?? -1), -1);
  return names.filter((name) => (versionOf(name) ?? -1) === highest);
}

/** The one of several files that descends from all the others. */
async function chooseAmong(names: readonly string[], folder: string, store: CheckedStorage): Promise<string> {
  if (names.length === 1) return names[0]!;
  for (const name of names) {
    const ancestors = new Set((await readMetadata(store, joinPath(folder, name))).previousFiles.map(baseName));
    if (names.every((other) => other === name || ancestors.has(other))) return name;
  }
  const reason = `cannot tell which of ${names.join(" and ")} is current, as none descends from the rest; name the metadata file itself`;
  throw new LakeError("not-a-table", reason, { file: folder });
}

/** The file that a hint names, and any unbroken run of later ones. */
async function probeMetadata(store: CheckedStorage, folder: string, hint: string): Promise<FolderEntry[]> {
  const spell = (name: string): string[] => SPELLINGS.map((suffix) => name + suffix);
  if (!isPathFile(hint)) return probeNames(store, folder, spell(stemOf(hint)));
  return probeVersions(store, folder, { first: versionOf(hint)! }, (version) => spell(`v${version}`));
}

/** The catalog's files at the start of a folder: enough to tell whether there are any, however long the folder is. */
export async function firstCatalogFiles(store: CheckedStorage, folder: string): Promise<FolderEntry[]> {
  const entries = store.canList ? await unlessDenied(store.list(folder, undefined, AFTER_CATALOG_FILES)) : [];
  return (entries ?? []).filter(({ name }) => name.startsWith("0") && isCatalogFile(name));
}

/** As much of a metadata folder as `findMetadata` needs, in few round trips. */
export async function listMetadata(outer: CheckedStorage, folder: string): Promise<MetadataEntry[]> {
  if (outer.canList && !outer.isRemote) return outer.list(folder);
  return outer.speculate(async (store) => {
    const listing = store.canList ? store.list(folder) : undefined;
    listing?.catch(() => {});
    const text = await unlessDenied(store.readHint(joinPath(folder, HINT)));
    if (text === undefined) return listing ?? [];
    const hint = { name: HINT, folder: false, text };
    if (listing && !(versionOf(text)! >= LONG_HISTORY)) return [hint, ...(await listing)];
    const [probed, ofCatalog] = await Promise.all([
      probeMetadata(store, folder, baseName(text)),
      firstCatalogFiles(store, folder),
    ]);
    const isEnough = probed.length > 0 && ofCatalog.length === 0 && isPathFile(text);
    return [hint, ...(isEnough || !listing ? probed : await listing)];
  });
}

/** The file that the hint leads to. A writer commits first and updates the hint after, so it may lag. */
function followHint(hint: string, names: readonly string[]): string[] {
  const numbered = (version: number | undefined): string[] =>
    version === undefined ? [] : names.filter((name) => versionOf(name) === version);
  const stems = [hint, `v${hint}`].map(stemOf);
  const exact = names.filter((name) => stems.includes(stemOf(name)));
  const hinted = exact.length > 0 ? exact : numbered(versionOf(hint));
  if (!hinted.some(isPathFile)) return hinted;
  const committed = new Set(names.filter(isPathFile).map(versionOf));
  let version = versionOf(hint)!;
  while (committed.has(version + 1)) version++;
  return numbered(version).filter(isPathFile);
}

/**
 * A slow writer may set the hint back to a version whose successors have since been deleted as old. The highest file then
 * shows it: it was made on the version before it, and its log has moved past the gap. Any other file beyond a gap is a stray.
 */
async function pastDeleted(
  current: string,
  names: readonly string[],
  folder: string,
  store: CheckedStorage,
): Promise<string> {
  const [highest] = highestOf(names.filter(isPathFile));
  if (!isPathFile(current) || versionOf(highest!)! <= versionOf(current)!) return current;
  const metadata = await readMetadata(store, joinPath(folder, highest!)).catch((error: unknown) =>
    hasCode(error, "corrupt-file") ? undefined : Promise.reject(error),
  );
  const logged = metadata?.previousFiles.map((file) => versionOf(baseName(file))) ?? [];
  return logged.at(-1) === versionOf(highest!)! - 1 && logged[0]! > versionOf(current)! + 1 ? highest! : current;
}

/**
 * Whether a catalog may have written a file since `current`. Its numbers start again at 0 when it makes a table in a folder
 * that had one, or takes over a table that was written by path, so a lower number does not prove an earlier file.
 */
async function hasLaterFile(
  current: string,
  ofCatalog: readonly string[],
  folder: string,
  store: CheckedStorage,
): Promise<boolean> {
  if (isCatalogFile(current) && ofCatalog.some((name) => versionOf(name)! > versionOf(current)!)) return true;
  const suspects = new Set([...highestOf(ofCatalog), ...ofCatalog.filter((name) => versionOf(name) === 0)]);
  suspects.delete(current);
  if (suspects.size === 0) return false;
  const timeOf = ({ json }: TableMetadata): number => Number(json["last-updated-ms"]);
  const metadata = await readMetadata(store, joinPath(folder, current));
  for (const file of metadata.previousFiles) suspects.delete(baseName(file));
  for (const name of suspects) {
    const other = await readMetadata(store, joinPath(folder, name));
    const isEarlier = timeOf(other) < timeOf(metadata) && !other.previousFiles.map(baseName).includes(current);
    // People copy a catalog's file to `v1.metadata.json`, for engines that need a hint.
    if (!isEarlier && stringifyJson(other.json) !== stringifyJson(metadata.json)) return true;
  }
  return false;
}

/** `doubt` is why the folder cannot tell. */
async function guess(names: readonly string[], doubt: string, folder: string, context: OpenContext): Promise<string> {
  const newest = highestOf(names);
  if (!context.guessVersion)
    throw unsupported(
      `this table belongs to a catalog, which alone knows its current version (${doubt}); open it with --catalog. To read a version that may be uncommitted or a dropped table's, name its file, or pass --guess-version (guessVersion) for the highest: ${newest.map((name) => joinPath(folder, name)).join(" or ")}`,
      parentOf(folder),
    );
  const name = await chooseAmong(newest, folder, context.store);
  context.warn(`${doubt}, so the version is a guess: ${name}`);
  return joinPath(folder, name);
}

/** `entries` are those of the metadata folder. */
export async function findMetadata(
  folder: string,
  entries: readonly MetadataEntry[],
  context: OpenContext,
  knownHint?: string,
): Promise<string> {
  const { store, warn } = context;
  const names = entries.map((entry) => entry.name).filter(isMetadataFile);
  const hintEntry = entries.find((entry) => entry.name === HINT);
  const hint =
    knownHint ?? baseName((hintEntry && (hintEntry.text ?? (await store.readHint(joinPath(folder, HINT))))) ?? "");
  const hinted = hint ? followHint(hint, names) : [];
  const version = versionOf(hint);
  if (hinted.length === 0 && version !== undefined && !names.some((name) => versionOf(name)! > version)) {
    // A commit may have come between the listing and the hint.
    if (knownHint === undefined) return findMetadata(folder, await listMetadata(store, folder), context, hint);
    const reason = `${HINT} names version ${version}, whose metadata file is missing; to read an older one, name that file`;
    throw new LakeError("not-found", reason, { file: folder });
  }
  if (names.length === 0)
    throw new LakeError("not-a-table", "not an Iceberg table: it has no *.metadata.json file", { file: folder });

  const noHint = hintEntry ? `${HINT} names no metadata file` : `there is no ${HINT}`;
  const candidates = hinted.length > 0 ? hinted : highestOf(names.filter(isPathFile));
  if (candidates.length === 0) return guess(names, noHint, folder, context);
  const current = await pastDeleted(await chooseAmong(candidates, folder, store), names, folder, store);
  const ofCatalog = names.filter(isCatalogFile);
  if (await hasLaterFile(current, ofCatalog, folder, store))
    return guess(ofCatalog, `there are metadata files later than ${current}`, folder, context);
  if (hinted.length === 0) warn(`${noHint}, so the highest version is read: ${current}`);
  return joinPath(folder, current);
}
