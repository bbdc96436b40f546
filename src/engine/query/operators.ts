// Chains the operators of a pipeline for one job.
import type { Steps } from "../../base/pause.ts";
import type { Heap } from "../../columns/kernels/heap.ts";
import { aggregating } from "./aggregate-step.ts";
import type { JoinTable } from "./join-table.ts";
import type { Operator, OperatorContext, Output, Pipeline, Push, Step } from "./pipeline.ts";
import { probing } from "./probe-step.ts";
import { expanding, filtering, projecting, unnesting } from "./row-steps.ts";
import { sinking } from "./sink.ts";
import { sorting } from "./sort-step.ts";
import type { StepCount } from "./stage-job.ts";
import { windowing } from "./window-step.ts";

function operatorFor(step: Step, tables: ReadonlyMap<number, JoinTable>, context: OperatorContext): Operator {
  switch (step.kind) {
    case "filter":
      return filtering(step.conditions, context);
    case "project":
      return projecting(step.columns, context);
    case "expand":
      return expanding(step.outputs, step.sets, context);
    case "unnest":
      return unnesting(step, context);
    case "probe":
      return probing(step, tables.get(step.build.id)!, context);
    case "aggregate":
      return aggregating(step, context);
    case "sort":
      return sorting(step, context);
    case "window":
      return windowing(step, context);
  }
}

/** Gives each moment to whichever step is at work. Number 0 is the input, and the sink counts as the last step. */
export class Stopwatch {
  readonly counts: StepCount[];
  #current: number | undefined = 0;
  #since = performance.now();

  constructor({ steps }: Pipeline) {
    this.counts = [undefined, ...steps].map(() => ({ rows: 0, milliseconds: 0 }));
  }

  /** Gives the step that was at work before. With none, the time counts for nobody. */
  switchTo(step: number | undefined): number | undefined {
    const [before, now] = [this.#current, performance.now()];
    if (before !== undefined) this.counts[Math.min(before, this.counts.length - 1)]!.milliseconds += now - this.#since;
    [this.#current, this.#since] = [step, now];
    return before;
  }

  *time(step: number, work: () => Steps<void> | undefined): Steps<void> {
    const before = this.switchTo(step);
    yield* work() ?? [];
    this.switchTo(before);
  }
}

export function chainOperators(
  pipeline: Pipeline,
  tables: ReadonlyMap<number, JoinTable>,
  heap: Heap,
  emit: (output: Output) => void,
  watch?: Stopwatch,
): Required<Operator> {
  const { steps, sink, allowance } = pipeline;
  const chain = [sinking(sink, heap, allowance, emit)];
  const into = (operator: Operator, number: number): Push => {
    if (!watch) return operator.push;
    return (frame) => {
      watch.counts[number - 1]!.rows += frame.rows;
      return watch.time(number, () => operator.push(frame));
    };
  };
  for (let at = steps.length - 1; at >= 0; at--)
    chain.unshift(operatorFor(steps[at]!, tables, { heap, allowance, next: into(chain[0]!, at + 2) }));
  return {
    push: into(chain[0]!, 1),
    *end() {
      for (const [at, { end }] of chain.entries()) yield* (watch ? watch.time(at + 1, () => end?.()) : end?.()) ?? [];
    },
  };
}
