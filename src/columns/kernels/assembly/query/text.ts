// Text, as views of UTF-8. Positions count characters.
import { isLike, orderBytes } from "../compare";
import { lengthAt, setView, startAt } from "./access";

function countCharacters(at: usize, length: usize): i64 {
  let characters: i64 = 0;
  for (let done: usize = 0; done < length; done += 16) {
    const starts = <u32>i8x16.bitmask(i8x16.gt_s(v128.load(at + done), i8x16.splat(-65)));
    characters += <i64>popcnt<u32>(length - done < 16 ? starts & ((1 << (<u32>(length - done))) - 1) : starts);
  }
  return characters;
}

function skipCharacters(at: usize, end: usize, characters: i64): usize {
  for (; characters > 0 && at < end; characters--) {
    do at++;
    while (at < end && (load<u8>(at) & 0xc0) === 0x80);
  }
  return at;
}

export function textLengths(views: usize, count: usize, inBytes: bool, to: usize): void {
  for (let at: usize = 0; at < count; at++)
    store<i64>(
      to + at * 8,
      inBytes ? <i64>lengthAt(views, at) : countCharacters(startAt(views, at), lengthAt(views, at)),
    );
}

/** Keeps sums of positions from wrapping around. */
function clamped(at: usize): i64 {
  return max<i64>(min<i64>(load<i64>(at), (<i64>1) << 60), (<i64>-1) << 60);
}

/** A start counts from 1, or from the end if it is negative. A negative length reaches backwards. */
export function sliceTexts(views: usize, starts: usize, lengths: usize, count: usize, to: usize): void {
  for (let at: usize = 0; at < count; at++) {
    const text = startAt(views, at);
    const end = text + lengthAt(views, at);
    const given = clamped(starts + at * 8);
    const first = given < 0 ? countCharacters(text, end - text) + given : given - 1;
    const other = first + clamped(lengths + at * 8);
    const from = max<i64>(0, min<i64>(first, other));
    const start = skipCharacters(text, end, from);
    setView(to, at, start, skipCharacters(start, end, max<i64>(first, other) - from) - start);
  }
}

/** Where each part first starts in its text, from 1, or 0. */
export function findTexts(views: usize, parts: usize, count: usize, to: usize): void {
  for (let at: usize = 0; at < count; at++) {
    const text = startAt(views, at);
    const part = startAt(parts, at);
    const length = lengthAt(parts, at);
    let position: i64 = 0;
    for (let from: usize = 0; from + length <= lengthAt(views, at) && !position; from++) {
      if (length && load<u8>(text + from) !== load<u8>(part)) continue;
      if (orderBytes(text + from, length, part, length) === 1) position = countCharacters(text, from) + 1;
    }
    store<i64>(to + at * 8, position);
  }
}

export function likeTexts(views: usize, count: usize, pattern: usize, tokens: usize, to: usize): void {
  for (let at: usize = 0; at < count; at++)
    store<bool>(
      to + at,
      isLike(startAt(views, at), startAt(views, at) + lengthAt(views, at), pattern, pattern + tokens * 2),
    );
}

/** Changes the case of the 26 letters from `first` on. It gives up, with false, at a byte that is not ASCII. */
export function flipCase(data: usize, size: usize, first: u8): bool {
  for (let done: usize = 0; done < size; done += 16) {
    const bytes = v128.load(data + done);
    const foreign = <u32>i8x16.bitmask(bytes);
    if (foreign && <usize>ctz<u32>(foreign) < size - done) return false;
    const isLetter = i8x16.lt_u(i8x16.sub(bytes, i8x16.splat(<i8>first)), i8x16.splat(26));
    v128.store(data + done, v128.xor(bytes, v128.and(isLetter, i8x16.splat(32))));
  }
  return true;
}

export function trimSpaces(views: usize, count: usize, atStart: bool, atEnd: bool, to: usize): void {
  for (let at: usize = 0; at < count; at++) {
    let start = startAt(views, at);
    let end = start + lengthAt(views, at);
    while (atStart && start < end && load<u8>(start) === 32) start++;
    while (atEnd && start < end && load<u8>(end - 1) === 32) end--;
    setView(to, at, start, end - start);
  }
}
