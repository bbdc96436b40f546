// Delta keeps partition values as text, and one value has several spellings. They are not always interchangeable: each
// engine reads a timestamp that names no zone in its own. So rows that are rewritten carry their file's spelling along,
// in a hidden field that is never stored.
import { decodeUtf8, encodeUtf8 } from "../../base/bytes.ts";
import { type PrimitiveType, STRING } from "../../base/data-type.ts";
import type { Field } from "../../base/field.ts";
import { compareScalars, type Scalar } from "../../base/scalar.ts";
import { formatScalar, parseScalar } from "../../base/scalar-text.ts";

/** A JSON array with a text or null for each partition column, or null where lakekit would spell them all alike. */
export const SPELLING: Field = { key: -12, name: "_partition_spelling", type: STRING, nullable: true };

export function hasSpellings({ type }: Field): boolean {
  return type.kind !== "string" && type.kind !== "binary";
}

/** lakekit's own spelling. */
export function spellValue(value: Scalar, { type }: Field): string {
  const text = formatScalar(value, type as PrimitiveType);
  return type.kind === "timestamp" && !type.utc ? text.replace("T", " ") : text;
}

export function spellingOf(
  fields: readonly Field[],
  values: ReadonlyMap<number, Scalar | null>,
  textOf: (field: Field) => string,
): Uint8Array | null {
  const texts = fields.map((field) => {
    const value = hasSpellings(field) ? (values.get(field.key) ?? null) : null;
    return value === null || textOf(field) === spellValue(value, field) ? null : textOf(field);
  });
  return texts.some((text) => text !== null) ? encodeUtf8(JSON.stringify(texts)) : null;
}

/** The text that partition column number `at` was written with, unless its value has been changed since. */
export function spelledAs(spelling: Scalar | null | undefined, at: number, value: Scalar, field: Field): string | null {
  const text: string | null = spelling ? JSON.parse(decodeUtf8(spelling as Uint8Array))[at] : null;
  return text !== null && compareScalars(parseScalar(text, field.type as PrimitiveType)!, value) === 0 ? text : null;
}
