import { leafOf, walkFields } from "../../../base/field.ts";
import { stringifyJson } from "../../../base/json.ts";
import { corrupt, decodingFile, unsupported } from "../../../base/lake-error.ts";
import { remember } from "../../../base/remember.ts";
import { compareScalars, leastOf, type Scalar } from "../../../base/scalar.ts";
import type { Properties } from "../../../base/shape.ts";
import type { Staging } from "../../../engine/write/staging.ts";
import { encodeAvroFile, fitsAvro } from "../../../files/codecs/avro-encoder.ts";
import { parseAvroSchema } from "../../../files/codecs/avro-schema.ts";
import type { CheckedStorage } from "../../../storage/checked-storage.ts";
import { joinPath } from "../../../storage/location.ts";
import { Content, type FieldSummary, type ManifestFile, openManifest, Status } from "../manifest.ts";
import { manifestSchema } from "../manifest-schema.ts";
import type { TableMetadata } from "../metadata.ts";
import { type FindField, Partitioning } from "../partitioning.ts";
import { parseSchema } from "../schema.ts";
import { type BoundPartitionField, bindSpec } from "./bind-spec.ts";
import { specFieldsJson } from "./encode-spec.ts";
import type { DataFile, Entry } from "./entry.ts";
import { encodeBound } from "./file-metrics.ts";
import { metadataFolderOf } from "./table-properties.ts";

/** Version 1 demands it, and nothing reads it. */
const BLOCK_SIZE = 64 * 2 ** 20;

export interface NewSnapshot {
  readonly id: bigint;
  readonly sequenceNumber: bigint;
}

/** An entry of a manifest list. `unnumberedRows` are those of its live files that have no row ids of their own. */
export type Listed = Properties & { readonly unnumberedRows?: number };

function summarise(values: readonly (Scalar | null)[], { type }: BoundPartitionField): FieldSummary {
  // Unlike in a filter, -0 comes before 0.
  const compare = (left: Scalar, right: Scalar): number =>
    compareScalars(left, right) || Number(Object.is(right, -0)) - Number(Object.is(left, -0));
  const known = values.filter((value): value is Scalar => value !== null && !Number.isNaN(value));
  const [lower, upper] = [-1, 1].map((sign) =>
    known.length === 0
      ? null
      : encodeBound(
          known.reduce((best, value) => (compare(value, best) * sign > 0 ? value : best)),
          type,
        ),
  );
  return {
    contains_null: values.includes(null),
    contains_nan: values.includes(Number.NaN),
    lower_bound: lower!,
    upper_bound: upper!,
  };
}

/** Reads and writes whole manifests of one table, for one snapshot that is being made. */
export class ManifestIo {
  readonly #metadata: TableMetadata;
  readonly #findField: FindField;
  readonly #store: CheckedStorage;
  readonly #staging: Staging;
  readonly #snapshot: NewSnapshot;
  readonly #specs = new Map<number, BoundPartitionField[] | null>();

  constructor(
    metadata: TableMetadata,
    findField: FindField,
    store: CheckedStorage,
    staging: Staging,
    snapshot: NewSnapshot,
  ) {
    this.#metadata = metadata;
    this.#findField = findField;
    this.#store = store;
    this.#staging = staging;
    this.#snapshot = snapshot;
  }

  #findSpec(specId: number): BoundPartitionField[] | null {
    const spec = this.#metadata.specs.get(specId);
    return remember(this.#specs, specId, () => (spec && bindSpec(spec, this.#findField)) ?? null);
  }

  canRewrite(specId: number): boolean {
    return this.#findSpec(specId) !== null;
  }

