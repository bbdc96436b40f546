import { type DataType, isNested, widthOf } from "../base/data-type.ts";
import type { Field } from "../base/field.ts";
import { type Batch, type Column, isValid } from "./column.ts";

function headOfColumn(type: DataType, column: Column, length: number): Column {
  if (length === column.length) return column;
  let nullCount = 0;
  for (let index = 0; column.nullCount > 0 && index < length; index++) if (!isValid(column, index)) nullCount++;
  const offsets = column.offsets?.slice(0, length + 1);
  const items = offsets ? offsets[length]! : length;
  const head = {
    length,
    nullCount,
    offsets,
    validity: nullCount ? column.validity?.slice(0, Math.ceil(length / 8)) : undefined,
  };
  if (isNested(type)) {
    return {
      ...head,
      children: column.children!.map((child, at) => headOfColumn(type.children[at]!.type, child, items)),
    };
  }
  const size = type.kind === "boolean" ? Math.ceil(items / 8) : items * (widthOf(type) || 1);
  return { ...head, values: column.values?.slice(0, size) };
}

/** The first `rows` rows. */
export function headOfBatch(fields: readonly Field[], batch: Batch, rows: number): Batch {
  if (rows >= batch.rows) return batch;
  return { rows, columns: batch.columns.map((column, at) => headOfColumn(fields[at]!.type, column, rows)) };
}
