import { describe, expect, test } from "vitest";
import { execute } from "../../../src/api/index.ts";
import { deltaField, metaData } from "../../support/delta.js";
import { newDelta } from "../../support/delta-writes.js";
import { answer } from "../../support/queries.js";
import { overtaken } from "../../support/tables.js";

const all = (t) => answer("SELECT * FROM t ORDER BY 1, 2", { tables: { t } });
const generated = (name, type, sql) => deltaField(name, type, { "delta.generationExpression": sql });
const identity = (more) => ({
  ...deltaField("id", "long", { "delta.identity.start": 10, "delta.identity.step": 5, ...more }),
  nullable: false,
});

async function tableOf(fields, partitionColumns = []) {
  const delta = await newDelta("x int");
  const { id } = (await delta.actions("metaData"))[0];
  const protocol = { minReaderVersion: 1, minWriterVersion: 6 };
  await delta.commit({ protocol }, { metaData: { ...metaData(fields, { partitionColumns }).metaData, id } });
  return delta;
}

describe("a generated column", () => {
  const fields = [
    deltaField("n", "integer"),
    deltaField("at", "timestamp"),
    { ...generated("day", "date", "CAST(`at` AS DATE)"), nullable: false },
  ];

  test("is worked out by every write, and again when its row changes", async () => {
    const { table: t } = await tableOf(fields, ["day"]);
    const days = () => answer("SELECT n, day FROM t ORDER BY n", { tables: { t } });
    await t.append([
      { n: 1, at: "2026-01-01T23:00:00-02:00" },
      { n: 2, at: "2026-01-03T00:00:00Z", day: "2026-01-03" },
    ]);
    await execute("INSERT INTO t VALUES (3, '2026-01-04 10:00')", { tables: { t } });
    expect(await days()).toBe("1,2026-01-02; 2,2026-01-03; 3,2026-01-04");
    await t.update({ set: "at = at + INTERVAL 1 MONTH", where: "n = 1" });
    await t.upsert([{ n: 2, at: "2026-03-03T00:00:00Z" }], { key: "n" });
    await execute("UPDATE t SET at = '2026-04-04' WHERE n = 3", { tables: { t } });
    expect(await days()).toBe("1,2026-02-02; 2,2026-03-03; 3,2026-04-04");
    await expect(t.append([{ at: "2026-01-01T00:00:00Z", day: "2026-01-02" }])).rejects.toThrow("day is generated as");
    await expect(t.append([{ n: 9 }])).rejects.toThrow("day is required");
  });

  test.each(["hash(n)", "n / 1.5", "CAST(at AS STRING)", "date_format(at, 'EEE')", "substring('abc', n)", "n = '1'"])(
    "refuses new rows if Spark's answer to %s may differ",
    async (sql) => {
      const { table } = await tableOf([...fields.slice(0, 2), generated("g", "string", sql)]);
      await expect(table.append([{ n: 1 }])).rejects.toThrow("cannot work out the column g");
    },
  );
});

describe("an identity column", () => {
  const note = deltaField("note", "string");

  test("numbers new rows, and never gives a number twice, even in a race", async () => {
    const { table: t, storage, open } = await tableOf([identity(), note]);
    const late = () => open({ storage: overtaken(storage, () => t.append([{ note: "rival" }])) });
    await t.append([{ note: "a" }]);
    await (await late()).append([{ note: "b" }]);
    const merge =
      "MERGE INTO t USING (VALUES ('a'), ('c')) s(note) USING (note) WHEN MATCHED THEN UPDATE SET note = 'A' WHEN NOT MATCHED THEN INSERT *";
    await execute(merge, { tables: { t: await late() } });
    await t.transaction((tx) =>
      tx.append([{ note: "d" }]).then(() => tx.upsert([{ id: 35, note: "D" }], { key: "id" })),
    );
    await expect((await late()).transaction((tx) => tx.append([{ note: "e" }]))).rejects.toMatchObject({
      code: "conflict",
    });
    expect(await all(t)).toBe("10,A; 15,rival; 20,b; 25,rival; 30,c; 35,D; 40,rival");
    for (const write of [
      () => t.append([{ id: 1 }]),
      () => t.update({ set: "id = 1", where: "TRUE" }),
      () => execute("UPDATE t SET id = 1", { tables: { t } }),
    ])
      await expect(write()).rejects.toThrow("always numbers itself");
  });

  test("takes given numbers if it allows them, and goes on from a mark that is none of its own", async () => {
    const { table } = await tableOf([
      identity({ "delta.identity.allowExplicitInsert": true, "delta.identity.highWaterMark": 22 }),
      note,
    ]);
    await table.append([{ note: "a" }, { id: 1, note: "b" }, { note: "c" }]);
    expect(await all(table)).toBe("1,b; 25,a; 30,c");
  });
});
