import { decodeUtf8, encodeUtf8 } from "../../../base/bytes.ts";
import type { Arena } from "../../../columns/kernels/arena.ts";
import { Cell, Split } from "../../../columns/kernels/cell.ts";
import type { Heap } from "../../../columns/kernels/heap.ts";
import { parseJsonValue } from "../parse-json-value.ts";

const KEY_BYTES = 12;
/** Keeps the columns out of each other's cache sets. */
const PADDING = 72;

/** The cells of one column, in the heap. */
export interface Cells {
  readonly address: number;
  readonly count: number;
}

export function isMissing(heap: Heap, { address }: Cells, row: number): boolean {
  return heap.uint32(address + row * Cell.Bytes) === 0;
}

/** `null` for an empty cell. */
export function csvText(heap: Heap, { address }: Cells, row: number): string | null {
  const size = heap.uint32(address + row * Cell.Bytes + 4);
  if (size === 0) return null;
  const text = decodeUtf8(heap.at(heap.uint32(address + row * Cell.Bytes), size & Cell.Length));
  return size & Cell.Escaped ? text.replaceAll('""', '"') : text;
}

export function jsonValue(heap: Heap, { address }: Cells, row: number): unknown {
  const size = heap.uint32(address + row * Cell.Bytes + 4);
  const quote = size & Cell.Quoted ? 1 : 0;
  const start = heap.uint32(address + row * Cell.Bytes) - quote;
  return size === 0 ? null : parseJsonValue(decodeUtf8(heap.at(start, (size & Cell.Length) + quote * 2)));
}

/** A JSON key as it is written, without its quotes. */
export function spellKey(name: string): string {
  return JSON.stringify(name).slice(1, -1);
}

/** What a splitter fills, and the words that tell it so. */
export class CellTable {
  readonly split: number;
  readonly #arena: Arena;

  constructor(arena: Arena) {
    this.#arena = arena;
    this.split = arena.take(Split.Bytes);
    arena.heap.at(this.split, Split.Bytes).fill(0);
  }

  get(word: Split): number {
    return this.#arena.heap.uint32(this.split + word);
  }

  set(word: Split, value: number): void {
    this.#arena.heap.setUint32(this.split + word, value);
  }

  /** Takes room from the arena. `keys` gives the column of each JSON key. */
  prepare(columns: number, rows: number, keys: ReadonlyMap<string, number> = new Map()): void {
    const arena = this.#arena;
    const stride = rows * Cell.Bytes + PADDING;
    this.set(Split.Table, arena.take(columns * stride));
    this.set(Split.Lines, arena.take(rows * 4));
    this.set(Split.Stride, stride);
    this.set(Split.Columns, columns);
    this.set(Split.Capacity, rows);
    const entries = [...keys].flatMap(([key, column]) => {
      const bytes = encodeUtf8(key);
      return [arena.copyIn(bytes), bytes.length, column];
    });
    const address = arena.take(keys.size * KEY_BYTES);
    for (const [at, word] of entries.entries()) arena.heap.setUint32(address + at * 4, word);
    this.set(Split.Keys, address);
    this.set(Split.KeyCount, keys.size);
  }

  column(at: number, count: number): Cells {
    return { address: this.get(Split.Table) + at * this.get(Split.Stride), count };
  }

  lineOf(row: number): number {
    return this.#arena.heap.uint32(this.get(Split.Lines) + row * 4);
  }
}
