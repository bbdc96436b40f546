import { parseHex } from "../base/bytes.ts";
import { familyOf, isSigned, type PrimitiveType, widthOf } from "../base/data-type.ts";
import { parseFloatOf } from "../base/float.ts";
import { remember } from "../base/remember.ts";
import { floorDivide, integerRange, type Scalar } from "../base/scalar.ts";
import { parseScalar, parseUnits } from "../base/scalar-text.ts";
import { ANY_OUTCOME, EQUAL, GREATER, LESS } from "./filter.ts";
import type { Literal } from "./sql.ts";

/**
 * A literal in a column's own terms. If it is not `exact`, the type has no such value, and it lies just above
 * `value`; or below every value, if there is none.
 */
export interface BoundLiteral {
  readonly value: Scalar | undefined;
  readonly exact: boolean;
}

const ACCEPTED: Partial<Record<PrimitiveType["kind"], readonly Literal["type"][]>> = {
  boolean: ["boolean"],
  integer: ["number"],
  decimal: ["number"],
  float: ["number"],
  date: ["date", "timestamp", "string"],
  timestamp: ["date", "timestamp", "string"],
  time: ["time", "string"],
};

/** What a program's string stands for, in the columns whose values `rows()` gives as digits or in hexadecimal. */
const SPELLED: Partial<Record<PrimitiveType["kind"], Literal["type"]>> = {
  integer: "number",
  decimal: "number",
  binary: "bytes",
  fixed: "bytes",
  geometry: "bytes",
};

const WHOLE_NUMBER = /^-?\d{1,20}$/;
const ranges = new WeakMap<PrimitiveType, [bigint, bigint]>();

function bindUnits(text: string, type: PrimitiveType): BoundLiteral | undefined {
  const [least, greatest] = remember(ranges, type, () => integerRange(widthOf(type), isSigned(type)));
  // Long lists are mostly of ids.
  const whole = type.kind === "integer" && WHOLE_NUMBER.test(text) ? BigInt(text) : undefined;
  if (whole !== undefined && whole >= least && whole <= greatest) return { value: whole, exact: true };
  const units = parseUnits(text, type);
  if (!units) {
    // A program may pass NaN or an infinity, which compare by value too.
    const special = type.kind === "integer" || type.kind === "decimal" ? parseFloatOf(text, 8) : undefined;
    return special === undefined ? undefined : { value: special < 0 ? undefined : greatest, exact: false };
  }
  const value = floorDivide(units.numerator, units.denominator);
  if (value < least || value > greatest) return { value: value < least ? undefined : greatest, exact: false };
  return { value, exact: value * units.denominator === units.numerator };
}

/** `undefined` if the literal cannot be compared with the type. */
export function bindLiteral({ type: written, text, isPassed }: Literal, type: PrimitiveType): BoundLiteral | undefined {
  const given = (isPassed && SPELLED[type.kind]) || written;
  const namesFloat = type.kind === "float" && given === "string" && !/\d/.test(text);
  if (!namesFloat && !(ACCEPTED[type.kind] ?? ["string", "bytes"]).includes(given)) return undefined;
  if (familyOf(type) === "integer") return bindUnits(text, type);
  const asText = type.kind === "float" || type.kind === "uuid" ? type : ({ kind: "string" } as const);
  const value = given === "bytes" ? parseHex(text) : parseScalar(text, asText);
  return value === undefined ? undefined : { value, exact: true };
}

/** The same comparison, against a value that the type has and that is not NaN. */
export function restate(accept: number, { value, exact }: BoundLiteral): { accept: number; value: Scalar | undefined } {
  const upToValue = accept & LESS ? LESS | EQUAL : 0;
  if (value === undefined) return { accept: accept & GREATER ? ANY_OUTCOME : 0, value };
  // Only NaN is greater than infinity.
  if (Number.isNaN(value)) return { accept: upToValue | (accept & EQUAL ? GREATER : 0), value: Infinity };
  return { accept: exact ? accept : upToValue | (accept & GREATER), value };
}
