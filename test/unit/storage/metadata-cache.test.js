import fc from "fast-check";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { createTable, LakeError, memoryStorage, metadataCache, openTable } from "../../../src/api/index.ts";
import { order, randomFilter, randomRow, seeded } from "../../support/random-filters.js";
import { collect, range } from "../../support/stores.js";
import { idsOf, inMemory, numbered, PLACE, rowsOf } from "../../support/tables.js";

const DELTA = { tableFormat: "delta", properties: { "delta.checkpointInterval": 4 } };
const KINDS = {
  "Iceberg v2": {},
  "Iceberg v3": { formatVersion: 3 },
  Delta: { ...DELTA, properties: { ...DELTA.properties, "delta.enableDeletionVectors": true } },
};
const { maxBytes } = metadataCache.stats();

beforeEach(() => metadataCache.clear());
afterEach(() => metadataCache.resize(maxBytes));

/** One set of credentials for a store whose calls are slow. It lists its reads, and `before` may hold or refuse each. */
function remote(memory, before = () => {}) {
  const reads = [];
  async function readPart(location, range, { signal }) {
    reads.push({ location, ...range, signal });
    await before(location);
    const status = await memory.stat(location);
    if (!status) return undefined;
    const offset = range.offset ?? Math.max(0, status.size - range.last);
    return { status, bytes: (await memory.read(location, offset, range.length ?? range.last)).slice() };
  }
  return { ...memory, identity: "lake", readPart, reads };
}

const sixCommits = (kind) => inMemory(kind, ...range(0, 6).map((at) => numbered(at * 100, at * 100 + 100)));
const find = (table, id, options) => rowsOf(table.scan({ where: `id = ${id}`, ...options }));

describe.each(Object.entries(KINDS))("in %s", (_, kind) => {
  test("each further look-up is one request, with deletes too", async () => {
    const { table: writer, storage, open } = await sixCommits(kind);
    await writer.delete({ where: "id = 7" });
    const store = remote(storage);
    const table = await open(store);
    expect(await find(table, 7)).toEqual([]);
    for (const id of [8, 310, 599]) {
      store.reads.length = 0;
      expect(await find(table, id)).toEqual(numbered(id, id + 1));
      expect(store.reads.map(({ location }) => location)).toEqual([expect.stringMatching(/\.parquet$/)]);
    }
    store.reads.length = 0;
    const { misses } = metadataCache.stats();
    await find(table, 310, { cache: false });
    expect(store.reads.length).toBeGreaterThan(1);
    expect(metadataCache.stats().misses).toBe(misses);
  });

  test("look-ups at the same time fetch nothing twice", async () => {
    const { storage, open } = await sixCommits(kind);
    const store = remote(storage, () => new Promise((resolve) => setTimeout(resolve, 50)));
    const table = await open(store);
    store.reads.length = 0;
    const found = await Promise.all(range(0, 50).map((id) => find(table, id)));
    expect(found.flat()).toEqual(numbered(0, 50));
    const metadata = store.reads.filter(({ location }) => /\.avro$|_delta_log/.test(location));
    expect(new Set(metadata.map(({ location }) => location)).size).toBe(metadata.length);
    expect(store.reads.length - metadata.length).toBeLessThan(25);
  });

  test("other credentials get an entry only after reading from its file", async () => {
    const { storage, open } = await sixCommits(kind);
    const isMetadata = (location) => /\.avro$|checkpoint\.parquet$/.test(location);
    await find(await open(remote(storage)), 5);

    const allowed = remote(storage);
    const second = await open(allowed);
    allowed.reads.length = 0;
    expect(await find(second, 5)).toEqual(numbered(5, 6));
    const lengths = allowed.reads.filter(({ location }) => isMetadata(location)).map(({ length }) => length);
    expect(new Set(lengths)).toEqual(new Set([1]));

    let isOpen = false;
    const deny = (location) =>
      isOpen && isMetadata(location) && Promise.reject(new LakeError("unauthorized", "denied"));
    const third = await open(remote(storage, deny));
    isOpen = true;
    await expect(third.scan().count()).rejects.toMatchObject({ code: "unauthorized" });
    await expect(find(third, 5)).rejects.toMatchObject({ code: "unauthorized" });
  });

  test("a table that is made again in the same place gives its own rows", async () => {
    for (const first of [0, 1000]) {
      const { storage, open } = await inMemory(kind, ...range(0, 6).map((at) => numbered(first + at, first + at + 1)));
      const stat = async (location) => {
        const status = await storage.stat(location);
        return status && { ...status, etag: `${first} ${status.etag}` };
      };
      expect(await idsOf(await open(remote({ ...storage, stat })), { where: "id >= 0" })).toEqual(
        range(first, first + 6),
      );
    }
  });

  test("it keeps to its bound, and the rows are the same", async () => {
    const { storage, open } = await sixCommits(kind);
    const table = await open(remote(storage));
    for (const bound of [0, 3000, 30_000]) {
      metadataCache.resize(bound);
      for (const id of [1, 599]) expect(await find(table, id)).toEqual(numbered(id, id + 1));
      expect(metadataCache.stats().bytes).toBeLessThanOrEqual(bound);
    }
  });
});

