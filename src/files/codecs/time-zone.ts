// Time zones that files name, by the rules that the JavaScript runtime has. All times and offsets are in seconds.
import { unsupported } from "../../base/lake-error.ts";
import { remember } from "../../base/remember.ts";
import { parseTime, toEpochDay } from "../../base/temporal.ts";

const DAY = 86_400;
const YEAR_1900 = toEpochDay(1900, 1, 1) * DAY;
/** `Intl` takes only the times that a Date holds. */
const MOST_SECONDS = 8e12;
const KEPT_DAYS = 100_000;
const UTC = /^(Etc\/)?(UTC|UCT|GMT0?|Z|Zulu|Universal|Greenwich)$/;
const FIXED = /^(?:UTC|GMT|UT)?([+-])(\d\d?):?(\d\d)?(:\d\d)?$/;

function parseOffset(text: string): number | undefined {
  const [, sign, hours, minutes = "00", seconds = ""] = FIXED.exec(text.replace("−", "-")) ?? [];
  const nanos = sign ? parseTime(`${hours}:${minutes}${seconds}`) : undefined;
  return nanos === undefined ? undefined : (Number(nanos) / 1e9) * (sign === "-" ? -1 : 1);
}

function rulesOf(name: string): (time: number) => number {
  const fixed = parseOffset(name);
  if (fixed !== undefined) return () => fixed;
  try {
    const format = new Intl.DateTimeFormat("en", { timeZone: name, timeZoneName: "longOffset" });
    return (time) =>
      parseOffset(
        format
          .format(Math.max(-MOST_SECONDS, Math.min(MOST_SECONDS, time)) * 1000)
          .split(" ")
          .at(-1)!,
      ) ?? 0;
  } catch {
    throw unsupported(`the file's times are in the zone ${name}, which this JavaScript runtime does not know`);
  }
}

const zones = new Map<string, TimeZone>();

export class TimeZone {
  readonly #rules: (time: number) => number;
  readonly #days = new Map<number, number>();

  private constructor(name: string) {
    this.#rules = rulesOf(name);
  }

  static unlessUtc(name: string): TimeZone | undefined {
    return UTC.test(name) ? undefined : remember(zones, name, () => new TimeZone(name));
  }

  /** `Intl` is slow, so it is asked about a time only if its day starts and ends with different offsets. */
  offsetAt(time: number): number {
    if (this.#days.size > KEPT_DAYS) this.#days.clear();
    const atStartOf = (day: number): number => remember(this.#days, day, () => this.#rules(day * DAY));
    const day = Math.floor(time / DAY);
    return atStartOf(day) === atStartOf(day + 1) ? atStartOf(day) : this.#rules(time);
  }

  /** The offset of a wall clock time that lies near no change of the rules. */
  offsetOfLocal(local: number): number {
    return this.offsetAt(local - this.offsetAt(local));
  }

  /** As `java.util.TimeZone` gives it, which knows nothing before 1900 and takes the standard offset of `year` for then. */
  legacyOffsetAt(time: number, year = new Date().getUTCFullYear()): number {
    if (time >= YEAR_1900) return this.offsetAt(time);
    return Math.min(...[1, 7].map((month) => this.offsetAt(toEpochDay(year, month, 15) * DAY)));
  }
}
