// Finds the values of JSON objects and arrays. Numbers, words and escapes are checked by whatever reads the cells.
// Each step returns where it ended, or 0 after setting `fault` to where it could not go on.
import { Cell, Split, Stop } from "../../cell";
import { sameBytes } from "./layout";

const QUOTE = 34;
const COMMA = 44;
const COLON = 58;
const BACKSLASH = 92;
const OPEN_ARRAY = 91;
const CLOSE_ARRAY = 93;
const OPEN_OBJECT = 123;
const CLOSE_OBJECT = 125;
const NULL_WORD = 0x6c6c756e;
const KEY_BYTES: usize = 12;

let fault: usize = 0;
let line: u32 = 0;
let unknownKey: usize = 0;

function failAt(at: usize): usize {
  fault = at;
  return 0;
}

function skipSpaces(at: usize): usize {
  for (let byte = load<u8>(at); byte === 32 || byte === 10 || byte === 13 || byte === 9; byte = load<u8>(++at)) {
    line += <u32>(byte === 10 || (byte === 13 && load<u8>(at, 1) !== 10));
  }
  return at;
}

function skip(at: usize): usize {
  return load<u8>(at) > 32 ? at : skipSpaces(at);
}

function is(bytes: v128, byte: i32): v128 {
  return i8x16.eq(bytes, i8x16.splat(<i8>byte));
}

/** `at` is the opening quote. */
function readString(at: usize, cell: usize): usize {
  const start = ++at;
  let flags: u32 = Cell.Quoted;
  while (true) {
    const bytes = v128.load(at);
    const special = v128.or(is(bytes, QUOTE), is(bytes, BACKSLASH));
    const found = <u32>i8x16.bitmask(v128.or(special, i8x16.lt_u(bytes, i8x16.splat(32))));
    at += <usize>ctz<u32>(found | 0x10000);
    if (!found) continue;
    if (load<u8>(at) === QUOTE) break;
    if (load<u8>(at) !== BACKSLASH) return failAt(at);
    flags |= Cell.Escaped;
    at += 2;
  }
  store<u64>(cell, <u64>start | ((<u64>(<u32>(at - start) | flags)) << 32));
  return at + 1;
}

function skipNested(at: usize, scratch: usize): usize {
  let depth: u32 = 0;
  do {
    const bytes = v128.load(at);
    const folded = v128.or(bytes, i8x16.splat(32));
    const brackets = v128.or(is(folded, OPEN_OBJECT), is(folded, CLOSE_OBJECT));
    const others = v128.or(is(bytes, QUOTE), i8x16.lt_u(bytes, i8x16.splat(32)));
    const found = <u32>i8x16.bitmask(v128.or(brackets, others));
    at += <usize>ctz<u32>(found | 0x10000);
    if (!found) continue;
    const byte = load<u8>(at);
    if (byte === QUOTE) at = inline.always(readString(at, scratch));
    else if (byte < 32) at = byte === 10 || byte === 13 || byte === 9 ? skipSpaces(at) : failAt(at);
    else {
      depth += (byte | 32) === OPEN_OBJECT ? 1 : -1;
      at++;
    }
  } while (depth && at);
  return at;
}

function readValue(start: usize, cell: usize): usize {
  const first = load<u8>(start);
  if (first === QUOTE) return inline.always(readString(start, cell));
  let at = start;
  if ((first | 32) === OPEN_OBJECT) at = skipNested(at, cell);
  else {
    for (let found: u32 = 0; !found; at += <usize>ctz<u32>(found | 0x10000)) {
      const bytes = v128.load(at);
      const ends = v128.or(is(bytes, COMMA), is(v128.or(bytes, i8x16.splat(32)), CLOSE_OBJECT));
      found = <u32>i8x16.bitmask(v128.or(ends, i8x16.le_u(bytes, i8x16.splat(32))));
    }
    if (at === start) return failAt(at);
  }
  const isNull = at - start === 4 && load<u32>(start) === NULL_WORD;
  store<u64>(cell, <u64>start | ((<u64>select<usize>(0, at - start, isNull)) << 32));
  return at;
}

/** Reads a key and its colon. */
function readKey(at: usize, cell: usize): usize {
  if (load<u8>(at) !== QUOTE) return failAt(at);
  at = inline.always(readString(at, cell));
  if (!at) return 0;
  at = inline.always(skip(at));
  return load<u8>(at) === COLON ? inline.always(skip(at + 1)) : failAt(at);
}

const SCRATCH = memory.data(8, 8);

function clearRow(split: usize, row: usize): void {
  const stride = load<usize>(split, Split.Stride);
  for (let left = load<u32>(split, Split.Columns); left; left--, row += stride) store<u64>(row, 0);
}

