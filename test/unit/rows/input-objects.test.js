import { expect, test } from "vitest";
import { BINARY, DATE, DOUBLE, FLOAT, INT, LONG, STRING, TIMESTAMP, TIMESTAMPTZ } from "../../../src/base/data-type.ts";
import { field, listOf, mapOf } from "../../../src/base/field.ts";
import { parseValue, toInput } from "../../../src/rows/in/to-input.ts";
import { convert, decimal, infer, request, required, spell, struct } from "../../support/inputs.js";
import { collect } from "../../support/stores.js";

test.each([
  [-(2 ** 53) + 1, LONG, "-9007199254740991"],
  [19.99, decimal(4, 2), "19.99"],
  [new Date(1500), TIMESTAMPTZ, "1970-01-01T00:00:01.500000Z"],
  ["2026-01-31T02:00:00+02:00", TIMESTAMPTZ, "2026-01-31T00:00:00Z"],
  [new Date(0), DATE, "1970-01-01"],
  [Buffer.from([1, 255]), BINARY, "01ff"],
  [Float32Array.of(0.1), listOf(FLOAT), [0.1]],
  [new Map([[1, "é"]]), mapOf(INT, STRING), { 1: "é" }],
  [{ A: 1 }, struct(field("a", INT), { ...required("b", INT), writeDefault: 7n }), { a: 1, b: 7 }],
])("a plain value is converted (%#)", async (x, type, expected) => {
  expect(await convert([{ x }], [field("x", type)])).toEqual([{ x: expected }]);
});

test.each([
  [2 ** 53, LONG, "9007199254740992; a number this large"],
  [2 ** 31, INT, "2147483648"],
  [1.5, INT, "1.5"],
  [0.1 + 0.2, decimal(4, 2), "0.30000000000000004"],
  ["100", decimal(4, 2), '"100"'],
  [1e39, FLOAT, "1e+39"],
  [2n ** 53n + 1n, DOUBLE, "9007199254740993"],
  [1_700_000_000, TIMESTAMP, "1700000000"],
  ["2026-01-31T02:00:00+02:00", TIMESTAMP, "+02:00"],
  [new Date(1), DATE, "00.001Z"],
  [new Date(Number.NaN), TIMESTAMP, "an invalid Date"],
  ["\ud800", STRING, "\\ud800"],
  [{}, STRING, "an object"],
  ["abc", listOf(STRING), '"abc"'],
])("a plain value that does not fit is refused (%#)", async (x, type, shown) => {
  const error = await convert([{}, { x }], [field("x", type)]).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: "invalid-input", message: expect.stringMatching(/^row 2: column x /) });
  expect(error.message).toContain(shown);
});

test("required, unknown and repeated columns are named", async () => {
  const fields = [required("id", INT), field("m", mapOf(STRING, INT))];
  await expect(convert([{ id: 1 }, {}], fields)).rejects.toThrow("row 2: column id is required");
  await expect(convert([{ id: 1, m: new Map([[null, 1]]) }], fields)).rejects.toThrow("column m.key is required");
  await expect(convert([{ id: 1, ID: 2 }], fields)).rejects.toThrow(/column ID is not in the table.*evolve/);
  await expect(convert([{ id: 1 }, 5], fields)).rejects.toThrow("row 2 is 5, not a plain object");
  await expect(convert({ id: 1 }, fields)).rejects.toMatchObject({ code: "invalid-argument" });
});

test("a partial input tells missing from null", async () => {
  const input = toInput([{ a: null }, { b: 1 }, { a: 1, b: undefined }]);
  const [batch] = await collect(input.batches([field("a", INT), required("b", INT)], { ...request, partial: true }));
  expect(batch.absent).toEqual([Uint8Array.of(0b010), Uint8Array.of(0b101)]);
});

test("types are inferred from every object", async () => {
  const { schema } = await infer([
    { n: 1, f: 1, big: 1n, at: new Date(0), day: "2026-01-31", s: { l: [] }, none: null, mixed: 1 },
    { f: 0.5, big: 2n ** 64n, s: { l: [true], m: new Map([["k", Uint8Array.of(1)]]) }, mixed: "x" },
  ]);
  expect(schema).toBe(
    "n long, f double, big decimal(38, 0), at timestamptz, day date, " +
      "s struct<l: list<boolean>, m: map<string, binary>>, none string, mixed string",
  );
  await expect(infer([{ x: 1 }, { x: [] }])).rejects.toThrow("row 2: column x holds a list here");
  const loop = {};
  loop.x = loop;
  await expect(infer([loop])).rejects.toThrow("nested deeper");
});

test("known fields keep their names and types, unless the values need wider ones", async () => {
  const known = [required("a", INT), field("b", INT), field("c", DATE), field("unseen", INT)];
  const fields = await toInput([{ A: 1, b: 2 ** 40, c: null, d: 1 }]).describe(known, request);
  expect(spell(fields)).toBe("a int not null, b long, c date, d long");
});

test("a generator is read once, may reuse its object, and is closed on failure", async () => {
  let closed = 0;
  async function* count(to) {
    const row = {};
    try {
      for (row.n = 0; row.n < to; row.n++) yield row;
    } finally {
      closed++;
    }
  }
  const { rows } = await infer(count(140_000));
  expect(rows.length).toBe(140_000);
  expect(rows.every((row, at) => row.n === String(at))).toBe(true);
  await expect(convert(count(Infinity), [field("other", INT)])).rejects.toThrow("row 1");
  expect(closed).toBe(2);
});

test("one value is parsed as a row's would be", () => {
  expect(parseValue(["1.5"], field("x", listOf(decimal(3, 2))))).toEqual([150n]);
  expect(() => parseValue(null, required("x", INT))).toThrow("column x is required");
});
