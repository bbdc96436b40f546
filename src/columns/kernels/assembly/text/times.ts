// Dates and times as ISO 8601 spells them.
import { Trait } from "../../trait";
import { NOT_DIGITS, readDigits, tenTo } from "./numbers";

export const NO_DAY = i32.MIN_VALUE;
const DAYS_IN_MONTH = memory.data<u8>([0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]);

/** More than 99 unless both are digits. */
function readPair(at: usize): u32 {
  const tens = <u32>load<u8>(at) - 48;
  const ones = <u32>load<u8>(at, 1) - 48;
  return select<u32>(tens * 10 + ones, 100, max<u32>(tens, ones) < 10);
}

/** Days since 1970 of ten bytes such as `2026-01-31`. */
export function readDate(at: usize): i32 {
  const century = inline.always(readPair(at));
  const yearInCentury = inline.always(readPair(at + 2));
  const month = inline.always(readPair(at + 5));
  const day = inline.always(readPair(at + 8));
  if ((load<u32>(at, 4) & 0xff0000ff) !== 0x2d00002d || century > 99 || yearInCentury > 99 || month > 12) return NO_DAY;
  if (day - 1 >= <u32>load<u8>(DAYS_IN_MONTH + month)) return NO_DAY;
  if (month * 32 + day === 2 * 32 + 29 && (yearInCentury ? yearInCentury : century) & 3) return NO_DAY;
  // Years start in March, and 400 years early so that none is negative.
  const year = century * 100 + yearInCentury + 400 - <u32>(month < 3);
  const dayOfYear = (153 * (month + select<u32>(9, -3, month < 3)) + 2) / 5 + day - 1;
  return <i32>(year * 365 + year / 4 - year / 100 + year / 400 + dayOfYear) - 719468 - 146097;
}

/** Of what was read last. The seconds are in UTC. */
export let seconds: i64 = 0;
export let nanos: i64 = 0;
export let zoneMinutes = 0;

/** Reads `12:00:00` and any decimals. Returns where they end, or 0. */
export function readClock(at: usize, end: usize): usize {
  const hour = readPair(at);
  const minute = readPair(at + 3);
  const second = readPair(at + 6);
  if (at + 8 > end || load<u8>(at, 2) !== 58 || load<u8>(at, 5) !== 58) return 0;
  if (hour > 23 || minute > 59 || second > 59) return 0;
  seconds = <i64>((hour * 60 + minute) * 60 + second);
  nanos = 0;
  at += 8;
  if (at === end || load<u8>(at) !== 46) return at;
  const others = <u32>i8x16.bitmask(i8x16.gt_u(i8x16.sub(v128.load(at, 1), i8x16.splat(48)), i8x16.splat(9)));
  const decimals = min(<i32>ctz<u32>(others), <i32>(end - at - 1));
  if (decimals < 1 || decimals > 9) return 0;
  nanos = <i64>(readDigits(at + 1, decimals) * tenTo(9 - decimals));
  return at + 1 + decimals;
}

function readZone(at: usize, length: usize): bool {
  const sign = load<u8>(at);
  if (length === 1) return sign === 90;
  const hasMinutes = length === 5 || (length === 6 && load<u8>(at, 3) === 58);
  const hours = readDigits(at + 1, 2);
  const minutes = hasMinutes ? readPair(at + length - 2) : 0;
  if (!(hasMinutes || length === 3) || (sign !== 43 && sign !== 45)) return false;
  if (hours === NOT_DIGITS || hours > 23 || minutes > 59) return false;
  zoneMinutes = (<i32>hours * 60 + <i32>minutes) * (44 - <i32>sign);
  return true;
}

/** Tells whether the text is a date, a timestamp or one with a zone, by its trait; or gives 0. */
export function readMoment(at: usize, length: usize): u32 {
  const end = at + length;
  const day = length < 10 ? NO_DAY : readDate(at);
  if (day === NO_DAY) return 0;
  let trait: u32 = Trait.Date;
  seconds = nanos = zoneMinutes = 0;
  if (length > 10) {
    const rest = load<u8>(at, 10) === 84 || load<u8>(at, 10) === 32 ? readClock(at + 11, end) : 0;
    if (!rest || (rest < end && !readZone(rest, end - rest))) return 0;
    trait = rest < end ? Trait.Zoned : Trait.Timestamp;
  }
  seconds += <i64>day * 86400 - <i64>zoneMinutes * 60;
  return trait;
}
