import { familyOf, isSigned, type PrimitiveType, typeName, widthOf } from "../base/data-type.ts";
import { floorDivide, type Scalar } from "../base/scalar.ts";
import { NANOS_PER_DAY, NANOS_PER_UNIT } from "../base/temporal.ts";
import { type Conversion, floatsToDoubles, halvesToFloats, resizeIntegers, toWidth } from "./values.ts";

/** A change of type that keeps order, so that it serves bounds as well as values. */
export interface Cast {
  readonly steps: readonly Conversion[];
  scalar(value: Scalar): Scalar;
  /** The stored value that reads as this one. Absent where that is not a single value. */
  invert?(value: Scalar): Scalar;
}

const same = (value: Scalar): Scalar => value;
const UNCHANGED: Cast = { steps: [], scalar: same, invert: same };

function relabel(from: PrimitiveType, to: PrimitiveType): Cast {
  if (widthOf(from) === widthOf(to) && isSigned(from) === isSigned(to)) return UNCHANGED;
  return { ...UNCHANGED, steps: [resizeIntegers(isSigned(from), widthOf(to), isSigned(to))] };
}

function changeUnit(fromNanos: bigint, toNanos: bigint): Cast {
  const finer = fromNanos >= toNanos;
  const factor = finer ? fromNanos / toNanos : toNanos / fromNanos;
  if (factor === 1n) return UNCHANGED;
  const step = toWidth(8, ({ data, width, count }, to, { heap: { kernels } }) => {
    kernels.resizeIntegers(data, width, true, count, to, 8, true);
    (finer ? kernels.multiplyLongs : kernels.divideLongs)(to, count, factor);
  });
  return {
    steps: [step],
    scalar: (value) => (finer ? (value as bigint) * factor : floorDivide(value as bigint, factor)),
  };
}

function addDecimals(from: PrimitiveType, to: PrimitiveType, digits: number): Cast | undefined {
  const width = widthOf(to);
  if (digits < 0 || (from.kind === "decimal" && widthOf(from) !== width)) return undefined;
  const widened = from.kind === "decimal" ? UNCHANGED : relabel(from, to);
  if (digits === 0) return widened;
  const multiply = toWidth(width, ({ data, count }, at, { heap }) => {
    heap.bytes.copyWithin(at, data, data + count * width);
    for (let left = digits; left > 0; left -= 9) heap.kernels.multiplyWide(at, width, count, 10 ** Math.min(left, 9));
  });
  return { steps: [...widened.steps, multiply], scalar: (value) => (value as bigint) * 10n ** BigInt(digits) };
}

const intsToDoubles = toWidth(8, ({ data, count }, to, { heap }) => heap.kernels.intsToDoubles(data, count, to));

const addOffsets: Conversion = (values, arena) => {
  const offsets = arena.take((values.count + 1) * 4);
  for (let index = 0; index <= values.count; index++) arena.heap.setUint32(offsets + index * 4, index * values.width);
  return { ...values, width: 0, offsets };
};

function toFloat(from: PrimitiveType, bytes: number): Cast | undefined {
  if (from.kind === "float" && from.bytes < bytes) {
    const steps = [...(from.bytes === 2 ? [halvesToFloats] : []), ...(bytes === 8 ? [floatsToDoubles] : [])];
    return { ...UNCHANGED, steps };
  }
  if (from.kind !== "integer" || from.bytes > 4 || bytes !== 8) return undefined;
  return { steps: [resizeIntegers(from.signed, 4, true), intsToDoubles], scalar: Number };
}

function nanosPerTick(type: PrimitiveType): bigint {
  return "unit" in type ? NANOS_PER_UNIT[type.unit] : NANOS_PER_DAY;
}

/**
 * How a value stored as `from` reads as `to`, if it can: both formats' type promotions, and the spellings that
 * writers use for one type. None loses a value, except nanoseconds in a column of microseconds.
 */
export function findCast(from: PrimitiveType, to: PrimitiveType): Cast | undefined {
  if (typeName(from) === typeName(to)) return UNCHANGED;
  switch (to.kind) {
    case "integer":
      return from.kind === "integer" ? relabel(from, to) : undefined;
    case "float":
      return toFloat(from, to.bytes);
    case "decimal":
      if (from.kind === "integer") return addDecimals(from, to, to.scale);
      if (from.kind !== "decimal" || from.precision - from.scale > to.precision - to.scale) return undefined;
      return addDecimals(from, to, to.scale - from.scale);
    case "date":
    case "time":
    case "timestamp": {
      // Old writers leave the annotation out.
      if (from.kind === "integer") return from.signed && from.bytes === widthOf(to) ? UNCHANGED : undefined;
      const promoted = from.kind === "date" && to.kind === "timestamp" && !to.utc;
      if (widthOf(to) !== 8 || (from.kind !== to.kind && !promoted)) return undefined;
      return changeUnit(nanosPerTick(from), nanosPerTick(to));
    }
    case "boolean":
    case "null":
    case "unreadable":
      return undefined;
    default:
      if (familyOf(from) !== "bytes" || from.kind === "null" || from.kind === "unreadable") return undefined;
      if (widthOf(from) === widthOf(to)) return UNCHANGED;
      return to.kind === "binary" ? { ...UNCHANGED, steps: [addOffsets] } : undefined;
  }
}
