// Finding a Delta log's files by their names, in a store that cannot list them.
import { asInteger, own } from "../../base/shape.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { baseName, joinPath } from "../../storage/location.ts";
import { probeNames, probeVersions, unlessDenied } from "../../storage/probe.ts";
import type { FolderEntry } from "../../storage/storage.ts";

const MOST_PARTS = 10_000;

export interface LastCheckpoint {
  readonly version: number;
  readonly names: readonly string[];
}

export function padVersion(version: number): string {
  return String(version).padStart(20, "0");
}

function checkpointNames(version: number, hint?: unknown): string[] {
  const stem = `${padVersion(version)}.checkpoint`;
  const [path, parts] = [own(own(hint, "v2Checkpoint"), "path"), Number(own(hint, "parts"))];
  if (typeof path === "string") return [baseName(path)];
  const pad = (count: number): string => String(count).padStart(10, "0");
  const numbered = Array.from(
    { length: parts <= MOST_PARTS ? parts : 0 },
    (_, at) => `${stem}.${pad(at + 1)}.${pad(parts)}.parquet`,
  );
  return parts > 1 ? numbered : [`${stem}.parquet`, ...numbered];
}

/** It is only a hint, and is overwritten in place, so a damaged one counts as none. */
export async function readLastCheckpoint(store: CheckedStorage, folder: string): Promise<LastCheckpoint | undefined> {
  const text = await unlessDenied(store.readHint(joinPath(folder, "_last_checkpoint")));
  try {
    const hint: unknown = JSON.parse(text ?? "");
    const version = asInteger(own(hint, "version"), "the version");
    return version < 0 ? undefined : { version, names: checkpointNames(version, hint) };
  } catch {
    return undefined;
  }
}

const commitName = (version: number): string[] => [`${padVersion(version)}.json`];

/** The checkpoint and the unbroken run of commits after it; with no checkpoint, all commits from the first. */
export async function probeRecent(
  store: CheckedStorage,
  folder: string,
  last: LastCheckpoint | undefined,
): Promise<FolderEntry[]> {
  const found = await Promise.all([
    probeVersions(store, folder, { first: last ? last.version + 1 : 0 }, commitName),
    probeNames(store, folder, last ? [...last.names, ...commitName(last.version)] : []),
  ]);
  return found.flat();
}

/** What comes before the checkpoint, as far back as it is unbroken. */
export function probeOlder(store: CheckedStorage, folder: string, last: LastCheckpoint): Promise<FolderEntry[]> {
  return probeVersions(store, folder, { first: last.version - 1, step: -1 }, (version) => [
    ...commitName(version),
    ...checkpointNames(version),
  ]);
}
