import { remember } from "../../base/remember.ts";
import type { Arena } from "../../columns/kernels/arena.ts";
import { convertValues } from "../../columns/values.ts";
import type { Filter, Predicate, ValueTest } from "../../expr/filter.ts";
import type { ValueTester } from "../../expr/value-tester.ts";
import type { Decoding } from "../../files/reader/decoding.ts";
import type { Dictionary } from "../../files/reader/leaf-batch.ts";
import type { Binding, LeafBinding } from "./bind-fields.ts";
import type { LeafSet } from "./leaf-set.ts";

/** Evaluates a filter on the rows of one row group, decoding a column only when a predicate needs it. */
export class RowFilter {
  readonly #leaves: LeafSet;
  readonly #probes: ReadonlyMap<number, Binding>;
  readonly #tester: ValueTester;
  readonly #scratch: Arena;
  readonly #entries = new Map<number, { table: number; passing: number }>();

  constructor(leaves: LeafSet, probes: ReadonlyMap<number, Binding>, tester: ValueTester, scratch: Arena) {
    this.#leaves = leaves;
    this.#probes = probes;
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
    if (!("operands" in filter)) {
      const binding = this.#probes.get(filter.key)!;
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
    }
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
