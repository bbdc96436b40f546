import { remember } from "../../base/remember.ts";
import type { Arena } from "../../columns/kernels/arena.ts";
import type { KeyColumn } from "../../columns/key-set.ts";
import { convertValues } from "../../columns/values.ts";
import { type ExpressionTest, expressionsOf, type Filter, type Predicate, type ValueTest } from "../../expr/filter.ts";
import type { TestRows } from "../../expr/filter-batch.ts";
import type { ValueTester } from "../../expr/value-tester.ts";
import type { Decoding } from "../../files/reader/decoding.ts";
import type { Dictionary } from "../../files/reader/leaf-batch.ts";
import { assemble } from "./assemble.ts";
import type { Binding, LeafBinding } from "./bind-fields.ts";
import type { BoundFile } from "./bound-file.ts";
import { keyColumnOf } from "./key-columns.ts";
import type { LeafSet } from "./leaf-set.ts";

let testRows: TestRows | undefined;

/** To be awaited before a filter is applied. Only one with expressions needs their engine. */
export async function prepareToApply(filter: Filter): Promise<void> {
  if (!testRows && expressionsOf(filter).length > 0) ({ testRows } = await import("../evaluate/filter-expressions.ts"));
}

/** Evaluates a filter on the rows of one row group, decoding a column only when a predicate needs it. */
export class RowFilter {
  readonly #leaves: LeafSet;
  readonly #bound: BoundFile;
  readonly #tester: ValueTester;
  readonly #scratch: Arena;
  readonly #entries = new Map<number, { table: number; passing: number }>();

  constructor(leaves: LeafSet, bound: BoundFile, tester: ValueTester, scratch: Arena) {
    this.#leaves = leaves;
    this.#bound = bound;
    this.#tester = tester;
    this.#scratch = scratch;
  }

  /** Tests each entry of a dictionary once, giving a byte for each and how many passed. */
  testEntries(test: ValueTest, binding: LeafBinding, dictionary: Dictionary): { table: number; passing: number } {
    return remember(this.#entries, test.id, () => {
      const scratch = this.#scratch;
      const { kernels } = scratch.heap;
      const values = this.#leaves.convertDictionary(binding, dictionary);
      const table = this.#leaves.arena.take(values.count);
      return scratch.scoped(() => {
        const bits = this.#tester.test(test, values, scratch);
        kernels.unpackBits(bits, 0, values.count, table);
        return { table, passing: kernels.countBits(bits, values.count) };
      });
    });
  }

  /** Clears the bits of `mask` whose rows, from `start` to `end`, do not pass. */
  *apply(filter: Filter, start: number, end: number, mask: number): Decoding<void> {
    const scratch = this.#scratch;
    const { heap } = scratch;
    const { kernels } = heap;
    const rows = end - start;
    if (filter === true || kernels.findBit(mask, 0, rows, true) === rows) return;
    if (filter === false) return kernels.fillBits(mask, rows, false);
    if (filter.op === "expression") return yield* this.#compute(filter, start, end, mask);
    if (!("operands" in filter)) {
      const binding = this.#bound.probes.get(filter.key)!;
      yield* this.#leaves.load(binding, [start, end], scratch);
      return scratch.scoped(() => kernels.andBits(mask, this.#evaluate(filter, binding, rows), rows));
    }
    if (filter.op === "and") {
      for (const operand of filter.operands) yield* this.apply(operand, start, end, mask);
      return;
    }
    const [candidates, passed] = [scratch.takeBits(rows), scratch.takeBits(rows)];
    kernels.sliceBits(mask, 0, rows, candidates);
    kernels.fillBits(mask, rows, false);
    for (const operand of filter.operands) {
      kernels.sliceBits(candidates, 0, rows, passed);
      yield* this.apply(operand, start, end, passed);
      kernels.orBits(mask, passed, rows);
      kernels.invertBits(passed, rows);
      kernels.andBits(candidates, passed, rows);
    }
  }

  *#compute(test: ExpressionTest, start: number, end: number, mask: number): Decoding<void> {
    const [leaves, scratch, { inputs }] = [this.#leaves, this.#scratch, this.#bound];
    for (const key of test.keys) yield* leaves.load(inputs.get(key)!, [start, end], scratch);
    const columnOf = (key: number): KeyColumn => {
      const binding = inputs.get(key)!;
      return keyColumnOf(binding.field, assemble(binding, end - start, leaves, scratch), key);
    };
    testRows!(test, end - start, columnOf, mask, scratch);
  }

  #evaluate(predicate: Predicate, binding: Binding, rows: number): number {
    if (binding.kind === "constant") throw new Error("constants are decided when a file is bound");
    const scratch = this.#scratch;
    const { kernels } = scratch.heap;
    const batch = this.#leaves.batchOf(binding);
    if (predicate.op === "null") {
      const definition = binding.kind === "sequence" ? 0 : binding.node.levels.definition;
      const bits = batch.markPresent(batch.maxRepetition ? batch.markStarts(0, scratch) : 0, definition, scratch);
      if (!predicate.negated) kernels.invertBits(bits, rows);
      return bits;
    }
    let passed: number;
    if (batch.dictionary && binding.kind === "leaf") {
      const { table } = this.testEntries(predicate, binding, batch.dictionary);
      passed = scratch.takeBits(rows);
      kernels.gatherBits(table, batch.dictionary.values.count, batch.indexes.data.address, batch.indexes.count, passed);
    } else {
      const values = convertValues(batch.values.values, binding.kind === "leaf" ? binding.steps : [], scratch);
      passed = this.#tester.test(predicate, values, scratch);
    }
    if (batch.allDefined) return passed;
    const bits = scratch.takeBits(rows);
    kernels.depositBits(passed, batch.markDefined(batch.maxDefinition, scratch), rows, bits);
    return bits;
  }
}
