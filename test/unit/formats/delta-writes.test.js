import { describe, expect, test } from "vitest";
import { openTable } from "../../../src/api/index.ts";
import { OpenTable } from "../../../src/api/table.ts";
import { rowReader } from "../../../src/rows/out/object-reader.ts";
import { memoryStorage } from "../../../src/storage/memory-storage.ts";
import { CHANGE_TYPE } from "../../../src/table/format.ts";
import { PlannedScan } from "../../../src/table/planned-scan.ts";
import { transact } from "../../../src/table/write/transaction.ts";
import { DeltaTable, deltaField, logName, metaData } from "../../support/delta.js";
import { newDelta } from "../../support/delta-writes.js";
import { collect, idsOf, ROOT, range, rowsOf } from "../../support/stores.js";

const rows = (start, end, note = "old") => range(start, end).map((id) => ({ id, note }));
const sortedIds = async (table) => (await idsOf(table)).sort((left, right) => left - right);
const PLAIN = "id int, note string";

async function changesOf({ table, snapshot, context }, after) {
  const newest = await snapshot();
  const fields = [...newest.scope.fields, CHANGE_TYPE];
  const run = new PlannedScan(
    { ...OpenTable.targetOf(table).source, snapshot: newest },
    { filter: true, paths: [] },
    {},
  );
  const found = [];
  for await (const { changeFiles } of newest.commitsAfter(after, context.store)) {
    for await (const { batch } of run.read(fields, [changeFiles], {}))
      found.push(...range(0, batch.rows).map((row) => Object.values(rowReader(fields, batch, false)(row)).join(" ")));
  }
  return found.sort();
}

function mark(table, marks) {
  return transact(OpenTable.targetOf(table), "append", {}, (transaction) =>
    transaction.commit((writer) => ({ writer, marks: new Map(Object.entries(marks)) })),
  );
}

describe.each([
  {},
  { enableDeletionVectors: true },
  { enableChangeDataFeed: true, enableRowTracking: true },
  { enableDeletionVectors: true, enableChangeDataFeed: true, enableRowTracking: true, "columnMapping.mode": "id" },
  {
    enableDeletionVectors: true,
    checkpointPolicy: "v2",
    "checkpoint.writeStatsAsStruct": true,
    "checkpoint.writeStatsAsJson": false,
  },
])("with %j", (properties) => {
  test("every version keeps its rows, across checkpoints", async () => {
    const delta = await newDelta(PLAIN, { ...properties, checkpointInterval: 2 });
    const { table } = delta;
    await table.append(rows(0, 6));
    await table.delete({ where: "id = 1" });
    await table.update({ where: "id = 2", set: { note: "set" } });
    await table.upsert([...rows(3, 4, "put"), ...rows(9, 10, "put")], { key: "id" });
    await table.overwrite(rows(7, 8), { where: "id BETWEEN 5 AND 8" });
    await table.alter({ rollback: 2 });
    const states = [];
    for (const version of range(1, 7))
      states.push(
        (await rowsOf(delta.open({ version })))
          .map(({ id, note }) => id + (note === "old" ? "" : note))
          .sort()
          .join(),
      );
    expect(states).toEqual([
      "0,1,2,3,4,5",
      "0,2,3,4,5",
      "0,2set,3,4,5",
      "0,2set,3put,4,5,9put",
      "0,2set,3put,4,7,9put",
      "0,2,3,4,5",
    ]);
    expect(delta.warnings).toEqual([]);
    expect(await delta.storage.stat(`${ROOT}/${logName(6, "checkpoint.parquet")}`)).toBeDefined();
    const scan = (await delta.open()).scan({ where: "id > 5" });
    expect((await scan.explain()).filesSkippedByStatistics).toBe(1);
    if (!properties.enableChangeDataFeed) return;
    expect(await changesOf(delta, 1)).toEqual([
      "1 old delete",
      "2 old update_preimage",
      "2 set update_postimage",
      "3 old update_preimage",
      "3 put update_postimage",
      "5 old delete",
      "7 old insert",
      "9 put insert",
    ]);
    const tracked = await rowsOf(delta.open({ version: 4 }), {
      select: ["id", "_row_id", "_row_commit_version"],
      where: "id < 5",
    });
    expect(tracked.map((row) => Object.values(row).join()).sort()).toEqual(["0,0,1", "2,2,3", "3,3,4", "4,4,1"]);
  });
});

