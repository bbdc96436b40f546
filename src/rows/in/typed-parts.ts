import type { Data, RecordBatch, Schema } from "apache-arrow";
import type { Field } from "../../base/field.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import type { Batch } from "../../columns/column.ts";
import { keepBuffer } from "../../columns/free-batch.ts";
import { gatherRows } from "../../columns/gather-rows.ts";
import { BatchStream } from "../out/row-stream.ts";
import { arrowColumn, arrowSize } from "./arrow-column.ts";
import { fieldsOfSchema } from "./arrow-schema.ts";
import { checkStorable } from "./check-storable.ts";
import { convertBatch } from "./convert-batch.ts";
import type { InputBatch, InputRequest } from "./input.ts";
import { type Locate, pickedLocator, type RowsBefore, rowLocator } from "./locate.ts";
import { locating } from "./misfit.ts";
import { BATCH_BYTES, BATCH_ROWS, type Part } from "./part.ts";
import { goodRows } from "./rejects.ts";

/** As `convertBatch`, but it leaves out the rows that do not fit if the request can `reject` them. */
export function convertRows(
  given: readonly Field[],
  batch: Batch,
  fields: readonly Field[],
  request: InputRequest,
  place: RowsBefore,
): InputBatch {
  const [{ reject }, locate] = [request, rowLocator(place)];
  const convert = (rows: Batch): InputBatch => convertBatch(given, rows, fields, request, locate);
  if (!reject) return convert(batch);
  const rejectRow = (row: number, reason: string): void => reject({ line: place.before + row + 1, reason });
  const pick = (indexes: Uint32Array): Batch => gatherRows(given, [{ batch, indexes }]);
  // What is wrong even with no row is wrong with the file.
  convert(pick(new Uint32Array()));
  let whole: InputBatch | undefined;
  const check = (rows: Batch): void => {
    const converted = convert(rows);
    if (rows === batch) whole = converted;
  };
  const indexes = goodRows(given, batch, check, rejectRow);
  return {
    ...(whole ?? convert(pick(indexes))),
    locate: pickedLocator(locate, indexes),
    reject: (row, reason) => rejectRow(indexes[row]!, reason),
  };
}

export function* arrowBatches(
  given: readonly Field[],
  { data, numRows }: Pick<RecordBatch, "data" | "numRows">,
  fields: readonly Field[],
  request: InputRequest,
  { before, of }: RowsBefore,
): Generator<InputBatch> {
  for (let next = 0; next < numRows; ) {
    const start = next;
    const place = { before: before + start, of };
    const sizeOf = (rows: number): number =>
      given.reduce((size, field, at) => size + arrowSize(data.children[at]!, start, rows, [field]), 0);
    const batch = locating(rowLocator(place), () => {
      let rows = Math.min(numRows - start, BATCH_ROWS);
      while (rows > 1 && sizeOf(rows) > BATCH_BYTES) rows = Math.ceil(rows / 2);
      if (rows === 1) checkLimit("the size of one row", sizeOf(1) || 0, LIMITS.rowBytes);
      return { rows, columns: given.map((field, at) => arrowColumn(data.children[at]!, start, rows, [field])) };
    });
    next += batch.rows;
    yield convertRows(given, batch, fields, request, place);
  }
}

/** The share of a part that a file with a schema has, whatever its format. */
export function declaring(given: readonly Field[], file: string): Pick<Part, "heldRows" | "survey"> {
  const locate: Locate = () => file;
  return { heldRows: 0, survey: (survey) => locating(locate, () => survey.declare(given)) };
}

function keepBuffers({ nullBitmap, valueOffsets, values, children }: Data): void {
  for (const view of [nullBitmap, valueOffsets, values]) if (view?.buffer) keepBuffer(view.buffer);
  for (const child of children) keepBuffers(child);
}

/** The batches of an Arrow table, or a single one. */
export function arrowPart(schema: Schema, records: readonly RecordBatch[], rowsBefore: number): Part {
  // A write holds rows long after it has asked for more, and a scan's batches may be released by then.
  const batches = records.map(({ data, numRows }) => ({ data, numRows }));
  for (const { data } of batches) keepBuffers(data);
  const given = fieldsOfSchema(schema);
  return {
    heldRows: batches.reduce((rows, batch) => rows + batch.numRows, 0),
    survey: (survey) => locating(rowLocator({ before: rowsBefore, of: "" }), () => survey.declare(given)),
    *batches(fields, request) {
      let rows = rowsBefore;
      for (const batch of batches) {
        const before = rows;
        rows += batch.numRows;
        yield* arrowBatches(given, batch, fields, request, { before, of: "" });
      }
    },
  };
}

/** `of` follows a row's number in messages. */
export function streamPart(stream: BatchStream, of: string): Part {
  const contents = BatchStream.contents(stream);
  checkStorable(contents.fields);
  return {
    heldRows: 0,
    survey: (survey) => locating(rowLocator({ before: 0, of }), () => survey.declare(contents.fields)),
    async *batches(fields, request) {
      let rows = 0;
      for await (const batch of contents.batches()) {
        const before = rows;
        rows += batch.rows;
        if (batch.rows > 0) yield convertBatch(contents.fields, batch, fields, request, rowLocator({ before, of }));
      }
    },
  };
}
