import type { Conversion } from "../columns/values.ts";
import { unsupported } from "../core/lake-error.ts";
import { NANOS_PER_DAY, NANOS_PER_UNIT, toEpochDay } from "../core/temporal.ts";
import type { ParquetFile } from "./footer.ts";
import { PhysicalType } from "./format.ts";
import type { LeafNode } from "./schema.ts";

/** From these days on, Spark's old hybrid Julian calendar and time zone rules agree with today's. */
const FIRST_SAFE_DATE = toEpochDay(1582, 10, 15);
const FIRST_SAFE_TIMESTAMP = toEpochDay(1900, 1, 1);

/** The least value of a leaf that means what it says, if Spark marked the file as written in its old calendar. */
export function firstSafeValue(file: ParquetFile, { type, physical }: LeafNode): bigint | undefined {
  const int96 = physical === PhysicalType.INT96;
  if (type.kind !== "date" && !(type.kind === "timestamp" && (type.utc || int96))) return undefined;
  const version = file.property("org.apache.spark.version");
  const marked = file.property(`org.apache.spark.${int96 ? "legacyINT96" : "legacyDateTime"}`) !== undefined;
  if (!marked && !(int96 ? /^([0-2]|3\.0)\./ : /^[0-2]\./).test(version ?? "")) return undefined;
  return "unit" in type
    ? (BigInt(FIRST_SAFE_TIMESTAMP) * NANOS_PER_DAY) / NANOS_PER_UNIT[type.unit]
    : BigInt(FIRST_SAFE_DATE);
}

/** Passes values on unchanged, unless one of them would need rebasing. */
export function refuseOldValues(firstSafe: bigint, leaf: LeafNode): Conversion {
  return (values, { heap }) => {
    if (heap.kernels.smallestInteger(values.data, values.width, values.count) >= firstSafe) return values;
    throw unsupported(
      `column ${leaf.path} holds ${leaf.type.kind === "date" ? "dates before 1582" : "timestamps before 1900"} in Spark's ` +
        "legacy hybrid Julian calendar, and rebasing them is not supported",
    );
  };
}
