// Finding numbered files where a folder cannot be listed, or is too long to list.
import { LakeError } from "../base/lake-error.ts";
import { checkLimit } from "../base/limits.ts";
import type { CheckedStorage } from "./checked-storage.ts";
import { joinPath } from "./location.ts";
import type { FolderEntry } from "./storage.ts";

const WIDEST_PROBE = 16;
const MOST_PROBES = 100_000;

/** A store that forbids listing also answers "forbidden" for a file that it does not have. */
export async function unlessDenied<T>(finding: Promise<T>): Promise<T | undefined> {
  try {
    return await finding;
  } catch (error) {
    if (error instanceof LakeError && error.code === "unauthorized") return undefined;
    throw error;
  }
}

/** Those of the names that are files in the folder. */
export async function probeNames(
  store: CheckedStorage,
  folder: string,
  names: readonly string[],
): Promise<FolderEntry[]> {
  const find = (name: string) => store.find(joinPath(folder, name));
  const statuses = await Promise.all(names.map((name) => (store.canList ? find(name) : unlessDenied(find(name)))));
  return statuses.flatMap((status, at) =>
    status ? { name: names[at]!, folder: false, size: status.size, modified: status.modified } : [],
  );
}

/** The files of the versions from `first` on, upwards or downwards, as far as a version that has none. */
export async function probeVersions(
  store: CheckedStorage,
  folder: string,
  { first, step = 1 }: { first: number; step?: 1 | -1 },
  namesOf: (version: number) => readonly string[],
): Promise<FolderEntry[]> {
  const entries: FolderEntry[] = [];
  for (let done = 0, width = 2; ; done += width, width = Math.min(width * 4, WIDEST_PROBE)) {
    checkLimit("the number of versions found without a listing", done, MOST_PROBES, folder);
    const versions = Array.from({ length: width }, (_, at) => first + (done + at) * step);
    const found = await Promise.all(
      versions.map((version) => probeNames(store, folder, version < 0 ? [] : namesOf(version))),
    );
    const gap = found.findIndex((files) => files.length === 0);
    entries.push(...found.slice(0, gap < 0 ? width : gap).flat());
    if (gap >= 0) return entries;
  }
}
