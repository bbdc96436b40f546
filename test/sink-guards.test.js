import { join } from "node:path";
import { expect, test } from "vitest";
import { openTable } from "../dist/index.js";
import { createSink } from "../dist/sink/index.js";
import { positionsAt } from "../src/sink/start-from.ts";
import { scratchFolder } from "./support/sink.js";
import { collect } from "./support/stores.js";

const COMMON = { topics: "t", "iceberg.tables": "db.t", "iceberg.catalog.type": "hadoop" };

test("a catalog's or store's key that has no effect is named", async () => {
  const unsupported = async (config) => (await createSink(config, { input: "unread.jsonl" })).unsupportedKeys;
  const under = (prefix, keys) => Object.fromEntries(keys.map((key) => [prefix + key, "x"]));
  const keys = ["s3.endpoint", "client.region", "adls.sas-token.account", "s3.sse.type", "s3.staging-dir"];
  expect(
    await unsupported({ ...COMMON, ...under("iceberg.catalog.", [...keys, "io-impl", "header.X-A", "url"]) }),
  ).toEqual(["iceberg.catalog.s3.staging-dir", "iceberg.catalog.url"]);
  expect(await unsupported({ topics: "t", "delta.tables": "t", ...under("delta.storage.", keys) })).toEqual([
    "delta.storage.s3.staging-dir",
  ]);
});

test("a reference to an unknown provider is not sent as a password", async () => {
  const config = { ...COMMON, "iceberg.catalog.token": `$\{vault:secret/lake:token}` };
  await expect(createSink(config)).rejects.toThrow("iceberg.catalog.token refers to the provider vault");
});

test("a record with too many nested fields does not make bad the later ones that have a null there", async () => {
  const folder = scratchFolder();
  const config = {
    ...COMMON,
    "iceberg.catalog.warehouse": folder,
    "iceberg.tables.auto-create-enabled": true,
    "errors.tolerance": "all",
    "lakekit.max.columns": 3,
  };
  async function* input() {
    yield Buffer.from('{"id":1,"x":{"a":1,"b":2,"c":3}}\n{"id":2,"x":null}\n');
  }
  expect(await (await createSink(config, { input: input() })).run()).toMatchObject({ recordsRejected: 1 });
  expect(await collect((await openTable(join(folder, "db", "t"))).scan().rows())).toEqual([{ id: 2n }]);
});

test("the places to start from", async () => {
  const partitions = [0, 1].map((partition) => ({ topic: "t", partition, logStart: 2, logEnd: 9, readableEnd: 9 }));
  const source = { offsetsAt: async (_, time) => new Map(Object.entries({ "t:0": time / 1000, "t:1": -1 })) };
  const offsets = async (place) => (await positionsAt(place, partitions, source)).map(({ offset }) => offset);
  expect(await Promise.all(["earliest", "latest", "t:1=4", "1970-01-01T00:00:05Z"].map(offsets))).toEqual([
    [2, 2],
    [9, 9],
    [4],
    [5, 9],
  ]);
  await expect(offsets("group")).rejects.toThrow("not set");
  await expect(offsets("t:0=10")).rejects.toThrow("runs from offset 2 to 9");
  await expect(offsets("t:2=3")).rejects.toThrow("does not read t:2");
  await expect(offsets("soon")).rejects.toThrow("earliest, latest");
});
