import { encodeUtf8 } from "../../base/bytes.ts";
import { BOOLEAN, type DataType, INT, LONG, STRING, typeName } from "../../base/data-type.ts";
import { listOf } from "../../base/field.ts";
import { minus, plus } from "../arithmetic.ts";
import { cast, textOf } from "../coerce.ts";
import { compare } from "../comparison.ts";
import { BindError, call, type Expr, isNull, long, macro, not, type Op, text, when } from "../expression.ts";
import { ANY_TEXT, EQUAL, GREATER, LESS } from "../filter.ts";
import { isBytes } from "../types.ts";
import type { FunctionRow } from "./function-row.ts";
import { coalesce } from "./general.ts";

const TO_THE_END = long(2n ** 40n);

const lengthOf = (value: Expr): Expr => call("length", LONG, [value], "characters");
const substring = (value: Expr, start: Expr, length: Expr = TO_THE_END): Expr =>
  call("substring", STRING, [value, start, length]);
const atLeastZero = (value: Expr): Expr => when(compare(LESS, value, long(0)), long(0), value);
const position = (value: Expr, part: Expr): Expr => call("position", LONG, [value, part]);

/** So many characters, or if that is negative all but so many. */
const countOf = (value: Expr, count: Expr): Expr =>
  when(compare(LESS, count, long(0)), atLeastZero(plus(lengthOf(value), count)), count);
const left = (value: Expr, count: Expr): Expr => substring(value, long(1), countOf(value, count));
const right = (value: Expr, count: Expr): Expr =>
  substring(value, plus(atLeastZero(minus(lengthOf(value), countOf(value, count))), 1));

/** The `||` operator, on text, binary or lists. It is null if any part is. */
export function concatenate(type: DataType, parts: readonly Expr[]): Expr {
  return call(
    "concat",
    type,
    parts.map((part) => cast(part, type)),
  );
}

function direct(op: Op, type: DataType, detail?: unknown): FunctionRow["bind"] {
  return (args) => call(op, type, args, detail);
}

/** With a part that is written out it is a LIKE, which a scan can test and prune by. */
function matching(before: boolean, after: boolean, otherwise: (value: Expr, part: Expr) => Expr): FunctionRow["bind"] {
  return (args) => {
    const known = textOf(args[1]!);
    if (known === undefined) return macro("matches", args, otherwise);
    return call(
      "like",
      BOOLEAN,
      [args[0]!],
      [...(before ? [ANY_TEXT] : []), ...encodeUtf8(known), ...(after ? [ANY_TEXT] : [])],
    );
  };
}

function trimming(sides: "both" | "start" | "end"): FunctionRow["bind"] {
  return (args) => call(args.length > 1 ? "trim" : "trimSpaces", STRING, args, sides);
}

function measure(unit: string): FunctionRow["bind"] {
  return ([value]) => {
    const { type } = value!;
    if (type.kind === "list" || type.kind === "map") return call("listLength", LONG, [value!]);
    if (isBytes(type)) return call("length", LONG, [value!], "bytes");
    if (type.kind !== "string" && type.kind !== "null") throw new BindError(`a ${typeName(type)} has no length`);
    return call("length", LONG, [cast(value!, STRING)], unit);
  };
}

const concatWith: FunctionRow["bind"] = ([separator, ...values]) =>
  call(
    "joinItems",
    STRING,
    [call("pack", listOf(STRING), [...values.map((value) => cast(value, STRING))]), separator!],
    "empty",
  );

const withFlags =
  (op: Op, type: DataType, ...defaults: Expr[]): FunctionRow["bind"] =>
  (args) =>
    call(op, type, [...args, ...defaults.slice(args.length - 2)]);

