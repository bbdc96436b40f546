import {
  baseName,
  isAbsolute,
  joinPath,
  parentOf,
  withoutFileScheme,
  withoutTrailingSlash,
} from "../../storage/location.ts";
import type { SnapshotEntry, TableMetadata } from "./metadata.ts";

/** From a path as the metadata records it to where the file is now. */
export type Relocate = (recorded: string) => string;

export function normalise(path: string): string {
  return withoutFileScheme(path)
    .replace(/^(\.\/)+/, "")
    .replace(/^s3[an]:/, "s3:");
}

/** Paths under the recorded location, or beside the manifest list's folder, are read from where the table was opened. */
export function relocator(
  { file, location, inCatalog, properties }: TableMetadata,
  { manifests }: SnapshotEntry,
): Relocate {
  const folder = parentOf(file);
  const root = parentOf(folder);
  const recordedFolder = parentOf(normalise(typeof manifests === "string" ? manifests : (manifests[0] ?? "")));
  const recordedRoot = withoutTrailingSlash(normalise(location));
  // A metadata file that was copied out by itself still speaks of the table where it is.
  const inPlace =
    inCatalog ||
    recordedFolder === normalise(folder) ||
    recordedRoot === normalise(root) ||
    baseName(folder) !== "metadata";
  // Manifests that were kept apart tell nothing of where the table was.
  const apart = properties.get("write.metadata.path");
  const isApart = apart !== undefined && recordedFolder.endsWith(withoutTrailingSlash(normalise(apart)));
  const moves = [
    ...(isApart ? [] : [[recordedFolder, folder]]),
    [recordedRoot, root],
    ...(isApart ? [] : [[parentOf(recordedFolder), root]]),
  ].map(([from, to]) => ({ prefix: joinPath(withoutTrailingSlash(from!), ""), to: to! }));
  return (recorded) => {
    if (inPlace && isAbsolute(recorded)) return recorded;
    const path = normalise(recorded);
    const move = moves.find(({ prefix }) => path.startsWith(prefix));
    if (move) return joinPath(move.to, path.slice(move.prefix.length));
    return isAbsolute(path) ? recorded : joinPath(root, path);
  };
}
