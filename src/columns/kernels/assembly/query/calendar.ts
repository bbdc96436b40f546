// The proleptic Gregorian calendar, on days since 1970. Years are taken to start in March, which puts the leap day last.
// Times are shifted by whole cycles of 400 years, so that every division is of a positive number.

const CYCLES: i64 = (<i64>1) << 24;
const CYCLE_DAYS: u64 = 146097;
const DAY_SHIFT: i64 = 719468 + CYCLES * <i64>CYCLE_DAYS;
/** From March of the shifted year 0 to January of the real year 0. */
const MONTH_SHIFT: i64 = CYCLES * 4800 - 2;

/** The first day of a month, which is counted from January of the year 0. */
function startOfMonth(month: i64): i64 {
  const months = <u64>(month + MONTH_SHIFT);
  const year = months / 12;
  return <i64>(year * 365 + year / 4 - year / 100 + year / 400 + (153 * (months % 12) + 2) / 5) - DAY_SHIFT;
}

function monthOf(day: i64): i64 {
  const days = <u64>(day + DAY_SHIFT);
  const ofCycle = <u32>(days % CYCLE_DAYS);
  const year = (ofCycle - ofCycle / 1460 + ofCycle / 36524 - ofCycle / 146096) / 365;
  const ofYear = ofCycle - (year * 365 + year / 4 - year / 100);
  return <i64>((days / CYCLE_DAYS) * 4800 + <u64>(year * 12 + (5 * ofYear + 2) / 153)) - MONTH_SHIFT;
}

export function daysToMonths(days: usize, count: usize, to: usize): void {
  for (let at: usize = 0; at < count * 8; at += 8) store<i64>(to + at, monthOf(load<i64>(days + at)));
}

export function monthsToDays(months: usize, count: usize, to: usize): void {
  for (let at: usize = 0; at < count * 8; at += 8) store<i64>(to + at, startOfMonth(load<i64>(months + at)));
}
