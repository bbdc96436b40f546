// Arrow's metadata is FlatBuffers: tables that point at each other, with nothing to keep a pointer inside the bytes.
import { decodeUtf8, viewOf } from "../../base/bytes.ts";
import { corrupt, type LakeError } from "../../base/lake-error.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";

export type TableName = "message" | "footer" | "schema" | "field" | "batch" | "dictionary" | "pair";

export const BLOCK_BYTES = 24;
/** By slot, what a FlatBuffers table points at: a table, a vector of tables, or a vector of items of so many bytes. */
const LAYOUTS: Record<TableName, Record<number, TableName | [TableName] | number>> = {
  message: { 4: ["pair"] },
  footer: { 1: "schema", 2: BLOCK_BYTES, 3: BLOCK_BYTES, 4: ["pair"] },
  schema: { 1: ["field"], 2: ["pair"] },
  field: { 0: 1, 5: ["field"], 6: ["pair"] },
  batch: { 1: 16, 2: 16, 4: 8 },
  dictionary: { 1: "batch" },
  pair: { 0: 1, 1: 1 },
};

export function damaged(how: string): LakeError {
  return corrupt(`the Arrow metadata is damaged: ${how}`);
}

/** Tables and items are named by where they start. */
export class IpcMetadata {
  readonly root: number;
  readonly #view: DataView;
  /** Tables may be shared, so that a few bytes would stand for a huge tree. */
  #tablesLeft: number;

  constructor(bytes: Uint8Array, name: TableName) {
    this.#view = viewOf(bytes);
    this.#tablesLeft = bytes.length;
    this.root = this.#follow(0);
    this.check(this.root, name);
  }

  /** A long may be rounded, but only far above every limit. */
  integerAt(at: number, width: 1 | 2 | 4 | 8): number {
    const view = this.#view;
    if (at < 0 || at + width > view.byteLength) throw damaged("it points outside itself");
    if (width === 8) return Number(view.getBigInt64(at, true));
    return width === 1 ? view.getUint8(at) : width === 2 ? view.getInt16(at, true) : view.getInt32(at, true);
  }

  /** The number in a table's slot, or `absent`. */
  integer(table: number, index: number, width: 1 | 2 | 4 | 8, absent = 0): number {
    const slot = this.#slot(table, index);
    return slot ? this.integerAt(slot, width) : absent;
  }

  /** The string in a slot of a checked table, which is empty if it is absent. */
  text(table: number, index: number): string {
    const start = this.table(table, index);
    if (start === undefined) return "";
    const { buffer, byteOffset } = this.#view;
    return decodeUtf8(new Uint8Array(buffer, byteOffset + start + 4, this.integerAt(start, 4)));
  }

  /** The table that a slot points at. */
  table(table: number, index: number): number | undefined {
    const slot = this.#slot(table, index);
    return slot ? this.#follow(slot) : undefined;
  }

  /** The tables, or the items of `width` bytes, in a slot that may be absent. */
  list(table: number, index: number, width?: number): number[] {
    const slot = this.#slot(table, index);
    return slot ? Array.from(this.#items(slot, width ?? 4), (at) => (width ? at : this.#follow(at))) : [];
  }

  check(table: number, name: TableName, depth = 0): void {
    checkLimit("the nesting of the input's schema", depth, LIMITS.nestingDepth * 2);
    if (--this.#tablesLeft < 0) throw damaged("its parts overlap");
    for (const [index, target] of Object.entries(LAYOUTS[name])) {
      const slot = this.#slot(table, Number(index));
      if (!slot) continue;
      if (typeof target === "number") this.#items(slot, target).next();
      else if (typeof target === "string") this.check(this.#follow(slot), target, depth + 1);
      else for (const item of this.#items(slot, 4)) this.check(this.#follow(item), target[0], depth + 1);
    }
  }

  #follow(at: number): number {
    return at + this.integerAt(at, 4);
  }

  /** Where a table's slot is, or 0 if it is absent. */
  #slot(table: number, index: number): number {
    const slots = table - this.integerAt(table, 4);
    const offset = 4 + index * 2 < this.integerAt(slots, 2) ? this.integerAt(slots + 4 + index * 2, 2) : 0;
    return offset && table + offset;
  }

  /** Where each item of a slot's vector is. */
  *#items(slot: number, width: number): Generator<number> {
    const start = this.#follow(slot) + 4;
    const end = start + (this.integerAt(start - 4, 4) >>> 0) * width;
    if (end > this.#view.byteLength) throw damaged("a list runs past its end");
    for (let at = start; at < end; at += width) yield at;
  }
}
