import { readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createTable, openTable } from "../../../src/api/index.ts";
import {
  DeltaTable,
  deltaField,
  deltaStruct,
  lines,
  logName,
  mapped,
  metaData,
  protocol,
  remove,
} from "../../support/delta.js";
import { column, ID, list, map, parquet, struct } from "../../support/parquet.js";
import { collect, idsOf, MemoryStorage, openInMemory, ROOT, rowsOf, toFolder } from "../../support/stores.js";
import { vectorContent, vectorFrame, z85 } from "../../support/vectors.js";

const named = (name, type) => column(undefined, name, type);
const strings = map(undefined, "string", "string");
const CHECKPOINT = [
  named("protocol", struct(named("minReaderVersion", "int"), named("minWriterVersion", "int"))),
  named("metaData", struct(named("schemaString", "string"), named("configuration", strings))),
  named(
    "add",
    struct(
      named("path", "string"),
      named("size", "int"),
      named("stats_parsed", struct(named("numRecords", "long"), named("maxValues", struct(named("id", "int"))))),
    ),
  ),
];
const STATE = [{ protocol: { minReaderVersion: 1, minWriterVersion: 2 } }, metaData([deltaField("id", "integer")])];

describe("log replay", () => {
  /** Versions 1 to 3 add a file each, and 4 removes the first. */
  function history() {
    const table = new DeltaTable();
    const adds = [1, 2, 3].map((id) => table.ids([id]));
    for (const add of adds) table.commit(add);
    table.commit(remove(adds[0]));
    const forget = (...versions) => versions.map((version) => table.files.delete(logName(version)));
    return { files: table.files, adds, forget };
  }

  test("travels to each version", async () => {
    const { files } = history();
    expect(await Promise.all([0, 2, 4].map((version) => idsOf(openInMemory(files, { version }))))).toEqual([
      [],
      [1, 2],
      [2, 3],
    ]);
    await expect(openInMemory(files, { version: 5 })).rejects.toThrow("its latest is 4");
  });

  const part = (number, count) =>
    `checkpoint.${String(number).padStart(10, "0")}.${String(count).padStart(10, "0")}.parquet`;
  test.each([
    [
      "classic",
      (adds) => [
        [logName(2, "checkpoint.parquet"), parquet(CHECKPOINT, [...STATE, ...adds, { add: {}, metaData: {} }])],
      ],
    ],
    [
      "multi-part",
      (adds) => [
        [logName(2, part(1, 2)), parquet(CHECKPOINT, adds)],
        [logName(2, part(2, 2)), parquet(CHECKPOINT, STATE)],
      ],
    ],
    [
      "v2",
      ([first, second]) => [
        [
          logName(2, "checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.json"),
          lines([...STATE, first, { sidecar: { path: "a%20b.parquet" } }]),
        ],
        ["_delta_log/_sidecars/a b.parquet", parquet(CHECKPOINT, [second])],
      ],
    ],
  ])("starts from a %s checkpoint, passing over unfinished ones", async (_, write) => {
    const { files, adds, forget } = history();
    forget(0, 1, 2);
    for (const [name, bytes] of write(adds.slice(0, 2))) files.set(name, bytes);
    files
      .set(logName(3, part(1, 2)), parquet(CHECKPOINT, STATE))
      .set(logName(4, "checkpoint.parquet"), Buffer.alloc(0));
    expect(await idsOf(openInMemory(files))).toEqual([2, 3]);
    await expect(openInMemory(files, { version: 1 })).rejects.toThrow("version 1 cannot be read");
  });

  test("prunes by a checkpoint's parsed statistics", async () => {
    const { files, adds } = history();
    const withStats = adds.map(({ add }, at) => ({
      add: { ...add, stats_parsed: { numRecords: 1n, maxValues: { id: at + 1 } } },
    }));
    files.set(logName(3, "checkpoint.parquet"), parquet(CHECKPOINT, [...STATE, ...withStats]));
    expect(await (await openInMemory(files)).scan({ where: "id > 2" }).explain()).toMatchObject({
      filesSkippedByStatistics: 1,
      filesOpened: 1,
    });
  });

  test("uses a compaction only if it is reconciled", async () => {
    const { files, adds, forget } = history();
    const name = logName(1, `${"4".padStart(20, "0")}.compacted.json`);
    files.set(name, lines([remove(adds[0]), ...adds.toReversed()]));
    expect(await idsOf(openInMemory(files))).toEqual([2, 3]);
    forget(2);
    await expect(openInMemory(files)).rejects.toThrow("not reconciled");
    files.set(name, lines([remove(adds[0]), ...adds.slice(1)]));
    expect(await idsOf(openInMemory(files))).toEqual([2, 3]);
  });

  test.each([
    ["a gap", (files) => files.delete(logName(2)), /version 2 is missing/],
    ["a cut commit", (files) => files.set(logName(4), files.get(logName(4)).slice(0, -3)), /4.json.*truncated/],
    ["an empty commit", (files) => files.set(logName(4), ""), /4.json.*empty/],
    ["an unknown feature", (files) => files.set(logName(5), lines([protocol("teleport")])), /feature teleport/],
    [
      "a catalog's table",
      (files) => files.set(logName(5), lines([protocol("catalogManaged")])),
      /catalogManaged.*catalog/,
    ],
  ])("refuses %s", async (_, damage, message) => {
    const { files } = history();
    damage(files);
    await expect(openInMemory(files)).rejects.toThrow(message);
  });

  test("refresh reads only the newer commits", async () => {
    const { files, adds } = history();
    const storage = new MemoryStorage(files);
    const table = await openTable(ROOT, { storage });
    files.set(logName(5), lines([remove(adds[2])]));
    storage.reads = [];
    await table.refresh();
    expect([storage.namesRead(/log/), await idsOf(table), table.version]).toEqual([[logName(5)], [2], 5]);
  });

  test("a time finds its version by file times, and by recorded ones once they are on", async () => {
    const { files } = history();
    const configuration = { "delta.enableInCommitTimestamps": "true", "delta.inCommitTimestampEnablementVersion": "5" };
    files.set(
      logName(5),
      lines([
        { commitInfo: { inCommitTimestamp: 9000, operation: "SET" } },
        metaData([deltaField("id", "integer")], configuration),
      ]),
    );
    const folder = toFolder(files);
    for (const [version, seconds] of [1, 2, 1, 4, 5, 99].entries())
      utimesSync(join(folder, logName(version)), seconds, seconds);
    const versions = await Promise.all(
      [2000, 2001, 8999, 9000].map(async (time) => (await openTable(folder, { asOf: new Date(time) })).version),
    );
    expect(versions).toEqual([1, 2, 4, 5]);
    expect((await collect((await openTable(folder)).history().rows())).at(-1)).toMatchObject({
      version: 5n,
      committed_at: "1970-01-01T00:00:09Z",
      operation: "SET",
    });
  });
});

