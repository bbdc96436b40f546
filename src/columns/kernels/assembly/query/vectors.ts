// Choosing, moving and comparing values of any layout.
import { Layout } from "../../layout";
import { indexAt, isValidAt, lengthAt, moveValue, orderAt, setView, startAt } from "./access";

/** Repeats the first value. */
export function repeatFirst(values: usize, width: usize, count: usize): void {
  const lanes = width === 16 ? v128.load(values) : width === 8 ? v128.load64_splat(values) : v128.load8_splat(values);
  for (const end = values + count * width; values < end; values += 16) v128.store(values, lanes);
}

export function countUp(to: usize, first: u32, count: usize): void {
  for (let at: usize = 0; at < count; at++) store<u32>(to + at * 4, first + <u32>at);
}

export function scatterValues(values: usize, width: usize, indexes: usize, count: usize, to: usize): void {
  for (let at: usize = 0; at < count; at++)
    inline.always(moveValue(to + indexAt(indexes, at) * width, values + at * width, width));
}

/** Copies values, with zero for each null. */
export function clearNulls(values: usize, width: usize, valid: usize, count: usize, to: usize): void {
  for (let at: usize = 0; at < count; at++, values += width, to += width) {
    if (load<u8>(valid + at)) inline.always(moveValue(to, values, width));
    else v128.store(to, i64x2.splat(0));
  }
}

/** Any function of two booleans. Bit `a + 2 * b` of `table` is its result. */
export function combineBytes(table: u32, left: usize, right: usize, count: usize, to: usize): void {
  const results = i32x4.splat((table & 1) | ((table & 2) << 7) | ((table & 4) << 14) | ((table & 8) << 21));
  for (let at: usize = 0; at < count; at += 16) {
    const second = v128.load(right + at);
    v128.store(to + at, i8x16.swizzle(results, i8x16.add(v128.load(left + at), i8x16.add(second, second))));
  }
}

/** Lists the indexes of the bytes that are `wanted`, and counts them. */
export function selectBytes(bytes: usize, count: usize, wanted: u8, to: usize): u32 {
  let found: usize = 0;
  for (let base: usize = 0; base < count; base += 16) {
    let bits = <u32>i8x16.bitmask(i8x16.eq(v128.load(bytes + base), i8x16.splat(<i8>wanted)));
    if (count - base < 16) bits &= (1 << (<u32>(count - base))) - 1;
    for (; bits; bits &= bits - 1) store<u32>(to + found++ * 4, <u32>base + ctz<u32>(bits));
  }
  return <u32>found;
}

/** `accept` is a set of outcomes: 1 less, 2 equal, 4 greater. */
export function compareValues(layout: Layout, left: usize, right: usize, count: usize, accept: u32, to: usize): void {
  if (layout === Layout.Long) {
    for (let at: usize = 0; at < count; at++) {
      const a = load<i64>(left + at * 8);
      const b = load<i64>(right + at * 8);
      store<u8>(to + at, <u8>((accept >> (<u32>(a >= b) + <u32>(a > b))) & 1));
    }
    return;
  }
  const onlyEquality = layout === Layout.View && (accept === 2 || accept === 5);
  for (let at: usize = 0; at < count; at++) {
    const differs = onlyEquality && lengthAt(left, at) !== lengthAt(right, at);
    store<u8>(to + at, <u8>((accept >> (differs ? 0 : inline.always(orderAt(layout, left, at, right, at)))) & 1));
  }
}

/** For each needle, how many of the ascending `sorted` come before it; with `orEqual`, before it or equal to it. */
export function searchViews(sorted: usize, size: usize, needles: usize, count: usize, orEqual: bool, to: usize): void {
  for (let at: usize = 0; at < count; at++) {
    let low: usize = 0;
    for (let high = size; low < high; ) {
      const middle = (low + high) >> 1;
      if (orderAt(Layout.View, sorted, middle, needles, at) <= <u32>orEqual) low = middle + 1;
      else high = middle;
    }
    store<u32>(to + at * 4, <u32>low);
  }
}

/** Views of values that have `offsets`, or else are all `width` long. */
export function makeViews(data: usize, offsets: usize, width: usize, count: usize, to: usize): void {
  for (let at: usize = 0; at < count; at++) {
    const start = offsets ? indexAt(offsets, at) : at * width;
    setView(to, at, data + start, offsets ? indexAt(offsets, at + 1) - start : width);
  }
}

/** The bytes of the values that are not null, as a float because they may pass 32 bits. */
export function measureViews(views: usize, valid: usize, count: usize): f64 {
  let total: u64 = 0;
  for (let at: usize = 0; at < count; at++) if (inline.always(isValidAt(valid, at))) total += <u64>lengthAt(views, at);
  return <f64>total;
}

/** Copies the values one after another to `data`. Their new views count from `base`, and a null's is empty. */
export function copyViews(views: usize, valid: usize, count: usize, data: usize, base: usize, to: usize): void {
  for (let at: usize = 0, size: usize = 0; at < count; at++) {
    const length = inline.always(isValidAt(valid, at)) ? lengthAt(views, at) : 0;
    const from = startAt(views, at);
    if (length > 256) memory.copy(data + size, from, length);
    else for (let done: usize = 0; done < length; done += 16) v128.store(data + size + done, v128.load(from + done));
    setView(to, at, base + size, length);
    size += length;
  }
}

export function moveViews(views: usize, count: usize, distance: usize): void {
  for (const end = views + count * 8; views < end; views += 8) store<u32>(views, load<u32>(views) + <u32>distance);
}

/** Arrow's offsets, for the values once they are copied one after another. */
export function viewOffsets(views: usize, count: usize, to: usize): void {
  store<u32>(to, 0);
  for (let at: usize = 0, size: usize = 0; at < count; at++) {
    size += lengthAt(views, at);
    store<u32>(to + at * 4, <u32>size, 4);
  }
}
