import { formatDecimal, readBigEndian } from "../../api/extension.ts";
import { badRecord } from "../model/record.ts";
import { type Datum, defineSchema, type Integer, type Schema, type Shape, toInteger } from "../model/schema.ts";
import type { Mapping } from "./decoder.ts";

export const CONNECT_DECIMAL = "org.apache.kafka.connect.data.Decimal";
/** The name of a string that spells a decimal whose scale varies from value to value. */
export const DECIMAL_TEXT = "io.debezium.data.VariableScaleDecimal";
/** The name of a string that spells a UUID, as Iceberg's connector knows it. */
export const UUID_TEXT = "uuid";
const ZONED_TEXT = "io.debezium.time.ZonedTimestamp";
const MOST_DECIMAL_BYTES = 512;
const MOST_SCALE = 1000;

const INTEGER_TYPES = new Map<string, Shape>([
  ["org.apache.kafka.connect.data.Date", { type: "date" }],
  ["org.apache.kafka.connect.data.Time", { type: "time", unit: "ms" }],
  ["org.apache.kafka.connect.data.Timestamp", { type: "timestamp", unit: "ms", utc: true }],
  ["io.debezium.time.Date", { type: "date" }],
  ["io.debezium.time.Time", { type: "time", unit: "ms" }],
  ["io.debezium.time.MicroTime", { type: "time", unit: "us" }],
  ["io.debezium.time.NanoTime", { type: "time", unit: "ns" }],
  ["io.debezium.time.Timestamp", { type: "timestamp", unit: "ms", utc: false }],
  ["io.debezium.time.MicroTimestamp", { type: "timestamp", unit: "us", utc: false }],
  ["io.debezium.time.NanoTimestamp", { type: "timestamp", unit: "ns", utc: false }],
]);

/** Strings that stand for another type, which is the one that a new column gets. */
const TEXT_TYPES = new Map<string | undefined, Shape>([
  [DECIMAL_TEXT, { type: "decimal", scale: 18 }],
  [ZONED_TEXT, { type: "timestamp", unit: "us", utc: true }],
  ["io.debezium.time.IsoTimestamp", { type: "timestamp", unit: "us", utc: false }],
]);

export function meaningOf(schema: Schema): Schema {
  const shape = schema.type === "string" && TEXT_TYPES.get(schema.name);
  return shape ? defineSchema({ ...shape, optional: schema.optional }) : schema;
}

export function unscaledOf(bytes: Uint8Array): Integer {
  if (bytes.length > MOST_DECIMAL_BYTES) throw badRecord(`a decimal has ${bytes.length} bytes`);
  if (bytes.length > 6) return toInteger(readBigEndian(bytes));
  let value = (bytes[0]! << 24) >> 24;
  for (let at = 1; at < bytes.length; at++) value = value * 256 + bytes[at]!;
  return value;
}

export function checkScale(scale: unknown): number {
  if (Number.isInteger(scale) && Math.abs(scale as number) <= MOST_SCALE) return scale as number;
  throw badRecord(`a decimal has the scale ${String(scale)}`);
}

export function decimalText(unscaled: Uint8Array, scale: unknown): string {
  return formatDecimal(unscaledOf(unscaled), checkScale(scale));
}

export function mapValues<Source>(
  base: Mapping<Source>,
  schema: Schema,
  map: (value: never) => Datum,
): Mapping<Source> {
  return {
    schema,
    read(source) {
      const value = base.read(source);
      return value === null || value === undefined ? value : map(value as never);
    },
  };
}

/** Gives a type the meaning that Connect or Debezium has for its name. */
export function withConnectName<Source>(base: Mapping<Source>, name: unknown, scale: unknown): Mapping<Source> {
  const { schema } = base;
  const { optional } = schema;
  if (typeof name !== "string") return base;
  const shape = schema.type.startsWith("int") && INTEGER_TYPES.get(name);
  if (shape) return { schema: defineSchema({ ...shape, optional }), read: base.read };
  if (name === CONNECT_DECIMAL && schema.type === "bytes")
    return mapValues(
      base,
      defineSchema({ type: "decimal", scale: checkScale(Number(scale ?? 0)), optional }),
      unscaledOf,
    );
  if (
    name === DECIMAL_TEXT &&
    schema.type === "struct" &&
    schema.fields.map((field) => field.name).join() === "scale,value"
  ) {
    const text = defineSchema({ type: "string", name, optional });
    return mapValues(base, text, ([places, bytes]: [number, Uint8Array]) => decimalText(bytes, places));
  }
  return { schema: defineSchema({ ...schema, name }), read: base.read };
}
