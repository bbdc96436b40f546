// The build side of a join in one thread's heap: its rows, a number for each distinct key, and the rows of each number.
import type { Steps } from "../../base/pause.ts";
import type { Heap } from "../../columns/kernels/heap.ts";
import { Layout } from "../../columns/kernels/layout.ts";
import type { Frame } from "../../columns/vectors/frame.ts";
import { KeyShape, KeyTable } from "../../columns/vectors/key-table.ts";
import { bitsOf } from "../../columns/vectors/to-column.ts";
import type { Vector } from "../../columns/vectors/vector.ts";
import { type Indexes, Workspace } from "../../columns/vectors/workspace.ts";
import { HeldRows, inSlices, layoutsOf } from "./frames.ts";
import type { BuildSide } from "./pipeline.ts";

/** A range of longs takes a quarter of a byte for each. It is used if that is small, or no more than hashing would take. */
const [SMALL_RANGE, RANGE_PER_ROW, LARGEST_RANGE] = [2 ** 23, 128, 2 ** 30];
const SIEVE_SHARE = 1 / 3;
const SLICE_ROWS = 65_536;

/** The address of each row's number, which is -1 where the row is not `valid` or its key is absent. */
type Numbering = (keys: readonly Vector[], count: number, space: Workspace, valid: number) => number;

export class JoinTable {
  readonly held: HeldRows;
  readonly #side: BuildSide;
  readonly #space: Workspace;
  #find: Numbering = (_, count, space) => space.filled(count * 4, this.held.rows > 0 ? 0 : 255);
  #size = 1;
  /** Addresses: of each row's number, of the rows by number, and of where each number starts there or 0 if it has one row. */
  #numbers = 0;
  #rows = 0;
  #starts = 0;
  /** Of bytes that tell which rows, and which numbers, have found a partner. */
  #rowMarks = 0;
  #numberMarks = 0;

  constructor(side: BuildSide, heap: Heap) {
    this.#side = side;
    this.#space = new Workspace(heap);
    this.held = new HeldRows(side.columns, heap, side.rows);
  }

  /** Null matches nothing, unless its key says so. */
  #validOf(keys: readonly Vector[], space: Workspace): number {
    return keys.reduce(
      (all, { valid, count }, at) => (this.#side.nullsMatch[at] ? all : space.bothValid(all, valid, count)),
      0,
    );
  }

  /** With how many keys there are, and how many their range could hold. */
  #denseNumbering(keys: Vector): { number: Numbering; size: number; span: number } | undefined {
    const [space, { data, valid, count }] = [this.#space, keys];
    const [least, most] = space.boundsOf(keys);
    const span = Number(most - least);
    if (
      span < 0 ||
      span > Math.min(LARGEST_RANGE, Math.max(Math.min(SMALL_RANGE, count * 4096), count * RANGE_PER_ROW))
    )
      return undefined;
    const words = Math.floor(span / 32) + 1;
    const table = space.filled(words * 8, 0);
    space.kernels.markDense(data, valid, count, least, table);
    const number: Numbering = ([given], rows, scratch, present) => {
      const numbers = scratch.take(rows * 4);
      scratch.kernels.numberDense(given!.data, present, rows, least, span, table, numbers);
      return numbers;
    };
    return { number, size: space.kernels.rankDense(table, words), span };
  }

