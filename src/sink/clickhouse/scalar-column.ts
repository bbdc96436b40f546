// How ClickHouse's types of one value are held in RowBinary.

import {
  encodeUtf8,
  floorDivide,
  integerRange,
  NANOS_PER_DAY,
  parseTimestamp,
  TimeZone,
  toEpochDay,
} from "../../api/extension.ts";
import { type Cell, type Convert, converterOf, type Slot } from "../model/cell.ts";
import type { DatePattern } from "../model/date-pattern.ts";
import type { Integer, Schema } from "../model/schema.ts";
import { type ColumnType, unquote } from "./column-type.ts";
import type { RowBuffer } from "./row-buffer.ts";

export interface ScalarColumn {
  convert(schema: Schema): Convert;
  put(out: RowBuffer, cell: Cell): void;
  readonly zero: Cell;
}

/** How a column reads times from text. */
export interface TextRules {
  readonly serverZone: string;
  readonly pattern: DatePattern | undefined;
}

const SECOND = 10n ** 9n;
/** Beyond these, ClickHouse stores a value and then shows another. */
const [FIRST_DAY, END_DAY] = [BigInt(toEpochDay(1900, 1, 1)), BigInt(toEpochDay(2300, 1, 1))];
const HAS_ZONE = /:\d\d(\.\d+)? ?(Z|UTC|[+-]\d\d)/i;
const TEXT: Slot = { kind: "string", raw: true };

function integers(slot: Slot, width: number): ScalarColumn {
  return {
    convert: (schema) => converterOf(schema, slot),
    put: (out, cell) => out.integer(cell as Integer, width),
    zero: 0,
  };
}

/** Reads a text without a zone as the clock showed it in `zone`, as ClickHouse does. */
function instantParser(zone: string, pattern: DatePattern | undefined): (text: string) => bigint | undefined {
  const rules = TimeZone.unlessUtc(zone);
  return (given) => {
    const text = pattern?.toIso(given) ?? given;
    if (!pattern && /^\d{9,10}$/.test(text)) return BigInt(text) * SECOND;
    const nanos = parseTimestamp(text);
    if (nanos === undefined || !rules || HAS_ZONE.test(text)) return nanos;
    return nanos - BigInt(rules.offsetOfLocal(Number(floorDivide(nanos, SECOND)))) * SECOND;
  };
}

function temporalColumn({ name, args }: ColumnType, { serverZone, pattern }: TextRules): ScalarColumn {
  const hasPrecision = name.endsWith("64");
  const tick = /^Date(32)?$/.test(name) ? NANOS_PER_DAY : SECOND / 10n ** BigInt(hasPrecision ? args[0]! : 0);
  const zone = tick === NANOS_PER_DAY ? "UTC" : unquote(args[Number(hasPrecision)] ?? serverZone);
  const ticks = (days: bigint): bigint => floorDivide(days * NANOS_PER_DAY, tick);
  const width = name === "Date" ? 2 : hasPrecision ? 8 : 4;
  const common = { nanosPerTick: tick, nanosPerInteger: tick };
  if (name.startsWith("Time"))
    return integers({ kind: "time", ...common, least: -ticks(41n), greatest: ticks(41n) }, width);
  const [least, last] =
    name === "Date" || name === "DateTime" ? integerRange(width, false) : [ticks(FIRST_DAY), ticks(END_DAY) - 1n];
  const greatest = last < 2n ** 63n ? last : 2n ** 63n - 1n;
  return integers({ kind: "instant", ...common, least, greatest, parse: instantParser(zone, pattern) }, width);
}

/** For types whose values are text of a certain form. */
function fromText(
  parse: (text: string | Uint8Array) => Cell | undefined,
  put: ScalarColumn["put"],
  zero: Cell,
): ScalarColumn {
  const convert = (schema: Schema): Convert => {
    const text = converterOf(schema, TEXT);
    return (value) => parse(text(value) as string | Uint8Array);
  };
  return { convert, put, zero };
}

function parseIPv4(text: unknown): number | undefined {
  const parts = /^\d{1,3}(\.\d{1,3}){3}$/.test(String(text)) ? String(text).split(".").map(Number) : [256];
  return parts.every((part) => part < 256) ? parts.reduce((sum, part) => sum * 256 + part) : undefined;
}

