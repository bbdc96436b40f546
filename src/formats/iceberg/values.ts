// Iceberg's binary single values, and the values of Avro partition tuples.

import { encodeUtf8, parseUuid, readBigEndian } from "../../base/bytes.ts";
import { DATE, familyOf, type PrimitiveType, TIMESTAMP, typeName, widthOf } from "../../base/data-type.ts";
import { corrupt } from "../../base/lake-error.ts";
import type { Scalar } from "../../base/scalar.ts";
import { findCast } from "../../columns/cast.ts";
import { type AvroType, withoutNull } from "../../files/codecs/avro-schema.ts";

/** Making a view of each bound costs more than copying it here. */
const view = new DataView(new ArrayBuffer(8));

/** Bounds keep the width they were written with, so a promoted column has narrower ones in its older files. */
export function decodeBound(bytes: unknown, type: PrimitiveType): Scalar | undefined {
  if (!(bytes instanceof Uint8Array)) return undefined;
  const { length } = bytes;
  // Writers have ordered UUIDs both as signed and as unsigned, and a geometry's bounds are corners.
  if (familyOf(type) === "bytes") return type.kind === "uuid" || type.kind === "geometry" ? undefined : bytes;
  if (type.kind === "decimal") return length > 0 ? readBigEndian(bytes) : undefined;
  if (type.kind === "boolean") return length === 1 ? BigInt(bytes[0] !== 0) : undefined;
  if (length !== 4 && length !== 8) return undefined;
  for (let at = 0; at < length; at++) view.setUint8(at, bytes[at]!);
  if (type.kind === "float") {
    const value = length === 4 ? view.getFloat32(0, true) : view.getFloat64(0, true);
    return Number.isNaN(value) || length > type.bytes ? undefined : value;
  }
  if (length === 8) return view.getBigInt64(0, true);
  const narrow = BigInt(view.getInt32(0, true));
  return type.kind === "timestamp" ? findCast(DATE, type)?.scalar(narrow) : narrow;
}

const AVRO_TIMES = new Map<unknown, PrimitiveType>([
  ["date", DATE],
  ["timestamp-millis", { kind: "timestamp", unit: "ms", utc: false }],
  ["timestamp-micros", TIMESTAMP],
  ["timestamp-nanos", { kind: "timestamp", unit: "ns", utc: false }],
]);

function toScalar(value: unknown, type: PrimitiveType): Scalar | undefined {
  switch (familyOf(type)) {
    case "float":
      return typeof value === "number" ? value : undefined;
    case "integer":
      if (value instanceof Uint8Array) return type.kind === "decimal" ? readBigEndian(value) : undefined;
      return typeof value === "bigint" || typeof value === "boolean" || Number.isInteger(value)
        ? BigInt(value as bigint)
        : undefined;
    default: {
      const bytes = typeof value !== "string" ? value : type.kind === "uuid" ? parseUuid(value) : encodeUtf8(value);
      // A copy, so that a task does not keep the whole manifest alive.
      return bytes instanceof Uint8Array && bytes.length === (widthOf(type) || bytes.length)
        ? bytes.slice()
        : undefined;
    }
  }
}

/** Turns one field of decoded partition tuples into values of `type`. */
export function partitionValueReader(
  stored: AvroType,
  type: PrimitiveType,
  name: string,
): (value: unknown) => Scalar | null {
  const avro = withoutNull(stored);
  const written = type.kind === "timestamp" ? AVRO_TIMES.get(avro.attributes?.logicalType) : undefined;
  const cast = written && findCast(written, type);
  return (value) => {
    if (value === null || value === undefined) return null;
    const scalar = toScalar(value, type);
    if (scalar === undefined) throw corrupt(`a value of the partition field ${name} is not a ${typeName(type)}`);
    return cast ? cast.scalar(scalar) : scalar;
  };
}
