// Bounds as a footer and a column index hold them.

import { isSigned } from "../../../base/data-type.ts";
import { compareScalars } from "../../../base/scalar.ts";
import { scalarBytes } from "../../../columns/build-column.ts";
import { ByteWriter } from "../../codecs/byte-writer.ts";
import { PhysicalType } from "../../reader/physical-type.ts";
import { BoundaryOrder, columnIndex, type Statistics } from "../format.ts";
import { type Bound, type Bounds, WHOLE_BOUND_BYTES } from "./bounds.ts";
import type { Leaf } from "./file-schema.ts";
import { truncateLower, truncateUpper } from "./truncate-bound.ts";

const STORED_BOUND_BYTES = 64;
const NO_BYTES = new Uint8Array();

type Range = NonNullable<Bounds["range"]>;

/**
 * Absent where there is a NaN. The format would allow bounds that leave it out, but engines that sort NaN last, as Spark
 * does, would then skip rows that pass their filters.
 */
function storedRange({ type, width }: Leaf, { range, nans }: Bounds): Range | undefined {
  if (!range || nans > 0 || width > WHOLE_BOUND_BYTES) return undefined;
  const [min, max] = range;
  if (type.kind === "float") {
    const zero = (value: number): Bound => ({ value, bytes: scalarBytes(value, type) });
    return [min.value === 0 ? zero(-0) : min, max.value === 0 ? zero(0) : max];
  }
  if (width) return range;
  const isText = type.kind === "string";
  const lower = truncateLower(min.bytes, STORED_BOUND_BYTES, isText);
  const upper =
    truncateUpper(max.bytes, STORED_BOUND_BYTES, isText) ?? truncateUpper(max.bytes, WHOLE_BOUND_BYTES, isText);
  return (
    upper && [
      { value: lower, bytes: lower },
      { value: upper, bytes: upper },
    ]
  );
}

export function chunkStatistics(leaf: Leaf, bounds: Bounds): Statistics {
  const counts = { nullCount: bounds.nulls, nanCount: leaf.type.kind === "float" ? bounds.nans : undefined };
  const range = storedRange(leaf, bounds);
  if (!range) return counts;
  const [min, max] = [range[0].bytes, range[1].bytes];
  const isExact = (side: 0 | 1): boolean => compareScalars(range[side].value, bounds.range![side].value) === 0;
  // Old readers know only the deprecated pair, which is in signed order.
  const deprecated = leaf.physical < PhysicalType.BYTE_ARRAY && isSigned(leaf.type) ? { min, max } : {};
  return {
    ...counts,
    ...deprecated,
    minValue: min,
    maxValue: max,
    isMinValueExact: isExact(0),
    isMaxValueExact: isExact(1),
  };
}

function boundaryOrder(ranges: readonly Range[]): BoundaryOrder {
  const runs = (direction: number): boolean =>
    ranges.every(
      (range, at) =>
        at === 0 ||
        range.every(({ value }, side) => compareScalars(value, ranges[at - 1]![side]!.value) * direction >= 0),
    );
  return runs(1) ? BoundaryOrder.ASCENDING : runs(-1) ? BoundaryOrder.DESCENDING : BoundaryOrder.UNORDERED;
}

/** Absent if a page has values but no bounds, which an index cannot say. */
export function encodeColumnIndex(leaf: Leaf, pages: readonly Bounds[]): Uint8Array | undefined {
  const ranges = pages.map((page) => storedRange(leaf, page));
  const nullPages = pages.map(({ levels, nulls }) => nulls === levels);
  if (ranges.some((range, at) => !range && !nullPages[at])) return undefined;
  const writer = new ByteWriter();
  columnIndex.write(writer, {
    nullPages,
    minValues: ranges.map((range) => range?.[0].bytes ?? NO_BYTES),
    maxValues: ranges.map((range) => range?.[1].bytes ?? NO_BYTES),
    boundaryOrder: boundaryOrder(ranges.filter((range) => range !== undefined)),
    nullCounts: pages.map(({ nulls }) => nulls),
    nanCounts: leaf.type.kind === "float" ? pages.map(({ nans }) => nans) : undefined,
  });
  return writer.written;
}
