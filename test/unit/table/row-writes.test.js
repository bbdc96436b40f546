import { describe, expect, test } from "vitest";
import { copyTable, createTable, memoryStorage, openTable } from "../../../src/api/index.ts";
import { range } from "../../support/stores.js";
import { EVERY_KIND, idsOf, inMemory, numbered, onDisk, PLACE, rowsOf, stateOf } from "../../support/tables.js";

const sorted = async (table, options) => (await rowsOf(table.scan(options))).sort((a, b) => a.id - b.id);

describe.each(EVERY_KIND)("%s", (_, options) => {
  test("a delete keeps the rows for which its filter is null", async () => {
    const { table } = await inMemory(options, [{ id: 1, note: "a" }, { id: 2 }, { id: 3, note: "b" }]);
    expect(await table.delete({ where: "note <> 'b'" })).toMatchObject({ rowsDeleted: 1, committed: true });
    expect(await idsOf(table)).toEqual([2, 3]);
    expect(await table.delete({ where: "id > 9" })).toMatchObject({ rowsDeleted: 0, committed: false });
  });

  test("a file whose statistics prove the filter is dropped unread", async () => {
    const { table, storage, open } = await inMemory(options, numbered(0, 5), numbered(5, 10));
    const [{ file }] = await rowsOf(table.files({ where: "id < 5" }));
    await storage.delete(file, {});
    expect(await table.delete({ where: "id < 5" })).toMatchObject({ rowsDeleted: 5, filesRemoved: 1, filesAdded: 0 });
    expect(await idsOf(await open())).toEqual(range(5, 10));
  });

  test("deletes add up in one place for each file, and the last takes the file", async () => {
    const { table } = await inMemory(options, numbered(0, 4));
    for (const id of [1, 3, 0]) await table.delete({ where: `id = ${id}` });
    const [file, ...others] = await rowsOf(table.files());
    expect([others, file.delete_files.length <= 1, await idsOf(table)]).toEqual([[], true, [2]]);
    await table.delete({ where: "note LIKE '%2'" });
    expect(await rowsOf(table.files())).toEqual([]);
  });

  test("an upsert keeps what its rows lack, and may move a row to another partition", async () => {
    const schema = "id int not null, note string, kind string";
    const { table } = await inMemory({ ...options, schema, partitionBy: "kind" }, [
      { id: 1, note: "a", kind: "x" },
      { id: 2, note: "b", kind: "x" },
    ]);
    const result = await table.upsert([{ id: 1, kind: "y" }, { id: 2, note: null }, { id: 3 }], { key: "id" });
    expect(result).toMatchObject({ rowsUpdated: 2, rowsAdded: 1 });
    expect(await sorted(table)).toEqual([
      { id: 1, note: "a", kind: "y" },
      { id: 2, note: null, kind: "x" },
      { id: 3, note: null, kind: null },
    ]);
  });

  test("input that is refused leaves no commit and no file", async () => {
    const { table, files } = await onDisk(options, numbered(0, 3));
    const before = [stateOf(table), files()];
    await expect(table.upsert([{ id: 7 }, { id: 8 }, { id: 7 }], { key: "id" })).rejects.toThrow(
      "row 1 and row 3 have the same key",
    );
    await expect(table.upsert([{ id: 7, note: null }], { key: "note" })).rejects.toThrow(
      "row 1 has no value for the key note",
    );
    await expect(table.overwrite(numbered(1, 4), { where: "id < 3" })).rejects.toThrow(
      "row 3 does not pass the filter",
    );
    await expect(table.append([...numbered(0, 20_000), { note: "x" }], { memory: 2 ** 20 })).rejects.toThrow(
      /row 20001.*id/,
    );
    await expect(table.append([{ id: 1, other: 2 }])).rejects.toThrow("other");
    await expect(table.update({ set: { id: null }, where: "TRUE" })).rejects.toThrow("id");
    expect(await table.overwrite(numbered(0, 9), { dryRun: true })).toMatchObject({
      committed: false,
      rowsAdded: 9,
      rowsDeleted: 3,
    });
    await table.refresh();
    expect([stateOf(table), files()]).toEqual(before);
  });

  test("each write's undo brings the rows back", async () => {
    const { table } = await inMemory(options, numbered(0, 5));
    for (const write of [
      () => table.overwrite(numbered(7, 9)),
      () => table.update({ set: "note = 'x'", where: "id = 1" }),
    ]) {
      await table.alter((await write()).undo);
      expect(await sorted(table)).toEqual(numbered(0, 5));
    }
  });

  test("many partitions within a small budget", async () => {
    const schema = "id int not null, note string, part int";
    const rows = range(0, 60_000).map((id) => ({ id, note: String(Math.imul(id, 2654435761)), part: id % 150 }));
    const { table } = await inMemory({ ...options, schema, partitionBy: "part" });
    await table.append(rows, { memory: 2 ** 20 });
    expect(await idsOf(table, { where: "part = 149" })).toEqual(range(0, 400).map((at) => at * 150 + 149));
    await table.compact();
    expect([(await table.info()).dataFiles, await table.scan().count()]).toEqual([150, 60_000n]);
  });

  test("a copy has the rows and the partitioning that its format can express", async () => {
    const schema = "id int not null, note string, day date";
    const { table } = await inMemory({ schema, partitionBy: "note, bucket(2, id)" }, numbered(0, 4));
    await table.delete({ where: "id = 1" });
    const warnings = [];
    const copy = await copyTable(table, PLACE, {
      ...options,
      storage: memoryStorage(),
      onWarning: (text) => warnings.push(text),
    });
    expect(await sorted(copy)).toEqual(await sorted(table));
    const isDelta = copy.format === "delta";
    expect((await copy.info()).partitionBy).toEqual(isDelta ? ["note"] : ["note", "bucket(2, id)"]);
    expect(warnings).toHaveLength(Number(isDelta));
  });

  test("a table is made whole or not at all, and only once", async () => {
    const storage = memoryStorage();
    const make = (from) => createTable(PLACE, { ...options, storage, schema: "id int not null", from });
    await expect(make([{ id: "one" }])).rejects.toMatchObject({ code: "invalid-input" });
    await expect(openTable(PLACE, { storage })).rejects.toMatchObject({ code: "not-found" });
    const outcomes = await Promise.allSettled(range(0, 4).map((id) => make([{ id }])));
    expect(outcomes.map(({ reason }) => reason?.code).sort()).toEqual([...Array(3).fill("already-exists"), undefined]);
    expect(await idsOf(await openTable(PLACE, { storage }))).toEqual([outcomes.findIndex(({ value }) => value)]);
  });
});

