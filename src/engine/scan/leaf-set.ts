import { type PrimitiveType, widthOf } from "../../base/data-type.ts";
import { remember } from "../../base/remember.ts";
import { BatchBudget } from "../../columns/batch-budget.ts";
import { Arena } from "../../columns/kernels/arena.ts";
import type { Heap } from "../../columns/kernels/heap.ts";
import { convertValues, type Values } from "../../columns/values.ts";
import type { DataFile, GroupReader, LeafReader, RowSpan } from "../../files/reader/data-file.ts";
import type { Decoding } from "../../files/reader/decoding.ts";
import type { LeafNode } from "../../files/reader/file-node.ts";
import { TOP_LEVELS } from "../../files/reader/file-node.ts";
import type { Dictionary, LeafBatch, RowMask } from "../../files/reader/leaf-batch.ts";
import { LeafBatchPool } from "../../files/reader/leaf-batch-pool.ts";
import { BatchMemory } from "./batch-memory.ts";
import type { Binding, GroupBinding, LeafBinding, SequenceBinding } from "./bind-fields.ts";

const OFFSET_BYTES = 4;

export interface Leaf {
  readonly reader: LeafReader;
  readonly node: LeafNode;
  /** False for a leaf that only shows where a group is null. */
  values: boolean;
  /** What each level takes in the batch, apart from the data of byte arrays. */
  levelBytes: number;
}

type StoredBinding = Exclude<Binding, { kind: "constant" }>;

function nodeOf(binding: LeafBinding | GroupBinding): LeafNode {
  return binding.kind === "leaf" ? binding.node : binding.witness;
}

/** Bindings with the same key have the same rows. */
function keyOf(binding: StoredBinding): number | string {
  return binding.kind === "sequence" ? `sequence ${binding.field.key}` : nodeOf(binding).index;
}

/** The leaves of one row group that a scan reads, each decoded at most once for a batch. */
export class LeafSet {
  readonly budget = new BatchBudget();
  readonly output: BatchMemory;
  /** Lasts as long as the set. */
  readonly arena: Arena;
  readonly group: RowSpan;
  readonly source: GroupReader;
  readonly #leaves = new Map<number, Leaf>();
  readonly #pool: LeafBatchPool;
  readonly #dictionaries = new Map<string, Values>();
  readonly #loaded = new Map<number | string, LeafBatch>();

  constructor(file: DataFile, group: number, bindings: Iterable<Binding>, heap: Heap) {
    this.group = file.rowGroups[group]!;
    this.arena = new Arena(heap);
    this.output = new BatchMemory(heap);
    this.#pool = new LeafBatchPool(this.arena);
    this.source = file.openGroup(group, this.arena);
    for (const binding of bindings) this.#add(binding);
  }

  get count(): number {
    return this.#leaves.size;
  }

  get leaves(): Leaf[] {
    return [...this.#leaves.values()];
  }

  leaf(node: LeafNode): Leaf {
    return remember(this.#leaves, node.index, () => ({
      reader: this.source.leaf(node),
      node,
      values: false,
      levelBytes: node.levels.repetition ? OFFSET_BYTES : 1,
    }));
  }

  #add(binding: Binding): void {
    if (binding.kind === "group") {
      this.leaf(binding.witness);
      for (const child of binding.children) this.#add(child);
    }
    const node = binding.kind === "leaf" ? binding.node : binding.kind === "sequence" ? binding.stored : undefined;
    if (!node) return;
    const levelBytes = Math.max(widthOf(binding.field.type as PrimitiveType) || OFFSET_BYTES, node.width);
    const leaf = this.leaf(node);
    leaf.values = true;
    leaf.levelBytes = levelBytes;
  }

  /** The decoded rows of a loaded binding. */
  batchOf(binding: StoredBinding): LeafBatch {
    return this.#loaded.get(keyOf(binding))!;
  }

  /** A dictionary in the field's type. It is converted once, not each row that refers to it. */
  convertDictionary(binding: LeafBinding, dictionary: Dictionary): Values {
    if (binding.steps.length === 0) return dictionary.values;
    return remember(this.#dictionaries, `${binding.field.key} ${binding.node.index}`, () =>
      convertValues(dictionary.values, binding.steps, this.arena),
    );
  }

  /** Forgets the last batch. */
  start(rows: number, byteLimit: number): void {
    for (const batch of this.#loaded.values()) this.#pool.giveBack(batch);
    this.#loaded.clear();
    this.budget.start(rows, byteLimit);
  }

  /** Drops rows from everything loaded so far. */
  keep(selection: RowMask, scratch: Arena): void {
    for (const batch of this.#loaded.values()) scratch.scoped(() => batch.keep(selection, scratch));
  }

  /** Decodes what a binding needs and is not loaded yet: the rows in `ranges`, and of those only the `selection`. */
  *load(binding: Binding, ranges: readonly number[], scratch: Arena, selection?: RowMask): Decoding<void> {
    if (binding.kind === "constant") return;
    if (binding.kind === "group")
      for (const child of binding.children) yield* this.load(child, ranges, scratch, selection);
    if (this.#loaded.has(keyOf(binding))) return;
    const { levels, width } = binding.kind === "sequence" ? { levels: TOP_LEVELS, width: 8 } : nodeOf(binding);
    const batch = this.#pool.take(levels, width);
    this.#loaded.set(keyOf(binding), batch);
    if (binding.kind === "sequence") yield* this.#fillSequence(binding, batch, ranges, scratch);
    else yield* this.#read(nodeOf(binding), batch, ranges);
    if (selection) scratch.scoped(() => batch.keep(selection, scratch));
  }

  /** Gives up the rows of a binding that has been assembled. */
  unload(binding: Binding): void {
    if (binding.kind === "constant") return;
    if (binding.kind === "group") for (const child of binding.children) this.unload(child);
    const batch = this.batchOf(binding);
    if (this.#loaded.delete(keyOf(binding))) this.#pool.giveBack(batch);
  }

  *#read(node: LeafNode, batch: LeafBatch, ranges: readonly number[]): Decoding<void> {
    const { reader, values, levelBytes } = this.leaf(node);
    const target = { batch, values, levelBytes, budget: this.budget };
    for (let at = 0; at < ranges.length; at += 2)
      yield* reader.read(ranges[at]!, ranges[at + 1]! - ranges[at]!, target);
  }

  *#fillSequence(
    { sequence, stored }: SequenceBinding,
    batch: LeafBatch,
    ranges: readonly number[],
    scratch: Arena,
  ): Decoding<void> {
    const { kernels } = scratch.heap;
    const { values } = batch;
    for (let at = 0; at < ranges.length; at += 2) {
      const count = ranges[at + 1]! - ranges[at]!;
      const first = sequence.first + sequence.step * BigInt(this.group.firstRow + ranges[at]!);
      this.budget.charge(count * 8);
      kernels.fillSequence(values.reserveData(count * 8), count, first, sequence.step);
      values.count += count;
    }
    batch.rows = batch.count = values.count;
    if (!stored) return;
    const given = this.#pool.take(stored.levels, stored.width);
    try {
      yield* this.#read(stored, given, ranges);
      given.materialise(this.budget);
      scratch.scoped(() => {
        const rows = scratch.take(batch.rows * 4);
        const count = kernels.selectBits(given.markDefined(stored.levels.definition, scratch), batch.rows, rows);
        kernels.scatterLongs(given.values.data.address, rows, count, values.data.address);
      });
    } finally {
      this.#pool.giveBack(given);
    }
  }

  close(): void {
    for (const { reader } of this.#leaves.values()) reader.close();
    this.arena.release();
  }
}
