import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { execute, isStatement, memoryStorage, openTable, query, sql } from "../../../src/api/index.ts";
import { answer } from "../../support/queries.js";
import { watchScratch } from "../../support/scratch.js";
import { range, toFolder } from "../../support/stores.js";
import { EVERY_KIND, idsOf, inMemory, intercepted, numbered, onDisk, overtaken, rowsOf } from "../../support/tables.js";

const all = (t) => answer("SELECT * FROM t ORDER BY 1, 2", { tables: { t } });
const UPSERT = "MERGE INTO t USING s ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *";

describe.each(EVERY_KIND)("%s", (_, options) => {
  test("a MERGE takes, for each row, the first clause that fits", async () => {
    const { table: t } = await inMemory(options, numbered(0, 3), numbered(3, 6));
    const s = [1, 2, 3, 7, 8].map((id) => ({ id, note: `s${id}` }));
    const result = await execute(
      `MERGE INTO t AS a USING s AS b ON a.id = b.id
       WHEN MATCHED AND b.id = 1 THEN DELETE
       WHEN MATCHED AND a.note = 'n2' THEN DO NOTHING
       WHEN MATCHED THEN UPDATE SET a.note = a.note || b.note
       WHEN NOT MATCHED AND id = 7 THEN INSERT (id) VALUES (id * 10)
       WHEN NOT MATCHED BY SOURCE AND id = 0 THEN UPDATE SET note = (SELECT max(note) FROM s)
       WHEN NOT MATCHED BY SOURCE AND id = 5 THEN DELETE`,
      { tables: { t, s } },
    );
    expect(result).toMatchObject({ committed: true, rowsAdded: 1, rowsUpdated: 2, rowsDeleted: 2, table: t.location });
    expect(await all(t)).toBe("0,s8; 2,n2; 3,n3s3; 4,n4; 70,null");
    await t.alter(result.undo);
    expect(await idsOf(t)).toEqual(range(0, 6));
  });

  test("two source rows that would change one row leave no commit and no file", async () => {
    const { table: t, files } = await onDisk(options, numbered(0, 3));
    const [before, s] = [files(), [...numbered(1, 9), { id: 1, note: "again" }]];
    for (const text of [
      UPSERT,
      "MERGE INTO t USING s USING (id) WHEN MATCHED THEN DELETE",
      "UPDATE t SET note = s.note FROM s WHERE s.id = t.id",
    ])
      await expect(execute(text, { tables: { t, s } })).rejects.toThrow(
        "several rows of the source would change one row",
      );
    expect(files()).toEqual(before);
    const onlyOne = "MERGE INTO t USING s ON t.id = s.id WHEN MATCHED AND s.note = 'again' THEN UPDATE SET *";
    expect(await execute(onlyOne, { tables: { t, s } })).toMatchObject({ rowsUpdated: 1 });
    expect(await execute("DELETE FROM t USING s WHERE s.id = t.id", { tables: { t, s } })).toMatchObject({
      rowsDeleted: 2,
    });
  });

  test("a statement that loses a race is worked out again, from a source that can be read only once", async () => {
    const { table, storage, open } = await inMemory(options, numbered(0, 2));
    const t = await open(overtaken(storage, () => table.append([{ id: 5, note: "rival" }])));
    const result = await execute(UPSERT, { tables: { t, s: numbered(4, 6).values() } });
    expect(result).toMatchObject({ rowsAdded: 1, rowsUpdated: 1 });
    expect(await all(t)).toBe("0,n0; 1,n1; 4,n4; 5,n5");
  });

  test("what a subquery reads of the target must stay so too", async () => {
    const { table, storage, open } = await inMemory(options, numbered(0, 2));
    const t = await open(overtaken(storage, () => table.append(numbered(8, 9))));
    await execute("INSERT INTO t SELECT max(id) + 1, 'next' FROM t", { tables: { t } });
    expect(await idsOf(t)).toEqual([0, 1, 8, 9]);
  });
});

