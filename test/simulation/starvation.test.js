// Time is counted in requests here: another writer appends each time that the one under test has made a few.
import { describe, expect, test } from "vitest";
import { execute } from "../../src/api/index.ts";
import { range } from "../support/stores.js";
import { EVERY_KIND, idsOf, inMemory, numbered } from "../support/tables.js";

const FILES = 30;
/** Far fewer than it takes to plan the table, or to write a file for each of its own. */
const REQUESTS_BETWEEN_APPENDS = 32;
const RECORDING = [
  "Delta, with change data",
  { tableFormat: "delta", properties: { "delta.enableChangeDataFeed": true } },
];

function besideAppends(storage, append) {
  let [requests, appending] = [0, Promise.resolve()];
  const counted =
    (name) =>
    async (...args) => {
      if (++requests % REQUESTS_BETWEEN_APPENDS === 0) appending = appending.then(append);
      await appending;
      return storage[name](...args);
    };
  return Object.fromEntries(
    ["stat", "read", "list", "create", "putIfAbsent", "delete"].map((name) => [name, counted(name)]),
  );
}

const evens = range(0, FILES).map((file) => file * 2);
const WRITES = {
  "a delete": (table) => table.delete({ where: `id < ${FILES * 2} AND id % 2 = 0` }),
  "a delete that no statistics can tell from the appends": (table) =>
    table.delete({ where: "id % 2 = 0 AND note LIKE 'n%'" }),
  "a merge": (table) =>
    execute("MERGE INTO t USING s ON t.id = s.id WHEN MATCHED THEN DELETE", {
      tables: { t: table, s: evens.map((id) => ({ id })) },
    }),
  "a transaction": (table) => table.transaction((tx) => tx.delete({ where: `id IN (${evens})` })),
};

describe.each([...EVERY_KIND, RECORDING])("%s", (_, options) => {
  test.each(Object.keys(WRITES))("%s lands between steady appends", async (name) => {
    const { table, storage, open } = await inMemory(options, ...evens.map((id) => numbered(id, id + 2)));
    const appended = [];
    const append = () => table.append([{ id: 1001 + 2 * (appended.push(1001 + 2 * appended.length) - 1), note: "n" }]);
    expect(await WRITES[name](await open(besideAppends(storage, append)))).toMatchObject({
      committed: true,
      rowsDeleted: FILES,
    });
    await table.refresh();
    expect(await idsOf(table)).toEqual([...evens.map((id) => id + 1), ...appended]);
    expect(appended.length).toBeGreaterThan(2);
    expect(await table.check({ deep: true })).toMatchObject({ findings: [] });
    expect((await table.clean({ olderThan: "0s", dryRun: true })).files).toEqual([]);
  });
});
