import { utimesSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { openTable, vectorCache } from "../../../src/api/index.ts";
import { BitmapCache } from "../../../src/engine/deletes/vector-cache.ts";
import { VectorLoader } from "../../../src/engine/deletes/vector-loader.ts";
import { CheckedStorage } from "../../../src/storage/checked-storage.ts";
import { IcebergTable } from "../../support/iceberg.js";
import { ID, withIds } from "../../support/parquet.js";
import { idsOf, MemoryStorage, ROOT, toFolder } from "../../support/stores.js";
import { vectorFrame } from "../../support/vectors.js";

const frame = vectorFrame([1]);
const files = new Map(["a", "b"].map((name) => [name, Buffer.concat([frame, frame])]));
const VECTOR = { file: `${ROOT}/a`, offset: 0, length: frame.length, referencedFile: "data", cardinality: 1 };
let cache;

beforeEach(() => {
  cache = new BitmapCache();
});

function load({ vector, rowCount = 9, signal, storage, ...store } = {}) {
  const loader = new VectorLoader(
    new CheckedStorage(storage ?? new MemoryStorage(files, { identity: "lake", ...store }), signal),
    cache,
  );
  return loader.load({ ...VECTOR, ...vector }, rowCount);
}

test.each([
  ["identity", { identity: "other" }],
  ["lack of an identity", { identity: undefined }],
  ["path", { vector: { file: `${ROOT}/b` } }],
  ["etag", { etag: () => "2" }],
  ["offset", { vector: { offset: frame.length } }],
  ["referenced file", { vector: { referencedFile: "other" } }],
  ["row count", { rowCount: 10 }],
])("the %s separates entries", async (_, change) => {
  const first = await load();
  expect(await load()).toBe(first);
  expect(await load(change)).not.toBe(first);
  expect(cache.stats()).toMatchObject({ hits: 1, misses: 2, entries: 2 });
});

test.each([
  ["length", { vector: { length: frame.length + 1 } }, /length/],
  ["cardinality", { vector: { cardinality: 2 } }, /cardinality/],
  ["row count", { rowCount: 1 }, /position/],
])("a wrong %s is not answered by the right one's entry, and its failure is not kept", async (_, change, message) => {
  await load();
  await expect(load(change)).rejects.toThrow(message);
  await expect(load(change)).rejects.toThrow(message);
  expect(cache.stats()).toMatchObject({ hits: 0, misses: 3, entries: 1 });
});

test("stores without an identity share nothing with each other", async () => {
  expect(await load({ identity: undefined })).not.toBe(await load({ identity: undefined }));
});

test.each(['W/"1"', undefined, ""])("the etag %s bypasses the cache", async (etag) => {
  await load({ etag: () => etag });
  expect(cache.stats()).toMatchObject({ hits: 0, misses: 0, entries: 0 });
});

/** A store whose reads wait until it is opened. */
function gated() {
  const storage = new MemoryStorage(files);
  const read = storage.read.bind(storage);
  const gate = { storage };
  const opened = new Promise((resolve) => (gate.open = resolve));
  gate.reached = new Promise((resolve) => {
    storage.read = async (location, offset, length, { signal }) => {
      resolve();
      await opened;
      signal?.throwIfAborted();
      return read(location, offset, length);
    };
  });
  return gate;
}

test("waiters share one read, even if the first of them is cancelled", async () => {
  const { storage, reached, open } = gated();
  const controller = new AbortController();
  const loads = [load({ storage, signal: controller.signal }), load({ storage }), load({ storage })];
  await reached;
  controller.abort();
  open();
  expect(new Set(await Promise.all(loads)).size).toBe(1);
  expect(storage.reads.filter(({ length }) => length === frame.length)).toHaveLength(1);
});

test("a clear during a load keeps nothing, and the load still succeeds", async () => {
  const { storage, reached, open } = gated();
  const loading = load({ storage });
  await reached;
  cache.clear();
  open();
  expect((await loading).cardinality).toBe(1);
  expect(cache.stats()).toMatchObject({ entries: 0, bytes: 0 });
});

test("the byte bound holds, and the least recently used goes first", async () => {
  const first = await load({ rowCount: 11 });
  const size = cache.stats().bytes;
  cache.resize(size * 2.5);
  for (const rowCount of [12, 11, 13, 11, 14]) await load({ rowCount });
  expect(cache.stats()).toMatchObject({ entries: 2, bytes: size * 2, evictions: 2 });
  expect(await load({ rowCount: 11 })).toBe(first);
  cache.resize(size - 1);
  await load({ rowCount: 11 });
  expect(cache.stats()).toMatchObject({ entries: 0, bytes: 0 });
  expect(() => cache.resize(-1)).toThrow("0 or more");
});

test("a cached bitmap cannot be changed through what it gives or what it was read from", async () => {
  const bytes = Buffer.from(frame);
  const bitmap = await load({ storage: new MemoryStorage(new Map([["a", bytes]])) });
  bytes.fill(0);
  bitmap.toBits(0, 1).fill(255);
  expect(bitmap.toBits(0, 1).slice(0, 2)).toEqual(Uint8Array.of(2, 0));
});

test("scans share the process's cache, unless they bypass it or the local file has changed", async () => {
  const table = new IcebergTable([ID], { version: 3 });
  const data = table.data(withIds([0, 1]));
  const folder = toFolder(table.commit([data, ...table.vectors([[data, [0]]])]).files);
  const afterScanAndCount = async (options) => {
    expect(await idsOf(openTable(folder), options)).toEqual([1]);
    return vectorCache.stats();
  };
  expect(await afterScanAndCount({ cache: false })).toMatchObject({ hits: 0, misses: 0 });
  expect(await afterScanAndCount()).toMatchObject({ hits: 1, misses: 1 });
  utimesSync(
    join(
      folder,
      [...table.files.keys()].find((name) => name.endsWith("puffin")),
    ),
    1,
    1,
  );
  expect(await afterScanAndCount()).toMatchObject({ hits: 2, misses: 2 });
  vectorCache.clear();
  expect(await afterScanAndCount()).toMatchObject({ hits: 3, misses: 3, entries: 1 });
});
