// The first rows of a table in an order. Files are read best first, by their statistics, in waves that grow. As soon as
// enough rows are known, the last of them becomes a filter, which rules out files, row groups, pages and rows like any other.
import { LONG } from "../base/data-type.ts";
import { type Field, leafOf } from "../base/field.ts";
import { forEachPausing } from "../base/pause.ts";
import type { Batch } from "../columns/column.ts";
import type { Resources } from "../engine/scheduler/resources.ts";
import { byPromise } from "../engine/sort/by-promise.ts";
import type { RowKey, RowOrder } from "../engine/sort/row-order.ts";
import { TopRows } from "../engine/sort/top-rows.ts";
import type { Filter } from "../expr/filter.ts";
import { type ColumnStats, constantStats, prune } from "../expr/prune.ts";
import { rowsBefore } from "../expr/rows-before.ts";
import type { SortKey } from "../expr/select-fields.ts";
import type { PlannedFile } from "./plannable.ts";
import { type PlannedScan, referenceTo } from "./planned-scan.ts";

/** A row's place in the table: its file's number and then its position. As the last key, it keeps ties in that order. */
const PLACE: Field = { key: -4, name: "_place", type: LONG, nullable: false };
const POSITION_BITS = 38n;
/** So many files are held and ranked at a time. */
const WINDOW_FILES = 20_000;
const WAVE_GROWTH = 4;
/** The tests of the scan's own filter are numbered from 0. */
const FIRST_TEST_ID = 2 ** 30;

export interface Ordering extends Resources {
  readonly fields: readonly Field[];
  readonly keys: readonly SortKey[];
  readonly limit: number;
  readonly batchRows: number;
}

/** A key that is not a selected column is read behind those, as a tree that leads to it alone. */
function orderOf({ fields: selected, keys: given }: Ordering): RowOrder {
  const fields = [...selected];
  const keys = [...given, { path: [PLACE], descending: false, nullsFirst: false }].map((sortKey) => {
    const { path } = sortKey;
    const place = path.length === 1 ? fields.findIndex(({ key }) => key === path[0]!.key) : -1;
    return { ...sortKey, place: place >= 0 ? place : fields.push(referenceTo(path).root) - 1 };
  });
  return { fields, keys };
}

class OrderedScan {
  readonly top: TopRows;
  readonly #run: PlannedScan;
  readonly #ordering: Ordering;
  readonly #order: RowOrder;
  readonly #firstKey: number;
  #cutoff: { readonly key: RowKey | undefined; readonly filter: Filter } = { key: undefined, filter: true };
  #testId = FIRST_TEST_ID;

  constructor(run: PlannedScan, ordering: Ordering) {
    this.#run = run;
    this.#ordering = { ...ordering, memory: ordering.memory / 2 };
    this.#order = orderOf(ordering);
    this.#firstKey = leafOf(ordering.keys[0]!.path).key;
    this.top = new TopRows(this.#order, ordering.limit, this.#ordering, run.signal);
  }

  async readAll(): Promise<void> {
    const window: PlannedFile[] = [];
    let count = 0n;
    for await (const files of this.#run.plan(this.#order.fields, { bounded: [this.#firstKey] })) {
      if (window.length >= WINDOW_FILES) await this.#readWindow(window.splice(0), false);
      await forEachPausing(files, (file) => {
        const place = { first: count++ << POSITION_BITS, step: 1n, stored: false };
        window.push({ ...file, sequences: new Map(file.sequences).set(PLACE.key, place) });
      });
    }
    await this.#readWindow(window, true);
  }

  /** What a row must pass to be among the first, as far as is known. */
  #filter(): Filter {
    const key = this.top.cutoff;
    if (key !== this.#cutoff.key)
      this.#cutoff = { key, filter: rowsBefore(this.#order.keys, key!, () => this.#testId++) };
    return this.#cutoff.filter;
  }

  #statsOf({ constants, sequences, bounds }: PlannedFile, key: number): ColumnStats | undefined {
    if (key === PLACE.key) return { min: sequences!.get(key)!.first, nulls: "none" };
    return constants.has(key) ? constantStats(constants.get(key)!) : key === this.#firstKey ? bounds?.[0] : undefined;
  }

  async #readWindow(window: readonly PlannedFile[], isLast: boolean): Promise<void> {
    const files = byPromise(window, (file) => this.#statsOf(file, this.#firstKey), this.#ordering.keys[0]!);
    let size = 0;
    for (let rows = 0; size < files.length && rows < this.#ordering.limit; size++)
      rows += files[size]!.rowCount ?? Infinity;
    for (let start = 0; start < files.length; start += size, size *= WAVE_GROWTH) {
      await this.top.settle();
      const [filter, wave] = [this.#filter(), [] as PlannedFile[]];
      await forEachPausing(files.slice(start, start + size), (file) => {
        if (prune(filter, (key) => this.#statsOf(file, key)) === false) this.#run.skipped();
        else wave.push(file);
      });
      const span = [start, Math.min(files.length, start + size)].map((done) => done / files.length);
      if (wave.length > 0) await this.#readWave(wave, isLast ? span : []);
    }
  }

  async #readWave(files: readonly PlannedFile[], span: readonly number[]): Promise<void> {
    const { fields, keys } = this.#order;
    const ranking = { keys, cutoff: () => this.#filter() };
    const options = { memory: this.#ordering.memory, unordered: true, ranking, span };
    for await (const { batch } of this.#run.read(fields, [files], options)) await this.top.add(batch);
  }
}

export async function* scanInOrder(run: PlannedScan, ordering: Ordering): AsyncGenerator<{ batch: Batch }> {
  const scan = new OrderedScan(run, ordering);
  try {
    await scan.readAll();
    for await (const batch of scan.top.batches(ordering.fields.length, ordering.batchRows)) yield { batch };
  } finally {
    scan.top.close();
  }
}
