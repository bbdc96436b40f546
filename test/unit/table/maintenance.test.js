import { mkdirSync, readFileSync, rmSync, symlinkSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createTable, openTable } from "../../../src/api/index.ts";
import { range, toFolder } from "../../support/stores.js";
import { EVERY_KIND, idsOf, inMemory, numbered, onDisk, rowsOf, stateOf } from "../../support/tables.js";

const NOW = { olderThan: "0s" };
const FORCED = { ...NOW, force: true };
const dataFiles = (files) =>
  files().filter((name) => /\.(parquet|puffin|bin)$/.test(name) && !name.startsWith("_delta_log"));
const scrambled = (id) => Math.imul(id, 2654435761) >>> 8;

describe.each(EVERY_KIND)("%s", (_, options) => {
  test("compaction packs files and folds deletes in, and then finds nothing to do", async () => {
    const { table, files } = await onDisk(options, ...range(0, 12).map((at) => numbered(at * 3, at * 3 + 3)));
    await table.delete({ where: "id = 4" });
    await table.delete({ where: "id = 20" });
    expect((await table.info()).wantsCompaction).toMatch("12 small files");
    expect(await table.compact({ dryRun: true })).toMatchObject({ committed: false, filesRemoved: 12, filesAdded: 1 });
    expect(await table.compact({ where: "id BETWEEN 2 AND 4" })).toMatchObject({ filesRemoved: 2, filesAdded: 1 });
    await table.compact();
    expect(await table.compact()).toMatchObject({ committed: false });
    expect(await table.info()).toMatchObject({
      dataFiles: 1,
      filesWithDeletes: 0,
      storedRows: 34n,
      wantsCompaction: undefined,
    });
    await table.expire(NOW);
    await table.clean(FORCED);
    expect(dataFiles(files)).toHaveLength(1);
    expect(await idsOf(table)).toEqual(range(0, 36).filter((id) => id !== 4 && id !== 20));
  });

  test.each([2 ** 30, 2 ** 20])("sorting within %i bytes gives files that follow each other", async (memory) => {
    const rows = range(0, 50_000).map((id) => ({ id, note: id % 97 ? `${scrambled(id) % 5000}`.repeat(4) : null }));
    const { table, files } = await onDisk(
      options,
      ...range(0, 5).map((at) => rows.slice(at * 10_000, (at + 1) * 10_000)),
    );
    const { filesAdded } = await table.compact({ sortBy: "note DESC NULLS FIRST, id", memory, targetSize: 60_000 });
    const order = (a, b) =>
      a.note === b.note ? a.id - b.id : b.note !== null && (a.note === null || a.note > b.note) ? -1 : 1;
    expect((await rowsOf(table.scan())).map(({ id }) => id)).toEqual(rows.toSorted(order).map(({ id }) => id));
    expect(filesAdded).toBeGreaterThan(1);
    expect(dataFiles(files)).toHaveLength(5 + filesAdded);
  });

  test("cleaning takes only old files that no state uses, and nothing through a link", async () => {
    const { table, folder, files } = await onDisk(options, numbered(0, 3));
    const first = stateOf(table);
    await table.overwrite(numbered(3, 5));
    const outside = toFolder([["old.parquet", "x"]]);
    symlinkSync(outside, join(folder, "linked"));
    for (const name of ["orphan.parquet", "young.parquet", "notes.txt"]) writeFileSync(join(folder, name), "x");
    const before = files();
    for (const name of before.filter((name) => name !== "young.parquet")) utimesSync(join(folder, name), 1e9, 1e9);
    await expect(table.clean(NOW)).rejects.toThrow("write under way");
    expect(await table.clean({ dryRun: true })).toEqual({ files: [join(folder, "orphan.parquet")], bytes: 1n });
    await table.clean();
    expect(files()).toEqual(before.filter((name) => name !== "orphan.parquet"));
    expect(
      await idsOf(await openTable(folder, table.format === "delta" ? { version: first } : { snapshot: first })),
    ).toEqual([0, 1, 2]);
  });

  test.each(["iceberg", "delta"])("a folder that holds another table (%s) is refused", async (tableFormat) => {
    const { table, folder } = await onDisk(options, numbered(0, 3));
    await createTable(join(folder, "inner"), { tableFormat, from: numbered(0, 1) });
    await expect(table.clean(FORCED)).rejects.toThrow("another table");
    await expect(table.expire(NOW)).rejects.toThrow("another table");
  });

  test("check names a missing file and the last sound state, and repair gives up only its rows", async () => {
    const { table } = await onDisk(options, numbered(0, 4));
    await table.delete({ where: "id = 1" });
    const sound = stateOf(table);
    await table.append(numbered(4, 7));
    await table.append(numbered(7, 8));
    const [{ file }] = await rowsOf(table.files({ where: "id = 5" }));
    truncateSync(file, 100);
    expect((await table.check()).findings.map(({ kind }) => kind)).toEqual(["wrong-size", "damaged-file"]);
    rmSync(file);
    expect(await table.check()).toMatchObject({
      findings: [{ kind: "missing-file", severity: "error", file }],
      soundState: sound,
    });
    expect(await table.repair()).toMatchObject({ rowsDeleted: 3, filesRemoved: 1 });
    expect([await idsOf(table), (await table.check()).findings]).toEqual([[0, 2, 3, 7], []]);
  });

  test("check finds a file that was swapped for one with other rows", async () => {
    const { table } = await onDisk(options, numbered(1, 4), numbered(4, 7), numbered(7, 9));
    const fileOf = async (id) => (await rowsOf(table.files({ where: `id = ${id}` })))[0].file;
    const errors = async (deep) =>
      (await table.check({ deep })).findings.filter(({ severity }) => severity === "error").map(({ kind }) => kind);
    writeFileSync(await fileOf(1), readFileSync(await fileOf(4)));
    expect([await errors(false), await errors(true)]).toEqual([[], ["wrong-statistics", "wrong-statistics"]]);
    writeFileSync(await fileOf(1), readFileSync(await fileOf(7)));
    expect(await errors(false)).toEqual(["wrong-count"]);
  });
});

