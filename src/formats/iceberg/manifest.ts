// Manifest lists and manifests. Fields are found by id, or by name in files whose writer left the ids out.

import { corrupt, inFile, pausingInFile, unsupported } from "../../base/lake-error.ts";
import { forEachPausing } from "../../base/pause.ts";
import { remember } from "../../base/remember.ts";
import { asArray, asInteger, asLong, asObject, asString, optional, type Properties } from "../../base/shape.ts";
import {
  type AvroDecoder,
  arrayDecoder,
  avroDecoder,
  avroSkipper,
  forEachBlock,
  recordDecoder,
  throughUnion,
} from "../../files/codecs/avro-decoder.ts";
import { type AvroFile, openAvroFile } from "../../files/codecs/avro-file.ts";
import { type AvroField, type AvroType, withoutNull } from "../../files/codecs/avro-schema.ts";
import type { ByteCursor } from "../../files/codecs/byte-cursor.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { ENTRY_IDS, FILE_IDS, type FieldIds as Ids, LIST_IDS, SUMMARY_IDS } from "./manifest-schema.ts";

export enum Content {
  Data,
  PositionDeletes,
  EqualityDeletes,
}

export enum Status {
  Existing,
  Added,
  Deleted,
}

export interface FieldSummary {
  readonly contains_null?: boolean | null;
  readonly contains_nan?: boolean | null;
  readonly lower_bound?: Uint8Array | null;
  readonly upper_bound?: Uint8Array | null;
}

export interface ManifestFile {
  /** As recorded. */
  readonly path: string;
  readonly holdsDeletes: boolean;
  readonly sequenceNumber: bigint;
  /** These are absent where the snapshot has no manifest list, or it does not record them. */
  readonly length?: number | undefined;
  readonly specId?: number | undefined;
  readonly liveEntries?: number | undefined;
  readonly partitions?: readonly FieldSummary[] | undefined;
  readonly firstRowId?: bigint | undefined;
  readonly encrypted?: boolean;
  /** All of its entry in the manifest list, under the specification's names. */
  readonly listed?: Properties | undefined;
}

/** Where a live entry is in its manifest, with what it inherits from those before it. */
export interface EntryPlace {
  readonly record: number;
  readonly firstRowId: bigint | undefined;
}

/** As much of a live entry as pruning needs. */
export type FileSummary = EntryPlace & Pick<ContentFile, "content" | "rowCount" | "partition" | "fields" | "entry">;

/** A live entry. `fields` holds its `data_file` under the specification's names, for what only some readers need. */
export interface ContentFile {
  readonly content: Content;
  readonly path: string;
  readonly format: string;
  readonly rowCount: number;
  readonly sequenceNumber: bigint | undefined;
  readonly firstRowId: bigint | undefined;
  /** In the order of the manifest's own schema. */
  readonly partition: readonly unknown[];
  readonly fields: Properties;
  /** The entry around `fields`, as it is stored. */
  readonly entry: Properties;
}

export interface Manifest {
  readonly file: string;
  readonly avro: AvroFile;
  readonly partitionFields: readonly AvroField[];
  /** The metrics of `metricIds` are arrays in that order, under the names of their maps. `all` leaves nothing out. */
  files(metricIds: readonly number[] | "all"): Generator<ContentFile>;
  /** Faster than `files`, since it leaves out the path and most else. */
  summaries(metricIds: readonly number[]): Generator<FileSummary>;
  /** The entries at some of the places that `summaries` gave, in their order. */
  filesAt(metricIds: readonly number[], places: readonly EntryPlace[]): Generator<ContentFile>;
}

const METRICS = ["value_counts", "null_value_counts", "lower_bounds", "upper_bounds", "nan_value_counts"];
/** Planning skips these. */
const UNUSED = [
  "block_size_in_bytes",
  "column_sizes",
  "split_offsets",
  "sort_order_id",
  "snapshot_id",
  "file_sequence_number",
];

const SUMMARISED = ["status", "data_file", "content", "partition", "record_count", "first_row_id", ...METRICS];
const UNSUMMARISED = Object.keys({ ...ENTRY_IDS, ...FILE_IDS }).filter((name) => !SUMMARISED.includes(name));
// What the objects take, roughly.
const [LISTED_BYTES, HEADER_BYTES] = [1500, 8000];

function without(ids: Ids, names: readonly string[]): Ids {
  return Object.fromEntries(Object.entries(ids).filter(([name]) => !names.includes(name)));
}

function nameOf(field: AvroField, ids: Ids): string | undefined {
  return Object.keys(ids).find((name) => (field.id === undefined ? name === field.name : ids[name] === field.id));
}

