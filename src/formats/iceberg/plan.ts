import { isNested, type PrimitiveType } from "../../base/data-type.ts";
import { leafOf } from "../../base/field.ts";
import { parseJson } from "../../base/json.ts";
import { decodingFile } from "../../base/lake-error.ts";
import { prefetch } from "../../base/prefetch.ts";
import { remember } from "../../base/remember.ts";
import { asInteger } from "../../base/shape.ts";
import { FILE_PATH_ID } from "../../engine/deletes/position-deletes.ts";
import type { MappedField, Sequence } from "../../engine/scan/task.ts";
import { type Filter, keysOf } from "../../expr/filter.ts";
import { type ColumnStats, nullsFromCounts, prune } from "../../expr/prune.ts";
import type { PlannedFile, PlanRequest } from "../../table/plannable.ts";
import { DeleteIndex, refusalOf } from "./delete-index.ts";
import { listManifests } from "./list-manifests.ts";
import { type ContentFile, type Manifest, type ManifestFile, openManifest } from "./manifest.ts";
import { parsePartitionFields, type SnapshotEntry, type TableMetadata } from "./metadata.ts";
import { type FindField, Partitioning } from "./partitioning.ts";
import { type Relocate, relocator } from "./relocate.ts";
import { LAST_UPDATED, ROW_ID } from "./schema.ts";
import { decodeBound } from "./values.ts";

const MANIFESTS_AHEAD = { local: 8, remote: 32 };

export interface PlanSource {
  readonly metadata: TableMetadata;
  readonly snapshot: SnapshotEntry;
  readonly findField: FindField;
  readonly mapping: readonly MappedField[] | undefined;
  /** Of the snapshot's manifests, those to read, if not all. */
  readonly manifests?: readonly ManifestFile[] | undefined;
}

/** Where a planned file is listed. Both paths are as recorded. */
export interface FileOrigin {
  readonly manifest: string;
  readonly path: string;
}

function mappedIds(mapping: readonly MappedField[]): (number | undefined)[] {
  return mapping.flatMap(({ id, fields }) => [id, ...mappedIds(fields)]);
}

/** What a manifest entry's metrics prove about the field whose metrics are at `at`. */
function metricsOf(
  { fields, rowCount }: ContentFile,
  at: number,
  type: PrimitiveType,
  isTopLevel: boolean,
): ColumnStats {
  const metric = (name: string): unknown => (fields[name] as unknown[] | null | undefined)?.[at];
  const [values, nulls] = [metric("value_counts"), metric("null_value_counts")] as (number | undefined)[];
  // Inside a struct, some writers do not count the rows where the struct itself is null.
  const complete = isTopLevel || values === rowCount;
  return {
    min: decodeBound(metric("lower_bounds"), type),
    max: decodeBound(metric("upper_bounds"), type),
    nulls: complete && values !== 0 ? nullsFromCounts(nulls, values) : undefined,
    noNaN: metric("nan_value_counts") === 0,
  };
}

function lineageOf({ firstRowId, sequenceNumber }: ContentFile): Map<number, Sequence> | undefined {
  // Rows have no lineage until a commit in version 3 has given their file its first row id.
  if (firstRowId === undefined || sequenceNumber === undefined) return undefined;
  return new Map([
    [ROW_ID.key, { first: firstRowId, step: 1n, stored: true }],
    [LAST_UPDATED.key, { first: sequenceNumber, step: 0n, stored: true }],
  ]);
}

/** Plans one scan of one snapshot. */
class Planner {
  readonly #source: PlanSource;
  readonly #request: PlanRequest;
  readonly #relocate: Relocate;
  readonly #deletes: DeleteIndex;
  readonly #partitionings = new Map<number, Partitioning>();
  readonly #keys: readonly number[];
  /** The filtered fields whose metrics can be used. */
  readonly #metrics: { id: number; type: PrimitiveType; isTopLevel: boolean }[];

