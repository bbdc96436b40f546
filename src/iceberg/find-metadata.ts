// Without a catalog, which metadata file is the current one.
import { decodeUtf8 } from "../core/bytes.ts";
import { LakeError } from "../core/lake-error.ts";
import { remember } from "../core/remember.ts";
import { baseName, joinPath } from "../storage/location.ts";
import type { FolderEntry } from "../storage/storage.ts";
import type { Store } from "../storage/store.ts";
import type { OpenContext } from "../table/snapshot.ts";
import { readMetadata } from "./metadata.ts";

const HINT = "version-hint.text";
const SUFFIX = /(\.gz)?\.metadata\.json(\.gz)?$/;
const VERSION = /^v?(\d{1,15})(-.*)?$/;

export function isMetadataFile(name: string): boolean {
  return SUFFIX.test(name) && !baseName(name).startsWith(".");
}

function versionOf(name: string): number | undefined {
  const digits = VERSION.exec(name.replace(SUFFIX, ""))?.[1];
  return digits === undefined ? undefined : Number(digits);
}

/** The one of several files that descends from all the others. */
async function chooseAmong(names: readonly string[], folder: string, store: Store): Promise<string> {
  if (names.length === 1) return names[0]!;
  for (const name of names) {
    const ancestors = new Set((await readMetadata(store, joinPath(folder, name))).previousFiles.map(baseName));
    if (names.every((other) => other === name || ancestors.has(other))) return name;
  }
  const reason = `cannot tell which of ${names.join(" and ")} is current, as none descends from the rest; name the metadata file itself`;
  throw new LakeError("not-a-table", reason, { file: folder });
}

/** `entries` are those of the metadata folder. */
export async function findMetadata(
  folder: string,
  entries: readonly FolderEntry[],
  { store, warn }: OpenContext,
): Promise<string> {
  const names = entries.map((entry) => entry.name).filter(isMetadataFile);
  const byVersion = new Map<number | undefined, string[]>();
  for (const name of names) remember(byVersion, versionOf(name), () => []).push(name);
  const highest = [...byVersion.keys()].reduce<number>((top, version) => Math.max(top, version ?? -1), -1);

  const hasHint = entries.some((entry) => entry.name === HINT);
  const hint = hasHint ? baseName(decodeUtf8(await store.readAll(joinPath(folder, HINT))).trim()) : "";
  const named = hint ? names.find((name) => name.replace(SUFFIX, "") === hint.replace(SUFFIX, "")) : undefined;
  let version = versionOf(hint);
  if (named || (version !== undefined && byVersion.has(version))) {
    const hinted = version;
    // A writer commits first and updates the hint after, so it may lag.
    while (version !== undefined && byVersion.has(version + 1)) version++;
    return joinPath(
      folder,
      named && version === hinted ? named : await chooseAmong(byVersion.get(version)!, folder, store),
    );
  }
  if (version !== undefined && version > highest) {
    const reason = `${HINT} names version ${version}, whose metadata file is missing; to read an older one, name that file`;
    throw new LakeError("not-found", reason, { file: folder });
  }
  if (names.length === 0)
    throw new LakeError("not-a-table", "not an Iceberg table: it has no *.metadata.json file", { file: folder });
  const name = await chooseAmong(byVersion.get(highest) ?? names, folder, store);
  warn(
    `${hasHint ? `${HINT} names no metadata file` : `there is no ${HINT}`}, so the highest version is read: ${name}`,
  );
  return joinPath(folder, name);
}