describe("commits", () => {
  test("racing writers lose nothing, and give no row id twice", async () => {
    const delta = await newDelta(PLAIN, {
      enableRowTracking: true,
      enableDeletionVectors: true,
      enableInCommitTimestamps: true,
    });
    await delta.table.append(rows(0, 4));
    await Promise.all(
      range(0, 4).map(async (id) => {
        const table = await delta.open();
        await table.append(rows(10 + id, 11 + id));
        await table.delete({ where: `id = ${id}` });
      }),
    );
    const table = await delta.open();
    expect(await sortedIds(table)).toEqual(range(10, 14));
    expect((await rowsOf(table, { select: ["_row_id"] })).map((row) => row._row_id).sort()).toEqual([4n, 5n, 6n, 7n]);
    const times = (await collect(table.history().rows())).map((commit) => Date.parse(commit.committed_at));
    expect(times.every((time, at) => at === 0 || time > times[at - 1])).toBe(true);
  });

  test.each([0, 1])("a lost answer to version %i is not a second commit", async (version) => {
    const inner = memoryStorage();
    const putIfAbsent = async (file, bytes) => {
      const hasWon = await inner.putIfAbsent(file, bytes);
      if (file.endsWith(logName(version))) throw new Error("timed out");
      return hasWon;
    };
    const { table } = await newDelta(PLAIN, { storage: { ...inner, putIfAbsent } });
    await table.append(rows(0, 2));
    expect([table.version, await idsOf(table)]).toEqual([1, [0, 1]]);
  });

  test("a write that outlasts the expiry of its version is not lost", async () => {
    const delta = await newDelta(PLAIN);
    async function* slowly() {
      const other = await delta.open();
      for (const id of range(0, 3)) await other.append(rows(id, id + 1));
      const keeper = await (await delta.snapshot()).keeper(delta.context);
      const { history } = await keeper.expire({ olderThan: Infinity }, false);
      expect(history).toHaveLength(3);
      for (const file of history) await delta.storage.delete(file);
      yield* rows(3, 4);
    }
    await delta.table.append(slowly());
    expect(await sortedIds(delta.open())).toEqual(range(0, 4));
  });

  test("rows are not committed past a constraint that came meanwhile", async () => {
    const delta = await newDelta(PLAIN);
    async function* slowly() {
      await (await delta.open()).alter({ setProperty: "delta.constraints.big", to: "id > 5" });
      yield* rows(0, 1);
    }
    await expect(delta.table.append(slowly())).rejects.toMatchObject({ code: "conflict" });
  });

  test("marks and foreign domains stay exact through checkpoints", async () => {
    const delta = await newDelta(PLAIN, { checkpointInterval: 1, "feature.domainMetadata": "supported" });
    const domain = { domain: "com.example", configuration: "kept", removed: false };
    await delta.commit({ domainMetadata: domain });
    await mark(delta.table, { a: "9007199254740993", b: "1" });
    await mark(delta.table, { b: "2" });
    const writer = await (await delta.snapshot()).writer(delta.context);
    expect(["a", "b", "c"].map((name) => writer.mark(name))).toEqual(["9007199254740993", "2", undefined]);
    const checkpoint = await openTable(`${ROOT}/${logName(3, "checkpoint.parquet")}`, { storage: delta.storage });
    expect((await rowsOf(checkpoint)).flatMap((row) => row.domainMetadata ?? [])).toEqual([domain]);
    await expect(mark(delta.table, { a: "1.5" })).rejects.toThrow(/whole number/);
  });

  test("a second table is not made in the same place", async () => {
    const { storage } = await newDelta(PLAIN);
    await expect(newDelta(PLAIN, { storage })).rejects.toMatchObject({ code: "already-exists" });
  });
});

