import type { Arena, Region } from "../../../columns/kernels/arena.ts";
import { ValueBuffer } from "../../../columns/value-buffer.ts";
import { dataSizeOf, type Values } from "../../../columns/values.ts";
import { plainSize } from "./physical-values.ts";

/** The bits that numbers up to `greatest` take. */
export function bitWidth(greatest: number): number {
  return 32 - Math.clz32(Math.max(greatest, 1));
}

/** The distinct values of a column chunk, for as long as that pays. */
export class Dictionary {
  readonly entries: ValueBuffer;
  readonly #arena: Arena;
  readonly #mostBytes: number;
  readonly #table: Region;
  #tableLog = 0;
  #isOpen = true;

  constructor(arena: Arena, width: number, mostBytes: number) {
    this.entries = new ValueBuffer(arena, width);
    this.#arena = arena;
    this.#mostBytes = mostBytes;
    this.#table = arena.region();
  }

  get indexWidth(): number {
    return bitWidth(this.entries.count - 1);
  }

  /** The address of the values' indexes, or 0 if this page and all later ones are to be plain. */
  index(values: Values): number {
    if (!this.#isOpen) return 0;
    const arena = this.#arena;
    const { entries } = this;
    const known = entries.count;
    const indexes = arena.take(Math.max(values.count, known) * 4);
    entries.reserveData(dataSizeOf(values, arena));
    if (!entries.width) entries.reserveOffsets(values.count);
    const log = bitWidth(known + values.count) + 1;
    if (log > this.#tableLog) {
      this.#tableLog = log;
      const table = this.#table.reserve(4 << log);
      arena.heap.bytes.fill(0, table, table + (4 << log));
      this.#insert(entries.values, 0, indexes);
    }
    entries.count = this.#insert(values, known, indexes);

    const size = plainSize(entries.values, arena);
    const pays = known > 0 || size + (values.count * this.indexWidth) / 8 < plainSize(values, arena);
    this.#isOpen = values.count === 0 || (pays && size <= this.#mostBytes);
    if (this.#isOpen) return indexes;
    entries.count = known;
    return 0;
  }

  #insert({ data, offsets, width, count }: Values, known: number, indexes: number): number {
    const { kernels } = this.#arena.heap;
    const entries = this.entries.values;
    const [table, log] = [this.#table.address, this.#tableLog];
    return width === 4 || width === 8
      ? kernels.indexNumbers(data, width, count, table, log, entries.data, known, indexes)
      : kernels.indexBytes(data, offsets, width, count, table, log, entries.data, entries.offsets, known, indexes);
  }
}
