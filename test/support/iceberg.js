// Iceberg tables in memory, with Avro by an independent library. They record a location that they are not at.
import { deflateRawSync } from "node:zlib";
import avro from "avsc";
import { column, parquet } from "./parquet.js";
import { puffin } from "./vectors.js";

export const LOCATION = "s3://elsewhere/db/table";

const long = avro.types.LongType.__with({
  fromBuffer: (bytes) => bytes.readBigInt64LE(),
  toBuffer: (value) => Buffer.from(BigInt64Array.of(BigInt(value)).buffer),
  fromJSON: BigInt,
  toJSON: Number,
  isValid: (value) => typeof value === "bigint" || Number.isInteger(value),
  compare: () => 0,
});
const typeOf = (schema) => avro.Type.forSchema(schema, { registry: { long } });
const field = (id, name, type) => ({ "field-id": id, name, type });
const optional = (id, name, type) => ({ ...field(id, name, ["null", type]), default: null });
const record = (name, fields) => ({ type: "record", name, fields });
const array = (items) => ({ type: "array", items });
const metric = (id, name, type) =>
  optional(id, name, array(record(name, [field(id + 1000, "key", "int"), field(id + 2000, "value", type)])));

function avroFile(schema, records) {
  const sync = Buffer.alloc(16, 7);
  const meta = { "avro.schema": Buffer.from(JSON.stringify(schema)), "avro.codec": Buffer.from("deflate") };
  const type = typeOf(schema);
  const blocks = records.flatMap((item) => [
    long.toBuffer(1),
    typeOf("bytes").toBuffer(deflateRawSync(type.toBuffer(item))),
    sync,
  ]);
  return Buffer.concat([
    Buffer.from("Obj\x01"),
    typeOf({ type: "map", values: "bytes" }).toBuffer(meta),
    sync,
    ...blocks,
  ]);
}

const MANIFEST_FILE = record("manifest_file", [
  field(500, "manifest_path", "string"),
  field(501, "manifest_length", "long"),
  field(502, "partition_spec_id", "int"),
  field(517, "content", "int"),
  field(515, "sequence_number", "long"),
  field(504, "added_files_count", "int"),
  field(505, "existing_files_count", "int"),
  optional(520, "first_row_id", "long"),
  optional(
    507,
    "partitions",
    array(
      record("summary", [
        field(509, "contains_null", "boolean"),
        optional(510, "lower_bound", "bytes"),
        optional(511, "upper_bound", "bytes"),
      ]),
    ),
  ),
]);

function manifestEntry(spec) {
  const partition = record(
    "partition",
    spec.map((item) => optional(item["field-id"], item.name, item.avro ?? "int")),
  );
  const dataFile = record("data_file", [
    field(134, "content", "int"),
    field(100, "file_path", "string"),
    field(101, "file_format", "string"),
    field(102, "partition", partition),
    field(103, "record_count", "long"),
    field(104, "file_size_in_bytes", "long"),
    metric(109, "value_counts", "long"),
    metric(110, "null_value_counts", "long"),
    metric(125, "lower_bounds", "bytes"),
    metric(128, "upper_bounds", "bytes"),
    optional(131, "key_metadata", "bytes"),
    optional(135, "equality_ids", array("int")),
    optional(143, "referenced_data_file", "string"),
    optional(144, "content_offset", "long"),
    optional(145, "content_size_in_bytes", "long"),
  ]);
  return record("manifest_entry", [
    field(0, "status", "int"),
    optional(3, "sequence_number", "long"),
    field(2, "data_file", dataFile),
  ]);
}

export const intBytes = (value) => Buffer.from(Int32Array.of(value).buffer);
export const partitionField = (source, name, transform, avroType) => ({
  "source-id": source,
  "field-id": 1000 + source,
  name,
  transform,
  avro: avroType,
});

/** The metrics of int columns, by their names. */
export function intMetrics(fields, rows) {
  const metrics = { value_counts: [], null_value_counts: [], lower_bounds: [], upper_bounds: [] };
  for (const { id: key, name } of fields.filter(({ type }) => type === "int")) {
    const values = rows
      .map((row) => row[name] ?? null)
      .filter((value) => value !== null)
      .sort((a, b) => a - b);
    metrics.value_counts.push({ key, value: rows.length });
    metrics.null_value_counts.push({ key, value: rows.length - values.length });
    if (values.length > 0) metrics.lower_bounds.push({ key, value: intBytes(values[0]) });
    if (values.length > 0) metrics.upper_bounds.push({ key, value: intBytes(values.at(-1)) });
  }
  return metrics;
}

export class IcebergTable {
  files = new Map();
  #manifests = [];
  #rows = 0;
  #versions = 0;