describe("the protocol", () => {
  test.each([
    [PLAIN, {}, [1, 2]],
    [PLAIN, { enableChangeDataFeed: true }, [1, 4]],
    ['"a b" int', {}, [2, 5]],
    [
      PLAIN,
      { enableRowTracking: true },
      [1, 7, undefined, ["appendOnly", "invariants", "rowTracking", "domainMetadata"]],
    ],
    ["at timestamp", {}, [3, 7, ["timestampNtz"], ["appendOnly", "invariants", "timestampNtz"]]],
  ])(
    "is the least that %s with %j needs",
    async (schema, properties, [minReaderVersion, minWriterVersion, readerFeatures, writerFeatures]) => {
      const { actions } = await newDelta(schema, properties);
      expect(await actions("protocol")).toEqual([
        { minReaderVersion, minWriterVersion, readerFeatures, writerFeatures },
      ]);
    },
  );

  test("a feature is refused by name only if it is unknown, or in use", async () => {
    const delta = await newDelta(PLAIN);
    const listing = (...writerFeatures) => ({ protocol: { minReaderVersion: 1, minWriterVersion: 7, writerFeatures } });
    await delta.commit(listing("icebergCompatV2", "generatedColumns", "identityColumns", "collations"));
    await delta.table.append(rows(0, 1));
    const [metaData] = await delta.actions("metaData", 0);
    await delta.commit({ metaData: { ...metaData, configuration: { "delta.enableIcebergCompatV2": "true" } } });
    await expect(delta.table.append(rows(1, 2))).rejects.toThrow(/icebergCompatV2/);
    await delta.commit(listing("future"));
    await expect(delta.table.append(rows(1, 2))).rejects.toThrow(/feature future/);
    await expect((await delta.snapshot()).keeper(delta.context)).rejects.toThrow(/feature future/);
  });
});

test.each([
  [{ appendOnly: true }, (table) => table.delete({ where: "id = 0" }), /appendOnly/],
  [{ appendOnly: true }, (table) => table.alter({ rollback: 0 }), /appendOnly/],
  [{ "constraints.c": "`id` > - 1" }, (table) => table.append([{ id: -1 }]), /id = -1 breaks the constraint c/],
  [{ "constraints.c": "id > - 1" }, (table) => table.append([{ note: "x" }]), /id = NULL breaks/],
  [{ "constraints.c": 'note = "old"' }, (table) => table.update({ where: "id = 0", set: { note: "x" } }), /breaks/],
  [{}, (table) => table.alter({ setProperty: "delta.constraints.c", to: "id > 0" }), /id = 0 breaks/],
  [{}, (table) => table.alter({ setProperty: "delta.constraints.c", to: "length(note) > 0" }), /must be a filter/],
  [
    { "constraints.c": "id < 9", "columnMapping.mode": "name" },
    (table) => table.alter({ dropColumn: "id" }),
    /refers to it/,
  ],
  [{}, (table) => table.alter({ renameColumn: "id", to: "key" }), /columnMapping.mode/],
  [{}, (table) => table.alter({ widenColumn: "id", to: "long" }), /enableTypeWidening/],
  [{}, (table) => table.alter({ addColumn: "more int default 1" }), /null in the rows already there/],
  [{}, (table) => table.alter({ addColumn: "more time" }), /cannot hold the type time/],
  [{}, (table) => table.alter({ setProperty: "delta.enableDeletionVectors", to: "yes" }), /true or false/],
  [{}, (table) => table.alter({ setProperty: "delta.columnMapping.mode", to: "id" }), /from none to name/],
  [{}, (table) => table.alter([{ rollback: 0 }, { addColumn: "more int" }]), /only alteration/],
  [{}, (table) => table.alter({ createTag: "t" }), /no branches or tags/],
  [{ partitionBy: "note" }, (table) => table.append([{ id: 1, note: "" }]), /empty value/],
])("a refused write leaves nothing (%#)", async (properties, write, message) => {
  const delta = await newDelta(PLAIN, properties);
  await delta.table.append(rows(0, 2));
  const before = await delta.storage.list(ROOT);
  await expect(write(delta.table)).rejects.toThrow(message);
  expect([(await delta.open()).version, await delta.storage.list(ROOT)]).toEqual([1, before]);
});

