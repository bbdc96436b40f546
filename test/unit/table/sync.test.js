import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createTable, memoryStorage, openTable } from "../../../src/api/index.ts";
import { EVERY_KIND, idsOf, inMemory, intercepted, numbered, overtaken, PLACE, rowsOf } from "../../support/tables.js";

const otherOf = ({ format }) => (format === "delta" ? "iceberg" : "delta");
const sorted = async (table, where) =>
  (await rowsOf(table.scan({ where }))).sort((a, b) => Number(a.id) - Number(b.id));
const MAPPED = { "delta.columnMapping.mode": "name", "delta.enableTypeWidening": true };

async function mirrored(options, ...groups) {
  const made = await inMemory(options, ...groups);
  const to = otherOf(made.table);
  const mirror = () => made.open(made.storage, { tableFormat: to });
  const same = async (where) => expect(await sorted(await mirror(), where)).toEqual(await sorted(made.table, where));
  return { ...made, to, mirror, same, sync: (more) => made.table.sync({ to, onWarning() {}, ...more }) };
}

describe.each(EVERY_KIND)("%s", (name, kind) => {
  test("the mirror has the source's rows after random histories, maintenance included", async () => {
    const draws = fc.sample(fc.noBias(fc.nat()), {
      numRuns: 5000,
      seed: Number(process.env.LAKEKIT_SEED ?? 1) * 100 + name.length,
    });
    const pick = (count) => draws.pop() % Math.max(1, count);
    const isDelta = kind.tableFormat === "delta";
    const { table, sync, same, mirror } = await mirrored({
      ...kind,
      schema: "id int not null, note string, part string, at timestamptz, tags list<struct<n: int>>",
      partitionBy: "part",
      properties: { ...kind.properties, ...(isDelta && MAPPED) },
    });
    let [next, note, states] = [0, "note", []];
    const row = (id) => ({
      id,
      [note]: `n${id}`.repeat(1 + pick(40)),
      part: ["a", "b/c", null][pick(3)],
      at: `2026-01-0${1 + pick(9)}T00:00:00.000${pick(999)}Z`,
      tags: [{ n: id }],
    });
    const steps = [
      () => table.append(Array.from({ length: 6 }, () => row(next++))),
      () => table.append(Array.from({ length: 6 }, () => row(next++))),
      () => table.delete({ where: `id % 5 = ${pick(5)}` }),
      () => table.upsert([row(pick(next + 1) - 1), row(next++ + 1000)], { key: "id" }),
      () => table.compact(),
      async () => {
        await table.alter({ renameColumn: note, to: `note${next}` });
        note = `note${next++}`;
      },
      () => table.alter({ addColumn: `more${next++} int` }),
      () => isDelta || table.alter({ partitionBy: ["", "day(at)", "part, bucket(2, id)"][pick(3)] }),
      () => isDelta || states.length === 0 || table.alter({ rollback: states[pick(states.length)] }),
      async () => {
        await table.expire({ olderThan: "0s" });
        await table.clean({ olderThan: "0s", force: true });
        states = [];
        // It may be behind, but all of it can still be read.
        await rowsOf((await mirror()).scan());
      },
    ];
    await sync();
    for (let turn = 0; turn < 40; turn++) {
      await steps[pick(steps.length)]();
      if (turn === 20) await table.alter({ widenColumn: "id", to: "long" });
      if (table.state !== undefined) states.push(table.state);
      if (pick(3) === 0) continue;
      await sync();
      await same();
      await same(`id > ${pick(next)} AND part = 'a' OR at > '2026-01-08T00:00:00.0005Z' OR ${note} >= 'n5'`);
    }
    await sync();
    expect((await table.check({ deep: true })).findings).toEqual([]);
    expect(await sync()).toMatchObject({ committed: false, sourceState: table.state });
  });

  test("after appends, only the new commits are read, and never a data file", async () => {
    const { table, storage, open, to, sync } = await mirrored(kind, ...[0, 2, 4].map((id) => numbered(id, id + 2)));
    await table.delete({ where: "id = 1" });
    await sync();
    const manifests = (await storage.list(`${PLACE}/metadata`, {}))
      .map(({ name }) => name)
      .filter((name) => name.endsWith("m0.avro"));
    await table.append(numbered(6, 8));
    const read = [];
    const watched = {
      ...intercepted(storage, (_, __, proceed) => proceed()),
      read: (file, ...rest) => read.push(file) && storage.read(file, ...rest),
    };
    expect(await (await open(watched)).sync({ to })).toMatchObject({ filesAdded: 1, filesRemoved: 0, filesChanged: 0 });
    expect(read.filter((file) => file.endsWith(".parquet") || manifests.some((name) => file.endsWith(name)))).toEqual(
      [],
    );
  });

  test("syncs that race end at the newest state, with each file once", async () => {
    const { table, storage, open, to, same, sync } = await mirrored(kind, numbered(0, 2));
    for (const id of [2, 4]) {
      const slow = await open(overtaken(storage, async () => [await table.append(numbered(id, id + 2)), await sync()]));
      expect(await slow.sync({ to })).toMatchObject({ committed: false });
      await same();
      await table.append(numbered(id + 10, id + 11));
    }
  });

  test("a mirror takes no writes, and the folder opens as its source", async () => {
    const { table, open, mirror, sync } = await mirrored(kind, numbered(0, 2));
    await sync();
    expect((await open()).format).toBe(table.format);
    const other = await mirror();
    for (const write of [
      () => other.append(numbered(2, 3)),
      () => other.compact(),
      () => other.expire(),
      () => other.clean(),
      () => other.sync({ to: table.format }),
    ])
      await expect(write()).rejects.toThrow("is a mirror");
    await expect(table.alter({ setProperty: "lakekit.mirror.of", to: "x" })).rejects.toThrow("kept by sync");
  });

  test("with the property, every commit brings the mirror along", async () => {
    const { table, to, same } = await mirrored(kind, numbered(0, 2));
    await table.alter({ setProperty: "lakekit.sync.to", to });
    await table.transaction(async (tx) => [await tx.append(numbered(2, 4)), await tx.delete({ where: "id = 0" })]);
    await same();
    await table.alter({ unsetProperty: "lakekit.sync.to" });
    await table.append(numbered(4, 5));
    expect((await table.check()).findings).toMatchObject([{ kind: "mirror-behind", severity: "warning" }]);
  });

  test("a promotion that fails at any write can be run again, and loses no row and no job's version", async () => {
    for (let failsAt = 1, isWhole = false; !isWhole; failsAt++) {
      const { table, storage, open, to } = await mirrored(kind, numbered(0, 4));
      await table.delete({ where: "id = 1", txn: { appId: "job", version: 7 } });
      let writes = 0;
      const failing = intercepted(storage, (name, _, proceed) => {
        if (name !== "delete" && ++writes >= failsAt) throw Object.assign(new Error("no space"), { code: "ENOSPC" });
        return proceed();
      });
      await (await open(failing)).sync({ to, promote: true, onWarning() {} }).catch(() => {});
      isWhole = writes < failsAt;
      const quiet = { onWarning() {} };
      expect(await idsOf(await open(storage, quiet))).toEqual([0, 2, 3]);
      await (await open(storage, quiet)).sync({ to, promote: true });
      const promoted = await open(storage, quiet);
      expect([promoted.format, await promoted.txnVersion("job")]).toEqual([to, 7n]);
      await expect(table.append(numbered(9, 10))).rejects.toThrow("handed over");
      if (!isWhole) continue;
      await promoted.upsert(numbered(3, 6), { key: "id" });
      await promoted.compact();
      await promoted.expire({ olderThan: "0s" });
      await promoted.clean({ olderThan: "0s", force: true });
      expect(await idsOf(await open(storage, { tableFormat: table.format }))).toEqual([0, 2, 3]);
      await expect(promoted.sync({ to: table.format })).rejects.toThrow("former source");
      await promoted.sync({ to: table.format, rebuild: true });
      expect(await idsOf(await open(storage, { tableFormat: table.format }))).toEqual([0, 2, 3, 4, 5]);
    }
  });

  test("expiry frees a file once neither side has it, and a dry run names the same files", async () => {
    const { table, storage, sync, same } = await mirrored(kind, numbered(0, 2), numbered(2, 4));
    const old = (await rowsOf(table.files())).map(({ file }) => file);
    const left = async () => (await Promise.all(old.map((file) => storage.stat(file, {})))).filter(Boolean).length;
    await sync();
    await table.compact();
    await table.expire({ olderThan: "0s" });
    await table.clean({ olderThan: "0s", force: true });
    expect(await left()).toBe(2);
    await sync();
    await table.append(numbered(4, 5));
    await sync();
    const dataIn = ({ files }) => files.filter((file) => old.includes(file)).sort();
    const planned = dataIn(await table.expire({ olderThan: "0s", dryRun: true }));
    expect(dataIn(await table.expire({ olderThan: "0s" }))).toEqual(planned);
    expect(await left()).toBe(0);
    await same();
    await sync({ drop: true });
    expect((await table.check()).findings).toEqual([]);
    await expect(openTable(PLACE, { storage, tableFormat: otherOf(table) })).rejects.toThrow();
  });
});

