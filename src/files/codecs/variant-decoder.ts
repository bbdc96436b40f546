import { compareBytes, decodeUtf8, readBigEndian, viewOf } from "../../base/bytes.ts";
import { BOOLEAN, familyOf, NULL, type PrimitiveType, STRING, widthOf } from "../../base/data-type.ts";
import { corrupt, unsupported } from "../../base/lake-error.ts";
import { checkLimit, LIMITS, MIB } from "../../base/limits.ts";
import type { Scalar } from "../../base/scalar.ts";
import {
  BasicType,
  Container,
  checkEnd,
  decimalClass,
  MAX_DECIMAL_DIGITS,
  PRIMITIVE_TYPES,
  PrimitiveId,
  readKeys,
  readUnsigned,
  type Variant,
} from "./variant-format.ts";

/** A key is stored once however often it is used, so a small variant can stand for a huge text. */
const MAX_SPELLED_BYTES = 64 * MIB;

/** Makes something of a variant, from the inside out. */
export interface VariantBuilder<T> {
  primitive(value: Scalar | null, type: PrimitiveType): T;
  array(items: T[]): T;
  object(entries: [key: string, value: T][]): T;
}

function readScalar(bytes: Uint8Array, type: PrimitiveType): Scalar {
  if (familyOf(type) === "bytes") return bytes;
  const view = viewOf(bytes);
  if (type.kind === "float") return type.bytes === 4 ? view.getFloat32(0, true) : view.getFloat64(0, true);
  if (bytes.length === 1) return BigInt(view.getInt8(0));
  if (bytes.length <= 4) return BigInt(bytes.length === 2 ? view.getInt16(0, true) : view.getInt32(0, true));
  return bytes.length === 8 ? view.getBigInt64(0, true) : readBigEndian(bytes.toReversed());
}

/** Decodes variants one after another, which mostly share their metadata. */
export class VariantDecoder<T> {
  readonly #builder: VariantBuilder<T>;
  #metadata: Uint8Array | undefined;
  #keys: string[] = [];
  #bytes: Uint8Array = new Uint8Array();
  /** Members that overlap could repeat a part without end, so no more bytes are read than there are. */
  #unread = 0;
  #spelled = 0;

  constructor(builder: VariantBuilder<T>) {
    this.#builder = builder;
  }

  decode({ metadata, value }: Variant): T {
    if (!this.#metadata || compareBytes(metadata, this.#metadata) !== 0) {
      this.#keys = readKeys(metadata).map(decodeUtf8);
      this.#metadata = metadata;
    }
    this.#bytes = value;
    this.#unread = this.#spelled = value.length;
    return this.#value(0, 0);
  }

  #consume(size: number): void {
    this.#unread -= size;
    if (this.#unread < 0) throw corrupt("a variant is damaged: its members overlap");
  }

  #payload(at: number, size: number): Uint8Array {
    checkEnd(this.#bytes, at + size);
    this.#consume(size);
    return this.#bytes.subarray(at, at + size);
  }

  #value(at: number, depth: number): T {
    const header = readUnsigned(this.#bytes, at, 1);
    const basic = header & 3;
    this.#consume(1);
    if (basic === BasicType.Primitive) return this.#primitive(header >> 2, at + 1);
    if (basic === BasicType.ShortString) return this.#builder.primitive(this.#payload(at + 1, header >> 2), STRING);
    checkLimit("the nesting of a variant", depth, LIMITS.jsonDepth);
    const container = new Container(this.#bytes, at);
    const items: T[] = [];
    for (let index = 0; index < container.count; index++) items.push(this.#value(container.member(index), depth + 1));
    if (basic === BasicType.Array) return this.#builder.array(items);
    const entries = items.map((item, index): [string, T] => {
      const key = this.#keys[container.id(index, this.#keys.length)]!;
      this.#spelled += key.length;
      return [key, item];
    });
    checkLimit("the size of a variant as JSON", this.#spelled, MAX_SPELLED_BYTES);
    return this.#builder.object(entries);
  }

  #primitive(id: number, at: number): T {
    const builder = this.#builder;
    if (id === PrimitiveId.Null) return builder.primitive(null, NULL);
    if (id < PrimitiveId.Int8) return builder.primitive(id === PrimitiveId.True ? 1n : 0n, BOOLEAN);
    const type = PRIMITIVE_TYPES[id - PrimitiveId.Int8];
    if (!type) throw unsupported(`a variant holds the primitive type ${id}, which is not supported`);
    if (type.kind === "decimal") {
      const scale = readUnsigned(this.#bytes, at, 1);
      if (scale > MAX_DECIMAL_DIGITS) throw corrupt(`a variant is damaged: it holds a decimal of scale ${scale}`);
      const unscaled = readScalar(this.#payload(at + 1, 4 << decimalClass(type.precision)), type);
      return builder.primitive(unscaled, { ...type, scale });
    }
    const width = widthOf(type);
    const payload = width ? this.#payload(at, width) : this.#payload(at + 4, readUnsigned(this.#bytes, at, 4));
    return builder.primitive(readScalar(payload, type), type);
  }
}