describe.each([{}, { tableFormat: "delta" }])("files that the source cannot touch are not read: %j", (options) => {
  test.each([
    [UPSERT, 3],
    [UPSERT, 5000],
    ["MERGE INTO t USING s ON t.note = s.note WHEN MATCHED THEN DELETE", 5000],
    ["DELETE FROM t WHERE id IN (SELECT id FROM s)", 5000],
    ["UPDATE t SET note = 'x' FROM s WHERE s.id = t.id", 3],
    ["MERGE INTO t USING s ON t.id = s.id AND t.id < 100 WHEN NOT MATCHED BY SOURCE AND t.id < 50 THEN DELETE", 3],
  ])("%s, with %i rows", async (text, count) => {
    const { table: t, storage } = await inMemory(options, numbered(0, 9), numbered(200, 209), numbered(50_000, 50_009));
    const [{ file }] = await rowsOf(t.files({ where: "id = 200" }));
    await storage.delete(file, {});
    const s = [...numbered(1, 2), ...numbered(50_001, 50_000 + count)];
    expect(await execute(text, { tables: { t, s } })).toMatchObject({ committed: true });
  });
});

test("beyond the keys that are listed, their range prunes, for text too", async () => {
  const { table: t, storage } = await inMemory({}, [{ id: -1, note: "a" }], numbered(5, 9));
  await storage.delete((await rowsOf(t.files({ where: "id = -1" })))[0].file, {});
  const text =
    "MERGE INTO t USING (SELECT 'n' || n AS note FROM generate_series(7, 120000) g(n)) s ON t.note = s.note WHEN MATCHED THEN DELETE";
  expect(await execute(text, { tables: { t } })).toMatchObject({ rowsDeleted: 2 });
});

describe("a source that is too large to hold", () => {
  const series = (first) =>
    query(`SELECT nullif(n, 7) AS id, 's' AS note FROM range(${first}, ${first + 210_000}) r(n)`);

  test.each([
    [UPSERT.replace("NOT MATCHED", "NOT MATCHED AND s.id IS NOT NULL"), { rowsUpdated: 3, rowsAdded: 209_996 }],
    ["UPDATE t SET note = s.note FROM s WHERE s.id = t.id", { rowsUpdated: 3 }],
    ["DELETE FROM t WHERE id IN (SELECT id FROM s)", { rowsDeleted: 3 }],
  ])("still prunes by its range: %s", async (text, expected) => {
    const { table: t, storage } = await inMemory({}, numbered(0, 5), numbered(4, 8), numbered(210_004, 210_007));
    await storage.delete((await rowsOf(t.files({ where: "id = 0" })))[0].file, {});
    expect(await execute(text, { tables: { t, s: series(5) } })).toMatchObject(expected);
  });

  test("fails the statement if its file is replaced between the two readings", async () => {
    const s = join(toFolder([]), "s.parquet");
    const [before, after] = await Promise.all([1000, 8].map((first) => buffer(series(first).encode("parquet"))));
    writeFileSync(s, before);
    const { storage, open } = await inMemory({}, numbered(8, 9), numbered(1000, 1001));
    const replacing = {
      ...intercepted(storage, (_, __, proceed) => proceed()),
      read(file, ...rest) {
        if (file.endsWith(".parquet")) writeFileSync(s, after);
        return storage.read(file, ...rest);
      },
    };
    await expect(execute(UPSERT, { tables: { t: await open(replacing), s } })).rejects.toThrow("changed while");
    expect(await idsOf(await open())).toEqual([8, 1000]);
  });
});