test("repair never drops a missing delete", async () => {
  const { table } = await onDisk({ formatVersion: 3 }, numbered(0, 4));
  await table.delete({ where: "id = 1" });
  rmSync((await rowsOf(table.files()))[0].delete_files[0]);
  expect(await table.repair()).toMatchObject({ committed: false });
  expect((await table.check()).findings).toMatchObject([{ kind: "missing-deletes" }]);
});

test("expiry keeps tags, branches, the newest states and properties", async () => {
  const { table, open, storage } = await inMemory({ properties: { offsets: "7" } }, numbered(0, 2));
  await table.alter({ createTag: "first" });
  for (const id of [2, 3, 4, 5]) await table.overwrite([{ id }]);
  await table.alter({ createBranch: "side" });
  await (await open(storage, { ref: "side" })).append([{ id: 6 }]);
  expect(await table.expire()).toMatchObject({ states: 0 });
  const { states, files } = await table.expire({ ...NOW, keepLast: 2 });
  expect([states, files.filter((file) => file.endsWith(".parquet")).length]).toEqual([2, 2]);
  for (const [ref, ids] of [
    ["first", [0, 1]],
    ["side", [5, 6]],
    ["main", [5]],
  ])
    expect(await idsOf(await open(storage, { ref }))).toEqual(ids);
  expect((await table.info()).properties.offsets).toBe("7");
});

test("a partition's column can be dropped once its files have been compacted and expired", async () => {
  const { table } = await inMemory({ partitionBy: "note" }, numbered(0, 3));
  await table.alter({ partitionBy: "" });
  await expect(table.alter({ dropColumn: "note" })).rejects.toThrow("earlier partitioning");
  await table.compact();
  await table.append([{ id: 3 }]);
  await table.expire(NOW);
  await table.alter({ dropColumn: "note" });
  expect(await rowsOf(table.scan())).toEqual(range(0, 4).map((id) => ({ id })));
});

test("nothing is deleted from a table that shares its files, or whose metadata cannot be read", async () => {
  const { table, folder, files } = await onDisk({}, numbered(0, 2), numbered(2, 4));
  const refuses = async (reason) => {
    const before = files();
    await expect(table.clean(FORCED)).rejects.toThrow(reason);
    await expect(table.expire(NOW)).rejects.toThrow(reason);
    expect(files()).toEqual(before);
  };
  const { undo } = await table.alter({ setProperty: "gc.enabled", to: "false" });
  await refuses("gc.enabled");
  await table.alter(undo);
  mkdirSync(join(folder, "_delta_log"));
  writeFileSync(join(folder, `_delta_log/${"0".repeat(20)}.json`), "");
  await refuses("both an Iceberg and a Delta table");
  rmSync(join(folder, "_delta_log"), { recursive: true });
  truncateSync(
    join(
      folder,
      files().find((name) => name.endsWith("-m0.avro")),
    ),
    50,
  );
  await refuses("-m0.avro");
});

test("a table that has gone on in a catalog is neither expired nor cleaned by path", async () => {
  const { table, folder, metadataFile } = await onDisk({}, numbered(0, 2));
  await table.overwrite(numbered(2, 4));
  writeFileSync(join(folder, `metadata/00000-${crypto.randomUUID()}.metadata.json`), readFileSync(metadataFile()));
  await expect(table.expire(NOW)).rejects.toThrow("shares the folder");
  await expect(table.clean(FORCED)).rejects.toThrow("shares the folder");
});

test("Delta's expiry keeps a file that came back under another spelling", async () => {
  const { table, folder } = await onDisk({ tableFormat: "delta" }, numbered(0, 2));
  const commit = (version) => join(folder, `_delta_log/${String(version).padStart(20, "0")}.json`);
  const { add } = JSON.parse(readFileSync(commit(1), "utf8").trim().split("\n").at(-1));
  const alias = join(toFolder([]), "alias");
  symlinkSync(folder, alias);
  await table.delete({ where: "TRUE" });
  writeFileSync(commit(3), JSON.stringify({ add: { ...add, path: `file://${alias}/${add.path}` } }));
  expect(await table.expire({ olderThan: new Date(Date.now() + 1000) })).toMatchObject({ states: 3 });
  expect(await idsOf(table)).toEqual([0, 1]);
});

test("Delta's properties can forbid deleting, but never endanger a write under way", async () => {
  const properties = {
    "delta.deletedFileRetentionDuration": "0 seconds",
    "delta.logRetentionDuration": "0 seconds",
    "delta.enableExpiredLogCleanup": false,
  };
  const { table, folder } = await onDisk({ tableFormat: "delta", properties }, numbered(0, 2), numbered(2, 4));
  writeFileSync(join(folder, "being-written.parquet"), "x");
  utimesSync(join(folder, "being-written.parquet"), Date.now() / 1000 - 60, Date.now() / 1000 - 60);
  expect([(await table.clean()).files, (await table.expire()).states]).toEqual([[], 0]);
  await expect(table.expire({ olderThan: "3M" })).rejects.toThrow("months or minutes");
  await table.alter({ setProperty: "gc.enabled", to: "false" });
  await expect(table.clean(FORCED)).rejects.toThrow("gc.enabled");
});
