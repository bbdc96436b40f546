// Comparisons, IN and LIKE. Values compare as docs/reference/filters.md says, whether or not a scan can do the test for us.

import { encodeUtf8 } from "../base/bytes.ts";
import { BOOLEAN, DOUBLE, isInterval, isNested, type PrimitiveType, STRING, typeName } from "../base/data-type.ts";
import type { Steps } from "../base/pause.ts";
import { serialOf } from "../base/serial-of.ts";
import type { Direction } from "../columns/sort-order.ts";
import { ticksOf } from "./arithmetic.ts";
import { bindLiteral, restate } from "./bind-literal.ts";
import { cast, coerce, literalConstant, textOf, unify } from "./coerce.ts";
import { BindError, call, connect, constant, type Expr, type InValues } from "./expression.ts";
import { ANY_OUTCOME, ANY_TEXT, EQUAL, GREATER, LESS, ONE_CHARACTER } from "./filter.ts";
import { literalAt, type PlacedRun } from "./in-list.ts";
import type { Literal } from "./sql.ts";
import { isExact } from "./types.ts";
import { MOST_PLAIN_VALUES } from "./value-list.ts";

const STEP_ITEMS = 1024;

/** The outcomes that the same comparison accepts with its sides swapped. */
export function mirror(accept: number): number {
  return (accept & EQUAL) | (accept & LESS ? GREATER : 0) | (accept & GREATER ? LESS : 0);
}

/** What stands for a value wherever values are compared or grouped. */
export function comparable(value: Expr): Expr {
  return isInterval(value.type) ? ticksOf(value) : value;
}

export function orderable(value: Expr): Expr {
  if (isNested(value.type) && !isInterval(value.type)) throw new BindError(`a ${typeName(value.type)} has no order`);
  return comparable(value);
}

/** Bytes that order as the values do. */
export function sortKey(keys: readonly (Direction & { readonly value: Expr })[]): Expr {
  const directions = keys.map(({ descending, nullsFirst }) => ({ descending, nullsFirst }));
  return call(
    "sortKey",
    { kind: "binary" },
    keys.map(({ value }) => orderable(value)),
    directions,
  );
}

/** Both sides in one type. A float meets an exact column as a double, which rounds that one the least. */
export function toOneType(left: Expr, right: Expr): [Expr, Expr] {
  const sides = [left, right];
  const isMixed =
    sides.some(({ type }) => type.kind === "float") &&
    sides.some((side) => isExact(side.type) && side.kind !== "constant");
  return (isMixed ? sides.map((side) => cast(side, DOUBLE)) : unify(sides)).map(comparable) as [Expr, Expr];
}

/** The literal is put in the value's own terms, so that no value need be cast and none can overflow. */
export function compareWithLiteral(accept: number, value: Expr, literal: Literal): Expr | undefined {
  const { type } = value;
  const bound = isNested(type) || type.kind === "null" ? undefined : bindLiteral(literal, type);
  if (!bound) return undefined;
  const restated = restate(accept, bound);
  const isSettled = restated.accept === 0 || restated.accept === ANY_OUTCOME;
  const other = isSettled || restated.value === undefined ? value : constant(type, restated.value);
  // A decimal may be held in a long, and no decimal of that type is beyond its precision.
  const limit = type.kind === "decimal" ? 10n ** BigInt(type.precision) : undefined;
  const units = other.kind === "constant" && (other.value as bigint);
  if (limit && units && (units >= limit || units <= -limit))
    return call("compare", BOOLEAN, [value, value], restated.accept & (units > 0n ? LESS : GREATER) ? ANY_OUTCOME : 0);
  return call("compare", BOOLEAN, [value, other], restated.accept);
}

export function compare(accept: number, left: Expr, right: Expr): Expr {
  const [isLeftLiteral, literal] = [
    left.kind === "constant" && left.literal,
    right.kind === "constant" && right.literal,
  ];
  if (isLeftLiteral && !literal) return compare(mirror(accept), right, left);
  const direct = literal && !isLeftLiteral && compareWithLiteral(accept, left, literal);
  if (direct) return direct;
  const sides = toOneType(left, right);
  return call(
    "compare",
    BOOLEAN,
    accept === EQUAL || accept === (LESS | GREATER) ? sides : sides.map(orderable),
    accept,
  );
}

