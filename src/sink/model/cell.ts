// Which values a column takes, for both targets. Each converter is made once for a schema and a column.
import {
  DOUBLE,
  encodeUtf8,
  FLOAT,
  floorDivide,
  formatFloat,
  NANOS_PER_DAY,
  NANOS_PER_UNIT,
  parseFraction,
  parseTime,
  parseTimestamp,
  parseUuid,
  readBigEndian,
  scalarOfText,
  scaleFraction,
  showValue,
} from "../../api/extension.ts";
import { plainText } from "./json-text.ts";
import { ValueError } from "./record.ts";
import { type Datum, type Integer, type Schema, toInteger, type UnionValue } from "./schema.ts";

/** An integer-like value as an `Integer`, a float, 0 or 1 for a boolean, text or bytes. */
export type Cell = number | bigint | string | Uint8Array;

interface Range {
  readonly least: bigint;
  readonly greatest: bigint;
}

export interface TemporalSlot extends Range {
  readonly kind: "time" | "instant";
  readonly nanosPerTick: bigint;
  /** What a plain integer counts. */
  readonly nanosPerInteger: bigint;
  /** Nanoseconds of a text, where that is not ISO 8601 in UTC. */
  readonly parse?: ((text: string) => bigint | undefined) | undefined;
}

/** What a column of a primitive type holds. An integer is a number with a scale of 0. */
export type Slot =
  | { readonly kind: "boolean" | "uuid" }
  | ({ readonly kind: "number"; readonly scale: number } & Range)
  | { readonly kind: "float"; readonly bytes: number }
  /** With `raw`, bytes need not be text. */
  | { readonly kind: "string"; readonly raw: boolean }
  | { readonly kind: "binary" }
  | TemporalSlot;

/** Gives `undefined` for a value that the column cannot hold. */
export type Convert = (value: NonNullable<Datum>) => Cell | undefined;

/** Longer than any number. It keeps a huge text from becoming a bigint. */
const NUMBER_CHARACTERS = 1100;
const MOST_NUMBER_BYTES = 33;
const never: Convert = () => undefined;
const same: Convert = (value) => value as Cell;
const isInteger = ({ type }: Schema): boolean => type.startsWith("int");
const isFloat = ({ type }: Schema): boolean => type.startsWith("float");

function inRange({ least, greatest }: Range): (value: Integer) => Integer | undefined {
  const [low, high] = [Number(least), Number(greatest)];
  return (value) => {
    if (typeof value === "number") return value >= low && value <= high ? value : undefined;
    return value >= least && value <= greatest ? toInteger(value) : undefined;
  };
}

/** Multiplies by `up / down`. What is left over is dropped if `floors`, and otherwise does not fit. */
function rescaling(up: bigint, down: bigint, range: Range, floors: boolean): Convert {
  const check = inRange(range);
  if (up === down) return check as Convert;
  const factor = up % down === 0n ? Number(up / down) : Number.NaN;
  return (value) => {
    const quick = typeof value === "number" ? value * factor : Number.NaN;
    if (Number.isSafeInteger(quick)) return check(quick);
    const scaled = BigInt(value as Integer) * up;
    return floors || scaled % down === 0n ? check(floorDivide(scaled, down)) : undefined;
  };
}

function toNumber(schema: Schema, slot: Slot & { kind: "number" }): Convert {
  const check = inRange(slot);
  const ofText = (text: string): Cell | undefined => {
    const fraction = text.length <= NUMBER_CHARACTERS ? parseFraction(text) : undefined;
    const units = fraction && scaleFraction(fraction, slot.scale);
    return units && units.numerator % units.denominator === 0n ? check(units.numerator / units.denominator) : undefined;
  };
  if (isFloat(schema)) {
    // Beyond this, the digits of a declared float are no longer those that were meant.
    const [bytes, certain] = schema.type === "float32" ? [4, 2 ** 24] : [8, schema.inferred ? Infinity : 2 ** 53];
    return (value) => {
      if (typeof value !== "number") return ofText(String(value));
      return Math.abs(value) < certain ? ofText(formatFloat(value, bytes)) : undefined;
    };
  }
  if (schema.type === "string") return (value) => ofText(value as string);
  if (schema.type === "boolean") return slot.scale === 0 ? (value) => check(Number(value)) : never;
  if (schema.type === "decimal" || isInteger(schema)) {
    const shift = slot.scale - (schema.type === "decimal" ? schema.scale : 0);
    return rescaling(10n ** BigInt(Math.max(shift, 0)), 10n ** BigInt(Math.max(-shift, 0)), slot, false);
  }
  // Debezium's connectors and Avro's `fixed` carry integers of more than 64 bits this way.
  if (schema.type === "bytes" && slot.scale === 0 && slot.greatest >= 2n ** 64n) {
    return (value) =>
      (value as Uint8Array).length > MOST_NUMBER_BYTES ? undefined : check(readBigEndian(value as Uint8Array));
  }
  return ["date", "time", "timestamp"].includes(schema.type) && slot.scale === 0 ? (check as Convert) : never;
}

