// How parsed JSON becomes the values of a declared schema, for Connect's own schemas and for JSON Schema.
import { isObject, JsonNumber, own, platform, stringifyJson } from "../../api/extension.ts";
import { converterOf } from "../model/cell.ts";
import { badValue } from "../model/record.ts";
import { type Datum, defineSchema, optionalOf, type Shape, toInteger } from "../model/schema.ts";
import type { Mapping } from "./decoder.ts";
import { checkScale, unscaledOf } from "./logical-types.ts";

export type JsonMapping = Mapping<unknown>;

const BASE64 = /^[A-Za-z0-9+/]*={0,2}$/;
const TEXT = defineSchema({ type: "string" });
const HUGE = 10n ** 76n;
const isNumber = (json: unknown): boolean => typeof json === "number" || json instanceof JsonNumber;

/** `read` gives `undefined` for JSON that is not of the type. */
export function jsonMapping(shape: Shape, read: (json: NonNullable<unknown>) => Datum): JsonMapping {
  return {
    schema: defineSchema(shape),
    read(json) {
      if (json === null || json === undefined) return json;
      const value = read(json);
      if (value === undefined) throw badValue(`a value is not the ${shape.type} that its schema has`, json);
      return value;
    },
  };
}

export const optionalMapping = ({ schema, read }: JsonMapping): JsonMapping => ({ schema: optionalOf(schema), read });

function bytesOf(json: unknown): Uint8Array | undefined {
  return typeof json === "string" && BASE64.test(json) ? platform.decodeBase64(json) : undefined;
}

function integerMapping(type: "int8" | "int16" | "int32" | "int64"): JsonMapping {
  const half = 2n ** BigInt(Number(type.slice(3)) - 1);
  const [ofText, limit] = [
    converterOf(TEXT, { kind: "number", scale: 0, least: -half, greatest: half - 1n }),
    Number(half),
  ];
  return jsonMapping({ type }, (json) => {
    if (Number.isInteger(json) && Math.abs(json as number) < limit) return json as number;
    return isNumber(json) ? ofText(String(json)) : undefined;
  });
}

/** Java writes NaN and the infinities as strings. */
function floatMapping(type: "float32" | "float64"): JsonMapping {
  const round = type === "float32" ? Math.fround : Number;
  return jsonMapping({ type }, (json) =>
    isNumber(json) || /^(NaN|-?Infinity)$/.test(String(json)) ? round(Number(String(json))) : undefined,
  );
}

export const PRIMITIVES = new Map<unknown, JsonMapping>([
  ...(["int8", "int16", "int32", "int64"] as const).map((type) => [type, integerMapping(type)] as const),
  ["float", floatMapping("float32")],
  ["float32", floatMapping("float32")],
  ["double", floatMapping("float64")],
  ["float64", floatMapping("float64")],
  ["boolean", jsonMapping({ type: "boolean" }, (json) => (typeof json === "boolean" ? json : undefined))],
  ["string", jsonMapping({ type: "string" }, (json) => (typeof json === "string" ? json : undefined))],
  ["bytes", jsonMapping({ type: "bytes" }, bytesOf)],
]);

export const ANY_JSON = optionalMapping(jsonMapping({ type: "json" }, stringifyJson));

/** Connect writes a decimal as base64 or as a number. */
export function decimalMapping(given: unknown): JsonMapping {
  const scale = checkScale(Number(given ?? 0));
  const ofText = converterOf(TEXT, { kind: "number", scale, least: -HUGE, greatest: HUGE });
  return jsonMapping({ type: "decimal", scale }, (json) => {
    if (isNumber(json)) return ofText(String(json));
    const bytes = bytesOf(json);
    return bytes && toInteger(BigInt(unscaledOf(bytes)));
  });
}

export function arrayMapping(element: JsonMapping): JsonMapping {
  return jsonMapping({ type: "array", element: element.schema }, (json) =>
    Array.isArray(json) ? json.map((item) => element.read(item)) : undefined,
  );
}

/** From an object, from `[key, value]` pairs or from `{key, value}` objects. */
export function mapMapping(key: JsonMapping, value: JsonMapping): JsonMapping {
  return jsonMapping({ type: "map", key: key.schema, value: value.schema }, (json) => {
    const entries: unknown[] | undefined = isObject(json)
      ? Object.entries(json)
      : Array.isArray(json)
        ? json
        : undefined;
    return entries?.map((entry) => {
      const [name, item] = Array.isArray(entry) ? entry : [own(entry, "key"), own(entry, "value")];
      return [key.read(name), value.read(item)];
    });
  });
}

/**
 * The schema's default stands for a field that is left out. A null takes it only where the schema allows no null, or
 * with `replacesNull`: a database's NULL must not turn into its column's default.
 */
export function withDefault(mapping: JsonMapping, fallback: unknown, replacesNull = false): JsonMapping {
  if (fallback === undefined || fallback === null) return mapping;
  const { schema, read } = mapping;
  const keepsNull = schema.optional && !replacesNull;
  return { schema, read: (json) => read(json === undefined || (json === null && !keepsNull) ? fallback : json) };
}

export function structMapping(members: readonly (readonly [string, JsonMapping])[]): JsonMapping {
  const fields = members.map(([name, { schema }]) => ({ name, schema }));
  return jsonMapping({ type: "struct", fields }, (json) =>
    isObject(json) ? members.map(([name, member]) => member.read(own(json, name))) : undefined,
  );
}
