import { describe, expect, test } from "vitest";
import { idsOf, inMemory, KINDS, numbered, overtaken, stateOf } from "../../support/tables.js";

const REFUSED = { code: "conflict", retryable: false };

describe.each(["Iceberg v2", "Delta, with vectors"])("%s", (kind) => {
  describe.each([
    ["a first append", [], (table) => table.append(numbered(0, 2))],
    ["an append", [numbered(0, 2)], (table) => table.append(numbered(2, 3))],
    ["a delete", [numbered(0, 2)], (table) => table.delete({ where: "id = 1" })],
    ["a compaction", [numbered(0, 1), numbered(1, 2)], (table) => table.compact()],
    ["a new property", [numbered(0, 2)], (table) => table.alter({ setProperty: "owner", to: "sales" })],
  ])("the undo of %s", (_, groups, write) => {
    test("brings the rows back, and can itself be undone", async () => {
      const { table, open } = await inMemory(KINDS[kind], ...groups);
      const before = await idsOf(table);
      const { undo } = await write(table);
      const after = await idsOf(table);
      const undone = await table.alter(undo);
      expect(await idsOf(await open())).toEqual(before);
      await table.alter(undone.undo);
      expect(await idsOf(await open())).toEqual(after);
    });

    test("is refused after another commit, even one that comes at the last moment", async () => {
      const { table, storage, open } = await inMemory(KINDS[kind], ...groups);
      const { undo } = await write(table);
      const rows = [...(await idsOf(table)), 9];
      const racing = await open(overtaken(storage, () => table.append([{ id: 9 }])));
      await expect(racing.alter(undo)).rejects.toMatchObject(REFUSED);
      await expect(table.alter(undo)).rejects.toMatchObject(REFUSED);
      expect(await idsOf(await open())).toEqual(rows);
    });
  });

  test("the undo of an alteration does not drop another alteration", async () => {
    const { table, open } = await inMemory(KINDS[kind], numbered(0, 1));
    const { undo } = await table.alter({ setProperty: "owner", to: "sales" });
    await (await open()).alter({ setProperty: "owner", to: "finance" });
    await expect(table.alter(undo)).rejects.toMatchObject(REFUSED);
  });

  test("the undo of a write that changed nothing, or of a dry run, does nothing", async () => {
    const { table } = await inMemory(KINDS[kind], numbered(0, 2));
    const results = [await table.delete({ where: "id = 9" }), await table.delete({ where: "id = 1", dryRun: true })];
    await table.append([{ id: 2 }]);
    for (const { undo } of results) expect(await table.alter(undo)).toMatchObject({ committed: false });
    expect(await idsOf(table)).toEqual([0, 1, 2]);
  });

  test("ifState lets a write land only on the state that it names", async () => {
    const { table } = await inMemory(KINDS[kind], numbered(0, 1));
    const ifState = stateOf(table);
    await table.append([{ id: 1 }], { ifState });
    await expect(table.append([{ id: 2 }], { ifState })).rejects.toMatchObject(REFUSED);
    await table.append([{ id: 3 }], { ifState: String(stateOf(table)) });
    expect(await idsOf(table)).toEqual([0, 1, 3]);
  });
});

test("the undo of a new branch does not drop what was written to it", async () => {
  const { table, storage, open } = await inMemory({}, numbered(0, 1));
  const { undo } = await table.alter({ createBranch: "audit" });
  await (await open(storage, { ref: "audit" })).append([{ id: 1 }]);
  await expect(table.alter(undo)).rejects.toMatchObject(REFUSED);
});
