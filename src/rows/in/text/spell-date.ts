// Dates and times as people and spreadsheets write them.

export type DateOrder = "dmy" | "mdy";

/** Text in the spelling of `scan`, and why it may not be what was meant. */
export interface Spelled {
  readonly text: string;
  readonly doubt?: string | undefined;
}

const MONTHS = "january february march april may june july august september october november december".split(" ");
const TIME = String.raw`(?:(?:T|,? +)(\d\d?:.*))?$`;
const NUMERIC = new RegExp(String.raw`^(\d{1,2}|\d{4})([./-]) ?(\d\d?)\2 ?(\d{1,2}|\d{4})${TIME}`, "i");
const DAY_FIRST = new RegExp(String.raw`^(\d\d?)(?:st|nd|rd|th|\.)?[ /-]?([a-z]{3,9})\.?,?[ /-]?(\d{4})${TIME}`, "i");
const MONTH_FIRST = new RegExp(String.raw`^([a-z]{3,9})\.?[ /-](\d\d?)(?:st|nd|rd|th)?,?[ /-](\d{4})${TIME}`, "i");
const TWELVE_HOURS = /^(0?[1-9]|1[0-2])(:[\d:.]+) ?([ap])\.?m\b\.?/i;
/** Longer than any date. */
const MOST_CHARACTERS = 80;

export function spellClock(text: string): string {
  return text.replace(TWELVE_HOURS, (_, hour: string, rest: string, half: string) => {
    return `${(Number(hour) % 12) + (half.toLowerCase() === "p" ? 12 : 0)}${rest}`;
  });
}

function iso(year: string, month: string | number, day: string, clock: string | undefined): string {
  return `${year}-${month}-${day}${clock ? `T${spellClock(clock)}` : ""}`;
}

function monthNamed(name: string): number {
  return MONTHS.findIndex((month) => month.startsWith(name.toLowerCase())) + 1;
}

/** The only order in which the text can be a date. */
export function orderShownBy(text: string): DateOrder | undefined {
  const [, first, , second, year] = (text.length < MOST_CHARACTERS && NUMERIC.exec(text)) || [];
  if (year?.length !== 4 || Number(first) > 12 === Number(second) > 12) return undefined;
  return Number(first) > 12 ? "dmy" : "mdy";
}

/** A date, with or without a time, in the order of ISO 8601. Whether it exists is not checked. */
export function spellDate(text: string, given: DateOrder | undefined): Spelled | undefined {
  if (text.length > MOST_CHARACTERS) return undefined;
  const [, first, separator, second, last, clock] = NUMERIC.exec(text) ?? [];
  if (first?.length === 4) return { text: iso(first, second!, last!, clock) };
  if (first && last!.length === 4) {
    // No country puts the month first between points.
    const order = given ?? orderShownBy(text) ?? (separator === "." || +first === +second! ? "dmy" : undefined);
    const spelled = order === "mdy" ? iso(last!, first, second!, clock) : iso(last!, second!, first, clock);
    return {
      text: spelled,
      doubt: order ? undefined : "day or month first; give `dateOrder` (--date-order dmy or mdy)",
    };
  }
  const dayFirst = DAY_FIRST.exec(text);
  if (dayFirst) return { text: iso(dayFirst[3]!, monthNamed(dayFirst[2]!), dayFirst[1]!, dayFirst[4]) };
  const monthFirst = MONTH_FIRST.exec(text);
  return monthFirst
    ? { text: iso(monthFirst[3]!, monthNamed(monthFirst[1]!), monthFirst[2]!, monthFirst[4]) }
    : undefined;
}
