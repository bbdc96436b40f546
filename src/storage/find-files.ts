// The files that a folder or a glob stands for. In a glob, `*` is any part of a name, `?` one character, and `**` any
// number of folders. As in Hadoop, names that start with `.` or `_` are hidden, unless the glob spells that out.
import { unlessMissing } from "../base/lake-error.ts";
import { checkLimit, LIMITS } from "../base/limits.ts";
import type { CheckedStorage } from "./checked-storage.ts";
import { joinPath, schemeOf } from "./location.ts";

export interface FoundFile {
  readonly file: string;
  /** Those below the part of the location that has no wildcard. */
  readonly folders: readonly string[];
}

/** In a web address, `?` starts the query. */
export function isGlob(location: string): boolean {
  return !schemeOf(location)?.startsWith("http") && /[*?]/.test(location);
}

/** Goes back only to the last `*`, so no pattern takes long. */
function matches(pattern: string, name: string): boolean {
  if (/^[._]/.test(name) && name[0] !== pattern[0]) return false;
  let [at, next, star, retry] = [0, 0, -1, 0];
  while (at < name.length) {
    if (pattern[next] === "*") [star, retry] = [++next, at];
    else if (pattern[next] === "?" || pattern[next] === name[at]) [at, next] = [at + 1, next + 1];
    else if (star < 0) return false;
    else [at, next] = [++retry, star];
  }
  return /^\**$/.test(pattern.slice(next));
}

/** In the order of their paths. A location that is a file is that file, whatever its name has in it. */
export async function findFiles(store: CheckedStorage, location: string): Promise<FoundFile[]> {
  if (await store.find(location)) return [{ file: location, folders: [] }];
  const cut = isGlob(location) ? location.lastIndexOf("/", location.search(/[*?]/)) : location.length;
  const [found, root] = [new Map<string, FoundFile>(), cut < 0 ? "." : location.slice(0, cut) || "/"];
  let seen = 0;
  const visit = async (folder: string, folders: readonly string[], patterns: readonly string[]): Promise<void> => {
    const entries = (await store.list(folder).catch(unlessMissing)) ?? [];
    seen += entries.length;
    checkLimit("the nesting of folders", folders.length, LIMITS.folderDepth, root);
    checkLimit("the number of files and folders", seen, LIMITS.folderEntries, root);
    const isDeep = patterns[0] === "**";
    const [own = "*", ...rest] = patterns.slice(Number(isDeep));
    for (const { name, folder: isFolder } of entries) {
      const path = joinPath(folder, name);
      if (!isFolder && rest.length === 0 && matches(own, name)) found.set(path, { file: path, folders });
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
