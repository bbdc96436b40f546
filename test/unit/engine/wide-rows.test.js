import { expect, test } from "vitest";
import { openTable } from "../../../src/api/index.ts";
import { column, list, parquet } from "../../support/parquet.js";
import { range, rowsOf, toFolder } from "../../support/stores.js";

const KINDS = [
  ["long", (n) => BigInt(n) << 33n],
  ["double", (n) => (n % 3 ? n / 4 : null)],
  ["string", (n) => (n % 5 ? `v${n % 40}` : null)],
  ["string", (n) => `text number ${n}`],
  ["boolean", (n) => n % 7 < 3],
  [list(0, "int"), (n) => (n % 4 ? range(n, n + (n % 3)) : null)],
];
const kindOf = (at) => KINDS[at % KINDS.length];
// One column is too large to share a buffer with the others.
const FIELDS = [column(1, "long", "string"), ...range(0, 240).map((at) => column(at + 2, `c${at}`, kindOf(at)[0]))];
const ROWS = range(0, 3000).map((row) => ({
  long: `${row}`.repeat(150),
  ...Object.fromEntries(range(0, 240).map((at) => [`c${at}`, kindOf(at)[1](row * 11 + at)])),
}));
const FILES = new Map([["wide.parquet", parquet(FIELDS, ROWS, { pageSize: 9000 })]]);
const text = (row) => JSON.stringify(row, (_, value) => (typeof value === "bigint" ? `${value}n` : value));

test.each([
  [{ threads: 1 }, () => true],
  [{ threads: 2, batchSize: 700 }, () => true],
  [{ threads: 2, where: "c4 = true AND c1 IS NOT NULL" }, (row) => row.c4 && row.c1 !== null],
])("columns that take turns in the same memory keep their own values: %o", async (options, passes) => {
  const table = await openTable(toFolder(FILES));
  const [rows, expected] = [await rowsOf(table, options), ROWS.filter(passes)];
  expect(rows.length).toBe(expected.length);
  expect(rows.findIndex((row, at) => text(row) !== text(expected[at]))).toBe(-1);
});

test("a wide batch has far fewer buffers than columns, and a large column has its own", async () => {
  const table = await openTable(toFolder(FILES));
  const [{ data }] = (await table.scan({ threads: 2 }).toArrow()).batches;
  const [large, ...small] = data.children.flatMap(({ values }) => values ?? []);
  expect(large.buffer.byteLength).toBe(large.byteLength);
  expect(new Set(small.map(({ buffer }) => buffer)).size).toBeLessThan(small.length / 5);
});
