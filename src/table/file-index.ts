// The statistics of a group of data files, such as one manifest's, for the columns that a filter tests. It is small, and
// depends on the filter's columns but not on its values. So it is cached, and a look-up decodes only the entries it needs.
import type { Steps } from "../base/pause.ts";
import { remember } from "../base/remember.ts";
import { compareScalars, type Scalar } from "../base/scalar.ts";
import type { ScanReport } from "../engine/scan/report.ts";
import type { Filter } from "../expr/filter.ts";
import { type ColumnStats, prune } from "../expr/prune.ts";

/** Neighbours were mostly written together, and so many are first tried as one. */
const ZONE_FILES = 64;
// What the objects take, roughly.
const [FILE_BYTES, STATS_BYTES, VIEW_BYTES, PARTITION_BYTES] = [64, 120, 100, 400];

type Stats = ColumnStats | undefined;

/** What is true of the rows of both. */
function joinStats(left: Stats, right: Stats): Stats {
  if (!left || !right) return undefined;
  const nulls = left.nulls === right.nulls ? left.nulls : undefined;
  if (left.nulls === "all" || right.nulls === "all") return { ...(left.nulls === "all" ? right : left), nulls };
  const outer = (a: Scalar | undefined, b: Scalar | undefined, side: number): Scalar | undefined =>
    a === undefined || b === undefined ? undefined : compareScalars(a, b) * side > 0 ? a : b;
  const noNaN = left.noNaN && right.noNaN;
  return { min: outer(left.min, right.min, -1), max: outer(left.max, right.max, 1), nulls, noNaN };
}

/** Bounds that cross prove nothing, and must not pass for sound ones once they are joined with others. */
function ifSound(stats: Stats): Stats {
  const isCrossed = stats?.min !== undefined && stats.max !== undefined && compareScalars(stats.min, stats.max) > 0;
  return isCrossed ? undefined : stats;
}

const sizeOf = (bound: Scalar | undefined): number => (typeof bound === "object" ? VIEW_BYTES + bound.length : 0);

/** `Place` is how the format finds a file's entry again, and `Partition` is its partition values in any form. */
export class FileIndex<Place, Partition> {
  bytes = 0;
  readonly #keys: readonly number[];
  readonly #places: Place[] = [];
  readonly #partitions: Partition[] = [];
  readonly #partitionNumbers = new Map<string, number>();
  readonly #partitionOfFile: number[] = [];
  /** By key, and then by file or by zone. */
  readonly #files: Stats[][];
  readonly #zones: Stats[][];

  constructor(keys: readonly number[]) {
    this.#keys = keys;
    this.#files = keys.map(() => []);
    this.#zones = keys.map(() => []);
  }

  get count(): number {
    return this.#places.length;
  }

  /** `partition` is called once for each `partitionKey`. `statsAt` gets the place of each key. All that they give is kept. */
  add(place: Place, partitionKey: string, partition: () => Partition, statsAt: (at: number) => Stats): void {
    const file = this.#places.push(place) - 1;
    const zone = Math.floor(file / ZONE_FILES);
    const number = remember(this.#partitionNumbers, partitionKey, () => {
      this.bytes += PARTITION_BYTES + partitionKey.length * 2;
      return this.#partitions.push(partition()) - 1;
    });
    this.#partitionOfFile.push(number);
    this.bytes += FILE_BYTES;
    for (let at = 0; at < this.#keys.length; at++) {
      const [stats, zones] = [statsAt(at), this.#zones[at]!];
      this.#files[at]!.push(stats);
      zones[zone] = file % ZONE_FILES ? joinStats(zones[zone], ifSound(stats)) : ifSound(stats);
      this.bytes += STATS_BYTES + sizeOf(stats?.min) + sizeOf(stats?.max);
    }
  }

  /** The places of the files that may have rows that pass. The others are counted in the report. */
  *select(filter: Filter, byPartition: (partition: Partition) => Filter, report: ScanReport): Steps<Place[]> {
    const byStats = (given: Filter, stats: readonly Stats[][], at: number): Filter =>
      prune(given, (key) => stats[this.#keys.indexOf(key)]?.[at]);
    const residuals = new Array<Filter | undefined>(this.#partitions.length);
    const places: Place[] = [];
    for (let first = 0; first < this.count; first += ZONE_FILES) {
      const mayPass = byStats(filter, this.#zones, first / ZONE_FILES) !== false;
      for (let file = first; file < Math.min(this.count, first + ZONE_FILES); file++) {
        const number = this.#partitionOfFile[file]!;
        residuals[number] ??= byPartition(this.#partitions[number]!);
        const residual = residuals[number];
        if (residual === false) report.filesSkippedByPartition++;
        else if (mayPass && byStats(residual, this.#files, file) !== false) places.push(this.#places[file]!);
        else report.filesSkippedByStatistics++;
      }
      yield;
    }
    report.files += this.count - places.length;
    return places;
  }
}
