import { describe, expect, test } from "vitest";
import { range } from "../../support/stores.js";
import { EVERY_KIND, inMemory, numbered, rowsOf, stateOf } from "../../support/tables.js";

const brief = async (stream) =>
  (await rowsOf(stream)).map(({ id, note, _change_type: type }) => `${type} ${id} ${note}`);

describe.each(EVERY_KIND)("%s", (_, options) => {
  test("only rows that changed are given, and a compaction gives none", async () => {
    const { table } = await inMemory(options, numbered(0, 4), [{ id: 1, note: "n1" }]);
    const from = stateOf(table);
    await table.update({ set: "note = 'x'", where: "id = 2" });
    const updated = stateOf(table);
    await table.compact();
    await table.delete({ where: "id = 1" });
    await table.overwrite([...numbered(0, 1), ...numbered(0, 1)], { where: "id = 0" });
    expect(await brief(table.changes({ from }))).toEqual([
      "delete 2 n2",
      "insert 2 x",
      "delete 1 n1",
      "delete 1 n1",
      "insert 0 n0",
    ]);
    const [row] = await rowsOf(table.changes({ from, select: ["id"], where: "note = 'x'" }));
    expect(Object.values(row).slice(0, 3)).toEqual([2, "insert", BigInt(updated)]);
    expect(await rowsOf(table.changes({ from: "start" }))).toHaveLength(10);
  });

  test("rewritten rows are matched within a small budget", async () => {
    const schema = "id int not null, note string, tags list<struct<n: double>>";
    const rows = numbered(0, 40_000).map((row) => ({ ...row, tags: row.id % 3 ? [{ n: Number.NaN }, null] : null }));
    const { table } = await inMemory({ ...options, schema }, rows);
    const from = stateOf(table);
    await table.overwrite(rows.with(31_000, { ...rows[31_000], tags: [{ n: 0 }, null] }));
    expect(await brief(table.changes({ from, memory: 2 ** 20 }))).toEqual([
      "delete 31000 n31000",
      "insert 31000 n31000",
    ]);
  });

  test("following gives each commit once, a rollback too, and stops at a change of columns", async () => {
    const { table, open } = await inMemory(options, numbered(0, 2));
    const rows = (await open()).changes({ follow: true, interval: 1 }).rows()[Symbol.asyncIterator]();
    const next = async () =>
      Object.values((await rows.next()).value)
        .slice(0, 3)
        .join(" ");
    for (const id of range(2, 4)) {
      const waiting = next();
      const { undo } = await table.append(numbered(id, id + 1));
      expect(await waiting).toBe(`${id} n${id} insert`);
      await table.alter(undo);
      expect(await next()).toBe(`${id} n${id} delete`);
    }
    await table.alter({ addColumn: "more int" });
    await expect(next()).rejects.toThrow("columns have changed");
  });
});

test("changes cannot start after a Delta version that is still to come", async () => {
  const { table } = await inMemory({ tableFormat: "delta" });
  expect(() => table.changes({ from: 1 })).toThrow("end at version 0");
});
