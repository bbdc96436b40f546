import { tableFromArrays } from "apache-arrow";
import { expect, test } from "vitest";
import { query } from "../../../src/api/index.ts";
import { hilbertIndex } from "../../../src/table/maintain/hilbert-order.ts";
import { lines, logName } from "../../support/delta.js";
import { range } from "../../support/stores.js";
import { inMemory, PLACE, rowsOf } from "../../support/tables.js";

const storedIds = async (table) => (await rowsOf(table.scan())).map(({ id }) => id);

test("writes follow the table's sort order, transforms included, and leave the caller's rows intact", async () => {
  const { table } = await inMemory({ schema: "id int" });
  const { undo } = await table.alter({ sortBy: "truncate(10, id) DESC NULLS FIRST, id" });
  const given = tableFromArrays({ id: Int32Array.of(3, 25, 1, 21) });
  await table.append(given);
  await table.append([{ id: 4 }, { id: null }, { id: 14 }]);
  expect([await storedIds(table), [...given.getChild("id")]]).toEqual([
    [21, 25, 1, 3, null, 14, 4],
    [3, 25, 1, 21],
  ]);
  await table.compact();
  expect(await storedIds(table)).toEqual([null, 21, 25, 14, 1, 3, 4]);
  expect((await table.alter(undo[0])).undo[0]).toEqual({ sortBy: "truncate(10, id) DESC NULLS FIRST, id" });
  await table.overwrite(given);
  expect(await storedIds(table)).toEqual([3, 25, 1, 21]);
});

test("a sorted write beyond its memory spills, and leaves no file of that behind", async () => {
  const { table } = await inMemory({ schema: "id int" });
  await table.alter({ sortBy: "id" });
  await table.append(query("SELECT (range * 7919 % 300000)::int AS id FROM range(0, 300000)"), {
    memory: 2 ** 20,
    threads: 1,
  });
  expect(
    (await table.scan().toArrow())
      .getChild("id")
      .toArray()
      .every((id, at) => id === at),
  ).toBe(true);
  expect((await table.clean({ olderThan: "0s", dryRun: true })).files).toEqual([]);
});

test.each([
  ["int", (n) => n],
  ["string", (n) => `'${n}'`],
  ["decimal(30, 2)", (n) => n],
  ["double", (n) => n],
])("a bloom filter on a %s rules out most absent values, and no present one", async (type, literal) => {
  const properties = { "write.parquet.bloom-filter-enabled.column.id": true };
  const { table } = await inMemory({ schema: `id ${type}`, properties });
  await table.append(query(`SELECT (range * 2 + 10000)::${type.replace("string", "text")} AS id FROM range(0, 5000)`));
  const reports = await Promise.all(
    range(12001, 12061).map((n) => table.scan({ where: `id = ${literal(n)}` }).explain()),
  );
  expect(reports.map(({ rowsReturned }) => rowsReturned)).toEqual(range(12001, 12061).map((n) => 1 - (n % 2)));
  expect(reports.filter(({ rowGroupsSkippedByBloomFilter }) => rowGroupsSkippedByBloomFilter).length).toBeGreaterThan(
    26,
  );
});

test.each([2, 3])("the curve through %i dimensions visits every cell, each next to the last", (axes) => {
  const cells = range(0, 8 ** axes).map((cell) => range(0, axes).map((axis) => (cell >> (3 * axis)) & 7));
  const path = [];
  for (const cell of cells) path[hilbertIndex(Int32Array.from(cell), 3)] = cell;
  expect(path.filter(Boolean).length).toBe(cells.length);
  expect(
    new Set(
      path.slice(1).map((cell, at) => cell.reduce((far, value, axis) => far + Math.abs(value - path[at][axis]), 0)),
    ),
  ).toEqual(new Set([1]));
});

test.each(["iceberg", "delta"])(
  "%s: after clustering, a filter on either column skips most files",
  async (tableFormat) => {
    const { table } = await inMemory({ tableFormat, schema: "id long, name string" });
    await table.append(
      query("SELECT range * 7919 % 100003 AS id, 'customer-' || (100000 + range) AS name FROM range(0, 100000)"),
    );
    const { filesAdded } = await table.compact({ clusterBy: "id, name", targetSize: 16_000 });
    expect([filesAdded > 15, await table.scan().count()]).toEqual([true, 100000n]);
    for (const where of ["id = 31000", "name = 'customer-131000'"])
      expect((await table.scan({ where }).explain()).filesOpened).toBeLessThan(filesAdded / 2.5);
  },
);

test("compaction follows a Delta table's clustering columns", async () => {
  const { table, storage } = await inMemory({ tableFormat: "delta" }, [{ id: 5 }, { id: 1 }], [{ id: 3 }]);
  const domainMetadata = {
    domain: "delta.clustering",
    configuration: '{"clusteringColumns":[["id"]]}',
    removed: false,
  };
  const protocol = { minReaderVersion: 1, minWriterVersion: 7, writerFeatures: ["domainMetadata", "clustering"] };
  await storage.putIfAbsent(`${PLACE}/${logName(3)}`, Buffer.from(lines([{ protocol }, { domainMetadata }])), {});
  await table.compact();
  expect(await storedIds(table)).toEqual([1, 3, 5]);
});
