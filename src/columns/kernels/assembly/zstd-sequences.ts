// The sequences section of a Zstandard block (RFC 8878, sections 3.1.1.3.2 and 3.1.1.4).
import { Fault } from "../fault";
import { copyMatch, wildCopy } from "./copy";
import { cursor, fail } from "./host";
import {
  BASELINE,
  buildTable,
  DISTRIBUTION,
  ENTRY_SHIFT,
  EXTRA_BITS,
  EXTRA_MASK,
  peek,
  peekBits,
  readDistribution,
  STATE_BASE,
  STATE_BITS,
  STATE_MASK,
  setEntry,
  streamBits,
} from "./zstd-entropy";
import { literalsEnd, literalsStart } from "./zstd-literals";

const LITERAL_TABLE = memory.data(512 * 16, 16);
const OFFSET_TABLE = memory.data(256 * 16, 16);
const MATCH_TABLE = memory.data(512 * 16, 16);
export const LITERAL_CODES = memory.data(36 * 16, 16);
const OFFSET_CODES = memory.data(32 * 16, 16);
export const MATCH_CODES = memory.data(53 * 16, 16);
/** The three most recent offsets. Only the first is hot enough for a register. */
const REPEATS = memory.data(12, 4);

// Extra bits of the codes that have any: literal lengths from code 16, match lengths from code 32.
const LITERAL_EXTRA = memory.data<u8>([1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16]);
const MATCH_EXTRA = memory.data<u8>([1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16]);

export const LITERAL_DEFAULT = memory.data<i16>([
  4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1, -1, -1, -1, -1,
]);
export const OFFSET_DEFAULT = memory.data<i16>([
  1, 1, 1, 1, 1, 1, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, 0, 0, 0,
]);
export const MATCH_DEFAULT = memory.data<i16>([
  1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
  1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1,
]);

/** Returns the baseline of the code after it. */
function defineCode(codes: usize, code: usize, baseline: u32, extraBits: u32): u32 {
  const entry = codes + (code << ENTRY_SHIFT);
  store<u32>(entry, baseline, BASELINE);
  store<u32>(entry, (1 << extraBits) - 1, EXTRA_MASK);
  store<u8>(entry, <u8>extraBits, EXTRA_BITS);
  return baseline + (1 << extraBits);
}

for (let code: usize = 0, baseline: u32 = 0; code < 36; code++) {
  baseline = defineCode(LITERAL_CODES, code, baseline, code < 16 ? 0 : <u32>load<u8>(LITERAL_EXTRA + code - 16));
}
for (let code: usize = 0, baseline: u32 = 3; code < 53; code++) {
  baseline = defineCode(MATCH_CODES, code, baseline, code < 32 ? 0 : <u32>load<u8>(MATCH_EXTRA + code - 32));
}
for (let code: usize = 0, baseline: u32 = 1; code < 32; code++) {
  baseline = defineCode(OFFSET_CODES, code, baseline, <u32>code);
}

// Accuracy logs of the current tables; -1 before a frame has set one.
let literalLog = -1;
let offsetLog = -1;
let matchLog = -1;
let tablesEnd: usize = 0;

export function forgetSequences(): void {
  literalLog = offsetLog = matchLog = -1;
  store<u32>(REPEATS, 1);
  store<u32>(REPEATS, 4, 4);
  store<u32>(REPEATS, 8, 8);
}

/** Sets a table up as `mode` says, reading at `tablesEnd`, and returns its accuracy log. */
function readTable(mode: u32, end: usize, table: usize, codes: usize, top: i32, defaults: usize, last: i32): i32 {
  const isOffset = table === OFFSET_TABLE;
  if (mode === 3) {
    if (last < 0) fail(Fault.BadZstd);
    return last;
  }
  if (mode === 1) {
    const symbol = <usize>load<u8>(tablesEnd++);
    if (symbol > <usize>top) fail(Fault.BadZstd);
    setEntry(table, codes, symbol, 0, <u32>table);
    return 0;
  }
  let log = isOffset ? 5 : 6;
  if (mode === 0) {
    memory.copy(DISTRIBUTION, defaults, <usize>(top + 1) * 2);
  } else {
    log = readDistribution(tablesEnd, end, top, isOffset ? 8 : 9);
    tablesEnd = cursor();
  }
  buildTable(table, log, top, codes);
  return log;
}

function extraValue(state: usize, rotated: u64): usize {
  return <usize>(load<u32>(state, BASELINE) + (<u32>rotated & load<u32>(state, EXTRA_MASK)));
}

function nextState(state: usize, rotated: u64): usize {
  return <usize>(load<u32>(state, STATE_BASE) + ((<u32>rotated & <u32>load<u16>(state, STATE_MASK)) << 4));
}

