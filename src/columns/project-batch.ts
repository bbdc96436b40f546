// Finding columns by their fields' keys.
import { isNested, type PrimitiveType } from "../base/data-type.ts";
import { childrenOf, type Field, type FieldPath, leafOf } from "../base/field.ts";
import type { Batch, Column } from "./column.ts";
import type { KeyColumn } from "./key-set.ts";

function projectColumns(fields: readonly Field[], columns: readonly Column[], wanted: readonly Field[]): Column[] {
  const places = new Map(fields.map(({ key }, at) => [key, at]));
  return wanted.map(({ key, type }) => {
    const at = places.get(key)!;
    const [field, column] = [fields[at]!, columns[at]!];
    if (!isNested(type) || type === field.type) return column;
    return { ...column, children: projectColumns(childrenOf(field), column.children!, type.children) };
  });
}

/** `wanted` leaves out or reorders some of `fields`, at any depth. No buffer is copied. */
export function projectBatch(fields: readonly Field[], batch: Batch, wanted: readonly Field[]): Batch {
  return { rows: batch.rows, columns: projectColumns(fields, batch.columns, wanted) };
}

/** The column at the end of a path through structs. */
export function columnAt(fields: readonly Field[], batch: Batch, path: FieldPath): KeyColumn {
  const chain: Column[] = [];
  let siblings = fields;
  for (const { key } of path) {
    const at = siblings.findIndex((field) => field.key === key);
    chain.push((chain.at(-1)?.children ?? batch.columns)[at]!);
    siblings = childrenOf(siblings[at]!);
  }
  return { type: leafOf(path).type as PrimitiveType, column: chain.pop()!, parents: chain };
}
