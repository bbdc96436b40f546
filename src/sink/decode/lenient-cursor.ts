import { JsonCursor, JsonNumber } from "../../api/extension.ts";
import { badRecord, badValue } from "../model/record.ts";
import { toInteger } from "../model/schema.ts";

const [MINUS, PLUS, DOT, ZERO] = [45, 43, 46, 48];
const EXACT_DIGITS = 15;
const MOST_INTEGER_DIGITS = 38;
const POWERS = Array.from({ length: EXACT_DIGITS + 1 }, (_, power) => Number(`1e${power}`));
const LONE_SURROGATE = /\p{Cs}/gu;

/** The tokens of a JSON text, as leniently as Connect's parser reads them. */
export class LenientCursor extends JsonCursor {
  /** Whether the last number was spelled without a fraction or an exponent. */
  isWhole = false;
  /** Counts what was read although other parsers would refuse it. Text around such a place cannot be stored as it is. */
  repairs = 0;

  constructor() {
    super((rest, at) =>
      rest ? badValue(`the JSON is not valid at character ${at + 1}`, rest) : badRecord("the JSON ends too soon"),
    );
  }

  protected override unescape(quoted: string): string {
    const value = super.unescape(quoted);
    // Text that was cut in the middle of an emoji. UTF-8 has no bytes for half of one.
    const whole = value.replace(LONE_SURROGATE, "\uFFFD");
    if (whole !== value) this.repairs++;
    return whole;
  }

  /** A number where that prints the same value, and else a bigint or the text. */
  number(): number | bigint | JsonNumber {
    const { text, at: start } = this;
    const first = text.charCodeAt(start) === MINUS ? start + 1 : start;
    let at = first;
    let point = -1;
    let digits = 0;
    for (; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code >= ZERO && code <= ZERO + 9) digits = digits * 10 + (code - ZERO);
      else if (code === DOT && point < 0) point = at;
      else break;
    }
    const wholeDigits = (point < 0 ? at : point) - first;
    if (wholeDigits === 0 || point === at - 1) throw this.fault();
    const isPadded = wholeDigits > 1 && text.charCodeAt(first) === ZERO;
    if (isPadded) this.repairs++;
    const hasExponent = at < text.length && (text.charCodeAt(at) | 32) === 101;
    const places = point < 0 ? 0 : at - point - 1;
    this.at = hasExponent ? this.#endOfExponent(at + 1) : at;
    this.isWhole = point < 0 && !hasExponent;
    if (!hasExponent && wholeDigits + places <= EXACT_DIGITS) {
      // Both operands are exact, so the quotient is the nearest double.
      if (point >= 0) return (first > start ? -digits : digits) / POWERS[places]!;
      return first > start ? 0 - digits : digits;
    }
    const given = text.slice(start, this.at);
    const spelled = isPadded ? given.replace(/^(-?)0+(?=\d)/, "$1") : given;
    if (this.isWhole && spelled.length - (first - start) <= MOST_INTEGER_DIGITS)
      return Number.isSafeInteger(digits) ? Number(spelled) : toInteger(BigInt(spelled));
    const near = Number(spelled);
    return String(near) === spelled ? near : new JsonNumber(spelled);
  }

  #endOfExponent(from: number): number {
    const { text } = this;
    const first = text.charCodeAt(from) === MINUS || text.charCodeAt(from) === PLUS ? from + 1 : from;
    let at = first;
    while (text.charCodeAt(at) >= ZERO && text.charCodeAt(at) <= ZERO + 9) at++;
    if (at === first) throw this.fault();
    return at;
  }
}