test.each([{}, DELTA])("the index keeps and counts the files that their own entries would: %j", async (kind) => {
  // A partition for each row gives one manifest, or one commit, several zones of files.
  const sample = fc.sample(randomRow, { seed: 5, numRuns: 200 });
  const rows = sample.sort((a, b) => order(a.n ?? 99, b.n ?? 99)).map((row, id) => ({ id, ...row }));
  const schema = "id int, n int, big long, x double, s string, flag boolean";
  const groups = [rows.slice(0, 150), ...range(15, 20).map((at) => rows.slice(at * 10, at * 10 + 10))];
  const { table } = await inMemory({ ...kind, schema, partitionBy: "id, flag" }, ...groups);
  await table.delete({ where: "id < 3" });
  const property = fc.asyncProperty(randomFilter, async ({ sql: where, test }) => {
    const expected = rows.filter((row) => row.id >= 3 && test(row) === true).map(({ id }) => id);
    expect(await idsOf(table, { where })).toEqual(expected);
    const [cached, fresh] = await Promise.all([true, false].map((cache) => table.scan({ where, cache }).explain()));
    expect({ ...cached, metadataBytesRead: 0 }).toEqual({ ...fresh, metadataBytesRead: 0 });
    expect(cached.files).toBe(cached.filesSkippedByPartition + cached.filesSkippedByStatistics + cached.filesOpened);
  });
  await fc.assert(property, seeded(15));
});

test("row ids are the same through the index", async () => {
  const { table } = await inMemory({ formatVersion: 3, partitionBy: "truncate(3, id)" }, numbered(0, 30));
  const select = ["id", "_row_id"];
  const all = await rowsOf(table.scan({ select }));
  expect(await rowsOf(table.scan({ select, where: "id >= 20" }))).toEqual(all.filter(({ id }) => id >= 20));
});

test("a large file's footer and page index are fetched once", async () => {
  const rows = range(0, 150_000).map((id) => ({ id, note: String(Math.sin(id)) }));
  const { storage, open } = await inMemory({ properties: { "write.parquet.page-row-limit": 2000 } }, rows);
  const store = remote(storage);
  const table = await open(store);
  await find(table, 5, { select: ["id"] });
  store.reads.length = 0;
  expect(await find(table, 70_000, { select: ["id"] })).toEqual([{ id: 70_000 }]);
  expect(store.reads).toHaveLength(1);
});

test("a bare Parquet file that is overwritten is never read from the cache", async () => {
  const memory = memoryStorage();
  const write = async (first) => {
    const source = await createTable(PLACE, {
      storage: memoryStorage(),
      schema: "id int, note string",
      from: numbered(first, first + 9),
    });
    const writer = await memory.create("mem://lake/rows.parquet");
    for (const chunk of await collect(source.scan().encode("parquet"))) await writer.write(chunk);
    await writer.close();
  };
  await write(0);
  const table = await openTable("mem://lake/rows.parquet", { storage: remote(memory) });
  expect(await find(table, 101)).toEqual([]);
  await write(100);
  expect(await find(table, 101)).toEqual(numbered(101, 102));
});

test("a shared fetch outlives the scan that started it, and ends with the last", async () => {
  const { storage, open } = await sixCommits({});
  let gate;
  const store = remote(storage, (location) => location.endsWith(".parquet") && gate);
  const table = await open(store);
  await find(table, 599);
  for (const staying of [1, 0]) {
    let pass;
    gate = new Promise((resolve) => (pass = resolve));
    store.reads.length = 0;
    const controllers = [new AbortController(), new AbortController()];
    const outcomes = controllers.map(({ signal }) => find(table, 5, { signal }).catch(({ code }) => code));
    await expect.poll(() => store.reads.length).toBe(1);
    for (const controller of controllers.slice(0, 2 - staying)) controller.abort();
    expect(await outcomes[0]).toBe("aborted");
    await expect.poll(() => store.reads[0].signal.aborted).toBe(!staying);
    pass();
    expect([await outcomes[1], store.reads.length]).toEqual([staying ? numbered(5, 6) : "aborted", 1]);
  }
});
