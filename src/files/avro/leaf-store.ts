import { viewOf } from "../../base/bytes.ts";
import { corrupt } from "../../base/lake-error.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import type { Arena } from "../../columns/kernels/arena.ts";
import { type ByteCursor, EndOfInput } from "../codecs/byte-cursor.ts";
import type { ReadTarget } from "../reader/data-file.ts";
import type { LeafNode } from "../reader/file-node.ts";

/** From this length on, `set` beats a loop. */
const LONG_VALUE = 48;

class GrowingBytes {
  bytes = new Uint8Array(256);
  view = viewOf(this.bytes);
  size = 0;

  /** Returns where they go. Both views may be replaced. */
  extend(length: number): number {
    const at = this.size;
    this.size += length;
    if (this.size <= this.bytes.length) return at;
    checkLimit("the size of a column in an Avro block", this.size, LIMITS.pageBytes);
    const larger = new Uint8Array(Math.min(LIMITS.pageBytes, this.size * 2));
    larger.set(this.bytes);
    this.bytes = larger;
    this.view = viewOf(larger);
    return at;
  }
}

/** One leaf of some decoded records, as levels and values. */
export class LeafStore {
  readonly node: LeafNode;
  readonly #definitions = new GrowingBytes();
  readonly #repetitions = new GrowingBytes();
  readonly #data = new GrowingBytes();
  /** Where each byte array ends. */
  readonly #ends = new GrowingBytes();
  /** Where the last read stopped. */
  #place = { row: 0, level: 0, value: 0 };

  constructor(node: LeafNode) {
    this.node = node;
    this.#ends.extend(4);
  }

  addLevel(definition: number, repetition: number): void {
    const at = this.#definitions.extend(1);
    this.#definitions.bytes[at] = definition;
    if (this.node.levels.repetition === 0) return;
    this.#repetitions.extend(1);
    this.#repetitions.bytes[at] = repetition;
  }

  /** A zigzag varint, in two halves so that no bigint is made. */
  addInteger(cursor: ByteCursor): void {
    let low = 0;
    let high = 0;
    for (let shift = 0, byte = 128; byte > 127; shift += 7) {
      if (shift > 63) throw corrupt("a number is longer than 64 bits");
      byte = cursor.byte();
      if (shift < 32) low |= (byte & 127) << shift;
      if (shift >= 28) high |= shift === 28 ? (byte & 127) >>> 4 : (byte & 127) << (shift - 32);
    }
    const sign = -(low & 1);
    const data = this.#data;
    const at = data.extend(this.node.width);
    data.view.setInt32(at, ((low >>> 1) | (high << 31)) ^ sign, true);
    if (this.node.width === 8) data.view.setInt32(at + 4, (high >>> 1) ^ sign, true);
    else if (high !== 0) throw corrupt(`a value of column ${this.node.path} does not fit an int`);
  }

  addBytes(cursor: ByteCursor, length: number): void {
    const { bytes, position } = cursor;
    if (length < 0 || length > cursor.remaining) throw new EndOfInput();
    cursor.position += length;
    const at = this.#data.extend(length);
    const to = this.#data.bytes;
    if (length >= LONG_VALUE) to.set(bytes.subarray(position, position + length), at);
    else for (let index = 0; index < length; index++) to[at + index] = bytes[position + index]!;
    if (this.node.width) return;
    const end = this.#ends.extend(4);
    this.#ends.view.setUint32(end, this.#data.size, true);
  }

  #placeOf(row: number): { row: number; level: number; value: number } {
    const { definition, repetition } = this.node.levels;
    const [definitions, repetitions, count] = [
      this.#definitions.bytes,
      this.#repetitions.bytes,
      this.#definitions.size,
    ];
    let { row: at, level, value } = this.#place.row <= row ? this.#place : { row: 0, level: 0, value: 0 };
    for (; at < row; at++) {
      do if (definitions[level++] === definition) value++;
      while (repetition > 0 && level < count && repetitions[level] !== 0);
    }
    this.#place = { row, level, value };
    return this.#place;
  }

  copyRows(first: number, rows: number, { batch, budget, levelBytes, values }: ReadTarget, arena: Arena): void {
    const { heap } = arena;
    const [start, end] = [this.#placeOf(first), this.#placeOf(first + rows)];
    const [levels, count] = [end.level - start.level, end.value - start.value];
    budget.charge(levels * levelBytes);
    arena.scoped(() => {
      const copyIn = ({ bytes, size }: GrowingBytes): number =>
        size && arena.copyIn(bytes.subarray(start.level, end.level));
      batch.appendLevels(count === levels ? 0 : copyIn(this.#definitions), copyIn(this.#repetitions), levels);
    });
    batch.rows += rows;
    if (!values) return;
    const { width } = this.node;
    const offsetOf = (value: number): number => (width ? value * width : this.#ends.view.getUint32(value * 4, true));
    const [from, to] = [offsetOf(start.value), offsetOf(end.value)];
    if (!width) budget.charge(to - from);
    const address = batch.values.reserveData(to - from);
    heap.bytes.set(this.#data.bytes.subarray(from, to), address);
    if (!width) {
      const [shift, offsets] = [batch.values.size - from, batch.values.reserveOffsets(count)];
      for (let index = 1; index <= count; index++)
        heap.setUint32(offsets + index * 4, offsetOf(start.value + index) + shift);
    }
    batch.values.count += count;
  }
}