/** Puts the members of an object in a row of the table. The key after the last one is tried first. */
function readMembers(at: usize, split: usize, row: usize): usize {
  const keys = load<usize>(split, Split.Keys);
  const keysEnd = keys + load<usize>(split, Split.KeyCount) * KEY_BYTES;
  if (load<u8>(at) !== OPEN_OBJECT) return failAt(at);
  at = skip(at + 1);
  if (load<u8>(at) === CLOSE_OBJECT) return at + 1;
  for (let key = keys; ; at = inline.always(skip(at + 1))) {
    const name = at + 1;
    at = inline.always(readKey(at, SCRATCH));
    if (!at) return 0;
    const length = <usize>(load<u32>(SCRATCH, 4) & Cell.Length);
    let cell = SCRATCH;
    for (let left = keysEnd - keys; left && cell === SCRATCH; left -= KEY_BYTES, key += KEY_BYTES) {
      if (key === keysEnd) key = keys;
      if (load<usize>(key, 4) === length && inline.always(sameBytes(load<usize>(key), name, length))) {
        cell = row + load<usize>(key, 8) * load<usize>(split, Split.Stride);
      }
    }
    if (cell !== SCRATCH && load<u32>(cell)) return failAt(name);
    if (cell === SCRATCH && !unknownKey) unknownKey = name;
    at = inline.always(readValue(at, cell));
    if (!at) return 0;
    at = inline.always(skip(at));
    if (load<u8>(at) !== COMMA) break;
  }
  return load<u8>(at) === CLOSE_OBJECT ? at + 1 : failAt(at);
}

/** Fills the table with whole objects, and returns how many. `inArray` lets commas and a bracket stand between them. */
export function splitJson(split: usize, inArray: bool): u32 {
  const end = load<usize>(split, Split.End);
  let at = load<usize>(split, Split.At);
  let rows: u32 = 0;
  v128.store(end, i8x16.splat(0));
  line = load<u32>(split, Split.Line);
  unknownKey = 0;
  store<u32>(split, Stop.Done, Split.Stop);
  while (true) {
    at = skip(at);
    while (inArray && (load<u8>(at) === COMMA || load<u8>(at) === CLOSE_ARRAY)) at = skip(at + 1);
    store<usize>(split, at, Split.At);
    store<u32>(split, line, Split.Line);
    if (at === end || rows === load<u32>(split, Split.Capacity)) break;
    const row = load<usize>(split, Split.Table) + <usize>rows * Cell.Bytes;
    store<u32>(load<usize>(split, Split.Lines) + <usize>rows * 4, line);
    clearRow(split, row);
    at = readMembers(at, split, row);
    if (!at && fault >= end && !load<bool>(split, Split.IsLast)) break;
    if (!at || unknownKey) {
      store<u32>(split, at ? Stop.UnknownKey : Stop.Syntax, Split.Stop);
      store<usize>(split, unknownKey, Split.Found);
      store<usize>(split, at ? at : min<usize>(fault, end), Split.RecordEnd);
      break;
    }
    rows++;
  }
  return rows;
}

/** Gives a row of the table to each cell. Tells whether all were null, or objects of the right keys. */
export function splitMembers(cells: usize, count: usize, split: usize, anyKeys: bool): bool {
  unknownKey = 0;
  for (let index: usize = 0; index < count; index++, cells += Cell.Bytes) {
    const row = load<usize>(split, Split.Table) + index * Cell.Bytes;
    const size = load<u32>(cells, 4);
    clearRow(split, row);
    if (!size) continue;
    const start = load<usize>(cells);
    if (size > <u32>Cell.Length || readMembers(start, split, row) !== start + <usize>size) return false;
  }
  return anyKeys || !unknownKey;
}

/**
 * Makes a cell of each item of arrays, or of each key and value of objects if there are `keys`. There must be room for
 * one in every two bytes. Tells whether every cell was null or of that kind.
 */
export function splitItems(cells: usize, count: usize, offsets: usize, keys: usize, items: usize): bool {
  const open = keys ? OPEN_OBJECT : OPEN_ARRAY;
  let made: usize = 0;
  store<u32>(offsets, 0);
  for (; count; count--, cells += Cell.Bytes, offsets += 4) {
    const size = load<u32>(cells, 4);
    if (size) {
      let at = load<usize>(cells);
      const last = at + <usize>size - 1;
      if (size > <u32>Cell.Length || load<u8>(at) !== open || load<u8>(last) !== open + 2) return false;
      if (skip(at + 1) !== last) {
        do {
          at = inline.always(skip(at + 1));
          if (keys) at = readKey(at, keys + made * Cell.Bytes);
          if (at) at = readValue(at, items + made++ * Cell.Bytes);
          if (!at) return false;
          at = inline.always(skip(at));
        } while (at < last && load<u8>(at) === COMMA);
        if (at !== last) return false;
      }
    }
    store<u32>(offsets, <u32>made, 4);
  }
  return true;
}

/** The length of all the cells. */
export function measureCells(cells: usize, count: usize): u32 {
  let total: u32 = 0;
  for (; count; count--, cells += Cell.Bytes) total += load<u32>(cells, 4) & Cell.Length;
  return total;
}
