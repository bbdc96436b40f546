import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { openTable } from "../../../dist/index.js";
import { createSink } from "../../../dist/sink/index.js";
import { LakeError } from "../../../src/base/lake-error.ts";
import { readEndpoint } from "../../../src/sink/clickhouse/endpoint.ts";
import { Retrier } from "../../../src/sink/retrier.ts";
import { positionsAt } from "../../../src/sink/start-from.ts";
import { configOf, scratchFolder } from "../../support/sink.js";
import { collect } from "../../support/stores.js";

const COMMON = { topics: "t", "iceberg.tables": "db.t", "iceberg.catalog.type": "hadoop" };

test("a catalog's or store's key that has no effect is named", async () => {
  const unsupported = async (config) => (await createSink(config, { input: "unread.jsonl" })).unsupportedKeys;
  const under = (prefix, keys) => Object.fromEntries(keys.map((key) => [prefix + key, "x"]));
  const keys = ["s3.endpoint", "client.region", "adls.sas-token.account", "s3.sse.type", "s3.staging-dir"];
  expect(await unsupported({ ...COMMON, ...under("iceberg.catalog.", [...keys, "header.X-A", "url"]) })).toEqual([
    "iceberg.catalog.s3.staging-dir",
    "iceberg.catalog.url",
  ]);
  expect(await unsupported({ topics: "t", "delta.tables": "t", ...under("delta.storage.", keys) })).toEqual([
    "delta.storage.s3.staging-dir",
  ]);
});

const CLICKHOUSE = { topics: "t", hostname: "127.0.0.1" };

test.each([
  [COMMON, "iceberg.catalog.s3.sse.context", "x", /would not be encrypted/],
  [COMMON, "iceberg.catalog.encryption.kms-impl", "x", /would not be encrypted/],
  [COMMON, "iceberg.hadoop.fs.s3a.server-side-encryption-algorithm", "SSE-KMS", /would not be encrypted/],
  [COMMON, "iceberg.hadoop.fs.s3a.acl.default", "BucketOwnerFullControl", /access rights/],
  [COMMON, "iceberg.hadoop.fs.s3a.assumed.role.arn", "x", /another identity/],
  [COMMON, "iceberg.catalog.io-impl", "com.example.SealedFileIO", /one of Iceberg's own classes/],
  [COMMON, "value.converter.rule.executors.x.class", "x", /a rule may change/],
  [COMMON, "producer.override.bootstrap.servers", "127.0.0.1:2", /dead letters/],
  [CLICKHOUSE, "jdbcConnectionProperties", "?sslmode=verify", /sslmode=strict or none/],
  [CLICKHOUSE, "jdbcConnectionProperties", "?compress=1&trust_store=x.jks", /has trust_store, which is not/],
])("a key that bears on security or on the rows stops the start: %#", async (base, key, value, reason) => {
  await expect(createSink({ ...base, [key]: value }, { input: "unread.jsonl" })).rejects.toThrow(reason);
});

test("such a key is passed over where it asks for nothing", async () => {
  const keys = {
    "iceberg.catalog.encryption.kms-impl": "",
    "iceberg.catalog.io-impl": "org.apache.iceberg.aws.s3.S3FileIO",
  };
  expect((await createSink({ ...COMMON, ...keys }, { input: "unread.jsonl" })).unsupportedKeys).toEqual([
    "iceberg.catalog.encryption.kms-impl",
  ]);
});

test.each([
  [{ port: 8123 }, "http"],
  [{ port: 443 }, "https"],
  [{ port: 8443, ssl: false }, "http"],
  [{ port: 8123, jdbcConnectionProperties: "?ssl=true&sslmode=strict" }, "https"],
  [{ port: 8123, ssl: false, jdbcConnectionProperties: " compress=1 & SSL=TRUE" }, "https"],
  [{ port: 8123, jdbcConnectionProperties: "?ssl" }, "https"],
  [{ port: 8123, ssl: true, jdbcConnectionProperties: "?ssl=false" }, "https"],
])("ClickHouse with %j is reached over %s", (keys, scheme) => {
  expect(readEndpoint(configOf({ hostname: "h", ...keys })).url).toBe(`${scheme}://h:${keys.port}`);
});

test.each([
  [0, 2],
  [-1, 4],
  [25_000, 4],
])("with errors.retry.timeout=%i, a start that fails for 18 s gets %i attempts", async (timeout, expected) => {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => vi.useRealTimers());
  const log = { info() {}, warn() {} };
  const retrier = new Retrier(
    configOf({ "errors.retry.timeout": timeout }),
    log,
    new AbortController().signal,
    () => {},
  );
  let attempts = 0;
  const connect = async () => {
    vi.advanceTimersByTime(6000);
    if (++attempts < 4) throw new LakeError("io", "down", { retryable: true });
  };
  await retrier.run("connecting", connect, { isStart: true }).catch(() => {});
  expect(attempts).toBe(expected);
});

test.each([
  [3, "committed"],
  [Infinity, "the coordinator is loading; gave up after 6 attempts"],
])("a sink that is stopping rides out %d failures of a second each: %s", async (failures, outcome) => {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => vi.useRealTimers());
  const stopping = new AbortController();
  const retrier = new Retrier(configOf({}), { info() {}, warn() {} }, stopping.signal, () => {});
  stopping.abort();
  let attempts = 0;
  const commit = async () => {
    vi.advanceTimersByTime(1000);
    if (++attempts <= failures) throw new LakeError("io", "the coordinator is loading", { retryable: true });
    return "committed";
  };
  expect(await retrier.run("committing", commit).catch((error) => error.reason)).toBe(outcome);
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
