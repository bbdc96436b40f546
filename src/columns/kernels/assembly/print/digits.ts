// biome-ignore-all lint/correctness/noPrecisionLoss: these literals are 64-bit integers here.
// Each function returns where its text ends, and may write eight bytes beyond.
import { tenTo } from "../text/numbers";

const EIGHT_DIGITS: u64 = 100_000_000;
const ZEROS: u64 = 0x3030303030303030;
const LIMBS = memory.data(16, 16);
const GROUPS = memory.data(5 * 4, 4);

/** The eight digits of a number below 10^8, one to a byte, in the order of text. */
export function spread(value: u64): u64 {
  const upper = (value * 109951163) >> 40;
  const fours = upper | ((value - upper * 10000) << 32);
  const hundreds = ((fours * 10486) >> 20) & 0x0000007f0000007f;
  const pairs = hundreds | ((fours - hundreds * 100) << 16);
  const tens = ((pairs * 103) >> 10) & 0x000f000f000f000f;
  return tens | ((pairs - tens * 10) << 8);
}

/** Exactly `count` digits, from 1 to 8. */
export function putPadded(value: u64, count: i32, to: usize): usize {
  store<u64>(to, (inline.always(spread(value)) | ZEROS) >> <u64>(64 - count * 8));
  return to + count;
}

export function putWidePadded(value: u64, count: i32, to: usize): usize {
  if (count > 8) to = putWidePadded(value / EIGHT_DIGITS, count - 8, to);
  return inline.always(putPadded(value % EIGHT_DIGITS, min(count, 8), to));
}

function putLarge(value: u64, to: usize): usize {
  return putPadded(value % EIGHT_DIGITS, 8, putUnsigned(value / EIGHT_DIGITS, to));
}

export function putUnsigned(value: u64, to: usize): usize {
  if (value >= EIGHT_DIGITS) return putLarge(value, to);
  const digits = inline.always(spread(value));
  const zeros = ctz<u64>(digits | ((<u64>1) << 56)) & 56;
  store<u64>(to, (digits | ZEROS) >> zeros);
  return to + 8 - <usize>(zeros >> 3);
}

/** `value / 10^scale`, with all its decimals. */
export function putDecimal(value: u64, scale: i32, to: usize): usize {
  if (scale === 0) return inline.always(putUnsigned(value, to));
  const whole = scale > 19 ? 0 : value / tenTo(scale);
  const fraction = scale > 19 ? value : value - whole * tenTo(scale);
  to = inline.always(putUnsigned(whole, to));
  store<u8>(to, 46);
  return scale <= 8 ? inline.always(putPadded(fraction, scale, to + 1)) : putWidePadded(fraction, scale, to + 1);
}

/** The same for a number of more than 64 bits. */
export function putWideDecimal(low: u64, high: u64, scale: i32, to: usize): usize {
  store<u64>(LIMBS, low);
  store<u64>(LIMBS, high, 8);
  for (let group: usize = 0; group < 5; group++) {
    let rest: u64 = 0;
    for (let limb = LIMBS + 12; limb >= LIMBS; limb -= 4) {
      const part = (rest << 32) | <u64>load<u32>(limb);
      store<u32>(limb, <u32>(part / EIGHT_DIGITS));
      rest = part % EIGHT_DIGITS;
    }
    store<u32>(GROUPS + group * 4, <u32>rest);
  }
  for (let group: usize = 0; group < 5; group++) putPadded(<u64>load<u32>(GROUPS + 16 - group * 4), 8, to + group * 8);
  const point = to + 40 - scale;
  let first = to;
  while (first + 1 < point && load<u8>(first) === 48) first++;
  memory.copy(to, first, point - first);
  to += point - first;
  if (scale === 0) return to;
  memory.copy(to + 1, point, scale);
  store<u8>(to, 46);
  return to + 1 + scale;
}
