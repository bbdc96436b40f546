// The kernels that parse text against the plain rules for single values, and blocks against whole files.
import fc from "fast-check";
import { expect, test } from "vitest";
import { readInput } from "../../../src/api/read-input.ts";
import * as types from "../../../src/base/data-type.ts";
import { field, listOf, mapOf } from "../../../src/base/field.ts";
import { buildColumn } from "../../../src/columns/build-column.ts";
import { valueReader } from "../../../src/columns/read-value.ts";
import { textReader } from "../../../src/files/text/text-reader.ts";
import { scalarOfText } from "../../../src/rows/in/exact-scalar.ts";
import { memoryFile } from "../../../src/rows/in/input-file.ts";
import { pickMembers } from "../../../src/rows/in/text/pick-members.ts";
import { textPart } from "../../../src/rows/in/text/text-part.ts";
import { toInput } from "../../../src/rows/in/to-input.ts";
import { convert, decimal, infer, request, required, streamOf, struct } from "../../support/inputs.js";
import { seeded } from "../../support/random-filters.js";
import { collect } from "../../support/stores.js";

const { BYTE, DATE, DOUBLE, FLOAT, INT, LONG, STRING, TIMESTAMP, TIMESTAMPTZ } = types;
const cellsOf = (texts) =>
  readInput(Buffer.from(`x\n${texts.join("\n")}\n`), { format: "csv", delimiter: ",", decimal: "." });

const numbers = fc.oneof(
  fc.stringMatching(/^-?(0|[1-9]\d{0,20})(\.\d{1,20})?$/),
  fc.stringMatching(/^-?[1-9]\d{0,2}(\.\d{1,18})?([eE][+-]?\d{1,2})?$/),
  fc.double({ min: 1e-9, max: 1e20, noNaN: true }).map(String),
  fc
    .tuple(
      fc.integer({ min: 0, max: 64 }),
      fc.bigInt(-2n, 2n),
      fc.constantFrom("", "-"),
      fc.constantFrom("", ".0", ".5"),
    )
    .map(([bits, off, sign, tail]) => `${sign}${2n ** BigInt(bits) + off + 2n}${tail}`),
);
const CLOCK = String.raw`[0-2]\d:[0-6]\d:[0-6]\d(\.\d{1,6}0{0,4})?`;
const moments = fc.stringMatching(
  new RegExp(String.raw`^(\d{4}|[12][0-9]00)-(0\d|1[0-3]|02)-([0-3]\d|29)([T ]${CLOCK}(Z|[+-][0-2]\d(:?[036]0)?)?)?$`),
);

test.each([
  ...[BYTE, INT, LONG, FLOAT, DOUBLE, decimal(9, 2), decimal(38, 10), decimal(19, 0)].map((type) => [type, numbers]),
  ...[DATE, TIMESTAMP, TIMESTAMPTZ, { ...TIMESTAMPTZ, unit: "ns" }].map((type) => [type, moments]),
  [{ kind: "time", unit: "us" }, fc.stringMatching(new RegExp(`^${CLOCK}$`))],
])("cells of %j are read exactly, or refused", async (type, arbitrary) => {
  const texts = fc.sample(arbitrary, seeded(3000));
  const [good, bad] = [true, false].map((fits) =>
    texts.filter((text) => (scalarOfText(text, type) !== undefined) === fits),
  );
  const read = (some) => collect(toInput(cellsOf(some)).batches([field("x", type)], request));
  const [{ columns }] = await read(good);
  const valueAt = valueReader(type, columns[0]);
  expect(good.map((_, at) => valueAt(at))).toEqual(good.map((text) => scalarOfText(text, type)));
  for (const text of bad.slice(0, 100)) await expect(read([text]), text).rejects.toThrow("cannot hold");
});

test("a type is inferred alike from plain cells, which kernels read, and from padded ones", async () => {
  const property = fc.asyncProperty(
    fc.array(fc.oneof(numbers, numbers, moments), { minLength: 1, maxLength: 3 }),
    async (texts) => {
      const schemaOf = (some) => toInput(cellsOf(some)).describe([field("x", types.NULL)], request);
      expect(await schemaOf(texts)).toEqual(await schemaOf(texts.map((text) => `${text} `)));
    },
  );
  await fc.assert(property, seeded(300));
});

