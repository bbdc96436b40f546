// Literals, casts, and bringing several values to one type.
import { decodeUtf8, encodeUtf8, parseHex } from "../base/bytes.ts";
import * as types from "../base/data-type.ts";
import {
  type DataType,
  isInterval,
  isNested,
  isVariant,
  LONG,
  type NestedType,
  STRING,
  typeName,
} from "../base/data-type.ts";
import { listOf } from "../base/field.ts";
import { parseFloatOf } from "../base/float.ts";
import { parseTime, parseTimestamp } from "../base/temporal.ts";
import { bindLiteral } from "./bind-literal.ts";
import {
  BindError,
  type Constant,
  call,
  constant,
  type Expr,
  isNull,
  type Lambda,
  macro,
  not,
  parameter,
  relabel,
  text,
  when,
} from "./expression.ts";
import { parseInterval } from "./interval.ts";
import type { Literal } from "./sql.ts";
import {
  commonType,
  decimal,
  isBytes,
  isExact,
  isInstant,
  isNumber,
  isSameType,
  MOST_DIGITS,
  rangeOf,
  unitOf,
} from "./types.ts";

const ZONED = /\d:\d\d[\d:.]*\s*[^\d:.\s]/;

function fits(value: bigint, type: DataType): boolean {
  const [least, most] = rangeOf(type);
  return value >= least && value <= most;
}

function numberConstant(digits: string): Constant {
  const [, whole, fraction] = /^[+-]?(\d*)(?:\.(\d*))?$/.exec(digits) ?? [];
  const precision = whole === undefined ? Infinity : whole.length + (fraction?.length ?? 0);
  if (precision > MOST_DIGITS) return constant(types.DOUBLE, parseFloatOf(digits, 8)!);
  const value = BigInt(digits.replace(".", ""));
  if (fraction !== undefined) return constant(decimal(precision, fraction.length), value);
  return constant([types.INT, LONG].find((type) => fits(value, type)) ?? decimal(MOST_DIGITS, 0), value);
}

function timeConstant({ type: written, text: given, isZoned }: Literal): Constant {
  const nanos = (written === "time" ? parseTime(given) : parseTimestamp(given))!;
  const unit = nanos % 1000n === 0n ? "us" : "ns";
  const type: DataType =
    written === "date"
      ? types.DATE
      : written === "time"
        ? { kind: "time", unit }
        : { kind: "timestamp", unit, utc: isZoned || ZONED.test(given) };
  if (!fits(nanos / unitOf(type), type)) throw new BindError(`this is beyond the range of a ${typeName(type)}`);
  return constant(type, nanos / unitOf(type));
}

export function literalConstant(literal: Literal): Constant {
  const { type, text: given } = literal;
  if (type === "null") return constant(types.NULL, null);
  if (type === "boolean") return constant(types.BOOLEAN, BigInt(given.toUpperCase() === "TRUE"));
  if (type === "bytes") return { ...constant(types.BINARY, parseHex(given)!), literal };
  if (type === "string") return { ...constant(STRING, encodeUtf8(given)), literal };
  return { ...(type === "number" ? numberConstant(given) : timeConstant(literal)), literal };
}

export function textOf(expr: Expr): string | undefined {
  return expr.kind === "constant" && expr.type.kind === "string" && expr.value !== null
    ? decodeUtf8(expr.value as Uint8Array)
    : undefined;
}

export function fieldOf(struct: Expr, at: number): Expr {
  if (struct.kind === "call" && struct.op === "pack") return struct.args[at]!;
  return call("field", (struct.type as NestedType).children[at]!.type, [struct], at);
}

/** It is null where `source` is. */
export function packUnlessNull(source: Expr, type: DataType, fields: readonly Expr[]): Expr {
  const packed = call("pack", type, fields);
  return source.kind === "constant" && source.value !== null ? packed : when(not(isNull(source)), packed);
}

/** A list of what `change` makes of each item. A map counts as a list of its entries. */
export function mapItems(list: Expr, change: (item: Expr) => Expr): Expr {
  const { kind, children } = list.type as NestedType;
  const body = change(parameter(kind === "map" ? { kind: "struct", children } : children[0]!.type));
  return call("mapItems", listOf(body.type), [list], { name: "list_transform", body } satisfies Lambda);
}

function castStruct(value: Expr, to: NestedType, isTry: boolean): Expr {
  const names = (value.type as NestedType).children.map(({ name }) => name);
  const isByName = to.children.every(({ name }) => names.includes(name));
  return macro("cast", [value], (struct) =>
    packUnlessNull(
      struct,
      to,
      to.children.map(({ name, type }, at) => cast(fieldOf(struct, isByName ? names.indexOf(name) : at), type, isTry)),
    ),
  );
}

function castNested(value: Expr, to: NestedType, isTry: boolean): Expr | undefined {
  const from = value.type as NestedType;
  if (
    from.kind !== to.kind ||
    from.children.length !== to.children.length ||
    to.variant ||
    isInterval(to) ||
    isInterval(from)
  )
    return undefined;
  if (to.kind === "struct") return castStruct(value, to, isTry);
  const itemType = to.kind === "map" ? ({ kind: "struct", children: to.children } as const) : to.children[0]!.type;
  return relabel(
    mapItems(value, (item) => cast(item, itemType, isTry)),
    to,
  );
}

