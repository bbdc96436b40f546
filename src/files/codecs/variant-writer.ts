import { checkLimit, LIMITS } from "../../base/limits.ts";
import { BasicType, PrimitiveId, VARIANT_VERSION } from "./variant-format.ts";

const LONGEST_SHORT_STRING = 63;
/** Up to this length a loop copies faster than making a view for `set`. */
const SHORT_COPY = 48;

/** A value of an object or array, by where it was written. An array's have no use for `id`. */
export interface Member {
  readonly id: number;
  readonly at: number;
}

function bytesFor(largest: number): number {
  return largest < 2 ** 8 ? 1 : largest < 2 ** 16 ? 2 : largest < 2 ** 24 ? 3 : 4;
}

/** Appends encoded variant values to one growing buffer. */
export class VariantWriter {
  size = 0;
  #bytes = new Uint8Array(256);

  #reserve(more: number): void {
    if (this.size + more <= this.#bytes.length) return;
    checkLimit("the size of a variant", this.size + more, LIMITS.rowBytes);
    const grown = new Uint8Array((this.size + more) * 2);
    grown.set(this.#bytes);
    this.#bytes = grown;
  }

  unsigned(value: number, size: number): void {
    this.#reserve(size);
    for (let index = 0; index < size; index++) this.#bytes[this.size++] = value >>> (index * 8);
  }

  copy(from: Uint8Array, start = 0, end = from.length): void {
    this.#reserve(end - start);
    const bytes = this.#bytes;
    if (end - start > SHORT_COPY) bytes.set(from.subarray(start, end), this.size);
    else for (let at = start, to = this.size; at < end; at++) bytes[to++] = from[at]!;
    this.size += end - start;
  }

  /** The first byte of a primitive, which its payload must follow. */
  primitive(id: number): void {
    this.unsigned(id << 2, 1);
  }

  /** The head of a string or binary value of `length` bytes, which must follow. */
  sized(id: PrimitiveId, length: number): void {
    const isShort = id === PrimitiveId.String && length <= LONGEST_SHORT_STRING;
    this.unsigned(isShort ? (length << 2) | BasicType.ShortString : id << 2, 1);
    if (!isShort) this.unsigned(length, 4);
  }

  /** Makes all that was written from `start` on an object or array. An object's members come in the order of their keys. */
  container(type: BasicType, start: number, members: readonly Member[]): void {
    const length = this.size - start;
    const isObject = type === BasicType.Object;
    const isLarge = members.length > 255;
    const offsetSize = bytesFor(length);
    const idSize = isObject ? bytesFor(members.reduce((largest, { id }) => Math.max(largest, id), 0)) : 0;
    const headSize = (isLarge ? 5 : 2) + members.length * (idSize + offsetSize) + offsetSize;
    const flags = isObject ? (Number(isLarge) << 2) | (idSize - 1) : Number(isLarge);
    this.#reserve(headSize);
    this.#bytes.copyWithin(start + headSize, start, this.size);
    this.size = start;
    this.unsigned((flags << 4) | ((offsetSize - 1) << 2) | type, 1);
    this.unsigned(members.length, isLarge ? 4 : 1);
    for (const { id } of members) this.unsigned(id, idSize);
    for (const { at } of members) this.unsigned(at - start, offsetSize);
    this.unsigned(length, offsetSize);
    this.size += length;
  }

  /** Not a value, but the dictionary that goes with one. */
  metadata(keys: readonly Uint8Array[]): void {
    const length = keys.reduce((sum, key) => sum + key.length, 0);
    const size = bytesFor(Math.max(length, keys.length));
    let offset = 0;
    this.unsigned(((size - 1) << 6) | VARIANT_VERSION, 1);
    this.unsigned(keys.length, size);
    for (const key of keys) {
      this.unsigned(offset, size);
      offset += key.length;
    }
    this.unsigned(offset, size);
    for (const key of keys) this.copy(key);
  }

  /** What was written, in a buffer of its own. The writer starts again. */
  take(): Uint8Array {
    const bytes = this.#bytes.slice(0, this.size);
    this.size = 0;
    return bytes;
  }
}