function parseIPv6(text: string | Uint8Array): Uint8Array | undefined {
  if (typeof text !== "string") return text.length === 16 ? text : undefined;
  const url = `http://[${parseIPv4(text) === undefined ? text : `::ffff:${text}`}]`;
  if (/[^\da-f:.]/i.test(text) || !URL.canParse(url)) return undefined;
  const [head, tail = []] = new URL(url).hostname
    .slice(1, -1)
    .split("::")
    .map((half) => half.split(":").filter(Boolean)) as [string[], string[]?];
  const groups = [...head, ...Array(8 - head.length - tail.length).fill("0"), ...tail].map((group) =>
    Number.parseInt(group, 16),
  );
  return Uint8Array.from(groups.flatMap((group) => [group >> 8, group]));
}

function enumColumn({ name, args }: ColumnType): ScalarColumn {
  const byName = new Map(
    args.map((arg) => [unquote(arg.replace(/\s*=\s*-?\d+$/, "")), Number(/-?\d+$/.exec(arg)![0])]),
  );
  const numbers = [...byName.values()];
  const column = fromText(
    (text) => byName.get(text as string),
    (out, cell) => out.integer(cell as number, name === "Enum8" ? 1 : 2),
    Math.min(...numbers),
  );
  const byNumber: Convert = (value) => numbers.find((number) => number === value);
  return { ...column, convert: (schema) => (schema.type.startsWith("int") ? byNumber : column.convert(schema)) };
}

/** `undefined` for a type that is no integer, decimal or float. */
export function numberSlotOf({ name, args }: ColumnType): (Slot & { readonly bytes: number }) | undefined {
  const [, unsigned, kind, bits] = /^(U?)(Int|Float)(\d+)$/.exec(name) ?? [];
  if (kind === "Float") return { kind: "float", bytes: Number(bits) / 8 };
  if (kind) {
    const [least, greatest] = integerRange(Number(bits) / 8, !unsigned);
    return { kind: "number", scale: 0, least, greatest, bytes: Number(bits) / 8 };
  }
  if (name !== "Decimal") return undefined;
  const [precision, scale = 0] = args.map(Number) as [number, number?];
  const greatest = 10n ** BigInt(precision) - 1n;
  const bytes = precision > 38 ? 32 : precision > 18 ? 16 : precision > 9 ? 8 : 4;
  return { kind: "number", scale, least: -greatest, greatest, bytes };
}

export function scalarColumnOf(type: ColumnType, rules: TextRules): ScalarColumn | undefined {
  const { name, args } = type;
  const number = numberSlotOf(type);
  if (number?.kind === "number") return integers(number, number.bytes);
  if (number) {
    const put: ScalarColumn["put"] = (out, cell) => out.float(cell as number, number.bytes);
    return { convert: (schema) => converterOf(schema, number), put, zero: 0 };
  }
  if (/^(Date(32)?|(Date)?Time(64)?)$/.test(name)) return temporalColumn(type, rules);
  switch (name) {
    case "Bool":
      return integers({ kind: "boolean" }, 1);
    case "String":
      return {
        convert: (schema) => converterOf(schema, TEXT),
        put: (out, cell) => out.string(cell as string),
        zero: "",
      };
    case "JSON":
      return fromText(
        (text) => (typeof text === "string" && /^\s*\{/.test(text) ? text : undefined),
        (out, cell) => out.string(cell as string),
        "{}",
      );
    case "FixedString": {
      const fitted = (text: string | Uint8Array): Cell | undefined =>
        [typeof text === "string" ? encodeUtf8(text) : text].find(({ length }) => length <= Number(args[0]));
      return fromText(fitted, (out, cell) => out.raw(cell as Uint8Array, Number(args[0])), new Uint8Array());
    }
    case "UUID": {
      // Two little-endian halves.
      const put: ScalarColumn["put"] = (out, cell) =>
        out.raw((cell as Uint8Array).map((_, at, bytes) => bytes[at ^ 7]!));
      return { convert: (schema) => converterOf(schema, { kind: "uuid" }), put, zero: new Uint8Array(16) };
    }
    case "IPv4":
      return fromText(
        (text) =>
          parseIPv4(text) ?? (/^\d{1,10}$/.test(text as string) && Number(text) < 2 ** 32 ? Number(text) : undefined),
        (out, cell) => out.integer(cell as number, 4),
        0,
      );
    case "IPv6":
      return fromText(parseIPv6, (out, cell) => out.raw(cell as Uint8Array), new Uint8Array(16));
    case "Enum8":
    case "Enum16":
      return enumColumn(type);
    default:
      return undefined;
  }
}
