import { corrupt, LakeError } from "../../base/lake-error.ts";

/** Thrown when the bytes run out, which a caller that has only a prefix can recover from. */
export class EndOfInput extends LakeError {
  constructor() {
    super("corrupt-file", "the file is truncated or damaged: its metadata ends too early");
  }
}

/** Reads the varints and byte strings that Thrift and Avro share. */
export class ByteCursor {
  readonly bytes: Uint8Array;
  position: number;

  constructor(bytes: Uint8Array, position = 0) {
    this.bytes = bytes;
    this.position = position;
  }

  get remaining(): number {
    return this.bytes.length - this.position;
  }

  byte(): number {
    if (this.position >= this.bytes.length) throw new EndOfInput();
    return this.bytes[this.position++]!;
  }

  skip(length: number): void {
    if (length < 0) throw corrupt(`a length is negative (${length})`);
    if (length > this.remaining) throw new EndOfInput();
    this.position += length;
  }

  take(length: number): Uint8Array {
    this.skip(length);
    return this.bytes.subarray(this.position - length, this.position);
  }

  /** Exact up to 2^53. */
  varint(): number {
    let byte = this.byte();
    let value = byte & 127;
    for (let scale = 128; byte > 127; scale *= 128) {
      if (scale > 2 ** 63) throw corrupt("a number is longer than 64 bits");
      byte = this.byte();
      value += (byte & 127) * scale;
    }
    return value;
  }

  skipVarints(count: number): void {
    const { bytes } = this;
    let at = this.position;
    for (let left = count; left > 0; at++) {
      if (at >= bytes.length) throw new EndOfInput();
      if (bytes[at]! < 128) left--;
    }
    this.position = at;
  }

  /** A signed number, which is a bigint only if a number could not hold it. */
  zigzag(): number | bigint {
    const start = this.position;
    const value = this.varint();
    if (value < 2 ** 31) return (value >>> 1) ^ -(value & 1);
    if (value < 2 ** 53) return value % 2 ? -(value + 1) / 2 : value / 2;
    let wide = 0n;
    for (let at = this.position - 1; at >= start; at--) wide = (wide << 7n) | BigInt(this.bytes[at]! & 127);
    return BigInt.asIntN(64, (wide >> 1n) ^ -(wide & 1n));
  }

  /** A size, count or offset. */
  integer(): number {
    // Most are one byte.
    const byte = this.position < this.bytes.length ? this.bytes[this.position]! : 128;
    if (byte < 128) {
      this.position++;
      return (byte >>> 1) ^ -(byte & 1);
    }
    const value = this.zigzag();
    if (typeof value === "bigint") throw corrupt(`a size or count is impossibly large (${value})`);
    return value;
  }
}
