import { typeName } from "../../src/base/data-type.ts";
import { field } from "../../src/base/field.ts";
import { toInput } from "../../src/rows/in/to-input.ts";
import { BatchStream } from "../../src/rows/out/row-stream.ts";
import { collect } from "./stores.js";

export const request = { onWarning() {} };
export const decimal = (precision, scale) => ({ kind: "decimal", precision, scale });
export const struct = (...children) => ({ kind: "struct", children });
export const required = (name, type) => field(name, type, false);
export const spell = (fields) =>
  fields.map(({ name, type, nullable }) => `${name} ${typeName(type)}${nullable ? "" : " not null"}`).join(", ");

export function streamOf(fields, batches) {
  return new BatchStream(fields, async function* () {
    yield* batches;
  });
}

/** The rows that a table of these fields would be given. */
export function convert(data, fields, options = { json: true }) {
  return collect(streamOf(fields, toInput(data).batches(fields, request)).rows(options));
}

/** The schema and rows of a table made from the data. */
export async function infer(data, known = []) {
  const input = toInput(data);
  const fields = await input.describe(known, request);
  const rows = await collect(streamOf(fields, input.batches(fields, request)).rows({ json: true }));
  return { schema: spell(fields), rows };
}
