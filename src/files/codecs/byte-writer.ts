/** The inverse of `ByteCursor`: appends the varints and byte strings that Thrift and Avro share. */
export class ByteWriter {
  length = 0;
  #bytes = new Uint8Array(64);

  /** A view of what has been written, good until the next write. */
  get written(): Uint8Array<ArrayBuffer> {
    return this.#bytes.subarray(0, this.length);
  }

  #reserve(size: number): void {
    if (this.length + size <= this.#bytes.length) return;
    const larger = new Uint8Array(Math.max(this.length + size, this.length * 2));
    larger.set(this.written);
    this.#bytes = larger;
  }

  byte(value: number): void {
    this.#reserve(1);
    this.#bytes[this.length++] = value;
  }

  bytes(value: Uint8Array): void {
    this.#reserve(value.length);
    this.#bytes.set(value, this.length);
    this.length += value.length;
  }

  /** Exact up to 2^53. */
  varint(value: number): void {
    for (; value > 127; value = Math.floor(value / 128)) this.byte((value % 128) | 128);
    this.byte(value);
  }

  /** A signed number, which must be a bigint beyond 2^52. */
  zigzag(value: number | bigint): void {
    if (typeof value === "number") {
      this.varint(value < 0 ? -2 * value - 1 : 2 * value);
      return;
    }
    let rest = BigInt.asUintN(64, (value << 1n) ^ (value >> 63n));
    for (; rest > 127n; rest >>= 7n) this.byte(Number(rest & 127n) | 128);
    this.byte(Number(rest));
  }
}
