import { cpSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import avsc from "avsc";
import { expect, test } from "vitest";
import { createTable, memoryStorage, openTable } from "../../../src/api/index.ts";
import { range } from "../../support/stores.js";
import { idsOf, inMemory, numbered, onDisk, PLACE, rowsOf } from "../../support/tables.js";

const LONG = avsc.types.LongType.__with({
  fromBuffer: (bytes) => bytes.readBigInt64LE(),
  toBuffer: () => Buffer.alloc(8),
  fromJSON: BigInt,
  toJSON: Number,
  isValid: (value) => typeof value === "bigint",
  compare: (a, b) => Number(a - b),
});
/** By another Avro library, which also refuses invalid names. */
const avroRecords = (file) =>
  avsc
    .createFileDecoder(file, { parseHook: (schema) => avsc.Type.forSchema(schema, { registry: { long: LONG } }) })
    .toArray();
const jsonOf = (file) => JSON.parse(readFileSync(file, "utf8"));
const manifestsOf = (file) => avroRecords(jsonOf(file).snapshots.at(-1)["manifest-list"]);
const metric = (pairs) =>
  Object.fromEntries(pairs.map(({ key, value }) => [key, Buffer.isBuffer(value) ? value.toString("hex") : value]));

test("bounds have their type's width and are cut safely, and counts are exact", async () => {
  const schema = 'i int, l long, d decimal(20, 2), f double, s string, b binary, "odd name/1" string, t list<int>';
  const { metadataFile } = await onDisk({ schema, partitionBy: '"odd name/1"' }, [
    {
      i: -1,
      l: 2n ** 53n + 1n,
      d: "-1.28",
      f: Number.NaN,
      s: `${"é".repeat(15)}\u{10ffff}z`,
      b: new Uint8Array(17).fill(255),
      t: [1],
    },
    { i: null, l: 0, d: "1.28", f: -0, s: "a".repeat(20) },
  ]);
  const [manifest] = await manifestsOf(metadataFile());
  const [{ data_file: file }] = await avroRecords(manifest.manifest_path);
  expect(metric(file.lower_bounds)).toEqual({
    1: "ffffffff",
    2: "0000000000000000",
    3: "80",
    4: "0000000000000080",
    5: "61".repeat(16),
    6: "ff".repeat(16),
  });
  expect(metric(file.upper_bounds)).toEqual({
    1: "ffffffff",
    2: "0100000000002000",
    3: "0080",
    4: "0000000000000080",
    5: `${"c3a9".repeat(14)}c3aa`,
  });
  expect(metric(file.null_value_counts)).toEqual({ 1: 1n, 2: 0n, 3: 0n, 4: 0n, 5: 0n, 6: 1n, 7: 2n });
  expect(metric(file.nan_value_counts)).toEqual({ 4: 1n });
  expect(manifest.partitions).toMatchObject([{ contains_null: true, lower_bound: null }]);
});

test("what lakekit does not know of the metadata survives a commit, digit for digit", async () => {
  const { folder, metadataFile } = await onDisk({}, numbered(0, 2));
  const odd = '"x-vendor":{"big":12345678901234567890123,"exact":1.10}';
  writeFileSync(
    metadataFile(),
    readFileSync(metadataFile(), "utf8")
      .replace("{", `{${odd},`)
      .replace('"name":"note"', '"name":"note","x-tag":1')
      .replace('"manifest-list"', '"x-run":2,"manifest-list"'),
  );
  const table = await openTable(folder);
  await table.alter({ renameColumn: "note", to: "text" });
  await table.append([{ id: 5 }]);
  expect(readFileSync(metadataFile(), "utf8")).toContain(odd);
  expect(jsonOf(metadataFile())).toMatchObject({
    snapshots: [{ "x-run": 2 }, {}],
    schemas: [{}, { fields: [{}, { name: "text", "x-tag": 1 }] }],
  });
});

test("small manifests are merged in order, and old metadata files go", async () => {
  const properties = { "commit.manifest.min-count-to-merge": 5, "write.metadata.previous-versions-max": 2 };
  const { table, files, metadataFile } = await onDisk(
    { properties, formatVersion: 3 },
    ...range(0, 40).map((id) => [{ id }]),
  );
  expect((await manifestsOf(metadataFile())).length).toBeLessThan(5);
  expect(files().filter((name) => name.endsWith(".metadata.json"))).toHaveLength(3);
  const rows = await rowsOf(table.scan({ select: ["id", "_row_id", "_last_updated_sequence_number"] }));
  expect(rows.map(Object.values)).toEqual(range(0, 40).map((id) => [id, BigInt(id), BigInt(id + 1)]));
});

test("a handle whose next version has been deleted does not commit into the gap", async () => {
  const { table, folder } = await onDisk({ properties: { "write.metadata.delete-after-commit.enabled": false } });
  const stale = await openTable(folder);
  await stale.append([{ id: 0 }]);
  for (const id of [1, 2]) await table.append([{ id }]);
  rmSync(join(folder, "metadata/v3.metadata.json"));
  await stale.append([{ id: 3 }]);
  expect(await idsOf(await openTable(folder))).toEqual([0, 1, 2, 3]);
});

test("rows keep their ids through updates, upserts and compaction", async () => {
  const { table } = await inMemory({ formatVersion: 3 }, numbered(0, 2), numbered(2, 4));
  await table.update({ set: "note = 'x'", where: "id = 1" });
  await table.upsert([{ id: 2, note: "y" }], { key: "id" });
  await table.compact();
  const rows = await rowsOf(
    table.scan({ select: ["_row_id", "_last_updated_sequence_number"], orderBy: "id", limit: 9 }),
  );
  expect(rows.map(Object.values)).toEqual([
    [0n, 1n],
    [1n, 3n],
    [2n, 4n],
    [3n, 2n],
  ]);
});

test("an upgrade's first vector takes over the file's position deletes", async () => {
  const { table } = await inMemory({}, numbered(0, 5));
  await table.delete({ where: "id = 1" });
  await table.alter({ formatVersion: 3 });
  await table.delete({ where: "id = 3" });
  expect(await rowsOf(table.files())).toMatchObject([{ vector_deleted_rows: 2n }]);
  const summary = Object.fromEntries((await rowsOf(table.history())).at(-1).summary);
  expect(summary).toMatchObject({
    "added-dvs": "1",
    "removed-position-delete-files": "1",
    "total-delete-files": "1",
    "total-position-deletes": "2",
  });
});

test("nested columns are added, renamed, moved and widened, and defaults fill old and new rows", async () => {
  const schema = "id int not null, s struct<a: int not null, b: float>, l list<struct<x: decimal(4, 1)>>";
  const { table } = await inMemory({ schema, formatVersion: 3 }, [{ id: 1, s: { a: 1, b: 0.5 }, l: [{ x: "1.5" }] }]);
  await table.alter([
    { addColumn: "s.c string not null default 'none'" },
    { addColumn: "l.y date" },
    { widenColumn: "s.b", to: "double" },
    { widenColumn: "l.element.x", to: "decimal(20, 1)" },
    { renameColumn: "s.a", to: "A b" },
    { makeOptional: 's."A b"' },
    { moveColumn: "s.c" },
    { addColumn: "at timestamptz default TIMESTAMP '2026-01-31T12:00:00Z'" },
  ]);
  await table.append([{ id: 2, s: { b: 0.1 } }]);
  expect(JSON.stringify(await rowsOf(table.scan()))).toBe(
    JSON.stringify([
      { id: 1, s: { c: "none", "A b": 1, b: 0.5 }, l: [{ x: "1.5", y: null }], at: "2026-01-31T12:00:00Z" },
      { id: 2, s: { c: "none", "A b": null, b: 0.1 }, l: null, at: "2026-01-31T12:00:00Z" },
    ]),
  );
});

test("a branch takes writes by itself, and a rollback to it publishes them", async () => {
  const { table, open, storage } = await inMemory({});
  await table.alter([{ createBranch: "audit" }, { createTag: "empty" }]);
  await (await open(storage, { ref: "audit" })).append(numbered(0, 2));
  expect(await idsOf(await open())).toEqual([]);
  await table.alter({ rollback: "audit" });
  expect(await idsOf(await open())).toEqual([0, 1]);
  await expect((await open(storage, { ref: "empty" })).append([{ id: 1 }])).rejects.toThrow("tag");
});

test.each([
  [{ addColumn: "n int not null" }, "no value in the rows so far"],
  [{ addColumn: "n int default 1" }, "format version 3"],
  [{ addColumn: "v variant" }, "format version 3"],
  [{ addColumn: "NOTE int" }, "already a column"],
  [{ addColumn: "id_bucket int" }, "name of a partition field"],
  [{ addColumn: "_pos long" }, "metadata columns"],
  [{ dropColumn: "id" }, "partitioned by it"],
  [{ widenColumn: "note", to: "long" }, "cannot be widened"],
  [{ partitionBy: "day(note)" }, "cannot be partitioned"],
  [{ partitionBy: "id, id" }, "twice"],
  [{ formatVersion: 1 }, "cannot go back"],
  [{ setProperty: "write.delete.mode", to: "fast" }, "one of copy-on-write"],
  [{ rollback: "12" }, "no snapshot"],
  [{ dropRef: "main" }, "cannot be dropped"],
])("the alteration %j is refused, with those before it", async (alteration, reason) => {
  const { table, open } = await inMemory({ partitionBy: "bucket(2, id)" }, numbered(0, 1));
  await expect(table.alter([{ setProperty: "a", to: "b" }, alteration])).rejects.toThrow(reason);
  expect((await (await open()).info()).properties).not.toHaveProperty("a");
});

test("a moved table and a catalog's are refused with the way out, but another name for the folder is not", async () => {
  const { folder, metadataFile } = await onDisk({}, numbered(0, 1));
  const append = async (location) => (await openTable(location, { onWarning() {} })).append([{ id: 1 }]);
  cpSync(folder, `${folder}-copy`, { recursive: true });
  await expect(append(`${folder}-copy`)).rejects.toThrow(/copied or moved.*lakekit relocate/);
  await expect(append(metadataFile())).rejects.toThrow("open its folder");
  symlinkSync(folder, `${folder}-link`);
  await append(`${folder}-link`);
  renameSync(metadataFile(), join(folder, "metadata/00007-abc.metadata.json"));
  rmSync(join(folder, "metadata/version-hint.text"));
  await expect(append(folder)).rejects.toThrow("belongs to a catalog");
});

test("a store without a conditional put is refused before anything is written", async () => {
  const storage = memoryStorage();
  const unsafe = Object.fromEntries(
    ["stat", "read", "list", "create", "delete"].map((name) => [name, storage[name].bind(storage)]),
  );
  await expect(createTable(PLACE, { storage: unsafe, from: numbered(0, 1) })).rejects.toThrow("no conditional put");
  expect(await storage.list(PLACE, {})).toEqual([]);
});

test("a partition's value never leaves the table's folder", async () => {
  const notes = ["../../up", "a/b", "100%", "", ".", "x".repeat(500), "null", null];
  const { table, files } = await onDisk(
    { partitionBy: "note" },
    notes.map((note, id) => ({ id, note })),
  );
  expect(files().filter((name) => /^data\/note=[\w.-]*\/[^/]+\.parquet$/.test(name))).toHaveLength(notes.length);
  expect((await rowsOf(table.scan())).map(({ note }) => note)).toEqual(notes);
});

test("a name mapping follows renames and new fields, and never gives a stored name to another column", async () => {
  const name = "schema.name-mapping.default";
  const given = [
    { "field-id": 1, names: ["id"] },
    { "field-id": 2, names: ["note"] },
  ];
  const { table } = await inMemory({ properties: { [name]: JSON.stringify(given) } });
  await table.alter([{ renameColumn: "note", to: "title" }, { addColumn: "note int" }]);
  await table.append([{ id: 1, place: { tags: ["a"] } }], { evolve: true });
  await table.alter({ renameColumn: "place.tags", to: "labels" });
  const tags = { "field-id": 5, names: ["tags", "labels"], fields: [{ "field-id": 6, names: ["element"] }] };
  expect(JSON.parse((await table.info()).properties[name])).toEqual([
    { "field-id": 1, names: ["id"] },
    { "field-id": 2, names: ["note", "title"] },
    { "field-id": 3, names: [] },
    { "field-id": 4, names: ["place"], fields: [tags] },
  ]);
});
