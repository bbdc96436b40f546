import { KIB } from "../../base/limits.ts";
import { BatchTooLarge } from "../../columns/batch-budget.ts";
import type { Batch, Column } from "../../columns/column.ts";
import { YOUNG_BATCH_BYTES } from "../../columns/die-young.ts";
import { Arena } from "../../columns/kernels/arena.ts";
import type { Heap } from "../../columns/kernels/heap.ts";
import { encodeKeys } from "../../columns/key-set.ts";
import type { Filter } from "../../expr/filter.ts";
import type { ValueTester } from "../../expr/value-tester.ts";
import type { Decoding } from "../../files/reader/decoding.ts";
import { type RowMask, rowMask } from "../../files/reader/leaf-batch.ts";
import { assemble } from "./assemble.ts";
import type { Binding } from "./bind-fields.ts";
import type { BoundFile } from "./bound-file.ts";
import { keyColumnOf } from "./key-columns.ts";
import { LeafSet } from "./leaf-set.ts";
import type { Counters } from "./report.ts";
import { RowFilter } from "./row-filter.ts";
import type { ScanSpec } from "./task.ts";

/** A stretch of unwanted rows at least this long is skipped; a shorter one is decoded and then dropped. */
const SKIP_ROWS = 1024;
/** A batch is sized by an estimate, and decoded again only if it comes out this many times too large. */
const TOLERANCE = 1.5;
/** A batch with less than this for each column costs more in objects than in decoding. */
const LEAST_COLUMN_BYTES = 64 * KIB;
/** Where no footer tells. */
const LIKELY_TEXT_BYTES = 16;

/** The deletes of the rows being read, in the heap. */
export interface Deletes {
  /** A bitmap whose first bit is the row `firstPosition` of the file, or 0. */
  readonly positions: number;
  readonly firstPosition: number;
  /** In the order of the file's `keys`. */
  readonly keySets: readonly { readonly set: number; readonly rank: number }[];
}

/** Works on rows where they were decoded, so that no batch is made of them. */
export interface Consumer {
  /** The bindings are loaded, and stay so until `use` has ended. It may be called again for fewer rows. */
  take(bindings: readonly Binding[], rows: number, leaves: LeafSet): void;
  use(): Promise<void>;
}

/** Reads one row group a batch at a time, in the order: deleted positions, filter, equality deletes, the rest. */
export class RowGroupReader {
  readonly leaves: LeafSet;
  readonly filter: RowFilter;
  /** An estimate of a row's decoded size, which each batch corrects. */
  rowBytes: number;
  /** Of the rows of the last batch, those that no filter or delete took out. */
  #keptShare = 1;
  readonly #bound: BoundFile;
  readonly #spec: ScanSpec;
  /** Lasts for one batch. */
  readonly #scratch: Arena;

