import type { Integer } from "../model/schema.ts";
import { utf8Length, writeUtf8 } from "../node.ts";

const SHORT_TEXT = 42;

/** Bytes in RowBinary. Setting `length` back takes out a row that turned out bad. */
export class RowBuffer {
  length = 0;
  #bytes = new Uint8Array(1 << 16);
  #view = new DataView(this.#bytes.buffer);

  get written(): Uint8Array {
    return this.#bytes.subarray(0, this.length);
  }

  /** Returns where the bytes go. */
  #take(size: number): number {
    if (this.length + size > this.#bytes.length) {
      const larger = new Uint8Array(this.length * 2 + size);
      larger.set(this.written);
      this.#bytes = larger;
      this.#view = new DataView(larger.buffer);
    }
    this.length += size;
    return this.length - size;
  }

  byte(value: number): void {
    const at = this.#take(1);
    this.#bytes[at] = value;
  }

  varint(value: number): void {
    for (; value > 127; value >>>= 7) this.byte(value | 128);
    this.byte(value);
  }

  /** Pads with zeros to `width`. */
  raw(bytes: Uint8Array, width = bytes.length): void {
    const at = this.#take(width);
    this.#bytes.set(bytes, at);
    this.#bytes.fill(0, at + bytes.length, at + width);
  }

  integer(value: Integer, width: number): void {
    const at = this.#take(width);
    const view = this.#view;
    if (width === 1) view.setInt8(at, value as number);
    else if (width === 2) view.setInt16(at, value as number, true);
    else if (typeof value === "bigint")
      for (let word = 0; word < width; word += 8) view.setBigInt64(at + word, value >> BigInt(word * 8), true);
    else {
      view.setInt32(at, value, true);
      if (width > 4) view.setInt32(at + 4, Math.floor(value / 2 ** 32), true);
      if (width > 8) this.#bytes.fill(value < 0 ? 255 : 0, at + 8, at + width);
    }
  }

  float(value: number, width: number): void {
    const at = this.#take(width);
    if (width === 8) this.#view.setFloat64(at, value, true);
    else this.#view.setFloat32(at, value, true);
  }

  string(value: string | Uint8Array): void {
    if (typeof value === "string" && value.length <= SHORT_TEXT && this.#ascii(value)) return;
    const size = typeof value === "string" ? utf8Length(value) : value.length;
    this.varint(size);
    const at = this.#take(size);
    if (typeof value === "string") writeUtf8(this.#bytes, at, value);
    else this.#bytes.set(value, at);
  }

  #ascii(text: string): boolean {
    const at = this.#take(text.length + 1);
    const bytes = this.#bytes;
    let seen = 0;
    bytes[at] = text.length;
    for (let index = 0; index < text.length; index++) {
      const code = text.charCodeAt(index);
      bytes[at + 1 + index] = code;
      seen |= code;
    }
    if (seen > 127) this.length = at;
    return seen <= 127;
  }
}
