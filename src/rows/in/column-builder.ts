import { viewOf } from "../../base/bytes.ts";
import { type DataType, isNested, widthOf } from "../../base/data-type.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import type { Scalar, Value } from "../../base/scalar.ts";
import type { Column } from "../../columns/column.ts";

const FIRST_SLOTS = 64;

function grown<T extends Uint8Array | Int32Array>(array: T, length: number): T {
  const larger = new (array.constructor as new (length: number) => T)(length);
  larger.set(array);
  return larger;
}

/** Writes an integer-like value or a float, as Arrow lays it out. */
export function writeNumber(view: DataView, at: number, width: number, value: bigint | number): void {
  if (typeof value === "number") {
    if (width === 8) view.setFloat64(at, value, true);
    else view.setFloat32(at, value, true);
  } else if (width === 8) view.setBigInt64(at, value, true);
  else if (width === 4) view.setInt32(at, Number(value), true);
  else if (width === 2) view.setInt16(at, Number(value), true);
  else if (width === 1) view.setInt8(at, Number(value));
  else for (let word = 0; word < width; word += 8) view.setBigInt64(at + word, value >> BigInt(word * 8), true);
}

/** A column that grows a slot at a time. It checks nothing: values are already of its type. */
export class ColumnBuilder {
  length = 0;
  readonly children: readonly ColumnBuilder[];
  readonly #type: DataType;
  readonly #nullable: boolean;
  readonly #width: number;
  #slots = 0;
  #nullCount = 0;
  /** A set bit is a null, so that a value costs nothing here. */
  #nulls = new Uint8Array();
  #offsets: Int32Array | undefined;
  #values = new Uint8Array();
  #view = viewOf(this.#values);

  constructor(type: DataType, nullable: boolean) {
    this.#type = type;
    this.#nullable = nullable;
    this.#width = isNested(type) ? 0 : widthOf(type);
    this.children = isNested(type) ? type.children.map((child) => new ColumnBuilder(child.type, child.nullable)) : [];
    if (this.#width === 0 && type.kind !== "struct" && type.kind !== "null") this.#offsets = new Int32Array(1);
  }

  /** About how many bytes the column holds. */
  get size(): number {
    const own = this.#offsets && this.children.length === 0 ? this.#offsets[this.length]! : 0;
    return this.children.reduce((size, child) => size + child.size, own + this.length * (this.#width || 4));
  }

  /** In a required field this is the empty value that stands under a null struct. */
  addNull(): void {
    const at = this.#next();
    if (this.#offsets) this.#offsets[at + 1] = this.#offsets[at]!;
    if (this.#type.kind === "struct") for (const child of this.children) child.addNull();
    if (!this.#nullable) return;
    this.#nulls[at >>> 3]! |= 1 << (at & 7);
    this.#nullCount++;
  }

  /** Ends a struct, list or map whose contents have been added to the children. */
  addNested(): void {
    const at = this.#next();
    if (this.#offsets) this.#offsets[at + 1] = this.children[0]!.length;
  }

  addScalar(value: Scalar): void {
    const at = this.#next();
    if (typeof value === "object") {
      const start = this.#offsets ? this.#reserve(at, value.length) : at * this.#width;
      this.#values.set(value, start);
    } else if (this.#type.kind === "boolean") this.#values[at >>> 3]! |= Number(value) << (at & 7);
    else writeNumber(this.#view, at * this.#width, this.#width, value);
  }

  /** A safe integer, for a type of four or eight bytes. */
  addInteger(value: number): void {
    const at = this.#next() * this.#width;
    this.#view.setInt32(at, value, true);
    if (this.#width === 8) this.#view.setInt32(at + 4, Math.floor(value / 2 ** 32), true);
  }

  /** Adds a string if it is ASCII, which for short ones is several times faster than an encoder. */
  addAscii(text: string): boolean {
    const at = this.#next();
    const start = this.#reserve(at, text.length);
    const values = this.#values;
    let seen = 0;
    for (let index = 0; index < text.length; index++) {
      const code = text.charCodeAt(index);
      values[start + index] = code;
      seen |= code;
    }
    if (seen > 127) this.length--;
    return seen <= 127;
  }

  addValue(value: Value): void {
    if (value === null) this.addNull();
    else if (this.children.length === 0) this.addScalar(value as Scalar);
    else {
      const items = value as readonly Value[];
      const { kind } = this.#type;
      for (const item of kind === "struct" ? [items] : items) {
        const parts = (kind === "list" ? [item] : item) as readonly Value[];
        for (const [at, child] of this.children.entries()) child.addValue(parts[at] ?? null);
      }
      this.addNested();
    }
  }

  finish(): Column {
    const { length } = this;
    const type = this.#type;
    if (type.kind === "null") return { length, nullCount: length };
    const bitBytes = Math.ceil(length / 8);
    const validity = this.#nullCount ? this.#nulls.slice(0, bitBytes).map((byte) => ~byte) : undefined;
    if (validity && length % 8) validity[bitBytes - 1]! &= (1 << (length % 8)) - 1;
    const base = { length, nullCount: this.#nullCount, validity, offsets: this.#offsets?.slice(0, length + 1) };
    if (isNested(type)) return { ...base, children: this.children.map((child) => child.finish()) };
    const size = type.kind === "boolean" ? bitBytes : (base.offsets?.[length] ?? length * this.#width);
    return { ...base, values: this.#values.slice(0, size) };
  }

  #next(): number {
    if (this.length === this.#slots) {
      this.#slots = Math.max(FIRST_SLOTS, this.#slots * 2);
      this.#nulls = grown(this.#nulls, this.#slots / 8);
      if (this.#offsets) this.#offsets = grown(this.#offsets, this.#slots + 1);
      else this.#resize(this.#slots * this.#width);
    }
    return this.length++;
  }

  /** Makes room for the bytes of slot `at`, and returns where they go. */
  #reserve(at: number, bytes: number): number {
    const start = this.#offsets![at]!;
    if (start + bytes > this.#values.length) this.#resize(start * 2 + bytes);
    this.#offsets![at + 1] = start + bytes;
    return start;
  }

  #resize(bytes: number): void {
    checkLimit("the size of one row", Math.floor(bytes / 2), LIMITS.rowBytes);
    this.#values = grown(this.#values, bytes);
    this.#view = viewOf(this.#values);
  }
}
