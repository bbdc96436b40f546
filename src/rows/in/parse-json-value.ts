import { JSON_WORDS, type JsonRules, parseExactJson } from "../../base/json.ts";
import { LIMITS } from "../../base/limits.ts";
import { Misfit, showValue } from "./misfit.ts";

const ROW_RULES: JsonRules = {
  // Python and others write these, although JSON has no such numbers.
  words: [...JSON_WORDS, ...Object.entries({ NaN: Number.NaN, Infinity, "-Infinity": -Infinity })],
  invalid: (rest) => new Misfit([], `the JSON ${rest ? `is not valid at ${showValue(rest)}` : "ends too soon"}`),
  checkDepth() {
    throw new Misfit([], `the JSON is nested deeper than ${LIMITS.jsonDepth} levels`);
  },
  checkRepeat(key) {
    throw new Misfit([], `the JSON has the key ${showValue(key)} twice`);
  },
};

/** Parses a JSON value that a user gave, without rounding. What is wrong with it is a `Misfit`. */
export function parseJsonValue(text: string): unknown {
  return parseExactJson(text, ROW_RULES);
}
