// What a release stored must open whole, and take writes, in every later one. scripts/store-tables.js makes these.
import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { openTable } from "../../../src/api/index.ts";
import { idsOf, rowsOf, storedTable } from "../../support/tables.js";

const TABLES = readdirSync("test/fixtures/stored").flatMap((version) =>
  ["iceberg-2", "iceberg-3", "delta"].map((name) => [name, version]),
);
const SAME = { tags: ["a", null], place: { city: "é" } };

test.each(TABLES)("%s from %s", async (name, version) => {
  const table = await openTable(`mem://stored/${name}`, { storage: await storedTable(version, name) });
  expect(await rowsOf(table.scan({ orderBy: "id", limit: 9 }))).toEqual([
    { id: 1, day: "2026-01-01", amount: "1.50", ...SAME },
    { id: 3, day: "2026-01-03", amount: "123456789012345678.90", ...SAME },
    { id: 4, day: null, amount: null, tags: null, place: null },
  ]);
  expect((await table.check({ deep: true })).findings).toEqual([]);
  expect(await rowsOf(table.changes({ from: "start" }))).toHaveLength(7);
  await table.delete({ where: "id = 1" });
  await table.compact();
  expect(await idsOf(table)).toEqual([3, 4]);
});