  constructor(source: PlanSource, request: PlanRequest) {
    this.#source = source;
    this.#request = request;
    this.#relocate = relocator(source.metadata, source.snapshot);
    this.#deletes = new DeleteIndex(this.#relocate, source.findField);
    // A field that the name mapping has lost reads as null in files without ids, whatever their metrics say.
    const mapped = source.mapping && mappedIds(source.mapping);
    this.#keys = request.audited ?? keysOf(request.filter);
    this.#metrics = this.#keys.flatMap((id) => {
      const path = source.findField(id);
      if (!path || isNested(leafOf(path).type) || mapped?.includes(id) === false) return [];
      return [{ id, type: leafOf(path).type as PrimitiveType, isTopLevel: path.length === 1 }];
    });
  }

  async *plan(): AsyncGenerator<PlannedFile[]> {
    const { store, report, filter } = this.#request;
    const all = this.#source.manifests ?? (await listManifests(store, this.#source.snapshot, this.#relocate));
    const kept = all.filter(({ specId, partitions }) => {
      const partitioning =
        specId !== undefined && this.#source.metadata.specs.has(specId) ? this.#partitioning(specId) : undefined;
      return (partitioning?.pruneManifest(filter, partitions) ?? filter) !== false;
    });
    const [data, deletes] = [false, true].map((holdsDeletes) =>
      kept.filter((manifest) => manifest.holdsDeletes === holdsDeletes),
    );
    report.manifests += all.filter((manifest) => !manifest.holdsDeletes).length;
    report.manifestsSkipped += report.manifests - data!.length;

    const ahead = MANIFESTS_AHEAD[store.isRemote ? "remote" : "local"];
    const open = async (listed: ManifestFile): Promise<[ManifestFile, Manifest]> => [
      listed,
      await openManifest(store, this.#relocate(listed.path), listed),
    ];
    for await (const [listed, manifest] of prefetch(deletes!, ahead, open))
      decodingFile(manifest.file, () => this.#indexDeletes(listed, manifest));
    this.#deletes.seal();
    for await (const [listed, manifest] of prefetch(data!, ahead, open))
      yield decodingFile(manifest.file, () => this.#planManifest(listed, manifest));
  }

  #partitioning(specId: number, manifest?: Manifest): Partitioning {
    return remember(this.#partitionings, specId, () => {
      const { metadata, findField } = this.#source;
      const spec =
        metadata.specs.get(specId) ??
        parsePartitionFields(parseJson(manifest?.avro.metadata("partition-spec") ?? "null", "the partition spec"));
      return new Partitioning(specId, spec, findField, this.#keys);
    });
  }

  #partitioningOf(listed: ManifestFile, manifest: Manifest): Partitioning {
    return this.#partitioning(listed.specId ?? Number(manifest.avro.metadata("partition-spec-id") ?? 0), manifest);
  }

  #indexDeletes(listed: ManifestFile, manifest: Manifest): void {
    const partitioning = this.#partitioningOf(listed, manifest);
    const tuples = partitioning.tupleReader(manifest.partitionFields);
    for (const entry of manifest.files([FILE_PATH_ID]))
      this.#deletes.add(entry, tuples.key(entry.partition), partitioning.isUnpartitioned);
  }

  #planManifest(listed: ManifestFile, manifest: Manifest): PlannedFile[] {
    const { report, keys, audited } = this.#request;
    const partitioning = this.#partitioningOf(listed, manifest);
    const tuples = partitioning.tupleReader(manifest.partitionFields);
    const metricIds = this.#metrics.map(({ id }) => id);
    const wantsLineage = keys.has(ROW_ID.key) || keys.has(LAST_UPDATED.key);
    const byMetrics = (filter: Filter, entry: ContentFile): Filter =>
      prune(filter, (key) => {
        const at = metricIds.indexOf(key);
        return at < 0 ? undefined : metricsOf(entry, at, this.#metrics[at]!.type, this.#metrics[at]!.isTopLevel);
      });
    const pruner = (entry: ContentFile) => (filter: Filter) =>
      byMetrics(tuples.prune(partitioning.pruneManifest(filter, listed.partitions), entry.partition), entry);
    const planned: PlannedFile[] = [];
    for (const entry of manifest.files(metricIds)) {
      const { partition, rowCount } = entry;
      report.files++;
      const residual = tuples.prune(this.#request.filter, partition);
      const filter = byMetrics(residual, entry);
      if (filter === false) {
        report[residual === false ? "filesSkippedByPartition" : "filesSkippedByStatistics"]++;
        continue;
      }
      const deletes = this.#deletes.isEmpty ? undefined : this.#deletes.deletesFor(entry, tuples.key(partition));
      const constants = tuples.constants(partition);
      const sequences = wantsLineage ? lineageOf(entry) : undefined;
      if (wantsLineage && !sequences) constants.set(ROW_ID.key, null).set(LAST_UPDATED.key, null);
      planned.push({
        ...deletes,
        file: this.#relocate(entry.path),
        format: entry.format,
        size: Math.max(0, asInteger(entry.fields.file_size_in_bytes, "file_size_in_bytes")),
        // Old imports record -1.
        rowCount: rowCount < 0 ? undefined : rowCount,
        refusal: refusalOf(entry, "this data file") ?? deletes?.refusal,
        constants,
        sequences,
        filter,
        partition: tuples.describe.bind(undefined, partition),
        origin: { manifest: listed.path, path: entry.path } satisfies FileOrigin,
        specId: partitioning.specId,
        prune: audited && pruner(entry),
      });
    }
    return planned;
  }
}

export function planSnapshot(source: PlanSource, request: PlanRequest): AsyncIterable<PlannedFile[]> {
  return new Planner(source, request).plan();
}
