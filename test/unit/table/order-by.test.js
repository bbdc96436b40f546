import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeAll, expect, test, vi } from "vitest";
import { createTable, memoryStorage } from "../../../src/api/index.ts";
import { watchScratch } from "../../support/scratch.js";
import { range, toFolder } from "../../support/stores.js";
import { PLACE, rowsOf } from "../../support/tables.js";

const MIB = 2 ** 20;
const ROWS = range(0, 40_000).map((id) => ({
  id,
  few: id % 11 === 0 ? null : (id * 7919) % 5,
  text: id % 13 === 0 ? null : String((id * 104_729) % 9973).padEnd(id % 150, "."),
  s: id % 7 === 0 ? null : { big: BigInt((id * 31) % 1009), tags: range(0, id % 3) },
}));
let table;

beforeAll(async () => {
  const schema = "id int, few int, text string, s struct<big: long, tags: list<int>>";
  table = await createTable(PLACE, { storage: memoryStorage(), schema, from: ROWS });
});
afterEach(() => vi.restoreAllMocks());

const by =
  (keyOf, sign = 1, nulls = 1) =>
  (left, right) => {
    const [a, b] = [keyOf(left) ?? null, keyOf(right) ?? null];
    return a === null || b === null ? ((a === null) - (b === null)) * nulls : ((a > b) - (a < b)) * sign;
  };
const ORDERS = {
  few: [by(({ few }) => few)],
  "id DESC": [by(({ id }) => id, -1)],
  "s.big DESC NULLS FIRST, text": [by(({ s }) => s?.big, -1, -1), by(({ text }) => text)],
};

test.each(Object.entries(ORDERS))("order by %s is a stable sort's, in any memory", async (orderBy, keys) => {
  const sorted = ROWS.toSorted((left, right) => keys.reduce((order, key) => order || key(left, right), 0));
  const scratch = watchScratch();
  for (const [limit, memory, spills] of [
    [10, MIB, false],
    [5000, MIB, true],
    [50_000, MIB, true],
    [30_000, 256 * MIB, false],
  ]) {
    scratch.made = 0;
    const rows = await rowsOf(table.scan({ orderBy, limit, memory, threads: 1 }));
    expect(rows.map(({ id }) => id).join()).toBe(
      sorted
        .slice(0, limit)
        .map(({ id }) => id)
        .join(),
    );
    expect(rows.slice(-500)).toEqual(sorted.slice(0, limit).slice(-500));
    expect([scratch.made > 0, scratch.open]).toEqual([spills, 0]);
  }
});

test("a key need not be selected, and may lie beside what is", async () => {
  const rows = await rowsOf(table.scan({ select: ["s.tags"], orderBy: "s.big, id DESC", limit: 9000, memory: MIB }));
  const [big, id] = [by(({ s }) => s?.big), by((row) => row.id, -1)];
  const sorted = ROWS.toSorted((left, right) => big(left, right) || id(left, right)).slice(0, 9000);
  expect(rows).toEqual(sorted.map(({ s }) => ({ s: { tags: s.tags } })));
});

test("temporary files grow with the limit, have no names, and go when the scan is left or aborted", async () => {
  const scratch = watchScratch();
  const folder = toFolder([]);
  vi.stubEnv("TMPDIR", folder);
  const options = { orderBy: "id DESC", limit: 4000, memory: MIB, batchSize: 100, threads: 1 };
  for await (const _ of table.scan(options)) {
    expect([scratch.open > 0, readdirSync(folder)]).toEqual([true, []]);
    break;
  }
  // All the rows take over 4 MB.
  expect(scratch.mostBytes).toBeLessThan(2e6);
  const controller = new AbortController();
  const aborted = async () => {
    for await (const _ of table.scan({ ...options, signal: controller.signal })) controller.abort();
  };
  await expect(aborted()).rejects.toMatchObject({ code: "aborted" });
  expect(scratch.open).toBe(0);

  vi.stubEnv("TMPDIR", join(folder, "missing"));
  await expect(table.scan(options).toArrow()).rejects.toThrow(/temporary file failed.*TMPDIR/);
  vi.unstubAllEnvs();
});
