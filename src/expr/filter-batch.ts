import { type Field, leafOf } from "../base/field.ts";
import type { Batch } from "../columns/column.ts";
import { Arena } from "../columns/kernels/arena.ts";
import { withArena } from "../columns/kernels/instances.ts";
import { copyInValidity, type KeyColumn } from "../columns/key-set.ts";
import { columnAt } from "../columns/project-batch.ts";
import { copyInColumn } from "../columns/values.ts";
import type { ExpressionTest, Filter, Predicate } from "./filter.ts";
import type { BoundFilter } from "./parse-filter.ts";
import { ValueTester } from "./value-tester.ts";

/** Clears the bits of `mask` whose rows fail an expression. `columns` gives the column of the field with a key. */
export type TestRows = (
  test: ExpressionTest,
  rows: number,
  columns: (key: number) => KeyColumn,
  mask: number,
  arena: Arena,
) => void;

/** The first row of a batch that passes the filter, or that does not. A filter with expressions needs `testRows`. */
export function findRow(
  fields: readonly Field[],
  batch: Batch,
  where: BoundFilter,
  passes: boolean,
  testRows?: TestRows,
): number | undefined {
  const { rows } = batch;
  const columnOf = (key: number): KeyColumn =>
    columnAt(fields, batch, where.paths.find((path) => leafOf(path).key === key)!);
  const found = withArena((arena) => {
    const { kernels } = arena.heap;
    const tester = new ValueTester(new Arena(arena.heap));
    const passing = (predicate: Predicate): number => {
      const [source, bits] = [columnOf(predicate.key), arena.takeBits(rows)];
      const validity = copyInValidity(source, arena);
      kernels.fillBits(bits, rows, true);
      if (validity) kernels.andBits(bits, validity, rows);
      if (predicate.op !== "null")
        kernels.andBits(bits, tester.test(predicate, copyInColumn(source.type, source.column, arena), arena), rows);
      else if (!predicate.negated) kernels.invertBits(bits, rows);
      return bits;
    };
    /** Those of the rows in `open` that pass. As in a scan, a row that is already decided raises no error. */
    const evaluate = (filter: Filter, open: number): number => {
      const bits = arena.takeBits(rows);
      kernels.sliceBits(open, 0, rows, bits);
      if (typeof filter === "boolean") {
        if (!filter) kernels.fillBits(bits, rows, false);
      } else if (filter.op === "expression") testRows!(filter, rows, columnOf, bits, arena);
      else if (!("operands" in filter)) kernels.andBits(bits, passing(filter), rows);
      else {
        for (const operand of filter.operands) {
          arena.scoped(() => {
            const passed = evaluate(operand, bits);
            if (filter.op === "or") kernels.invertBits(passed, rows);
            kernels.andBits(bits, passed, rows);
          });
        }
        if (filter.op === "or") kernels.invertBits(bits, rows);
        kernels.andBits(bits, open, rows);
      }
      return bits;
    };
    const all = arena.takeBits(rows);
    kernels.fillBits(all, rows, true);
    return kernels.findBit(evaluate(where.filter, all), 0, rows, passes);
  });
  return found < rows ? found : undefined;
}
