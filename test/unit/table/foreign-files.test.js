import { cpSync, existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { createTable, openTable, query } from "../../../src/api/index.ts";
import { toFolder } from "../../support/stores.js";
import { EVERY_KIND, idsOf, numbered, onDisk, rowsOf } from "../../support/tables.js";

/** A folder with a Parquet file for each query. */
async function parquetFolder(files) {
  const folder = toFolder([]);
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    const chunks = [];
    for await (const chunk of query(text).encode("parquet")) chunks.push(Buffer.from(chunk));
    writeFileSync(join(folder, name), Buffer.concat(chunks));
  }
  return folder;
}
const ids = (start, end, more = "") => `SELECT range::int AS id${more} FROM range(${start}, ${end})`;
const everything = { olderThan: "0s" };

describe.each(["iceberg", "delta"])("add-files: %s", (tableFormat) => {
  test("a Hive-style folder becomes a table in place, and maintenance never deletes its files", async () => {
    const names = [
      "day=2026-01-01/a.parquet",
      "day=2026-01-02/b c%.parquet",
      "day=__HIVE_DEFAULT_PARTITION__/c.parquet",
    ];
    const folder = await parquetFolder(
      Object.fromEntries(names.map((name, at) => [name, ids(at * 10, at * 10 + 3, ', [range] AS "odd name"')])),
    );
    const table = await createTable(folder, { tableFormat, addFiles: folder });
    expect((await table.info()).partitionBy).toEqual(["day"]);
    expect(await rowsOf((await openTable(folder)).scan({ where: "day = '2026-01-02' AND id > 11" }))).toEqual([
      { id: 12, "odd name": [12n], day: "2026-01-02" },
    ]);
    expect(await table.scan({ where: "id = 21" }).explain()).toMatchObject({ filesOpened: 1 });
    expect((await table.check({ deep: true })).findings).toEqual([]);
    await table.sync({ to: tableFormat === "delta" ? "iceberg" : "delta" });
    expect((await table.check({ deep: true })).findings).toEqual([]);
    await table.sync({ to: tableFormat === "delta" ? "iceberg" : "delta", drop: true });

    await table.compact({ sortBy: "id" });
    const own = (await rowsOf(table.files())).map(({ file }) => file);
    await table.compact({ sortBy: "id DESC" });
    await table.expire(everything);
    await table.clean({ ...everything, force: true });
    expect([names.map((name) => existsSync(join(folder, name))), own.some(existsSync)]).toEqual([
      [true, true, true],
      false,
    ]);
    rmSync(join(folder, "_lakekit/keep-adopted-files"));
    await table.clean({ ...everything, force: true });
    expect(names.some((name) => existsSync(join(folder, name)))).toBe(false);
    expect(await table.scan().count()).toBe(9n);
  });

  test("files from elsewhere join a table once, in any letter case", async () => {
    const folder = await parquetFolder({
      "a b%20.parquet": `SELECT 5::int AS "ID", 'x' AS "Note"`,
      "b.parquet": ids(6, 8),
    });
    const { table, folder: home } = await onDisk({ tableFormat }, numbered(0, 1));
    const { rowsAdded, undo } = await table.addFiles(folder);
    expect([rowsAdded, await idsOf(await openTable(home)), await idsOf(table, { where: "note = 'x'" })]).toEqual([
      3,
      [0, 5, 6, 7],
      [5],
    ]);
    symlinkSync(folder, `${home}-link`);
    for (const again of [join(folder, "b.parquet"), `${home}-link/*.parquet`])
      await expect(table.addFiles(again)).rejects.toThrow("already has this file");
    await table.alter(undo);
    expect(await idsOf(table)).toEqual([0]);
  });

  test.each([
    ["a.parquet", "SELECT 'x' AS id", "column id is of type int"],
    ["a.parquet", "SELECT 1::bigint AS id", "column id is of type long"],
    ["a.parquet", "SELECT 1::int AS id, 2 AS extra", "column extra, which the table lacks"],
    ["a.parquet", "SELECT NULL::int AS id", "may hold nulls"],
    ["a.parquet", ids(0, 2, ", range::text AS note"), "one partition by note"],
    ["region=EU/a.parquet", ids(0, 2), "only its folder gives its column region"],
  ])("%s of %s is refused by name", async (name, text, reason) => {
    const folder = await parquetFolder({ "note=a/good.parquet": ids(8, 9), [name]: text });
    const { table } = await onDisk({ tableFormat, partitionBy: "note" });
    await expect(table.addFiles(folder)).rejects.toMatchObject({
      file: join(folder, name),
      reason: expect.stringContaining(reason),
    });
    expect(await idsOf(table)).toEqual([]);
  });
});

test("a file's partition follows from its bounds, under any transform", async () => {
  const folder = await parquetFolder({ "a.parquet": ids(10, 20), "b.parquet": ids(25, 26) });
  const { table } = await onDisk({ partitionBy: "truncate(10, id)" });
  await table.addFiles(join(folder, "a.parquet"));
  await table.alter({ partitionBy: "bucket(4, id)" });
  await table.addFiles(join(folder, "b.parquet"));
  expect((await table.check({ deep: true })).findings).toEqual([]);
  await expect(
    (await onDisk({ partitionBy: "bucket(1, id)" })).table.addFiles(join(folder, "a.parquet")),
  ).rejects.toThrow("one partition");
});

test("a file that the table would misread, another table's file, and rows that break a constraint are refused", async () => {
  const [other, { table }] = [
    await onDisk({ schema: "note string, id int not null" }, numbered(0, 1)),
    await onDisk({}),
  ];
  const [{ file }] = await rowsOf(other.table.files());
  await expect(table.addFiles(file)).rejects.toThrow("inside the table");
  const copy = join(toFolder([]), "copy.parquet");
  cpSync(file, copy);
  await expect(table.addFiles(copy)).rejects.toThrow("would misread it");
  expect(await idsOf(await createTable(join(toFolder([]), "t"), { addFiles: copy }))).toEqual([0]);
  const guarded = await onDisk({ tableFormat: "delta", properties: { "delta.constraints.positive": "id > 0" } });
  await expect(guarded.table.addFiles(copy)).rejects.toThrow("positive");
});

test.each(EVERY_KIND)(
  "%s: a moved table is relocated with its history and deletes, and no data file is rewritten",
  async (_, kind) => {
    const { table, folder } = await onDisk(
      { ...kind, partitionBy: "note" },
      [0, 1, 2].map((id) => ({ id, note: "a" })),
      numbered(3, 5),
    );
    const before = table.state;
    await table.delete({ where: "id = 1" });
    const moved = join(toFolder([]), "moved");
    cpSync(folder, moved, { recursive: true });
    rmSync(folder, { recursive: true });
    const copy = await openTable(moved);
    const [files, from] = [
      (await rowsOf(copy.files())).map(({ file }) => file),
      table.format === "iceberg" ? folder : undefined,
    ];
    expect(await copy.relocate({ dryRun: true })).toEqual({ from });
    expect([await copy.relocate(), await copy.relocate()]).toEqual([{ from }, { from: undefined }]);
    expect((await rowsOf(copy.files())).map(({ file }) => file)).toEqual(files);
    await copy.delete({ where: "id = 2" });
    await copy.clean({ ...everything, force: true });
    expect([await idsOf(await openTable(moved)), await idsOf(await openTable(moved, { state: before }))]).toEqual([
      [0, 3, 4],
      [0, 1, 2, 3, 4],
    ]);
    expect((await copy.check({ deep: true })).findings).toEqual([]);
  },
);
