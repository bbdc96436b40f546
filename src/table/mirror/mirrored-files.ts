// The source's files as the mirror's format takes them, with what the source's statistics prove.

import type { DataType, PrimitiveType } from "../../base/data-type.ts";
import { widthOf } from "../../base/data-type.ts";
import { leafOf, walkFields } from "../../base/field.ts";
import { unsupported } from "../../base/lake-error.ts";
import type { Scalar } from "../../base/scalar.ts";
import { compareScalars } from "../../base/scalar.ts";
import type { WrittenFile } from "../../engine/write/data-layout.ts";
import type { LeafSummary } from "../../engine/write/parquet-file.ts";
import { constantSummary } from "../../engine/write/parquet-file.ts";
import type { ColumnStats } from "../../expr/prune.ts";
import { truncateUpper } from "../../files/parquet/write/truncate-bound.ts";
import { isText } from "../../rows/in/exact-scalar.ts";
import { misreading } from "../foreign/misreading.ts";
import type { Snapshot, TableWriter } from "../format.ts";
import type { ArrivingFile } from "./direction.ts";
import { measuredPaths } from "./file-difference.ts";
import type { LakeFormat } from "./mirror-properties.ts";
import { FORMAT_NAMES } from "./mirror-properties.ts";

const REWRITE = "rewrite the source's files with `compact --sort-by`";

function leafSummary(stats: ColumnStats | undefined, type: DataType, rows: number): LeafSummary | undefined {
  if (!stats) return undefined;
  const { min, noNaN, nullCount } = stats;
  // A bound that stands for every text with some prefix ends in a byte that no text has.
  const isOpen = type.kind === "string" && (stats.max as Uint8Array | undefined)?.at(-1) === 255;
  const max = isOpen ? truncateUpper(stats.max as Uint8Array, (stats.max as Uint8Array).length - 1, true) : stats.max;
  const isSound =
    min !== undefined &&
    max !== undefined &&
    compareScalars(min, max) <= 0 &&
    [min, max].every((bound) => fitsType(bound, type as PrimitiveType));
  return {
    bytes: undefined,
    values: rows,
    nulls: nullCount,
    nans: type.kind === "float" && noNaN ? 0 : undefined,
    min: isSound ? min : undefined,
    max: isSound ? max : undefined,
  };
}

/** A bound that was moved outward may have left its type's range, and one that was cut may have ended inside a character. */
function fitsType(bound: Scalar, type: PrimitiveType): boolean {
  if (type.kind === "string") return isText(bound as Uint8Array);
  return typeof bound === "bigint"
    ? BigInt.asIntN(Math.max(4, widthOf(type)) * 8, bound) === bound
    : !Number.isNaN(bound);
}

export function mirroredFiles(source: Snapshot, writer: TableWriter, files: readonly ArrivingFile[]): WrittenFile[] {
  const [layout, mirror] = [writer.layout(false), writer.snapshot];
  const keysOf = ({ scope }: Snapshot): number[] => Array.from(walkFields(scope.fields), (path) => leafOf(path).key);
  const [theirs, ours] = [keysOf(source), keysOf(mirror)];
  const ownKey = new Map(theirs.map((key, at) => [key, ours[at]!]));
  const partitionKeys = layout.partitionBy.map((column) => theirs[ours.indexOf(leafOf(column.source).key)]!);
  const measured = measuredPaths(source.scope.fields).map(leafOf);
  return files.map(({ task, rows, deleted, footer }) => {
    const { file, size, constants, bounds, boundsSkipDeleted } = task;
    const partition = partitionKeys.map((key) => constants.get(key) as Scalar | null);
    if (footer) {
      const own = new Map(partitionKeys.map((key, at) => [ownKey.get(key)!, partition[at]!]));
      const isModern = (key: number): boolean =>
        bounds![measured.findIndex((field) => field.key === key)]?.min !== undefined;
      const fault = misreading(footer, { ...source, constants }, { ...mirror, constants: own }, isModern);
      if (fault)
        throw unsupported(
          `${FORMAT_NAMES[mirror.format as LakeFormat]} would misread this file, since ${fault}; ${REWRITE}`,
          file,
        );
    }
    const leaves = new Map<number, LeafSummary>();
    for (const [at, { key, type }] of boundsSkipDeleted ? [] : measured.entries()) {
      const leaf = constants.has(key) ? undefined : leafSummary(bounds![at], type, rows);
      if (constants.has(key))
        leaves.set(ownKey.get(key)!, constantSummary(constants.get(key) as Scalar | null, type, rows));
      else if (leaf) leaves.set(ownKey.get(key)!, leaf);
    }
    return { file, layout, partition, rows, bytes: size, rowGroupOffsets: [], leaves, deleted };
  });
}
