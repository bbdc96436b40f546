import type { Steps } from "../../base/pause.ts";
import { Frame } from "../../columns/vectors/frame.ts";
import { KeyShape, KeyTable } from "../../columns/vectors/key-table.ts";
import { sliceOf } from "../../columns/vectors/vector.ts";
import { evaluate } from "../evaluate/evaluate.ts";
import { Accumulator } from "./accumulators.ts";
import { idsOf, inSlices, layoutsOf } from "./frames.ts";
import type { Operator, OperatorContext, StepKind } from "./pipeline.ts";

/** A final one is given all the rows of its groups. Any other passes its groups on whenever they fill its allowance. */
export function aggregating(
  { groups, aggregates, isFinal }: StepKind & { kind: "aggregate" },
  { heap, allowance, next }: OperatorContext,
): Operator {
  const shape = new KeyShape(layoutsOf(groups.map(({ value }) => value)), true);
  const ids = idsOf([...groups.map(({ column }) => column), ...aggregates.flatMap(({ outputs }) => outputs)]);
  const open = (): { table: KeyTable | undefined; accumulators: Accumulator[] } => ({
    table: groups.length > 0 ? new KeyTable(shape, heap) : undefined,
    accumulators: aggregates.map((aggregate) => new Accumulator(aggregate, heap)),
  });
  // Without groups there is one result, even of no rows.
  let held = isFinal ? open() : undefined;

  function* flush(): Steps<void> {
    if (!held) return;
    const { table, accumulators } = held;
    const size = table?.size ?? 1;
    held = undefined;
    for (const accumulator of accumulators) accumulator.grow(size);
    const results = accumulators.flatMap((accumulator) => accumulator.finish());
    yield* inSlices(size, heap, (start, end, space) =>
      next(
        Frame.of(end - start, space, ids, [
          ...(table?.columns(start, end, space) ?? []),
          ...results.map((vector) => sliceOf(vector, start, end)),
        ]),
      ),
    );
    for (const part of [table, ...accumulators]) part?.close();
  }

  return {
    *push(frame) {
      held ??= open();
      const [{ table, accumulators }, { rows, space }] = [held, frame];
      const numbers =
        table?.add(
          groups.map(({ value }) => evaluate(value, frame)),
          rows,
          space,
        ) ?? space.filled(rows * 4, 0);
      let bytes = table?.bytes ?? 0;
      for (const [at, accumulator] of accumulators.entries()) {
        accumulator.grow(table?.size ?? 1);
        accumulator.add(
          numbers,
          aggregates[at]!.args.map((arg) => evaluate(arg, frame)),
          rows,
          space,
        );
        bytes += accumulator.bytes;
      }
      if (!isFinal && bytes > allowance.step) yield* flush();
    },
    end: flush,
  };
}
