// Finds Zstandard's matches at the higher levels. Every position is chained to the last one with the same hash, the best
// of several candidates is taken, and a match is put off while the next position has a better one.
import { hashPrefix, matchLength } from "./match";
import { SEQUENCE_BYTES, SEQUENCES } from "./zstd-sequences";

const HASHED_BYTES: u64 = 5;
const HEAD_LOG: u64 = 17;
const HEAD_BYTES: usize = 4 << (<usize>HEAD_LOG);
const LEAST_MATCH: usize = 4;
/** A match this long ends the search, which keeps a repetitive page from taking quadratic time. */
const GOOD_MATCH: usize = 256;
/** In bits: about what a literal costs, and a sequence apart from its offset. */
const LITERAL_COST: i32 = 5;
const SEQUENCE_COST: i32 = 9;

let heads: usize = 0;
let chain: usize = 0;
/** How many positions the chain holds, less one. No match reaches further back. */
let reach: usize = 0;
let candidates: u32 = 0;
/** Positions before this one are chained. */
let chained: usize = 0;
// What `bestGain` and `searchSequences` leave behind.
let foundLength: usize = 0;
let foundDistance: usize = 0;
export let lastDistance: usize = 0;

function chainLength(size: usize, window: usize): usize {
  return min<usize>(window, (<usize>1) << (<usize>(32 - clz<u32>(<u32>size | 1))));
}

export function searchBytes(size: usize, window: usize): usize {
  return HEAD_BYTES + chainLength(size, window) * 4;
}

/** `tables` has room for `searchBytes`. Each further two levels try twice as many candidates. */
export function startSearch(tables: usize, size: usize, window: usize, level: i32): void {
  heads = tables;
  chain = tables + HEAD_BYTES;
  reach = chainLength(size, window) - 1;
  candidates = (<u32>(2 + (level & 1))) << (<u32>((min<i32>(level, 19) - 4) >> 1));
  chained = 0;
  memory.fill(heads, 0, HEAD_BYTES);
}

/** A head or link is a position plus one, so that 0 ends a chain. */
function headOf(at: usize): usize {
  return heads + hashPrefix(load<u64>(at), HASHED_BYTES, HEAD_LOG) * 4;
}

/** The bits that the best match at `at` would save, or 0. `repeat` is a distance that costs nothing to give, or 0. */
function bestGain(frame: usize, at: usize, end: usize, repeat: usize): i32 {
  const position = at - frame;
  for (; chained < position; chained++) {
    const head = headOf(frame + chained);
    store<u32>(chain + (chained & reach) * 4, load<u32>(head));
    store<u32>(head, <u32>chained + 1);
  }
  foundLength = repeat ? matchLength(at, at - repeat, end) : 0;
  foundDistance = repeat;
  let best = foundLength >= LEAST_MATCH ? <i32>foundLength * LITERAL_COST - SEQUENCE_COST : 0;
  let link = <usize>load<u32>(headOf(at));
  for (let left = candidates; left && link && position - link < reach && foundLength < GOOD_MATCH; left--) {
    const earlier = frame + link - 1;
    link = <usize>load<u32>(chain + ((link - 1) & reach) * 4);
    // Candidates only get further away, so one that is not longer is no better.
    if (load<u8>(earlier + foundLength) !== load<u8>(at + foundLength)) continue;
    const length = inline.always(matchLength(at, earlier, end));
    const gain = <i32>length * LITERAL_COST - SEQUENCE_COST - (32 - <i32>clz<u32>(<u32>(at - earlier + 3)));
    if (length < LEAST_MATCH || gain <= best) continue;
    best = gain;
    foundLength = length;
    foundDistance = at - earlier;
  }
  return best;
}

/** Fills SEQUENCES for a block, and returns their end. `repeat` is the distance of the last match before it. */
export function searchSequences(frame: usize, start: usize, end: usize, repeat: usize): usize {
  let sequence = SEQUENCES;
  let anchor = start;
  for (let at = max<usize>(start, frame + 1); at + 9 <= end; ) {
    // Without literals before it, the code for the last distance means another one.
    let gain = bestGain(frame, at, end, at > anchor ? repeat : 0);
    if (gain === 0) {
      at += 1 + ((at - anchor) >> 9);
      continue;
    }
    let length = foundLength;
    let distance = foundDistance;
    while (at + 9 <= end && length < GOOD_MATCH) {
      const next = bestGain(frame, at + 1, end, repeat);
      if (next <= gain + LITERAL_COST / 2) break;
      at++;
      gain = next;
      length = foundLength;
      distance = foundDistance;
    }
    store<u32>(sequence, <u32>(at - anchor));
    store<u32>(sequence, <u32>length, 4);
    store<u32>(sequence, distance === repeat && at > anchor ? 1 : <u32>distance + 3, 8);
    sequence += SEQUENCE_BYTES;
    repeat = distance;
    anchor = at += length;
  }
  lastDistance = repeat;
  return sequence;
}