describe.each(["id", "name"])("column mapping by %s", (mode) => {
  const options = { "delta.columnMapping.mode": mode };
  const stored = (id, type) => column(mode === "id" ? id : 90 + id, mode === "id" ? `stale-${id}` : `col-${id}`, type);
  const key = (id) => stored(id).name;

  test("finds nested fields, and prunes by physical names under the logical ones", async () => {
    const items = { type: "array", containsNull: true, elementType: deltaStruct(mapped(4, "inner", "string")) };
    const table = new DeltaTable(
      [mapped(1, "id", "integer"), mapped(2, "region", "string"), mapped(3, "items", items)],
      { ...options, partitionColumns: ["region"] },
    );
    const fields = [stored(1, "int"), stored(3, list(undefined, struct(stored(4, "string"))))];
    const file = (id, region) =>
      table.data(fields, [{ [key(1)]: id, [key(3)]: [{ [key(4)]: `v${id}` }] }], {
        partitionValues: { "col-2": region },
        stats: { minValues: { "col-1": id }, maxValues: { "col-1": id } },
      });
    const storage = new MemoryStorage(table.commit(file(1, "eu"), file(50, "us"), file(99, "")).files);
    const opened = openTable(ROOT, { storage });
    expect(await rowsOf(opened, { where: "id BETWEEN 40 AND 60" })).toEqual([
      { id: 50, region: "us", items: [{ inner: "v50" }] },
    ]);
    expect(storage.namesRead(/parquet/)).toHaveLength(1);
    expect(await idsOf(opened, { where: "region IS NULL" })).toEqual([99]);
  });

  const without = (field, name) => ({
    ...field,
    metadata: { ...field.metadata, [`delta.columnMapping.${name}`]: undefined },
  });
  const inMap = (...fields) => mapped(9, "m", { type: "map", keyType: "string", valueType: deltaStruct(...fields) });
  test.each([
    [[inMap(without(mapped(1, "a", "long"), "id"))], /m.value.a has no delta.columnMapping.id/],
    [[inMap(without(mapped(1, "a", "long"), "physicalName"))], /has no delta.columnMapping.physicalName/],
    [[inMap(mapped(9, "a", "long"))], /same id, 9/],
    [
      [inMap(mapped(1, "a", "long"), deltaField("b", "long", { ...mapped(1).metadata, "delta.columnMapping.id": 2 }))],
      /same physical name, col-1/,
    ],
  ])("refuses a broken mapping (%#)", async (fields, message) => {
    await expect(openInMemory(new DeltaTable(fields, options).files)).rejects.toThrow(message);
  });
});

