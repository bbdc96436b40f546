// JSON without rounding. `JSON.parse` turns every number into a double, which a snapshot id or a decimal does not survive.

import { stringify } from "lossless-json";
import { decodeUtf8 } from "./bytes.ts";
import { JsonCursor } from "./json-cursor.ts";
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

const NUMBER = /-?(?:0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?/y;
const SAFE_DIGITS = 15;
const [QUOTE, COMMA, COLON, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [34, 44, 58, 91, 93, 123, 125];
/** Outside a string this is a number that `JSON.parse` may round; inside one it only costs time. */
const INEXACT = /[:,[]\s*(?:-?\d+[.eE]|-?\d{16}|-0)/;

/** Where the users of exact JSON differ. */
export interface JsonRules {
  /** The values that are spelled as words. */
  readonly words: readonly (readonly [string, unknown])[];
  invalid(rest: string, at: number): Error;
  checkDepth(depth: number): void;
  /** Throws unless an object may have this key a second time, in which case the later value counts. */
  checkRepeat(key: string, earlier: unknown, later: unknown): void;
}

export const JSON_WORDS = Object.entries({ true: true, false: false, null: null });

function readValue(cursor: JsonCursor, rules: JsonRules, depth: number): unknown {
  if (depth > LIMITS.jsonDepth) rules.checkDepth(depth);
  if (cursor.peek() === QUOTE) return cursor.string();
  if (cursor.take(OPEN_OBJECT)) return readObject(cursor, rules, depth + 1);
  if (cursor.take(OPEN_ARRAY)) return readArray(cursor, rules, depth + 1);
  NUMBER.lastIndex = cursor.at;
  const [digits, fraction, exponent] = NUMBER.exec(cursor.text) ?? [];
  if (digits) {
    cursor.at += digits.length;
    const isSmall =
      !fraction && !exponent && digits.length - Number(digits[0] === "-") <= SAFE_DIGITS && digits !== "-0";
    return isSmall ? Number(digits) : new JsonNumber(digits);
  }
  const word = rules.words.find(([name]) => cursor.takeText(name));
  if (!word) throw cursor.fault();
  return word[1];
}

function readArray(cursor: JsonCursor, rules: JsonRules, depth: number): unknown[] {
  const items: unknown[] = [];
  if (cursor.take(CLOSE_ARRAY)) return items;
  do items.push(readValue(cursor, rules, depth));
  while (cursor.take(COMMA));
  if (!cursor.take(CLOSE_ARRAY)) throw cursor.fault();
  return items;
}

function readObject(cursor: JsonCursor, rules: JsonRules, depth: number): object {
  const record: Record<string, unknown> = {};
  if (cursor.take(CLOSE_OBJECT)) return record;
  do {
    cursor.peek();
    const key = cursor.string();
    if (!cursor.take(COLON)) throw cursor.fault();
    const value = readValue(cursor, rules, depth);
    if (Object.hasOwn(record, key)) rules.checkRepeat(key, record[key], value);
    if (key === "__proto__") Object.defineProperty(record, key, { value, enumerable: true, configurable: true });
    else record[key] = value;
  } while (cursor.take(COMMA));
  if (!cursor.take(CLOSE_OBJECT)) throw cursor.fault();
  return record;
}

/** Parses any JSON value: small integers are numbers, and other numbers are `JsonNumber`s. */
export function parseExactJson(text: string, rules: JsonRules): unknown {
  const cursor = new JsonCursor(rules.invalid);
  cursor.text = text;
  const value = readValue(cursor, rules, 0);
  if (cursor.peek() >= 0) throw cursor.fault();
  return value;
}

/** Parses a table's or a service's metadata, which is an object or an array. `what` names it in an error. */
export function parseJson(source: string | Uint8Array, what: string): unknown {
  const text = typeof source === "string" ? source : decodeUtf8(source).replace(/^\uFEFF/, "");
  try {
    if (!INEXACT.test(text)) return JSON.parse(text);
    return parseExactJson(text, {
      words: JSON_WORDS,
      invalid: (rest, at) => new SyntaxError(rest ? `it goes wrong at character ${at + 1}` : "it ends too soon"),
      checkDepth: (depth) => checkLimit(`the nesting of ${what}`, depth, LIMITS.jsonDepth),
      checkRepeat(key, earlier, later) {
        if (stringifyJson(earlier) !== stringifyJson(later)) throw new SyntaxError(`the key ${key} has two values`);
      },
    });
  } catch (error) {
    throw asDamage(error, `${what} is not valid JSON`);
  }
}

const EXACT_NUMBERS = [{ test: (value: unknown) => value instanceof JsonNumber, stringify: String }];

/** The inverse of `parseJson`. A bigint is written as a number, and an `undefined` property is left out. */
export function stringifyJson(value: unknown): string {
  return stringify(value, undefined, undefined, EXACT_NUMBERS)!;
}
