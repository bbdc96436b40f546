import { decodeUtf8, encodeUtf8, formatUuid, parseHex, parseUuid, toHex } from "./bytes.ts";
import { isSigned, type PrimitiveType, widthOf } from "./data-type.ts";
import { type Fraction, formatDecimal, parseFraction, scaleFraction } from "./decimal.ts";
import { formatFloat, parseFloatOf } from "./float.ts";
import { integerRange, type Scalar } from "./scalar.ts";
import {
  formatDate,
  formatTime,
  formatTimestamp,
  NANOS_PER_DAY,
  NANOS_PER_UNIT,
  parseTime,
  parseTimestamp,
} from "./temporal.ts";

/** Text as a count of the units that an integer-like type stores, which need not be whole or in its range. */
export function parseUnits(text: string, type: PrimitiveType): Fraction | undefined {
  if (type.kind === "boolean") {
    return /^(true|false)$/i.test(text) ? { numerator: BigInt(text.length === 4), denominator: 1n } : undefined;
  }
  if (type.kind === "date" || type.kind === "time" || type.kind === "timestamp") {
    const numerator = type.kind === "time" ? parseTime(text) : parseTimestamp(text);
    const denominator = "unit" in type ? NANOS_PER_UNIT[type.unit] : NANOS_PER_DAY;
    return numerator === undefined ? undefined : { numerator, denominator };
  }
  const number = parseFraction(text);
  return number && type.kind === "decimal" ? scaleFraction(number, type.scale) : number;
}

/** The value of this type that the text spells exactly, if there is one. Binary is in hexadecimal. */
export function parseScalar(text: string, type: PrimitiveType): Scalar | undefined {
  switch (type.kind) {
    case "string":
      return encodeUtf8(text);
    case "float":
      return parseFloatOf(text, type.bytes);
    case "uuid":
      return parseUuid(text);
    case "binary":
      return parseHex(text);
    case "fixed":
      return text.length === type.bytes * 2 ? parseHex(text) : undefined;
    case "null":
    case "geometry":
    case "unreadable":
      return undefined;
    default: {
      const units = parseUnits(text, type);
      if (!units || units.numerator % units.denominator !== 0n) return undefined;
      const value = units.numerator / units.denominator;
      const [least, greatest] = integerRange(widthOf(type), isSigned(type));
      return value >= least && value <= greatest ? value : undefined;
    }
  }
}

export function formatScalar(value: Scalar, type: PrimitiveType): string {
  switch (type.kind) {
    case "boolean":
      return value ? "true" : "false";
    case "integer":
      return String(value);
    case "float":
      return formatFloat(value as number, type.bytes);
    case "decimal":
      return formatDecimal(value as bigint, type.scale);
    case "date":
      return formatDate(Number(value));
    case "time":
      return formatTime(Number(value), type.unit);
    case "timestamp":
      return formatTimestamp(value as bigint, type.unit, type.utc);
    case "string":
      return decodeUtf8(value as Uint8Array);
    case "uuid":
      return formatUuid(value as Uint8Array);
    default:
      return toHex(value as Uint8Array);
  }
}