function project(
  type: AvroType,
  ids: Ids,
  decoderFor: (name: string, type: AvroType) => AvroDecoder | undefined = () => undefined,
): AvroDecoder {
  return recordDecoder(type, (field) => {
    const name = nameOf(field, ids);
    return name === undefined ? undefined : [name, decoderFor(name, field.type) ?? avroDecoder(field.type)];
  });
}

function fieldsOf(type: AvroType | undefined): readonly AvroField[] {
  const record = type && withoutNull(type);
  return record?.kind === "record" ? record.fields : [];
}

/** Of a map from field id, which Avro holds as an array of pairs, decodes only the wanted values. */
function metricDecoder(type: AvroType, wanted: readonly number[]): AvroDecoder {
  return throughUnion(type, (array) => {
    const [key, value, ...more] = array.kind === "array" && array.items.kind === "record" ? array.items.fields : [];
    if (key?.type.kind !== "int" || !value || more.length > 0) return avroSkipper(array);
    const [decode, skip] = [avroDecoder(value.type), avroSkipper(value.type)];
    let found: unknown[] = [];
    const isCount = value.type.kind === "long";
    const isBound = value.type.kind === "bytes" && value.type.size === undefined;
    const pairs = (cursor: ByteCursor, count: number): void => {
      for (let left = count; left > 0; left--) {
        const id = cursor.integer();
        let at = wanted.length - 1;
        while (at >= 0 && wanted[at] !== id) at--;
        // Passing over the other columns is most of planning.
        if (at >= 0) found[at] = decode(cursor);
        else if (isCount) cursor.skipVarints(1);
        else if (isBound) cursor.skip(cursor.integer());
        else skip(cursor);
      }
    };
    return (cursor) => {
      found = new Array(wanted.length);
      forEachBlock(cursor, pairs);
      return found;
    };
  });
}

function tupleDecoder(type: AvroType): AvroDecoder {
  const decoders = fieldsOf(type).map((field) => avroDecoder(field.type));
  return throughUnion(type, () => (cursor) => decoders.map((decode) => decode(cursor)));
}

function toManifestFile(record: Properties): ManifestFile {
  const content = asInteger(record.content ?? 0, "a manifest's content");
  if (content !== 0 && content !== 1) throw unsupported(`manifests of content type ${content} are not supported`);
  const counts = [record.added_files_count, record.existing_files_count];
  return {
    path: asString(record.manifest_path, "manifest_path"),
    holdsDeletes: content === 1,
    sequenceNumber: asLong(record.sequence_number ?? 0, "a manifest's sequence_number"),
    length: optional(asInteger, record.manifest_length, "manifest_length"),
    specId: asInteger(record.partition_spec_id, "partition_spec_id"),
    liveEntries: counts.every((count) => typeof count === "number") ? counts[0]! + counts[1]! : undefined,
    partitions: optional(asArray, record.partitions, "partitions") as FieldSummary[] | undefined,
    firstRowId: optional(asLong, record.first_row_id, "first_row_id"),
    encrypted: record.key_metadata != null,
    listed: record,
  };
}

export function readManifestList(store: CheckedStorage, file: string): Promise<readonly ManifestFile[]> {
  const load = (): Promise<ManifestFile[]> => decodeManifestList(store, file);
  return store.cached({ files: [file], what: "manifest list", load, bytesOf: ({ length }) => length * LISTED_BYTES });
}

async function decodeManifestList(store: CheckedStorage, file: string): Promise<ManifestFile[]> {
  const bytes = await store.readAll(file);
  try {
    const avro = await openAvroFile(bytes);
    const decode = project(avro.schema, LIST_IDS, (name, type) =>
      name === "partitions" ? arrayDecoder(type, (item) => project(item, SUMMARY_IDS)) : undefined,
    );
    const listed: ManifestFile[] = [];
    await forEachPausing(avro.records(decode), (record) =>
      listed.push(toManifestFile(asObject(record, "an entry of the manifest list"))),
    );
    return listed;
  } catch (error) {
    throw inFile(error, file);
  }
}

/** By a manifest's schema, which those of a table mostly share, and then by what is decoded. */
const entryDecoders = new WeakMap<AvroType, Map<string, AvroDecoder>>();
const MOST_DECODERS = 64;

