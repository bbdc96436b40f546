// biome-ignore-all lint/correctness/noPrecisionLoss: these literals are 64-bit integers here.
import { tenTo } from "../text/numbers";
import { putPadded, putUnsigned, putWidePadded, spread } from "./digits";

const DAYS_PER_400_YEARS: u64 = 146097;
/** So many times 400 years are added that no timestamp lies before the start. */
const ERAS: u64 = 1_000_000;

export function putDate(epochDay: i64, to: usize): usize {
  // Years start in March, which puts the leap day last.
  const quarters = (<u64>(epochDay + 719468) + ERAS * DAYS_PER_400_YEARS) * 4 + 3;
  const inCentury = <u32>(quarters % DAYS_PER_400_YEARS) | 3;
  const dayOfYear = (inCentury % 1461) >> 2;
  const fromMarch = (dayOfYear * 5 + 2) / 153;
  const isNextYear = fromMarch >= 10;
  const year = <i64>((quarters / DAYS_PER_400_YEARS) * 100 - ERAS * 400) + <i64>(inCentury / 1461 + <u32>isNextYear);
  const monthAndDay = (fromMarch + select<u32>(-9, 3, isNextYear)) * 100 + dayOfYear - (fromMarch * 153 + 2) / 5 + 1;
  const isUsual = <u64>year < 10000;
  const digits = inline.always(spread(select<u64>(<u64>year * 10000, 0, isUsual) + <u64>monthAndDay));
  if (isUsual) {
    store<u32>(to, <u32>digits | 0x30303030);
    to += 4;
  } else {
    store<u8>(to, year < 0 ? 45 : 43);
    to = abs(year) < 10000 ? putPadded(<u64>abs(year), 4, to + 1) : putUnsigned(<u64>abs(year), to + 1);
  }
  store<u64>(to, (((digits >> 32) & 0xffff) << 8) | ((digits >> 48) << 32) | 0x30302d30302d);
  return to + 6;
}

/** Every decimal, or none for a whole second. */
export function putTime(ticks: u64, decimals: i32, to: usize): usize {
  const seconds = <u32>(ticks / tenTo(decimals));
  const fraction = ticks - <u64>seconds * tenTo(decimals);
  const digits = spread(<u64>((seconds / 3600) * 1_000_000 + ((seconds / 60) % 60) * 1000 + (seconds % 60)));
  store<u64>(to, digits | 0x30303a30303a3030);
  if (!fraction) return to + 8;
  store<u8>(to, 46, 8);
  return putWidePadded(fraction, decimals, to + 9);
}

export function putTimestamp(ticks: i64, decimals: i32, to: usize): usize {
  const perDay = <i64>tenTo(decimals) * 86400;
  const day = ticks / perDay - <i64>(ticks % perDay < 0);
  to = putDate(day, to);
  store<u8>(to, 84);
  return putTime(<u64>(ticks - day * perDay), decimals, to + 1);
}
