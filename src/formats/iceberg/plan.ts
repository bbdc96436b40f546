import { isNested, type PrimitiveType } from "../../base/data-type.ts";
import { leafOf } from "../../base/field.ts";
import { parseJson } from "../../base/json.ts";
import { pausingInFile } from "../../base/lake-error.ts";
import { forEachPausing, runPausing } from "../../base/pause.ts";
import { prefetch } from "../../base/prefetch.ts";
import { remember } from "../../base/remember.ts";
import { tupleKey } from "../../base/scalar.ts";
import { serialOf } from "../../base/serial-of.ts";
import { asInteger } from "../../base/shape.ts";
import { FILE_PATH_ID } from "../../engine/deletes/position-deletes.ts";
import type { MappedField, Sequence } from "../../engine/scan/task.ts";
import { type Filter, keysOf } from "../../expr/filter.ts";
import { type ColumnStats, nullsFromCounts, prune } from "../../expr/prune.ts";
import { FileIndex } from "../../table/file-index.ts";
import type { PlannedFile, PlanRequest } from "../../table/plannable.ts";
import { DeleteIndex, refusalOf } from "./delete-index.ts";
import { listManifests } from "./list-manifests.ts";
import { type ContentFile, type EntryPlace, type Manifest, type ManifestFile, openManifest } from "./manifest.ts";
import { parsePartitionFields, type SnapshotEntry, type TableMetadata } from "./metadata.ts";
import { type FindField, Partitioning, type TupleReader } from "./partitioning.ts";
import { type Relocate, relocator } from "./relocate.ts";
import { LAST_UPDATED, ROW_ID } from "./schema.ts";
import { decodeBound } from "./values.ts";

const MANIFESTS_AHEAD = { local: 8, remote: 32 };
/** What a delete file takes in a `DeleteIndex`, roughly. */
const DELETE_BYTES = 800;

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

/** A view would keep its whole block of the manifest alive. */
function ownCopy<T>(value: T): T {
  return value instanceof Uint8Array ? (value.slice() as T) : value;
}

