import type { Data, RecordBatch, Schema } from "apache-arrow";
import type { Field } from "../../base/field.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import { keepBuffer } from "../../columns/free-batch.ts";
import { BatchStream } from "../out/row-stream.ts";
import { arrowColumn, arrowSize } from "./arrow-column.ts";
import { fieldsOfSchema } from "./arrow-schema.ts";
import { checkStorable } from "./check-storable.ts";
import { convertBatch } from "./convert-batch.ts";
import type { InputBatch, InputRequest } from "./input.ts";
import { locating } from "./misfit.ts";
import { BATCH_BYTES, BATCH_ROWS, type Part } from "./part.ts";

/** Names a row by its number, from 0, in a part. */
type Locate = (row: number) => string;

export function* arrowBatches(
  given: readonly Field[],
  { data, numRows }: Pick<RecordBatch, "data" | "numRows">,
  fields: readonly Field[],
  request: InputRequest,
  locateInBatch: Locate,
): Generator<InputBatch> {
  for (let next = 0; next < numRows; ) {
    const start = next;
    const locate: Locate = (row) => locateInBatch(start + row);
    const sizeOf = (rows: number): number =>
      given.reduce((size, field, at) => size + arrowSize(data.children[at]!, start, rows, [field]), 0);
    const batch = locating(locate, () => {
      let rows = Math.min(numRows - start, BATCH_ROWS);
      while (rows > 1 && sizeOf(rows) > BATCH_BYTES) rows = Math.ceil(rows / 2);
      if (rows === 1) checkLimit("the size of one row", sizeOf(1) || 0, LIMITS.rowBytes);
      return { rows, columns: given.map((field, at) => arrowColumn(data.children[at]!, start, rows, [field])) };
    });
    next += batch.rows;
    yield convertBatch(given, batch, fields, request, locate);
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
export function arrowPart(schema: Schema, records: readonly RecordBatch[], locate: Locate): Part {
  // A write holds rows long after it has asked for more, and a scan's batches may be released by then.
  const batches = records.map(({ data, numRows }) => ({ data, numRows }));
  for (const { data } of batches) keepBuffers(data);
  const given = fieldsOfSchema(schema);
  return {
    heldRows: batches.reduce((rows, batch) => rows + batch.numRows, 0),
    survey: (survey) => locating(locate, () => survey.declare(given)),
    *batches(fields, request) {
      let rows = 0;
      for (const batch of batches) {
        const before = rows;
        rows += batch.numRows;
        yield* arrowBatches(given, batch, fields, request, (row) => locate(before + row));
      }
    },
  };
}

export function streamPart(stream: BatchStream, locate: Locate): Part {
  const contents = BatchStream.contents(stream);
  checkStorable(contents.fields);
  return {
    heldRows: 0,
    survey: (survey) => locating(locate, () => survey.declare(contents.fields)),
    async *batches(fields, request) {
      let rows = 0;
      for await (const batch of contents.batches()) {
        const before = rows;
        rows += batch.rows;
        if (batch.rows > 0) yield convertBatch(contents.fields, batch, fields, request, (row) => locate(before + row));
      }
    },
  };
}
