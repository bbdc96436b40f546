// Constraints and defaults are stored in Spark's SQL. The part of it that filters share is understood.
import { type PrimitiveType, widthOf } from "../../base/data-type.ts";
import type { Field } from "../../base/field.ts";
import type { Scalar } from "../../base/scalar.ts";
import { type BoundLiteral, bindLiteral } from "../../expr/bind-literal.ts";
import { type BoundFilter, parseFilter } from "../../expr/parse-filter.ts";
import { expectValue } from "../../expr/read-literal.ts";
import type { Literal } from "../../expr/sql.ts";
import { Tokens } from "../../expr/tokens.ts";

const PIECE = /`((?:[^`]|``)*)`|'((?:[^']|'')*)'|"((?:[^"]|"")*)"|([+-]) +(?=[\d.])/g;
const ZONE = /\d:\d\d[\d:.]*\s*[^\d:.\s]/;
const DOUBLE_DIGITS = 15;

/** Throws on escapes in text, whose meaning depends on Spark's version and settings. */
export function respell(sql: string): string {
  return sql.replace(PIECE, (_, name?: string, single?: string, double?: string, sign?: string) => {
    if (name !== undefined) return `"${name.replaceAll("``", "`").replaceAll('"', '""')}"`;
    // Spark stores a constraint with a space between all its tokens.
    if (sign) return sign;
    const text = (single ?? double)!;
    if (/\\|''|""/.test(text)) throw new RangeError("an escape in text");
    return `'${text.replaceAll("'", "''")}'`;
  });
}

/** Spark widens the column to a double, where a filter rounds the literal to a float. */
function bindToFloat(text: string): BoundLiteral | undefined {
  const [double, near] = [Number(text), Math.fround(Number(text))];
  if (near === double) return { value: near, exact: true };
  // Whether a whole number is rounded instead depends on Spark's ANSI mode.
  if (/^[+-]?\d+$/.test(text) || near === 0 || !Number.isFinite(near)) return undefined;
  const bits = new Int32Array(Float32Array.of(near).buffer);
  if (near > double) bits[0]! -= Math.sign(near);
  return { value: new Float32Array(bits.buffer)[0]!, exact: false };
}

/** Gives `undefined` too where Spark's answer may differ from the exact one. */
function bindAsSpark(literal: Literal, type: PrimitiveType): BoundLiteral | undefined {
  const { text, type: given } = literal;
  const bound = bindLiteral(literal, type);
  if (type.kind === "float") return given === "number" && widthOf(type) === 4 ? bindToFloat(text) : bound;
  // With an exponent a number is a double, and so the column is rounded to one.
  if (given === "number" && /e/i.test(text)) {
    const isRounded = type.kind === "decimal" ? type.precision > DOUBLE_DIGITS : Math.abs(Number(text)) >= 2 ** 53;
    return isRounded || !bound?.exact ? undefined : bound;
  }
  // Text is cast to the column's type, which cuts off what that cannot hold, and for a local time the zone.
  if (given !== "string" || (type.kind !== "date" && type.kind !== "timestamp")) return bound;
  const isLocal = type.kind !== "timestamp" || !type.utc;
  return isLocal && ZONE.test(text) ? undefined : bound && { value: bound.value, exact: bound.value !== undefined };
}

/** `undefined` if no filter says the same. */
export function conditionOf(sql: string, fields: readonly Field[]): BoundFilter | undefined {
  try {
    return parseFilter(respell(sql), { fields, hidden: [] }, bindAsSpark);
  } catch {
    return undefined;
  }
}

/** `undefined` if it is not a literal of the field's type. */
export function literalOf(sql: unknown, field: Field): Scalar | null | undefined {
  try {
    const tokens = new Tokens([respell(String(sql))], "default");
    const value = expectValue(tokens, field);
    return tokens.peek().kind === "end" ? value : undefined;
  } catch {
    return undefined;
  }
}
