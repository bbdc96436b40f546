import { join } from "node:path";
import { expect, test } from "vitest";
import { createTable, memoryStorage, openTable, readInput } from "../../../src/api/index.ts";
import { range, toFolder } from "../../support/stores.js";
import { EVERY_KIND, inMemory, numbered, rowsOf } from "../../support/tables.js";
import { viewerOf } from "../../support/viewer.js";

const tableOf = (options) => createTable("lake/t", { storage: memoryStorage(), ...options });

async function expectBlocksOfScan(table, filters) {
  const { ask, load } = await viewerOf(table);
  const { pin } = await load();
  for (const where of filters) {
    const wanted = (await rowsOf(table.scan({ where: where || undefined }))).map(({ id, note }) => [String(id), note]);
    const { sheet, first, blockRows } = await ask("rows", { pin, where });
    expect(first).toEqual(wanted.slice(0, blockRows));
    const places = [3, 1500, ...range(0, 12).map((at) => Math.floor((wanted.length * at) / 11)), wanted.length - 1];
    for (const [at, offset] of places.filter((place) => place >= 0).entries()) {
      const count = [200, 1, 1000, 7][at % 4];
      expect(await ask("block", { sheet, offset, count }), `${where} at ${offset}`).toEqual(
        wanted.slice(offset, offset + count),
      );
    }
    expect((await ask("size", { sheet })).rowsReturned).toBe(wanted.length);
  }
}

test.each(EVERY_KIND)("%s: a block from anywhere is that part of the scan", async (_, options) => {
  const groups = [numbered(0, 3), numbered(3, 70_000), numbered(70_000, 70_009), numbered(70_009, 72_000)];
  const { table } = await inMemory(options, ...groups);
  await table.delete({ where: "id % 7 = 0 AND id < 69000 OR id BETWEEN 70000 AND 70008" });
  await expectBlocksOfScan(table, ["", "id % 3 = 1", "id >= 69990", "_pos < 2", "id < 0"]);
});

test("so is one of a CSV file, which queries know by its name", async () => {
  const lines = numbered(0, 3000).map(({ id, note }) => `${id},${note}\n`);
  const table = await openTable(join(toFolder([["notes.csv", `id,note\n${lines.join("")}`]]), "notes.csv"));
  await expectBlocksOfScan(table, ["", "id > 1200"]);
  expect((await (await viewerOf(table)).load()).present).toMatchObject({ sqlName: "notes", commits: [], state: null });
});

test("a cell is cut in a block, and whole and exact on its own", async () => {
  const text = `${"a".repeat(199)}😀  two spaces\r\n${"b".repeat(5000)}`;
  const table = await tableOf({
    schema: "text string, nested struct<id: long, at: list<decimal(38, 2)>>, zero double, empty string, none string",
    from: [{ text, nested: { id: 2n ** 53n + 1n, at: ["0.10"] }, zero: -0, empty: "", none: null }],
  });
  const { ask, load } = await viewerOf(table);
  const { sheet, first } = await ask("rows", { pin: (await load()).pin });
  expect(first).toEqual([[`${"a".repeat(199)}…`, '{"id":9007199254740993,"at":[0.10]}', "-0.0", "", null]]);
  expect(await ask("cell", { sheet, row: 0, column: 0 })).toEqual({ text, isCut: false });
});

test("a result is held up to a limit, and its download has every row", async () => {
  const { ask, get, load } = await viewerOf(await tableOf({ from: [{ note: "=1+1", n: -2n }] }));
  const { pin } = await load();
  const head = await ask("query", { pin, sql: "SELECT range AS id, note, n FROM range(0, 250000), t ORDER BY 1" });
  const { sheet } = head;
  expect(head).toMatchObject({ rows: 100_000, isCut: true });
  expect(await ask("block", { sheet, offset: 99_999, count: 5, only: "2,0" })).toEqual([["-2", "99999"]]);

  const lines = (await (await get("download", { sheet, format: "csv" })).text()).split("\n");
  expect([lines.length, lines[1]]).toEqual([250_002, "0,'=1+1,-2"]);
  const parquet = new Uint8Array(await (await get("download", { sheet, format: "parquet" })).arrayBuffer());
  const copy = await tableOf({ from: readInput(parquet) });
  expect(await copy.scan({ where: "note = '=1+1'" }).count()).toBe(250_000n);
  expect(await ask("query", { sql: "SELECT * FROM range(0, 100000)" })).toMatchObject({ rows: 100_000, isCut: false });
});

test("a download that fails on its way is broken off, and not ended", async () => {
  const { table, storage } = await inMemory({ tableFormat: "delta" }, numbered(0, 70_000), numbered(70_000, 70_001));
  const { ask, get, load } = await viewerOf(table);
  const { sheet } = await ask("rows", { pin: (await load()).pin });
  await storage.delete((await rowsOf(table.files({ where: "id = 70000" })))[0].file, {});
  await expect(get("download", { sheet, format: "csv" }).then((reply) => reply.text())).rejects.toThrow();
});

test("a column's profile is exact, whatever its type", async () => {
  const rows = range(0, 100).map((at) => ({
    id: 2n ** 62n + BigInt(at) * 2n ** 50n + 1n,
    ratio: [Number.NaN, -1.7e308, 1.7e308, Infinity][at] ?? at,
    day: new Date(Date.UTC(2026, 0, 1 + at)).toISOString().slice(0, 10),
    at: `2026-01-01T00:00:${String(at % 60).padStart(2, "0")}.000001Z`,
    clock: `10:${String(at % 60).padStart(2, "0")}:00`,
    t: { "odd name": at < 10 ? null : `kind ${at % 3}` },
    tags: at % 4 ? ["a"] : null,
    flag: at % 10 === 0,
    key: "f79c3e09-677c-4bbd-a479-3f349cb785e7",
    bytes: Uint8Array.of(at),
  }));
  const schema = `id long, ratio double, day date, at timestamptz, clock time, t struct<"odd name": string>,
    tags list<string>, flag boolean, key uuid, bytes binary, nothing decimal(9, 2)`;
  const { ask, load } = await viewerOf(await tableOf({ schema, from: rows }));
  const { pin, fields } = await load();
  const profiles = {};
  for (const { column } of fields.filter(({ hasProfile }) => hasProfile)) {
    const { facts, ...charts } = await ask("profile", { pin, column });
    profiles[column] = { ...Object.fromEntries(facts), ...charts };
  }
  const binned = (name) => profiles[name].histogram.reduce((sum, [, count]) => sum + count, 0);
  expect(["id", "ratio", "day", "at", "clock", "nothing"].map(binned)).toEqual([100, 98, 100, 100, 100, 0]);
  expect(profiles.id).toMatchObject({ least: "4611686018427387905", greatest: String(rows[99].id), distinct: "100" });
  expect(profiles.day.histogram[0]).toEqual(["2026-01-01 to 2026-01-05", 5]);
  expect(profiles['t."odd name"']).toMatchObject({
    nulls: "10",
    commonest: range(0, 3).map((at) => [`kind ${at}`, 30]),
  });
  expect(profiles.tags).toEqual({ rows: "100", nulls: "25", commonest: [], histogram: [] });
  expect(profiles.flag.commonest).toEqual([
    ["false", 90],
    ["true", 10],
  ]);
  expect(profiles.nothing).toMatchObject({ nulls: "100", distinct: "0", least: null });
});
