import { littleEndianBytes } from "../base/bytes.ts";
import { DOUBLE, FLOAT, familyOf, isSigned, type PrimitiveType } from "../base/data-type.ts";
import { remember } from "../base/remember.ts";
import type { Scalar } from "../base/scalar.ts";
import { scalarBytes } from "../columns/build-column.ts";
import type { Column } from "../columns/column.ts";
import type { Arena } from "../columns/kernels/arena.ts";
import { createKeySet } from "../columns/key-set.ts";
import { convertValues, copyInColumn, dataSizeOf, toComparable, type Values } from "../columns/values.ts";
import { EQUAL, type ValueTest } from "./filter.ts";
import { isPlain } from "./value-list.ts";

/** Up to this many values of an IN list, comparing with each is faster than hashing. */
const FEW_VALUES = 4;

/** Integers no farther apart than this are looked up in a bitmap, which then takes half a megabyte. */
const DENSE_SPAN = 2n ** 22n;

function isDense({ type, values }: ValueTest & { op: "in" }, width: number): boolean {
  if (!isPlain(values) || familyOf(type) !== "integer" || !isSigned(type) || (width !== 4 && width !== 8)) return false;
  return (values.at(-1) as bigint) - (values[0] as bigint) < DENSE_SPAN;
}

function literalBytes(value: Scalar, width: number): Uint8Array {
  return typeof value === "bigint" ? littleEndianBytes(value, width) : scalarBytes(value, width === 4 ? FLOAT : DOUBLE);
}

function compare(values: Values, test: ValueTest, value: Scalar, accept: number, arena: Arena): number {
  const { kernels } = arena.heap;
  const { data, offsets, width, count } = values;
  const bytes = literalBytes(value, width);
  const literal = arena.copyIn(bytes);
  const bits = arena.takeBits(count);
  const family = familyOf(test.type);
  if (family === "bytes") kernels.compareBytes(data, offsets, width, count, literal, bytes.length, accept, bits);
  else
    (family === "float" ? kernels.compareFloats : kernels.compareIntegers)(data, width, count, literal, accept, bits);
  return bits;
}

/** Evaluates the value tests of one filter with kernels. */
export class ValueTester {
  readonly #lasting: Arena;
  readonly #sets = new Map<number, number>();

  /** `lasting` holds the hash sets of IN lists. */
  constructor(lasting: Arena) {
    this.#lasting = lasting;
  }

  /** A bitmap, taken from `arena`, of the values that pass. They are in the test's type. */
  test(test: ValueTest, input: Values, arena: Arena): number {
    const { kernels } = arena.heap;
    const values = convertValues(input, toComparable(test.type), arena);
    if (test.op === "compare") return compare(values, test, test.value, test.accept, arena);
    const { data, offsets, width, count } = values;
    const bits = arena.takeBits(count);
    if (test.op === "like") {
      const pattern = arena.copyIn(new Uint8Array(test.pattern.buffer));
      kernels.matchLike(data, offsets, count, pattern, test.pattern.length, bits);
    } else if (isPlain(test.values) && test.values.length <= FEW_VALUES) {
      kernels.fillBits(bits, count, false);
      for (const value of test.values) kernels.orBits(bits, compare(values, test, value, EQUAL, arena), count);
    } else if (isDense(test, width)) {
      const list = test.values as readonly bigint[];
      const [least, span] = [list[0]!, Number(list.at(-1)! - list[0]!) + 1];
      const table = remember(this.#sets, test.id, () => this.#bitmapOf(list, span));
      kernels.probeRange(table, least, span, data, width, count, bits);
    } else {
      const { values: list, type } = test;
      const build = (): number => (isPlain(list) ? this.#buildSet(list, width, arena) : this.#setOf(list, type, arena));
      const set = remember(this.#sets, test.id, build);
      kernels.probeKeys(set, data, offsets, width, count, 0, bits);
    }
    if (test.negated) kernels.invertBits(bits, count);
    return bits;
  }

  #bitmapOf(values: readonly bigint[], span: number): number {
    const bits = new Uint8Array((span >>> 3) + 1);
    for (const place of values.map((value) => Number(value - values[0]!))) bits[place >>> 3]! |= 1 << (place & 7);
    return this.#lasting.copyIn(bits);
  }

  #setOf(column: Column, type: PrimitiveType, arena: Arena): number {
    return arena.scoped(() => {
      const keys = convertValues(copyInColumn(type, column, arena), toComparable(type), arena);
      const set = createKeySet(this.#lasting, keys.count, dataSizeOf(keys, arena));
      arena.heap.kernels.insertKeys(set, keys.data, keys.offsets, keys.width, keys.count, 0);
      return set;
    });
  }

  #buildSet(values: readonly Scalar[], width: number, arena: Arena): number {
    // The two zeros are equal but have different bytes.
    const keys = values
      .flatMap((value) => (value === 0 ? [0, -0] : [value]))
      .map((value) => literalBytes(value, width));
    const set = createKeySet(
      this.#lasting,
      keys.length,
      keys.reduce((size, key) => size + key.length, 0),
    );
    for (const key of keys)
      arena.scoped(() => arena.heap.kernels.insertKeys(set, arena.copyIn(key), 0, key.length, 1, 0));
    return set;
  }
}
