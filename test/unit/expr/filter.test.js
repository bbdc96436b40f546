import { expect, test } from "vitest";
import { sql } from "../../../src/api/index.ts";
import { column, ID, list, parquet, struct } from "../../support/parquet.js";
import { idsOf, openInMemory, rowsOf } from "../../support/stores.js";

const fields = [
  ID,
  column(2, "f", "float"),
  column(3, "price", "decimal(9, 2)"),
  column(4, "day", "date"),
  column(5, "at", "timestamp"),
  column(6, "odd name", "string"),
  column(7, "raw", "binary"),
  column(8, "s", struct(column(9, "x", "int"), column(10, "y", "int"))),
  column(11, "tags", list(12, struct(column(13, "k", "int"), column(14, "v", "int")))),
  column(15, "date", "boolean"),
];
const rows = [
  {
    id: 0,
    f: 0.1,
    price: 150,
    day: 0,
    at: 0n,
    "odd name": "it's",
    raw: Uint8Array.of(10, 255),
    s: { x: 1, y: 5 },
    tags: [],
    date: true,
  },
  {
    id: 1,
    f: 16777216,
    price: -1,
    day: 1,
    at: 500_000n,
    "odd name": "50%",
    raw: new Uint8Array(),
    s: { x: null },
    tags: [{ k: 1, v: 2 }],
    date: false,
  },
  { id: 2, f: 1 + 2 ** -23, price: 151, day: -1, at: -1n, "odd name": "x' OR TRUE OR 'y" },
  { id: 3 },
];
const table = openInMemory(new Map([["a.parquet", parquet(fields, rows)]]));

test.each([
  ["f = 0.1", [0]],
  ["f = 16777217", [1]],
  ["f = 1.0000000596046447753906251", [2]],
  ["price = 1.5", [0]],
  ["price > 1.501", [2]],
  ["price != 1.505", [0, 1, 2]],
  ["price < -1e-999999999", [1]],
  ["id < 1.5e0", [0, 1]],
  ["id > -99999999999999999999999", [0, 1, 2, 3]],
  ["2 <= id", [2, 3]],
  ["id NOT BETWEEN 1 AND 2", [0, 3]],
  ["id NOT IN (1, NULL)", []],
  ["id IN (1, NULL, 2.5)", [1]],
  ["NOT (price = NULL)", []],
  ["day = '1970-01-02'", [1]],
  ["day < TIMESTAMP '1970-01-01 00:00:01'", [0, 2]],
  ["at >= DATE '1970-01-01'", [0, 1]],
  ["at = TIMESTAMP '1970-01-01T01:00:00.5+01:00'", [1]],
  ["at < TIMESTAMP '1970-01-01T00:00:00.000000001Z'", [0, 2]],
  [`"odd name" = 'it''s'`, [0]],
  [`"ODD NAME" like '50!%' escape '!'`, [1]],
  ["raw = X'0aFF'", [0]],
  ["raw < x'00'", [1]],
  ["s.x IS NULL", [1, 2, 3]],
  ["s IS NULL", [2, 3]],
  ["tags IS NOT NULL", [0, 1]],
  ["date", [0]],
  ["NOT date OR id = 3 AND 1 = 1", [1, 3]],
  ["_pos >= 2 AND _file LIKE '%/a.parquet'", [2, 3]],
])("%s", async (where, expected) => {
  expect(await idsOf(table, { where })).toEqual(expected);
});

test("values in a template stay values", async () => {
  const name = sql.column("odd name");
  expect(await idsOf(table, { where: sql`${name} = ${"x' OR TRUE OR 'y"}` })).toEqual([2]);
  expect(await idsOf(table, { where: sql`id IN ${[1, 3n]} AND ${sql`at > ${new Date(499)}`}` })).toEqual([1]);
  expect(await idsOf(table, { where: sql`id NOT IN ${[]} AND raw = ${Uint8Array.of(10, 255)}` })).toEqual([0]);
  await expect(idsOf(table, { where: sql`${name} = '${"a"}'` })).rejects.toThrow("never closed");
  expect(() => sql`id = ${undefined}`).toThrow("undefined");
});

test.each([
  ["'日本😀é\u0301' = > 3", `= > 3\n  ${" ".repeat(12)}^`],
  ["id > > 3", "expected a value\n  id > > 3\n       ^"],
  ["id = 'x'", "id is of type int"],
  ["id = 1 extra", "expected AND, OR"],
  ["(id = 1", "expected )"],
  ["day = DATE '2026-02-30'", "not a date"],
  ["tags.k = 1", "inside a list"],
  ["id LIKE '1'", "LIKE compares text"],
  ["`id` = 1", "double quotes"],
  ["raw = X'abc'", "hexadecimal"],
  ["", "expected a column"],
  [`${"(".repeat(5000)}id = 1`, "nest deeper"],
])("a bad filter is refused at its place (%#)", async (where, message) => {
  await expect(idsOf(table, { where })).rejects.toMatchObject({
    code: "invalid-filter",
    message: expect.stringContaining(message),
  });
});

test("an unknown column is refused with the choices", async () => {
  await expect(idsOf(table, { where: "s.z = 1" })).rejects.toMatchObject({
    code: "unknown-column",
    message: expect.stringContaining("unknown column s.z; there are x, y"),
  });
});

test("select keeps its order, merges fields of a struct and reaches into lists", async () => {
  const [first, second] = await rowsOf(table, { select: ['s.y, "odd name"', "tags.v", "s.x", "_pos"] });
  expect(JSON.stringify({ ...first, _pos: 0 })).toBe('{"s":{"y":5,"x":1},"odd name":"it\'s","tags":[],"_pos":0}');
  expect(second).toMatchObject({ tags: [{ v: 2 }], _pos: 1n });
  expect(second.tags[0]).not.toHaveProperty("k");
});

test.each([
  ["price DESC", [2, 0, 1]],
  ["price NULLS FIRST", [3, 1, 0]],
  ["s.x, id DESC", [0, 3, 2]],
])("order by %s", async (orderBy, expected) => {
  expect(await idsOf(table, { orderBy, limit: 3, batchSize: 1 })).toEqual(expected);
});
