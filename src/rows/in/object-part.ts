import type { Field } from "../../base/field.ts";
import { ITEMS_UNTIMED, isPauseDue, pause } from "../../base/pause.ts";
import { ColumnBuilder } from "./column-builder.ts";
import type { InputBatch, InputRequest } from "./input.ts";
import { rowLocator } from "./locate.ts";
import { locating } from "./misfit.ts";
import { BATCH_BYTES, type Part } from "./part.ts";
import { addMissing, membersAdder } from "./value-adder.ts";

type Records = readonly Record<string, unknown>[];

/** Measuring a batch costs as much as adding a row. */
const ROWS_BETWEEN_MEASURES = 16;

/** Calls `use` with each row's number until it gives false, making way for the event loop. */
async function forRows(count: number, locate: (row: number) => string, use: (row: number) => boolean): Promise<void> {
  let [row, wantsMore] = [0, true];
  const step = (): void => {
    for (const end = Math.min(count, row + ITEMS_UNTIMED); wantsMore && row < end; row++) wantsMore = use(row);
  };
  while (wantsMore && row < count) {
    if (isPauseDue()) await pause();
    locating(() => locate(row), step);
  }
}

/** A batch of the first records, as many as fit. */
async function buildBatch(
  records: Records,
  fields: readonly Field[],
  { partial }: InputRequest,
  locate: (row: number) => string,
): Promise<InputBatch> {
  const builders = fields.map(({ type, nullable }) => new ColumnBuilder(type, nullable || Boolean(partial)));
  const absent = fields.map((): Uint8Array | undefined => undefined);
  let rows = 0;
  const add = membersAdder(fields, builders, [], undefined, (at) => {
    if (!partial) return addMissing([fields[at]!], builders[at]!);
    absent[at] ??= new Uint8Array(Math.ceil(records.length / 8));
    absent[at][rows >>> 3]! |= 1 << (rows & 7);
    builders[at]!.addNull();
  });
  const isFull = (): boolean =>
    rows % ROWS_BETWEEN_MEASURES === 1 && builders.reduce((size, builder) => size + builder.size, 0) > BATCH_BYTES;
  await forRows(records.length, locate, (row) => {
    add(records[row]!);
    rows++;
    return !isFull();
  });
  return { rows, columns: builders.map((builder) => builder.finish()), locate, absent: partial ? absent : undefined };
}

/** Plain objects, which follow `rowsBefore` other rows of the input. */
export function objectPart(records: Records, rowsBefore: number): Part {
  const locateFrom = (start: number) => rowLocator({ before: rowsBefore + start, of: "" });
  return {
    heldRows: records.length,
    async survey(survey) {
      await forRows(records.length, locateFrom(0), (row) => {
        survey.observe(records[row]);
        return true;
      });
    },
    async *batches(fields, request) {
      for (let start = 0; start < records.length; ) {
        const batch = await buildBatch(records.slice(start), fields, request, locateFrom(start));
        start += batch.rows;
        yield batch;
      }
    },
  };
}