export const textFunctions = (): FunctionRow[] => [
  {
    names: "length char_length character_length len array_length cardinality",
    takes: "value",
    gives: "The characters of text, the bytes of binary, or the items of a list or map",
    bind: measure("characters"),
  },
  { names: "octet_length strlen", takes: "value", gives: "The bytes of text or binary", bind: measure("bytes") },
  { names: "lower lcase", takes: "text", gives: "In lower case", bind: direct("changeCase", STRING, "lower") },
  { names: "upper ucase", takes: "text", gives: "In upper case", bind: direct("changeCase", STRING, "upper") },
  {
    names: "substring substr",
    takes: "text, start integer, length integer?",
    gives: "A part, counted from 1, or from the end if the start is negative. Also `substring(a FROM 2 FOR 3)`",
    bind: (args) => substring(...(args as [Expr, Expr])),
  },
  {
    names: "left",
    takes: "text, integer",
    gives: "The first so many characters, or all but the last so many if that is negative",
    bind: (args) => macro("left", args, left),
  },
  {
    names: "right",
    takes: "text, integer",
    gives: "The same from the other end",
    bind: (args) => macro("right", args, right),
  },
  {
    names: "concat",
    takes: "value...",
    gives: "The values as one text. Nulls are left out, whereas they make `\\|\\|` null",
    bind: (args) =>
      concatenate(
        STRING,
        args.map((arg) => coalesce([cast(arg, STRING), text("")])),
      ),
  },
  {
    names: "concat_ws",
    takes: "separator text, value...",
    gives: "The same, with a separator between them",
    bind: concatWith,
  },
  {
    names: "strpos instr",
    takes: "text, part text",
    gives: "Where the part first starts, from 1, or 0. Also `position(part IN text)`",
    bind: direct("position", LONG),
  },
  {
    names: "contains",
    takes: "text, part text",
    gives: "Whether the part is in it",
    bind: matching(true, true, (value, part) => compare(GREATER, position(value, part), long(0))),
  },
  {
    names: "starts_with prefix",
    takes: "text, part text",
    gives: "Whether it starts so",
    bind: matching(false, true, (value, part) => compare(EQUAL, left(value, lengthOf(part)), part)),
  },
  {
    names: "ends_with suffix",
    takes: "text, part text",
    gives: "Whether it ends so",
    bind: matching(true, false, (value, part) => compare(EQUAL, right(value, lengthOf(part)), part)),
  },
  {
    names: "trim btrim",
    takes: "text, characters text?",
    gives: "Without spaces, or those characters, at either end. Also `trim(LEADING 'x' FROM text)`",
    bind: trimming("both"),
  },
  { names: "ltrim", takes: "text, characters text?", gives: "The same at the start", bind: trimming("start") },
  { names: "rtrim", takes: "text, characters text?", gives: "The same at the end", bind: trimming("end") },
  {
    names: "lpad",
    takes: "text, length integer, fill text?",
    gives: "Filled at the start, or cut, to that length",
    bind: ([value, length, fill = text(" ")]) => call("pad", STRING, [value!, length!, fill], "start"),
  },
  {
    names: "rpad",
    takes: "text, length integer, fill text?",
    gives: "The same at the end",
    bind: ([value, length, fill = text(" ")]) => call("pad", STRING, [value!, length!, fill], "end"),
  },
  {
    names: "replace",
    takes: "text, part text, replacement text",
    gives: "With every occurrence replaced",
    bind: direct("replace", STRING),
  },
  { names: "reverse", takes: "text", gives: "Backwards", bind: direct("reverse", STRING) },
  { names: "repeat", takes: "text, integer", gives: "So many times over", bind: direct("repeat", STRING) },
  {
    names: "string_split str_split string_to_array split",
    takes: "text, separator text",
    gives: "A list of its parts",
    bind: direct("split", listOf(STRING)),
  },
  {
    names: "split_part",
    takes: "text, separator text, integer",
    gives: "One of those parts, from 1 or from the end, or empty text",
    bind: (args) =>
      macro("split_part", args, (value, separator, index) => {
        const parts = call("split", listOf(STRING), [value, separator]);
        return when(
          not(isNull(plus(call("listLength", LONG, [parts]), index))),
          coalesce([call("element", STRING, [parts, index]), text("")]),
        );
      }),
  },
  {
    names: "ascii unicode",
    takes: "text",
    gives: "The code point of its first character, or 0",
    bind: direct("codePoint", INT),
  },
  { names: "chr", takes: "integer", gives: "The character with that code point", bind: direct("character", STRING) },
  {
    names: "regexp_matches regexp_like",
    takes: "text, pattern text, flags text?",
    gives: "Whether the pattern is found in it, as `~` tells",
    bind: withFlags("regexTest", BOOLEAN, text("")),
  },
  {
    names: "regexp_full_match",
    takes: "text, pattern text, flags text?",
    gives: "Whether the pattern matches all of it",
    bind: ([value, pattern, flags = text("")]) => call("regexTest", BOOLEAN, [value!, pattern!, flags], "whole"),
  },
  {
    names: "regexp_extract",
    takes: "text, pattern text, group integer?, flags text?",
    gives: "The first match or one of its groups, or empty text",
    bind: withFlags("regexExtract", STRING, long(0), text("")),
  },
  {
    names: "regexp_extract_all",
    takes: "text, pattern text, group integer?, flags text?",
    gives: "A list of every match",
    bind: withFlags("regexExtractAll", listOf(STRING), long(0), text("")),
  },
  {
    names: "regexp_replace",
    takes: "text, pattern text, replacement text, flags text?",
    gives: "With the first match replaced, or with the flag `g` all. `\\1` is a group",
    bind: withFlags("regexReplace", STRING, text(""), text("")),
  },
  {
    names: "regexp_split_to_array string_split_regex",
    takes: "text, pattern text",
    gives: "A list of the parts between matches",
    bind: direct("regexSplit", listOf(STRING)),
  },
];
