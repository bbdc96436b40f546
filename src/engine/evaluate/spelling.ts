// Casts to and from text. Values are spelled as DuckDB spells them.
import { concatBytes, encodeUtf8, parseHex } from "../../base/bytes.ts";
import { type PrimitiveType, typeName, widthOf } from "../../base/data-type.ts";
import { formatFloat } from "../../base/float.ts";
import { floorDivide, type Scalar } from "../../base/scalar.ts";
import { formatScalar, parseScalar, parseUnits } from "../../base/scalar-text.ts";
import type { Call } from "../../expr/expression.ts";
import { isExact, rangeOf } from "../../expr/types.ts";
import { inRange, roundDivide } from "./cast-numbers.ts";
import { invalidValue, quoted } from "./operation.ts";

/** No number or time is spelled at greater length, and reading one takes more than linear time. */
const LONGEST_SPELLING = 2000;

function readScalar(text: string, type: PrimitiveType): Scalar | undefined {
  if (type.kind === "binary")
    return concatBytes(text.split(/\\x([\da-f]{2})/i).map((part, at) => (at % 2 ? parseHex(part)! : encodeUtf8(part))));
  const trimmed = text.length > LONGEST_SPELLING + widthOf(type) * 2 ? "" : text.trim();
  if (type.kind === "boolean")
    return /^(t|true|y|yes|1)$/i.test(trimmed) ? 1n : /^(f|false|n|no|0)$/i.test(trimmed) ? 0n : undefined;
  if (!isExact(type) && type.kind !== "date" && !("unit" in type)) {
    const value = parseScalar(trimmed, type);
    return typeof value === "number" && !Number.isFinite(value) && /\d/.test(trimmed) ? undefined : value;
  }
  const units = parseUnits(trimmed, type);
  return (
    units && inRange((isExact(type) ? roundDivide : floorDivide)(units.numerator, units.denominator), rangeOf(type))
  );
}

export function parser({ type, detail: isTry }: Call): (text: string) => Scalar | null {
  return (text) => {
    const value = readScalar(text, type as PrimitiveType);
    if (value !== undefined || isTry) return value ?? null;
    throw invalidValue(`the text ${quoted(text)} cannot be cast to ${typeName(type)}`);
  };
}

function spellFloat(value: number, bytes: number): string {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "nan" : value < 0 ? "-inf" : "inf";
  const shortest = Number(formatFloat(value, bytes));
  const size = Math.abs(shortest);
  if (size >= 1e16 || (size < 1e-4 && size > 0)) return shortest.toExponential().replace(/e(.)(\d)$/, "e$10$2");
  return Object.is(value, -0) ? "-0.0" : `${shortest}${Number.isInteger(shortest) ? ".0" : ""}`;
}

function spellByte(byte: number): string {
  const isPlain = byte >= 32 && byte < 127 && !`\\'"`.includes(String.fromCharCode(byte));
  return isPlain ? String.fromCharCode(byte) : `\\x${byte.toString(16).toUpperCase().padStart(2, "0")}`;
}

export function formatter({ args }: Call): (value: Scalar) => string {
  const type = args[0]!.type as PrimitiveType;
  if (type.kind === "float") return (value) => spellFloat(value as number, type.bytes);
  if (type.kind === "binary") return (value) => Array.from(value as Uint8Array, spellByte).join("");
  if (type.kind === "decimal" && type.scale === type.precision)
    return (value) => formatScalar(value, type).replace("0.", ".");
  if (!("unit" in type)) return (value) => formatScalar(value, type);
  return (value) =>
    formatScalar(value, type)
      .replace("T", " ")
      .replace(/(\.\d*?)0*(Z?)$/, "$1$2")
      .replace("Z", "+00");
}
