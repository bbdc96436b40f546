import { platform } from "#platform";
import { littleEndianBytes } from "../../base/bytes.ts";
import { LakeError } from "../../base/lake-error.ts";
import { LIMITS } from "../../base/limits.ts";
import { remember } from "../../base/remember.ts";
import { integerRange, type Scalar } from "../../base/scalar.ts";
import { QUERY_KERNELS_BASE64, type QueryKernels } from "../../generated/query-kernels.ts";
import { Arena } from "../kernels/arena.ts";
import type { Heap } from "../kernels/heap.ts";
import { Layout } from "../kernels/layout.ts";
import { type Vector, WIDTHS } from "./vector.ts";

/** The truth tables that `combine` takes. */
export const [AND, OR, AND_NOT, NOT, SAME] = [0b1000, 0b1110, 0b0010, 0b0101, 0b1001];

/** Chosen rows, as the address of their numbers. */
export interface Indexes {
  readonly at: number;
  readonly count: number;
}

let compiled: WebAssembly.Module | undefined;
const instances = new WeakMap<Heap, QueryKernels>();

function kernelsOn(heap: Heap): QueryKernels {
  compiled ??= new WebAssembly.Module(platform.decodeBase64(QUERY_KERNELS_BASE64));
  const imports = { env: { memory: heap.kernels.memory } };
  return new WebAssembly.Instance(compiled, imports).exports as unknown as QueryKernels;
}

/** An arena for vectors, with the moves that every operator makes. No method changes a vector that it is given. */
export class Workspace extends Arena {
  readonly kernels: QueryKernels;

  constructor(heap: Heap) {
    super(heap);
    this.kernels = remember(instances, heap, () => kernelsOn(heap));
  }

  /** Room for the bytes of views. */
  takeBytes(size: number): number {
    if (size <= LIMITS.vectorBytes) return this.take(size);
    const reason = `the text or lists of a few rows, or of one group, take ${size} bytes, above the limit of ${LIMITS.vectorBytes}`;
    throw new LakeError("limit-exceeded", reason);
  }

  filled(size: number, byte: number): number {
    const at = this.take(size);
    this.heap.bytes.fill(byte, at, at + size);
    return at;
  }

  /** Its values are yet to be written. */
  blank(layout: Layout, count: number, valid = 0): Vector {
    return { layout, count, data: this.take(count * WIDTHS[layout]), valid, dictionary: undefined };
  }

  zeros(layout: Layout, count: number, valid = 0): Vector {
    return { layout, count, data: this.filled(count * WIDTHS[layout], 0), valid, dictionary: undefined };
  }

  booleans(data: number, count: number, valid = 0): Vector {
    return { layout: Layout.Byte, count, data, valid, dictionary: undefined };
  }

  constant(layout: Layout, value: Scalar | null, count: number): Vector {
    if (value === null) return this.zeros(layout, count, this.filled(count, 0));
    const vector = this.blank(layout, count);
    this.write(vector, 0, value);
    this.kernels.repeatFirst(vector.data, WIDTHS[layout], count);
    return vector;
  }

  write({ layout, data }: Vector, index: number, value: Scalar): void {
    const [{ heap }, at] = [this, data + index * WIDTHS[layout]];
    if (typeof value === "number") heap.view.setFloat64(at, value, true);
    else if (typeof value === "object") {
      heap.setUint32(at, this.copyIn(value));
      heap.setUint32(at + 4, value.length);
    } else if (layout === Layout.Long) heap.view.setBigInt64(at, value, true);
    else heap.bytes.set(littleEndianBytes(value, WIDTHS[layout]), at);
  }

  isValid({ valid }: Vector, index: number): boolean {
    return !valid || this.heap.bytes[valid + index] !== 0;
  }

  /** Without looking at validity. Bytes are good until the next allocation. */
  read({ layout, data }: Vector, index: number): Scalar {
    const [{ heap }, at] = [this, data + index * WIDTHS[layout]];
    if (layout === Layout.View) return heap.at(heap.uint32(at), heap.uint32(at + 4));
    if (layout === Layout.Double) return heap.view.getFloat64(at, true);
    if (layout === Layout.Long) return heap.view.getBigInt64(at, true);
    if (layout === Layout.Byte) return BigInt(heap.bytes[at]!);
    return (heap.view.getBigInt64(at + 8, true) << 64n) | heap.view.getBigUint64(at, true);
  }

  /** A value of its own. */
  valueAt(vector: Vector, index: number): Scalar | null {
    const value = this.isValid(vector, index) ? this.read(vector, index) : null;
    return value instanceof Uint8Array ? value.slice() : value;
  }

