import { describe, expect, test } from "vitest";
import { execute } from "../../../src/api/index.ts";
import { answer } from "../../support/queries.js";
import { range } from "../../support/stores.js";
import { EVERY_KIND, idsOf, inMemory, numbered, onDisk, overtaken, rowsOf } from "../../support/tables.js";

const all = (t) => answer("SELECT * FROM t ORDER BY 1", { tables: { t } });
const commits = async (table) => (await rowsOf(table.history())).length;
const strays = async (table) => (await table.clean({ olderThan: "0s", dryRun: true })).files;

describe.each(EVERY_KIND)("%s", (_, options) => {
  test("each write of a transaction sees those before it, and all are one commit", async () => {
    const { table, open } = await inMemory(
      { ...options, schema: "id int not null, note string, part int", partitionBy: "part" },
      numbered(0, 4),
    );
    const before = await commits(table);
    const result = await table.transaction(async (tx) => {
      await tx.append(numbered(4, 8).map((row) => ({ ...row, part: row.id % 2 })));
      expect(await tx.delete({ where: "id IN (1, 5)" })).toMatchObject({ rowsDeleted: 2, committed: false });
      await tx.alter({ addColumn: "twice long" });
      await tx.update({ set: "twice = id * 2", where: "id >= 3 AND id <> 7" });
      await tx.upsert([{ id: 6, note: "up" }], { key: "id" });
      await execute("DELETE FROM t WHERE id = (SELECT min(id) FROM t)", { tables: { t: tx } });
      expect([await idsOf(tx), await idsOf(tx, { where: "part = 1" }), await idsOf(await open())]).toEqual([
        [2, 3, 4, 6, 7],
        [7],
        range(0, 4),
      ]);
    });
    expect(result).toMatchObject({ committed: true, rowsAdded: 4, rowsDeleted: 3, rowsUpdated: 4 });
    expect(await all(await open())).toBe("2,n2,null,null; 3,n3,null,6; 4,n4,0,8; 6,up,0,12; 7,n7,1,null");
    expect([await commits(table), await strays(table), (await table.check({ deep: true })).findings]).toEqual([
      before + 1,
      [],
      [],
    ]);
  });

  test("a transaction that throws, is a dry run or leaves a write behind stores nothing", async () => {
    const { table, files } = await onDisk(options, numbered(0, 3));
    const before = files();
    let kept;
    const write = async (tx) => {
      kept = tx;
      await tx.append(numbered(3, 5));
      await tx.delete({ where: "id IN (1, 3)" });
    };
    await expect(table.transaction((tx) => write(tx).then(() => Promise.reject(new Error("no"))))).rejects.toThrow(
      "no",
    );
    expect(await table.transaction(write, { dryRun: true })).toMatchObject({
      committed: false,
      rowsAdded: 2,
      rowsDeleted: 2,
    });
    await expect(table.transaction((tx) => void tx.append(numbered(3, 5)).catch(() => {}))).rejects.toThrow(
      "await each",
    );
    await expect(kept.append(numbered(5, 6))).rejects.toMatchObject({ code: "closed" });
    expect(files()).toEqual(before);
  });

  test("a transaction goes on top of commits that it has not read, and fails on those that it has", async () => {
    const { table, storage, open } = await inMemory(options, numbered(0, 3), numbered(10, 13));
    const racing = async (rival, where) =>
      (await open(overtaken(storage, rival))).transaction(async (tx) => {
        await tx.append([{ id: 100, note: String(await tx.scan({ where }).count()) }]);
        await tx.delete({ where: "id = 1" });
      });
    await expect(racing(() => table.append(numbered(3, 4)), "id < 5")).rejects.toMatchObject({
      code: "conflict",
      retryable: true,
    });
    await expect(racing(() => table.delete({ where: "id = 2" }), "id = 0")).rejects.toMatchObject({ code: "conflict" });
    const { undo } = await racing(() => table.delete({ where: "id = 11" }), "id < 5");
    expect(await all(await open())).toBe("0,n0; 3,n3; 10,n10; 12,n12; 100,3");
    await table.alter(undo);
    expect([await idsOf(table), await strays(table)]).toEqual([[0, 1, 3, 10, 12], []]);
  });

  test("a transaction whose state expires under it can be tried again", async () => {
    const { table, open } = await inMemory(options, numbered(0, 2));
    const late = table.transaction(async (tx) => {
      const other = await open();
      await other.overwrite(numbered(5, 6));
      await other.expire({ olderThan: new Date(Date.now() + 60_000) });
      await tx.delete({ where: "id = 1" });
    });
    await expect(late).rejects.toMatchObject({ code: "conflict", retryable: true });
  });

  test("an overwrite in a transaction replaces no row that the table's handle has not seen", async () => {
    const { table, open } = await inMemory(options, numbered(0, 2));
    await (await open()).append(numbered(2, 3));
    await expect(table.transaction((tx) => tx.overwrite(table.scan()))).rejects.toMatchObject({ code: "conflict" });
  });

  test("txn makes a write happen once, in a race and after maintenance", async () => {
    const { table, open } = await inMemory(options, numbered(0, 2));
    const txn = (version) => ({ txn: { appId: "nightly/é", version } });
    const copies = await Promise.all(range(0, 4).map(async () => (await open()).append(numbered(2, 3), txn(7))));
    expect(copies.map((one) => one.alreadyApplied === true).sort()).toEqual([false, true, true, true]);
    await table.append(numbered(3, 4));
    await table.compact();
    await table.expire({ olderThan: "0s" });
    const later = await open();
    expect([await later.txnVersion("nightly/é"), await later.txnVersion("other")]).toEqual([7n, undefined]);
    expect(await later.delete({ where: "TRUE", ...txn(6) })).toMatchObject({ committed: false, alreadyApplied: true });
    expect(await later.transaction(() => expect.unreachable(), txn(7n))).toMatchObject({ alreadyApplied: true });
    // It changes no row now, and must not when it is repeated.
    await later.delete({ where: "id = 9", ...txn(2n ** 62n) });
    await later.append(numbered(9, 10));
    await later.delete({ where: "id = 9", ...txn(2n ** 62n) });
    expect([await idsOf(later), await strays(later)]).toEqual([[0, 1, 2, 3, 9], []]);
  });

  test("undoing a write takes its version back, for good", async () => {
    const { table } = await inMemory(options);
    for (const [version, before] of [
      [1, undefined],
      [2, 1n],
    ]) {
      const txn = { appId: "job", version };
      await table.alter((await table.append(numbered(version, version + 1), { txn })).undo);
      await table.append(numbered(10, 11));
      await table.expire({ olderThan: "0s" });
      expect(await table.txnVersion("job")).toBe(before);
      expect(await table.append(numbered(version, version + 1), { txn })).toMatchObject({ committed: true });
    }
  });
});

