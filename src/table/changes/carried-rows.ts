// A rewritten file's unchanged rows look deleted and inserted again. Such pairs are found by comparing whole rows.

import { BINARY } from "../../base/data-type.ts";
import { type Field, field } from "../../base/field.ts";
import { LIMITS } from "../../base/limits.ts";
import type { Batch, Column } from "../../columns/column.ts";
import { gatherRows, rowRange } from "../../columns/gather-rows.ts";
import { Arena } from "../../columns/kernels/arena.ts";
import { acquireHeap, releaseHeap } from "../../columns/kernels/instances.ts";
import { createKeySet, numberKeys } from "../../columns/key-set.ts";
import { copyInColumn } from "../../columns/values.ts";
import { murmur3 } from "../../files/codecs/murmur3.ts";
import { Bits } from "./bits.ts";
import { rowKeys } from "./row-keys.ts";

/** What a key takes in the set beside its bytes, at worst. */
const KEY_OVERHEAD = 48;
/** Keys are spread over so many slices by their hash, and as many slices as fit the memory are compared at a time. */
const SLICES = 1024;
const KEY = [field("key", BINARY, false)];

/** Gives the same rows in the same order each time. */
type Side = () => AsyncIterable<Batch>;

const sliceOf = ({ values, offsets }: Column, row: number): number =>
  murmur3(values!, offsets![row], offsets![row + 1]) & (SLICES - 1);

/** Calls `visit` with the keys of the slices from `first` up to `end`, and their rows' numbers on that side. */
async function visitKeys(
  side: Side,
  fields: readonly Field[],
  first: number,
  end: number,
  visit: (keys: Column, numbers: number[]) => void,
): Promise<void> {
  let start = 0;
  for await (const batch of side()) {
    const keys = rowKeys(fields, batch);
    const isWhole = end - first === SLICES;
    const indexes = rowRange(0, batch.rows).filter(
      (row) => isWhole || (sliceOf(keys, row) >= first && sliceOf(keys, row) < end),
    );
    const chosen = isWhole
      ? keys
      : gatherRows(KEY, [{ batch: { rows: batch.rows, columns: [keys] }, indexes }]).columns[0]!;
    visit(
      chosen,
      Array.from(indexes, (row) => start + row),
    );
    start += batch.rows;
  }
}

/** Which rows of each side, by number, have a twin on the other. */
export async function carriedRows(
  fields: readonly Field[],
  deleted: Side,
  inserted: Side,
  memory: number,
): Promise<[deleted: Bits, inserted: Bits]> {
  const [counts, sizes] = [new Float64Array(SLICES), new Float64Array(SLICES)];
  await visitKeys(deleted, fields, 0, SLICES, (keys) => {
    for (let row = 0; row < keys.length; row++) {
      const slice = sliceOf(keys, row);
      counts[slice]!++;
      sizes[slice]! += keys.offsets![row + 1]! - keys.offsets![row]!;
    }
  });
  const carried: [Bits, Bits] = [new Bits(), new Bits()];
  for (let first = 0, end = 0; first < SLICES; first = end) {
    let [rows, bytes] = [0, 0];
    for (
      ;
      end < SLICES && (end === first || bytes + rows * KEY_OVERHEAD < Math.min(memory, LIMITS.keySetBytes / 2));
      end++
    ) {
      rows += counts[end]!;
      bytes += sizes[end]!;
    }
    if (rows === 0) continue;
    const arena = new Arena(acquireHeap());
    try {
      const set = createKeySet(arena, rows, bytes);
      const rank = (keys: Column, next?: number): Int32Array =>
        arena.scoped(() => numberKeys(set, copyInColumn(BINARY, keys, arena), arena, next));
      // The deleted rows that share a key form a chain, from which each twin takes one.
      const [heads, links, numbers] = [new Int32Array(rows).fill(-1), new Int32Array(rows), new Float64Array(rows)];
      let [held, distinct] = [0, 0];
      await visitKeys(deleted, fields, first, end, (keys, own) => {
        for (const [at, key] of rank(keys, distinct).entries()) {
          distinct = Math.max(distinct, key + 1);
          [links[held], numbers[held]] = [heads[key]!, own[at]!];
          heads[key] = held++;
        }
      });
      await visitKeys(inserted, fields, first, end, (keys, own) => {
        for (const [at, key] of rank(keys).entries()) {
          const twin = key < 0 ? -1 : heads[key]!;
          if (twin < 0) continue;
          heads[key] = links[twin]!;
          carried[0].add(numbers[twin]!);
          carried[1].add(own[at]!);
        }
      });
    } finally {
      releaseHeap(arena.heap);
    }
  }
  return carried;
}
