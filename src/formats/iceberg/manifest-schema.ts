// The Avro schemas of manifest lists and manifests. Readers take the field ids from here too.
import type { PrimitiveType } from "../../base/data-type.ts";
import type { Properties } from "../../base/shape.ts";

/** The format versions that have a field, if not all do. */
type FieldRow = readonly [id: number, name: string, type: unknown, versions?: readonly number[]];

export type FieldIds = Readonly<Record<string, number>>;

const [V1, V2_ON, V3] = [[1], [2, 3], [3]];

const maybe = (type: unknown): unknown[] => ["null", type];
const listOf = (id: number, items: unknown): unknown[] => maybe({ type: "array", items, "element-id": id });

function record(name: string, rows: readonly FieldRow[], version = 0): Properties {
  const fields = rows
    .filter(([, , , versions]) => versions?.includes(version) ?? true)
    .map(([id, field, type]) => ({ name: field, type, ...(Array.isArray(type) && { default: null }), "field-id": id }));
  return { type: "record", name, fields };
}

function mapOf(keyId: number, values: string): unknown[] {
  const items = record(`k${keyId}_v${keyId + 1}`, [
    [keyId, "key", "int"],
    [keyId + 1, "value", values],
  ]);
  return maybe({ type: "array", items, logicalType: "map" });
}

function idsOf(rows: readonly FieldRow[]): FieldIds {
  return Object.fromEntries(rows.map(([id, name]) => [name, id]));
}

const SUMMARY: readonly FieldRow[] = [
  [509, "contains_null", "boolean"],
  [518, "contains_nan", maybe("boolean")],
  [510, "lower_bound", maybe("bytes")],
  [511, "upper_bound", maybe("bytes")],
];

function listRows(version: number): FieldRow[] {
  const sinceV2 = (type: string): unknown => (version === 1 ? maybe(type) : type);
  return [
    [500, "manifest_path", "string"],
    [501, "manifest_length", "long"],
    [502, "partition_spec_id", "int"],
    [517, "content", "int", V2_ON],
    [515, "sequence_number", "long", V2_ON],
    [516, "min_sequence_number", "long", V2_ON],
    [503, "added_snapshot_id", "long"],
    [504, "added_files_count", sinceV2("int")],
    [505, "existing_files_count", sinceV2("int")],
    [506, "deleted_files_count", sinceV2("int")],
    [512, "added_rows_count", sinceV2("long")],
    [513, "existing_rows_count", sinceV2("long")],
    [514, "deleted_rows_count", sinceV2("long")],
    [507, "partitions", listOf(508, record("r508", SUMMARY))],
    [519, "key_metadata", maybe("bytes")],
    [520, "first_row_id", maybe("long"), V3],
  ];
}

function fileRows(partition: unknown): FieldRow[] {
  return [
    [134, "content", "int", V2_ON],
    [100, "file_path", "string"],
    [101, "file_format", "string"],
    [102, "partition", partition],
    [103, "record_count", "long"],
    [104, "file_size_in_bytes", "long"],
    [105, "block_size_in_bytes", "long", V1],
    [108, "column_sizes", mapOf(117, "long")],
    [109, "value_counts", mapOf(119, "long")],
    [110, "null_value_counts", mapOf(121, "long")],
    [137, "nan_value_counts", mapOf(138, "long")],
    [125, "lower_bounds", mapOf(126, "bytes")],
    [128, "upper_bounds", mapOf(129, "bytes")],
    [131, "key_metadata", maybe("bytes")],
    [132, "split_offsets", listOf(133, "long")],
    [135, "equality_ids", listOf(136, "int"), V2_ON],
    [140, "sort_order_id", maybe("int")],
    [142, "first_row_id", maybe("long"), V3],
    [143, "referenced_data_file", maybe("string"), V2_ON],
    [144, "content_offset", maybe("long"), V3],
    [145, "content_size_in_bytes", maybe("long"), V3],
  ];
}

function entryRows(version: number, dataFile: unknown): FieldRow[] {
  return [
    [0, "status", "int"],
    [1, "snapshot_id", version === 1 ? "long" : maybe("long")],
    [3, "sequence_number", maybe("long"), V2_ON],
    [4, "file_sequence_number", maybe("long"), V2_ON],
    [2, "data_file", dataFile],
  ];
}

export const SUMMARY_IDS = idsOf(SUMMARY);
export const LIST_IDS = idsOf(listRows(3));
export const ENTRY_IDS = idsOf(entryRows(3, undefined));
export const FILE_IDS = idsOf(fileRows(undefined));

export interface PartitionSlot {
  readonly fieldId: number;
  readonly name: string;
  readonly type: PrimitiveType;
}

function avroTypeOf(type: PrimitiveType, name: string): unknown {
  switch (type.kind) {
    case "boolean":
    case "string":
      return type.kind;
    case "integer":
      return type.bytes === 8 ? "long" : "int";
    case "float":
      return type.bytes === 8 ? "double" : "float";
    case "date":
      return { type: "int", logicalType: "date" };
    case "time":
      return { type: "long", logicalType: "time-micros" };
    case "timestamp":
      return {
        type: "long",
        logicalType: `timestamp-${type.unit === "ns" ? "nanos" : "micros"}`,
        "adjust-to-utc": type.utc,
      };
    case "decimal": {
      const { precision, scale } = type;
      const size = Math.ceil(((10n ** BigInt(precision) - 1n).toString(2).length + 1) / 8);
      return { type: "fixed", name, size, logicalType: "decimal", precision, scale };
    }
    case "uuid":
      return { type: "fixed", name, size: 16, logicalType: "uuid" };
    case "fixed":
      return { type: "fixed", name, size: type.bytes };
    default:
      return "bytes";
  }
}

/** Avro's names are ASCII letters, digits and underscores, and start with no digit. */
function avroName(name: string): string {
  const escaped = name.replace(/\W/g, (unit) => `_x${unit.charCodeAt(0).toString(16).toUpperCase()}`);
  return escaped.replace(/^(?=\d|$)/, "_");
}

export function manifestListSchema(version: number): Properties {
  return record("manifest_file", listRows(version), version);
}

export function manifestSchema(version: number, partition: readonly PartitionSlot[]): Properties {
  const names = partition.map(({ name }) => avroName(name));
  const fields = partition.map(({ fieldId, name, type }, at) => {
    const unique = names.indexOf(names[at]!) === at ? names[at]! : `${names[at]}_${fieldId}`;
    const renamed = unique !== name && { "iceberg-field-name": name };
    const avroType = maybe(avroTypeOf(type, `fixed_${fieldId}`));
    return { name: unique, type: avroType, default: null, "field-id": fieldId, ...renamed };
  });
  const dataFile = record("r2", fileRows({ type: "record", name: "r102", fields }), version);
  return record("manifest_entry", entryRows(version, dataFile), version);
}