  constructor(fields, { version = 2, specs = [[]], properties = {} } = {}) {
    this.metadata = {
      "format-version": version,
      location: LOCATION,
      schemas: [],
      "partition-specs": specs.map((spec, id) => ({ "spec-id": id, fields: spec })),
      "default-spec-id": 0,
      properties,
      snapshots: [],
      "snapshot-log": [],
      refs: {},
    };
    this.evolve(fields);
  }

  get fields() {
    return this.metadata.schemas.at(-1).fields;
  }

  evolve(fields) {
    this.metadata["current-schema-id"] = this.metadata.schemas.length;
    this.metadata.schemas.push({ type: "struct", "schema-id": this.metadata.schemas.length, fields });
    return this.save();
  }

  save() {
    const json = JSON.stringify(this.metadata, (_, value) => (typeof value === "bigint" ? `#${value}#` : value));
    this.files.set(`metadata/v${++this.#versions}.metadata.json`, json.replace(/"#(\d+)#"/g, "$1"));
    this.files.set("metadata/version-hint.text", String(this.#versions));
    return this;
  }

  #add(kind, bytes, entry) {
    const name = `data/${kind}-${this.files.size}.${kind === "vectors" ? "puffin" : "parquet"}`;
    this.files.set(name, bytes);
    return {
      content: 0,
      file_path: `${LOCATION}/${name}`,
      file_format: "PARQUET",
      partition: {},
      file_size_in_bytes: bytes.length,
      ...entry,
    };
  }

  /** Each of these writes a file and returns its entry, for `commit`. */
  data(rows, { fields = this.fields, layout, ...entry } = {}) {
    return this.#add("data", parquet(fields, rows, layout), { record_count: rows.length, ...entry });
  }

  positionDeletes(pairs, entry) {
    const fields = [column(2147483546, "file_path", "string"), column(2147483545, "pos", "long")];
    const rows = pairs.map(([file, pos]) => ({ file_path: file.file_path, pos: BigInt(pos) }));
    return this.#add("positions", parquet(fields, rows), { content: 1, record_count: rows.length, ...entry });
  }

  equalityDeletes(fields, rows, entry) {
    const equality_ids = fields.map(({ id }) => id);
    return this.#add("equality", parquet(fields, rows), {
      content: 2,
      record_count: rows.length,
      equality_ids,
      ...entry,
    });
  }

  vectors(pairs, options) {
    const { bytes, blobs } = puffin(
      pairs.map(([file, positions]) => [file.file_path, positions]),
      options,
    );
    const entry = this.#add("vectors", bytes, { content: 1, file_format: "PUFFIN" });
    return pairs.map(([{ file_path, partition }, positions], at) => ({
      ...entry,
      partition,
      referenced_data_file: file_path,
      record_count: positions.length,
      content_offset: blobs[at].offset,
      content_size_in_bytes: blobs[at].length,
    }));
  }

  /** Snapshot n has the id 2^62 + n, and was committed n hours into 2026. */
  commit(entries, { spec = 0, partitions } = {}) {
    const { metadata } = this;
    const sequence = metadata.snapshots.length + 1;
    for (const content of [0, 1]) {
      const listed = entries.filter((entry) => Math.sign(entry.content) === content);
      if (listed.length === 0) continue;
      const name = `metadata/manifest-${sequence}-${content}.avro`;
      const records = listed.map((data_file) => ({ status: data_file.status ?? 1, data_file }));
      this.files.set(name, avroFile(manifestEntry(metadata["partition-specs"][spec].fields), records));
      this.#manifests.push({
        manifest_path: `${LOCATION}/${name}`,
        manifest_length: this.files.get(name).length,
        partition_spec_id: spec,
        content,
        sequence_number: sequence,
        added_files_count: records.filter(({ status }) => status === 1).length,
        existing_files_count: 0,
        first_row_id: metadata["format-version"] >= 3 && content === 0 ? this.#rows : null,
        partitions,
      });
      if (content === 0) this.#rows += listed.reduce((rows, entry) => rows + entry.record_count, 0);
    }
    this.files.set(`metadata/snap-${sequence}.avro`, avroFile(MANIFEST_FILE, this.#manifests));
    const stamp = { "snapshot-id": 2n ** 62n + BigInt(sequence), "timestamp-ms": Date.UTC(2026, 0, 1, sequence) };
    metadata.snapshots.push({
      ...stamp,
      "parent-snapshot-id": metadata["current-snapshot-id"],
      "sequence-number": sequence,
      "schema-id": metadata["current-schema-id"],
      "manifest-list": `${LOCATION}/metadata/snap-${sequence}.avro`,
      summary: { operation: "append", "total-data-files": "1", "total-records": "12345" },
    });
    metadata["snapshot-log"].push(stamp);
    metadata["current-snapshot-id"] = stamp["snapshot-id"];
    return this.save();
  }

  append(rows, options) {
    return this.commit([this.data(rows, options)]);
  }
}
