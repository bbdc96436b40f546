// The proleptic Gregorian calendar in integers, so that neither Date nor the process's time zone takes part.
import type { TimeUnit } from "./data-type.ts";
import { floorDivide } from "./scalar.ts";

export const NANOS_PER_UNIT = { ms: 1_000_000n, us: 1000n, ns: 1n } as const;
export const NANOS_PER_DAY = 86_400_000_000_000n;
const DECIMALS = { ms: 3, us: 6, ns: 9 } as const;

const DAYS_PER_400_YEARS = 146_097;
/** From 1 March of year 0 to 1970. Years that start in March put the leap day last. */
const EPOCH_SHIFT = 719_468;

function daysBeforeYear(year: number): number {
  return year * 365 + Math.floor(year / 4) - Math.floor(year / 100) + Math.floor(year / 400);
}

function daysBeforeMonth(monthFromMarch: number): number {
  return Math.floor((153 * monthFromMarch + 2) / 5);
}

/** Days since 1970. `month` counts from 1 and may overflow into other years. */
export function toEpochDay(year: number, month: number, day: number): number {
  const years = Math.floor((month - 3) / 12);
  return daysBeforeYear(year + years) + daysBeforeMonth(month - 3 - years * 12) + day - 1 - EPOCH_SHIFT;
}

function pad(value: number, digits: number): string {
  return String(value).padStart(digits, "0");
}

/** The inverse of `toEpochDay`. */
export function fromEpochDay(epochDay: number): [year: number, month: number, day: number] {
  const days = epochDay + EPOCH_SHIFT;
  let year = Math.floor((days * 400) / DAYS_PER_400_YEARS) + 1;
  while (daysBeforeYear(year) > days) year--;
  const dayOfYear = days - daysBeforeYear(year);
  const month = Math.floor((5 * dayOfYear + 2) / 153);
  return [month >= 10 ? year + 1 : year, ((month + 2) % 12) + 1, dayOfYear - daysBeforeMonth(month) + 1];
}

export function formatDate(epochDay: number): string {
  const [year, month, day] = fromEpochDay(epochDay);
  const sign = year < 0 ? "-" : year > 9999 ? "+" : "";
  return `${sign}${pad(Math.abs(year), 4)}-${pad(month, 2)}-${pad(day, 2)}`;
}

/** Shows every decimal of the unit, or none for a whole second. A day's ticks always fit a number exactly. */
export function formatTime(ticks: number, unit: TimeUnit): string {
  const fraction = ticks % 10 ** DECIMALS[unit];
  const seconds = (ticks - fraction) / 10 ** DECIMALS[unit];
  const clock = `${pad(Math.floor(seconds / 3600), 2)}:${pad(Math.floor(seconds / 60) % 60, 2)}:${pad(seconds % 60, 2)}`;
  return fraction ? `${clock}.${pad(fraction, DECIMALS[unit])}` : clock;
}

export function formatTimestamp(ticks: bigint, unit: TimeUnit, utc: boolean): string {
  const perDay = NANOS_PER_DAY / NANOS_PER_UNIT[unit];
  const day = floorDivide(ticks, perDay);
  return `${formatDate(Number(day))}T${formatTime(Number(ticks - day * perDay), unit)}${utc ? "Z" : ""}`;
}

const TIME = /^(\d\d?):(\d\d)(?::(\d\d)(?:\.(\d{1,9}))?)?$/;
const TIMESTAMP =
  /^([+-]?\d{4,9})-(\d\d?)-(\d\d?)(?:[T ]([\d:.]+) ?(?:Z|UTC|([+-])(\d\d)(?::?(\d\d)(?::(\d\d))?)?)?)?$/i;

/** Nanoseconds since midnight. */
export function parseTime(text: string): bigint | undefined {
  const [, hour, minute, second = "0", fraction = ""] = TIME.exec(text) ?? [];
  if (!(Number(hour) < 24 && Number(minute) < 60 && Number(second) < 60)) return undefined;
  const seconds = (Number(hour) * 60 + Number(minute)) * 60 + Number(second);
  return BigInt(seconds) * 1_000_000_000n + BigInt(fraction.padEnd(9, "0"));
}

/** Nanoseconds since 1970 of a date or a timestamp. Without a zone it is in UTC. */
export function parseTimestamp(text: string): bigint | undefined {
  const match = TIMESTAMP.exec(text);
  if (!match) return undefined;
  const [year, month, day] = match.slice(1, 4).map(Number) as [number, number, number];
  const [clock = "0:00", sign, hours = "0", minutes = "0", seconds = "0"] = match.slice(4);
  const epochDay = toEpochDay(year, month, day);
  const [time, offset] = [
    parseTime(clock),
    parseTime(`${hours}:${minutes.padStart(2, "0")}:${seconds.padStart(2, "0")}`),
  ];
  const exists = month >= 1 && month <= 12 && day >= 1 && epochDay < toEpochDay(year, month + 1, 1);
  if (!exists || time === undefined || offset === undefined) return undefined;
  return BigInt(epochDay) * NANOS_PER_DAY + time + (sign === "-" ? offset : -offset);
}