/** Decodes and executes `count` sequences. Returns the end of the output, or 0 if it would pass `limit`. */
function execute(start: usize, end: usize, count: u32, to: usize, limit: usize, frame: usize): usize {
  let remaining = streamBits(start, end - start);
  let literalState = LITERAL_TABLE + ((<usize>peekBits(start, remaining, literalLog)) << ENTRY_SHIFT);
  remaining -= literalLog;
  let offsetState = OFFSET_TABLE + ((<usize>peekBits(start, remaining, offsetLog)) << ENTRY_SHIFT);
  remaining -= offsetLog;
  let matchState = MATCH_TABLE + ((<usize>peekBits(start, remaining, matchLog)) << ENTRY_SHIFT);
  remaining -= matchLog;
  let literals = literalsStart;
  const literalsLimit = literalsEnd;
  let distance = <usize>load<u32>(REPEATS);

  do {
    const offsetBits = <i32>load<u8>(offsetState, EXTRA_BITS);
    const matchBits = <i32>load<u8>(matchState, EXTRA_BITS);
    const literalBits = <i32>load<u8>(literalState, EXTRA_BITS);
    const extraBits = offsetBits + matchBits + literalBits;
    let window = rotl<u64>(inline.always(peek(start, remaining)), offsetBits);
    const offset = inline.always(extraValue(offsetState, window));
    // One window holds 56 bits, of which the three states may take 26.
    if (extraBits > 30) window = peek(start, remaining - offsetBits);
    window = rotl<u64>(window, matchBits);
    const matchLength = inline.always(extraValue(matchState, window));
    window = rotl<u64>(window, literalBits);
    const literalLength = inline.always(extraValue(literalState, window));
    remaining -= extraBits;

    if (--count) {
      if (extraBits > 30) window = peek(start, remaining);
      let bits = <i32>load<u8>(literalState, STATE_BITS);
      remaining -= bits;
      window = rotl<u64>(window, bits);
      literalState = inline.always(nextState(literalState, window));
      bits = <i32>load<u8>(matchState, STATE_BITS);
      remaining -= bits;
      window = rotl<u64>(window, bits);
      matchState = inline.always(nextState(matchState, window));
      bits = <i32>load<u8>(offsetState, STATE_BITS);
      remaining -= bits;
      offsetState = inline.always(nextState(offsetState, rotl<u64>(window, bits)));
    }

    if (offset > 3) {
      store<u32>(REPEATS, load<u32>(REPEATS, 4), 8);
      store<u32>(REPEATS, <u32>distance, 4);
      distance = offset - 3;
    } else {
      const repeat = offset - <usize>(literalLength !== 0);
      if (repeat) {
        const chosen = repeat === 3 ? distance - 1 : <usize>load<u32>(repeat * 4, REPEATS);
        if (repeat !== 1) store<u32>(REPEATS, load<u32>(REPEATS, 4), 8);
        store<u32>(REPEATS, <u32>distance, 4);
        distance = chosen;
      }
    }

    const match = to + literalLength;
    if (match + matchLength > limit) return 0;
    if (literals + literalLength > literalsLimit || distance - 1 >= match - frame) {
      fail(Fault.BadZstd);
      unreachable();
    }
    inline.always(wildCopy(to, literals, literalLength));
    literals += literalLength;
    inline.always(copyMatch(match, distance, matchLength));
    to = match + matchLength;
  } while (count);

  if (remaining !== 0) fail(Fault.BadZstd);
  store<u32>(REPEATS, <u32>distance);
  return appendLiterals(literals, to, limit);
}

function appendLiterals(from: usize, to: usize, limit: usize): usize {
  const length = literalsEnd - from;
  if (length > limit - to) return 0;
  memory.copy(to, from, length);
  return to + length;
}

/** Produces the block from its literals. Returns the end of the output, or 0 if it would pass `limit`. */
export function readSequences(from: usize, end: usize, to: usize, limit: usize, frame: usize): usize {
  let count = <u32>load<u8>(from++);
  if (count === 255) {
    count = <u32>load<u16>(from) + 0x7f00;
    from += 2;
  } else if (count >= 128) {
    count = ((count - 128) << 8) + <u32>load<u8>(from++);
  }
  if (count === 0 ? from !== end : from >= end) fail(Fault.BadZstd);
  if (count === 0) return appendLiterals(literalsStart, to, limit);

  const modes = <u32>load<u8>(from);
  if (modes & 3) fail(Fault.BadZstd);
  tablesEnd = from + 1;
  literalLog = readTable(modes >> 6, end, LITERAL_TABLE, LITERAL_CODES, 35, LITERAL_DEFAULT, literalLog);
  offsetLog = readTable((modes >> 4) & 3, end, OFFSET_TABLE, OFFSET_CODES, 31, OFFSET_DEFAULT, offsetLog);
  matchLog = readTable((modes >> 2) & 3, end, MATCH_TABLE, MATCH_CODES, 52, MATCH_DEFAULT, matchLog);
  return execute(tablesEnd, end, count, to, limit, frame);
}
