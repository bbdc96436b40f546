// Paths into JSON text. Numbers keep all their digits.
import { JSON_WORDS, parseExactJson, stringifyJson } from "../../base/json.ts";
import { hasCode } from "../../base/lake-error.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import { own } from "../../base/shape.ts";
import { invalidValue, quoted } from "./operation.ts";

const STEP = /\.(?:"([^"]*)"|([^.[*]+))|\[(?:#(?=-))?(-?\d+)\]/y;

function parse(text: string): unknown {
  return parseExactJson(text, {
    words: JSON_WORDS,
    invalid: () => invalidValue(`the text ${quoted(text)} is not JSON`),
    checkDepth: (depth) => checkLimit("the nesting of JSON text", depth, LIMITS.jsonDepth),
    checkRepeat() {},
  });
}

/** A path that does not start with `$` is one key. */
function stepsOf(path: string | bigint): (string | number)[] {
  if (typeof path === "bigint" || !path.startsWith("$")) return [typeof path === "bigint" ? Number(path) : path];
  const steps: (string | number)[] = [];
  for (STEP.lastIndex = 1; STEP.lastIndex < path.length; ) {
    const [whole, inQuotes, key = inQuotes, index] = STEP.exec(path) ?? [];
    if (!whole) throw invalidValue(`${quoted(path)} is not a path such as $.items[0].sku`);
    steps.push(key ?? Number(index));
  }
  return steps;
}

function valueAt(text: string, path: string | bigint): unknown {
  return stepsOf(path).reduce(
    (value, step) => (typeof step === "string" ? own(value, step) : Array.isArray(value) ? value.at(step) : undefined),
    parse(text),
  );
}

export const JSON_PATHS: Readonly<Record<string, (text: string, path: string | bigint) => string | bigint | null>> = {
  json: (text, path) => stringifyJson(valueAt(text, path)) ?? null,
  text(text, path) {
    const value = valueAt(text, path) ?? null;
    return value === null || typeof value === "string" ? value : stringifyJson(value);
  },
  length(text, path) {
    const value = valueAt(text, path);
    return value === undefined ? null : BigInt(Array.isArray(value) ? value.length : 0);
  },
  valid(text) {
    try {
      parse(text);
      return 1n;
    } catch (error) {
      if (hasCode(error, "invalid-value")) return 0n;
      throw error;
    }
  },
};
