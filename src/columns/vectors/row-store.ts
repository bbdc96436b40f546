import { KIB, MIB } from "../../base/limits.ts";
import type { Region } from "../kernels/arena.ts";
import type { Heap } from "../kernels/heap.ts";
import { Layout } from "../kernels/layout.ts";
import { type Vector, WIDTHS } from "./vector.ts";
import { Workspace } from "./workspace.ts";

/** The bytes of views, kept for as long as a workspace lasts. They never move. */
export class BytePool {
  bytes = 0;
  readonly #space: Workspace;
  #next = 0;
  #room = 0;

  constructor(space: Workspace) {
    this.#space = space;
  }

  take(size: number): number {
    if (size > this.#room || this.#next === 0) {
      this.#room = Math.max(size, Math.min(MIB, KIB + this.bytes));
      this.#next = this.#space.takeBytes(this.#room);
    }
    this.bytes += size;
    this.#room -= size;
    this.#next += size;
    return this.#next - size;
  }

  /** Writes views of the kept bytes at `to`. */
  keep(views: Vector, to: number): void {
    const data = this.take(this.#space.bytesBehind(views));
    this.#space.kernels.copyViews(views.data, views.valid, views.count, data, data, to);
  }
}

/** Rows that are kept beyond their frames. Appending may move its vectors. */
export class RowStore {
  rows = 0;
  readonly #space: Workspace;
  readonly #pool: BytePool;
  readonly #columns: { readonly layout: Layout; readonly data: Region; readonly valid: Region }[];
  readonly #rowBytes: number;

  constructor(layouts: readonly Layout[], heap: Heap, likelyRows = 0) {
    const space = new Workspace(heap);
    this.#space = space;
    this.#pool = new BytePool(space);
    this.#columns = layouts.map((layout) => ({ layout, data: space.region(), valid: space.region() }));
    this.#rowBytes = layouts.reduce((bytes, layout) => bytes + WIDTHS[layout], 1);
    for (const { layout, data } of this.#columns) data.reserve(likelyRows * WIDTHS[layout]);
  }

  get bytes(): number {
    return this.rows * this.#rowBytes + this.#pool.bytes;
  }

  get vectors(): Vector[] {
    return this.#columns.map(({ layout, data, valid }) => ({
      layout,
      count: this.rows,
      data: data.address,
      valid: valid.address,
      dictionary: undefined,
    }));
  }

  append(vectors: readonly Vector[], count: number): void {
    const [{ heap }, { rows }] = [this.#space, this];
    for (const [at, { layout, data, valid }] of this.#columns.entries()) {
      const [vector, width] = [vectors[at]!, WIDTHS[layout]];
      const to = data.reserve((rows + count) * width, rows * width) + rows * width;
      if (layout === Layout.View) this.#pool.keep(vector, to);
      else heap.bytes.copyWithin(to, vector.data, vector.data + count * width);
      if (!vector.valid && !valid.address) continue;
      const known = valid.address ? rows : 0;
      const start = valid.reserve(rows + count, known);
      heap.bytes.fill(1, start + known, start + rows + count);
      if (vector.valid) heap.bytes.copyWithin(start + rows, vector.valid, vector.valid + count);
    }
    this.rows += count;
  }

  close(): void {
    this.#space.release();
  }
}
