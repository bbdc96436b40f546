// The layout of Parquet's Variant encoding. Everything is little-endian.
import { BINARY, DATE, DOUBLE, FLOAT, type PrimitiveType, STRING, UUID } from "../../base/data-type.ts";
import { corrupt, unsupported } from "../../base/lake-error.ts";

export interface Variant {
  /** The dictionary of the object keys that `value` uses. */
  readonly metadata: Uint8Array;
  readonly value: Uint8Array;
}

/** The low two bits of a value's first byte. */
export enum BasicType {
  Primitive = 0,
  ShortString = 1,
  Object = 2,
  Array = 3,
}

/** The other six bits, in a primitive. */
export enum PrimitiveId {
  Null = 0,
  True = 1,
  False = 2,
  Int8 = 3,
  Double = 7,
  Decimal4 = 8,
  Timestamptz = 12,
  Binary = 15,
  String = 16,
}

export const VARIANT_VERSION = 1;
export const MAX_DECIMAL_DIGITS = 38;

/** The primitives from `Int8` on. A decimal's scale is stored with each value, and its precision gives its width. */
export const PRIMITIVE_TYPES: readonly PrimitiveType[] = [
  ...([1, 2, 4, 8] as const).map((bytes) => ({ kind: "integer", bytes, signed: true }) as const),
  DOUBLE,
  ...[9, 18, MAX_DECIMAL_DIGITS].map((precision) => ({ kind: "decimal", precision, scale: 0 }) as const),
  DATE,
  { kind: "timestamp", unit: "us", utc: true },
  { kind: "timestamp", unit: "us", utc: false },
  FLOAT,
  BINARY,
  STRING,
  { kind: "time", unit: "us" },
  { kind: "timestamp", unit: "ns", utc: true },
  { kind: "timestamp", unit: "ns", utc: false },
  UUID,
];

/** Which of the three decimal primitives, of 4, 8 and 16 bytes, holds this many digits. */
export function decimalClass(digits: number): number {
  return digits <= 9 ? 0 : digits <= 18 ? 1 : 2;
}

export function checkEnd(bytes: Uint8Array, end: number): void {
  if (end > bytes.length) throw corrupt("a variant is damaged: it ends too early");
}

export function readUnsigned(bytes: Uint8Array, at: number, size: number): number {
  checkEnd(bytes, at + size);
  let value = 0;
  for (let index = size - 1; index >= 0; index--) value = value * 256 + bytes[at + index]!;
  return value;
}

/** The keys in a variant's metadata, by id. */
export function readKeys(metadata: Uint8Array): Uint8Array[] {
  const header = readUnsigned(metadata, 0, 1);
  if ((header & 15) !== VARIANT_VERSION) throw unsupported(`variant encoding version ${header & 15} is not supported`);
  const size = (header >> 6) + 1;
  const count = readUnsigned(metadata, 1, size);
  const start = 1 + size * (count + 2);
  const keys: Uint8Array[] = [];
  for (let id = 0; id < count; id++) {
    const from = start + readUnsigned(metadata, 1 + size * (id + 1), size);
    const to = start + readUnsigned(metadata, 1 + size * (id + 2), size);
    checkEnd(metadata, to);
    if (from > to) throw corrupt("a variant is damaged: the offsets of its keys are out of order");
    keys.push(metadata.subarray(from, to));
  }
  return keys;
}

/** The head of an object or array. Positions count from the start of `bytes`. */
export class Container {
  readonly count: number;
  /** Where the members start, and where they end. */
  readonly start: number;
  readonly end: number;
  readonly #bytes: Uint8Array;
  readonly #ids: number;
  readonly #idSize: number;
  readonly #offsets: number;
  readonly #offsetSize: number;

  constructor(bytes: Uint8Array, at: number) {
    const header = bytes[at]! >> 2;
    const isObject = (bytes[at]! & 3) === BasicType.Object;
    const countSize = header & (isObject ? 16 : 4) ? 4 : 1;
    this.count = readUnsigned(bytes, at + 1, countSize);
    this.#bytes = bytes;
    this.#ids = at + 1 + countSize;
    this.#idSize = isObject ? ((header >> 2) & 3) + 1 : 0;
    this.#offsets = this.#ids + this.count * this.#idSize;
    this.#offsetSize = (header & 3) + 1;
    this.start = this.#offsets + (this.count + 1) * this.#offsetSize;
    this.end = this.member(this.count);
    checkEnd(bytes, this.end);
  }

  /** The id of an object's key, in a dictionary of `keys` keys. */
  id(index: number, keys: number): number {
    const id = readUnsigned(this.#bytes, this.#ids + index * this.#idSize, this.#idSize);
    if (id >= keys) throw corrupt("a variant is damaged: it uses a key that its metadata does not have");
    return id;
  }

  member(index: number): number {
    return this.start + readUnsigned(this.#bytes, this.#offsets + index * this.#offsetSize, this.#offsetSize);
  }
}
