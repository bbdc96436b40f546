// The operations that have no kernel, and make a JavaScript value of each argument. On a column with a dictionary they run
// once for each entry.
import { decodeUtf8 } from "../../base/bytes.ts";
import { LIMITS } from "../../base/limits.ts";
import { Layout } from "../../columns/kernels/layout.ts";
import { columnOfVector } from "../../columns/vectors/to-column.ts";
import type { Vector } from "../../columns/vectors/vector.ts";
import { likePattern } from "../../expr/comparison.ts";
import type { ValueOp } from "../../expr/expression.ts";
import { formatInterval, parseInterval } from "../../expr/interval.ts";
import { jsonReader } from "../../files/text/cell-text.ts";
import { JSON_PATHS } from "./json-paths.ts";
import { invalidValue, type Operands, type Operation, perValue, quoted, strict, vectorOfCells } from "./operation.ts";
import { extract, extractAll, patternOf, replaceMatches, splitAtMatches } from "./patterns.ts";
import { formatter, parser } from "./spelling.ts";
import { copyInPattern } from "./text.ts";
import { strftime, strptime } from "./time-formats.ts";
import { fromLocal, toLocal } from "./time-zones.ts";

/** Counts what a function is about to make for some rows, since a short argument can ask for gigabytes. */
function textBudget(): (characters: number) => void {
  let total = 0;
  return (characters) => {
    total += Math.max(0, characters);
    if (total > LIMITS.madeCharacters)
      throw invalidValue(
        `a function would make more text for a few rows than the limit of ${LIMITS.madeCharacters} characters`,
      );
  };
}

function trim(text: string, characters: string, sides: unknown): string {
  const [letters, unwanted] = [[...text], new Set(characters)];
  const start = sides === "end" ? 0 : letters.findIndex((letter) => !unwanted.has(letter));
  const end = sides === "start" ? letters.length : letters.findLastIndex((letter) => !unwanted.has(letter)) + 1;
  return start < 0 ? "" : letters.slice(start, end).join("");
}

function pad(text: string, length: number, fill: string, side: unknown): string {
  const [letters, filling] = [[...text].slice(0, Math.max(0, length)), [...fill]];
  const missing = Math.max(0, length - letters.length);
  if (missing > 0 && !fill) throw invalidValue("there is nothing to pad the text with");
  const padding = missing
    ? fill.repeat(Math.floor(missing / filling.length)) + filling.slice(0, missing % filling.length).join("")
    : "";
  return side === "start" ? padding + letters.join("") : letters.join("") + padding;
}

function likeAny({ call, args: [texts, patterns], count, valid, space }: Operands): Vector {
  const result = space.zeros(Layout.Byte, count, valid);
  for (let row = 0; row < count; row++) {
    if (!space.isValid(result, row)) continue;
    const pattern = decodeUtf8(space.read(patterns, row) as Uint8Array);
    const tokens = likePattern(pattern, call.detail as string | undefined);
    if (!tokens) throw invalidValue(`the pattern ${quoted(pattern)} ends with its escape character`);
    space.scoped(() =>
      space.kernels.likeTexts(texts.data + row * 8, 1, copyInPattern(tokens, space), tokens.length, result.data + row),
    );
  }
  return result;
}

function toJson({ call, args: [values], count, space }: Operands): Vector {
  const { type } = call.args[0]!;
  const read = jsonReader(type, columnOfVector(type, values, space));
  return vectorOfCells(
    call.type,
    Array.from({ length: count }, (_, row) => (space.isValid(values, row) ? read(row) : null)),
    space,
  );
}

function character(code: bigint): string {
  if (code < 0n || code > 0x10ffffn || (code >= 0xd800n && code < 0xe000n))
    throw invalidValue(`${code} is not the code point of a character`);
  return String.fromCodePoint(Number(code));
}

export const VALUES: Record<ValueOp, Operation> = {
  parse: perValue(parser),
  format: perValue(formatter),
  toJson: strict(toJson),
  jsonPath: perValue(({ detail }) => JSON_PATHS[detail as string]!),
  likeAny: strict(likeAny),
  trim: perValue(
    ({ detail }) =>
      (text: string, characters: string) =>
        trim(text, characters, detail),
  ),
  reverse: perValue(() => (text: string) => [...text].reverse().join("")),
  split: perValue(
    () => (text: string, separator: string) => (separator || !text ? text.split(separator || ",") : [...text]),
  ),
  codePoint: perValue(() => (text: string) => BigInt(text.codePointAt(0) ?? 0)),
  character: perValue(() => character),
  replace: perValue(() => {
    const expect = textBudget();
    return (text: string, part: string, replacement: string) => {
      const pieces = part ? text.split(part) : [text];
      expect((pieces.length - 1) * (replacement.length - part.length));
      return pieces.join(replacement);
    };
  }),
  repeat: perValue(() => {
    const expect = textBudget();
    return (text: string, times: bigint) => {
      expect(text.length * Number(times));
      return text === "" ? text : text.repeat(Math.max(0, Number(times)));
    };
  }),
  pad: perValue(({ detail }) => {
    const expect = textBudget();
    return (text: string, length: bigint, fill: string) => {
      expect(Number(length));
      return pad(text, Number(length), fill, detail);
    };
  }),
  regexTest: perValue(
    ({ detail }) =>
      (text: string, source: string, flags: string) =>
        BigInt(patternOf(source, flags)[detail ? "testExact" : "test"](text)),
  ),
  regexExtract: perValue(() => extract),
  regexExtractAll: perValue(() => extractAll),
  regexReplace: perValue(() => replaceMatches),
  regexSplit: perValue(() => splitAtMatches),
  shiftZone: perValue(({ detail }) => (detail === "toLocal" ? toLocal : fromLocal)),
  strftime: perValue(() => strftime),
  strptime: perValue(({ detail: isTry }) => (text: string, format: string) => {
    const micros = strptime(text, format);
    if (micros !== undefined || isTry) return micros ?? null;
    throw invalidValue(`the text ${quoted(text)} is no time in the format ${quoted(format)}`);
  }),
  intervalPart: perValue(({ detail }) => (text: string) => {
    const [{ part, isTry }, parts] = [detail as { part: number; isTry: boolean }, parseInterval(text)];
    if (parts || isTry) return parts?.[part] ?? null;
    throw invalidValue(`the text ${quoted(text)} is not an interval such as '1 day 2 hours'`);
  }),
  formatInterval: perValue(() => formatInterval),
};
