import { JsonNumber } from "../../base/json.ts";
import { LIMITS } from "../../base/limits.ts";
import { Misfit, showValue } from "./misfit.ts";

const NUMBER = /-?(?:0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?/y;
/** Python and others write the last three, although JSON has no such numbers. */
const WORDS = Object.entries({
  true: true,
  false: false,
  null: null,
  NaN: Number.NaN,
  Infinity,
  "-Infinity": -Infinity,
});
const SAFE_DIGITS = 15;

/** `parseJson` serves metadata; in rows, its library would lose a key named `__proto__`, and is slower. */
class JsonParser {
  readonly #text: string;
  #at = 0;

  constructor(text: string) {
    this.#text = text;
  }

  whole(): unknown {
    const value = this.#value(0);
    if (this.#peek() !== undefined) this.#fail();
    return value;
  }

  #fail(): never {
    const rest = this.#text.slice(this.#at);
    throw new Misfit([], `the JSON ${rest ? `is not valid at ${showValue(rest)}` : "ends too soon"}`);
  }

  #peek(): string | undefined {
    for (; ; this.#at++) {
      const next = this.#text[this.#at];
      if (next !== " " && next !== "\n" && next !== "\r" && next !== "\t") return next;
    }
  }

  #take(expected: string): boolean {
    const found = this.#peek() === expected;
    if (found) this.#at++;
    return found;
  }

  #value(depth: number): unknown {
    if (depth > LIMITS.jsonDepth) throw new Misfit([], `the JSON is nested deeper than ${LIMITS.jsonDepth} levels`);
    if (this.#peek() === '"') return this.#string();
    if (this.#take("{")) return this.#object(depth + 1);
    if (this.#take("[")) return this.#array(depth + 1);
    NUMBER.lastIndex = this.#at;
    const [digits, fraction, exponent] = NUMBER.exec(this.#text) ?? [];
    if (digits) {
      this.#at += digits.length;
      const small = !fraction && !exponent && digits.length <= SAFE_DIGITS;
      return small ? Number(digits) : new JsonNumber(digits);
    }
    const [word, value] = WORDS.find(([name]) => this.#text.startsWith(name, this.#at)) ?? this.#fail();
    this.#at += word.length;
    return value;
  }

  #string(): string {
    const text = this.#text;
    let plain = true;
    let end = this.#at + 1;
    for (let code = text.charCodeAt(end); code !== 34; code = text.charCodeAt(++end)) {
      if (end >= text.length) this.#fail();
      if (code === 92) end++;
      plain &&= code !== 92 && code >= 32;
    }
    try {
      const value: string = plain ? text.slice(this.#at + 1, end) : JSON.parse(text.slice(this.#at, end + 1));
      this.#at = end + 1;
      return value;
    } catch {
      return this.#fail();
    }
  }

  #array(depth: number): unknown[] {
    const items: unknown[] = [];
    if (this.#take("]")) return items;
    do items.push(this.#value(depth));
    while (this.#take(","));
    return this.#take("]") ? items : this.#fail();
  }

  #object(depth: number): object {
    const record: Record<string, unknown> = {};
    if (this.#take("}")) return record;
    do {
      const key = this.#peek() === '"' ? this.#string() : this.#fail();
      if (Object.hasOwn(record, key)) throw new Misfit([], `the JSON has the key ${showValue(key)} twice`);
      const value = this.#take(":") ? this.#value(depth) : this.#fail();
      if (key === "__proto__") Object.defineProperty(record, key, { value, enumerable: true });
      else record[key] = value;
    } while (this.#take(","));
    return this.#take("}") ? record : this.#fail();
  }
}

/** Parses any JSON value without rounding: small integers are numbers, and other numbers are `JsonNumber`s. */
export function parseJsonValue(text: string): unknown {
  return new JsonParser(text).whole();
}
