// Sorting batches that fit the memory, on any thread.
import { platform } from "#platform";
import type { Field } from "../../base/field.ts";
import { runThrough, type Steps } from "../../base/pause.ts";
import { type Batch, buffersOf, byteSizeOf, type Column } from "../../columns/column.ts";
import { type FlatBatch, flatten, unflatten } from "../../columns/flat-batch.ts";
import { freeBatch } from "../../columns/free-batch.ts";
import { gatherColumn } from "../../columns/gather-rows.ts";
import { sortOrder } from "../../columns/sort-order.ts";
import type { Reply } from "../scheduler/channel.ts";
import { keyColumnsOf, type RowOrder } from "./row-order.ts";

/** Which of the sorted rows are wanted, and in what pieces. */
export interface Cut {
  readonly limit: number;
  /** How many of the order's fields, from the first on. */
  readonly width: number;
  readonly batchRows: number;
  readonly batchBytes: number;
}

export interface SortRequest {
  readonly sort: RowOrder;
  readonly cut: Cut;
  readonly batches: readonly FlatBatch[];
}

/** Batches whose rows are numbered one after another. */
class NumberedRows {
  readonly #batches: readonly Batch[];
  readonly #starts: number[] = [];
  readonly #batchOfRow: Uint32Array;

  constructor(batches: readonly Batch[]) {
    this.#batches = batches;
    this.#batchOfRow = new Uint32Array(batches.reduce((count, { rows }) => count + rows, 0));
    let start = 0;
    for (const [at, { rows }] of batches.entries()) {
      this.#starts.push(start);
      this.#batchOfRow.fill(at, start, start + rows);
      start += rows;
    }
  }

  get count(): number {
    return this.#batchOfRow.length;
  }

  /**
   * A batch for each list of numbers. Only the wanted rows are copied: first each batch's together, and then into their
   * order. All of one column is done before the next, while the processor's cache has it.
   */
  *take(fields: readonly Field[], lists: readonly Uint32Array[]): Steps<Batch[]> {
    const taken = [];
    for (const numbers of lists) {
      taken.push({ ...this.#byBatch(numbers), batch: { rows: numbers.length, columns: [] as Column[] } });
      yield;
    }
    for (const [at, { type }] of fields.entries()) {
      for (const { parts, places, batch } of taken) {
        const slots = parts.map((part) => ({ column: part.batch.columns[at]!, indexes: part.indexes }));
        const column = gatherColumn(type, slots);
        batch.columns.push(parts.length > 1 ? gatherColumn(type, [{ column, indexes: places }]) : column);
        if (parts.length > 1) platform.free(buffersOf([column]));
        yield;
      }
    }
    return taken.map(({ batch }) => batch);
  }

  #byBatch(numbers: Uint32Array): { parts: { batch: Batch; indexes: Uint32Array }[]; places: Uint32Array } {
    const [batchOfRow, starts] = [this.#batchOfRow, this.#starts];
    const next = new Uint32Array(this.#batches.length + 1);
    for (let at = 0; at < numbers.length; at++) next[batchOfRow[numbers[at]!]! + 1]!++;
    const [indexes, places] = [new Uint32Array(numbers.length), new Uint32Array(numbers.length)];
    const parts = this.#batches.flatMap((batch, at) => {
      next[at + 1]! += next[at]!;
      return next[at + 1]! > next[at]! ? [{ batch, indexes: indexes.subarray(next[at], next[at + 1]) }] : [];
    });
    for (let at = 0; at < numbers.length; at++) {
      const batch = batchOfRow[numbers[at]!]!;
      places[at] = next[batch]!++;
      indexes[places[at]!] = numbers[at]! - starts[batch]!;
    }
    return { parts, places };
  }
}

/** The rows in order, as new batches. Those that it is given are freed. */
export function* sortBatches(order: RowOrder, batches: readonly Batch[], cut: Cut): Steps<Batch[]> {
  const parts = batches.map((batch) => ({ rows: batch.rows, keys: keyColumnsOf(order, batch) }));
  const numbers = yield* sortOrder(parts, order.keys, cut.limit);
  const rows = new NumberedRows(batches);
  const rowBytes = byteSizeOf(batches.flatMap(({ columns }) => columns)) / rows.count;
  const step = Math.min(cut.batchRows, Math.ceil(cut.batchBytes / rowBytes) || 1);
  const lists = Array.from({ length: Math.ceil(numbers.length / step) }, (_, at) =>
    numbers.subarray(at * step, (at + 1) * step),
  );
  const sorted = yield* rows.take(order.fields.slice(0, cut.width), lists);
  for (const batch of batches) freeBatch(batch);
  return sorted;
}

export function serveSorting({ sort, cut, batches }: SortRequest): Reply {
  const value = runThrough(sortBatches(sort, batches.map(unflatten), cut)).map(flatten);
  return { value, transfer: value.flatMap(({ buffers }) => buffers) };
}
