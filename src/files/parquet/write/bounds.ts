import { readBigEndian } from "../../../base/bytes.ts";
import { familyOf, isSigned } from "../../../base/data-type.ts";
import { KIB } from "../../../base/limits.ts";
import { compareScalars, type Scalar } from "../../../base/scalar.ts";
import type { Arena } from "../../../columns/kernels/arena.ts";
import { scalarReader } from "../../../columns/read-value.ts";
import type { Values } from "../../../columns/values.ts";
import { PhysicalType } from "../../reader/physical-type.ts";
import type { Leaf } from "./file-schema.ts";
import { tooManyDigits } from "./physical-values.ts";

/** A longer bound keeps one byte more than this, which shows that it was cut and leaves its order as it is. */
export const WHOLE_BOUND_BYTES = KIB;

export interface Bound {
  readonly value: Scalar;
  /** In the plain encoding, without a length. */
  readonly bytes: Uint8Array;
}

/** What is known of some levels of a leaf. */
export interface Bounds {
  readonly levels: number;
  readonly nulls: number;
  readonly nans: number;
  /** Without NaN, and with -0 before 0. */
  readonly range: readonly [min: Bound, max: Bound] | undefined;
}

export const NO_BOUNDS: Bounds = { levels: 0, nulls: 0, nans: 0, range: undefined };

function isBefore({ value: left }: Bound, { value: right }: Bound): boolean {
  return compareScalars(left, right) < 0 || (Object.is(left, -0) && right === 0);
}

export function mergeBounds(left: Bounds, right: Bounds): Bounds {
  const [a, b] = [left.range, right.range];
  return {
    levels: left.levels + right.levels,
    nulls: left.nulls + right.nulls,
    nans: left.nans + right.nans,
    range: a && b ? [isBefore(b[0], a[0]) ? b[0] : a[0], isBefore(a[1], b[1]) ? b[1] : a[1]] : (a ?? b),
  };
}

function boundOf(leaf: Leaf, bytes: Uint8Array): Bound {
  const { type, width } = leaf;
  if (familyOf(type) === "bytes") return { bytes, value: bytes };
  const stored = type.kind === "float" ? type : { kind: "integer" as const, bytes: width as 4, signed: isSigned(type) };
  const value = width > 8 ? readBigEndian(bytes) : scalarReader(stored, { length: 1, nullCount: 0, values: bytes })(0);
  if (type.kind === "decimal" && String(value).replace("-", "").length > type.precision) throw tooManyDigits(leaf);
  return { bytes, value };
}

/** The bounds of a page. Where its values have `indexes` into a smaller dictionary, only that is searched. */
export function findBounds(
  leaf: Leaf,
  levels: number,
  values: Values,
  coded: { readonly entries: Values; readonly indexes: number } | undefined,
  arena: Arena,
): Bounds {
  const { type, physical, width } = leaf;
  const { heap } = arena;
  const { count } = values;
  const found = arena.take(16);
  let nans = 0;
  let bytesAt = (at: number): Uint8Array => heap.copyOut(at, width);
  if (count === 0 || type.kind === "geometry") return { ...NO_BOUNDS, levels, nulls: levels - count };
  if (type.kind === "float") nans = heap.kernels.boundFloats(values.data, width, count, found);
  else if (physical < PhysicalType.BYTE_ARRAY)
    heap.kernels.boundIntegers(values.data, width, isSigned(type), count, found);
  else {
    const searched = coded && coded.entries.count < count ? coded.entries : values;
    const { data, offsets } = searched;
    const marks = searched === values ? 0 : arena.take(searched.count);
    if (marks) {
      heap.bytes.fill(0, marks, marks + searched.count);
      heap.kernels.markIndexes(coded!.indexes, count, marks);
    }
    heap.kernels.boundBytes(data, offsets, width, type.kind === "decimal", searched.count, marks, found);
    const startOf = (index: number): number => (offsets ? heap.uint32(offsets + index * 4) : index * width);
    bytesAt = (at) => {
      const index = heap.uint32(at);
      return heap.copyOut(data + startOf(index), Math.min(startOf(index + 1) - startOf(index), WHOLE_BOUND_BYTES + 1));
    };
  }
  const range =
    nans < count ? ([boundOf(leaf, bytesAt(found)), boundOf(leaf, bytesAt(found + 8))] as const) : undefined;
  return { levels, nulls: levels - count, nans, range };
}
