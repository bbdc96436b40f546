// Casts between numbers, booleans and times. Kernels do the usual cases. Where one gives up, the cast is done again a value
// at a time, which finds the value at fault, or with TRY_CAST makes it null.
import { type DataType, type PrimitiveType, typeName } from "../../base/data-type.ts";
import { formatDecimal } from "../../base/decimal.ts";
import { floorDivide, integerRange } from "../../base/scalar.ts";
import { formatScalar } from "../../base/scalar-text.ts";
import { NANOS_PER_DAY } from "../../base/temporal.ts";
import { Arithmetic, Layout } from "../../columns/kernels/layout.ts";
import { layoutOf, MOST_LONG_DIGITS, type Vector } from "../../columns/vectors/vector.ts";
import type { Workspace } from "../../columns/vectors/workspace.ts";
import { GREATER, LESS } from "../../expr/filter.ts";
import { rangeOf, unitOf } from "../../expr/types.ts";
import { compareVectors } from "./logic.ts";
import { invalidValue, mapValues, type Operands } from "./operation.ts";

const ANY_LONG = integerRange(8, true);
const scaleOf = (type: DataType): number => (type.kind === "decimal" ? type.scale : 0);
const isTime = (type: DataType): boolean => type.kind === "date" || "unit" in type;

/** Halves go away from zero. */
export function roundDivide(dividend: bigint, divisor: bigint): bigint {
  const [quotient, rest] = [dividend / divisor, dividend % divisor];
  return 4n * rest * rest >= divisor * divisor ? quotient + (dividend < 0n === divisor < 0n ? 1n : -1n) : quotient;
}

export function roundAway(value: number): number {
  return Math.sign(value) * Math.round(Math.abs(value));
}

export function inRange(units: bigint, [least, most]: readonly [bigint, bigint]): bigint | undefined {
  return units >= least && units <= most ? units : undefined;
}

function resized(values: Vector, width: number, layout: Layout, space: Workspace): Vector {
  const wider = space.blank(layout, values.count, values.valid);
  space.heap.kernels.resizeIntegers(
    values.data,
    width,
    true,
    values.count,
    wider.data,
    width * (width === 1 ? 8 : 2),
    true,
  );
  return wider;
}

function asLongs(values: Vector, space: Workspace): Vector | undefined {
  if (values.layout !== Layout.Wide)
    return values.layout === Layout.Byte ? resized(values, 1, Layout.Long, space) : values;
  const longs = space.blank(Layout.Long, values.count, values.valid);
  return space.kernels.narrowWide(values.data, values.valid, values.count, longs.data) < 0 ? longs : undefined;
}

function scaled(how: Arithmetic, longs: Vector, by: bigint, space: Workspace): Vector | undefined {
  const { count, valid } = longs;
  if (by === 1n || by > ANY_LONG[1]) return by === 1n ? longs : undefined;
  const [factor, result] = [space.constant(Layout.Long, by, count), space.blank(Layout.Long, count, valid)];
  return space.kernels.calculateLongs(how, longs.data, factor.data, valid, count, ...ANY_LONG, result.data) < 0
    ? result
    : undefined;
}

/** The address of what the size of a wide decimal must be less than. */
export function limitOf(type: DataType, space: Workspace): number {
  return space.constant(Layout.Wide, rangeOf(type)[1] + 1n, 1).data;
}

/** Longs that count the type's units, in its own layout. */
function fitted(longs: Vector | undefined, to: DataType, space: Workspace): Vector | undefined {
  if (!longs) return undefined;
  const [least, most] = rangeOf(to);
  const bounds = [inRange(least, ANY_LONG) ?? ANY_LONG[0], inRange(most, ANY_LONG) ?? ANY_LONG[1]] as const;
  if (space.kernels.findOutside(longs.data, longs.valid, longs.count, ...bounds) >= 0) return undefined;
  return layoutOf(to) === Layout.Wide ? resized(longs, 8, Layout.Wide, space) : { ...longs, dictionary: undefined };
}

