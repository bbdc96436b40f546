// The states of aggregates, for groups that are numbered from 0.
import type { Region } from "../../columns/kernels/arena.ts";
import type { Heap } from "../../columns/kernels/heap.ts";
import { Layout } from "../../columns/kernels/layout.ts";
import { BytePool, RowStore } from "../../columns/vectors/row-store.ts";
import { layoutOf, type Vector, WIDTHS } from "../../columns/vectors/vector.ts";
import { Workspace } from "../../columns/vectors/workspace.ts";
import { invalidValue } from "../evaluate/operation.ts";
import type { Aggregate } from "./pipeline.ts";

/** The outcomes that `pickInto` takes. */
const PICKS = { min: 0, first: 1, max: 2 } as const;

/** A value for each group, which starts as zero and, if it may be, as null. */
class State {
  readonly layout: Layout;
  readonly data: Region;
  readonly seen: Region | undefined;

  constructor(layout: Layout, space: Workspace, isNullable: boolean) {
    this.layout = layout;
    this.data = space.region();
    this.seen = isNullable ? space.region() : undefined;
  }

  grow(before: number, groups: number, heap: Heap): void {
    for (const [region, width] of [
      [this.data, WIDTHS[this.layout]],
      [this.seen, 1],
    ] as const) {
      const start = region?.reserve(groups * width, before * width);
      if (start) heap.bytes.fill(0, start + before * width, start + groups * width);
    }
  }
}

export class Accumulator {
  readonly #op: Aggregate["op"];
  readonly #space: Workspace;
  readonly #states: State[];
  readonly #pool: BytePool;
  /** What `concat` has been given, with each part's group. Joining is left to the end, when the lengths are known. */
  readonly #parts: RowStore | undefined;
  #groups = 0;

  constructor({ op, outputs }: Aggregate, heap: Heap) {
    this.#op = op;
    this.#space = new Workspace(heap);
    this.#pool = new BytePool(this.#space);
    const isNullable = op !== "count" && op !== "total" && op !== "moments";
    this.#states = outputs.map(({ type }) => new State(layoutOf(type), this.#space, isNullable));
    this.#parts = op === "concat" ? new RowStore([Layout.Long, Layout.View], heap) : undefined;
  }

  get bytes(): number {
    return this.#states.reduce(
      (bytes, { layout }) => bytes + this.#groups * (WIDTHS[layout] + 1),
      this.#pool.bytes + (this.#parts?.bytes ?? 0),
    );
  }

  grow(groups: number): void {
    if (groups <= this.#groups) return;
    for (const state of this.#states) state.grow(this.#groups, groups, this.#space.heap);
    this.#groups = groups;
  }

  /** `groups` is the address of each row's group. */
  add(groups: number, args: readonly Vector[], count: number, space: Workspace): void {
    const [op, { kernels }, [first], [{ data, seen }]] = [this.#op, space, args, this.#states as [State]];
    const valid = first?.valid ?? 0;
    if (op === "count" || op === "total")
      kernels.countInto(groups, op === "total" ? first!.data : 0, valid, count, data.address);
    else if (op === "sum" && first!.layout === Layout.Double)
      kernels.sumIntoDoubles(groups, first!.data, valid, count, data.address, seen!.address);
    else if (op === "sum") {
      if (
        kernels.sumIntoWide(groups, first!.data, WIDTHS[first!.layout], valid, count, data.address, seen!.address) >= 0
      )
        throw invalidValue("a sum overflows the type decimal(38)");
    } else if (op === "moments") {
      const [counts, squares] = this.#states.slice(1).map((state) => state.data.address) as [number, number];
      kernels.mergeMoments(
        groups,
        args[1]!.data,
        first!.data,
        args[2]!.data,
        valid,
        count,
        counts,
        data.address,
        squares,
      );
    } else if (op === "concat") {
      const present = space.within({ at: groups, count }, space.where(space.validBytes(first!), count));
      kernels.markIndexes(present.at, present.count, seen!.address);
      this.#parts!.append([space.longs(groups, count), first!], count);
    } else this.#pick(PICKS[op], groups, args, space);
  }

  #pick(outcome: number, groups: number, args: readonly Vector[], space: Workspace): void {
    const [{ layout, data, valid, count }, [best]] = [args[0]!, this.#states as [State]];
    const won = args.length > 1 || layout === Layout.View ? space.take(count) : 0;
    space.kernels.pickInto(
      layout,
      WIDTHS[layout],
      outcome,
      groups,
      data,
      valid,
      count,
      best.data.address,
      best.seen!.address,
      won,
    );
    if (!won) return;
    const winners = space.where(won, count);
    const targets = space.within({ at: groups, count }, winners);
    for (const [at, state] of this.#states.entries()) {
      const values = space.gather(args[at]!, winners);
      if (values.layout === Layout.View) this.#pool.keep(values, values.data);
      space.scatter(values, targets, this.#vectorOf(state));
    }
  }

  #vectorOf({ layout, data, seen }: State): Vector {
    return { layout, count: this.#groups, data: data.address, valid: seen?.address ?? 0, dictionary: undefined };
  }

  /** A vector for each output. They last as long as the accumulator, to which nothing more may be added. */
  finish(): Vector[] {
    const vectors = this.#states.map((state) => this.#vectorOf(state));
    if (!this.#parts) return vectors;
    const [space, [longs, parts]] = [this.#space, this.#parts.vectors as [Vector, Vector]];
    const groups = space.take(longs.count * 4);
    space.heap.kernels.resizeIntegers(longs.data, 8, true, longs.count, groups, 4, true);
    const append = (writes: boolean, to: number): number =>
      space.kernels.appendViews(groups, parts.data, parts.valid, parts.count, writes, to);
    return [space.concatenate(this.#groups, append, vectors[0]!.valid)];
  }

  close(): void {
    this.#space.release();
    this.#parts?.close();
  }
}
