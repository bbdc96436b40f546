// An order of rows, as plain data. Whole batches are sorted on kernels; what is here compares the few rows that bound them.
import type { Field } from "../../base/field.ts";
import { compareScalars, type Scalar } from "../../base/scalar.ts";
import { type Batch, isValid } from "../../columns/column.ts";
import type { KeyColumn } from "../../columns/key-set.ts";
import { columnAt } from "../../columns/project-batch.ts";
import { scalarReader } from "../../columns/read-value.ts";
import type { SortKey } from "../../expr/select-fields.ts";

export interface RowOrder {
  readonly fields: readonly Field[];
  /** `place` is that of the field in which the key's path starts. */
  readonly keys: readonly (SortKey & { readonly place: number })[];
}

/** One row's value of each key. */
export type RowKey = readonly (Scalar | null)[];

export function keyColumnsOf({ fields, keys }: RowOrder, { rows, columns }: Batch): KeyColumn[] {
  return keys.map(({ place, path }) => columnAt([fields[place]!], { rows, columns: [columns[place]!] }, path));
}

/** It does not keep the batch alive. */
export function rowKeyOf(order: RowOrder, batch: Batch, row: number): RowKey {
  return keyColumnsOf(order, batch).map(({ type, column, parents }) => {
    if (![...parents, column].every((level) => isValid(level, row))) return null;
    const value = scalarReader(type, column)(row);
    return typeof value === "object" ? value.slice() : value;
  });
}

export function compareRowKeys({ keys }: RowOrder, left: RowKey, right: RowKey): number {
  for (const [at, { descending, nullsFirst }] of keys.entries()) {
    const [a, b] = [left[at] ?? null, right[at] ?? null];
    const order =
      a === null || b === null
        ? (Number(a === null) - Number(b === null)) * (nullsFirst ? -1 : 1)
        : compareScalars(a, b) * (descending ? -1 : 1);
    if (order !== 0) return order;
  }
  return 0;
}
