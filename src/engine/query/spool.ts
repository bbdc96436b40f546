import type { Batch, Column } from "../../columns/column.ts";
import { byteSizeOf } from "../../columns/column.ts";
import { SpilledRun } from "../sort/spilled-run.ts";

/** A view of a small part of a buffer would take all of that along, into the file or to a worker. */
function withOwnBuffers(column: Column): Column {
  const own = <View extends Uint8Array | Int32Array>(view: View | undefined): View | undefined =>
    view && view.byteLength * 1.25 < view.buffer.byteLength ? (view.slice() as View) : view;
  const { validity, offsets, values, children } = column;
  return {
    ...column,
    validity: own(validity),
    offsets: own(offsets),
    values: own(values),
    children: children?.map(withOwnBuffers),
  };
}

/** Rows that can be read only once, kept so that they can be read again: in memory up to a budget, and then in a temporary file. */
export class Spool {
  rows = 0;
  readonly #held: Batch[] = [];
  #room: number;
  #spilled: SpilledRun | undefined;

  constructor(bytes: number) {
    this.#room = bytes;
  }

  add({ rows, columns }: Batch): void {
    if (rows === 0) return;
    const batch = { rows, columns: columns.map(withOwnBuffers) };
    this.rows += rows;
    this.#room -= byteSizeOf(columns);
    if (this.#room >= 0) return void this.#held.push(batch);
    this.#spilled ??= new SpilledRun(0);
    this.#spilled.write(batch);
  }

  async *batches(): AsyncGenerator<Batch> {
    yield* this.#held;
    yield* this.#spilled?.read() ?? [];
  }

  close(): void {
    this.#spilled?.close();
    this.#spilled = undefined;
  }
}
