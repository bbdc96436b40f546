// Definition and repetition levels, one byte each, on their way to Arrow's validity bitmaps and offsets.
import { clearTail, wordBytes } from "./bitmap";

function equalLanes(at: usize, level: v128): u32 {
  return <u32>i8x16.bitmask(i8x16.eq(v128.load(at), level));
}

export function countLevel(levels: usize, count: usize, level: u8): u32 {
  const wanted = i8x16.splat(level);
  let total: u32 = 0;
  for (; count >= 16; count -= 16, levels += 16) total += popcnt<u32>(equalLanes(levels, wanted));
  return total + popcnt<u32>(equalLanes(levels, wanted) & (((<u32>1) << (<u32>count)) - 1));
}

/** The index of the level that starts a row after `rows` others have started, or `count`. */
export function findRowStart(repetitions: usize, count: usize, rows: u32): usize {
  for (let index: usize = 0; index < count; index += 16) {
    let starts = equalLanes(repetitions + index, i8x16.splat(0));
    if (popcnt<u32>(starts) > rows) {
      for (; rows; rows--) starts &= starts - 1;
      return min<usize>(index + <usize>ctz<u32>(starts), count);
    }
    rows -= popcnt<u32>(starts);
  }
  return count;
}

/** Sets a bit for each level from `lowest` to `highest`. */
export function markLevels(levels: usize, count: usize, lowest: u8, highest: u8, bits: usize): void {
  const low = i8x16.splat(lowest);
  const span = i8x16.splat(highest - lowest);
  for (let index: usize = 0; index < count; index += 16) {
    const inRange = i8x16.le_u(i8x16.sub(v128.load(levels + index), low), span);
    store<u16>(bits + (index >> 3), <u16>i8x16.bitmask(inRange));
  }
  clearTail(bits, count);
}

/** List offsets: for each level marked in `slots`, how many are marked in `elements` before it; then the total. */
export function rankBits(slots: usize, elements: usize, count: usize, offsets: usize): u32 {
  let total: u32 = 0;
  for (let at: usize = 0, end = wordBytes(count); at < end; at += 8) {
    const present = load<u64>(elements + at);
    for (let word = load<u64>(slots + at); word; word &= word - 1, offsets += 4) {
      store<u32>(offsets, total + <u32>popcnt<u64>(present & ~word & (word - 1)));
    }
    total += <u32>popcnt<u64>(present);
  }
  store<u32>(offsets, total);
  return total;
}

/** Gives each valid slot the next of `indexes` (0, 1, 2 and so on if there are none), and each null `absent`. */
export function spreadIndexes(validity: usize, count: usize, indexes: usize, absent: u32, to: usize): void {
  const nulls = i32x4.splat(absent);
  let next: u32 = 0;
  for (let base: usize = 0; base < count; base += 64) {
    const slots = to + base * 4;
    for (let at = slots, end = slots + min<usize>(count - base, 64) * 4; at < end; at += 16) v128.store(at, nulls);
    for (let word = load<u64>(validity + (base >> 3)); word; word &= word - 1, next++) {
      store<u32>(slots + <usize>ctz<u64>(word) * 4, indexes ? load<u32>(indexes + <usize>next * 4) : next);
    }
  }
}

/** Offsets for every slot from those of the valid ones: a null is an empty value. */
export function spreadOffsets(validity: usize, count: usize, offsets: usize, to: usize): void {
  store<u32>(to, 0);
  for (let base: usize = 0; base < count; base += 64) {
    let word = load<u64>(validity + (base >> 3));
    for (const end = to + min<usize>(count - base, 64) * 4; to < end; to += 4, word >>= 1) {
      offsets += (<usize>(word & 1)) << 2;
      store<u32>(to, load<u32>(offsets), 4);
    }
  }
}
