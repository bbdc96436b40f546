// Writes the sequences section of a Zstandard block (RFC 8878, section 3.1.1.3.2).
import { BASELINE, DISTRIBUTION, ENTRY_SHIFT, EXTRA_BITS } from "../zstd-entropy";
import { LITERAL_CODES, LITERAL_DEFAULT, MATCH_CODES, MATCH_DEFAULT, OFFSET_DEFAULT } from "../zstd-sequences";
import {
  bitsBefore,
  buildCoder,
  CODER_BYTES,
  endStream,
  firstState,
  lowBits,
  normalize,
  stateOf,
  writeDistribution,
} from "./zstd-fse";

/**
 * A sequence is three words: its literal length, match length and offset value. `findCodes` turns it into a byte for
 * the code of each, a byte for the count of their extra bits, and those bits.
 */
export const SEQUENCE_BYTES: usize = 12;
export const SEQUENCES = memory.data(32 * 1024 * 12, 16);

const PREDEFINED: u32 = 0;
const RLE: u32 = 1;
const COMPRESSED: u32 = 2;
/** Fewer sequences than this cannot pay for tables of their own. */
const FEWEST_DESCRIBED: u32 = 32;

/** Lengths below this find their code in a table. Beyond it, each code is for a power of two. */
const SHORT: u32 = 131;
const SHORT_LITERAL_CODES = memory.data(132);
const SHORT_MATCH_CODES = memory.data(132);
const LITERAL_COUNTS = memory.data(3 * 256, 4);
const OFFSET_COUNTS = LITERAL_COUNTS + 256;
const MATCH_COUNTS = LITERAL_COUNTS + 512;
const LITERAL_CODER = memory.data(CODER_BYTES, 4);
const OFFSET_CODER = memory.data(CODER_BYTES, 4);
const MATCH_CODER = memory.data(CODER_BYTES, 4);

function baselineOf(codes: usize, code: u32): u32 {
  return load<u32>(codes + ((<usize>code) << ENTRY_SHIFT), BASELINE);
}

function extraBitsOf(codes: usize, code: u32): u32 {
  return <u32>load<u8>(codes + ((<usize>code) << ENTRY_SHIFT), EXTRA_BITS);
}

function fillShortCodes(table: usize, codes: usize): void {
  for (let length: u32 = 0, code: u32 = 0; length < SHORT; length++) {
    if (length === baselineOf(codes, code + 1)) code++;
    store<u8>(table + <usize>length, <u8>code);
  }
}

fillShortCodes(SHORT_LITERAL_CODES, LITERAL_CODES);
fillShortCodes(SHORT_MATCH_CODES, MATCH_CODES);

function count(counts: usize, code: u32): void {
  store<u32>(counts + <usize>code * 4, load<u32>(counts + <usize>code * 4) + 1);
}

function findCodes(end: usize): void {
  memory.fill(LITERAL_COUNTS, 0, 3 * 256);
  for (let at = SEQUENCES; at < end; at += SEQUENCE_BYTES) {
    const literals = load<u32>(at);
    const match = load<u32>(at, 4);
    const offset = load<u32>(at, 8);
    const literalCode =
      literals < SHORT ? <u32>load<u8>(<usize>literals, SHORT_LITERAL_CODES) : 50 - clz<u32>(literals);
    const matchCode = match < SHORT ? <u32>load<u8>(<usize>match, SHORT_MATCH_CODES) : 67 - clz<u32>(match - 3);
    const offsetCode = 31 - clz<u32>(offset);
    const literalBits = extraBitsOf(LITERAL_CODES, literalCode);
    const lengthBits = literalBits + extraBitsOf(MATCH_CODES, matchCode);
    const lengths =
      (literals - baselineOf(LITERAL_CODES, literalCode)) |
      ((match - baselineOf(MATCH_CODES, matchCode)) << literalBits);
    store<u32>(at, literalCode | (matchCode << 8) | (offsetCode << 16) | ((lengthBits + offsetCode) << 24));
    store<u64>(at, <u64>lengths | ((<u64>(offset - (1 << offsetCode))) << lengthBits), 4);
    count(LITERAL_COUNTS, literalCode);
    count(MATCH_COUNTS, matchCode);
    count(OFFSET_COUNTS, offsetCode);
  }
}

// What `chooseTable` leaves behind.
let tablesEnd: usize = 0;
let modes: u32 = 0;

