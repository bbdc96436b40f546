import { join } from "node:path";
import { tableFromArrays } from "apache-arrow";
import { expect, test } from "vitest";
import { createTable, query } from "../../../src/api/index.ts";
import { answer } from "../../support/queries.js";
import { toFolder } from "../../support/stores.js";
import { KINDS, numbered, onDisk, stateOf } from "../../support/tables.js";

test("Iceberg, Delta, CSV files, Arrow, objects, a scan and a query are joined", async () => {
  const [ice, delta] = await Promise.all(
    ["Iceberg v3", "Delta, with vectors"].map((kind) => onDisk(KINDS[kind], numbered(0, 6))),
  );
  await Promise.all([ice.table.delete({ where: "id = 1" }), delta.table.delete({ where: "id = 2" })]);
  const folder = toFolder([
    ["a.csv", "id;price\n0;1,50\n1;2,00\n2;3,00\n"],
    ["b.csv", "id;price\n3;4,25\n4;5,00\n5;6,00\n"],
  ]);
  const tables = {
    ice: ice.table,
    delta: delta.folder,
    csv: join(folder, "*.csv"),
    arrow: tableFromArrays({ id: Int32Array.of(0, 1, 2, 3, 4) }),
    objects: [0n, 1n, 2n, 3n, 5n].map((id) => ({ id })),
    scan: ice.table.scan({ select: ["id"] }),
    inner: query("SELECT * FROM range(10) r (id)"),
  };
  const joins = Object.keys(tables)
    .slice(1)
    .map((name) => `JOIN "${name}" USING (id)`);
  expect(await answer(`SELECT count(*), sum(price)::decimal(5, 2) FROM ice ${joins.join(" ")}`, { tables })).toBe(
    "2,5.75",
  );
});

test("a table is read at one state, however often it is named or the query is run", async () => {
  const { table, folder } = await onDisk({}, numbered(0, 2));
  const counting = query("SELECT count(*)::int AS n FROM a, b", { tables: { a: table, b: folder } });
  await counting.prepare();
  await table.append(numbered(2, 4));
  for (const _ of [1, 2]) expect((await counting.toArrow()).get(0).n).toBe(4);
});

test.each([
  ["Iceberg v2", "snapshot"],
  ["Delta, without", "version"],
])("read() takes a state of %s", async (kind, word) => {
  const { table, folder } = await onDisk(KINDS[kind], numbered(0, 2));
  const first = stateOf(table);
  await table.append(numbered(2, 3));
  const text = `SELECT id FROM read('${folder}') EXCEPT SELECT id FROM read('${folder}', ${word} => ${first})`;
  expect(await answer(text, { allowPaths: true })).toBe("2");
});

test("a glob never gives the files of a table, which may hold deleted rows", async () => {
  const { folder } = await onDisk({}, numbered(0, 2));
  await expect(answer("SELECT * FROM t", { tables: { t: join(folder, "**/*.parquet") } })).rejects.toThrow(/table/);
});

test("rows that can be read only once are not silently empty the second time", async () => {
  const counting = query("SELECT count(*) FROM t a, t b", { tables: { t: numbered(0, 3).values() } });
  expect((await counting.toArrow()).get(0).toArray()).toEqual([9n]);
  await expect(counting.toArrow()).rejects.toThrow("only once");
});

test("fields of structs, items of maps and paths into variants", async () => {
  const schema = "s struct<a int, b string>, m map<string, int>, v variant";
  const from = [
    { s: { a: 1, b: "x" }, m: new Map([["k", 2]]), v: { p: [{ q: 3 }] } },
    { s: null, m: null, v: null },
  ];
  const t = await createTable(join(toFolder([]), "t"), { schema, from, formatVersion: 3 });
  expect(
    await answer("SELECT s.a, m['k'], v.p[1].q::int, v.p[0], v.p[-1].q, v ->> '$.p[0].q' FROM t", { tables: { t } }),
  ).toBe("1,2,3,null,3,3; null,null,null,null,null,null");
});

test.each([
  ["a filter", "SELECT sum(id) FROM t WHERE id >= 20 + 5", "135"],
  ["a join's keys", "SELECT count(note) FROM t JOIN (VALUES (11), (12)) k (id) USING (id)", "2"],
  ["a limit", "SELECT id FROM t LIMIT 1", "0"],
  ["the newest rows", "SELECT id FROM t ORDER BY id DESC LIMIT 1", "29"],
])("%s leaves two of three files unopened", async (_, text, expected) => {
  const { table: t } = await onDisk({}, numbered(0, 10), numbered(10, 20), numbered(20, 30));
  const options = { tables: { t }, threads: 1 };
  expect(await answer(text, options)).toBe(expected);
  expect(await query(text, options).explain({ analyze: true })).toMatch(/Scan t .*opened 1 files/);
});

test("the smaller table of a join is held, whichever is named first", async () => {
  const [{ table: big }, { table: small }] = await Promise.all([
    onDisk({}, numbered(0, 500)),
    onDisk({}, numbered(0, 5)),
  ]);
  for (const from of ["big JOIN small", "small JOIN big"])
    expect(await answer(`EXPLAIN SELECT id FROM ${from} USING (id)`, { tables: { big, small } })).toMatch(
      /holding the second.*Scan big.*Scan small/,
    );
});
