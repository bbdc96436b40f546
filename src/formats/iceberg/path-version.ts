import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { baseName, joinPath } from "../../storage/location.ts";

export const HINT = "version-hint.text";
const SUFFIXES = [".metadata.json", ".gz.metadata.json"];

/** N, for the `vN.metadata.json` of a table that takes commits by path. */
export function pathVersionOf(file: string): number | undefined {
  const digits = /^v(\d{1,15})(\.gz)?\.metadata\.json(\.gz)?$/.exec(baseName(file))?.[1];
  return digits === undefined ? undefined : Number(digits);
}

export async function findVersion(store: CheckedStorage, folder: string, version: number): Promise<boolean> {
  const found = await Promise.all(SUFFIXES.map((suffix) => store.find(joinPath(folder, `v${version}${suffix}`))));
  return found.some(Boolean);
}

/** The hint tells where the very next version has already been cleaned away. */
export async function hasSuccessor(store: CheckedStorage, folder: string, version: number): Promise<boolean> {
  const [next, hint] = await Promise.all([
    findVersion(store, folder, version + 1),
    store.readHint(joinPath(folder, HINT)),
  ]);
  return next || Number(hint) > version;
}