/** IS NOT DISTINCT FROM. */
export function same(left: Expr, right: Expr): Expr {
  return call("same", BOOLEAN, toOneType(left, right));
}

/** Whether a literal is certain to be one of the type's values or none, so that a set can stand for it. */
function addValue({ values }: InValues, literal: Literal, value: Expr): boolean {
  const test = compareWithLiteral(EQUAL, value, literal);
  if (test?.kind !== "call") return false;
  const bound = test.args[1]!;
  if (test.detail !== 0) values.push(test.detail === EQUAL && bound.kind === "constant" ? bound.value! : Number.NaN);
  return true;
}

/** The literals of a long run are bound in steps, which it hands to `defer`. They must run before the result is used. */
export function inList(value: Expr, items: readonly (Expr | PlacedRun)[], defer: (steps: Steps<void>) => void): Expr {
  const runs = items.filter((item) => "texts" in item);
  const set: InValues = {
    id: serialOf(items),
    values: [],
    isLong: runs.reduce((count, { texts }) => count + texts.length, items.length) > MOST_PLAIN_VALUES,
  };
  const isFlexible = value.kind === "constant" && value.literal;
  const others: Expr[] = [];
  const add = (item: Expr): void => {
    if (isFlexible || item.kind !== "constant" || !item.literal || !addValue(set, item.literal, value))
      others.push(compare(EQUAL, value, item));
  };
  for (const item of items) {
    if (!("texts" in item)) add(item);
    else if (set.isLong && !isFlexible && addValue(set, literalAt(item, 0), value)) defer(fill(set, item, value));
    else for (const at of item.texts.keys()) add(literalConstant(literalAt(item, at)));
  }
  const isUsed = set.isLong
    ? !isFlexible
    : others.length < runs.reduce((count, { texts }) => count + texts.length - 1, items.length);
  return connect("or", isUsed ? [call("in", BOOLEAN, [value], set), ...others] : others);
}

function* fill(set: InValues, run: PlacedRun, value: Expr): Steps<void> {
  for (let at = 1; at < run.texts.length; at++) {
    if (!addValue(set, literalAt(run, at), value))
      throw new BindError(`item ${at + 1} of a list for IN is no ${typeName(value.type as PrimitiveType)}`);
    if (at % STEP_ITEMS === 0) yield;
  }
}

/** A token for each byte and each wildcard, or `undefined` if the pattern ends with its escape character. */
export function likePattern(text: string, escaper?: string): number[] | undefined {
  const pattern: number[] = [];
  let escaped = false;
  for (const character of text) {
    const wildcard = escaped ? undefined : { "%": ANY_TEXT, _: ONE_CHARACTER }[character];
    escaped = !escaped && character === escaper;
    if (!escaped) pattern.push(...(wildcard ? [wildcard] : encodeUtf8(character)));
  }
  return escaped ? undefined : pattern;
}

export function like(given: readonly Expr[], ignoresCase: boolean): Expr {
  if (given.some(({ type }) => type.kind !== "string" && type.kind !== "null"))
    throw new BindError("LIKE compares text with text");
  const [value, pattern, escaping] = given.map((arg) => coerce(arg, STRING)) as [Expr, Expr, Expr?];
  const escaper = escaping && textOf(escaping);
  if (escaping && [...(escaper ?? "")].length !== 1) throw new BindError("ESCAPE takes one character");
  const fold = (text: Expr): Expr => (ignoresCase ? call("changeCase", STRING, [text], "lower") : text);
  const known = textOf(pattern);
  if (known === undefined || (ignoresCase && /[^\0-\x7f]/.test(known)))
    return call("likeAny", BOOLEAN, [fold(value), fold(pattern)], ignoresCase ? escaper?.toLowerCase() : escaper);
  const tokens = ignoresCase ? likePattern(known.toLowerCase(), escaper?.toLowerCase()) : likePattern(known, escaper);
  if (!tokens) throw new BindError("the pattern ends with its escape character");
  return call("like", BOOLEAN, [fold(value)], tokens);
}