test("refuses an unknown mapping mode, and in mode id a file without ids", async () => {
  const fields = [mapped(1, "id", "integer")];
  await expect(openInMemory(new DeltaTable(fields, { "delta.columnMapping.mode": "guess" }).files)).rejects.toThrow(
    "mode guess",
  );
  const table = new DeltaTable(fields, { "delta.columnMapping.mode": "id" });
  await expect(
    rowsOf(openInMemory(table.commit(table.data([named("col-1", "int")], [{ "col-1": 1 }])).files)),
  ).rejects.toThrow(/part-1.parquet.*no field ids/);
});

test.each([
  [
    "a timestamp cut to milliseconds",
    "timestamp_ntz",
    "timestamp",
    1999n,
    "1970-01-01T00:00:00.001",
    "v > TIMESTAMP '1970-01-01T00:00:00.0015'",
  ],
  ["a string cut to a prefix", "string", "string", `${"a".repeat(32)}z`, "a".repeat(32), `v > '${"a".repeat(32)}y'`],
  [
    "a cut string with a mark behind it",
    "string",
    "string",
    `${"a".repeat(32)}😀`,
    `${"a".repeat(32)}\x7f`,
    `v = '${"a".repeat(32)}😀'`,
  ],
  ["a float that became a double", "double", "float", 1.1, 1.1, "v > 1.1"],
  ["NaN, which bounds leave out", "double", "double", Number.NaN, 1, "v > 5"],
  ["a date that became a timestamp", "timestamp_ntz", "date", 1, "1970-01-02", "v = TIMESTAMP '1970-01-02 00:00:00'"],
  ["an int that became a decimal", "decimal(20,4)", "int", -7, -7, "v = -7.0000"],
])("statistics keep %s", async (_, type, storedType, value, bound, where) => {
  const table = new DeltaTable([deltaField("id", "integer"), deltaField("v", type)]);
  const stats = { minValues: { v: bound }, maxValues: { v: bound }, nullCount: { v: 0 } };
  const opened = openInMemory(
    table.commit(table.data([ID, named("v", storedType)], [{ id: 1, v: value }], { stats })).files,
  );
  expect([await idsOf(opened, { where }), await idsOf(opened, { where: `NOT (${where})` })]).toEqual([[1], []]);
});