  constructor(bound: BoundFile, rowGroup: number, spec: ScanSpec, tester: ValueTester, heap: Heap) {
    const group = bound.file.rowGroups[rowGroup]!;
    this.#bound = bound;
    this.#spec = spec;
    this.#scratch = new Arena(heap);
    this.leaves = new LeafSet(
      bound.file,
      rowGroup,
      [...bound.outputs, ...bound.probes.values(), ...bound.inputs.values(), ...bound.keys.flat()],
      heap,
    );
    this.filter = new RowFilter(this.leaves, bound, tester, this.#scratch);
    const bytes = this.leaves.leaves.reduce((sum, { reader, node, levelBytes, values }) => {
      const { levels, bytes } = reader.size ?? { levels: group.rows, bytes: group.rows * LIKELY_TEXT_BYTES };
      return sum + Math.max(0, levels * levelBytes + (values && !node.width ? bytes : 0));
    }, 0);
    this.rowBytes = Math.max(1, bytes / Math.max(1, group.rows));
  }

  /** Reads the next batch from the row `start`, stopping at `end` or before. `batch` is absent if no row survived. */
  *read(
    start: number,
    end: number,
    filter: Filter,
    deletes: Deletes,
    counters: Counters,
    consumer?: Consumer,
  ): Decoding<{ end: number; batch?: Batch }> {
    const { batchRows, batchBytes, smallBatches } = this.#spec;
    const small = Math.max(YOUNG_BATCH_BYTES, this.leaves.count * LEAST_COLUMN_BYTES);
    const wanted = smallBatches ? Math.min(small / this.#keptShare, batchBytes) : batchBytes;
    let rows = Math.max(1, Math.min(end - start, batchRows, Math.floor(wanted / this.rowBytes)));
    for (; ; rows = Math.ceil(rows / 4)) {
      try {
        this.leaves.start(rows, batchBytes * TOLERANCE);
        const { batch, deleted } = yield* this.#readRows(start, start + rows, filter, deletes, consumer);
        // Falling slowly keeps batches from swinging between too large and too small where rows vary.
        this.rowBytes = Math.max(1, this.leaves.budget.used / rows, this.rowBytes / 2);
        this.#keptShare = batch.rows / rows;
        counters.rowsScanned += rows;
        counters.rowsDeleted += deleted;
        return batch.rows > 0 ? { end: start + rows, batch } : { end: start + rows };
      } catch (error) {
        if (!(error instanceof BatchTooLarge)) throw error;
        this.rowBytes = Math.max(this.rowBytes, (batchBytes * 4) / rows);
      } finally {
        this.leaves.output.end();
        this.#scratch.release();
      }
    }
  }

  *#readRows(
    start: number,
    end: number,
    filter: Filter,
    deletes: Deletes,
    consumer: Consumer | undefined,
  ): Decoding<{ batch: Batch; deleted: number }> {
    const { leaves } = this;
    const scratch = this.#scratch;
    const { kernels } = scratch.heap;
    const rows = end - start;
    const mask = scratch.takeBits(rows);
    if (deletes.positions) {
      kernels.sliceBits(deletes.positions, leaves.group.firstRow + start - deletes.firstPosition, rows, mask);
      kernels.invertBits(mask, rows);
    } else {
      kernels.fillBits(mask, rows, true);
    }
    const undeleted = kernels.countBits(mask, rows);
    yield* this.filter.apply(filter, start, end, mask);
    const passed = kernels.countBits(mask, rows);
    if (passed > 0) yield* this.#applyKeySets(start, end, deletes, mask);
    const alive = kernels.countBits(mask, rows);
    const deleted = rows - undeleted + passed - alive;

    const columns: Column[] = [];
    if (alive > 0 && this.#bound.outputs.length > 0) {
      const kept = alive < rows ? rowMask(mask, rows, scratch) : undefined;
      if (kept) leaves.keep(kept, scratch);
      const { ranges, selection } = kept
        ? this.#withoutGaps(start, rows, kept)
        : { ranges: [start, end], selection: undefined };
      leaves.output.start(alive * this.rowBytes * TOLERANCE, leaves.count);
      // One column at a time, so that each is finished while it is still in the processor's cache.
      for (const binding of this.#bound.outputs) {
        yield* leaves.load(binding, ranges, scratch, selection);
        if (consumer) continue;
        columns.push(assemble(binding, alive, leaves, scratch));
        leaves.unload(binding);
      }
    }
    if (alive > 0) consumer?.take(this.#bound.outputs, alive, leaves);
    return { batch: { rows: alive, columns }, deleted };
  }

  *#applyKeySets(start: number, end: number, { keySets }: Deletes, mask: number): Decoding<void> {
    const scratch = this.#scratch;
    const { kernels } = scratch.heap;
    const rows = end - start;
    for (const [at, { set, rank }] of keySets.entries()) {
      const bindings = this.#bound.keys[at]!;
      for (const binding of bindings) yield* this.leaves.load(binding, [start, end], scratch);
      scratch.scoped(() => {
        const columns = bindings.map((binding) =>
          keyColumnOf(binding.field, assemble(binding, rows, this.leaves, scratch)),
        );
        const keys = encodeKeys(columns, rows, scratch);
        const found = scratch.takeBits(rows);
        kernels.probeKeys(set, keys.data, keys.offsets, keys.width, rows, rank, found);
        kernels.invertBits(found, rows);
        kernels.andBits(mask, found, rows);
      });
    }
  }

  /** The row ranges around the kept rows, in whole words of the mask, and the mask of those ranges joined. */
  #withoutGaps(start: number, rows: number, kept: RowMask): { ranges: number[]; selection: RowMask } {
    const { heap } = this.#scratch;
    const joined = this.#scratch.takeBits(rows);
    const ranges: number[] = [];
    let covered = 0;
    for (let next = heap.kernels.findBit(kept.bits, 0, rows, true); next < rows; ) {
      const from = next - (next % 64);
      let to: number;
      do {
        to = Math.min(rows, next - (next % 64) + 64);
        next = heap.kernels.findBit(kept.bits, to, rows, true);
      } while (next < rows && next - to < SKIP_ROWS);
      heap.kernels.sliceBits(kept.bits, from, to - from, joined + covered / 8);
      ranges.push(start + from, start + to);
      covered += to - from;
    }
    return { ranges, selection: covered === rows ? kept : rowMask(joined, covered, this.#scratch) };
  }

  close(): void {
    this.leaves.close();
    this.#scratch.release();
  }
}
