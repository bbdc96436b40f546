// Iceberg's JsonToMapTransform: JSON whose keys vary too much for columns becomes maps of texts.
import { isObject, JsonNumber, type Properties, stringifyJson } from "../../api/extension.ts";
import { parseRecordJson } from "../decode/plain-json.ts";
import { badRecord } from "../model/record.ts";
import { type Datum, defineSchema, type Schema, toInteger } from "../model/schema.ts";
import { type CreateTransform, optional, setPart, structFrom, type Typed } from "./transform.ts";

const STRING = optional("string");
const TEXTS = defineSchema({ type: "map", key: defineSchema({ type: "string" }), value: STRING, optional: true });
const [BOOLEAN, INT, LONG, DOUBLE] = (["boolean", "int32", "int64", "float64"] as const).map(optional);
const HUGE = defineSchema({ type: "decimal", scale: 0, optional: true });
const arrayOf = (element: Schema): Schema => defineSchema({ type: "array", element, optional: true });

/** Each whole number has the narrowest of int, long and decimal, as Java's JSON and BSON parsers give it. */
export function scalarOf(json: unknown): Typed | undefined {
  if (typeof json === "string") return { schema: STRING, value: json };
  if (typeof json === "boolean") return { schema: BOOLEAN!, value: json };
  if (json instanceof JsonNumber && /^-?\d{1,76}$/.test(json.text)) {
    const whole = BigInt(json.text);
    return { schema: BigInt.asIntN(64, whole) === whole ? LONG! : HUGE, value: toInteger(whole) };
  }
  if (Number.isInteger(json)) return { schema: ((json as number) | 0) === json ? INT! : LONG!, value: json as number };
  return typeof json === "number" || json instanceof JsonNumber
    ? { schema: DOUBLE!, value: Number(String(json)) }
    : undefined;
}

/** `undefined` for what shows no type: a null, or an empty object or array. */
function schemaOf(json: unknown): Schema | undefined {
  if (!Array.isArray(json))
    return scalarOf(json)?.schema ?? (isObject(json) && Object.keys(json).length > 0 ? TEXTS : undefined);
  if (json.length === 0) return undefined;
  if (json.every(isObject)) return arrayOf(TEXTS);
  const isNested = json.every(Array.isArray);
  const [only, ...others] = new Set(
    json.map((item) => (isNested ? schemaOf(item) : (scalarOf(item)?.schema ?? STRING))),
  );
  if (others.length > 0) return arrayOf(isNested ? arrayOf(STRING) : STRING);
  return only && arrayOf(only);
}

function datumOf(schema: Schema, json: unknown): Datum {
  if (schema.type === "array") return (json as unknown[]).map((item) => datumOf(schema.element, item));
  if (schema.type === "map")
    return Object.entries(json as Properties).map(([key, item]) => [key, datumOf(STRING, item)]);
  return schema === STRING && typeof json !== "string" ? stringifyJson(json) : scalarOf(json)!.value;
}

export const jsonToMap: CreateTransform = (config) => {
  const isOneMap = config.boolean("json.root", false);
  return (record) => {
    if (record.value === null) return true;
    const json = record.valueSchema.type === "string" && parseRecordJson(record.value as string);
    if (!isObject(json)) throw badRecord("JsonToMapTransform needs a JSON object as text, as StringConverter gives it");
    const members = Object.entries(isOneMap ? { payload: json } : json).flatMap(([name, item]): [string, Typed][] => {
      const schema = isOneMap ? TEXTS : schemaOf(item);
      return schema ? [[name, { schema, value: datumOf(schema, item) }]] : [];
    });
    const { schema, value } = structFrom(members);
    setPart(record, "value", schema, value);
    return true;
  };
};
