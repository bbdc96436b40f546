import { formatDate, formatDecimal, formatFloat, formatTime, formatTimestamp } from "../../api/extension.ts";
import { asBuffer } from "../node.ts";
import type { Datum, Integer, Schema, UnionValue } from "./schema.ts";

export function encodeBase64(bytes: Uint8Array): string {
  return asBuffer(bytes).toString("base64");
}

/** A value as text: a string as it is, bytes in base64, times in ISO 8601, and what is nested as JSON. */
export function plainText(schema: Schema, value: NonNullable<Datum>): string {
  switch (schema.type) {
    case "bytes":
      return encodeBase64(value as Uint8Array);
    case "decimal":
      return formatDecimal(value as Integer, schema.scale);
    case "date":
      return formatDate(value as number);
    case "time":
      return formatTime(Number(value), schema.unit);
    case "timestamp":
      return formatTimestamp(BigInt(value as Integer), schema.unit, schema.utc);
    case "union":
      return plainText(schema.branches[(value as UnionValue).branch]!.schema, (value as UnionValue).value);
    case "float32":
      return formatFloat(value as number, 4);
    case "array":
    case "map":
    case "struct":
      return jsonText(schema, value);
    default:
      return String(value);
  }
}

/** A value as JSON, with every digit. A union is its branch's value, and NaN and the infinities are strings. */
export function jsonText(schema: Schema, value: Datum): string {
  if (value === null || value === undefined) return "null";
  switch (schema.type) {
    case "struct": {
      const items = value as readonly Datum[];
      const members = schema.fields.flatMap((field, at) =>
        items[at] === undefined ? [] : [`${JSON.stringify(field.name)}:${jsonText(field.schema, items[at])}`],
      );
      return `{${members.join(",")}}`;
    }
    case "array":
      return `[${(value as readonly Datum[]).map((item) => jsonText(schema.element, item)).join(",")}]`;
    case "map": {
      const members = (value as readonly (readonly Datum[])[]).map(
        ([key, item]) => `${JSON.stringify(plainText(schema.key, key ?? "null"))}:${jsonText(schema.value, item)}`,
      );
      return `{${members.join(",")}}`;
    }
    case "union":
      return jsonText(schema.branches[(value as UnionValue).branch]!.schema, (value as UnionValue).value);
    case "string":
    case "bytes":
    case "date":
    case "time":
    case "timestamp":
      return JSON.stringify(plainText(schema, value));
    default:
      return typeof value === "number" && !Number.isFinite(value) ? `"${value}"` : plainText(schema, value);
  }
}
