import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { order, randomFilter, randomRow, seeded } from "../../support/random-filters.js";
import { range } from "../../support/stores.js";
import { inMemory, onDisk, rowsOf } from "../../support/tables.js";

const SCHEMA = "id int, n int, big long, x double, s string, flag boolean";
const FORMATS = { Iceberg: {}, Delta: { tableFormat: "delta", properties: { "delta.checkpointInterval": 3 } } };

const sortKey = fc.record({
  name: fc.constantFrom("n", "big", "x", "s", "flag"),
  descending: fc.boolean(),
  nullsFirst: fc.boolean(),
});
const spell = ({ name, descending, nullsFirst }) =>
  `${name} ${descending ? "DESC" : "ASC"} NULLS ${nullsFirst ? "FIRST" : "LAST"}`;
const compare = (left, right, { name, descending, nullsFirst }) => {
  const [a, b] = [left[name], right[name]];
  if (a === null || b === null) return ((a === null) - (b === null)) * (nullsFirst ? -1 : 1);
  return order(a, b) * (descending ? -1 : 1);
};
const ids = (rows) => rows.map(({ id }) => id).join();

describe.each(Object.entries(FORMATS))("in %s", (_, format) => {
  test.each(["", "flag", "n"])("the first rows are those of a stable sort, partitioned by %j", async (partitionBy) => {
    const all = fc.sample(randomRow, { seed: 3, numRuns: 240 }).map((row, id) => ({ id, ...row }));
    // Files of one to nine rows have bounds that tell them apart.
    const groups = range(0, 24).map((at) => all.slice(at * 10, at * 10 + 1 + (at % 9)));
    const { table } = await inMemory({ ...format, schema: SCHEMA, partitionBy: partitionBy || undefined }, ...groups);
    await table.delete({ where: "id IN (11, 12, 50, 101)" });
    const rows = await rowsOf(table.scan());
    const keys = fc.array(sortKey, { minLength: 1, maxLength: 3 });
    const property = fc.asyncProperty(keys, fc.nat(40), fc.option(randomFilter), async (sortKeys, limit, filter) => {
      const found = await rowsOf(table.scan({ orderBy: sortKeys.map(spell).join(), limit, where: filter?.sql }));
      const kept = rows.filter((row) => !filter || filter.test(row) === true);
      kept.sort((left, right) => sortKeys.reduce((result, key) => result || compare(left, right, key), 0));
      expect(ids(found)).toBe(ids(kept.slice(0, limit)));
    });
    await fc.assert(property, seeded(50));
  });

  test("the newest ten rows read one file", async () => {
    const groups = [3, 0, 7, 9, 1, 8, 2, 5].map((at) => range(at * 100, at * 100 + 100).map((id) => ({ id })));
    const { table } = await inMemory({ ...format, schema: "id int" }, ...groups);
    const shares = [];
    const scan = table.scan({ orderBy: "id DESC", limit: 10, onProgress: ({ progress }) => shares.push(progress) });
    expect(ids(await rowsOf(scan))).toBe(range(990, 1000).reverse().join());
    expect(shares).toEqual(shares.toSorted());
    expect(await scan.explain()).toMatchObject({ files: 8, filesOpened: 1, filesSkippedByStatistics: 7 });
  });
});

test("the cutoff rules out the row groups of one file", async () => {
  const rows = range(0, 400_000).map((id) => ({ id, note: String(id).repeat(4) }));
  const { table } = await onDisk({ properties: { "write.parquet.row-group-size-bytes": 100_000 } }, rows);
  const scan = table.scan({ orderBy: "id DESC", limit: 3, memory: 8 * 2 ** 20, threads: 1 });
  expect(await rowsOf(scan)).toEqual(rows.slice(-3).reverse());
  const { rowGroups, rowsScanned } = await scan.explain();
  expect(rowGroups).toBeGreaterThan(5);
  expect(rowsScanned).toBeLessThan(rows.length / 3);
});

test.each([
  ["float", [-Infinity, -1.5, 0, 2 ** -140, 3, Infinity, Number.NaN]],
  ["decimal(38, 2)", [`-${"9".repeat(36)}.00`, "-256.00", "-0.01", "0.00", "2.56", `${"9".repeat(36)}.00`]],
  ["string", ["", "\0", "\0\0", "\x01", "\x01\0", "\x02", "a", "a\0", "aaaaaaaaa", "aaaaaaaaab", "é"]],
  ["binary", [[], [0], [0, 255], [1], [255], [255, 255]].map((bytes) => Uint8Array.from(bytes))],
  [
    "fixed(2)",
    [
      [0, 0],
      [0, 1],
      [1, 0],
      [128, 0],
      [255, 255],
    ].map((bytes) => Uint8Array.from(bytes)),
  ],
  ["date", ["0001-01-01", "1969-12-31", "1970-01-01", "2300-01-01"]],
])("values of type %s have their order", async (type, values) => {
  const rows = fc.sample(fc.shuffledSubarray(values, { minLength: values.length }), { seed: 1, numRuns: 1 })[0];
  const { table } = await inMemory(
    { schema: `v ${type}, w int` },
    rows.map((v) => ({ v, w: 1 })),
  );
  for (const [orderBy, expected] of Object.entries({ "v, w": values, "v DESC, w": values.toReversed() }))
    expect((await rowsOf(table.scan({ orderBy, limit: 99 }))).map(({ v }) => v)).toEqual(expected);
});

test.each([2 ** 30, 2 ** 23])("workers sort as this thread does, in %i bytes", async (memory) => {
  const rows = range(0, 300_000).map((id) => ({ id, note: String((id * 7919) % 1009).padEnd(40, ".") }));
  const { table } = await onDisk({}, rows.slice(0, 150_000), rows.slice(150_000));
  const sorted = (await rowsOf(table.scan())).sort((left, right) => order(right.note, left.note)).slice(0, 90_000);
  expect(ids(await rowsOf(table.scan({ orderBy: "note DESC", limit: 90_000, threads: 2, memory })))).toBe(ids(sorted));
});
