import { decodeUtf8 } from "../../../base/bytes.ts";
import { type LakeError, unlessMissing, unsupported } from "../../../base/lake-error.ts";
import { KIB } from "../../../base/limits.ts";
import { prefetch } from "../../../base/prefetch.ts";
import { asObjects } from "../../../base/shape.ts";
import type { CheckedStorage } from "../../../storage/checked-storage.ts";
import { baseName, joinPath, parentOf, withoutTrailingSlash } from "../../../storage/location.ts";
import type { OpenContext } from "../../../table/format.ts";
import { fileKey } from "../../../table/maintain/file-key.ts";
import {
  type Expiry,
  isHidden,
  NO_EXPIRY,
  type Retention,
  type TableKeeper,
} from "../../../table/maintain/table-keeper.ts";
import { FileWalker } from "../file-walker.ts";
import { isMetadataFile } from "../find-metadata.ts";
import { valuesOfMark } from "../job-marks.ts";
import { readMetadata, type TableMetadata } from "../metadata.ts";
import type { OpenedTable } from "../metadata-source.ts";
import { pathVersionOf } from "../path-version.ts";
import type { Update } from "./apply-updates.ts";
import { checkWritable, commitOf } from "./commit-updates.ts";
import { expiredSnapshots } from "./expired-snapshots.ts";

/** As in Spark's `remove_orphan_files`. */
const SAFE_AGE = 3 * 86_400_000;
const READS_AHEAD = 16;

async function expire(
  { source, metadata }: OpenedTable,
  context: OpenContext,
  retention: Retention,
  isDryRun: boolean,
): Promise<Expiry> {
  const { refs, snapshots } = expiredSnapshots(metadata, retention, Date.now());
  if (refs.length + snapshots.length === 0) return NO_EXPIRY;
  const walker = new FileWalker(context.store);
  const inUse = new Set<string>();
  const retain = async (groups: AsyncIterable<string[]>): Promise<void> => {
    for await (const files of groups) for (const file of files) inUse.add(fileKey(file));
  };
  const expired = new Set(snapshots);
  await retain(
    walker.files(
      metadata,
      [...metadata.snapshots.values()].filter((snapshot) => !expired.has(snapshot)),
    ),
  );
  const specs = [...metadata.specs.keys()].filter(
    (id) => id !== metadata.defaultSpecId && !walker.specIds.has(id) && !walker.specIds.has(undefined),
  );
  const candidates = new Set<string>();
  for await (const files of walker.files(metadata, snapshots)) for (const file of files) candidates.add(file);

  const updates: Update[] = [
    ...refs.map((name) => ({ action: "remove-snapshot-ref", "ref-name": name })),
    { action: "remove-snapshots", "snapshot-ids": snapshots.map(({ id }) => id) },
    // A spec's id would be given out again if it were the highest.
    ...(specs.some((id) => id < metadata.defaultSpecId)
      ? [{ action: "remove-partition-specs", "spec-ids": specs.filter((id) => id < metadata.defaultSpecId) }]
      : []),
  ];
  if (!isDryRun) {
    // A catalog may have put the updates on a newer state.
    const after = await source.commit(metadata, commitOf(metadata, updates), context);
    const unknown = [...after.snapshots.values()].filter(
      ({ id }) => !metadata.snapshots.has(id) || expired.has(metadata.snapshots.get(id)!),
    );
    await retain(new FileWalker(context.store).files(after, unknown));
  }
  const unused = [...candidates].filter((file) => !inUse.has(fileKey(file)));
  return { states: snapshots.length, history: [], unused: async () => unused };
}

function foreignMetadata(file: string): LakeError {
  return unsupported(
    "this metadata is of another table, or of a catalog's, that shares the folder, so no file is deleted",
    file,
  );
}

/** A table by path may have been registered in a catalog and gone on there, with files that are no longer in use here. */
function checkNotRegistered({ previousFiles, file }: TableMetadata, root: string, paths: readonly string[]): void {
  const own = new Set([file, ...previousFiles].map(baseName));
  const foreign = paths.find((path) => {
    const name = baseName(path);
    return isMetadataFile(name) && /^\d+-.*-/.test(name) && !/^[0-9a-f-]{36}\./.test(name) && !own.has(name);
  });
  if (foreign) throw foreignMetadata(joinPath(root, foreign));
}

/** A catalog may have given this folder to another table too. */
async function checkUnused(
  metadata: TableMetadata,
  root: string,
  paths: readonly string[],
  store: CheckedStorage,
): Promise<void> {
  const isForeign = async (path: string): Promise<[string, boolean]> => {
    const file = joinPath(root, path);
    const head = decodeUtf8((await store.findPart(file, { offset: 0, length: KIB }))?.bytes ?? new Uint8Array());
    if (head === "" || head.includes(`"${metadata.uuid}"`)) return [file, false];
    // Another cleaner may have just deleted it.
    const other = await readMetadata(store, file).catch(unlessMissing);
    return [file, other !== undefined && other.uuid !== metadata.uuid];
  };
  for await (const [file, foreign] of prefetch(paths.filter(isMetadataFile), READS_AHEAD, isForeign))
    if (foreign) throw foreignMetadata(file);
}

export async function openKeeper(table: OpenedTable, context: OpenContext): Promise<TableKeeper> {
  const { metadata } = table;
  if (/^s3a?:\/\/[^/]*--table-s3(\/|$)/.test(metadata.location))
    throw unsupported(
      "S3 Tables lets no client list or delete its files; it expires and cleans its tables itself, by their maintenance configuration",
      metadata.location,
    );
  await checkWritable(table, context);

  const version = pathVersionOf(metadata.file);
  const root = metadata.inCatalog ? withoutTrailingSlash(metadata.location) : parentOf(parentOf(metadata.file));
  return {
    root,
    safeAge: SAFE_AGE,
    isReserved: (path) =>
      path.split("/").slice(0, -1).some(isHidden) ||
      (parentOf(path) === "metadata" && pathVersionOf(path)! >= version!),
    ...(metadata.inCatalog
      ? { checkUnused: (paths) => checkUnused(metadata, root, paths, context.store) }
      : { checkFolder: (paths) => checkNotRegistered(metadata, root, paths) }),
    async *filesInUse() {
      const statistics = ["statistics", "partition-statistics"].flatMap((key) =>
        asObjects(metadata.json[key] ?? [], key),
      );
      yield [metadata.file, ...metadata.previousFiles, ...statistics.map((file) => String(file["statistics-path"]))];
      yield* new FileWalker(context.store).files(metadata, metadata.snapshots.values());
    },
    valuesOfMark: async (name) => valuesOfMark(metadata, name),
    expire: (retention, isDryRun) => expire(table, context, retention, isDryRun),
  };
}