test("a dropped column's values never come back, even after a restore", async () => {
  const { table } = await newDelta(PLAIN);
  await table.append(rows(0, 1));
  await table.alter([
    { setProperty: "delta.columnMapping.mode", to: "name" },
    { renameColumn: "id", to: "key" },
  ]);
  await table.append([{ key: 1, more: "a" }], { evolve: true });
  await table.alter({ rollback: 2 });
  await table.alter([{ dropColumn: "note" }, { addColumn: "note string" }, { addColumn: "more string" }]);
  expect(await rowsOf(table)).toEqual([{ key: 0, note: null, more: null }]);
  expect((await collect(table.fields().rows())).map((field) => field.id)).toEqual([1, 4, 5]);
});

test("expiry names the old log first, and only files that no kept version uses", async () => {
  const delta = await newDelta(PLAIN, { enableDeletionVectors: true });
  const { table, storage, context } = delta;
  await table.append(rows(0, 3));
  await table.append(rows(3, 6));
  await table.delete({ where: "id = 0" });
  await table.delete({ where: "id = 1 OR id >= 3" });
  await table.append(rows(6, 7));
  const keeper = await (await delta.snapshot()).keeper(context);
  const NOTHING = { states: 0, history: [] };
  expect(await keeper.expire({}, false)).toMatchObject(NOTHING);
  const { states, history, unused } = await keeper.expire({ olderThan: Infinity, keepLast: 2 }, false);
  for (const file of history.slice(0, 2)) await storage.delete(file);
  expect(await keeper.expire({ olderThan: Infinity, keepLast: 3 }, false)).toMatchObject(NOTHING);
  for (const file of history) await storage.delete(file);
  const files = [...history, ...(await unused())];
  expect([states, files.map((file) => file.split(".").at(-1)).join()]).toEqual([4, "json,json,json,json,parquet,bin"]);
  for (const file of files) await storage.delete(file);
  expect([await sortedIds(delta.open({ version: 4 })), await sortedIds(delta.open())]).toEqual([[2], [2, 6]]);
  const inUse = (await collect(keeper.filesInUse()))
    .flat()
    .filter((file) => !keeper.isReserved(file.slice(ROOT.length + 1)));
  const stored = (await storage.list(ROOT)).filter(({ folder }) => !folder).map(({ name }) => `${ROOT}/${name}`);
  expect([...new Set(inUse)].sort()).toEqual(stored.sort());
});

test("changes take a partition value that was left out as null, and refuse another partitioning", async () => {
  const delta = await newDelta(PLAIN, { partitionBy: "note" });
  await delta.table.append([{ id: 1, note: null }]);
  const [add] = await delta.actions("add");
  await delta.commit({ remove: { ...add, partitionValues: {} } });
  const commits = async () => collect((await delta.snapshot()).commitsAfter(1, delta.context.store));
  expect((await commits())[0].removed.map((file) => file.partition())).toEqual([[["note", null]]]);
  await delta.commit({ metaData: { ...(await delta.actions("metaData", 0))[0], partitionColumns: ["id"] } });
  await expect(commits()).rejects.toThrow(/partitioning has changed/);
});

test("a restore does not take an identity column's high-water mark back", async () => {
  const fieldsAt = (mark) => [
    deltaField("id", "long", { "delta.identity.start": 1, "delta.identity.highWaterMark": mark }),
  ];
  const storage = memoryStorage();
  const { files } = new DeltaTable(fieldsAt(5)).commit(metaData([...fieldsAt(9), deltaField("note", "string")]));
  for (const [name, text] of files) await storage.putIfAbsent(`${ROOT}/${name}`, Buffer.from(text), {});
  await (await openTable(ROOT, { storage })).alter({ rollback: 0 });
  const file = `${ROOT}/${logName(2)}`;
  const lines = String(Buffer.from(await storage.read(file, 0, (await storage.stat(file, {})).size, {})));
  const restored = JSON.parse(lines.split("\n").find((line) => line.includes("metaData"))).metaData;
  expect(JSON.parse(restored.schemaString).fields).toEqual(fieldsAt(9));
});
