// Numbers as people and spreadsheets write them.
import type { Spelled } from "./spell-date.ts";

export type DecimalMark = "." | ",";

const SIGNED = /^(?:[-−](.+)|\((.+)\)|(.+)-|\+?(.+))$/;
/** Groups of three digits, or of two before the last as in India, and then a fraction and an exponent. */
const patternFor = (mark: string, other: string): RegExp =>
  new RegExp(
    String.raw`^(?=[${mark}]?\d)(\d*|[1-9]\d{0,2}([${other}'’\s])(?:(?:\d{3}\2)*|(?:\d\d\2)+)\d{3})(?:[${mark}](\d*))?(e[+-]?\d+)?$`,
    "i",
  );
const PATTERNS = { ".": patternFor(".", ","), ",": patternFor(",", ".") };
const MOST_CHARACTERS = 1100;

function spellWith(text: string, mark: DecimalMark): string | undefined {
  const [, minus, brackets, trailing, positive] = (text.length <= MOST_CHARACTERS && SIGNED.exec(text)) || [];
  const [number, whole, , fraction, exponent = ""] =
    PATTERNS[mark].exec(minus ?? brackets ?? trailing ?? positive ?? "") ?? [];
  if (!number) return undefined;
  return `${positive ? "" : "-"}${whole!.replace(/\D/g, "")}${fraction ? `.${fraction}` : ""}${exponent}`;
}

/** The only mark with which the text is a number that has a fraction. */
export function markShownBy(text: string): DecimalMark | undefined {
  const [point, comma] = [spellWith(text, "."), spellWith(text, ",")];
  if (point && comma) return undefined;
  return point?.includes(".") ? "." : comma?.includes(".") ? "," : undefined;
}

/** Without a mark, either is taken where only one gives a number. */
export function spellNumber(text: string, mark: DecimalMark | undefined): Spelled | undefined {
  const readings = (mark ? [mark] : ([".", ","] as const)).flatMap((each) => spellWith(text, each) ?? []);
  const [first, second = first] = readings;
  const doubt = first === second ? undefined : `${first} or ${second}; give \`decimal\` (--decimal . or ,)`;
  return first === undefined ? undefined : { text: first, doubt };
}
