// The order of rows, found on kernels. Values compare as in filters, and ties keep the order that they came in.
import { familyOf } from "../base/data-type.ts";
import type { Steps } from "../base/pause.ts";
import type { Arena } from "./kernels/arena.ts";
import { withArenaSteps } from "./kernels/instances.ts";
import { copyInValidity, type KeyColumn } from "./key-set.ts";
import { convertValues, copyInColumn, floatsToDoubles, toComparable, type Values } from "./values.ts";

export interface Direction {
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

/** The key columns of some rows, one for each direction. */
export interface KeyedPart {
  readonly rows: number;
  readonly keys: readonly KeyColumn[];
}

/** The kernel's numbers. */
export const FAMILIES = { bytes: 0, integer: 1, float: 2 } as const;
export const [NULL_FIRST, NULL_LAST] = [0, 2];
const NO_NULLS = -1;
const ENTRY_BYTES = 16;
/** So many rows are one step. */
const STEP_ROWS = 32_768;

function hasNulls({ column, parents }: KeyColumn): boolean {
  return [column, ...parents].some(({ nullCount }) => nullCount > 0);
}

function comparableValues({ type, column }: KeyColumn, arena: Arena): Values {
  const steps = type.kind === "float" && type.bytes === 4 ? [floatsToDoubles] : toComparable(type);
  return convertValues(copyInColumn(type, column, arena), steps, arena);
}

/** Each row's key as one byte string, for all the parts in turn. */
function* normalisedKeys(parts: readonly KeyedPart[], directions: readonly Direction[], arena: Arena): Steps<Values> {
  const { heap } = arena;
  const count = parts.reduce((rows, part) => rows + part.rows, 0);
  const nullMarks = directions.map(({ nullsFirst }, at) =>
    parts.some(({ keys }) => hasNulls(keys[at]!)) ? (nullsFirst ? NULL_FIRST : NULL_LAST) : NO_NULLS,
  );
  function* extend(ends: number, target: number): Steps<void> {
    for (const { rows, keys } of parts) {
      for (const [at, key] of keys.entries()) {
        if (key.type.kind === "null") continue;
        arena.scoped(() => {
          const { data, offsets, width } = comparableValues(key, arena);
          const how = [FAMILIES[familyOf(key.type)], nullMarks[at]!, directions[at]!.descending] as const;
          heap.kernels.extendSortKeys(data, offsets, width, copyInValidity(key, arena), rows, ...how, ends, target);
        });
        yield;
      }
      ends += rows * 4;
    }
  }
  return yield* joinSortKeys(count, extend, arena);
}

/** `extend` adds every column to the keys with `extendSortKeys`, once to measure them and once to write them. */
export function* joinSortKeys(
  count: number,
  extend: (ends: number, target: number) => Steps<void>,
  arena: Arena,
): Steps<Values> {
  const { heap } = arena;
  const [lengths, offsets] = [arena.take(count * 4), arena.take((count + 2) * 4)];
  heap.bytes.fill(0, lengths, lengths + count * 4);
  yield* extend(lengths, 0);
  const data = arena.take(heap.kernels.sumLengths(lengths, count));
  // Each key's start is written one place late, and extending the key moves it to its end.
  heap.bytes.fill(0, offsets, offsets + 8);
  heap.kernels.lengthsToOffsets(lengths, count, offsets + 4);
  yield* extend(offsets + 4, data);
  return { count, data, width: 0, offsets };
}

/** Where an entry has the bytes of its two numbers, the most significant first. */
const ENTRY_PLACES = [7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12];

/** Bytes that all keys have alike, such as the high ones of small longs, say nothing about their order. */
function picksOf(varying: number): Uint8Array {
  const picks = new Uint8Array(ENTRY_BYTES).fill(255);
  const places = [...Array(32).keys()].filter((place) => varying & (1 << place));
  for (const [at, place] of places.slice(0, ENTRY_PLACES.length).entries()) picks[ENTRY_PLACES[at]!] = place;
  return picks;
}

/** The address of an entry for each key, in their order. */
export function* sortEntries({ count, data, offsets }: Values, arena: Arena): Steps<number> {
  const { kernels } = arena.heap;
  const shares = Array.from({ length: Math.ceil(count / STEP_ROWS) }, (_, at) => ({
    start: at * STEP_ROWS,
    stop: Math.min(count, (at + 1) * STEP_ROWS),
  }));
  let [from, to] = [arena.take(count * ENTRY_BYTES), arena.take(count * ENTRY_BYTES)];
  let shared = arena.heap.uint32(offsets + 4);
  for (const { start, stop } of shares) {
    shared = kernels.sharedPrefix(data, offsets + start * 4, stop - start, data, shared);
    yield;
  }
  let varying = 0;
  for (const { start, stop } of shares) {
    varying |= kernels.varyingBytes(data, offsets, shared, start, stop);
    yield;
  }
  const picks = arena.copyIn(picksOf(varying));
  for (const { start, stop } of shares) {
    kernels.startEntries(data, offsets, shared, picks, start, stop, from);
    yield;
  }
  for (let run = 1; run < count; run *= 2) {
    let resume = 0;
    for (const { start, stop } of shares) {
      resume = kernels.mergeEntries(data, offsets, from, to, count, run, start, stop, resume);
      yield;
    }
    [from, to] = [to, from];
  }
  return from;
}

/** The numbers of the first `limit` rows in the order. The rows of all the parts are numbered one after another. */
export function sortOrder(
  parts: readonly KeyedPart[],
  directions: readonly Direction[],
  limit = Infinity,
): Steps<Uint32Array> {
  return withArenaSteps(function* (arena) {
    const keys = yield* normalisedKeys(parts, directions, arena);
    const entries = yield* sortEntries(keys, arena);
    const count = Math.min(keys.count, limit);
    arena.heap.kernels.entryIndexes(entries, count, entries);
    return new Uint32Array(arena.heap.copyOut(entries, count * 4).buffer);
  });
}
