// The expressions of queries, in `where` and in an update's new values.

import { describe, expect, test } from "vitest";
import { sql } from "../../../src/api/index.ts";
import { answer } from "../../support/queries.js";
import { range } from "../../support/stores.js";
import { EVERY_KIND, idsOf, inMemory, numbered, rowsOf, stateOf } from "../../support/tables.js";

const all = (table) => answer("SELECT * FROM t ORDER BY 1", { tables: { t: table } });

describe.each(EVERY_KIND)("%s", (_, options) => {
  test("a filter may be any condition", async () => {
    const { table } = await inMemory(options, numbered(0, 4), [...numbered(4, 7), { id: 7, note: null }]);
    expect(await idsOf(table, { where: "NOT (upper(note) = 'N' || id // 2 * 2)" })).toEqual([1, 3, 5]);
    expect(await table.scan({ where: sql`id % ${3} = 0 OR note IS NULL` }).count()).toBe(4n);
    const before = stateOf(table);
    await table.delete({ where: "id % 2 = 1 AND length(note) = 2" });
    expect(await idsOf(table)).toEqual([0, 2, 4, 6, 7]);
    expect(await idsOf(table, { where: "12 // (id - 1) > 3" })).toEqual([2, 4]);
    expect((await rowsOf(table.changes({ from: before, where: "id * 2 > 4" }))).map(({ id }) => id).sort()).toEqual([
      3, 5,
    ]);
    await expect(table.overwrite(numbered(1, 2), { where: "id % 4 = 0" })).rejects.toMatchObject({
      code: "invalid-input",
    });
    await table.overwrite(numbered(8, 9), { where: "id % 4 = 0" });
    expect(await idsOf(table)).toEqual([2, 6, 7, 8]);
  });

  test("new values are worked out from the old row", async () => {
    const schema = "id int not null, n int, price decimal(5, 2), s struct<a long, b string>";
    const rows = [
      { id: 1, n: 10, price: "1.05", s: { a: 1n, b: "x" } },
      { id: 2, n: 20 },
      { id: 3, n: 30 },
    ];
    const { table } = await inMemory({ ...options, schema }, rows);
    await table.update({
      where: "id < 3",
      set: sql`id = n, n = id, price = price * ${1.1}, s.a = coalesce(s.a, 0) + id`,
    });
    expect(await all(table)).toBe('3,30,null,null; 10,1,1.16,{"a":"2","b":"x"}; 20,2,null,{"a":"2","b":null}');
  });
});

test.each([
  ["id = nullif(id, 1)", "invalid-input", /id.*(required|null)/],
  ["id = id + 2147483647", "invalid-value", /overflows/],
  ["id = note", "invalid-value", /cannot be cast/],
  ["id = 1.5", "invalid-argument", /does not fit/],
  ["id = [id]", "invalid-argument", /cannot be cast/],
  ["id = sum(id)", "invalid-argument", /sum/],
  ["note = nope", "unknown-column", /did you mean note/],
])("setting %s commits nothing", async (set, code, message) => {
  const { table } = await inMemory({}, numbered(0, 3));
  await expect(table.update({ where: "TRUE", set })).rejects.toMatchObject({
    code,
    message: expect.stringMatching(message),
  });
  await table.refresh();
  expect(await all(table)).toBe("0,n0; 1,n1; 2,n2");
});

test("workers that have only scanned give way to ones that evaluate, in the middle of a scan", async () => {
  const groups = [0, 1, 2].map((file) =>
    range(0, 20_000).map((at) => ({ id: file * 20_000 + at, note: "x".repeat(400) })),
  );
  const { table } = await inMemory({}, ...groups);
  // Statistics settle the filter for the first two files.
  expect(
    (await idsOf(table, { where: "id < 40000 OR id % 2 = length(note) % 2", select: ["id", "note"], threads: 2 }))
      .length,
  ).toBe(50_000);
});

test("what comes to a plain test prunes as one", async () => {
  const { table } = await inMemory({}, numbered(0, 4), numbered(4, 8));
  expect(await table.scan({ where: "id > 2 * 3 AND length(note) = 2" }).explain()).toMatchObject({
    filesOpened: 1,
    rowsReturned: 1,
  });
});
