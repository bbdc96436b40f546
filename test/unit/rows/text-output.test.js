// The kernels that print rows against the plain definition of each format.
import fc from "fast-check";
import { expect, test } from "vitest";
import * as types from "../../../src/base/data-type.ts";
import { field, listOf, mapOf } from "../../../src/base/field.ts";
import { buildBatch } from "../../../src/columns/build-column.ts";
import { csvReader, jsonReader } from "../../../src/files/text/cell-text.ts";
import { rangeOf } from "../../../src/rows/in/exact-scalar.ts";
import { rowReader } from "../../../src/rows/out/object-reader.ts";
import { textStream } from "../../../src/rows/out/text-stream.ts";
import { decimal, struct } from "../../support/inputs.js";
import { seeded } from "../../support/random-filters.js";
import { collect } from "../../support/stores.js";

const { BINARY, BOOLEAN, BYTE, DATE, DOUBLE, FLOAT, INT, LONG, NULL, STRING, TIMESTAMP, TIMESTAMPTZ, UUID } = types;

const text = fc.string({
  unit: fc.constantFrom(...'a =-@,"\n\r\\\b\f\v\0\x1f\x7fé😀\t', "long enough to span a vector"),
});
const shortFloats = fc
  .tuple(fc.integer(), fc.integer({ min: -16, max: 8 }))
  .map(([digits, power]) => Number(`${digits}e${power}`));
const doubles = fc.oneof(
  fc.double(),
  shortFloats,
  fc
    .tuple(fc.integer(), fc.integer(), fc.integer({ min: -6, max: 15 }))
    .map(([a, b, power]) => (a / (b || 1)) * 10 ** power),
  fc
    .tuple(fc.constantFrom(2, 10), fc.integer({ min: -20, max: 50 }), fc.integer({ min: -2, max: 2 }))
    .map(([base, power, off]) => base ** power * (1 + off * 2 ** -53)),
);

function valuesOf(type) {
  const [first, second] = (type.children ?? []).map((child) =>
    child.nullable ? fc.option(valuesOf(child.type)) : valuesOf(child.type),
  );
  if (type.kind === "struct") return fc.tuple(first, second);
  if (first) return fc.array(second ? fc.tuple(first, second) : first, { maxLength: 3 });
  if (type.kind === "null") return fc.constant(null);
  if (type.kind === "string") return text.map((value) => new TextEncoder().encode(value));
  if (type.kind === "float") return type.bytes === 8 ? doubles : doubles.map(Math.fround);
  if (type.kind === "boolean") return fc.constantFrom(0n, 1n);
  const width = types.widthOf(type);
  if (types.familyOf(type) === "bytes") return fc.uint8Array({ minLength: width, maxLength: width || 20 });
  const shifts = fc.bigInt(0n, BigInt(width * 8));
  return fc.tuple(fc.bigInt(...rangeOf(type)), shifts).map(([value, shift]) => value >> shift);
}

async function printed(fields, batches, format, threads = 1) {
  const source = (async function* () {
    yield* batches;
  })();
  return Buffer.concat(await collect(textStream({ fields, format, escapeFormulas: true }, source, threads))).toString();
}

test.each(
  [
    ...[BOOLEAN, BYTE, INT, LONG, { ...LONG, signed: false }, FLOAT, DOUBLE, STRING, BINARY, UUID, NULL, DATE],
    ...[decimal(9, 2), decimal(38, 0), decimal(38, 12), decimal(38, 38), decimal(50, 3), { kind: "fixed", bytes: 3 }],
    ...["ms", "us", "ns"].flatMap((unit) => [
      { kind: "time", unit },
      { ...TIMESTAMP, unit },
    ]),
    TIMESTAMPTZ,
    listOf(INT),
    listOf(struct(field('a"', DOUBLE), field("b", listOf(STRING)))),
    ...[STRING, LONG, DATE, DOUBLE, listOf(INT)].map((key) => mapOf(key, BINARY)),
  ].map((type) => [types.typeName(type), type]),
)("%s is printed as the plain rules have it", async (_, type) => {
  const values = fc.sample(fc.option(valuesOf(type)), seeded(type.kind === "float" ? 20_000 : 600));
  const fields = [field("x", type)];
  const batch = buildBatch(
    fields,
    values.map((value) => [value]),
  );
  const [json, csv] = [jsonReader(type, batch.columns[0]), csvReader(type, batch.columns[0], true)];
  expect((await printed(fields, [batch], "jsonl")).split("\n")).toEqual([
    ...values.map((_, at) => `{"x":${json(at)}}`),
    "",
  ]);
  const read = rowReader(fields, batch, true);
  const alone = values.slice(0, 600).map((value) => rowReader(fields, buildBatch(fields, [[value]]), true)(0));
  expect(alone.map((_, at) => read(at))).toEqual(alone);
  expect(await printed(fields, [batch], "csv")).toBe(`x\n${values.map((_, at) => `${csv(at)}\n`).join("")}`);
});

test("rows larger than a chunk, and batches on workers, keep their order", async () => {
  const fields = [field("id", INT), field("s", STRING)];
  const textOf = (id) => (id % 7001 === 0 ? '"\x01'.repeat(300_000) : `row ${id}`);
  const ids = Array.from({ length: 6 }, (_, batch) => Array.from({ length: 5000 }, (_, at) => batch * 5000 + at));
  const batches = ids.map((some) =>
    buildBatch(
      fields,
      some.map((id) => [BigInt(id), Buffer.from(textOf(id))]),
    ),
  );
  const lines = (line) =>
    ids
      .flat()
      .map((id) => `${line(id, textOf(id))}\n`)
      .join("");
  expect((await printed(fields, batches, "jsonl", 2)) === lines((id, s) => JSON.stringify({ id, s }))).toBe(true);
  const cell = (s) => (s.includes('"') ? `"${s.replaceAll('"', '""')}"` : s);
  expect((await printed(fields, batches, "csv", 2)) === `id,s\n${lines((id, s) => `${id},${cell(s)}`)}`).toBe(true);
});
