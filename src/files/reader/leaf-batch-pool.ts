import { remember } from "../../base/remember.ts";
import type { Arena } from "../../columns/kernels/arena.ts";
import type { Levels } from "./file-node.ts";
import { LeafBatch } from "./leaf-batch.ts";

/** Levels fit a byte. */
function shapeOf(definition: number, repetition: number, width: number): number {
  return (width * 256 + repetition) * 256 + definition;
}

/** Columns of one shape take turns in one batch, whose memory is then still in the processor's cache. */
export class LeafBatchPool {
  readonly #arena: Arena;
  readonly #spare = new Map<number, LeafBatch[]>();

  constructor(arena: Arena) {
    this.#arena = arena;
  }

  /** An empty batch. */
  take(levels: Levels, width: number): LeafBatch {
    const spare = this.#spare.get(shapeOf(levels.definition, levels.repetition, width))?.pop();
    return spare ?? new LeafBatch(levels, width, this.#arena);
  }

  giveBack(batch: LeafBatch): void {
    batch.clear();
    remember(this.#spare, shapeOf(batch.maxDefinition, batch.maxRepetition, batch.values.width), () => []).push(batch);
  }
}
