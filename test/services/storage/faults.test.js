// S3 behind a proxy that drops replies, cuts bodies and answers 503.
import { randomBytes } from "node:crypto";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { createTable, openTable } from "../../../src/api/index.ts";
import { CheckedStorage } from "../../../src/storage/checked-storage.ts";
import { openStorage } from "../../../src/storage/open-storage.ts";
import { withIds } from "../../support/parquet.js";
import { collect, idsOf, range } from "../../support/stores.js";
import { upload } from "../support/files.js";
import { startMinio } from "../support/minio.js";
import { startProxy } from "../support/proxy.js";
import { deltaWithVectors, icebergWithVectors, SURVIVORS } from "./tables.js";

const FAULTS = ["drop-reply", "cut", "busy-after", "drop-request", "busy"];
const FORMATS = ["iceberg", "delta"];

let minio;
let proxy;
let direct;
let proxied;

const sortedIds = async (location) => (await idsOf(openTable(location, direct))).sort((a, b) => a - b);
const commitsOf = async (location) => (await collect((await openTable(location, direct)).history().rows())).length;
const isCommit = ({ headers, url }) => headers["if-none-match"] === "*" && !url.endsWith(".tmp");

/** Fails the first attempt at each request, and every third of the second ones, in each of these ways in turn. */
function unreliable(faults = FAULTS) {
  const attempts = new Map();
  let turn = 0;
  return ({ method, url, headers }) => {
    const request = [method, url, headers.range].join();
    const attempt = attempts.get(request) ?? 0;
    const fails = attempt === 0 || (attempt === 1 && turn % 3 === 0);
    attempts.set(request, fails ? attempt + 1 : 0);
    return fails ? faults[turn++ % faults.length] : undefined;
  };
}

beforeAll(async () => {
  minio = await startMinio();
  proxy = await startProxy(minio.endpoint);
  direct = { storageOptions: minio.properties };
  proxied = { storageOptions: { ...minio.properties, "s3.endpoint": proxy.endpoint } };
  const storage = openStorage("s3://lake", minio);
  await upload(storage, "s3://lake/iceberg", icebergWithVectors().files);
  await upload(storage, "s3://lake/delta", deltaWithVectors().files);
});
afterEach(() => {
  proxy.fault = undefined;
  proxy.take();
});
afterAll(async () => {
  await proxy?.stop();
  await minio?.stop();
});

test.each(["iceberg", "delta"])("a scan of %s gives the right rows", async (name) => {
  proxy.fault = unreliable();
  expect(await idsOf(openTable(`s3://lake/${name}`, proxied), { cache: false })).toEqual(SURVIVORS);
  expect(new Set(proxy.requests.map(({ fault }) => fault))).toEqual(new Set([...FAULTS, undefined]));
});

test("a file of several parts goes up, and comes back to workers", async () => {
  const rows = range(0, 20_000).map((id) => ({ id, text: randomBytes(1000).toString("base64") }));
  proxy.fault = unreliable();
  const table = await createTable("s3://lake/large", { ...proxied, schema: "id int, text string", from: rows });
  expect(proxy.requests.some(({ url }) => url.includes("partNumber=3"))).toBe(true);
  const read = await collect(table.scan({ threads: 2 }).rows());
  expect(read.length).toBe(rows.length);
  expect(read.findIndex(({ id, text }, at) => id !== at || text !== rows[at].text)).toBe(-1);
});

test("silence and throttling are waited out, and a store that stays down is named", async () => {
  const replies = ["stall", { status: 429, headers: { "retry-after": "0" } }];
  proxy.fault = ({ url }) => url.endsWith(".parquet") && replies.shift();
  const storageOptions = { ...proxied.storageOptions, "request-timeout": 1, "max-attempts": 3 };
  const table = await openTable("s3://lake/delta", { storageOptions });
  expect(await idsOf(table)).toEqual(SURVIVORS);
  proxy.fault = ({ url }) => url.endsWith(".parquet") && "cut";
  await expect(idsOf(table)).rejects.toMatchObject({
    code: "io",
    retryable: true,
    file: expect.stringMatching(/parquet$/),
  });
});

test.each(FORMATS)("racing %s writers each land exactly once", async (tableFormat) => {
  const location = `s3://lake/race-${tableFormat}`;
  await createTable(location, { ...direct, tableFormat, schema: "id int" });
  const before = await commitsOf(location);
  let turn = 0;
  proxy.fault = (seen) => isCommit(seen) && [...FAULTS, undefined, undefined][turn++ % 7];
  const write = async (writer) => {
    const table = await openTable(location, proxied);
    for (const id of range(writer * 4, writer * 4 + 4)) await table.append([{ id }]);
  };
  await Promise.all(range(0, 4).map(write));
  expect(await sortedIds(location)).toEqual(range(0, 16));
  expect(await commitsOf(location)).toBe(before + 16);
  expect(proxy.requests.some(({ status }) => status === 412)).toBe(true);
});

test.each(FORMATS.flatMap((format) => [1, 8].map((attempts) => [format, attempts])))(
  "a %s commit whose reply is lost lands once, with %i attempts a request",
  async (tableFormat, attempts) => {
    const location = `s3://lake/lost-${tableFormat}-${attempts}`;
    await createTable(location, { ...direct, tableFormat, schema: "id int" });
    const table = await openTable(location, {
      storageOptions: { ...proxied.storageOptions, "max-attempts": attempts },
    });
    for (const [id, fault] of FAULTS.entries()) {
      const faults = [fault];
      proxy.fault = (seen) => (isCommit(seen) ? faults.shift() : seen.headers["if-none-match"] && closing(seen));
      await table.append([{ id }]);
      expect(faults).toEqual([]);
    }
    expect(await sortedIds(location)).toEqual(range(0, FAULTS.length));
  },
);

/** MinIO drops a connection soon after a 412, which a single attempt could not get over. */
function closing({ headers }) {
  headers.connection = "close";
}

test.each(FORMATS)("credentials that expire just after a %s commit do not make it look failed", async (tableFormat) => {
  const location = `s3://lake/expired-${tableFormat}`;
  await createTable(location, { ...direct, tableFormat, schema: "id int" });
  const table = await openTable(location, proxied);
  let isCommitted = false;
  proxy.fault = (seen) => {
    if (isCommitted && seen.method !== "DELETE") return { status: 403 };
    isCommitted ||= isCommit(seen);
    return isCommit(seen) && "drop-reply";
  };
  await expect(table.append(withIds([1]))).rejects.toMatchObject({ code: "commit-unknown" });
  expect(await sortedIds(location)).toEqual([1]);
});

test.each(FORMATS)("%s is not committed to a store without conditional puts", async (tableFormat) => {
  proxy.fault = ({ headers }) => headers["if-none-match"] && { status: 501 };
  const making = createTable(`s3://lake/refused-${tableFormat}`, { ...proxied, tableFormat, from: withIds([1]) });
  await expect(making).rejects.toThrow(/no conditional put.*catalog/);
  expect(await new CheckedStorage(openStorage("s3://lake", minio)).list(`s3://lake/refused-${tableFormat}`)).toEqual(
    [],
  );
});
