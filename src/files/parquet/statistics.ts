import { readBigEndian, viewOf } from "../../base/bytes.ts";
import { familyOf, isSigned } from "../../base/data-type.ts";
import type { Scalar } from "../../base/scalar.ts";
import { numberReader } from "../../columns/read-value.ts";
import { type ColumnStats, nullsFromCounts } from "../../expr/prune.ts";
import type { LeafNode } from "../reader/file-node.ts";
import { PhysicalType } from "../reader/physical-type.ts";
import type { ParquetFile } from "./footer.ts";

interface Statistics {
  readonly min?: Uint8Array | undefined;
  readonly max?: Uint8Array | undefined;
  readonly minValue?: Uint8Array | undefined;
  readonly maxValue?: Uint8Array | undefined;
  readonly nullCount?: number | undefined;
  readonly nanCount?: number | undefined;
}

/** What a chunk's or a page's statistics prove, in the leaf's own type. */
export type StatsReader = (statistics: Statistics, rows: number) => ColumnStats;

/** Before Arrow 4, its writer compared the bytes of a decimal as signed. */
const WRONG_DECIMAL_ORDER = /^parquet-cpp(?!-arrow version ([4-9]|\d\d))/;

function decodeBound(bytes: Uint8Array | undefined, { type, physical, width }: LeafNode): Scalar | undefined {
  if (!bytes) return undefined;
  if (familyOf(type) === "bytes") return bytes;
  if (width ? bytes.length !== width : bytes.length === 0) return undefined;
  if (type.kind === "float") return numberReader(type, bytes)(0);
  if (physical === PhysicalType.BOOLEAN) return BigInt(bytes[0]! & 1);
  if (physical >= PhysicalType.BYTE_ARRAY) return readBigEndian(bytes);
  const value = width === 4 ? BigInt(viewOf(bytes).getInt32(0, true)) : viewOf(bytes).getBigInt64(0, true);
  return isSigned(type) ? value : BigInt.asUintN(width * 8, value);
}

export function statsReader(file: ParquetFile, leaf: LeafNode): StatsReader {
  const { type, physical } = leaf;
  const order = file.columnOrders?.[leaf.index];
  const isBytes = physical >= PhysicalType.BYTE_ARRAY;
  const unordered =
    physical === PhysicalType.INT96 ||
    type.kind === "geometry" ||
    (isBytes && type.kind === "decimal" && WRONG_DECIMAL_ORDER.test(file.createdBy));
  // The deprecated bounds, and any without a declared order, can be trusted only where the order is the signed one.
  const signedOrder = !isBytes && isSigned(type);
  const declared = order ? Boolean(order.typeOrder ?? order.ieee754TotalOrder) : signedOrder;

  return (statistics, rows) => {
    const nulls = leaf.levels.definition === 0 ? "none" : nullsFromCounts(statistics.nullCount, rows);
    const nullCount = leaf.levels.definition === 0 ? 0 : statistics.nullCount;
    const modern = statistics.minValue !== undefined || statistics.maxValue !== undefined;
    if (unordered || !(modern ? declared : signedOrder)) return { nulls, nullCount };
    const min = decodeBound(modern ? statistics.minValue : statistics.min, leaf);
    const max = decodeBound(modern ? statistics.maxValue : statistics.max, leaf);
    // A NaN in either bound means that the writer let it into its comparisons, which spoils both.
    if (min === undefined || max === undefined || Number.isNaN(min) || Number.isNaN(max)) return { nulls, nullCount };
    return { nulls, nullCount, min, max, noNaN: statistics.nanCount === 0 };
  };
}
