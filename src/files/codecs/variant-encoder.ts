import { compareBytes, encodeUtf8, littleEndianBytes, viewOf } from "../../base/bytes.ts";
import { JsonNumber } from "../../base/json.ts";
import { LakeError } from "../../base/lake-error.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import { BasicType, decimalClass, MAX_DECIMAL_DIGITS, PrimitiveId, type Variant } from "./variant-format.ts";
import { VariantWriter } from "./variant-writer.ts";

const NUMBER = /^(-?)(\d+)(?:\.(\d+))?(?:e([+-]?\d+))?$/i;
/** No double needs more digits than this to be told from the next. */
const DOUBLE_DIGITS = 17;
const LONE_SURROGATE = /\p{Surrogate}/u;

function refuse(what: string): LakeError {
  return new LakeError("invalid-input", `a variant cannot hold ${what}`);
}

function utf8Of(text: unknown): Uint8Array {
  if (typeof text !== "string") throw refuse("a map whose keys are not strings");
  if (LONE_SURROGATE.test(text)) throw refuse("a string with half a surrogate pair");
  return encodeUtf8(text);
}

class Encoder {
  readonly writer = new VariantWriter();
  readonly keys: Uint8Array[] = [];
  readonly #ids = new Map<unknown, number>();

  value(value: unknown, depth: number): void {
    const { writer } = this;
    checkLimit("the nesting of a variant", depth, LIMITS.jsonDepth);
    if (value === null || value === undefined) writer.primitive(PrimitiveId.Null);
    else if (typeof value === "boolean") writer.primitive(value ? PrimitiveId.True : PrimitiveId.False);
    else if (typeof value === "number") this.#number(value);
    else if (typeof value === "bigint" || value instanceof JsonNumber) this.#digits(String(value));
    else if (typeof value === "string") this.#sized(PrimitiveId.String, utf8Of(value));
    else if (value instanceof Uint8Array) this.#sized(PrimitiveId.Binary, value);
    else if (value instanceof Date) this.#date(value);
    else if (Array.isArray(value)) this.#array(value, depth);
    else if (value instanceof Map) this.#object(value, depth);
    else {
      const tag = Object.prototype.toString.call(value).slice(8, -1);
      if (tag !== "Object") throw refuse(`a ${tag}`);
      this.#object(Object.entries(value), depth);
    }
  }

  #sized(id: PrimitiveId, bytes: Uint8Array): void {
    this.writer.sized(id, bytes.length);
    this.writer.copy(bytes);
  }

  #date(date: Date): void {
    if (Number.isNaN(date.getTime())) throw refuse("an invalid Date");
    this.writer.primitive(PrimitiveId.Timestamptz);
    this.writer.copy(littleEndianBytes(BigInt(date.getTime()) * 1000n, 8));
  }

  #number(value: number): void {
    if (!Number.isSafeInteger(value) || Object.is(value, -0)) this.#double(value);
    else if ((value | 0) !== value) this.#digits(String(value));
    else {
      const sizeClass = value === (value << 24) >> 24 ? 0 : value === (value << 16) >> 16 ? 1 : 2;
      this.writer.primitive(PrimitiveId.Int8 + sizeClass);
      this.writer.unsigned(value, 1 << sizeClass);
    }
  }

  #double(value: number): void {
    const bytes = new Uint8Array(8);
    viewOf(bytes).setFloat64(0, value, true);
    this.writer.primitive(PrimitiveId.Double);
    this.writer.copy(bytes);
  }

  /** An integer or a decimal where one holds the number, and else a double, unless that would drop digits. */
  #digits(text: string): void {
    const [, sign, whole, decimals = "", exponent = "0"] = NUMBER.exec(text) ?? [];
    const significant = `${whole}${decimals}`.replace(/^0+/, "");
    const scale = decimals.length - Number(exponent);
    const precision = Math.max(scale, significant.length - Math.min(scale, 0));
    if (precision <= MAX_DECIMAL_DIGITS && (significant || !sign)) {
      this.#exact(BigInt(`${sign}0${significant}`) * 10n ** BigInt(Math.max(0, -scale)), Math.max(0, scale), precision);
      return;
    }
    const double = Number(text);
    const inRange = Number.isFinite(double) && (double !== 0 || !significant);
    if (!inRange || /[1-9]/.test(significant.slice(DOUBLE_DIGITS)))
      throw refuse(`the number ${text.slice(0, 60)} exactly; put it in a string`);
    this.#double(double);
  }

  #exact(unscaled: bigint, scale: number, precision: number): void {
    const { writer } = this;
    const integerClass = scale ? -1 : [8, 16, 32, 64].findIndex((bits) => BigInt.asIntN(bits, unscaled) === unscaled);
    const isInteger = integerClass >= 0;
    writer.primitive(isInteger ? PrimitiveId.Int8 + integerClass : PrimitiveId.Decimal4 + decimalClass(precision));
    if (!isInteger) writer.unsigned(scale, 1);
    writer.copy(littleEndianBytes(unscaled, isInteger ? 1 << integerClass : 4 << decimalClass(precision)));
  }

  #array(items: readonly unknown[], depth: number): void {
    const start = this.writer.size;
    const members = [];
    for (const item of items) {
      members.push({ id: 0, at: this.writer.size });
      this.value(item, depth + 1);
    }
    this.writer.container(BasicType.Array, start, members);
  }

  #object(entries: Iterable<readonly [unknown, unknown]>, depth: number): void {
    const { writer, keys } = this;
    const start = writer.size;
    const members = [];
    for (const [key, item] of entries) {
      if (item === undefined) continue;
      if (!this.#ids.has(key)) this.#ids.set(key, keys.push(utf8Of(key)) - 1);
      members.push({ id: this.#ids.get(key)!, at: writer.size });
      this.value(item, depth + 1);
    }
    members.sort((left, right) => compareBytes(keys[left.id]!, keys[right.id]!));
    writer.container(BasicType.Object, start, members);
  }
}

/**
 * Encodes a plain value, or a result of `parseJson`. A bigint or a `JsonNumber` keeps every digit, a fractional number
 * is a double, a Date a timestamp and a Uint8Array binary. An `undefined` property is left out.
 */
export function encodeVariant(plain: unknown): Variant {
  const encoder = new Encoder();
  encoder.value(plain, 0);
  const value = encoder.writer.take();
  encoder.writer.metadata(encoder.keys);
  return { metadata: encoder.writer.take(), value };
}