test("a merge and an upsert that are larger than their memory spill, and leave nothing behind", async () => {
  const { table: t } = await inMemory({ formatVersion: 3 }, numbered(0, 60_000));
  const [scratch, memory] = [watchScratch(), 2 ** 20];
  const s = (note) => range(30_000, 90_000).map((id) => ({ id, note }));
  expect(await execute(UPSERT, { tables: { t, s: s("merged") }, memory })).toMatchObject({
    rowsAdded: 30_000,
    rowsUpdated: 30_000,
  });
  expect(await t.upsert(s("upserted").values(), { key: "id", memory })).toMatchObject({
    rowsAdded: 0,
    rowsUpdated: 60_000,
  });
  const kept =
    "SELECT count(*), count(DISTINCT _row_id), count(*) FILTER (WHERE id = _row_id AND id < 60000), count(*) FILTER (WHERE note = 'upserted') FROM t";
  expect(await answer(kept, { tables: { t } })).toBe("90000,90000,60000,60000");
  await expect(t.upsert([...s("a"), { id: 40_000 }], { key: "id", memory })).rejects.toThrow(
    "row 10001 and row 60001 have the same key",
  );
  expect([scratch.made > 0, scratch.open]).toEqual([true, 0]);
});

test("change data tells updates from inserts and deletes", async () => {
  const properties = { "delta.enableChangeDataFeed": true };
  const { table: t } = await inMemory({ tableFormat: "delta", properties }, numbered(0, 3));
  const text = `MERGE INTO t USING (VALUES (0), (1), (9)) s(id) ON t.id = s.id
    WHEN MATCHED AND s.id = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET id = 5 WHEN NOT MATCHED THEN INSERT VALUES (id, DEFAULT)`;
  await execute(text, { tables: { t } });
  expect(await answer("SELECT id, _change_type FROM c ORDER BY id", { tables: { c: t.changes({ from: 1 }) } })).toBe(
    "0,delete; 1,update_preimage; 5,update_postimage; 9,insert",
  );
});

test("INSERT takes columns by place, by list or by name, and casts each value", async () => {
  const schema = "id long not null, total decimal(5, 2) default 1, s struct<a: int, b: string>";
  const { table: t } = await inMemory({ schema, formatVersion: 3 });
  for (const text of [
    sql`INSERT INTO t VALUES (1, '2.5', {'a': 1, 'b': ${"it's"}}), (${2n}, DEFAULT, NULL)`,
    "INSERT INTO t (total, id) SELECT 1.005, 3",
    "WITH w AS (SELECT 4 AS id) INSERT INTO t BY NAME SELECT * FROM w;",
    "UPDATE t SET s.a = id * 10, (total) = (DEFAULT) WHERE id IN (1, 2)",
  ])
    await execute(text, { tables: { t } });
  expect(await all(t)).toBe('1,1.00,{"a":10,"b":"it\'s"}; 2,1.00,{"a":20,"b":null}; 3,1.01,null; 4,1.00,null');
});

test("every type passes through an upsert, given or kept", async () => {
  const schema =
    "id uuid, at timestamp_ns, v variant, g geometry, f fixed(2), m map<string, list<int>>, d decimal(38, 4), x float, t time, u unknown, b boolean";
  const row = {
    id: "0b5a2c3e-1111-4222-8333-444455556666",
    at: "2026-01-01T00:00:00.123456789",
    v: { a: [1, "x"] },
    g: Uint8Array.of(1, 2),
    f: Uint8Array.of(3, 4),
    m: { k: [1, null] },
    d: "-1234567890123456789012345678901234.5678",
    x: -0,
    t: "01:02:03",
  };
  const { table } = await inMemory({ schema, formatVersion: 3 }, [row]);
  const [before] = await rowsOf(table.scan());
  await table.upsert([row], { key: "id" });
  await table.upsert([{ id: row.id, b: true }], { key: ["id"] });
  expect(await rowsOf(table.scan())).toEqual([{ ...before, b: true }]);
});

