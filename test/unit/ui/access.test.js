import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createTable, openCatalog, openTable } from "../../../src/api/index.ts";
import { toFolder } from "../../support/stores.js";
import { inMemory, numbered } from "../../support/tables.js";
import { viewerOf } from "../../support/viewer.js";

test("the viewer gives nothing without the secret in its address", async () => {
  const { table } = await inMemory({}, numbered(0, 1));
  const [viewer, other] = [await viewerOf(table), await viewerOf(table)];
  const { pin } = await viewer.load();
  const { sheet } = await viewer.ask("rows", { pin });
  const { origin, pathname } = new URL(viewer.url);
  const wrong = ["/", new URL(other.url).pathname, `${pathname.slice(0, -2)}/`, `/x${pathname}`];
  for (const page of ["", "page.js", `api/rows?pin=${pin}`, `download?sheet=${sheet}&format=csv`]) {
    expect((await fetch(viewer.url + page)).status).toBe(200);
    for (const root of wrong) expect((await fetch(origin + root + page)).status).toBe(403);
  }
});

test("a query only reads, and only the table that the viewer was opened on", async () => {
  const warehouse = toFolder([]);
  const catalog = await openCatalog({ type: "hadoop", warehouse });
  const table = await createTable("db.open", { catalog, from: numbered(0, 3) });
  const { location } = await createTable("db.private", { catalog, from: numbered(7, 8) });
  const { ask, load } = await viewerOf(await openTable("db.open", { catalog }), { name: "db.open" });
  const { pin } = await load("", "db.private");
  const answer = (sql, name = "query") => ask(name, { pin, sql });

  expect((await answer("SELECT count(*) FROM db.open")).first).toEqual([["3"]]);
  for (const name of ["query", "plan"]) {
    for (const sql of ["DELETE FROM db.open", "INSERT INTO db.open VALUES (9, 'x')", "CREATE TABLE db.b AS SELECT 1"])
      await expect(answer(sql, name)).rejects.toMatchObject({ message: expect.stringMatching("only reads") });
    await expect(answer("FROM_NOWHERE", name)).rejects.toMatchObject({ code: "invalid-query", position: 0 });
    await expect(answer("SELECT * FROM db.private", name)).rejects.toMatchObject({ code: "not-found", position: 14 });
    await expect(answer(`SELECT * FROM read('${location}')`, name)).rejects.toMatchObject({
      message: expect.stringMatching("only the tables that it was opened on"),
    });
  }
  await expect(ask("namespace", { name: "db" })).rejects.toMatchObject({ code: "invalid-argument" });
  await table.refresh();
  expect(await table.scan().count()).toBe(3n);
});

test("a catalog is listed a level at a time, and a name never leads out of it", async () => {
  const folder = toFolder([]);
  const catalog = await openCatalog({ type: "hadoop", warehouse: join(folder, "warehouse") });
  for (const name of ["sales.orders", "sales.order", 'sales."v1.2".refunds', "web.hits"])
    await createTable(name, { catalog, from: numbered(0, 2) });
  await createTable(join(folder, "outside"), { from: numbered(0, 2) });
  writeFileSync(join(folder, "outside.csv"), "a\n1\n");
  const { ask, load } = await viewerOf(catalog);
  const names = async (name) =>
    Object.values(await ask("namespace", { name })).map((list) => list.map((entry) => entry.name));

  expect(await names("")).toEqual([["sales", "web"], []]);
  expect(await names("sales")).toEqual([['sales."v1.2"'], ["sales.order", "sales.orders"]]);
  for (const name of ["sales.order", 'sales."v1.2".refunds']) {
    const { present, pin } = await load("", name);
    const sql = `SELECT count(*) FROM ${present.sqlName} JOIN web.hits USING (id)`;
    expect((await ask("query", { pin, sql })).first).toEqual([["2"]]);
  }
  for (const table of [join(folder, "outside"), join(folder, "outside.csv"), '"..".outside'])
    await expect(ask("table", { table })).rejects.toMatchObject({ code: "invalid-argument" });
  await expect(ask("query", { sql: 'SELECT * FROM "..".outside' })).rejects.toMatchObject({ code: "invalid-argument" });
});

test("a wrong question gets a reason", async () => {
  const { ask, get, load } = await viewerOf((await inMemory({}, numbered(0, 3))).table);
  const { pin } = await load();
  const { sheet } = await ask("rows", { pin });
  const wrong = [
    ["rows", {}],
    ["block", { sheet, offset: -1, count: 1 }],
    ["block", { sheet, offset: 0, count: 1e9 }],
    ["block", { sheet, offset: 0, count: 1, only: "0,2" }],
    ["cell", { sheet, row: 3, column: 0 }],
    ["state", { pin, state: "main" }],
    ["profile", { pin, column: "none" }],
    ["query", { pin }],
  ];
  for (const [name, question] of wrong)
    await expect(ask(name, question), name).rejects.toMatchObject({ code: "invalid-argument" });
  await expect(ask("rows", { pin: "999" })).rejects.toMatchObject({ code: "stale" });
  expect((await get("api/constructor")).status).toBe(404);
  expect((await get("download", { sheet, format: "exe" })).status).toBe(400);
});
