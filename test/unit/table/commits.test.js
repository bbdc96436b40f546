import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { createTable, openTable } from "../../../src/api/index.ts";
import { range } from "../../support/stores.js";
import {
  EVERY_KIND,
  idsOf,
  inMemory,
  intercepted,
  KINDS,
  numbered,
  onDisk,
  overtaken,
  rowsOf,
} from "../../support/tables.js";

const NOW = { olderThan: "0s" };
const contents = async (table) => (await rowsOf(table.scan())).map(({ id, note }) => `${id}${note}`).sort();
const threeFiles = async (options) => {
  const made = await inMemory(options, numbered(0, 4), numbered(4, 8), numbered(8, 12));
  await made.table.delete({ where: "id = 5" });
  return made;
};

describe.each(EVERY_KIND)("%s", (_, options) => {
  test.each([
    ["delete", (table) => table.delete({ where: "id = 2" }), [2]],
    ["update", (table) => table.update({ set: "note = 'x'", where: "id < 3" }), []],
    ["upsert", (table) => table.upsert([{ id: 0, note: "x" }], { key: "id" }), []],
    ["compact", (table) => table.compact(), []],
  ])("%s does not undo a delete that came first", async (_, write, gone) => {
    const { table, storage, open } = await threeFiles(options);
    await write(await open(overtaken(storage, () => table.delete({ where: "id = 1" }))));
    expect(await idsOf(await open())).toEqual(range(0, 12).filter((id) => ![1, 5, ...gone].includes(id)));
  });

  test("a delete finds its rows again after a compaction came first", async () => {
    const { table, storage, open } = await threeFiles(options);
    await (await open(overtaken(storage, () => table.compact()))).delete({ where: "id IN (1, 9)" });
    expect(await idsOf(await open())).toEqual([0, 2, 3, 4, 6, 7, 8, 10, 11]);
  });

  test("racing upserts of one key leave one row", async () => {
    const { table, storage, open } = await threeFiles(options);
    const slow = await open(overtaken(storage, () => table.upsert([{ id: 50, note: "first" }], { key: "id" })));
    await slow.upsert([{ id: 50, note: "second" }], { key: "id" });
    expect(await rowsOf(slow.scan({ where: "id = 50" }))).toEqual([{ id: 50, note: "second" }]);
  });

  test("an overwrite is refused if its rows have changed, but not if others have", async () => {
    const { table, storage, open } = await threeFiles(options);
    const racing = (id) => open(overtaken(storage, () => table.append([{ id }])));
    await expect((await racing(3)).overwrite([{ id: 0 }], { where: "id < 4" })).rejects.toMatchObject({
      code: "conflict",
    });
    await (await racing(20)).overwrite([{ id: 0 }], { where: "id < 4" });
    expect(await idsOf(await open())).toEqual([0, 4, 6, 7, 8, 9, 10, 11, 20]);
  });

  test("two writers that add different columns never read each other's values", async () => {
    const { table, storage, open } = await inMemory(options);
    const slow = await open(overtaken(storage, () => table.append([{ id: 1, first: "a" }], { evolve: true })));
    const append = () => slow.append([{ id: 2, second: "b" }], { evolve: true });
    await append().catch((error) => (error.code === "conflict" ? append() : Promise.reject(error)));
    expect(await rowsOf(slow.scan({ select: ["id", "first", "second"], orderBy: "id", limit: 9 }))).toEqual([
      { id: 1, first: "a", second: null },
      { id: 2, first: null, second: "b" },
    ]);
  });

  test.each([true, false])("a commit whose reply is lost lands once (applied: %s)", async (isApplied) => {
    const { storage, open } = await inMemory(options);
    let [isFirst, blindStats] = [true, 0];
    const lossy = intercepted(storage, async (name, _, proceed) => {
      if (name !== "putIfAbsent" || !isFirst) return proceed();
      [isFirst, blindStats] = [false, 1];
      if (isApplied) await proceed();
      throw new Error("connection reset");
    });
    const stat = (...args) => (blindStats-- > 0 ? Promise.reject(new Error("still down")) : lossy.stat(...args));
    await (await open({ ...lossy, stat })).append(numbered(0, 3));
    expect(await idsOf(await open())).toEqual([0, 1, 2]);
  });
});

const upsert = (table) => table.upsert([{ id: 1, note: "x" }, { id: 20 }], { key: "id" });
const compact = (table) => table.compact();
const tidy = async (table) => [await table.expire(NOW), await table.clean({ ...NOW, force: true })];
// After a kill nothing more reaches the store, so no file is tidied away. A full disk still deletes.
const [killed, full] = [() => true, (name) => name !== "delete"];