function toFloat(schema: Schema, bytes: number): Convert {
  const ofText: Convert = (value) =>
    scalarOfText(plainText(schema, value), bytes === 4 ? FLOAT : DOUBLE) as number | undefined;
  if (schema.type === "string" || schema.type === "decimal") return ofText;
  if (!isFloat(schema) && !isInteger(schema)) return never;
  return (value) => {
    if (typeof value !== "number") return ofText(value);
    if (bytes === 8 || Object.is(Math.fround(value), value)) return value;
    if (schema.inferred || isInteger(schema)) return ofText(value);
    return Number(formatFloat(Math.fround(value), 4)) === value ? Math.fround(value) : undefined;
  };
}

/** A time is cut to its column's precision. */
function toTemporal(schema: Schema, slot: TemporalSlot): Convert {
  const from = (nanos: bigint): Convert => rescaling(nanos, slot.nanosPerTick, slot, true);
  const ofInteger = from(slot.nanosPerInteger);
  if (isInteger(schema)) return ofInteger;
  if (schema.type === "date" && slot.kind === "instant") return from(NANOS_PER_DAY);
  if ("unit" in schema && (schema.type === "time") === (slot.kind === "time")) return from(NANOS_PER_UNIT[schema.unit]);
  if (schema.type === "float64" && schema.inferred)
    return (value) => (Number.isSafeInteger(value) ? ofInteger(value) : undefined);
  if (schema.type !== "string") return never;
  const [ofNanos, parse = slot.kind === "time" ? parseTime : parseTimestamp] = [from(1n), slot.parse];
  return (value) => {
    const nanos = parse(value as string);
    return nanos === undefined ? undefined : ofNanos(nanos);
  };
}

export function converterOf(schema: Schema, slot: Slot): Convert {
  if (schema.type === "union") {
    const branches = schema.branches.map((branch) => converterOf(branch.schema, slot));
    return (union) => branches[(union as UnionValue).branch]!((union as UnionValue).value);
  }
  switch (slot.kind) {
    case "number":
      return toNumber(schema, slot);
    case "float":
      return toFloat(schema, slot.bytes);
    case "boolean":
      if (schema.type === "boolean") return Number;
      return (value) =>
        ({ true: 1, false: 0, 1: 1, 0: 0 })[/^(true|false|1|0)$/.exec(plainText(schema, value))?.[0] ?? ""];
    case "string":
      if (schema.type === "string" || (schema.type === "bytes" && slot.raw)) return same;
      return (value) => plainText(schema, value);
    case "binary":
      if (schema.type === "string") return (value) => encodeUtf8(value as string);
      return schema.type === "bytes" ? same : never;
    case "uuid":
      if (schema.type === "string") return (value) => parseUuid(value as string);
      return schema.type === "bytes"
        ? (value) => ((value as Uint8Array).length === 16 ? same(value) : undefined)
        : never;
    default:
      return toTemporal(schema, slot);
  }
}

/** A value that its column cannot hold, which makes its record bad. */
export class CellMisfit extends ValueError {
  readonly column: string;

  constructor(column: string, type: string, schema: Schema, value: Datum) {
    const text = value === null || value === undefined ? undefined : plainText(schema, value);
    const reason = `the column ${column} is of type ${type}, which cannot hold the record's ${text === undefined ? "null" : schema.type}`;
    super("invalid-input", reason, showValue(text ?? null));
    this.column = column;
  }
}