function toInterval(value: Expr, isTry: boolean): Expr {
  const known = parseInterval(textOf(value) ?? "");
  if (known)
    return call(
      "pack",
      types.INTERVAL,
      known.map((part) => constant(LONG, part)),
    );
  return macro("interval", [value], (given) => {
    const parts = [0, 1, 2].map((part) => call("intervalPart", LONG, [given], { part, isTry }));
    return packUnlessNull(parts[0]!, types.INTERVAL, parts);
  });
}

function toText(value: Expr): Expr {
  if (isInterval(value.type))
    return macro("text", [value], (given) =>
      call(
        "formatInterval",
        STRING,
        [0, 1, 2].map((at) => fieldOf(given, at)),
      ),
    );
  if (!isNested(value.type)) return call("format", STRING, [value]);
  const json = call("toJson", STRING, [withoutIntervals(value)]);
  return isVariant(value.type) ? call("jsonPath", STRING, [json, text("$")], "text") : json;
}

function intervalsAsText(type: DataType): DataType {
  if (isInterval(type)) return STRING;
  return isNested(type) && !type.variant
    ? { ...type, children: type.children.map((child) => ({ ...child, type: intervalsAsText(child.type) })) }
    : type;
}

/** No table or file has intervals, so they leave a query as text. */
export function withoutIntervals(value: Expr): Expr {
  return cast(value, intervalsAsText(value.type));
}

function convert(value: Expr, to: DataType, isTry: boolean): Expr | undefined {
  const from = value.type;
  if (to.kind === "string") return toText(value);
  if (isVariant(from)) return isNested(to) ? undefined : cast(toText(value), to, isTry);
  if (from.kind === "string")
    return isInterval(to)
      ? toInterval(value, isTry)
      : isNested(to) || to.kind === "null"
        ? undefined
        : call("parse", to, [value], isTry);
  if (isNested(from) || isNested(to)) return isNested(from) && isNested(to) ? castNested(value, to, isTry) : undefined;
  if (isBytes(from) && (to.kind === "binary" || (isBytes(to) && types.widthOf(from) === types.widthOf(to))))
    return relabel(value, to);
  const areNumbers = [from, to].every((type) => isNumber(type) || type.kind === "boolean");
  const areTimes = isInstant(to)
    ? isInstant(from)
    : to.kind === "time" && (from.kind === "time" || from.kind === "timestamp");
  return areNumbers || areTimes ? call("cast", to, [value], isTry) : undefined;
}

/** With `isTry`, a value that cannot be cast becomes null. */
export function cast(value: Expr, to: DataType, isTry = false): Expr {
  if (isSameType(value.type, to)) return value;
  if (value.type.kind === "null") return constant(to, null);
  // Through its own digits, a literal is rounded to a float only once.
  const literal = value.kind === "constant" && !isNested(to) && value.literal;
  const bound =
    literal && (to.kind === "float" || isExact(to) || literal.isPassed) ? bindLiteral(literal, to) : undefined;
  const isSound =
    typeof bound?.value === "bigint" ? fits(bound.value, to) : bound?.value !== Infinity && bound?.value !== -Infinity;
  if (bound?.exact && isSound && to.kind !== "fixed") return constant(to, bound.value!);
  const converted = convert(value, to, isTry);
  if (!converted) throw new BindError(`a ${typeName(value.type)} cannot be cast to ${typeName(to)}`);
  return converted;
}

export function isTextLiteral(expr: Expr): boolean {
  return expr.kind === "constant" && expr.literal?.type === "string";
}

/** A whole number that is written out takes the type of the other integers if it fits, and a string takes any. */
export function typeOfAll(values: readonly Expr[]): DataType {
  const isWhole = (value: Expr): value is Constant =>
    value.kind === "constant" && Boolean(value.literal) && value.type.kind === "integer";
  let common: DataType = types.NULL;
  for (const value of [...values.filter((one) => !isWhole(one) && !isTextLiteral(one)), ...values.filter(isWhole)]) {
    if (
      isWhole(value) &&
      common.kind === "integer" &&
      fits(value.value as bigint, common) &&
      values.some((one) => !isWhole(one) && one.type.kind === "integer")
    )
      continue;
    const both = commonType(common, value.type);
    if (!both)
      throw new BindError(`${typeName(common)} and ${typeName(value.type)} do not go together; cast one of them`);
    common = both;
  }
  return common.kind === "null" && values.some(isTextLiteral) ? STRING : common;
}

export function unify(values: readonly Expr[]): Expr[] {
  const type = typeOfAll(values);
  return values.map((value) => cast(value, type));
}

/** Casts only what is null, a string that is written out, or of a kind that `accepts`. */
export function coerce(
  value: Expr,
  to: DataType,
  accepts: (type: DataType) => boolean = ({ kind }) => kind === to.kind,
): Expr {
  if (value.type.kind === "null" || isTextLiteral(value) || accepts(value.type)) return cast(value, to);
  throw new BindError(`expected a ${typeName(to)}, but this is a ${typeName(value.type)}`);
}

export const toCondition = (value: Expr): Expr => coerce(value, types.BOOLEAN);