  /** A view of 32-bit numbers, which is good until the next allocation. */
  integers(at: number, count: number): Int32Array {
    return new Int32Array(this.heap.bytes.buffer, at, count);
  }

  /** Numbers of 32 bits as longs. */
  longs(at: number, count: number): Vector {
    const vector = this.blank(Layout.Long, count);
    this.heap.kernels.resizeIntegers(at, 4, true, count, vector.data, 8, true);
    return vector;
  }

  range(first: number, count: number): Indexes {
    const at = this.take(count * 4);
    this.kernels.countUp(at, first, count);
    return { at, count };
  }

  /** Some of an array of values of any width. */
  pick(data: number, width: number, { at, count }: Indexes): number {
    const to = this.take(count * width);
    this.heap.kernels.gatherFixed(data, width, at, count, to);
    return to;
  }

  /** The rows that `inner` chooses from those that `outer` chose. */
  within(outer: Indexes, inner: Indexes): Indexes {
    return { at: this.pick(outer.at, 4, inner), count: inner.count };
  }

  gather({ layout, data, valid, dictionary }: Vector, rows: Indexes): Vector {
    const isCoded = dictionary && dictionary.entries.count < rows.count;
    return {
      layout,
      count: rows.count,
      data: this.pick(data, WIDTHS[layout], rows),
      valid: valid && this.pick(valid, 1, rows),
      dictionary: isCoded ? { ...dictionary, indexes: this.pick(dictionary.indexes, 4, rows) } : undefined,
    };
  }

  /** Writes values into some rows of a vector, which has validity. */
  scatter(from: Vector, { at, count }: Indexes, into: Vector): void {
    this.kernels.scatterValues(from.data, WIDTHS[from.layout], at, count, into.data);
    if (from.valid) this.kernels.scatterValues(from.valid, 1, at, count, into.valid);
    else this.kernels.markIndexes(at, count, into.valid);
  }

  /** The rows whose byte is `wanted`. */
  where(bytes: number, count: number, wanted = 1): Indexes {
    const at = this.take(count * 4);
    return { at, count: this.kernels.selectBytes(bytes, count, wanted, at) };
  }

  combine(table: number, left: number, right: number, count: number): number {
    const to = this.take(count);
    this.kernels.combineBytes(table, left, right, count, to);
    return to;
  }

  /** The validity of a result that is null where either is. */
  bothValid(left: number, right: number, count: number): number {
    return left && right && left !== right ? this.combine(AND, left, right, count) : left || right;
  }

  /** A byte for each value, even if none is null. */
  validBytes({ valid, count }: Vector): number {
    return valid || this.filled(count, 1);
  }

  /** A byte for each boolean, set if it is true, and not false or null. */
  trueBytes({ data, valid, count }: Vector): number {
    return this.bothValid(data, valid, count);
  }

  /** With zero, or an empty view, for each null. */
  cleared(vector: Vector): Vector {
    const { layout, count, data, valid } = vector;
    if (!valid) return vector;
    const cleared = this.blank(layout, count, valid);
    this.kernels.clearNulls(data, WIDTHS[layout], valid, count, cleared.data);
    return cleared;
  }

  /** The least and the greatest of some longs. If all are null, the first is the greater. */
  boundsOf({ data, valid, count }: Vector): [bigint, bigint] {
    const bounds = this.blank(Layout.Long, 2);
    for (const [at, start] of integerRange(8, true).reverse().entries()) this.write(bounds, at, start);
    this.kernels.boundLongs(data, valid, count, bounds.data);
    return [this.read(bounds, 0) as bigint, this.read(bounds, 1) as bigint];
  }

  /** The bytes that views point to, or 0 for other values. */
  bytesBehind({ layout, data, valid, count }: Vector): number {
    return layout === Layout.View ? this.kernels.measureViews(data, valid, count) : 0;
  }

  /** Copies the bytes of views one after another. */
  joined(views: Vector): { views: Vector; data: number; size: number } {
    const size = this.bytesBehind(views);
    const [data, copy] = [this.takeBytes(size), this.blank(Layout.View, views.count, views.valid)];
    this.kernels.copyViews(views.data, views.valid, views.count, data, data, copy.data);
    return { views: copy, data, size };
  }

  /** Views that are joined from parts. `append` adds all the parts and counts their bytes, once to measure and once to write. */
  concatenate(count: number, append: (writes: boolean, to: number) => number, valid = 0): Vector {
    const views = this.zeros(Layout.View, count, valid);
    this.kernels.allotViews(views.data, count, this.takeBytes(append(false, views.data)));
    append(true, views.data);
    return views;
  }
}
