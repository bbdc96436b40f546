// Single races and faults, each with its one right answer. The simulation mixes them at random.
import { describe, expect, test } from "vitest";
import { idsOf, inMemory, intercepted, KINDS, numbered, overtaken, PLACE, rowsOf } from "../../support/tables.js";

const NOW = { olderThan: new Date(Date.now() + 3_600_000) };
const FORMATS = ["Iceberg v2", "Delta, without"];
const endingOf = (write) =>
  write.then(
    () => "ok",
    (error) => error.code,
  );

/** Passes the first call of this name whose location fits to `around(proceed)`. */
function once(storage, wanted, pattern, around) {
  let isFirst = true;
  return intercepted(storage, (name, location, proceed) => {
    if (!isFirst || name !== wanted || !pattern.test(location)) return proceed();
    isFirst = false;
    return around(proceed);
  });
}

describe.each(FORMATS)("%s", (kind) => {
  const made = (properties) => inMemory({ ...KINDS[kind], properties }, numbered(0, 1));

  test("a put that is repeated, and so refused, has landed once", async () => {
    const { storage, open } = await made();
    const repeating = once(storage, "putIfAbsent", /./, async (proceed) => (await proceed()) && proceed());
    expect(await (await open(repeating)).append(numbered(1, 2))).toMatchObject({ committed: true });
    expect(await idsOf(await open())).toEqual([0, 1]);
  });

  test("a put into a version that expiry has freed is never acknowledged as it is", async () => {
    const short = { "write.metadata.previous-versions-max": 1 };
    const { table, storage, open } = await made(short);
    const slow = overtaken(storage, async () => {
      for (const id of [1, 2, 3]) await table.append([{ id }]);
      await table.expire(NOW);
    });
    const ending = await endingOf((await open(slow)).append([{ id: 9 }]));
    // Iceberg's manifests show whose the sequence number was, so there the append is made again.
    expect([ending, await idsOf(await open())]).toEqual(
      kind === "Iceberg v2" ? ["ok", [0, 1, 2, 3, 9]] : ["commit-unknown", [0, 1, 2, 3]],
    );
  });

  test("an append lands though the state that it began on expires", async () => {
    const { table, storage, open } = await made();
    const slow = once(storage, "close", /\.parquet$/, async (proceed) => {
      await table.append([{ id: 1 }]);
      await table.expire(NOW);
      return proceed();
    });
    await (await open(slow)).append([{ id: 2 }]);
    expect(await idsOf(await open())).toEqual([0, 1, 2]);
  });

  test("an overwrite on a handle whose state has expired lands, at the latest after a refresh", async () => {
    const { table, open } = await made();
    const old = await open();
    await table.append([{ id: 50 }]);
    await table.expire(NOW);
    const overwrite = () => old.overwrite([{ id: 2 }], { where: "id < 10" });
    await overwrite().catch(async (error) => {
      expect(error).toMatchObject({ code: "conflict", retryable: true });
      await old.refresh();
      await overwrite();
    });
    expect(await idsOf(await open())).toEqual([2, 50]);
  });

  test("an append conflicts with the replacement of a column that it has values for", async () => {
    const { table, storage, open } = await made({ "delta.columnMapping.mode": "name" });
    const racing = overtaken(storage, () => table.alter([{ dropColumn: "note" }, { addColumn: "note string" }]));
    expect(await endingOf((await open(racing)).append(numbered(1, 2)))).toBe("conflict");
    expect(await rowsOf((await open()).scan())).toEqual([{ id: 0, note: null }]);
  });

  test("an abort during any call before the put stops the commit", async () => {
    for (let [step, isBefore] = [0, true]; isBefore; step++) {
      const { storage, open } = await made();
      const controller = new AbortController();
      let [calls, isWatching] = [0, false];
      const watched = Object.entries(storage).map(([name, method]) => [
        name,
        (...args) => {
          if (name === "putIfAbsent") isBefore &&= calls > step;
          if (isWatching && calls++ === step) controller.abort();
          return method(...args);
        },
      ]);
      const table = await open(Object.fromEntries(watched));
      isWatching = true;
      const ending = await endingOf(table.append([{ id: 1 }], { signal: controller.signal, onWarning() {} }));
      expect([ending, await idsOf(await open())]).toEqual(isBefore ? ["aborted", [0]] : ["ok", [0, 1]]);
    }
  });

  test.each(["ENOSPC", "EROFS"])("%s at the commit is a plain failure that leaves no file", async (code) => {
    const { storage, open } = await made();
    const files = async () =>
      (await Promise.all(["", "/data", "/metadata"].map((name) => storage.list(PLACE + name)))).flat();
    const before = await files();
    const full = intercepted(storage, (name, _, proceed) =>
      name === "putIfAbsent" ? Promise.reject(Object.assign(new Error("no"), { code })) : proceed(),
    );
    expect(await endingOf((await open(full)).append([{ id: 1 }]))).toBe("io");
    expect(await files()).toEqual(before);
  });
});

test("Iceberg: a hint that is set back to a version whose successors have been deleted misleads nobody", async () => {
  const { table, storage, open } = await inMemory({ properties: { "write.metadata.previous-versions-max": 1 } });
  const file = (name) => `${PLACE}/metadata/${name}`;
  const bytesOf = async (name) => storage.read(file(name), 0, (await storage.stat(file(name))).size);
  const slow = once(storage, "close", /version-hint/, async (proceed) => {
    const own = await bytesOf("v2.metadata.json");
    for (const id of [1, 2, 3]) await table.append([{ id }]);
    await proceed();
    // Another slow writer takes the name that has been freed.
    await storage.putIfAbsent(file("v2.metadata.json"), own);
    expect(await idsOf(await open())).toEqual([0, 1, 2, 3]);
    await storage.delete(file("v2.metadata.json"));
  });
  const warnings = [];
  await (await open(slow)).append([{ id: 0 }], { onWarning: (message) => warnings.push(message) });
  expect([warnings, String(Buffer.from(await bytesOf("version-hint.text")))]).toEqual([[], "5"]);
});

describe("Delta", () => {
  test("a restore that an expiry overtakes keeps its files", async () => {
    const { table, storage, open } = await inMemory(KINDS["Delta, without"], numbered(0, 2));
    await table.overwrite([{ id: 5 }]);
    await (await open(overtaken(storage, () => table.expire(NOW)))).alter({ rollback: 1 });
    expect(await idsOf(await open())).toEqual([0, 1]);
  });

  test("versions expire one at a time, the oldest first, and before their data", async () => {
    const { table, storage, open } = await inMemory(KINDS["Delta, without"], numbered(0, 1), numbered(1, 2));
    await table.compact();
    const events = [];
    const watched = intercepted(storage, async (name, location, proceed) => {
      const label = Number(/(\d+)\.json$/.exec(location)?.[1] ?? -1);
      if (name === "delete") events.push(label);
      await new Promise(setImmediate);
      if (name === "delete" && label >= 0) events.push(label);
      return proceed();
    });
    await (await open(watched)).expire(NOW);
    expect(events).toEqual([0, 0, 1, 1, 2, 2, -1, -1]);
  });
});
