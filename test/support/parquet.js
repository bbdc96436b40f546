// Parquet files by an independent writer, from fields in the form of Iceberg's JSON schema.
import { parquetWriteBuffer } from "hyparquet-writer";

const LEAVES = {
  boolean: { type: "BOOLEAN" },
  int: { type: "INT32" },
  long: { type: "INT64" },
  float: { type: "FLOAT" },
  double: { type: "DOUBLE" },
  date: { type: "INT32", logical_type: { type: "DATE" } },
  timestamp: { type: "INT64", logical_type: { type: "TIMESTAMP", isAdjustedToUTC: false, unit: "MICROS" } },
  string: { type: "BYTE_ARRAY", converted_type: "UTF8" },
  binary: { type: "BYTE_ARRAY" },
  "decimal(9, 2)": { type: "INT32", logical_type: { type: "DECIMAL", precision: 9, scale: 2 } },
};

export const column = (id, name, type, more) => ({ id, name, type, required: false, ...more });
export const struct = (...fields) => ({ type: "struct", fields });
export const list = (id, element) => ({ type: "list", "element-id": id, element, "element-required": false });
export const map = (id, key, value) => ({
  type: "map",
  "key-id": id,
  key,
  "value-id": id && id + 1,
  value,
  "value-required": false,
});

function elementsOf({ id, name, type, required }) {
  const head = { name, field_id: id, repetition_type: required ? "REQUIRED" : "OPTIONAL" };
  if (typeof type === "string") return [{ ...head, ...LEAVES[type] }];
  if (type.type === "struct")
    return [{ ...head, num_children: type.fields.length }, ...type.fields.flatMap(elementsOf)];
  const parts = (type.type === "list" ? ["element"] : ["key", "value"]).map((part) =>
    column(type[`${part}-id`], part, type[part], { required: part === "key" }),
  );
  return [
    { ...head, num_children: 1, converted_type: type.type.toUpperCase() },
    { name: type.type === "list" ? "list" : "key_value", repetition_type: "REPEATED", num_children: parts.length },
    ...parts.flatMap(elementsOf),
  ];
}

/** `each` gives options for every column, or for a column by its name. */
export function parquet(fields, rows, { each = {}, ...options } = {}) {
  const columnData = fields.map(({ name }) => ({
    name,
    data: rows.map((row) => row[name] ?? null),
    ...(typeof each === "function" ? each(name) : each),
  }));
  const schema = [{ name: "root", num_children: fields.length }, ...fields.flatMap(elementsOf)];
  return Buffer.from(parquetWriteBuffer({ columnData, schema, rowGroupSize: 1e9, ...options }));
}

export const ID = column(1, "id", "int");
export const withIds = (ids) => ids.map((id) => ({ id }));