  /** Where one of several keys has few of the values in its range, only the rows that have one of those are hashed. */
  #sieved(find: Numbering, keys: readonly Vector[]): Numbering {
    const sieves = keys.flatMap((key, at) => {
      const dense = key.layout === Layout.Long && !this.#side.nullsMatch[at] ? this.#denseNumbering(key) : undefined;
      return dense && dense.size < dense.span * SIEVE_SHARE ? [{ ...dense, at }] : [];
    });
    const [sieve] = sieves.sort((a, b) => a.size / a.span - b.size / b.span);
    if (!sieve) return find;
    return (given, count, space, valid) => {
      const [numbers, found] = [sieve.number([given[sieve.at]!], count, space, valid), space.take(count)];
      space.kernels.markFound(numbers, count, found);
      const rows = space.where(found, count);
      const own = find(
        given.map((key) => space.gather(key, rows)),
        rows.count,
        space,
        0,
      );
      space.kernels.scatterNumbers(own, rows.at, rows.count, numbers);
      return numbers;
    };
  }

  /** To be run once, when `held` has all the rows. */
  *index(): Steps<void> {
    const [space, { keys, nullsMatch }, { rows }] = [this.#space, this.#side, this.held];
    const [{ heap, kernels }, all] = [space, this.held.frame(space)];
    const only = keys.length === 1 ? all.column(keys[0]!.id) : undefined;
    const isDense = only?.layout === Layout.Long && !(nullsMatch[0] && only.valid);
    const dense = isDense ? this.#denseNumbering(only) : undefined;
    const table =
      dense || keys.length === 0
        ? undefined
        : new KeyTable(new KeyShape(layoutsOf(keys), nullsMatch.includes(true)), heap);
    table?.reserve(rows);
    // With no null among its own keys, a range has no partner for one.
    if (dense) this.#find = (given, count, scratch) => dense.number(given, count, scratch, given[0]!.valid);
    else if (table) this.#find = this.#sieved(table.find.bind(table), only ? [] : keys.map(({ id }) => all.column(id)));
    const number = table ? table.add.bind(table) : this.#find;
    const numbers = space.take(rows * 4);
    yield* inSlices(rows, heap, (start, end, scratch) => {
      const slice = all.slice(start, end, scratch);
      const given = keys.map(({ id }) => slice.column(id));
      const own = number(given, slice.rows, scratch, this.#validOf(given, scratch));
      heap.bytes.copyWithin(numbers + start * 4, own, own + slice.rows * 4);
    });
    this.#size = (table ?? dense)?.size ?? 1;
    // Counts are kept one place late, so that placing the rows turns them into starts.
    const starts = space.filled((this.#size + 1) * 4, 0);
    yield* inSlices(
      rows,
      heap,
      (start, end) => void kernels.countNumbers(numbers + start * 4, end - start, starts + 4),
      SLICE_ROWS,
    );
    const keyed = kernels.countsToStarts(starts + 4, this.#size);
    this.#rows = space.take(keyed * 4);
    yield* inSlices(
      rows,
      heap,
      (start, end) => void kernels.placeRows(numbers, start, end, starts + 4, this.#rows),
      SLICE_ROWS,
    );
    [this.#numbers, this.#starts] = [numbers, keyed === this.#size ? 0 : starts];
  }

  get isUnique(): boolean {
    return this.#starts === 0;
  }

  numbersOf(keys: readonly Vector[], { rows, space }: Frame): number {
    return this.#find(keys, rows, space, this.#validOf(keys, space));
  }

  /** The next pairs of a probing row and one of its own. `cursor` is eight bytes that start as zeros. */
  pairs(
    numbers: number,
    count: number,
    cursor: number,
    most: number,
    space: Workspace,
  ): [probing: Indexes, own: Indexes] {
    const [probing, own] = [space.take(most * 4), space.take(most * 4)];
    const found = space.kernels.pairRows(numbers, count, this.#starts, this.#rows, cursor, most, probing, own);
    return [
      { at: probing, count: found },
      { at: own, count: found },
    ];
  }

  markRows({ at, count }: Indexes): void {
    this.#rowMarks ||= this.#space.filled(this.held.rows, 0);
    this.#space.kernels.markIndexes(at, count, this.#rowMarks);
  }

  /** Marks all the rows of some keys at once. */
  markNumbers(numbers: number, count: number): void {
    this.#numberMarks ||= this.#space.filled(this.#size + 1, 0) + 1;
    this.#space.kernels.markIndexes(numbers, count, this.#numberMarks);
  }

  /** A bit for each row that has been marked on this thread so far, in whole words. */
  marks(): Int32Array | undefined {
    const [space, { rows }] = [this.#space, this.held];
    if (!this.#rowMarks && !this.#numberMarks) return undefined;
    return space.scoped(() => {
      if (this.#numberMarks) space.heap.bytes[this.#numberMarks - 1] = 0;
      const bytes = this.#rowMarks || space.pick(this.#numberMarks, 1, { at: this.#numbers, count: rows });
      return space.integers(bitsOf(bytes, rows, space), Math.ceil(rows / 32)).slice();
    });
  }
}
