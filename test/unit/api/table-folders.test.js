// Which files a table may take for its own, and where it puts them.
import { cpSync, existsSync, mkdirSync, readdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { copyTable, createTable, openTable } from "../../../src/api/index.ts";
import { toFolder } from "../../support/stores.js";
import { idsOf, inMemory, numbered, onDisk } from "../../support/tables.js";

const DAY = 86_400;

function put(folder, ...paths) {
  for (const path of paths) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), "x");
  }
  return folder;
}

function age(folder, days) {
  const time = Date.now() / 1000 - days * DAY;
  for (const path of readdirSync(folder, { recursive: true })) utimesSync(join(folder, path), time, time);
}

describe.each(["iceberg", "delta"])("%s", (tableFormat) => {
  const options = { tableFormat, schema: "id int" };

  test.each(["mine.parquet", "year=2023/part-0.orc", "_key=1/a/b.avro"])(
    "no table is made or copied beside %s",
    async (path) => {
      const folder = put(toFolder([]), path);
      const { table } = await inMemory({}, numbered(0, 1));
      const refusal = { code: "already-exists", message: expect.stringContaining(path) };
      await expect(createTable(folder, options)).rejects.toMatchObject(refusal);
      await expect(createTable(folder, { ...options, dryRun: true })).rejects.toMatchObject(refusal);
      await expect(copyTable(table, folder, { tableFormat })).rejects.toMatchObject(refusal);
      expect(readdirSync(folder)).toHaveLength(1);
    },
  );

  test("other files and hidden folders are no hindrance, and clean leaves them", async () => {
    const kept = ["mine.csv", "_checkpoints/0/part.parquet", "_state.d/offsets.avro", "data/.staging/a.parquet"];
    const folder = put(toFolder([]), ...kept);
    const table = await createTable(folder, { ...options, from: [{ id: 1 }] });
    age(put(folder, "data/orphan.parquet", "_other=1/a.parquet"), 30);
    expect((await table.clean()).files).toEqual([join(folder, "data/orphan.parquet")]);
    expect(kept.filter((path) => !existsSync(join(folder, path)))).toEqual([]);
  });
});

test("a folder catalog refuses a folder with data files, and keeps no table whose rows failed", async () => {
  const warehouse = put(toFolder([]), "db/taken/mine.parquet");
  const options = { catalog: { type: "hadoop", warehouse }, schema: "id int not null" };
  await expect(createTable("db.taken", options)).rejects.toThrow("mine.parquet");
  await expect(createTable("db.t", { ...options, from: [{ id: null }] })).rejects.toMatchObject({
    code: "invalid-input",
  });
  expect(await idsOf(await createTable("db.t", { ...options, from: [{ id: 1 }] }))).toEqual([1]);
});

describe("a Delta file's age counts from its removal", () => {
  async function justReplaced() {
    const made = await onDisk({ tableFormat: "delta" }, numbered(0, 1));
    const file = join(
      made.folder,
      made.files().find((name) => name.endsWith(".parquet")),
    );
    age(made.folder, 10);
    await made.table.overwrite([{ id: 5 }]);
    return { ...made, file };
  }

  test("in expire", async () => {
    const { table, file } = await justReplaced();
    expect([(await table.expire({ olderThan: "7d" })).states, existsSync(file)]).toEqual([1, true]);
    await table.expire({ olderThan: new Date(Date.now() + 60_000) });
    expect(existsSync(file)).toBe(false);
  });

  test("in clean, when another engine has dropped the versions that had it", async () => {
    const { table, folder, file } = await justReplaced();
    await table.alter({ setProperty: "delta.checkpointInterval", to: "1" });
    for (const version of [0, 1, 2]) rmSync(join(folder, `_delta_log/${String(version).padStart(20, "0")}.json`));
    expect((await (await openTable(folder)).clean()).files).toEqual([]);
    const soon = new Date(Date.now() + 60_000);
    expect((await (await openTable(folder)).clean({ olderThan: soon, force: true })).files).toEqual([file]);
  });
});

describe.each(["write.data.path", "write.metadata.path"])("%s", (name) => {
  test.each(["relative", "absolute", "absolute, and called metadata"])("may be %s", async (kind) => {
    const { table, folder } = await onDisk({}, numbered(0, 1));
    const place =
      kind === "relative" ? join(folder, "kept/apart") : join(toFolder([]), kind === "absolute" ? "apart" : "metadata");
    await table.alter({ setProperty: name, to: kind === "relative" ? "./kept/apart/" : place });
    for (const id of [1, 2]) await (await openTable(folder)).append([{ id }]);
    await table.delete({ where: "id = 1" });
    expect(readdirSync(place).length).toBeGreaterThan(0);

    const copied = join(toFolder([]), "copied");
    cpSync(folder, copied, { recursive: true });
    await table.alter({ unsetProperty: name });
    expect(await idsOf(await openTable(folder))).toEqual([0, 2]);
    rmSync(folder, { recursive: true });
    expect(await idsOf(await openTable(copied))).toEqual([0, 2]);
  });

  test("may not lead out of the table's folder by a relative path", async () => {
    const { table } = await inMemory({});
    await expect(table.alter({ setProperty: name, to: "../other" })).rejects.toThrow("inside the table's");
  });
});
