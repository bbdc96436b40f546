// What other engines count on in a Delta table that lakekit has changed.
import { describe, expect, test } from "vitest";
import { newDelta } from "../../support/delta-writes.js";
import { idsOf, rowsOf } from "../../support/tables.js";

const SYMLINKS = "delta.compatibility.symlinkFormatManifest.enabled";

async function withProperties({ actions, commit }, configuration, ...more) {
  const [metaData] = await actions("metaData", 0);
  await commit({ metaData: { ...metaData, configuration } }, ...more);
}

describe.each([
  ["timestamptz", "2024-03-01T10:00:00Z", "2024-03-01 10:00:00"],
  ["timestamp", "2024-03-01T10:00:00", "2024-03-01 10:00:00.0"],
  ["int", 3, "03"],
])("a partition value of type %s", (type, value, spelled) => {
  /** Rows 0 to 3 lie in two files with the other spelling, and 4 to 7 in two with lakekit's. */
  async function made(properties) {
    const delta = await newDelta(`id int, note string, at ${type}`, { partitionBy: "at", ...properties });
    for (const first of [0, 2, 4, 6]) await delta.table.append([first, first + 1].map((id) => ({ id, at: value })));
    const adds = [...(await delta.actions("add", 1)), ...(await delta.actions("add", 2))];
    await delta.commit(...adds.map((add) => ({ add: { ...add, partitionValues: { at: spelled } } })));
    return { ...delta, own: adds[0].partitionValues.at };
  }
  const spellings = (actions) => actions.map(({ partitionValues }) => partitionValues.at).sort();

  test("keeps each spelling in a compaction, which then has nothing more to do", async () => {
    const { table, actions, own } = await made();
    await table.compact({ sortBy: "id DESC" });
    const adds = await actions("add");
    const least = Object.fromEntries(adds.map((add) => [add.partitionValues.at, JSON.parse(add.stats).minValues.id]));
    expect(least).toEqual({ [spelled]: 0, [own]: 4 });
    expect(await table.compact()).toMatchObject({ committed: false });
    expect(await idsOf(table)).toEqual([0, 1, 2, 3, 4, 5, 6, 7]);
  });

  test.each([{}, { enableChangeDataFeed: true }])(
    "keeps it in rewritten files and change data: %j",
    async (properties) => {
      for (const write of [
        (table) => table.delete({ where: "id IN (1, 5)" }),
        (table) => table.update({ set: { note: "x" }, where: "id IN (1, 5)" }),
        (table) =>
          table.upsert(
            [1, 5].map((id) => ({ id, note: "x" })),
            { key: "id" },
          ),
      ]) {
        const { table, actions, own } = await made(properties);
        await write(table);
        const both = [spelled, own].sort();
        expect([...new Set(spellings(await actions("add")))]).toEqual(both);
        expect(spellings(await actions("cdc"))).toEqual(properties.enableChangeDataFeed ? both : []);
      }
    },
  );

  test("loses it when an update sets another value", async () => {
    const { table, actions } = await made();
    await table.update({ set: { at: null }, where: "id = 0" });
    expect(spellings(await actions("add"))).toEqual([spelled, null].sort());
  });
});

test.each([
  ["float", "v <= 0.1", 0.1, "invalid-input"],
  ["float", "v > 0.1", 0.1, "ok"],
  ["float", "v >= - 0.1", -0.1, "invalid-input"],
  ["float", "v >= 0.7", 0.7, "invalid-input"],
  ["float", "v IN (0.1, 0.5)", 0.1, "invalid-input"],
  ["float", "v IN (0.1, 0.5)", 0.5, "ok"],
  ["float", "v != 0.1", 0.1, "ok"],
  ["float", "v < 16777217", 1, "unsupported"],
  ["double", "v <= 0.1", 0.1, "ok"],
  ["long", "v < 1e3", 999, "ok"],
  ["long", "v < 1e18", 1, "unsupported"],
  ["date", "v >= '2024-01-01 10:00:00'", "2024-01-01", "ok"],
  ["timestamp", "v > '2024-01-01 10:00:00+02:00'", "2025-01-01T00:00:00", "unsupported"],
])("a %s under CHECK (%s) takes %s as Spark would: %s", async (type, sql, v, ending) => {
  const delta = await newDelta(`id int, v ${type}`);
  const [protocol] = await delta.actions("protocol", 0);
  const writerFeatures = protocol.writerFeatures?.concat("checkConstraints");
  const upgrade = {
    protocol: { ...protocol, minWriterVersion: Math.max(3, protocol.minWriterVersion), writerFeatures },
  };
  await withProperties(delta, { "delta.constraints.rule": sql }, upgrade);
  const { code = "ok" } = await delta.table.append([{ id: 1, v }]).catch((error) => error);
  expect(code).toBe(ending);
});

test("a restore to before a feature was dropped lists that feature again", async () => {
  const delta = await newDelta("id int", { enableDeletionVectors: true });
  const { table, actions } = delta;
  await table.append([{ id: 1 }, { id: 2 }]);
  const { version } = await table.delete({ where: "id = 2" });
  await table.compact();
  await withProperties(delta, {}, { protocol: { minReaderVersion: 1, minWriterVersion: 3 } });
  await table.alter({ rollback: version });
  const [protocol] = await actions("protocol");
  expect(protocol).toMatchObject({ minReaderVersion: 3, minWriterVersion: 7, readerFeatures: ["deletionVectors"] });
  expect(protocol.writerFeatures).toEqual(expect.arrayContaining(["deletionVectors", "checkConstraints"]));
  expect(await rowsOf((await delta.open()).scan())).toEqual([{ id: 1 }]);
});

test("no file changes while other engines read the table through symlink manifests", async () => {
  const delta = await newDelta("id int");
  const { table } = delta;
  for (const id of [1, 2]) await table.append([{ id }]);
  await expect(table.alter({ setProperty: SYMLINKS, to: "true" })).rejects.toThrow("symlink manifests");
  await withProperties(delta, { [SYMLINKS]: "true" });
  const { version } = table;
  for (const write of [
    () => table.append([{ id: 3 }]),
    () => table.delete({ where: "id = 1" }),
    () => table.compact(),
    () => table.alter({ rollback: 1 }),
  ])
    await expect(write()).rejects.toMatchObject({ code: "unsupported", message: expect.stringContaining(SYMLINKS) });
  await table.alter({ unsetProperty: SYMLINKS });
  await table.append([{ id: 3 }]);
  await expect(table.alter({ rollback: version })).rejects.toThrow(SYMLINKS);
  expect(await idsOf(table)).toEqual([1, 2, 3]);
});