/** Describes a table at `tablesEnd`, adds its mode to `modes` and builds its coder. Returns its accuracy log. */
function chooseTable(coder: usize, counts: usize, total: u32, top: usize, defaults: usize): u32 {
  const isOffset = coder === OFFSET_CODER;
  let last = top;
  while (load<u32>(counts + last * 4) === 0) last--;
  let mode = PREDEFINED;
  let log = isOffset ? 5 : 6;
  if (total > 2 && load<u32>(counts + last * 4) === total) {
    mode = RLE;
    log = 0;
    normalize(counts, top, total, log);
    store<u8>(tablesEnd++, <u8>last);
  } else if (total >= FEWEST_DESCRIBED) {
    mode = COMPRESSED;
    // 64 states leave one for every code.
    log = max<i32>(6, min<i32>(29 - clz<i32>(total), isOffset ? 8 : 9));
    normalize(counts, top, total, log);
    tablesEnd = writeDistribution(tablesEnd, log);
  } else {
    memory.copy(DISTRIBUTION, defaults, (top + 1) * 2);
  }
  buildCoder(coder, log, top);
  modes = (modes | mode) << 2;
  return log;
}

/** The last sequence goes first. */
function writeStream(end: usize, to: usize, literalLog: u32, offsetLog: u32, matchLog: u32): usize {
  let at = end - SEQUENCE_BYTES;
  let literalState = firstState(LITERAL_CODER, <usize>load<u8>(at));
  let matchState = firstState(MATCH_CODER, <usize>load<u8>(at, 1));
  let offsetState = firstState(OFFSET_CODER, <usize>load<u8>(at, 2));
  let pending: u64 = 0;
  let filled: u32 = 0;
  while (true) {
    const extraBits = <u32>load<u8>(at, 3);
    if (filled + extraBits > 63) {
      store<u64>(to, pending);
      to += <usize>(filled >> 3);
      pending >>= filled & 56;
      filled &= 7;
    }
    pending |= load<u64>(at, 4) << filled;
    filled += extraBits;
    store<u64>(to, pending);
    to += <usize>(filled >> 3);
    pending >>= filled & 56;
    filled &= 7;
    if (at === SEQUENCES) break;

    at -= SEQUENCE_BYTES;
    let code = <usize>load<u8>(at, 2);
    let bits = bitsBefore(OFFSET_CODER, code, offsetState);
    pending |= lowBits(offsetState, bits) << filled;
    filled += bits;
    offsetState = stateOf(OFFSET_CODER, code, offsetState >> bits);
    code = <usize>load<u8>(at, 1);
    bits = bitsBefore(MATCH_CODER, code, matchState);
    pending |= lowBits(matchState, bits) << filled;
    filled += bits;
    matchState = stateOf(MATCH_CODER, code, matchState >> bits);
    code = <usize>load<u8>(at);
    bits = bitsBefore(LITERAL_CODER, code, literalState);
    pending |= lowBits(literalState, bits) << filled;
    filled += bits;
    literalState = stateOf(LITERAL_CODER, code, literalState >> bits);
  }
  let states = lowBits(literalState, literalLog);
  states = (states << offsetLog) | lowBits(offsetState, offsetLog);
  states = (states << matchLog) | lowBits(matchState, matchLog);
  return endStream(to, pending | (states << filled), filled + literalLog + offsetLog + matchLog);
}

/** Writes SEQUENCES up to `end`, and returns the end of the output. */
export function writeSequences(end: usize, to: usize): usize {
  const total = <u32>((end - SEQUENCES) / SEQUENCE_BYTES);
  if (total >= 0x7f00) store<u32>(to, 255 | ((total - 0x7f00) << 8));
  else store<u32>(to, total < 128 ? total : (128 + (total >> 8)) | (total << 8));
  to += total < 128 ? 1 : total < 0x7f00 ? 2 : 3;
  if (total === 0) return to;
  findCodes(end);
  tablesEnd = to + 1;
  modes = 0;
  const literalLog = chooseTable(LITERAL_CODER, LITERAL_COUNTS, total, 35, LITERAL_DEFAULT);
  const offsetLog = chooseTable(OFFSET_CODER, OFFSET_COUNTS, total, 31, OFFSET_DEFAULT);
  const matchLog = chooseTable(MATCH_CODER, MATCH_COUNTS, total, 52, MATCH_DEFAULT);
  store<u8>(to, <u8>modes);
  return writeStream(end, tablesEnd, literalLog, offsetLog, matchLog);
}
