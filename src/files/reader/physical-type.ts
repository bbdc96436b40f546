import { isSigned, type PrimitiveType, widthOf } from "../../base/data-type.ts";
import { type Conversion, resizeIntegers, toWidth } from "../../columns/values.ts";

/** How a decoded value is laid out, before it is converted to its logical type. The names and numbers are Parquet's. */
export enum PhysicalType {
  BOOLEAN,
  INT32,
  INT64,
  INT96,
  FLOAT,
  DOUBLE,
  BYTE_ARRAY,
  FIXED_LEN_BYTE_ARRAY,
}

/** The bytes of a value of each physical type, or 0 where values differ in length. */
export const PHYSICAL_WIDTHS = [1, 4, 8, 12, 4, 8, 0];

/** The steps from decoded physical values to values of the logical type. */
export function physicalSteps(physical: PhysicalType, type: PrimitiveType): Conversion[] {
  const width = widthOf(type);
  if (physical === PhysicalType.INT96) {
    const nanoseconds = "unit" in type && type.unit === "ns";
    return [toWidth(8, ({ data, count }, to, { heap }) => heap.kernels.readInt96(data, count, to, nanoseconds))];
  }
  if (physical === PhysicalType.INT32 || physical === PhysicalType.INT64) {
    return width === PHYSICAL_WIDTHS[physical] ? [] : [resizeIntegers(isSigned(type), width, isSigned(type))];
  }
  if (type.kind !== "decimal") return [];
  return [
    toWidth(width, (values, to, { heap }) => {
      heap.kernels.readBigEndian(values.data, values.offsets, values.width, values.count, to, width);
    }),
  ];
}
