// Sorting rows where they lie, in columns. Values compare as in filters, and ties keep the order that they came in.

import { familyOf, widthOf } from "../../base/data-type.ts";
import type { Field } from "../../base/field.ts";
import { firstIndex } from "../../base/first-index.ts";
import { compareScalars, type Scalar } from "../../base/scalar.ts";
import { type Batch, isValid } from "../../columns/column.ts";
import { gatherRows, type Rows, rowRange } from "../../columns/gather-rows.ts";
import type { KeyColumn } from "../../columns/key-set.ts";
import { numberReader, type Reader, scalarReader } from "../../columns/read-value.ts";
import type { SortKey } from "../../expr/select-fields.ts";

/** Of a row of one batch with a row of another, or of the same. */
type Compare = (left: number, right: number) => number;

function readerOf({ type, column }: KeyColumn): Reader<Scalar> {
  const isSmall = familyOf(type) !== "bytes" && widthOf(type) <= 4;
  return isSmall ? numberReader(type, column.values ?? new Uint8Array()) : scalarReader(type, column);
}

function ascending(first: KeyColumn, second: KeyColumn): Compare {
  const { offsets: offsetsA, values: bytesA = new Uint8Array() } = first.column;
  const { offsets: offsetsB, values: bytesB = new Uint8Array() } = second.column;
  if (!offsetsA || !offsetsB) {
    const [readA, readB] = [readerOf(first), readerOf(second)];
    return (left, right) => compareScalars(readA(left), readB(right));
  }
  return (left, right) => {
    let [a, b] = [offsetsA[left]!, offsetsB[right]!];
    const [endA, endB] = [offsetsA[left + 1]!, offsetsB[right + 1]!];
    for (; a < endA && b < endB; a++, b++) if (bytesA[a] !== bytesB[b]) return bytesA[a]! - bytesB[b]!;
    return endA - a - (endB - b);
  };
}

/** 1 for each row that has a value, unless all do. */
function presenceOf({ column, parents }: KeyColumn): Uint8Array | undefined {
  const nullable = [...parents, column].filter(({ nullCount }) => nullCount > 0);
  if (nullable.length === 0) return undefined;
  return new Uint8Array(column.length).map((_, row) => Number(nullable.every((level) => isValid(level, row))));
}

function keyComparer(first: KeyColumn, second: KeyColumn, { descending, nullsFirst }: SortKey): Compare {
  const forwards = ascending(first, second);
  const compare: Compare = descending ? (left, right) => -forwards(left, right) : forwards;
  const presentA = presenceOf(first);
  const presentB = second === first ? presentA : presenceOf(second);
  if (!presentA && !presentB) return compare;
  return (left, right) => {
    const [a, b] = [presentA?.[left] ?? 1, presentB?.[right] ?? 1];
    return a & b ? compare(left, right) : (a - b) * (nullsFirst ? 1 : -1);
  };
}

export const allOf = (batch: Batch): Rows => ({ batch, indexes: rowRange(0, batch.rows) });

export class RowOrder {
  readonly fields: readonly Field[];
  readonly #keys: readonly SortKey[];
  readonly #columnsOf: (batch: Batch) => readonly KeyColumn[];

  /** `columnsOf` finds each key's column in a batch of `fields`. */
  constructor(fields: readonly Field[], keys: readonly SortKey[], columnsOf: (batch: Batch) => readonly KeyColumn[]) {
    this.fields = fields;
    this.#keys = keys;
    this.#columnsOf = columnsOf;
  }

  comparer(first: Batch, second: Batch): Compare {
    const a = this.#columnsOf(first);
    const b = second === first ? a : this.#columnsOf(second);
    const comparers = this.#keys.map((key, at) => keyComparer(a[at]!, b[at]!, key));
    return (left, right) => {
      for (let at = 0; at < comparers.length; at++) {
        const order = comparers[at]!(left, right);
        if (order !== 0) return order;
      }
      return 0;
    };
  }

  /** The parts as one new batch, and its rows in order. */
  sort(parts: readonly Rows[]): Rows {
    const batch = gatherRows(this.fields, parts);
    const compare = this.comparer(batch, batch);
    return { batch, indexes: rowRange(0, batch.rows).sort((left, right) => compare(left, right) || left - right) };
  }

  /**
   * Merges sorted runs, holding a batch of each. Of the rows that end those batches, nothing still unread comes before the
   * least. So each round gives the rows up to that one, and then reads further in its run.
   */
  async *merge(runs: readonly (AsyncIterator<Batch> | Iterator<Batch>)[]): AsyncGenerator<Rows> {
    let heads = runs.map((run) => ({ run, batch: { rows: 0, columns: [] } as Batch, taken: 0 }));
    for (;;) {
      for (const head of heads) {
        while (head.taken === head.batch.rows) {
          const next = await head.run.next();
          if (next.done) break;
          [head.batch, head.taken] = [next.value, 0];
        }
      }
      heads = heads.filter(({ batch, taken }) => taken < batch.rows);
      if (heads.length === 0) return;
      const least = heads.reduce((best, head) =>
        this.comparer(head.batch, best.batch)(head.batch.rows - 1, best.batch.rows - 1) < 0 ? head : best,
      );
      const parts = heads.map((head, at): Rows => {
        const { batch, taken } = head;
        const compare = this.comparer(batch, least.batch);
        // A tie in a later run must wait for the ties that the least one may still have.
        const tie = at > heads.indexOf(least) ? 1 : -1;
        head.taken += firstIndex(batch.rows - taken, (row) => (compare(taken + row, least.batch.rows - 1) || tie) > 0);
        return { batch, indexes: rowRange(taken, head.taken) };
      });
      yield this.sort(parts);
    }
  }
}
