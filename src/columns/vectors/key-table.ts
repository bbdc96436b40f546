// Hashing rows by the values of some columns. `assembly/query/keys.ts` has the layout of a key.
import type { Region } from "../kernels/arena.ts";
import type { Heap } from "../kernels/heap.ts";
import { Layout } from "../kernels/layout.ts";
import { BytePool } from "./row-store.ts";
import type { Vector } from "./vector.ts";
import { Workspace } from "./workspace.ts";

const [WORD, SLOT] = [8, 8];

/** Where each column lies in a key. */
export class KeyShape {
  readonly words: number;
  readonly views: number;
  readonly #layouts: readonly Layout[];
  readonly #places: number[];
  /** Of the bits that tell a null from a zero, or -1 if there are none. */
  readonly #nulls: number;

  /** Unless it `hasNulls`, the caller leaves out the rows with a null in their key. */
  constructor(layouts: readonly Layout[], hasNulls: boolean) {
    this.#layouts = layouts;
    this.views = layouts.filter((layout) => layout === Layout.View).length;
    let [view, word] = [0, this.views];
    this.#places = layouts.map((layout) => {
      if (layout === Layout.View) return view++ * WORD;
      word += layout === Layout.Wide ? 2 : 1;
      return (word - (layout === Layout.Wide ? 2 : 1)) * WORD;
    });
    const needsBits = hasNulls && this.views < layouts.length;
    this.#nulls = needsBits ? word * WORD : -1;
    this.words = word + (needsBits ? Math.ceil(layouts.length / 64) : 0);
  }

  #nullBit(keys: number, column: number): [address: number, bit: number] {
    return [this.#nulls < 0 ? 0 : keys + this.#nulls + (column >> 3), 1 << (column & 7)];
  }

  pack(columns: readonly Vector[], count: number, space: Workspace, seed = 0): { keys: number; hashes: number } {
    const stride = this.words * WORD;
    const keys = this.#nulls < 0 ? space.take(count * stride) : space.filled(count * stride, 0);
    for (const [at, { layout, data, valid }] of columns.entries())
      space.kernels.packKey(layout, data, valid, count, keys + this.#places[at]!, stride, ...this.#nullBit(keys, at));
    const hashes = space.take(count * 4);
    space.kernels.hashKeys(keys, this.words, this.views, count, seed, hashes);
    return { keys, hashes };
  }

  unpack(keys: number, count: number, space: Workspace): Vector[] {
    return this.#layouts.map((layout, at) => {
      const vector = space.blank(layout, count, space.take(count));
      const place = [keys + this.#places[at]!, this.words * WORD, ...this.#nullBit(keys, at)] as const;
      return space.kernels.unpackKey(layout, ...place, count, vector.data, vector.valid)
        ? vector
        : { ...vector, valid: 0 };
    });
  }
}

/** Where the dictionaries of a key's columns allow few combinations, `number` is shown only one row of each. */
function byCodes(
  columns: readonly Vector[],
  count: number,
  space: Workspace,
  number: (columns: Vector[], count: number) => number,
): number | undefined {
  const combinations = columns.reduce((all, { dictionary }) => all * (dictionary?.entries.count ?? Infinity), 1);
  if (!(combinations * 4 <= count)) return undefined;
  const [codes, places, at] = [
    space.filled(count * 4, 0),
    space.filled(combinations * 4, 255),
    space.take(combinations * 4),
  ];
  for (const { dictionary } of columns)
    space.kernels.extendCodes(codes, dictionary!.indexes, dictionary!.entries.count, count);
  const firsts = { at, count: space.kernels.firstOfCodes(codes, count, places, at) };
  const numbers = number(
    columns.map((column) => ({ ...space.gather(column, firsts), dictionary: undefined })),
    firsts.count,
  );
  const byCode = space.integers(places, combinations);
  for (let code = 0; code < combinations; code++)
    if (byCode[code]! >= 0) byCode[code] = space.heap.uint32(numbers + byCode[code]! * 4);
  return space.pick(places, 4, { at: codes, count });
}

/** Numbers the distinct keys that it is shown, from 0. Null equals null, as NaN does NaN and -0 does 0. */
export class KeyTable {
  size = 0;
  readonly #shape: KeyShape;
  readonly #space: Workspace;
  readonly #pool: BytePool;
  readonly #keys: Region;
  #slots: Region;
  #capacity = 0;

  constructor(shape: KeyShape, heap: Heap) {
    this.#shape = shape;
    this.#space = new Workspace(heap);
    this.#pool = new BytePool(this.#space);
    this.#keys = this.#space.region();
    this.#slots = this.#space.region();
    this.reserve(1);
  }

  /** What its keys take, with their share of the slots. */
  get bytes(): number {
    return this.size * (this.#shape.words * WORD + SLOT * 3) + this.#pool.bytes;
  }

  /** Makes room for so many keys in all. */
  reserve(keys: number): void {
    const [space, stride] = [this.#space, this.#shape.words * WORD];
    this.#keys.reserve(keys * stride, this.size * stride);
    if (keys * 1.5 < this.#capacity) return;
    const [capacity, slots] = [2 ** Math.ceil(Math.log2(keys * 2)), space.region()];
    const start = slots.reserve(capacity * SLOT);
    space.heap.bytes.fill(0, start, start + capacity * SLOT);
    space.kernels.moveSlots(this.#slots.address, this.#capacity, start, capacity - 1);
    this.#slots.free();
    [this.#slots, this.#capacity] = [slots, capacity];
  }

  /** The address of each row's number. New keys are added. A row that is not `valid` gets -1. */
  add(columns: readonly Vector[], count: number, space: Workspace, valid = 0): number {
    const coded = valid ? undefined : byCodes(columns, count, space, (few, rows) => this.add(few, rows, space));
    if (coded) return coded;
    this.reserve(this.size + count);
    const [before, { words, views }] = [this.size, this.#shape];
    const numbers = this.#number(columns, count, space, valid, true);
    const added = [this.#keys.address + before * words * WORD, words, views, this.size - before] as const;
    const bytes = views && space.kernels.keepKeyBytes(...added, 0);
    if (bytes > 0) space.kernels.keepKeyBytes(...added, this.#pool.take(bytes));
    return numbers;
  }

  /** The same, with -1 for a key that it does not have. */
  find(columns: readonly Vector[], count: number, space: Workspace, valid = 0): number {
    return this.#number(columns, count, space, valid, false);
  }

  #number(columns: readonly Vector[], count: number, space: Workspace, valid: number, adds: boolean): number {
    const { words, views } = this.#shape;
    const { keys, hashes } = this.#shape.pack(columns, count, space);
    const table = [this.#slots.address, this.#capacity - 1, this.#keys.address, adds ? this.size : -1] as const;
    const size = space.kernels.numberKeys(...table, keys, words, views, hashes, valid, count, hashes);
    if (adds) this.size = size;
    return hashes;
  }

  /** The columns of the keys from `start` to `end`. They point into the table. */
  columns(start: number, end: number, space: Workspace): Vector[] {
    return this.#shape.unpack(this.#keys.address + start * this.#shape.words * WORD, end - start, space);
  }

  close(): void {
    this.#space.release();
  }
}
