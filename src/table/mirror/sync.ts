// Brings a mirror to its source's newest state, in one commit. Each attempt reads the mirror first and the source after it,
// so a sync that races with another never takes the mirror back.

import { leafOf } from "../../base/field.ts";
import { hasCode, LakeError } from "../../base/lake-error.ts";
import type { OpenContext, Snapshot, TableWriter } from "../format.ts";
import type { Proposal } from "../write/commit-loop.ts";
import { describeFields } from "../write/read-set.ts";
import { rereading } from "../write/retry.ts";
import type { WriteTarget } from "../write/transaction.ts";
import { transact } from "../write/transaction.ts";
import type { WriteOptions, WriteResult } from "../write/write-options.ts";
import type { Direction } from "./direction.ts";
import { needsRebuild, stateOf } from "./direction.ts";
import type { Sides } from "./file-difference.ts";
import { fileDifference, withPartitionFooters } from "./file-difference.ts";
import { FORMAT_NAMES, MIRROR_OF, RETIRED_AT, refuseMirror } from "./mirror-properties.ts";
import { mirroredFiles } from "./mirrored-files.ts";

/** Which mirror `table.sync()` writes. */
export interface SyncOptions extends Pick<WriteOptions, "dryRun" | "threads" | "memory" | "signal" | "onWarning"> {
  /** The mirror's format. */
  to: "iceberg" | "delta";
  /** Of an Iceberg mirror. By default it is 3 if the source has deletion vectors or a type that needs that, and else 2. */
  formatVersion?: number | undefined;
  /** Removes the mirror first, with its history and whatever another engine has committed to it. */
  rebuild?: boolean | undefined;
  /** Makes the mirror the source, and the source a copy that stays as it is now. Open the table again afterwards. */
  promote?: boolean | undefined;
  /** Removes the mirror's metadata, and makes no new one. */
  drop?: boolean | undefined;
  /** A name that an Iceberg mirror is to have in a catalog, which is pointed at its newest state. */
  register?: { readonly catalog: string | URL | object; readonly name: string } | undefined;
}

/** What a sync did to the mirror. Its `state` is the mirror's. */
export interface SyncResult extends Pick<WriteResult, "committed" | "filesAdded" | "filesRemoved" | "state"> {
  /** Files that it had, and whose deletes changed. */
  readonly filesChanged: number;
  /** The source's snapshot or version that the mirror now shows. */
  readonly sourceState: bigint | number | undefined;
}

/** A handle on the mirror, beside that of its source. */
export function mirrorTarget({ source, context }: WriteTarget, location: string, first: Snapshot): WriteTarget {
  let snapshot = first;
  return {
    location,
    context: { ...context, state: {} },
    get source() {
      return { ...source, location, snapshot };
    },
    moveTo(newer) {
      snapshot = newer;
    },
    inTurn: (work) => work(),
  };
}

export function newestOf(target: WriteTarget, context: OpenContext): Promise<Snapshot> {
  return rereading(() => target.source.snapshot.refresh({ ...context, state: {} }));
}

export function notOurMirror(direction: Direction, root: string): LakeError {
  const reason = `the folder already holds ${direction.format === "delta" ? "a Delta" : "an Iceberg"} table that is no mirror of this one; if it is of no use, remove ${direction.folder}/ yourself`;
  return new LakeError("already-exists", reason, { file: root });
}

function checkMirror(mirror: Snapshot, source: Snapshot, direction: Direction, root: string): void {
  const { properties } = mirror;
  if (!properties.has(MIRROR_OF)) throw notOurMirror(direction, root);
  if (properties.has(RETIRED_AT))
    throw needsRebuild(
      `the ${FORMAT_NAMES[direction.format]} table here is the former source, and stays as it was`,
      root,
    );
  if (properties.get(MIRROR_OF) !== direction.idOf(source))
    throw needsRebuild("the mirror is of a table that has since been replaced", root);
}

const partitionKeysOf = (writer: TableWriter): string =>
  writer
    .layout(false)
    .partitionBy.map(({ source }) => leafOf(source).key)
    .join();

async function propose(
  sides: Sides,
  base: TableWriter,
  isNew: boolean,
  { formatVersion }: SyncOptions,
): Promise<Proposal> {
  const { transaction, direction, source, mirror } = sides;
  if (!isNew) checkMirror(mirror, source, direction, base.root);
  const shown = isNew ? undefined : await direction.shownBy(mirror, transaction.context.store);
  if (!isNew && !shown)
    throw needsRebuild(
      "another engine has committed to the mirror, and what it changed is not in the source",
      base.root,
    );
  let difference = await fileDifference(sides, shown);
  let writer = direction.follow(base, source, difference.arriving, formatVersion);
  if (!isNew && partitionKeysOf(writer) !== partitionKeysOf(base)) {
    difference = await fileDifference(sides);
    writer = direction.follow(base, source, difference.arriving, formatVersion);
  }
  const { arriving, removed, deletes } = difference;
  if (deletes.length > 0)
    writer = direction.follow(
      writer,
      source,
      deletes.map(({ positions }) => ({ deleted: positions })),
      formatVersion,
    );
  const caveat =
    describeFields(writer.snapshot.scope.fields) === describeFields(mirror.scope.fields)
      ? undefined
      : direction.caveatOf?.(source);
  if (caveat) transaction.context.warn(caveat);
  if (writer === base && shown && shown.state === stateOf(source)) return { writer };
  return {
    writer,
    added: mirroredFiles(source, writer, await withPartitionFooters(sides, writer, arriving)),
    removed,
    deletes,
    marks: direction.marksFor(base, stateOf(source)),
  };
}

/** Also gives the mirror, and the source as the mirror shows it. */
export async function syncOnce(
  target: WriteTarget,
  direction: Direction,
  options: SyncOptions,
  context: OpenContext,
): Promise<{ result: SyncResult; mirror: WriteTarget; source: Snapshot }> {
  const { dryRun, threads, memory, signal, onWarning } = options;
  const root = direction.rootOf(target.source.snapshot);
  const stored = await rereading(() => direction.open(root, context));
  let [source, filesChanged] = [await newestOf(target, context), 0];
  if (!source.properties.has(RETIRED_AT) || !options.promote) refuseMirror(source, root);
  if (stored) checkMirror(stored, source, direction, root);
  const mirror = mirrorTarget(target, root, stored ?? direction.draft(source, options.formatVersion));
  try {
    const written = await transact(mirror, "sync", { dryRun, threads, memory, signal, onWarning }, (transaction) =>
      transaction.commit(async (base) => {
        source = await newestOf(target, transaction.context);
        const isNew = !stored && stateOf(base.snapshot) === undefined;
        const proposal = await propose({ transaction, direction, source, mirror: base.snapshot }, base, isNew, options);
        filesChanged = proposal.deletes?.length ?? 0;
        return proposal;
      }),
    );
    const { committed, filesAdded, filesRemoved, state } = written;
    const sourceState = source.snapshotId ?? source.version;
    return { result: { committed, filesAdded, filesRemoved, filesChanged, state, sourceState }, mirror, source };
  } catch (error) {
    // Another sync has made the mirror first.
    if (stored || !hasCode(error, "already-exists")) throw error;
    return syncOnce(target, direction, options, context);
  }
}
