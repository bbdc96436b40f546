import { parse, stringify } from "lossless-json";
import { decodeUtf8 } from "./bytes.ts";
import { asDamage } from "./lake-error.ts";
import { checkLimit, LIMITS } from "./limits.ts";

/** A JSON number that a JavaScript number might round, kept as it was written. */
export class JsonNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }

  toString(): string {
    return this.text;
  }
}

const SMALL_INTEGER = /^(0|-?[1-9]\d{0,14})$/;
const STRING_OR_BRACKET = /"[^"\\]*(?:\\.[^"\\]*)*"?|[[\]{}]/gs;
/** Outside a string this is a number that `JSON.parse` may round; inside one it only costs time. */
const INEXACT = /[:,[]\s*(?:-?\d+[.eE]|-?\d{16}|-0)/;

function checkDepth(text: string, what: string): void {
  if (text.length <= LIMITS.jsonDepth) return;
  let depth = 0;
  for (const [token] of text.matchAll(STRING_OR_BRACKET)) {
    if (token === "[" || token === "{") checkLimit(`the nesting of ${what}`, ++depth, LIMITS.jsonDepth);
    else if (token === "]" || token === "}") depth = Math.max(0, depth - 1);
  }
}

/** Parses a JSON object or array without rounding: small integers are numbers, and others are `JsonNumber`s. */
export function parseJson(source: string | Uint8Array, what: string): unknown {
  const text = typeof source === "string" ? source : decodeUtf8(source).replace(/^\uFEFF/, "");
  const inexact = INEXACT.test(text);
  // Only the lossless parser recurses.
  if (inexact) checkDepth(text, what);
  try {
    if (!inexact) return JSON.parse(text);
    return parse(text, null, (number) => (SMALL_INTEGER.test(number) ? Number(number) : new JsonNumber(number)));
  } catch (error) {
    throw asDamage(error, `${what} is not valid JSON`);
  }
}

const EXACT_NUMBERS = [{ test: (value: unknown) => value instanceof JsonNumber, stringify: String }];

/** The inverse of `parseJson`. A bigint is written as a number, and an `undefined` property is left out. */
export function stringifyJson(value: unknown): string {
  return stringify(value, undefined, undefined, EXACT_NUMBERS)!;
}