test.each([2, 3])(
  "in version %i, deletes find their files after a partition's decimal was widened",
  async (formatVersion) => {
    const rows = [1, 2].map((id) => ({ id, price: "1.50" }));
    const { table } = await inMemory(
      { schema: "id int, price decimal(4, 2)", partitionBy: "price", formatVersion },
      rows,
    );
    await table.alter({ widenColumn: "price", to: "decimal(18, 2)" });
    await table.delete({ where: "id = 1" });
    expect(await idsOf(table)).toEqual([2]);
  },
);

test("setting one field of a null struct leaves the others null, whatever their defaults", async () => {
  const rows = [{ s: null }, { s: { a: 0 } }];
  const { table } = await inMemory({ schema: "s struct<a: int>", formatVersion: 3 }, rows);
  await table.alter({ addColumn: "s.b int default 7" });
  await table.update({ set: "s.a = 1", where: "TRUE" });
  expect(await rowsOf(table.scan())).toEqual([{ s: { a: 1, b: null } }, { s: { a: 1, b: 7 } }]);
});

test("a generator may reuse the objects, arrays and bytes inside its row", async () => {
  function* rows() {
    const row = { id: 0, place: { codes: [0] }, raw: new Uint8Array(1) };
    for (const id of [1, 2]) {
      [row.id, row.place.codes[0], row.raw[0]] = [id, id, id];
      yield row;
    }
  }
  const { table } = await inMemory({ schema: "id int, place struct<codes: list<int>>, raw binary" }, rows());
  expect(await rowsOf(table.scan())).toEqual(
    [1, 2].map((id) => ({ id, place: { codes: [id] }, raw: Uint8Array.of(id) })),
  );
});
