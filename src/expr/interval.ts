// An interval is months, days and microseconds, since neither of the first two has a fixed length.
import { parseFraction } from "../base/decimal.ts";

export type IntervalParts = [months: bigint, days: bigint, micros: bigint];

export const MICROS = {
  microsecond: 1n,
  millisecond: 1000n,
  second: 1_000_000n,
  minute: 60_000_000n,
  hour: 3_600_000_000n,
  day: 86_400_000_000n,
} as const;
export const MONTHS = { month: 1n, quarter: 3n, year: 12n, decade: 120n, century: 1200n, millennium: 12_000n } as const;
/** Where a part of a month must become days, and where intervals are compared. */
export const MONTH_DAYS = 30n;

const SHORT_UNITS: Readonly<Record<string, string>> = {
  y: "year",
  yr: "year",
  mon: "month",
  w: "week",
  d: "day",
  h: "hour",
  hr: "hour",
  m: "minute",
  min: "minute",
  s: "second",
  sec: "second",
  ms: "millisecond",
  msec: "millisecond",
  us: "microsecond",
  usec: "microsecond",
  centurie: "century",
  millennia: "millennium",
  dayofweek: "dow",
  weekday: "dow",
  dayofyear: "doy",
  dayofmonth: "day",
  weekofyear: "week",
};

/** The singular, full name of a unit of time. */
export function unitName(given: string): string {
  const spell = (name: string): string | undefined =>
    Object.hasOwn(SHORT_UNITS, name) ? SHORT_UNITS[name] : undefined;
  const lower = given.toLowerCase();
  return spell(lower) ?? spell(lower.replace(/s$/, "")) ?? lower.replace(/s$/, "");
}

const PART = /\s*(?:([+-]?)(\d{1,12}):(\d\d?)(?::(\d\d?(?:\.\d{1,9})?))?|([+-]?[\d.]{1,30})\s*([a-z]+)|(ago)$)/iy;

/** A fraction of a month is carried into days, and one of a day into time. */
function add(parts: IntervalParts, amount: string, unit: string): boolean {
  const { numerator, denominator } = parseFraction(amount) ?? {};
  if (numerator === undefined || denominator === undefined) return false;
  const place = Object.hasOwn(MONTHS, unit) ? 0 : unit === "week" || unit === "day" ? 1 : 2;
  if (place === 2 && !Object.hasOwn(MICROS, unit)) return false;
  let rest = numerator * [MONTHS[unit as "year"], unit === "week" ? 7n : 1n, MICROS[unit as "hour"]][place]!;
  for (let at = place; at < 3; at++) {
    parts[at]! += rest / denominator;
    rest = (rest % denominator) * (at === 0 ? MONTH_DAYS : MICROS.day);
  }
  return true;
}

/** Reads `1 year 2 days 04:05:06`, and the like. */
export function parseInterval(given: string): IntervalParts | undefined {
  const [text, parts]: [string, IntervalParts] = [given.trim(), [0n, 0n, 0n]];
  PART.lastIndex = 0;
  do {
    const [whole, sign, hours, minutes, seconds = "0", amount, unit, ago] = PART.exec(text) ?? [];
    if (whole === undefined || (amount && !add(parts, amount, unitName(unit!)))) return undefined;
    if (hours)
      for (const [at, piece] of [hours, minutes, seconds].entries())
        add(parts, sign! + piece, ["hour", "minute", "second"][at]!);
    if (ago) for (const at of parts.keys()) parts[at]! *= -1n;
  } while (PART.lastIndex < text.length);
  return parts.every((part, at) => BigInt.asIntN(at < 2 ? 32 : 64, part) === part) ? parts : undefined;
}

/** Hours may pass 24. */
export function formatClock(micros: bigint): string {
  const size = micros < 0n ? -micros : micros;
  const fields = [size / MICROS.hour, (size / MICROS.minute) % 60n, (size / MICROS.second) % 60n];
  const fraction = `.${String(size % MICROS.second).padStart(6, "0")}`.replace(/\.?0*$/, "");
  return `${micros < 0n ? "-" : ""}${fields.map((part) => String(part).padStart(2, "0")).join(":")}${fraction}`;
}

export function formatInterval(months: bigint, days: bigint, micros: bigint): string {
  const words = Object.entries({ year: months / 12n, month: months % 12n, day: days })
    .filter(([, count]) => count !== 0n)
    .map(([unit, count]) => `${count} ${unit}${count * count === 1n ? "" : "s"}`);
  return [...words, ...(micros !== 0n || words.length === 0 ? [formatClock(micros)] : [])].join(" ");
}
