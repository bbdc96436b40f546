// Java's date patterns, as `dateTimeFormats` and TimestampConverter take them.
import { floorDivide, formatTimestamp, NANOS_PER_DAY, parseTimestamp } from "../../api/extension.ts";

export interface DatePattern {
  /** As ISO 8601, with a zone only if the text has one. */
  toIso(text: string): string | undefined;
  /** In UTC. */
  format(nanos: bigint): string;
}

const MONTHS = "January February March April May June July August September October November December".split(" ");
const DAYS = "Thursday Friday Saturday Sunday Monday Tuesday Wednesday".split(" ");
const TOKEN = /'((?:[^']|'')+)'|''|([a-zA-Z])\2*|./gs;
const LETTERS = "yuMdHhmsSaEXxZz";
/** The week of the year and its year, which can be written and not read. */
const WEEK_LETTERS = "Yw";

type Part = string | { readonly letter: string; readonly count: number };

function sourceOf(part: Part, neighbours: readonly (Part | undefined)[]): string {
  if (typeof part === "string")
    return "[]".includes(part) ? (part === "[" ? "(?:" : ")?") : part.replace(/\W/g, "\\$&");
  const { letter, count } = part;
  if ("XxZz".includes(letter)) return "(Z|UTC|GMT|[+-]\\d\\d(?::?\\d\\d)?)";
  if ("aE".includes(letter) || (letter === "M" && count > 2)) return "([A-Za-z]+)";
  // Only widths tell numbers apart that have nothing between them.
  const isAdjacent = neighbours.some((other) => typeof other === "object" && !"XxZzaE".includes(other.letter));
  if (letter === "S" || isAdjacent) return letter === "S" && !isAdjacent ? "(\\d{1,9})" : `(\\d{${count}})`;
  return "yu".includes(letter) ? (count === 2 ? "(\\d\\d)" : "(\\d{4})") : "(\\d{1,2})";
}

function isoOf(found: Readonly<Record<string, string | undefined>>): string {
  const { y, u = y ?? "1970", M = "1", d = "1", H, h, m = "0", s = "0", S = "0", a = "am" } = found;
  const named = MONTHS.findIndex((name) =>
    [name, name.slice(0, 3)].some((form) => form.toLowerCase() === M.toLowerCase()),
  );
  const hour = H ?? (h === undefined ? 0 : Number(h) > 12 ? 99 : (Number(h) % 12) + (/pm/i.test(a) ? 12 : 0));
  const zone = (found.X ?? found.x ?? found.Z ?? found.z ?? "").replace(/UTC|GMT/, "Z");
  const date = `${u.length === 2 ? `20${u}` : u}-${named < 0 ? M : named + 1}-${d}`;
  return `${date}T${hour}:${m.padStart(2, "0")}:${s.padStart(2, "0")}.${S}${zone}`;
}

/** As in Java's English, a week starts on Sunday and belongs to the year that its Saturday is in. */
function formatWeek({ letter, count }: Exclude<Part, string>, nanos: bigint): string {
  const day = floorDivide(nanos, NANOS_PER_DAY);
  const saturday = (floorDivide(day + 4n, 7n) * 7n + 2n) * NANOS_PER_DAY;
  if (letter === "Y") return formatPart({ letter: "y", count }, saturday);
  const sinceNewYear = saturday - parseTimestamp(`${formatPart({ letter: "y", count: 4 }, saturday)}-01-01T00:00:00`)!;
  return String(sinceNewYear / NANOS_PER_DAY / 7n + 1n).padStart(count, "0");
}

function formatPart({ letter, count }: Exclude<Part, string>, nanos: bigint): string {
  if (WEEK_LETTERS.includes(letter)) return formatWeek({ letter, count }, nanos);
  const [, year, ...rest] = /^([+-]?\d+)-(\d+)-(\d+)T(\d+):(\d+):(\d+)\.?(\d*)/.exec(
    formatTimestamp(nanos, "ns", false),
  )!;
  const [month, day, hour, minute, second] = rest.map(Number) as [number, number, number, number, number];
  const named = (name: string): string => (count > 3 ? name : name.slice(0, 3));
  if (letter === "M" && count > 2) return named(MONTHS[month - 1]!);
  if (letter === "E") return named(DAYS.at(Number(floorDivide(nanos, NANOS_PER_DAY) % 7n))!);
  if (letter === "S") return rest[5]!.padEnd(count, "0").slice(0, count);
  if ("yu".includes(letter)) return count === 2 ? year!.slice(-2) : year!;
  const number = { M: month, d: day, H: hour, h: hour % 12 || 12, m: minute, s: second }[letter];
  if (number !== undefined) return String(number).padStart(count, "0");
  return (
    { a: hour < 12 ? "AM" : "PM", X: "Z", Z: "+0000", z: "UTC" }[letter] ?? ["+00", "+0000"][count - 1] ?? "+00:00"
  );
}

/** `undefined` if the pattern has a letter that is not supported. */
export function parseDatePattern(pattern: string, onlyFormats = false): DatePattern | undefined {
  const parts = Array.from(pattern.matchAll(TOKEN)).flatMap(([token, quoted, letter]): Part[] => {
    if (letter) return [{ letter, count: token.length }];
    return [...(quoted ?? token).replaceAll("''", "'")];
  });
  const fields = parts.filter((part) => typeof part === "object");
  const brackets = parts.filter((part) => part === "[" || part === "]").join("");
  const letters = onlyFormats ? LETTERS + WEEK_LETTERS : LETTERS;
  if (fields.some(({ letter }) => !letters.includes(letter)) || !/^(\[(\[\])*\])*$/.test(brackets)) return undefined;
  const expression = new RegExp(
    `^${parts.map((part, at) => sourceOf(part, [parts[at - 1], parts[at + 1]])).join("")}$`,
  );
  return {
    toIso(text) {
      const match = expression.exec(text);
      const iso = match && isoOf(Object.fromEntries(fields.map(({ letter }, at) => [letter, match[at + 1]])));
      return iso && parseTimestamp(iso) !== undefined ? iso : undefined;
    },
    format: (nanos) =>
      parts.map((part) => (typeof part === "object" ? formatPart(part, nanos) : part.replace(/[[\]]/, ""))).join(""),
  };
}
