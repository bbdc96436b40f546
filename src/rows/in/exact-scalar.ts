// Which single values a type holds without loss. Each function gives `undefined` for a value that it does not.
import { decodeUtf8, encodeUtf8, parseHex } from "../../base/bytes.ts";
import { familyOf, isSigned, type PrimitiveType, TIMESTAMPTZ, widthOf } from "../../base/data-type.ts";
import { formatFloat, parseFloatOf } from "../../base/float.ts";
import { JsonNumber } from "../../base/json.ts";
import { integerRange, type Scalar } from "../../base/scalar.ts";
import { formatScalar, parseScalar } from "../../base/scalar-text.ts";
import { NANOS_PER_DAY, NANOS_PER_UNIT } from "../../base/temporal.ts";

/** Longer than any number, even a double written out in full. It keeps huge texts from becoming bigints. */
const NUMBER_CHARACTERS = 1100;
const LONE_SURROGATE = /\p{Cs}/u;
const WHOLE_NUMBER = /^[+-]?\d+$/;
const NONZERO_OFFSET = /:\d\d(\.\d+)? ?[+-](?=.*[1-9])[\d:]+$/;

/** The least and greatest value of an integer-like type. */
export function rangeOf(type: PrimitiveType): [bigint, bigint] {
  if (type.kind === "time") return [0n, NANOS_PER_DAY / NANOS_PER_UNIT[type.unit] - 1n];
  if (type.kind !== "decimal") return integerRange(widthOf(type), isSigned(type));
  const greatest = 10n ** BigInt(type.precision) - 1n;
  return [-greatest, greatest];
}

function inRange(value: bigint | undefined, type: PrimitiveType): bigint | undefined {
  const [least, greatest] = rangeOf(type);
  return value !== undefined && value >= least && value <= greatest ? value : undefined;
}

/** A fraction takes the nearest float, but a whole number must keep its digits, and nothing may overflow. */
function floatOfText(text: string, bytes: number): number | undefined {
  const value = parseFloatOf(text, bytes);
  if (value === undefined || !Number.isFinite(value)) return /\d/.test(text) ? undefined : value;
  if (!WHOLE_NUMBER.test(text) || BigInt(value) === BigInt(text)) return value;
  return parseScalar(formatFloat(value, bytes), { kind: "decimal", precision: 76, scale: 0 }) === BigInt(text)
    ? value
    : undefined;
}

/** From text as `scan` spells it. */
export function scalarOfText(text: string, type: PrimitiveType): Scalar | undefined {
  if (type.kind === "string") return LONE_SURROGATE.test(text) ? undefined : encodeUtf8(text);
  if (type.kind === "geometry") return parseHex(text);
  if (familyOf(type) === "bytes") return parseScalar(text, type);
  if (text.length > NUMBER_CHARACTERS) return undefined;
  if (type.kind === "float") return floatOfText(text, type.bytes);
  // A column without a zone would show another time of day than the one written.
  const zoneless = type.kind === "date" || (type.kind === "timestamp" && !type.utc);
  if (zoneless && NONZERO_OFFSET.test(text)) return undefined;
  const value = parseScalar(text, type) as bigint | undefined;
  return type.kind === "decimal" ? inRange(value, type) : value;
}

export function isNumeric({ kind }: PrimitiveType): boolean {
  return kind === "integer" || kind === "float" || kind === "decimal";
}

function nanosPerTick(type: PrimitiveType): bigint | undefined {
  if (type.kind === "date") return NANOS_PER_DAY;
  return "unit" in type ? NANOS_PER_UNIT[type.unit] : undefined;
}

function convertNumber(value: bigint | number, from: PrimitiveType, to: PrimitiveType): Scalar | undefined {
  if (typeof value === "bigint") {
    const text = formatScalar(value, from);
    const converted = scalarOfText(text, to);
    if (typeof converted !== "number" || from.kind === "integer") return converted;
    return scalarOfText(formatScalar(converted, to), from) === value ? converted : undefined;
  }
  if (to.kind !== "float") {
    // Beyond this, the digits of a float are no longer those that were meant.
    const certain = Math.abs(value) < 2 ** (widthOf(from) === 8 ? 53 : 24);
    return certain ? scalarOfText(formatScalar(value, from), to) : undefined;
  }
  const near = to.bytes === 8 ? value : Math.fround(value);
  return Object.is(near, value) || Number(formatFloat(near, to.bytes)) === value ? near : undefined;
}

/** From a value of another type. Text is parsed, if it is valid UTF-8. */
export function convertScalar(value: Scalar, from: PrimitiveType, to: PrimitiveType): Scalar | undefined {
  if (typeof value === "object") {
    if (from.kind === "uuid" && to.kind === "string") return encodeUtf8(formatScalar(value, from));
    if (familyOf(to) !== "bytes" || (from.kind === "string" && to.kind === "uuid")) {
      return from.kind === "string" ? scalarOfText(decodeUtf8(value), to) : undefined;
    }
    if (to.kind === "string") return isText(value) ? value : undefined;
    return to.kind !== "null" && (widthOf(to) === 0 || widthOf(to) === value.length) ? value : undefined;
  }
  if (isNumeric(from) && isNumeric(to)) return convertNumber(value, from, to);
  const [fromNanos, toNanos] = [nanosPerTick(from), nanosPerTick(to)];
  if (!fromNanos || !toNanos || (from.kind === "time") !== (to.kind === "time")) return undefined;
  const nanos = (value as bigint) * fromNanos;
  return nanos % toNanos === 0n ? inRange(nanos / toNanos, to) : undefined;
}

const strictDecoder = new TextDecoder("utf-8", { fatal: true });

export function isText(bytes: Uint8Array): boolean {
  try {
    strictDecoder.decode(bytes);
    return true;
  } catch {
    return false;
  }
}

const MILLISECONDS = { ...TIMESTAMPTZ, unit: "ms" } as PrimitiveType;

function scalarOfNumber(value: number, type: PrimitiveType): Scalar | undefined {
  if (type.kind === "float" && (type.bytes === 8 || !Number.isSafeInteger(value) || value === 0)) {
    const near = type.bytes === 8 ? value : Math.fround(value);
    return Number.isFinite(near) === Number.isFinite(value) ? near : undefined;
  }
  return Math.abs(value) > Number.MAX_SAFE_INTEGER ? undefined : scalarOfText(String(value), type);
}

/** From a JavaScript value. A string column also takes numbers and booleans, as they are spelled. */
export function scalarOfValue(value: unknown, type: PrimitiveType): Scalar | undefined {
  const takesNumbers = isNumeric(type) || type.kind === "string";
  if (typeof value === "string") return scalarOfText(value, type);
  if (typeof value === "number") return takesNumbers ? scalarOfNumber(value, type) : undefined;
  if (typeof value === "bigint" || value instanceof JsonNumber) {
    return takesNumbers ? scalarOfText(String(value), type) : undefined;
  }
  if (typeof value === "boolean") {
    return type.kind === "boolean" || type.kind === "string" ? scalarOfText(String(value), type) : undefined;
  }
  if (value instanceof Uint8Array) return convertScalar(value, { kind: "binary" }, type);
  if (!(value instanceof Date) || Number.isNaN(value.getTime())) return undefined;
  if (type.kind === "string") return encodeUtf8(value.toISOString());
  return convertScalar(BigInt(value.getTime()), MILLISECONDS, type);
}
