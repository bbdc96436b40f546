import { buildBatch } from "../columns/build-column.ts";
import { type Batch, isValid } from "../columns/column.ts";
import { type Reader, valueReader } from "../columns/read-value.ts";
import type { Field } from "../core/field.ts";
import { compareScalars, type Scalar, type Value } from "../core/scalar.ts";
import type { SortKey } from "../expr/select-fields.ts";
import { keyColumnOf } from "../scan/key-columns.ts";

type Keys = readonly (Scalar | null)[];

/** The first `limit` rows in an order. Ties keep the order of the scan. */
export class TopRows {
  readonly #fields: readonly Field[];
  readonly #roots: readonly Field[];
  readonly #order: readonly SortKey[];
  readonly #limit: number;
  #rows: { keys: Keys; values: Value[] }[] = [];
  /** The keys of the last row that is still in the running, once there are enough rows. */
  #cutoff: Keys | undefined;

  /** Batches hold `fields`, and behind them `roots`: for each sort key, the tree that leads to it. */
  constructor(fields: readonly Field[], roots: readonly Field[], order: readonly SortKey[], limit: number) {
    this.#fields = fields;
    this.#roots = roots;
    this.#order = order;
    this.#limit = limit;
  }

  #compare(left: Keys, right: Keys): number {
    for (let at = 0; at < left.length; at++) {
      const [a, b, { descending, nullsFirst }] = [left[at]!, right[at]!, this.#order[at]!];
      if (a === null && b === null) continue;
      if (a === null || b === null) return (a === null) === nullsFirst ? -1 : 1;
      const order = compareScalars(a, b);
      if (order !== 0) return descending ? -order : order;
    }
    return 0;
  }

  #best<T extends { keys: Keys }>(rows: T[]): T[] {
    return rows.sort((left, right) => this.#compare(left.keys, right.keys)).slice(0, this.#limit);
  }

  add({ rows, columns }: Batch): void {
    const keyReaders = this.#roots.map((root, at): Reader<Scalar | null> => {
      const { type, column, parents } = keyColumnOf(root, columns[this.#fields.length + at]!);
      const read = valueReader(type, column) as Reader<Scalar | null>;
      return parents.length === 0
        ? read
        : (row) => (parents.every((parent) => isValid(parent, row)) ? read(row) : null);
    });
    const candidates: { keys: Keys; row: number }[] = [];
    for (let row = 0; row < rows; row++) {
      const keys = keyReaders.map((read) => read(row));
      if (!this.#cutoff || this.#compare(keys, this.#cutoff) < 0) candidates.push({ keys, row });
    }
    const readers = this.#fields.map((field, at) => valueReader(field.type, columns[at]!));
    for (const { keys, row } of this.#best(candidates))
      this.#rows.push({ keys, values: readers.map((read) => read(row)) });
    if (this.#rows.length < this.#limit * (this.#cutoff ? 1.5 : 1)) return;
    this.#rows = this.#best(this.#rows);
    this.#cutoff = this.#rows.at(-1)?.keys;
  }

  *batches(batchRows: number): Generator<Batch> {
    const rows = this.#best(this.#rows).map((row) => row.values);
    for (let at = 0; at < rows.length; at += batchRows) yield buildBatch(this.#fields, rows.slice(at, at + batchRows));
  }
}