function exactOnKernels(values: Vector, from: DataType, to: DataType, space: Workspace): Vector | undefined {
  const [fromUnit, toUnit, { count, valid }] = [unitOf(from), unitOf(to), values];
  if (values.layout === Layout.Wide && to.kind === "decimal" && layoutOf(to) === Layout.Wide && fromUnit >= toUnit) {
    const [factor, result] = [
      space.constant(Layout.Wide, fromUnit / toUnit, count),
      space.blank(Layout.Wide, count, valid),
    ];
    return space.kernels.calculateWide(
      Arithmetic.Multiply,
      values.data,
      factor.data,
      valid,
      count,
      limitOf(to, space),
      result.data,
    ) < 0
      ? result
      : undefined;
  }
  const longs = asLongs(values, space);
  if (!longs || (to.kind === "time" && from.kind !== "time")) return undefined;
  if (fromUnit >= toUnit) return fitted(scaled(Arithmetic.Multiply, longs, fromUnit / toUnit, space), to, space);
  return fitted(
    scaled(isTime(to) ? Arithmetic.FloorDivide : Arithmetic.RoundDivide, longs, toUnit / fromUnit, space),
    to,
    space,
  );
}

function onKernels(values: Vector, from: DataType, to: DataType, space: Workspace): Vector | undefined {
  const { count, valid } = values;
  if (to.kind === "boolean")
    return space.booleans(
      compareVectors(LESS | GREATER, values, space.zeros(values.layout, count), space),
      count,
      valid,
    );
  if (from.kind === "float" && to.kind === "float") return from.bytes < to.bytes ? values : undefined;
  if (from.kind !== "float" && to.kind !== "float") return exactOnKernels(values, from, to, space);
  const scale = scaleOf(from) + scaleOf(to);
  if (scale < 0 || scale > MOST_LONG_DIGITS) return undefined;
  if (to.kind !== "float") {
    const longs = space.blank(Layout.Long, count, valid);
    const failed =
      space.kernels.doublesToLongs(values.data, valid, count, 10 ** scale, to.kind === "integer", longs.data) >= 0;
    return failed ? undefined : fitted(longs, to, space);
  }
  const [longs, doubles] = [asLongs(values, space), space.blank(Layout.Double, count, valid)];
  if (!longs) return undefined;
  space.kernels.longsToDoubles(longs.data, count, 10n ** BigInt(scale), doubles.data);
  if (to.bytes < 8) space.kernels.roundToFloats(doubles.data, count, 8, doubles.data);
  return doubles;
}

function converter(from: DataType, to: DataType): (value: never) => bigint | number | undefined {
  if (to.kind === "float") {
    return (value: bigint | number) => {
      const double = typeof value === "number" ? value : Number(formatDecimal(value, scaleOf(from)));
      const rounded = to.bytes < 8 ? Math.fround(double) : double;
      return Number.isFinite(rounded) || !Number.isFinite(double) ? rounded : undefined;
    };
  }
  const [range, fromUnit, toUnit] = [rangeOf(to), unitOf(from), unitOf(to)];
  if (from.kind === "float") {
    return (value: number) => {
      const units = value * 10 ** scaleOf(to);
      const whole = to.kind === "integer" && Math.abs(units % 1) === 0.5 ? 2 * Math.round(units / 2) : roundAway(units);
      return Number.isFinite(whole) ? inRange(BigInt(whole), range) : undefined;
    };
  }
  if (to.kind === "time")
    return (value: bigint) =>
      (value * fromUnit - floorDivide(value * fromUnit, NANOS_PER_DAY) * NANOS_PER_DAY) / toUnit;
  return (value: bigint) => inRange((isTime(to) ? floorDivide : roundDivide)(value * fromUnit, toUnit), range);
}

export function castNumbers(operands: Operands): Vector {
  const { call, args, space } = operands;
  const [from, to] = [call.args[0]!.type, call.type];
  const quick = onKernels(args[0], from, to, space);
  if (quick) return quick;
  const convert = converter(from, to);
  return mapValues(operands, (value: never) => {
    const result = convert(value);
    if (result !== undefined || call.detail) return result ?? null;
    throw invalidValue(`${formatScalar(value, from as PrimitiveType)} does not fit the type ${typeName(to)}`);
  });
}
