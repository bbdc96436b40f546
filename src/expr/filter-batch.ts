import { type Field, leafOf } from "../base/field.ts";
import type { Batch } from "../columns/column.ts";
import { Arena } from "../columns/kernels/arena.ts";
import { withArena } from "../columns/kernels/instances.ts";
import { copyInValidity } from "../columns/key-set.ts";
import { columnAt } from "../columns/project-batch.ts";
import { copyInColumn } from "../columns/values.ts";
import type { Filter } from "./filter.ts";
import type { BoundFilter } from "./parse-filter.ts";
import { ValueTester } from "./value-tester.ts";

/** The first row of a batch that passes the filter, or that does not. */
export function findRow(
  fields: readonly Field[],
  batch: Batch,
  where: BoundFilter,
  passes: boolean,
): number | undefined {
  const { rows } = batch;
  const found = withArena((arena) => {
    const { kernels } = arena.heap;
    const tester = new ValueTester(new Arena(arena.heap));
    const evaluate = (filter: Filter): number => {
      const bits = arena.takeBits(rows);
      kernels.fillBits(bits, rows, typeof filter === "boolean" ? filter : filter.op !== "or");
      if (typeof filter === "boolean") return bits;
      if ("operands" in filter) {
        const combine = filter.op === "and" ? kernels.andBits : kernels.orBits;
        for (const operand of filter.operands) arena.scoped(() => combine(bits, evaluate(operand), rows));
        return bits;
      }
      const source = columnAt(fields, batch, where.paths.find((path) => leafOf(path).key === filter.key)!);
      const validity = copyInValidity(source, arena);
      if (validity) kernels.andBits(bits, validity, rows);
      if (filter.op !== "null")
        kernels.andBits(bits, tester.test(filter, copyInColumn(source.type, source.column, arena), arena), rows);
      else if (!filter.negated) kernels.invertBits(bits, rows);
      return bits;
    };
    return kernels.findBit(evaluate(where.filter), 0, rows, passes);
  });
  return found < rows ? found : undefined;
}
