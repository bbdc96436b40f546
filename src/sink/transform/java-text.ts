// Values as Connect spells them, so that a column of such texts goes on as the connector filled it.
import { plainText } from "../model/json-text.ts";
import type { Datum, Schema, UnionValue } from "../model/schema.ts";

const MS_PER_DAY = 86_400_000;
const EXACT_DIGITS = 15;

/** Java always writes a fraction, and an exponent outside 0.001 to 10,000,000. */
function floatText(shortest: string): string {
  const value = Number(shortest);
  if (!Number.isFinite(value)) return String(value);
  const isPlain = value === 0 || (Math.abs(value) >= 1e-3 && Math.abs(value) < 1e7);
  const [digits, exponent] = (isPlain ? String(value) : value.toExponential()).split("e") as [string, string?];
  return (digits.includes(".") ? digits : `${digits}.0`) + (exponent ? `E${Number(exponent)}` : "");
}

/** A number of plain JSON that a double would round, and a time finer than Connect's, keep all their digits. */
export function javaText(schema: Schema, value: NonNullable<Datum>): string {
  if (schema.type === "union") {
    const chosen = value as UnionValue;
    return javaText(schema.branches[chosen.branch]!.schema, chosen.value);
  }
  const text = plainText(schema, value);
  if (schema.type.startsWith("float"))
    return typeof value === "number" || text.length <= EXACT_DIGITS ? floatText(text) : text;
  if (!("unit" in schema) || schema.unit !== "ms" || ("utc" in schema && !schema.utc)) return text;
  const full = text.replace(/(:\d\d)(?:\.(\d+))?Z?$/, (_, seconds, part = "") => `${seconds}.${part.padEnd(3, "0")}Z`);
  // Connect leaves out a time of day that is midnight.
  return schema.type === "timestamp" && Number(value) % MS_PER_DAY === 0 ? full.split("T")[0]! : full;
}
