// `expire` and `clean`. Only a file that was seen in the table's own folder is ever deleted.

import { abortError, hasCode, unsupported } from "../../base/lake-error.ts";
import { checkOptionNames } from "../../base/option-names.ts";
import { prefetch } from "../../base/prefetch.ts";
import { remember } from "../../base/remember.ts";
import { CheckedStorage } from "../../storage/checked-storage.ts";
import { baseName, decodePercent, isInside, joinPath } from "../../storage/location.ts";
import { adoptionTest } from "../foreign/adopted-files.ts";
import type { OpenContext } from "../format.ts";
import { RETIRED_AT, refuseMirror } from "../mirror/mirror-properties.ts";
import { checkWholeNumber, invalidArgument } from "../scan-options.ts";
import { NO_MARK } from "../write/change.ts";
import { LEDGER_FILE, LOADED_FILES, LoadedFiles } from "../write/loaded-files.ts";
import { pauseBeforeRetry, rereading } from "../write/retry.ts";
import type { WriteTarget } from "../write/transaction.ts";
import { fileKey } from "./file-key.ts";
import {
  type CleanOptions,
  type CleanResult,
  type ExpireOptions,
  type ExpireResult,
  parseOlderThan,
} from "./maintenance-options.ts";
import { withMirror } from "./mirror-keeper.ts";
import { type FolderFile, listTableFolder, TABLE_FILE } from "./table-folder.ts";
import type { Expiry, TableKeeper } from "./table-keeper.ts";

const REQUESTS_AHEAD = 16;
const RETRIES = 20;
const SHARED_OPTIONS = ["olderThan", "dryRun", "signal", "onWarning"];

function contextOf({ context, source }: WriteTarget, { signal, onWarning }: CleanOptions): OpenContext {
  return {
    ...context,
    store: new CheckedStorage(source.storage, signal ?? source.closed),
    warn: onWarning ?? context.warn,
  };
}

async function openKeeper(target: WriteTarget, context: OpenContext, hasBoth = false): Promise<TableKeeper> {
  const { source, location } = target;
  if (!source.snapshot.keeper)
    throw unsupported("only Iceberg and Delta tables have files to expire or clean", location);
  const newest = await source.snapshot.refresh(context);
  refuseMirror(newest, location);
  const collects = newest.properties.get("gc.enabled") ?? "true";
  if (collects.trim().toLowerCase() !== "true")
    throw unsupported(
      `the table's property gc.enabled is ${collects}, so other tables may share its files, and none is deleted`,
      location,
    );
  const keeper = await newest.keeper!(context);
  if (!hasBoth) return keeper;
  const mirror = await (await target.mirroring!())
    .open(context)
    .catch((error: unknown) =>
      hasCode(error, "unsupported", "not-a-table", "corrupt-file") ? undefined : Promise.reject(error),
    );
  if (!mirror)
    throw unsupported(
      "this folder holds both an Iceberg and a Delta table, which share files, so none is deleted",
      keeper.root,
    );
  return withMirror(keeper, await mirror.keeper!({ ...context, state: {} }), mirror.properties.has(RETIRED_AT), () =>
    openKeeper(target, context, true),
  );
}

/** The folder's files, less any that may be the user's, and the way to a keeper of all that uses them. */
async function listFiles(
  keeper: TableKeeper,
  target: WriteTarget,
  context: OpenContext,
): Promise<{ listing: FolderFile[]; open(): Promise<TableKeeper> }> {
  const { files, hasBoth } = await listTableFolder(context.store, keeper.root);
  const [open, paths] = [() => openKeeper(target, context, hasBoth), files.map(({ path }) => path)];
  (hasBoth ? await rereading(open) : keeper).checkFolder?.(paths);
  const isAdopted = adoptionTest((path) => paths.includes(path));
  return { listing: files.filter(({ path }) => !isAdopted(path)), open };
}

interface Deletion {
  readonly dryRun: boolean | undefined;
  /** Only files that are no younger than this go. */
  readonly before?: number;
  readonly isOrdered?: boolean;
}

/** Hadoop's checksum of a file goes with it. A file that has gone meanwhile is passed over. */
async function deleteFiles(
  store: CheckedStorage,
  root: string,
  listing: readonly FolderFile[],
  chosen: readonly FolderFile[],
  { dryRun, before = Number.POSITIVE_INFINITY, isOrdered }: Deletion,
): Promise<CleanResult> {
  const checksums = new Set(listing.map(({ path }) => path).filter((path) => path.endsWith(".crc")));
  const remove = async ({ path, size, modified }: FolderFile): Promise<[string, number] | undefined> => {
    const file = joinPath(root, path);
    const status = size === undefined || modified === undefined ? await store.find(file) : { size, modified };
    if (!status || (Number.isFinite(before) && !(status.modified! <= before))) return undefined;
    const checksum = path.replace(/[^/]*$/, ".$&.crc");
    if (!dryRun) await store.delete(file);
    if (!dryRun && checksums.has(checksum)) await store.delete(joinPath(root, checksum));
    return [file, status.size];
  };
  const files: string[] = [];
  let bytes = 0n;
  async function* inOrder(): AsyncGenerator<[string, number] | undefined> {
    for (const file of chosen) yield await remove(file);
  }
  for await (const removed of isOrdered ? inOrder() : prefetch(chosen, REQUESTS_AHEAD, remove)) {
    if (!removed) continue;
    files.push(removed[0]);
    bytes += BigInt(removed[1]);
  }
  return { files, bytes };
}