test("partition values are typed, and paths are decoded once", async () => {
  const types = { at: "timestamp", price: "decimal(5,2)", yes: "boolean", raw: "binary" };
  const table = new DeltaTable(
    [deltaField("ID", "integer"), ...Object.entries(types).map(([name, type]) => deltaField(name, type))],
    { partitionColumns: Object.keys(types) },
  );
  const partitionValues = { at: "2026-01-31 12:00:00.5", price: "1E+2", yes: "true", raw: "\x01" };
  table.commit(table.ids([1], { name: "at=12%3A00 +/a.parquet", partitionValues }));
  expect(await rowsOf(openInMemory(table.files))).toEqual([
    { ID: 1, at: "2026-01-31T12:00:00.500000Z", price: "100.00", yes: true, raw: Uint8Array.of(1) },
  ]);
  table.commit(table.ids([2], { partitionValues: { price: "cheap" } }));
  await expect(rowsOf(openInMemory(table.files))).rejects.toThrow(/2.json.*"cheap" of column price/);
});

test("vectors are relative, absolute or inline, and a file is its path and its vector together", async () => {
  const table = new DeltaTable();
  const plain = table.ids([0, 1, 2, 3]);
  const stored = `ab/deletion_vector_${"11111111-1111-1111-1111-111111111111"}.bin`;
  table.files.set(stored, Buffer.concat([Buffer.of(1), vectorFrame([0]), vectorFrame([0, 1])]));
  const withVector = (storageType, pathOrInlineDv, positions, offset) => ({
    add: {
      ...plain.add,
      deletionVector: {
        storageType,
        pathOrInlineDv,
        offset,
        sizeInBytes: vectorContent(positions).length,
        cardinality: positions.length,
      },
    },
  });
  const states = [
    plain,
    withVector("u", `ab${z85(Buffer.alloc(16, 0x11))}`, [0], 1),
    withVector("p", `${ROOT}/${stored}`, [0, 1], 1 + vectorFrame([0]).length),
    withVector("i", z85(vectorContent([0, 1, 3])), [0, 1, 3]),
    withVector("i", z85(vectorContent([4])), [4]),
  ];
  for (const [at, add] of states.entries()) table.commit(add, ...states.slice(at - 1, at).map(remove));
  expect(await Promise.all([2, 3, 4].map((version) => idsOf(openInMemory(table.files, { version }))))).toEqual([
    [1, 2, 3],
    [2, 3],
    [2],
  ]);
  await expect(rowsOf(openInMemory(table.files))).rejects.toThrow(/position 4.*row count is 4/);
});

test("a date bound before 1582 proves nothing, since writers spell it by either calendar", async () => {
  const table = await createTable(`${toFolder([])}/t`, {
    tableFormat: "delta",
    schema: "id int, d date",
    from: [{ id: 1, d: "0099-12-30" }],
  });
  const commit = join(table.location, logName(0));
  writeFileSync(commit, readFileSync(commit, "utf8").replaceAll("0099-12-30", "0100-01-01"));
  expect(await idsOf(openTable(table.location), { where: "d > DATE '0099-12-30'" })).toEqual([]);
  expect(await idsOf(openTable(table.location), { where: "d = DATE '0099-12-30'" })).toEqual([1]);
});

test("check finds a false checksum file and false statistics", async () => {
  const table = await createTable(`${toFolder([])}/t`, {
    tableFormat: "delta",
    schema: "id int",
    from: [{ id: 1 }, { id: 7 }],
  });
  const findings = async () => (await (await openTable(table.location)).check({ deep: true })).findings;
  writeFileSync(join(table.location, logName(0, "crc")), '{"numFiles":1}');
  expect(await findings()).toEqual([]);
  writeFileSync(join(table.location, logName(0, "crc")), '{"numFiles":2}');
  const commit = join(table.location, logName(0));
  writeFileSync(commit, readFileSync(commit, "utf8").replace('id\\":7', 'id\\":5'));
  expect((await findings()).map(({ file }) => file.split(".").at(-1)).sort()).toEqual(["crc", "parquet"]);
});
