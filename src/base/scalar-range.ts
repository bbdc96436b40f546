import { compareBytes, decodeUtf8, encodeUtf8 } from "./bytes.ts";
import { type PrimitiveType, widthOf } from "./data-type.ts";
import type { Scalar } from "./scalar.ts";

/** Whether a value that has the right family, and fits the type's width, is one that the type allows. */
export function fitsType(value: Scalar, type: PrimitiveType): boolean {
  if (type.kind === "null" || type.kind === "unreadable") return false;
  if (type.kind === "decimal")
    return ((value as bigint) < 0n ? -(value as bigint) : (value as bigint)) < 10n ** BigInt(type.precision);
  if (typeof value !== "object") return true;
  if (type.kind === "string") return compareBytes(encodeUtf8(decodeUtf8(value)), value) === 0;
  return value.length === (widthOf(type) || value.length);
}