test("CREATE TABLE AS makes a table of either format, once", async () => {
  const options = { tables: { s: numbered(0, 3), made: "mem://lake/made" }, storage: memoryStorage() };
  const text =
    "TABLE made USING delta PARTITIONED BY (odd) TBLPROPERTIES (delta.appendOnly = true) AS SELECT id, id % 2 = 1 AS odd FROM s";
  const txn = { appId: "maker", version: 1 };
  expect(await execute(`CREATE ${text}`, { ...options, txn })).toMatchObject({
    committed: true,
    rowsAdded: 3,
    version: 0,
  });
  expect(await execute(`CREATE ${text}`, { ...options, txn })).toMatchObject({
    committed: false,
    alreadyApplied: true,
  });
  await expect(execute(`CREATE ${text}`, options)).rejects.toMatchObject({ code: "already-exists" });
  expect(await execute(`CREATE ${text.replace("made", "IF NOT EXISTS made")}`, options)).toMatchObject({
    committed: false,
  });
  const info = await (await openTable("mem://lake/made", { storage: options.storage })).info();
  expect(info).toMatchObject({
    format: "delta",
    partitionBy: ["odd"],
    properties: { "delta.appendOnly": "true" },
    txnVersions: { maker: 1n },
  });
  const onlyInserts = "MERGE INTO made USING (SELECT 7 AS id, true AS odd) s USING (id) WHEN NOT MATCHED THEN INSERT *";
  expect(await execute(onlyInserts, options)).toMatchObject({ rowsAdded: 1 });
  await expect(execute("DELETE FROM made", options)).rejects.toThrow("delta.appendOnly");
});

test.each([
  ["SELECT 1", "a query goes to `query`"],
  ["INSERT INTO t VALUES (1)", "there are 1 values for 2 columns"],
  ["INSERT INTO t (id, ID) VALUES (1, 2)", "id is named twice"],
  ["INSERT INTO t VALUES (NULL, 'a')", "column id is required"],
  ["INSERT INTO t VALUES ('x', 'a')", "x"],
  ["INSERT INTO t VALUES ([1], 'a')", "for the column id, a list<int> cannot be cast"],
  ["INSERT INTO t SELECT * FROM s ON CONFLICT DO NOTHING", "use MERGE"],
  ["INSERT INTO s VALUES (1, 'a')", "s holds rows"],
  ["INSERT INTO read('x') VALUES (1)", "read() is switched off"],
  ["UPDATE t SET nope = 1", "unknown column nope"],
  ["UPDATE t SET id = 1, id = 2", "id is set twice"],
  ["UPDATE t SET id = max(id)", "max cannot stand in SET"],
  ["UPDATE t SET id = _place", "unknown column _place"],
  ["DELETE FROM t RETURNING id", "RETURNING is not supported"],
  ["DELETE FROM t; DELETE FROM t", "one statement at a time"],
  ["MERGE INTO t USING s ON true WHEN MATCHED THEN INSERT *", "expected UPDATE or DELETE"],
  ["MERGE INTO t USING s ON true WHEN MATCHED THEN DELETE WHEN MATCHED THEN DELETE", "no row can reach this clause"],
  [
    "MERGE INTO t USING (SELECT 1 AS id) x ON true WHEN NOT MATCHED THEN INSERT *",
    "the source has no columns named note",
  ],
  ["MERGE INTO t USING s ON true WHEN NOT MATCHED BY SOURCE THEN UPDATE SET id = s.id", "unknown column s.id"],
  ["CREATE OR REPLACE TABLE t AS SELECT 1", "OR REPLACE is not supported"],
])("%s is refused", async (text, reason) => {
  const { table: t } = await inMemory({}, numbered(0, 2));
  await expect(execute(text, { tables: { t, s: numbered(0, 1) } })).rejects.toThrow(reason);
  expect(await all(t)).toBe("0,n0; 1,n1");
});

test("a query never writes", async () => {
  const { table: t } = await inMemory({}, numbered(0, 2));
  const texts = ["DELETE FROM t", "WITH w AS (SELECT 1) DELETE FROM t", "WITH w AS (DELETE FROM t) SELECT 1"];
  for (const text of texts)
    await expect(query(text, { tables: { t } }).toArrow()).rejects.toThrow("a query only reads");
  await expect(query("EXPLAIN ANALYZE DELETE FROM t", { tables: { t } }).toArrow()).rejects.toThrow("a dry run tells");
  expect(await Promise.all([texts[1], "WITH w AS (SELECT 1) SELECT 2"].map(isStatement))).toEqual([true, false]);
});
