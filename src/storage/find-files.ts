// The files that a folder or a glob stands for. In a glob, `*` is any part of a name, `?` one character, and `**` any
// number of folders. As in Hadoop, names that start with `.` or `_` are hidden, unless the glob spells that out or
// they are partitions, such as `_day=1`.

import { unlessMissing } from "../base/lake-error.ts";
import { checkLimit, LIMITS } from "../base/limits.ts";
import type { CheckedStorage } from "./checked-storage.ts";
import { joinPath, schemeOf } from "./location.ts";
import { unlessDenied } from "./probe.ts";
import type { FileStatus } from "./storage.ts";

export interface FoundFile {
  readonly file: string;
  /** Those below the part of the location that has no wildcard. */
  readonly folders: readonly string[];
  /** If finding it has told that much. */
  readonly status?: FileStatus | undefined;
}

/** In a web address, `?` starts the query. */
export function isGlob(location: string): boolean {
  return !schemeOf(location)?.startsWith("http") && /[*?]/.test(location);
}

/** Goes back only to the last `*`, so no pattern takes long. */
function matches(pattern: string, name: string): boolean {
  if (/^[._][^=]*$/.test(name) && name[0] !== pattern[0]) return false;
  let [at, next, star, retry] = [0, 0, -1, 0];
  while (at < name.length) {
    if (pattern[next] === "*") [star, retry] = [++next, at];
    else if (pattern[next] === "?" || pattern[next] === name[at]) [at, next] = [at + 1, next + 1];
    else if (star < 0) return false;
    else [at, next] = [++retry, star];
  }
  return /^\**$/.test(pattern.slice(next));
}

const cutOf = (location: string): number =>
  isGlob(location) ? location.lastIndexOf("/", location.search(/[*?]/)) : location.length;

/** The part of a location that has no wildcard. */
export function rootOfGlob(location: string): string {
  return cutOf(location) < 0 ? "." : location.slice(0, cutOf(location)) || "/";
}

/** In the order of their paths. A location that is a file is that file, whatever its name has in it. */
export async function findFiles(store: CheckedStorage, location: string): Promise<FoundFile[]> {
  // Credentials for what is in a folder need not cover its own name.
  const status = await (store.isRemote ? unlessDenied(store.find(location)) : store.find(location));
  if (status) return [{ file: location, folders: [], status }];
  const [found, root, cut] = [new Map<string, FoundFile>(), rootOfGlob(location), cutOf(location)];
  let seen = 0;
  const visit = async (folder: string, folders: readonly string[], patterns: readonly string[]): Promise<void> => {
    const entries = (await store.list(folder).catch(unlessMissing)) ?? [];
    seen += entries.length;
    checkLimit("the nesting of folders", folders.length, LIMITS.folderDepth, root);
    checkLimit("the number of files and folders", seen, LIMITS.folderEntries, root);
    const isDeep = patterns[0] === "**";
    const [own = "*", ...rest] = patterns.slice(Number(isDeep));
    for (const { name, folder: isFolder, size, modified } of entries) {
      const path = joinPath(folder, name);
      if (!isFolder && rest.length === 0 && matches(own, name))
        found.set(path, { file: path, folders, status: size === undefined ? undefined : { size, modified } });
      if (isFolder && rest.length > 0 && matches(own, name)) await visit(path, [...folders, name], rest);
      if (isFolder && isDeep && matches("*", name)) await visit(path, [...folders, name], patterns);
    }
  };
  await visit(
    root,
    [],
    isGlob(location)
      ? location
          .slice(cut + 1)
          .replace(/(\*\*\/)+/g, "**/")
          .split("/")
      : ["**"],
  );
  return [...found.values()];
}