function entryDecoder(schema: AvroType, metricIds: readonly number[] | "all", unused = UNUSED): AvroDecoder {
  const known = remember(entryDecoders, schema, () => new Map());
  if (known.size > MOST_DECODERS) known.clear();
  return remember(known, `${metricIds} without ${unused}`, () => {
    const skipped = metricIds === "all" ? [] : [...unused, ...(metricIds.length > 0 ? [] : METRICS)];
    const decodeFile = (type: AvroType): AvroDecoder =>
      project(type, without(FILE_IDS, skipped), (name, inner) => {
        if (name === "partition") return tupleDecoder(inner);
        return metricIds !== "all" && METRICS.includes(name) ? metricDecoder(inner, metricIds) : undefined;
      });
    return project(schema, without(ENTRY_IDS, skipped), (name, type) =>
      name === "data_file" ? decodeFile(type) : undefined,
    );
  });
}

function summaryOf(entry: Properties, { record, firstRowId }: EntryPlace): FileSummary {
  const fields = asObject(entry.data_file, "an entry's data_file");
  return {
    record,
    firstRowId:
      firstRowId === undefined ? undefined : (optional(asLong, fields.first_row_id, "first_row_id") ?? firstRowId),
    content: asInteger(fields.content ?? Content.Data, "a file's content"),
    rowCount: asInteger(fields.record_count, "record_count"),
    partition: (fields.partition ?? []) as readonly unknown[],
    fields,
    entry,
  };
}

function* liveEntries(avro: AvroFile, manifest: ManifestFile, decode: AvroDecoder): Generator<FileSummary> {
  let [record, count, nextRowId] = [-1, 0, manifest.firstRowId];
  for (const decoded of avro.records(decode)) {
    const entry = asObject(decoded, "a manifest entry");
    const { status } = entry;
    record++;
    if (status === Status.Deleted) continue;
    if (status !== Status.Added && status !== Status.Existing)
      throw corrupt(`a manifest entry has the unknown status ${String(status)}`);
    const summary = summaryOf(entry, { record, firstRowId: nextRowId });
    const { content, fields, rowCount } = summary;
    if (!(content in Content) || (content !== Content.Data) !== manifest.holdsDeletes) {
      throw corrupt(
        `a file of content type ${content} is listed in a manifest of ${manifest.holdsDeletes ? "deletes" : "data"}`,
      );
    }
    count++;
    yield summary;
    if (nextRowId !== undefined && fields.first_row_id == null) nextRowId += BigInt(rowCount);
  }
  // An Avro file that is cut between two blocks is otherwise well formed.
  if (count < (manifest.liveEntries ?? 0) && avro.size < (manifest.length ?? 0))
    throw corrupt(`the manifest is truncated: it has ${count} of its ${manifest.liveEntries} live entries`);
}

function toContentFile(summary: FileSummary, manifest: ManifestFile): ContentFile {
  const { content, rowCount, firstRowId, partition, fields, entry } = summary;
  const inherits = entry.status === Status.Added || manifest.sequenceNumber === 0n;
  return {
    content,
    path: asString(fields.file_path, "file_path"),
    format: asString(fields.file_format, "file_format").toLowerCase(),
    rowCount,
    sequenceNumber:
      optional(asLong, entry.sequence_number, "sequence_number") ?? (inherits ? manifest.sequenceNumber : undefined),
    firstRowId,
    partition,
    fields,
    entry,
  };
}

/** Errors from its generators do not name the manifest yet. */
export async function openManifest(store: CheckedStorage, file: string, manifest: ManifestFile): Promise<Manifest> {
  if (manifest.encrypted) throw unsupported("the manifest is encrypted, and encryption is not supported", file);
  const avro = await store.cached({
    files: [file],
    what: "manifest",
    load: async () => pausingInFile(file, openAvroFile(await store.readAll(file))),
    bytesOf: ({ size }) => size + HEADER_BYTES,
  });
  const { schema } = avro;
  const dataFile = fieldsOf(schema).find((field) => nameOf(field, ENTRY_IDS) === "data_file");
  const partition = fieldsOf(dataFile?.type).find((field) => nameOf(field, FILE_IDS) === "partition");
  return {
    file,
    avro,
    partitionFields: fieldsOf(partition?.type),
    *files(metricIds) {
      for (const summary of liveEntries(avro, manifest, entryDecoder(schema, metricIds)))
        yield toContentFile(summary, manifest);
    },
    summaries: (metricIds) => liveEntries(avro, manifest, entryDecoder(schema, metricIds, UNSUMMARISED)),
    *filesAt(metricIds, places) {
      const numbers = places.map(({ record }) => record);
      let at = 0;
      for (const entry of avro.recordsAt(entryDecoder(schema, metricIds), numbers))
        yield toContentFile(summaryOf(entry as Properties, places[at++]!), manifest);
    },
  };
}
