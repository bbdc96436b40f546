// Finding the rows that have a key, and pairing them. A row's `number` is its key's, or -1 if it has none.
import { indexAt, isValidAt } from "./access";

/** Widens the two longs at `bounds` to cover the values. */
export function boundLongs(values: usize, valid: usize, count: usize, bounds: usize): void {
  let least = load<i64>(bounds);
  let most = load<i64>(bounds, 8);
  for (let at: usize = 0; at < count; at++) {
    if (!inline.always(isValidAt(valid, at))) continue;
    least = min<i64>(least, load<i64>(values + at * 8));
    most = max<i64>(most, load<i64>(values + at * 8));
  }
  store<i64>(bounds, least);
  store<i64>(bounds, most, 8);
}

// Longs within a narrow range need no hash table. Each 32 of the range have a word with a bit for each that is present,
// and then the count of those that are present before them. So a key's number is its rank, and one read finds it.

export function markDense(values: usize, valid: usize, count: usize, least: i64, table: usize): void {
  for (let at: usize = 0; at < count; at++) {
    if (!inline.always(isValidAt(valid, at))) continue;
    const place = <usize>(load<i64>(values + at * 8) - least);
    store<u32>(table + (place >> 5) * 8, load<u32>(table + (place >> 5) * 8) | (1 << (<u32>place)));
  }
}

/** Returns how many keys there are. */
export function rankDense(table: usize, words: usize): u32 {
  let total: u32 = 0;
  for (const end = table + words * 8; table < end; table += 8) {
    store<u32>(table, total, 4);
    total += popcnt<u32>(load<u32>(table));
  }
  return total;
}

export function numberDense(
  values: usize,
  valid: usize,
  count: usize,
  least: i64,
  span: u32,
  table: usize,
  to: usize,
): void {
  for (let at: usize = 0; at < count; at++) {
    const place = <u64>(load<i64>(values + at * 8) - least);
    let found: u32 = u32.MAX_VALUE;
    if (place <= <u64>span && inline.always(isValidAt(valid, at))) {
      const entry = table + <usize>(place >> 5) * 8;
      const bit: u32 = 1 << (<u32>place);
      found = select<u32>(
        load<u32>(entry, 4) + popcnt<u32>(load<u32>(entry) & (bit - 1)),
        found,
        load<u32>(entry) & bit,
      );
    }
    store<u32>(to + at * 4, found);
  }
}

// A counting sort of rows by number, in three passes.

export function countNumbers(numbers: usize, count: usize, counts: usize): void {
  for (let at: usize = 0; at < count; at++) {
    const number = load<i32>(numbers + at * 4);
    if (number >= 0) store<u32>(counts + <usize>number * 4, indexAt(counts, <usize>number) + 1);
  }
}

/** Turns each count into the sum of those before it, and returns the sum of all. */
export function countsToStarts(counts: usize, size: usize): u32 {
  let total: u32 = 0;
  for (const end = counts + size * 4; counts < end; counts += 4) {
    const own = load<u32>(counts);
    store<u32>(counts, total);
    total += own;
  }
  return total;
}

/** Places the rows from `first` to `end`. Each start moves on, and so becomes the end of its number's rows. */
export function placeRows(numbers: usize, first: usize, end: usize, starts: usize, rows: usize): void {
  for (let at = first; at < end; at++) {
    const number = load<i32>(numbers + at * 4);
    if (number < 0) continue;
    const place = indexAt(starts, <usize>number);
    store<u32>(rows + place * 4, <u32>at);
    store<u32>(starts + <usize>number * 4, <u32>place + 1);
  }
}

/**
 * Writes up to `most` pairs of a probing row and a row with its key, and counts them. `starts` is 0 if no key has two
 * rows. `cursor` holds the probing row to go on from, and how many of its pairs are done.
 */
export function pairRows(
  numbers: usize,
  count: usize,
  starts: usize,
  rows: usize,
  cursor: usize,
  most: usize,
  probing: usize,
  matched: usize,
): u32 {
  let pairs: usize = 0;
  let at = indexAt(cursor, 0);
  let done = indexAt(cursor, 1);
  if (!starts) {
    for (const end = min<usize>(count, at + most); at < end; at++) {
      const number = load<i32>(numbers + at * 4);
      store<u32>(probing + pairs * 4, <u32>at);
      store<i32>(matched + pairs * 4, number);
      pairs += <usize>(number >= 0);
    }
    for (let pair: usize = 0; pair < pairs; pair++)
      store<u32>(matched + pair * 4, indexAt(rows, indexAt(matched, pair)));
  }
  for (; starts && at < count && pairs < most; at++, done = 0) {
    const number = load<i32>(numbers + at * 4);
    if (number < 0) continue;
    const first = indexAt(starts, <usize>number);
    const size = indexAt(starts, <usize>number + 1) - first;
    for (; done < size && pairs < most; done++, pairs++) {
      store<u32>(probing + pairs * 4, <u32>at);
      store<u32>(matched + pairs * 4, indexAt(rows, first + done));
    }
    if (done < size) break;
  }
  store<u32>(cursor, <u32>at);
  store<u32>(cursor, <u32>done, 4);
  return <u32>pairs;
}

export function scatterNumbers(numbers: usize, rows: usize, count: usize, to: usize): void {
  for (let at: usize = 0; at < count; at++) store<u32>(to + indexAt(rows, at) * 4, load<u32>(numbers + at * 4));
}

export function markFound(numbers: usize, count: usize, to: usize): void {
  for (let at: usize = 0; at < count; at++) store<bool>(to + at, load<i32>(numbers + at * 4) >= 0);
}

/** Sets the byte at each index. The index -1 sets the byte before the first, for which the caller leaves room. */
export function markIndexes(indexes: usize, count: usize, marks: usize): void {
  for (let at: usize = 0; at < count; at++) store<u8>(marks + indexAt(indexes, at), 1);
}

/** Like `pairRows`, for rows that are each repeated `times` times. It writes a row and its repetition, from 0. */
export function repeatRows(
  times: usize,
  valid: usize,
  count: usize,
  cursor: usize,
  most: usize,
  rows: usize,
  ordinals: usize,
): u32 {
  let written: usize = 0;
  let at = indexAt(cursor, 0);
  let done = load<i64>(cursor, 8);
  for (; at < count; at++, done = 0) {
    const size = isValidAt(valid, at) ? load<i64>(times + at * 8) : 0;
    for (; done < size && written < most; done++, written++) {
      store<u32>(rows + written * 4, <u32>at);
      store<i64>(ordinals + written * 8, done);
    }
    if (done < size) break;
  }
  store<u32>(cursor, <u32>at);
  store<i64>(cursor, done, 8);
  return <u32>written;
}
