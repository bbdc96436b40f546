// Each function returns where its text ends.

const QUOTE = 34;
const BACKSLASH = 92;
const HEX = memory.data<u8>([48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 97, 98, 99, 100, 101, 102]);
/** The letters of the short escapes of the bytes from 8 on. */
const LETTERS = memory.data<u8>([98, 116, 110, 0, 102, 114]);

function is(bytes: v128, byte: i32): v128 {
  return i8x16.eq(bytes, i8x16.splat(<i8>byte));
}

export function putHex(at: usize, length: usize, to: usize): usize {
  for (const end = at + length; at < end; at++, to += 2) {
    store<u8>(to, load<u8>(HEX + (<usize>load<u8>(at) >> 4)));
    store<u8>(to, load<u8>(HEX + (<usize>load<u8>(at) & 15)), 1);
  }
  return to;
}

export function putUuid(at: usize, to: usize): usize {
  to = putHex(at, 4, to);
  for (let group: usize = 0; group < 4; group++) {
    store<u8>(to, 45);
    to = putHex(at + 4 + group * 2, group === 3 ? 6 : 2, to + 1);
  }
  return to;
}

function putEscape(at: usize, to: usize): usize {
  const byte = <usize>load<u8>(at);
  const letter = byte >= 32 ? byte : byte - 8 < 6 ? <usize>load<u8>(LETTERS + byte - 8) : 0;
  store<u32>(to, letter ? BACKSLASH | ((<u32>letter) << 8) : 0x3030755c);
  return letter ? to + 2 : putHex(at, 1, to + 4);
}

/** As `JSON.stringify` writes it. Returns 0 if escapes would take it past `limit`. */
export function putJsonString(at: usize, end: usize, to: usize, limit: usize): usize {
  store<u8>(to++, QUOTE);
  while (true) {
    const bytes = v128.load(at);
    const special = v128.or(v128.or(is(bytes, QUOTE), is(bytes, BACKSLASH)), i8x16.lt_u(bytes, i8x16.splat(32)));
    const plain = <usize>ctz<u32>(<u32>i8x16.bitmask(special) | 0x10000);
    v128.store(to, bytes);
    if (plain >= end - at) break;
    at += plain;
    to += plain;
    if (plain === 16) continue;
    to = putEscape(at++, to);
    if (to + (end - at) > limit) return 0;
  }
  store<u8>(to + (end - at), QUOTE);
  return to + (end - at) + 1;
}

/** Puts the text from `start` to `end` in quotes, where it lies. */
export function quoteCell(start: usize, end: usize): usize {
  let quotes: usize = 0;
  for (let at = start; at < end; at += 16) {
    const found = <u32>i8x16.bitmask(is(v128.load(at), QUOTE));
    quotes += <usize>popcnt<u32>(found & (((<u32>1) << (<u32>min<usize>(end - at, 16))) - 1));
  }
  let to = end + quotes + 1;
  store<u8>(to, QUOTE);
  for (let at = end; at > start; ) {
    const byte = load<u8>(--at);
    store<u8>(--to, byte);
    store<u8>(to - 1, QUOTE);
    to -= <usize>(byte === QUOTE);
  }
  store<u8>(start, QUOTE);
  return end + quotes + 2;
}

/** Copies the text, and tells whether CSV needs quotes around it. The empty string does, to tell it from null. */
export function copyCell(at: usize, length: usize, to: usize): bool {
  let found = <u32>(length === 0);
  for (let done: usize = 0; done < length; done += 16) {
    const bytes = v128.load(at + done);
    const special = v128.or(v128.or(is(bytes, QUOTE), is(bytes, 44)), v128.or(is(bytes, 10), is(bytes, 13)));
    found |= <u32>i8x16.bitmask(special) & (((<u32>1) << (<u32>min<usize>(length - done, 16))) - 1);
    v128.store(to + done, bytes);
  }
  return found !== 0;
}

/** Whether a spreadsheet would run a cell that starts with this byte. */
export function startsFormula(byte: u32): bool {
  return byte === 61 || byte === 43 || byte === 45 || byte === 64 || byte === 9 || byte === 13;
}
