import { rmSync, truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { openTable } from "../../../src/api/index.ts";
import { OpenTable } from "../../../src/api/table.ts";
import { countChanges } from "../../../src/table/changes/count-changes.ts";
import { EVERY_KIND, inMemory, KINDS, numbered, onDisk, rowsOf } from "../../support/tables.js";
import { viewerOf } from "../../support/viewer.js";

const WITH_FEED = { tableFormat: "delta", properties: { "delta.enableChangeDataFeed": true } };
const soon = () => new Date(Date.now() + 5000);

test.each([...EVERY_KIND, ["Delta, with change data", WITH_FEED]])(
  "%s: a commit's counts and rows are those that it added and removed",
  async (_, options) => {
    const { table } = await inMemory(options);
    const steps = [
      [() => table.append(numbered(0, 100)), 100, 0],
      [() => table.append(numbered(100, 110)), 10, 0],
      [() => table.delete({ where: "id < 10" }), 0, 10],
      [() => table.delete({ where: "id < 15" }), 0, 5],
      [() => table.update({ where: "id IN (20, 21)", set: { note: "new" } }), 2, 2],
      [() => table.upsert([{ id: 30, note: "new" }, ...numbered(200, 203)], { key: "id" }), 4, 1],
      [() => table.delete({ where: "id BETWEEN 100 AND 109" }), 0, 10],
      [() => table.compact({ sortBy: "id" }), 0, 0],
      [() => table.overwrite(numbered(500, 502)), 2, 88],
    ];
    const states = [];
    for (const [write] of steps) states.push(String((await write()).state));
    const { ask, load } = await viewerOf(table);
    for (const [at, [, added, removed]] of steps.entries()) {
      const { present, pin } = await load(states[at]);
      expect(await ask("counts", { pin: present.pin, state: states[at] })).toEqual({ added, removed, isNet: false });
      const { first, columns } = await ask("changes", { pin });
      expect(columns.map(({ name }) => name)).toEqual(["_change_type", "id", "note"]);
      const coming = first.filter(([type]) => /insert|postimage/.test(type));
      expect([coming.length, first.length - coming.length]).toEqual([added, removed]);
    }
  },
);

test.each(EVERY_KIND)("%s: a commit too large to compare is counted by its files", async (name, options) => {
  const { table } = await inMemory(options, numbered(0, 100));
  await table.delete({ where: "id < 10" });
  const before = table.state;
  await table.delete({ where: "id < 15" });
  const { added, removed, isNet } = await countChanges(OpenTable.sourceOf(table), before, 0, AbortSignal.any([]));
  expect([added - removed, isNet]).toEqual([-5, /copy-on-write|without/.test(name)]);
});

test.each(EVERY_KIND)("%s: a reload shows new commits, and an expired state says so", async (_, options) => {
  const { table, open } = await inMemory(options, numbered(0, 5), numbered(5, 9));
  const opened = await open();
  const { ask, load } = await viewerOf(opened);
  const old = await load();
  const { sheet } = await ask("rows", { pin: old.pin });

  await table.append(numbered(9, 12));
  expect((await ask("rows", { pin: (await load()).pin })).first).toHaveLength(12);
  expect((await ask("rows", { pin: old.pin })).first).toHaveLength(9);
  expect(String(opened.state)).toBe(old.present.state);

  await table.compact();
  await table.append(numbered(12, 13));
  await table.expire({ olderThan: soon(), keepLast: 1 });
  const expired = { code: "expired", message: expect.stringContaining(`${old.present.state} has expired`) };
  await expect(load(old.present.state)).rejects.toMatchObject(expired);
  for (const [name, question] of [
    ["check", { pin: old.pin }],
    ["query", { pin: old.pin, sql: "SELECT max(note) FROM written" }],
    ["cell", { sheet, row: 7, column: 1 }],
  ])
    await expect(ask(name, question), name).rejects.toMatchObject(expired);

  const { pin, present } = await load();
  expect(await ask("check", { pin })).toMatchObject({ findings: [], files: 2 });
  expect(await ask("counts", { pin, state: present.state })).toEqual({ added: 1, removed: 0, isNet: false });
});

test.each(["Iceberg v2", "Delta, without"])("%s: changes whose earlier state has expired say so", async (kind) => {
  const { table } = await inMemory(KINDS[kind], numbered(0, 5));
  await table.delete({ where: "TRUE" });
  await table.append(numbered(5, 9));
  await table.overwrite(numbered(9, 10));
  await table.expire({ olderThan: soon(), keepLast: 1 });
  const { ask, load } = await viewerOf(table);
  const { pin, present } = await load();
  const reason = expect.stringMatching("state before this commit has expired");
  await expect(ask("changes", { pin })).rejects.toMatchObject({ message: reason });
  if (kind === "Iceberg v2") expect(await ask("counts", { pin, state: present.state })).toEqual({ unknown: reason });
});

test("a Delta version that was vacuumed has expired, but a broken file or a lost live one is damage", async () => {
  const { table } = await onDisk({ tableFormat: "delta" }, numbered(0, 5), numbered(5, 9));
  const fileOf = async (where) => (await rowsOf(table.files({ where })))[0].file;
  const [first, second] = [await fileOf("id < 5"), await fileOf("id >= 5")];
  await table.delete({ where: "id < 5" });
  const { ask, load } = await viewerOf(table);
  const { pin } = await load("2");
  truncateSync(first, 20);
  expect((await ask("check", { pin })).findings.map(({ kind }) => kind)).toContain("damaged-file");
  rmSync(first);
  for (const name of ["check", "rows"]) await expect(ask(name, { pin })).rejects.toMatchObject({ code: "expired" });
  rmSync(second);
  expect((await ask("check", { pin })).findings.map(({ kind }) => kind)).toEqual(["missing-file", "missing-file"]);
  await expect(load("9")).rejects.toMatchObject({ code: "not-found" });
});

test("a table that was opened at a state starts there, and one opened on a branch follows it", async () => {
  const { table, folder } = await onDisk({}, numbered(0, 5));
  const first = table.state;
  await table.alter({ createBranch: "audit" });
  await table.append(numbered(5, 7));
  const pinned = await viewerOf(await openTable(folder, { snapshot: first }));
  expect(await pinned.ask("lake")).toEqual({ isCatalog: false, start: String(first) });
  expect((await pinned.load()).present.state).toBe(String(table.state));

  const branch = await openTable(folder, { ref: "audit" });
  const { ask, load } = await viewerOf(await openTable(folder, { ref: "audit" }));
  await branch.append(numbered(7, 8));
  expect((await ask("rows", { pin: (await load()).pin })).first).toHaveLength(6);
});