test("in Delta, a transaction may clear rows and then forbid them, but not write ones that it then forbids", async () => {
  const { table } = await inMemory({ tableFormat: "delta" }, numbered(0, 4));
  const forbidding = (write) =>
    table.transaction((tx) => write(tx).then(() => tx.alter({ setProperty: "delta.constraints.small", to: "id < 3" })));
  await expect(forbidding((tx) => tx.overwrite(numbered(2, 4)))).rejects.toThrow("breaks the constraint small");
  await forbidding((tx) => tx.update({ set: "id = 1", where: "id = 3" }));
  expect(await idsOf(table)).toEqual([0, 1, 1, 2]);
});

test("a transaction's change data is what it did in all, and its rows keep their ids", async () => {
  const properties = { "delta.enableChangeDataFeed": true, "delta.enableRowTracking": true };
  const { table } = await inMemory({ tableFormat: "delta", properties }, numbered(0, 4));
  const changesOf = async (work) => {
    const { version } = await table.transaction(work);
    return answer("SELECT id, note, _change_type FROM c ORDER BY 1, 2", {
      tables: { c: table.changes({ from: version - 1 }) },
    });
  };
  const update = (tx, note) => tx.update({ set: { note }, where: "id = 1" });
  expect(
    await changesOf((tx) =>
      update(tx, "x")
        .then(() => tx.delete({ where: "id = 2" }))
        .then(() => tx.append(numbered(7, 8))),
    ),
  ).toBe("1,n1,update_preimage; 1,x,update_postimage; 2,n2,delete; 7,n7,insert");
  expect(await changesOf((tx) => update(tx, "y").then(() => update(tx, "z")))).toBe("1,x,delete; 1,z,insert");
  expect(await answer("SELECT id FROM t WHERE id = _row_id ORDER BY 1", { tables: { t: table } })).toBe("0; 1; 3");
});

test("a tag in a transaction has the rows so far, and a required column needs a value in them", async () => {
  const { table, storage, open } = await inMemory({});
  const first = (tx) => tx.append(numbered(0, 1));
  await expect(
    table.transaction((tx) => first(tx).then(() => tx.alter({ addColumn: "x int not null" }))),
  ).rejects.toThrow("would have no value");
  await expect(
    table.transaction((tx) =>
      first(tx)
        .then(() => tx.alter({ createTag: "a" }))
        .then(() => first(tx)),
    ),
  ).rejects.toThrow("make that last");
  await first(table);
  await table.transaction((tx) => first(tx).then(() => tx.alter({ createTag: "a" })));
  expect(await idsOf(await open(storage, { ref: "a" }))).toEqual([0, 0]);
});

describe("a fast-forward", () => {
  const txn = { appId: "job", version: 1 };
  async function audited() {
    const { table, storage, open } = await inMemory({}, numbered(0, 1));
    await table.alter({ createBranch: "audit" });
    await (await open(storage, { ref: "audit" })).append(numbered(1, 2), { txn });
    await table.refresh();
    return { table, storage, open };
  }

  test("publishes a branch with its versions, and can be undone", async () => {
    const { table } = await audited();
    expect(await table.txnVersion("job")).toBe(undefined);
    await table.alter((await table.alter({ fastForward: "audit" })).undo);
    expect([await idsOf(table), await table.txnVersion("job")]).toEqual([[0], undefined]);
    await table.alter([{ fastForward: "audit" }, { dropRef: "audit" }]);
    await table.append(numbered(2, 3));
    await table.expire({ olderThan: "0s" });
    expect([await idsOf(table), await table.txnVersion("job")]).toEqual([[0, 1, 2], 1n]);
  });

  test("is refused if main moves on, even while it is being committed", async () => {
    const { table, storage, open } = await audited();
    const late = await open(overtaken(storage, () => table.append(numbered(5, 6))));
    await expect(late.alter({ fastForward: "audit" })).rejects.toThrow("main has moved on");
    await table.alter([{ dropRef: "audit" }, { createBranch: "audit" }]);
    expect(await (await open(storage, { ref: "audit" })).append(numbered(1, 2), { txn })).toMatchObject({
      committed: true,
    });
    expect(await idsOf(await open())).toEqual([0, 5]);
  });
});