/** What a manifest entry's metrics prove about the field whose metrics are at `at`. */
function metricsOf(
  { fields, rowCount }: Pick<ContentFile, "fields" | "rowCount">,
  at: number,
  type: PrimitiveType,
  isTopLevel: boolean,
): ColumnStats {
  const metric = (name: string): unknown => (fields[name] as unknown[] | null | undefined)?.[at];
  const [values, nulls] = [metric("value_counts"), metric("null_value_counts")] as (number | undefined)[];
  // Inside a struct, some writers do not count the rows where the struct itself is null.
  const complete = isTopLevel || values === rowCount;
  return {
    min: ownCopy(decodeBound(metric("lower_bounds"), type)),
    max: ownCopy(decodeBound(metric("upper_bounds"), type)),
    nulls: complete && values !== 0 ? nullsFromCounts(nulls, values) : undefined,
    nullCount: complete && values !== 0 ? nulls : undefined,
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
  readonly #partitionings = new Map<number, Partitioning>();
  readonly #keys: readonly number[];
  /** The filtered fields whose metrics can be used. */
  readonly #metrics: { id: number; type: PrimitiveType; isTopLevel: boolean }[];

  constructor(source: PlanSource, request: PlanRequest) {
    this.#source = source;
    this.#request = request;
    this.#relocate = relocator(source.metadata, source.snapshot);
    // A field that the name mapping has lost reads as null in files without ids, whatever their metrics say.
    const mapped = source.mapping && mappedIds(source.mapping);
    const { audited, filter, bounded = [] } = request;
    this.#keys = audited ?? [...new Set([...keysOf(filter), ...bounded])];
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

    const index = await this.#indexDeletes(deletes!);
    for await (const [listed, manifest] of this.#open(data!))
      yield await pausingInFile(manifest.file, this.#planManifest(listed, manifest, index));
  }

  #open(manifests: readonly ManifestFile[]): AsyncGenerator<[ManifestFile, Manifest]> {
    const { store } = this.#request;
    return prefetch(manifests, MANIFESTS_AHEAD[store.isRemote ? "remote" : "local"], async (listed) => [
      listed,
      await openManifest(store, this.#relocate(listed.path), listed),
    ]);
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

  async #indexDeletes(manifests: readonly ManifestFile[]): Promise<DeleteIndex | undefined> {
    if (manifests.length === 0) return undefined;
    const { findField, snapshot } = this.#source;
    const load = async (): Promise<DeleteIndex> => {
      const index = new DeleteIndex(this.#relocate, findField);
      for await (const [listed, manifest] of this.#open(manifests))
        await pausingInFile(manifest.file, this.#addDeletes(index, listed, manifest));
      index.seal();
      return index;
    };
    return this.#request.store.cached({
      files: manifests.map(({ path }) => this.#relocate(path)),
      // Each state of an open table has a `findField` of its own.
      what: `deletes of ${snapshot.id} in state ${serialOf(findField)}`,
      load,
      bytesOf: ({ count }) => count * DELETE_BYTES,
    });
  }

  async #addDeletes(index: DeleteIndex, listed: ManifestFile, manifest: Manifest): Promise<void> {
    const partitioning = this.#partitioningOf(listed, manifest);
    const tuples = partitioning.tupleReader(manifest.partitionFields);
    await forEachPausing(manifest.files([FILE_PATH_ID]), (entry) =>
      index.add(entry, tuples.key(entry.partition), partitioning.isUnpartitioned),
    );
  }

  /** The entries that the filter may need. The others are counted in the report, and never decoded in full. */
  async #candidates(listed: ManifestFile, manifest: Manifest, tuples: TupleReader): Promise<Iterable<ContentFile>> {
    const { store, filter, report } = this.#request;
    const metrics = this.#metrics;
    const metricIds = metrics.map(({ id }) => id);
    if (filter === true) return manifest.files(metricIds);
    const { firstRowId, liveEntries, length } = listed;
    const index = await store.cached({
      files: [],
      what: `index of ${serialOf(manifest.avro)} ${[firstRowId, liveEntries, length]} ${JSON.stringify(metrics)}`,
      async load() {
        const built = new FileIndex<EntryPlace, readonly unknown[]>(metricIds);
        await forEachPausing(manifest.summaries(metricIds), (entry) =>
          built.add(
            { record: entry.record, firstRowId: entry.firstRowId },
            tupleKey(entry.partition),
            () => entry.partition.map(ownCopy),
            (at) => metricsOf(entry, at, metrics[at]!.type, metrics[at]!.isTopLevel),
          ),
        );
        return built;
      },
      bytesOf: ({ bytes }) => bytes,
    });
    const places = await runPausing(index.select(filter, (tuple) => tuples.prune(filter, tuple), report));
    return places.length > 0 ? manifest.filesAt(metricIds, places) : [];
  }

  async #planManifest(
    listed: ManifestFile,
    manifest: Manifest,
    index: DeleteIndex | undefined,
  ): Promise<PlannedFile[]> {
    const { report, keys, audited, bounded } = this.#request;
    const partitioning = this.#partitioningOf(listed, manifest);
    const tuples = partitioning.tupleReader(manifest.partitionFields);
    const metricIds = this.#metrics.map(({ id }) => id);
    const wantsLineage = keys.has(ROW_ID.key) || keys.has(LAST_UPDATED.key);
    const statsOf = (entry: ContentFile, key: number): ColumnStats | undefined => {
      const at = metricIds.indexOf(key);
      return at < 0 ? undefined : metricsOf(entry, at, this.#metrics[at]!.type, this.#metrics[at]!.isTopLevel);
    };
    const byMetrics = (filter: Filter, entry: ContentFile): Filter => prune(filter, (key) => statsOf(entry, key));
    const pruner = (entry: ContentFile) => (filter: Filter) =>
      byMetrics(tuples.prune(partitioning.pruneManifest(filter, listed.partitions), entry.partition), entry);
    const planned: PlannedFile[] = [];
    await forEachPausing(await this.#candidates(listed, manifest, tuples), (entry) => {
      const { partition, rowCount } = entry;
      report.files++;
      const residual = tuples.prune(this.#request.filter, partition);
      const filter = byMetrics(residual, entry);
      if (filter === false) {
        report[residual === false ? "filesSkippedByPartition" : "filesSkippedByStatistics"]++;
        return;
      }
      const deletes = index?.count ? index.deletesFor(entry, tuples.key(partition)) : undefined;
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
        bounds: bounded?.map((key) => statsOf(entry, key)),
      });
    });
    return planned;
  }
}

export function planSnapshot(source: PlanSource, request: PlanRequest): AsyncIterable<PlannedFile[]> {
  return new Planner(source, request).plan();
}