describe.each(["Iceberg v2", "Iceberg v3", "Delta, with vectors"])("%s", (kind) => {
  test.each([
    ["a kill", "an upsert", killed, upsert],
    ["a full disk", "an upsert", full, upsert],
    ["a kill", "a compaction", killed, compact],
    ["a kill", "expiring and cleaning", killed, tidy],
  ])("%s at any step of %s leaves the old table or the new one", async (_, __, fails, write) => {
    const prepared = async () => {
      const made = await inMemory(KINDS[kind], numbered(0, 2), numbered(2, 4));
      if (write === tidy) await compact(made.table);
      return made;
    };
    const reference = await prepared();
    const before = await contents(reference.table);
    await write(reference.table);
    const after = await contents(reference.table);
    for (let [step, calls] = [0, 1]; step < calls; step++) {
      const { storage, open } = await prepared();
      calls = 0;
      const failing = intercepted(storage, async (name, _, proceed) => {
        if (calls++ >= step && fails(name))
          throw Object.assign(new Error("no space left on device"), { code: "ENOSPC" });
        return proceed();
      });
      const failure = await write(await open(failing, { onWarning() {} })).then(
        () => undefined,
        (error) => error,
      );
      const table = await open();
      expect(failure ? [before, after] : [after]).toContainEqual(await contents(table));
      expect((await table.check()).findings).toEqual([]);
      await table.append([{ id: 99 }]);
      expect(await idsOf(await open(), { where: "id = 99" })).toEqual([99]);
    }
  });
});

/** Appends its own ids five at a time, and deletes one of each five. It prints the rounds that it has finished. */
const WRITER = `
  const table = await (await import("./dist/index.js")).openTable(process.argv[1]);
  const [first, rounds] = process.argv.slice(2).map(Number);
  for (let round = 0; round < rounds; round++) {
    const start = first + round * 5;
    await table.append([0, 1, 2, 3, 4].map((at) => ({ id: start + at })), { threads: 1 });
    await table.delete({ where: "id = " + (start + 2), threads: 1 });
    console.log(round);
  }`;
const writerArguments = (folder, first, rounds) => [
  "--input-type=module",
  "-e",
  WRITER,
  folder,
  String(first),
  String(rounds),
];
const survivors = (first, rounds) => range(first, first + rounds * 5).filter((id) => (id - first) % 5 !== 2);

describe.each(["Iceberg v2", "Iceberg v3", "Delta, with vectors"])("%s", (kind) => {
  test("eight processes appending and deleting, beside compactions, lose and repeat nothing", async () => {
    const { table, folder } = await onDisk(KINDS[kind]);
    let isRunning = true;
    const writers = Promise.all(
      range(0, 8).map((at) => promisify(execFile)(process.execPath, writerArguments(folder, at * 1000, 4))),
    );
    writers.catch(() => {}).then(() => (isRunning = false));
    while (isRunning) {
      await table.compact({ threads: 1, onWarning() {} });
      await table.expire({ olderThan: "1h" });
      await table.clean();
      await new Promise((resolve) => setTimeout(resolve, 200));
    }
    await writers;
    expect(await idsOf(await openTable(folder))).toEqual(range(0, 8).flatMap((at) => survivors(at * 1000, 4)));
  });

  test("a process that is killed leaves whole commits", async () => {
    const { folder } = await onDisk(KINDS[kind]);
    for (const at of range(0, 4)) {
      const child = spawn(process.execPath, writerArguments(folder, at * 10_000, 1000));
      await once(child.stdout, "data");
      setTimeout(() => child.kill("SIGKILL"), at * 7);
      await once(child, "close");
      const ids = await idsOf(await openTable(folder), { where: `id >= ${at * 10_000}` });
      const rounds = Math.ceil((ids.at(-1) + 1 - at * 10_000) / 5);
      expect(ids.filter((id) => id !== ids.at(-1) - 2 || id % 5 !== 2)).toEqual(survivors(at * 10_000, rounds));
    }
    expect((await (await openTable(folder)).check({ deep: true })).findings).toEqual([]);
  });
});

test.each([
  ["Iceberg v2", "version-hint.text"],
  ["Delta, without", "checkpoint.parquet"],
])("%s: a commit keeps its files when a warning about it is thrown", async (kind, failing) => {
  const { storage, open } = await inMemory({ ...KINDS[kind], properties: { "delta.checkpointInterval": 1 } });
  const table = await open(
    intercepted(storage, (_, location, proceed) =>
      location.endsWith(failing) ? Promise.reject(new Error("full")) : proceed(),
    ),
  );
  const onWarning = (message) => {
    throw new Error(message);
  };
  expect(await table.append(numbered(0, 2), { onWarning })).toMatchObject({ committed: true });
  expect(await idsOf(await open())).toEqual([0, 1]);
});

test.each(["Iceberg v2", "Delta, without"])(
  "%s: a handle refuses a table that has taken its own's place",
  async (kind) => {
    const { table, folder } = await onDisk(KINDS[kind], numbered(0, 2));
    const handles = [table, await openTable(folder)];
    rmSync(folder, { recursive: true });
    const other = await createTable(folder, { schema: "name string", ...KINDS[kind] });
    for (const name of ["a", "b"]) await other.append([{ name }]);
    for (const handle of handles) {
      await expect(handle.refresh()).rejects.toThrow("another table");
      await expect(handle.append(numbered(2, 3))).rejects.toMatchObject({ code: "not-a-table" });
    }
  },
);