const text = fc.string({ unit: fc.constantFrom(...'a ,"\n\r\\{]é😀\t', "long enough to span a vector"), maxLength: 8 });
const maybe = (arbitrary) => fc.option(arbitrary, { freq: 4 });
const FIELDS = [
  required("id", INT),
  field("s", STRING),
  field("l", listOf(struct(required("a", INT), field("b", listOf(STRING))))),
  field("m", mapOf(STRING, DOUBLE)),
];
const row = fc.record({
  id: fc.integer(),
  s: maybe(text),
  l: maybe(
    fc.array(maybe(fc.record({ a: fc.integer(), b: maybe(fc.array(maybe(text), { maxLength: 3 })) })), {
      maxLength: 3,
    }),
  ),
  m: maybe(fc.dictionary(text, maybe(fc.integer().map((value) => value / 8)), { maxKeys: 3 })),
});

async function encoded(rows, format) {
  const stream = streamOf(FIELDS, toInput(rows).batches(FIELDS, request));
  return Buffer.concat(await collect(stream.encode(format)));
}

test.each(["csv", "jsonl"])("%s that lakekit wrote reads back, wherever its blocks are cut", async (format) => {
  const sizes = fc.integer({ min: 3, max: 400 });
  const property = fc.asyncProperty(
    fc.array(row, { maxLength: 12 }),
    sizes,
    fc.constantFrom(1, 2),
    async (rows, size, threads) => {
      const bytes = await encoded(rows, format);
      const part = textPart(memoryFile("the input", bytes), format, { delimiter: "," }, size);
      const batches = await collect(part.batches(FIELDS, { ...request, threads }));
      expect(await collect(streamOf(FIELDS, batches).rows({ json: true }))).toEqual(await convert(rows, FIELDS));
      const lines = bytes.toString().split(/\r\n?|\n/);
      const starts = batches.flatMap((batch) =>
        Array.from({ length: batch.rows }, (_, at) => lines[/\d+/.exec(batch.locate(at))[0] - 1]),
      );
      expect(starts.map((line) => Number(/-?\d+/.exec(line)))).toEqual(rows.map(({ id }) => id));
    },
  );
  await fc.assert(property, seeded(60));
});

test("members are picked from JSON strings, unless one is out of the ordinary", () => {
  const type = struct(field("n", LONG), field("min", struct(field("x", STRING))));
  const pick = (...texts) =>
    pickMembers(
      buildColumn(
        STRING,
        texts.map((text) => text && Buffer.from(text)),
      ),
      type,
    );
  const read = textReader(
    STRING,
    pick('{"other":[{"x":1}],"min":{"y":"x","x":1.50},"n":2}', null, '{"min":{"x":"\\u00e9"}}').children[1].children[0],
  );
  expect([0, 1, 2].map(read)).toEqual(["1.50", "", "é"]);
  for (const odd of ['{"n":1', '{"n":1.5}', '{"n":1,"n":2}', '{"min":{"x":[1]}}', '{"min":1}'])
    expect(pick(odd, "{}")).toBeUndefined();
});

test("sparse rows of a wide table come in batches of bounded size", async () => {
  const fields = Array.from({ length: 200 }, (_, at) => field(`c${at}`, LONG));
  const input = readInput(Buffer.from("{}\n".repeat(30_000)), { format: "jsonl" });
  const sizes = (await collect(toInput(input).batches(fields, request))).map((batch) => batch.rows);
  expect(Math.max(...sizes)).toBeLessThan(6000);
  expect(sizes.reduce((sum, rows) => sum + rows)).toBe(30_000);
});

test("a late value decides the type of a file's column", async () => {
  const { schema, rows } = await infer(cellsOf([...new Array(70_000).fill("1"), "007"]));
  expect([schema, rows.at(-1)]).toEqual(["x string", { x: "007" }]);
});
