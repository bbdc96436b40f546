import type { PrimitiveType } from "../../base/data-type.ts";
import type { Field } from "../../base/field.ts";
import { LakeError } from "../../base/lake-error.ts";
import { pause } from "../../base/pause.ts";
import { compareScalars, type Scalar } from "../../base/scalar.ts";
import { type Batch, byteSizeOf } from "../../columns/column.ts";
import { Arena } from "../../columns/kernels/arena.ts";
import { acquireHeap, releaseHeap } from "../../columns/kernels/instances.ts";
import { createKeySet, encodeKeys, numberKeys } from "../../columns/key-set.ts";
import { columnAt } from "../../columns/project-batch.ts";
import { scalarReader } from "../../columns/read-value.ts";
import { combine, EQUAL, type Filter, GREATER, LESS } from "../../expr/filter.ts";
import type { BoundFilter } from "../../expr/parse-filter.ts";

/** Up to this many rows, files and pages are pruned by the keys themselves, and beyond by their range. */
const LISTED_KEYS = 2000;
/** A key's flag and length, beside its bytes. */
const KEY_OVERHEAD = 5;

/** Keys that are held in memory and numbered in order. They are distinct, and none is null. */
export class KeyedRows {
  readonly #fields: readonly Field[];
  readonly #keys: Batch;
  readonly #arena = new Arena(acquireHeap());
  readonly #set: number;

  constructor(fields: readonly Field[], keys: Batch) {
    const { rows, columns } = keys;
    this.#fields = fields;
    this.#keys = keys;
    this.#set = createKeySet(this.#arena, rows, byteSizeOf(columns) + rows * fields.length * KEY_OVERHEAD);
    if (this.#number(fields, keys, 0).some((number, row) => number !== row))
      throw new LakeError("internal", "two changes have one key");
  }

  #number(fields: readonly Field[], batch: Batch, next?: number): Int32Array {
    const [arena, keys] = [this.#arena, this.#fields.map((field) => columnAt(fields, batch, [field]))];
    return arena.scoped(() => numberKeys(this.#set, encodeKeys(keys, batch.rows, arena), arena, next));
  }

  /** For each row of a batch that holds the key's columns, the number of its key, or -1. */
  find(fields: readonly Field[], batch: Batch): Int32Array {
    return this.#number(fields, batch);
  }

  /** A filter that every row with one of the keys passes. */
  async filter(): Promise<BoundFilter> {
    const { rows, columns } = this.#keys;
    const filters: Filter[] = [];
    for (const [place, field] of this.#fields.entries()) {
      await pause();
      const test = { key: field.key, type: field.type as PrimitiveType, id: place * 2 };
      const read = scalarReader(test.type, columns[place]!);
      const values = Array.from({ length: rows }, (_, row) => read(row));
      // A view would take its whole column along to each worker.
      const own = (value: Scalar): Scalar => (typeof value === "object" ? value.slice() : value);
      const bound = (sign: number): Scalar =>
        own(values.reduce((best, value) => (compareScalars(value, best) * sign > 0 ? value : best)));
      if (rows === 0) filters.push(false);
      else if (rows <= LISTED_KEYS)
        filters.push({ op: "in", ...test, values: values.sort(compareScalars).map(own), negated: false });
      else
        filters.push(
          { op: "compare", ...test, accept: GREATER | EQUAL, value: bound(-1) },
          { op: "compare", ...test, id: test.id + 1, accept: LESS | EQUAL, value: bound(1) },
        );
    }
    return { filter: combine("and", filters), paths: this.#fields.map((field) => [field]) };
  }

  close(): void {
    releaseHeap(this.#arena.heap);
  }
}
