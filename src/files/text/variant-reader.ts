import { BINARY, type PrimitiveType } from "../../base/data-type.ts";
import type { Scalar } from "../../base/scalar.ts";
import { formatScalar } from "../../base/scalar-text.ts";
import type { Column } from "../../columns/column.ts";
import { type Reader, scalarReader } from "../../columns/read-value.ts";
import { type VariantBuilder, VariantDecoder } from "../codecs/variant-decoder.ts";

function reader<T>({ children }: Column, builder: VariantBuilder<T>): Reader<T> {
  const [metadata, value] = children!.map((child) => scalarReader(BINARY, child) as Reader<Uint8Array>);
  const decoder = new VariantDecoder(builder);
  return (index) => decoder.decode({ metadata: metadata!(index), value: value!(index) });
}

function isJsonNumber(value: Scalar, { kind }: PrimitiveType): boolean {
  return kind === "integer" || kind === "decimal" || (kind === "float" && Number.isFinite(value));
}

const JSON_TEXT: VariantBuilder<string> = {
  primitive(value, type) {
    if (value === null) return "null";
    const text = formatScalar(value, type);
    return type.kind === "boolean" || isJsonNumber(value, type) ? text : JSON.stringify(text);
  },
  array: (items) => `[${items.join(",")}]`,
  object: (entries) => `{${entries.map(([key, value]) => `${JSON.stringify(key)}:${value}`).join(",")}}`,
};

/** Reads variants as JSON text with all their digits, without looking at validity. */
export function variantTextReader(column: Column): Reader<string> {
  return reader(column, JSON_TEXT);
}

function plainValue(value: Scalar | null, type: PrimitiveType, json: boolean): unknown {
  if (value === null) return null;
  if (type.kind === "boolean") return value === 1n;
  if (!json && type.kind === "float") return value;
  if (!json && type.kind === "binary") return (value as Uint8Array).slice();
  const text = formatScalar(value, type);
  if (!isJsonNumber(value, type)) return text;
  const number = Number(text);
  if (type.kind === "float" || (Number.isSafeInteger(number) && !text.includes("."))) return number;
  if (!text.includes(".")) return json ? text : value;
  // A number of up to 15 digits comes back from a double as it was written.
  return text.replace(/\D/g, "").replace(/^0+|0+$/g, "").length <= 15 && Math.abs(number) < 2 ** 53 ? number : text;
}

/** Reads variants as plain values. What a number would round is a bigint or a string, and with `json` a string. */
export function variantObjectReader(column: Column, json: boolean): Reader<unknown> {
  return reader<unknown>(column, {
    primitive: (value, type) => plainValue(value, type, json),
    array: (items) => items,
    object: Object.fromEntries,
  });
}
