// Nested values as bytes, so that a struct or a list can be a key, be spilled or be chosen by CASE like any text.
// An item is a byte that is 0 for null, and then the value: its `width` bytes, or for `width` 0 its length and its
// bytes. A struct is an item for each field, a list one for each element, and a map is a list of structs.
import { copyExactly, indexAt, isValidAt, lengthAt, moveValue, setView, startAt } from "./access";

// Bytes are joined in two passes over the parts. With `writes` unset, the views in `to` only grow in length. Once
// `allotViews` has given them room, the same calls with `writes` set fill them. Each returns the bytes that it adds.

export function appendItems(values: usize, width: usize, valid: usize, count: usize, writes: bool, to: usize): f64 {
  let total: u64 = 0;
  for (let at: usize = 0; at < count; at++) {
    const isValid = inline.always(isValidAt(valid, at));
    const size: usize = 1 + (isValid ? width || 4 + lengthAt(values, at) : 0);
    const end = startAt(to, at) + lengthAt(to, at);
    store<u32>(to + at * 8, <u32>(lengthAt(to, at) + size), 4);
    total += <u64>size;
    if (!writes) continue;
    store<bool>(end, isValid);
    if (isValid && width) moveValue(end + 1, values + at * width, width);
    else if (isValid) {
      store<u32>(end, <u32>lengthAt(values, at), 1);
      copyExactly(end + 5, startAt(values, at), lengthAt(values, at));
    }
  }
  return <f64>total;
}

/** Each value goes to the view of its group, or of its own row if `groups` is 0. */
export function appendViews(groups: usize, views: usize, valid: usize, count: usize, writes: bool, to: usize): f64 {
  let total: u64 = 0;
  for (let at: usize = 0; at < count; at++) {
    if (!inline.always(isValidAt(valid, at))) continue;
    const target = groups ? indexAt(groups, at) : at;
    if (writes) copyExactly(startAt(to, target) + lengthAt(to, target), startAt(views, at), lengthAt(views, at));
    store<u32>(to + target * 8, <u32>(lengthAt(to, target) + lengthAt(views, at)), 4);
    total += <u64>lengthAt(views, at);
  }
  return <f64>total;
}

/** Empties the views, each at the start of as much room as it had measured. */
export function allotViews(views: usize, count: usize, data: usize): void {
  for (let at: usize = 0; at < count; at++) {
    const length = lengthAt(views, at);
    setView(views, at, data, 0);
    data += length;
  }
}

/** Views of runs of `items`, which lie one after another. */
export function spanViews(items: usize, offsets: usize, count: usize, to: usize): void {
  for (let at: usize = 0; at < count; at++) {
    const first = indexAt(offsets, at);
    const end = indexAt(offsets, at + 1);
    if (first === end) setView(to, at, 0, 0);
    else
      setView(
        to,
        at,
        startAt(items, first),
        startAt(items, end - 1) + lengthAt(items, end - 1) - startAt(items, first),
      );
  }
}

function itemSize(item: usize, width: usize): usize {
  return 1 + (load<u8>(item) ? width || 4 + <usize>load<u32>(item, 1) : 0);
}

/** Takes the first item off each view, or a null off an empty one. It tells whether any is null. */
export function takeItems(views: usize, width: usize, count: usize, values: usize, valid: usize): bool {
  let hasNull = false;
  for (let at: usize = 0; at < count; at++) {
    const item = startAt(views, at);
    const size = lengthAt(views, at) ? itemSize(item, width) : 0;
    setView(views, at, item + size, lengthAt(views, at) - size);
    store<bool>(valid + at, size > 1);
    hasNull = hasNull || size <= 1;
    if (size <= 1) v128.store(values + at * (width || 8), i64x2.splat(0));
    else if (width) moveValue(values + at * width, item + 1, width);
    else setView(values, at, item + 5, size - 5);
  }
  return hasNull;
}

/** Writes the offsets of the lists' items, and returns how many there are in all. */
export function countItems(lists: usize, width: usize, count: usize, offsets: usize): f64 {
  let total: u64 = 0;
  store<u32>(offsets, 0);
  for (let at: usize = 0; at < count; at++) {
    for (let item = startAt(lists, at), end = item + lengthAt(lists, at); item < end; item += itemSize(item, width))
      total++;
    store<u32>(offsets + at * 4, <u32>total, 4);
  }
  return <f64>total;
}

/** Writes a view of each item, and the list that it is in. */
export function splitItems(lists: usize, width: usize, count: usize, items: usize, owners: usize): void {
  for (let at: usize = 0, next: usize = 0; at < count; at++) {
    for (let item = startAt(lists, at), end = item + lengthAt(lists, at); item < end; item += itemSize(item, width)) {
      store<u32>(owners + next * 4, <u32>at);
      setView(items, next++, item, itemSize(item, width));
    }
  }
}
