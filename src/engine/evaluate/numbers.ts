import { type PrimitiveType, typeName } from "../../base/data-type.ts";
import type { LakeError } from "../../base/lake-error.ts";
import { floorDivide, type Scalar } from "../../base/scalar.ts";
import { formatScalar } from "../../base/scalar-text.ts";
import { Arithmetic, Layout } from "../../columns/kernels/layout.ts";
import { layoutOf, type Vector } from "../../columns/vectors/vector.ts";
import type { Workspace } from "../../columns/vectors/workspace.ts";
import type { Call, NumberOp } from "../../expr/expression.ts";
import { rangeOf } from "../../expr/types.ts";
import { castNumbers, inRange, limitOf, roundAway, roundDivide } from "./cast-numbers.ts";
import { invalidValue, mapValues, type Operands, type Operation, strict } from "./operation.ts";

/** By `Arithmetic`. */
export const SYMBOLS = ["+", "-", "*", "/", "%", "/", "/"];
const EXACTLY: readonly ((left: bigint, right: bigint) => bigint)[] = [
  (a, b) => a + b,
  (a, b) => a - b,
  (a, b) => a * b,
  (a, b) => a / b,
  (a, b) => a % b,
  floorDivide,
  roundDivide,
];

function toPlaces(round: (value: number) => number): (value: number, places: number) => number {
  return (value, places) => {
    const unit = 10 ** Math.abs(places || 0);
    const rounded = places < 0 ? round(value / unit) * unit : round(value * unit) / unit;
    return Number.isFinite(rounded) ? rounded : places < 0 && Number.isFinite(value) ? 0 : value;
  };
}

const OWN_MATH: Readonly<Record<string, (left: number, right: number) => number>> = {
  round: toPlaces(roundAway),
  trunc: toPlaces(Math.trunc),
  ln: Math.log,
  // JavaScript alone makes NaN of 1 to the power of NaN, and of ±1 to an infinite power.
  pow: (base, exponent) => (base === 1 || (base === -1 && Math.abs(exponent) === Infinity) ? 1 : base ** exponent),
};

function doublesOf({ data, count }: Vector, space: Workspace): Float64Array {
  return new Float64Array(space.heap.bytes.buffer, data, count);
}

function mapDoubles({ args, count, valid, space }: Operands, compute: (left: number, right: number) => number): Vector {
  const result = space.blank(Layout.Double, count, valid);
  const [to, left, right] = [result, ...args].map((vector) => doublesOf(vector, space));
  for (let at = 0; at < count; at++) to![at] = compute(left?.[at] ?? 0, right?.[at] ?? 0);
  return result;
}

function fault({ args, type, detail }: Call, left: Scalar, right: Scalar): LakeError {
  const how = detail as Arithmetic;
  const [a, b] = [left, right].map((value, at) => formatScalar(value, args[at]!.type as PrimitiveType));
  const reason =
    how >= Arithmetic.Divide && right === 0n ? "is a division by zero" : `overflows the type ${typeName(type)}`;
  return invalidValue(`${a} ${SYMBOLS[how]} ${b} ${reason}`);
}

function calculate(operands: Operands): Vector {
  const { call, args, count, valid, space } = operands;
  const [{ type }, how, [left, right], { kernels }] = [call, call.detail as Arithmetic, args, space];
  if (type.kind === "float" && how === Arithmetic.Remainder) return mapDoubles(operands, (a, b) => a % b);
  const result = space.blank(layoutOf(type), count, valid);
  if (type.kind === "float") {
    kernels.calculateDoubles(how, left.data, right.data, count, result.data);
    if (type.bytes < 8) kernels.roundToFloats(result.data, count, 8, result.data);
    return result;
  }
  const range = rangeOf(type);
  if (result.layout === Layout.Wide && (how >= Arithmetic.Divide || type.kind !== "decimal")) {
    return mapValues(operands, (a: bigint, b: bigint) => {
      const exact = how >= Arithmetic.Divide && b === 0n ? undefined : inRange(EXACTLY[how]!(a, b), range);
      if (exact === undefined) throw fault(call, a, b);
      return exact;
    });
  }
  const failed =
    result.layout === Layout.Wide
      ? kernels.calculateWide(how, left.data, right.data, valid, count, limitOf(type, space), result.data)
      : kernels.calculateLongs(how, left.data, right.data, valid, count, ...range, result.data);
  if (failed >= 0) throw fault(call, space.read(left, failed), space.read(right, failed));
  return result;
}

function calendar(kernel: "daysToMonths" | "monthsToDays"): Operation {
  return strict(({ args: [{ data }], count, valid, space }) => {
    const result = space.blank(Layout.Long, count, valid);
    space.kernels[kernel](data, count, result.data);
    return result;
  });
}

export const NUMBERS: Record<NumberOp, Operation> = {
  arithmetic: strict(calculate),
  cast: strict(castNumbers),
  relabel: (call, frame, evaluate) => evaluate(call.args[0]!, frame),
  math: strict((operands) =>
    mapDoubles(operands, OWN_MATH[operands.call.detail as string] ?? Math[operands.call.detail as "atan2"]),
  ),
  random: strict((operands) => mapDoubles(operands, Math.random)),
  daysToMonths: calendar("daysToMonths"),
  monthsToDays: calendar("monthsToDays"),
};