  #spec(specId: number): BoundPartitionField[] {
    const spec = this.#findSpec(specId);
    if (spec) return spec;
    throw unsupported(
      `partition spec ${specId} is missing or has a transform that is not supported for writing`,
      this.#metadata.file,
    );
  }

  /** Its live entries, as existing ones. */
  async read(listed: ManifestFile): Promise<Entry[]> {
    const manifest = await openManifest(this.#store, listed.path, listed);
    const specId = listed.specId ?? Number(manifest.avro.metadata("partition-spec-id") ?? 0);
    const spec = this.#spec(specId);
    return decodingFile(listed.path, () => {
      const tuples = new Partitioning(specId, spec, this.#findField, []).tupleReader(manifest.partitionFields);
      const entryType = parseAvroSchema(manifestSchema(3, []));
      return Array.from(
        manifest.files("all"),
        ({ content, path, fields, entry, partition, sequenceNumber, firstRowId }) => {
          const snapshotId = entry.snapshot_id ?? listed.listed?.added_snapshot_id;
          if (sequenceNumber === undefined || snapshotId == null)
            throw corrupt(`the entry of ${path} has no sequence number or snapshot id`);
          const inherits = entry.status === Status.Added || listed.sequenceNumber === 0n;
          const existing = {
            status: Status.Existing,
            specId,
            snapshot_id: snapshotId,
            sequence_number: sequenceNumber,
            file_sequence_number: entry.file_sequence_number ?? (inherits ? listed.sequenceNumber : null),
            data_file: {
              ...fields,
              content,
              partition: tuples.values(partition),
              first_row_id: firstRowId,
            } as unknown as DataFile,
          };
          // Readers pass over most of an entry, but all of it is about to be written again.
          if (!fitsAvro(entryType, existing))
            throw corrupt(`the entry of ${path} lacks a field, or has one of the wrong type`);
          return existing;
        },
      );
    });
  }

  /** A manifest's own schema must have its spec's columns, which today's may have lost. */
  #schemaFor(spec: readonly BoundPartitionField[]): [id: number, schema: Properties] {
    const { schemas, currentSchemaId } = this.#metadata;
    const all = [[currentSchemaId, schemas.get(currentSchemaId)!] as [number, Properties], ...[...schemas].reverse()];
    const holds = (schema: Properties): boolean => {
      const keys = Array.from(walkFields(parseSchema(schema)), (path) => leafOf(path).key);
      return spec.every(({ sourceId }) => keys.includes(sourceId!));
    };
    return all.find(([, schema]) => holds(schema)) ?? all[0]!;
  }

  /** The entries share their spec, and are all of data or all of deletes. */
  async write(entries: readonly Entry[]): Promise<Listed> {
    const { formatVersion } = this.#metadata;
    const { id, sequenceNumber } = this.#snapshot;
    const { specId, data_file: first } = entries[0]!;
    const spec = this.#spec(specId);
    const [schemaId, schema] = this.#schemaFor(spec);
    const header = {
      schema: stringifyJson(schema),
      "schema-id": String(schemaId),
      "partition-spec": stringifyJson(specFieldsJson(spec)),
      "partition-spec-id": String(specId),
      "format-version": String(formatVersion),
      ...(formatVersion > 1 && { content: first.content === Content.Data ? "data" : "deletes" }),
    };
    const records = entries.map((entry) => ({
      ...entry,
      snapshot_id: entry.status === Status.Existing ? entry.snapshot_id : id,
      data_file: formatVersion > 1 ? entry.data_file : { ...entry.data_file, block_size_in_bytes: BLOCK_SIZE },
    }));
    const bytes = await encodeAvroFile(manifestSchema(formatVersion, spec), header, records);
    const file = joinPath(metadataFolderOf(this.#metadata), `${crypto.randomUUID()}-m0.avro`);
    await this.#staging.writeAll(file, bytes);

    const [existing, added, deleted] = [Status.Existing, Status.Added, Status.Deleted].map((status) =>
      entries.filter((entry) => entry.status === status),
    ) as [Entry[], Entry[], Entry[]];
    const rowsOf = (some: readonly Entry[]): number =>
      some.reduce((rows, entry) => rows + entry.data_file.record_count, 0);
    const partitions = spec.map((field, at) =>
      summarise(
        entries.map(({ data_file }) => data_file.partition[at] ?? null),
        field,
      ),
    );
    // Engines disagree on the order of UUIDs, and take a summary without bounds to mean that all values are null.
    const isAmbiguous = partitions.some(
      ({ lower_bound: lower, upper_bound: upper }, at) =>
        spec[at]!.type.kind === "uuid" && lower && compareScalars(lower, upper!) !== 0,
    );
    return {
      manifest_path: file,
      manifest_length: bytes.length,
      partition_spec_id: specId,
      content: Number(first.content !== Content.Data),
      sequence_number: sequenceNumber,
      min_sequence_number: leastOf(
        existing.map((entry) => entry.sequence_number!),
        sequenceNumber,
      ),
      added_snapshot_id: id,
      added_files_count: added.length,
      existing_files_count: existing.length,
      deleted_files_count: deleted.length,
      added_rows_count: rowsOf(added),
      existing_rows_count: rowsOf(existing),
      deleted_rows_count: rowsOf(deleted),
      partitions: isAmbiguous ? null : partitions,
      unnumberedRows: rowsOf([...existing, ...added].filter(({ data_file }) => data_file.first_row_id === undefined)),
    };
  }
}
