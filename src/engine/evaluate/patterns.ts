// Regular expressions, in RE2's syntax. Its engine takes linear time, so no pattern can hold a worker that others share.
import { RE2JS } from "re2js";
import { messageOf } from "../../base/lake-error.ts";
import { invalidValue, quoted } from "./operation.ts";

const KEPT_PATTERNS = 32;
const FLAGS: Readonly<Record<string, number>> = {
  i: RE2JS.CASE_INSENSITIVE,
  s: RE2JS.DOTALL,
  m: RE2JS.MULTILINE,
  c: 0,
  g: 0,
};
const compiled = new Map<string, RE2JS>();

export function patternOf(source: string, flags = ""): RE2JS {
  const key = `${flags}/${source}`;
  const known = compiled.get(key);
  if (known) return known;
  if (!/^[ismcg]*$/.test(flags))
    throw invalidValue(`the flags of a pattern are c, i, s, m and g, not ${quoted(flags)}`);
  if (compiled.size === KEPT_PATTERNS) compiled.clear();
  try {
    compiled.set(
      key,
      RE2JS.compile(
        source,
        [...flags].reduce((all, flag) => all | FLAGS[flag]!, 0),
      ),
    );
  } catch (error) {
    throw invalidValue(`${quoted(source)} is not a regular expression (${messageOf(error)})`);
  }
  return compiled.get(key)!;
}

interface Match {
  readonly start: number;
  readonly end: number;
  group(index: number): string | null;
}

/** Each is good until the next is asked for. As in RE2, an empty match may not touch the one before it. */
function* matchesIn(text: string, pattern: RE2JS): Generator<Match> {
  const matcher = pattern.matcher(text);
  const group = (index: number): string | null => {
    if (index < 0 || index > pattern.groupCount())
      throw invalidValue(`the pattern ${quoted(pattern.pattern())} has no group ${index}`);
    return matcher.group(index);
  };
  for (let last = -1; matcher.find(); last = matcher.end())
    if (matcher.end() !== last) yield { start: matcher.start(), end: matcher.end(), group };
}

export function extract(text: string, source: string, group: bigint, flags: string): string {
  const [match] = matchesIn(text, patternOf(source, flags));
  return match?.group(Number(group)) ?? "";
}

export function extractAll(text: string, source: string, group: bigint, flags: string): string[] {
  return Array.from(matchesIn(text, patternOf(source, flags)), (match) => match.group(Number(group)) ?? "");
}

export function replaceMatches(text: string, source: string, replacement: string, flags: string): string {
  let [result, done] = ["", 0];
  for (const { start, end, group } of matchesIn(text, patternOf(source, flags))) {
    result +=
      text.slice(done, start) +
      replacement.replace(/\\([\d\\])/g, (_, sign: string) => (sign === "\\" ? sign : (group(Number(sign)) ?? "")));
    done = end;
    if (!flags.includes("g")) break;
  }
  return result + text.slice(done);
}

export function splitAtMatches(text: string, source: string): string[] {
  const parts: string[] = [];
  let done = 0;
  for (const { start, end } of matchesIn(text, patternOf(source))) {
    if (start === end && (start === 0 || start === text.length)) continue;
    parts.push(text.slice(done, start));
    done = end;
  }
  return [...parts, text.slice(done)];
}
