// What `sync` needs to know of the two formats. Everything else about it is written once.

import type { FieldPath } from "../../base/field.ts";
import { LakeError, unlessMissing, unsupported } from "../../base/lake-error.ts";
import type { RoaringBitmap } from "../../files/codecs/roaring.ts";
import type { ParquetFile } from "../../files/parquet/footer.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import type { OpenContext, Snapshot, TableWriter } from "../format.ts";
import type { Plannable, PlannedFile } from "../plannable.ts";
import type { LakeFormat } from "./mirror-properties.ts";
import { FORMAT_NAMES, MIRROR_OF } from "./mirror-properties.ts";

/** A file of the source that the mirror is about to get. */
export interface ArrivingFile {
  readonly task: PlannedFile;
  readonly rows: number;
  readonly deleted: RoaringBitmap | undefined;
  /** Only where the source's metadata leaves a doubt about it. */
  readonly footer: ParquetFile | undefined;
}

/** From a source of one format to a mirror of the other. A state is a snapshot's id or a version, and `undefined` is none yet. */
export interface Direction {
  /** The mirror's. */
  readonly format: LakeFormat;
  idOf(source: Snapshot): string;
  rootOf(source: Snapshot): string;
  /** Exactly the files that have come since a state. Nothing if anything else may have happened. */
  appendedAfter(source: Snapshot, state: bigint | undefined, store: CheckedStorage): Promise<Plannable | undefined>;
  /** Whether only the file's footer can show that the mirror would read it as the source does. `paths` go with its `bounds`. */
  isDoubtful(source: Snapshot, file: PlannedFile, paths: readonly FieldPath[]): boolean;

  /** The newest state of whatever table of the mirror's format is in the folder. */
  open(root: string, context: OpenContext): Promise<Snapshot | undefined>;
  draft(source: Snapshot, formatVersion: number | undefined): Snapshot;
  /**
   * The writer with the source's columns in their order, and able to hold these files; `base` itself if it already is. It
   * refuses what the format cannot express.
   */
  follow(
    base: TableWriter,
    source: Snapshot,
    files: readonly Partial<ArrivingFile>[],
    formatVersion: number | undefined,
  ): TableWriter;
  /** What the mirror's users should know of these columns. */
  caveatOf?(source: Snapshot): string | undefined;
  marksFor(base: TableWriter, state: bigint | undefined): Map<string, string>;
  /** The source's state that the mirror shows. Nothing if the mirror's last commit is not one of `sync`. */
  shownBy(mirror: Snapshot, store: CheckedStorage): Promise<{ readonly state: bigint | undefined } | undefined>;
  /** The writer of a mirror that is to be one no longer. */
  release(mirror: TableWriter): TableWriter;
  /** The folder that holds the mirror's metadata, and whether a name in it is one that makes it a table. */
  readonly folder: string;
  isEntryPoint(name: string): boolean;
}

export function stateOf({ snapshotId, version }: Snapshot): bigint | undefined {
  return snapshotId ?? (version === undefined ? undefined : BigInt(version));
}

/** Nothing if the state has expired. */
export async function sourceAt(source: Snapshot, state: bigint, context: OpenContext): Promise<Snapshot | undefined> {
  const choice = source.format === "delta" ? { version: Number(state) } : { snapshot: state };
  return source.refresh({ ...context, state: choice, warn() {} }).catch(unlessMissing);
}

/** The mirror of this very table, or the source that it has replaced. */
export async function openMirror(
  source: Snapshot,
  direction: Direction,
  context: OpenContext,
): Promise<Snapshot | undefined> {
  const other = await direction.open(direction.rootOf(source), { ...context, state: {} });
  return other?.properties.get(MIRROR_OF) === direction.idOf(source) ? other : undefined;
}

export function cannotExpress(format: LakeFormat, what: string, file?: string): LakeError {
  return unsupported(
    `${what}, which ${FORMAT_NAMES[format]} cannot express over the same files; nothing was synced`,
    file,
  );
}

export function needsRebuild(reason: string, file: string | undefined): LakeError {
  return new LakeError("conflict", `${reason}; \`sync --rebuild\` makes the mirror anew from the source`, { file });
}