/** The listed files that these locations name, in their order. */
function findListed(listing: readonly FolderFile[], root: string, files: readonly string[]): FolderFile[] {
  const byName = new Map<string, FolderFile[]>();
  for (const entry of listing) remember(byName, entry.name, () => []).push(entry);
  return files.flatMap((file) => {
    const spelled = [file, decodePercent(file)].filter((location) => isInside(root, location));
    const found = spelled.flatMap((location) =>
      (byName.get(baseName(location)) ?? []).filter(({ path }) => location.endsWith(`/${path}`)),
    );
    return found.sort((left, right) => right.path.length - left.path.length).slice(0, 1);
  });
}

export async function expire(target: WriteTarget, options: ExpireOptions): Promise<ExpireResult> {
  checkOptionNames(options, [...SHARED_OPTIONS, "keepLast"]);
  checkWholeNumber("the number of states to keep", options.keepLast, 1);
  const { keepLast, dryRun } = options;
  const retention = { olderThan: parseOlderThan(options.olderThan, Date.now()), keepLast };
  const context = contextOf(target, options);
  const { store, warn } = context;
  const first = await rereading(() => openKeeper(target, context));
  const { root } = first;
  let { listing, open } = await listFiles(first, target, context);
  const commit = async (tries: number): Promise<Expiry> => {
    try {
      return await rereading(async () => (await open()).expire(retention, dryRun === true));
    } catch (error) {
      // Repeating it does no harm. If it had landed, its files are left for `clean`.
      if (tries >= RETRIES || !hasCode(error, "conflict", "commit-unknown")) throw error;
      await pauseBeforeRetry(tries);
      if (store.signal?.aborted) throw abortError(store.signal);
      return commit(tries + 1);
    }
  };
  const { states, history, unused } = await target.inTurn(async () => {
    const expiry = await commit(0);
    // The pinned state may be among those that go.
    if (!dryRun) target.moveTo(await rereading(() => target.source.snapshot.refresh(context)));
    return expiry;
  });
  // Versions that were committed since the listing must not be left behind in front of a gap.
  if (findListed(listing, root, history).length < history.length)
    ({ listing } = await listFiles(first, target, context));
  const dropped = await deleteFiles(store, root, listing, findListed(listing, root, history), {
    dryRun,
    isOrdered: true,
  });
  const files = await rereading(unused);
  const outside = files.filter((file) => !isInside(root, file));
  if (outside.length > 0)
    warn(`${outside.length} unused files are outside the table's folder, and are left there, such as ${outside[0]}`);
  const freed = await deleteFiles(store, root, listing, findListed(listing, root, files), { dryRun });
  return { states, files: [...dropped.files, ...freed.files], bytes: dropped.bytes + freed.bytes };
}

/** The lists of loaded files that no retained state has. */
async function unusedLedgers(
  keeper: TableKeeper,
  listing: readonly FolderFile[],
  store: CheckedStorage,
): Promise<FolderFile[]> {
  const idOf = ({ path }: FolderFile): bigint => BigInt(LEDGER_FILE.exec(path)![1]!);
  const unused = new Map(listing.filter(({ path }) => LEDGER_FILE.test(path)).map((file) => [idOf(file), file]));
  const heads = new Set(unused.size > 0 ? await keeper.valuesOfMark(LOADED_FILES) : []);
  heads.delete(NO_MARK);
  for await (const { parts } of prefetch(heads, REQUESTS_AHEAD, (id) => LoadedFiles.read(store, keeper.root, id)))
    for (const { id } of parts) unused.delete(id);
  return [...unused.values()];
}

export async function clean(target: WriteTarget, options: CleanOptions): Promise<CleanResult> {
  checkOptionNames(options, [...SHARED_OPTIONS, "force"]);
  const context = contextOf(target, options);
  const now = Date.now();
  const first = await rereading(() => openKeeper(target, context));
  const { root, safeAge } = first;
  const before = parseOlderThan(options.olderThan, now) ?? now - safeAge;
  if (before > now - safeAge && !options.force && !options.dryRun)
    throw invalidArgument(
      `a file younger than ${safeAge / 3_600_000} hours may belong to a write under way; if nothing is writing, force it (--force)`,
    );
  const { listing, open } = await listFiles(first, target, context);
  // The state is read after the listing, so that it covers every listed file that has been committed.
  const { keeper, inUse } = await rereading(async () => {
    const newest = { keeper: await open(), inUse: new Set<string>() };
    for await (const files of newest.keeper.filesInUse(before))
      for (const file of files) newest.inUse.add(fileKey(file));
    return newest;
  });
  const isReserved = (path: string): boolean =>
    keeper.isReserved(path) || (path.includes("/") && isReserved(path.slice(0, path.lastIndexOf("/"))));
  const unused = listing.filter(
    ({ name, path }) => TABLE_FILE.test(name) && !inUse.has(fileKey(name)) && !isReserved(path),
  );
  await keeper.checkUnused?.(unused.map(({ path }) => path));
  const ledgers = await unusedLedgers(keeper, listing, context.store);
  return deleteFiles(context.store, root, listing, [...unused, ...ledgers], { dryRun: options.dryRun, before });
}