test("a commit that another engine has made to a mirror is noticed, until the mirror is rebuilt", async () => {
  const { table, storage, sync, same } = await mirrored({}, numbered(0, 2));
  await sync();
  await storage.putIfAbsent(
    `${PLACE}/_delta_log/${"1".padStart(20, "0")}.json`,
    Buffer.from('{"commitInfo":{}}\n'),
    {},
  );
  await expect(sync()).rejects.toThrow("another engine has committed");
  expect((await table.check()).findings).toMatchObject([{ kind: "mirror-differs", severity: "error" }]);
  await sync({ rebuild: true });
  await same();
});

test("an empty string, which a Delta partition cannot hold, leaves the mirror unpartitioned", async () => {
  const { table, sync, same, mirror } = await mirrored({ partitionBy: "note" }, numbered(0, 2));
  await sync();
  expect((await (await mirror()).info()).partitionBy).toEqual(["note"]);
  await table.append([{ id: 2, note: "" }]);
  await sync();
  await same();
  await same("note = ''");
});

test("a promoted Delta table cannot be restored to being a mirror", async () => {
  const { open, sync } = await mirrored({}, numbered(0, 2));
  await sync({ promote: true });
  await expect((await open()).alter({ rollback: 0 })).rejects.toThrow("still a mirror");
});

test("a name that is dropped and used again is another column", async () => {
  const { table, sync, same } = await mirrored({}, numbered(0, 2));
  await sync();
  await table.alter([{ dropColumn: "note" }, { addColumn: "note string" }]);
  await table.append(numbered(2, 3));
  await sync();
  await same("note IS NULL");
});

test.each([
  [{ schema: "id uuid" }, "column id is of type uuid"],
  [{ schema: "s struct<t: time>" }, "column s.t is of type time"],
  [{ schema: "id int", formatVersion: 3, alteration: { addColumn: "n int default 4" } }, "column n has a default"],
  [
    { schema: "id int", tableFormat: "delta", properties: MAPPED, alteration: { widenColumn: "id", to: "double" } },
    "widened from integer to double",
  ],
])("what the other format cannot express is refused by name: %j", async ({ alteration = [], ...options }, reason) => {
  const storage = memoryStorage();
  const table = await createTable(PLACE, { ...options, storage });
  await table.alter(alteration);
  await expect(table.sync({ to: otherOf(table) })).rejects.toThrow(reason);
  expect((await storage.list(PLACE, {})).length).toBe(1);
});
