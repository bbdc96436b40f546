import { MIB } from "../../base/limits.ts";
import { remember } from "../../base/remember.ts";
import type { PlannedFile } from "../plannable.ts";

/** A file above this share of the target is left as it is. */
const FULL = 0.75;
/** Small partitions are rewritten together up to this size, since each rewrite has a cost of its own. */
const LEAST_BIN_BYTES = 64 * MIB;
/** Unless it is to be sorted, a large partition is cut into bins of so many files' worth, so that a conflict wastes little. */
const FILES_PER_BIN = 8;

export interface Packing {
  readonly targetBytes: number;
  /** Iceberg's current one. */
  readonly specId: number | undefined;
  readonly isSorted: boolean;
}

export function hasDeletes({ positionDeletes, equalityDeletes }: PlannedFile): boolean {
  return positionDeletes !== undefined || Boolean(equalityDeletes?.length);
}

export function sizeOfFiles(files: readonly PlannedFile[]): number {
  return files.reduce((bytes, { size }) => bytes + size, 0);
}

/** The files that are worth rewriting, by partition. Those of an earlier partitioning count as one partition. */
export function compactableFiles(
  files: Iterable<PlannedFile>,
  { targetBytes, specId, isSorted }: Packing,
): PlannedFile[][] {
  const isStale = (file: PlannedFile): boolean => specId !== undefined && file.specId !== specId;
  const isDue = (file: PlannedFile): boolean => isSorted || hasDeletes(file) || isStale(file);
  const partitions = new Map<string, PlannedFile[]>();
  for (const file of files) {
    if (isDue(file) || file.size < targetBytes * FULL)
      remember(
        partitions,
        isStale(file) ? "" : JSON.stringify([file.partition(), file.partitionSpelling]),
        () => [],
      ).push(file);
  }
  return [...partitions.values()].filter(
    (group) => group.length > Math.ceil(sizeOfFiles(group) / targetBytes) || group.some(isDue),
  );
}

/** Sets of files that are each rewritten in one go. A file that a table lists twice is in one set. */
export function packFiles(
  files: Iterable<PlannedFile>,
  packing: Packing,
  mostBytes = packing.targetBytes * FILES_PER_BIN,
): PlannedFile[][] {
  const bins: PlannedFile[][] = [];
  const binOf = new Map<string, PlannedFile[]>();
  const fullBetweenPartitions = Math.min(LEAST_BIN_BYTES, mostBytes);
  const fullWithinPartition = packing.isSorted ? Number.POSITIVE_INFINITY : Math.max(mostBytes, packing.targetBytes);
  let bytes = Number.POSITIVE_INFINITY;
  for (const group of compactableFiles(files, packing)) {
    for (const [at, file] of group.entries()) {
      if (bytes >= (at === 0 ? fullBetweenPartitions : fullWithinPartition)) {
        bins.push([]);
        bytes = 0;
      }
      remember(binOf, file.file, () => bins.at(-1)!).push(file);
      bytes += file.size;
    }
  }
  return bins.filter((bin) => bin.length > 0);
}
