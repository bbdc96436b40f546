// Checked access to decoded JSON, Avro and checkpoint records: a wrong shape is a clear error, never a wrong value.
import { JsonNumber } from "./json.ts";
import { corrupt, type LakeError } from "./lake-error.ts";

export type Properties = Readonly<Record<string, unknown>>;

function wrong(value: unknown, what: string, expected: string): LakeError {
  return corrupt(value === undefined || value === null ? `${what} is missing` : `${what} is not ${expected}`);
}

export function isObject(value: unknown): value is Properties {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof JsonNumber);
}

export function asObject(value: unknown, what: string): Properties {
  if (isObject(value)) return value;
  throw wrong(value, what, "an object");
}

export function asArray(value: unknown, what: string): readonly unknown[] {
  if (Array.isArray(value)) return value;
  throw wrong(value, what, "a list");
}

export function asObjects(value: unknown, what: string): Properties[] {
  return asArray(value, what).map((item) => asObject(item, `an item of ${what}`));
}

export function asString(value: unknown, what: string): string {
  if (typeof value === "string") return value;
  throw wrong(value, what, "a string");
}

/** A count, size or small id. */
export function asInteger(value: unknown, what: string): number {
  const number = typeof value === "bigint" || value instanceof JsonNumber ? Number(String(value)) : value;
  if (Number.isSafeInteger(number)) return number as number;
  throw wrong(value, what, "an integer below 2^53");
}

export function asLong(value: unknown, what: string): bigint {
  if (typeof value === "bigint") return value;
  if (value instanceof JsonNumber && /^-?\d{1,19}$/.test(value.text)) return BigInt(value.text);
  return BigInt(asInteger(value, what));
}

/** A string map. Entries with other values keep their text, and null ones are left out. */
export function asStrings(value: unknown, what: string): Map<string, string> {
  const entries = Object.entries(optional(asObject, value, what) ?? {}).filter(([, item]) => item !== null);
  return new Map(entries.map(([key, item]) => [key, typeof item === "object" ? JSON.stringify(item) : String(item)]));
}

export function optional<T>(as: (value: unknown, what: string) => T, value: unknown, what: string): T | undefined {
  return value === undefined || value === null ? undefined : as(value, what);
}

/** Looks up a key that came from outside, which may be `constructor` or `__proto__`. */
export function own(object: unknown, key: string): unknown {
  return isObject(object) && Object.hasOwn(object, key) ? object[key] : undefined;
}
