import { createHash, randomBytes } from "node:crypto";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { createTable, openCatalog, openTable } from "../../../src/api/index.ts";
import { platform } from "../../../src/base/platform/node.ts";
import { CheckedStorage } from "../../../src/storage/checked-storage.ts";
import { signV4 } from "../../../src/storage/http/sign-v4.ts";
import { openStorage } from "../../../src/storage/open-storage.ts";
import { DeltaTable, logName } from "../../support/delta.js";
import { IcebergTable } from "../../support/iceberg.js";
import { column, ID, parquet, withIds } from "../../support/parquet.js";
import { collect, idsOf, range, toFolder } from "../../support/stores.js";
import { lakekit } from "../support/command.js";
import { upload } from "../support/files.js";
import { startMinio } from "../support/minio.js";
import { serve, startProxy } from "../support/proxy.js";
import { deltaWithVectors, icebergWithVectors, SURVIVORS } from "./tables.js";

const REGION = "eu-west-3";
const TABLE = "s3://lake/iceberg";
const MIB = 1 << 20;

let minio;
let proxy;
let storageOptions;
let store;
const put = (root, files) => upload(openStorage(root, minio), root, files);
const open = (location = TABLE, more = {}) => openTable(location, { storageOptions: { ...storageOptions, ...more } });

async function asOwner(method, path, text) {
  const unsigned = { method, url: new URL(minio.endpoint + path), body: text && Buffer.from(text) };
  const request = await signV4(unsigned, { credentials: minio, region: REGION, service: "s3" });
  return (await fetch(request.url, request)).text();
}

beforeAll(async () => {
  minio = await startMinio({ buckets: ["lake", "public"], region: REGION });
  proxy = await startProxy(minio.endpoint);
  storageOptions = { ...minio.properties, "s3.endpoint": proxy.endpoint };
  store = new CheckedStorage(openStorage(TABLE, { properties: storageOptions }));
  await put(TABLE, icebergWithVectors().files);
});
afterEach(() => {
  vi.unstubAllEnvs();
  proxy.fault = undefined;
  proxy.take();
});
afterAll(async () => {
  await proxy?.stop();
  await minio?.stop();
});

test("the command needs only the usual variables, and finds the bucket's region", async () => {
  expect(await lakekit(["count", TABLE], { env: minio.env })).toEqual({
    status: 0,
    stdout: `${SURVIVORS.length}\n`,
    stderr: "",
  });
  const env = { ...minio.env, AWS_REGION: "ap-south-1" };
  expect((await lakekit(["count", TABLE.replace("s3:", "s3a:")], { env })).stdout).toBe(`${SURVIVORS.length}\n`);
});

test("keys and the endpoint come from a profile", async () => {
  const folder = toFolder([
    ["config", `[default]\nregion = us-east-2\n\n[profile work]\r\nendpoint_url = ${minio.endpoint} # local\r\n`],
    [
      "credentials",
      `\ufeff[work]\naws_access_key_id=${minio.accessKeyId}\naws_secret_access_key = ${minio.secretAccessKey}\n`,
    ],
  ]);
  vi.stubEnv("AWS_CONFIG_FILE", join(folder, "config"));
  vi.stubEnv("AWS_SHARED_CREDENTIALS_FILE", join(folder, "credentials"));
  vi.stubEnv("AWS_PROFILE", "work");
  expect(await idsOf(openTable(TABLE))).toEqual(SURVIVORS);
});

test("credentials from AWS's own chain are fetched again as they expire", async () => {
  const script = `require("fs").appendFileSync(__dirname + "/calls", ".");
    console.log(JSON.stringify({ Version: 1, AccessKeyId: "${minio.accessKeyId}", SecretAccessKey: "${minio.secretAccessKey}",
      Expiration: new Date(Date.now() + 1000) }))`;
  const folder = toFolder([["keys.cjs", script]]);
  const config = toFolder([["config", `[default]\ncredential_process = "${process.execPath}" ${folder}/keys.cjs\n`]]);
  vi.stubEnv("AWS_CONFIG_FILE", join(config, "config"));
  const calls = async () => (await new CheckedStorage(openStorage(folder)).stat(join(folder, "calls"))).size;
  const table = await openTable(TABLE, { storageOptions: { "s3.endpoint": minio.endpoint } });
  const before = await calls();
  await sleep(1100);
  expect(await idsOf(table)).toEqual(SURVIVORS);
  expect(await calls()).toBeGreaterThan(before);
});

test("--no-sign-request reads a public bucket, and no other", async () => {
  const Resource = ["arn:aws:s3:::public", "arn:aws:s3:::public/*"];
  const Statement = [
    { Effect: "Allow", Principal: { AWS: ["*"] }, Action: ["s3:GetObject", "s3:ListBucket"], Resource },
  ];
  await asOwner("PUT", "/public?policy=", JSON.stringify({ Version: "2012-10-17", Statement }));
  await put("s3://public/delta", deltaWithVectors().files);
  const env = { ...minio.env, AWS_ENDPOINT_URL: proxy.endpoint };
  const count = (table) => lakekit(["count", table, "--no-sign-request"], { env });
  expect((await count("s3://public/delta")).stdout).toBe(`${SURVIVORS.length}\n`);
  expect(await count(TABLE)).toMatchObject({ status: 1, stderr: expect.stringMatching(/denied.*not signed/) });
  expect(proxy.requests.filter(({ headers }) => headers.authorization)).toEqual([]);
});

test("what is wrong is named, and no secret is", async () => {
  const secrets = { "s3.secret-access-key": "wrong-secret-key", "s3.session-token": "wrong-session-token" };
  proxy.fault = ({ headers }) => ({
    status: 403,
    body: `<Error><Code>InvalidToken</Code><Message>${headers["x-amz-security-token"]} ${headers.authorization}</Message></Error>`,
  });
  const error = await open(TABLE, secrets).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: "unauthorized", message: expect.stringContaining("InvalidToken") });
  expect(`${error.stack} ${JSON.stringify(error)} ${error.cause?.stack}`).not.toMatch(/wrong-|Signature=/);
  proxy.fault = undefined;
  await expect(open(TABLE, { "s3.secret-access-key": "wrong" })).rejects.toThrow("SignatureDoesNotMatch");
  await expect(open("s3://absent/table")).rejects.toThrow("NoSuchBucket");
  await expect(open("s3://lake/absent")).rejects.toMatchObject({ code: "not-found", file: "s3://lake/absent" });
  await expect(open(TABLE, { "s3.endpoint": "ftp://127.0.0.1" })).rejects.toMatchObject({ code: "invalid-argument" });
});

test("a redirect is not followed", async () => {
  const seen = [];
  const other = await serve((request, response) => response.end(String(seen.push(request.url))));
  onTestFinished(other.stop);
  proxy.fault = ({ url }) => ({ status: 307, headers: { location: other.endpoint + url } });
  await expect(open()).rejects.toThrow("307");
  expect(seen).toEqual([]);
});

test("a remote table cannot lead to local files", async () => {
  const local = join(toFolder([["ids.parquet", parquet([ID], withIds([1]))]]), "ids.parquet");
  for (const [at, path] of [local, `file://${local}`, `file:${local}`].entries()) {
    const iceberg = new IcebergTable([ID]).append(withIds([1]), { file_path: path });
    const delta = new DeltaTable();
    delta.commit(delta.ids([1], { path }));
    for (const [name, { files }] of Object.entries({ iceberg, delta })) {
      await put(`s3://lake/local-${name}-${at}`, files);
      await expect(idsOf(open(`s3://lake/local-${name}-${at}`))).rejects.toMatchObject({ name: "LakeError" });
    }
  }
  await expect(store.find("s3://lake/a/../../public/x")).rejects.toMatchObject({ code: "unsupported" });
});

test.each([
  [
    "ignores",
    async ({ method, url, body }) => method === "PUT" && { status: 200, body: await asOwner(method, url, body) },
  ],
  ["rejects", ({ headers }) => headers["if-none-match"] && { status: 501 }],
])("a store that %s conditional puts is refused, with nothing written", async (_, fault) => {
  proxy.fault = fault;
  const fresh = new CheckedStorage(openStorage(TABLE, { properties: storageOptions }));
  await expect(fresh.putIfAbsent("s3://lake/commits/1", Buffer.from("x"))).rejects.toMatchObject({
    code: "unsupported",
    message: expect.stringContaining("conditional put"),
  });
  expect(await store.list("s3://lake/commits")).toEqual([]);
});

test("an upload that fails or is cancelled leaves no parts behind", async () => {
  const bytes = new Uint8Array(17 * MIB);
  proxy.fault = ({ url }) => url.includes("partNumber=2") && { status: 400 };
  await expect(store.writeAll("s3://lake/large", bytes)).rejects.toMatchObject({ code: "io", file: "s3://lake/large" });
  const controller = new AbortController();
  proxy.fault = ({ url }) => {
    if (url.includes("partNumber=2")) controller.abort();
    return url.includes("partNumber") && "stall";
  };
  const cancelled = new CheckedStorage(store.storage, controller.signal).writeAll("s3://lake/large", bytes);
  await expect(cancelled).rejects.toMatchObject({ code: "aborted" });
  expect(proxy.requests.filter(({ url }) => url.includes("uploads="))).toHaveLength(2);
  expect(await asOwner("GET", "/lake?uploads=&prefix=large")).toMatch(
    /<IsTruncated>false<\/IsTruncated>(?!.*<Upload>)/,
  );
  expect(await store.find("s3://lake/large")).toBeUndefined();
});

test("a small file costs one request, and a large one its footer and the merged ranges of its columns", async () => {
  const fields = [ID, ...["a", "b", "c", "unread"].map((name, at) => column(at + 2, name, "string"))];
  const text = () => randomBytes(60).toString("hex");
  const rows = range(0, 5000).map((id) => ({ id, a: text(), b: text(), c: text(), unread: text() }));
  const table = new IcebergTable(fields).append(rows, { layout: { rowGroupSize: 5000 } }).append(rows.slice(0, 10));
  await put("s3://lake/wide", table.files);
  const scan = (await open("s3://lake/wide")).scan({ select: ["id", "a", "b"] });
  const read = await collect(scan.rows());
  expect(read).toEqual([...rows, ...rows.slice(0, 10)].map(({ id, a, b }) => ({ id, a, b })));
  const requests = proxy.requests.filter(({ url }) => url.includes("/data/"));
  const [large, small] = [...table.files.keys()].filter((name) => name.startsWith("data/"));
  expect([large, small].map((name) => requests.filter(({ url }) => url.endsWith(name)).length)).toEqual([2, 1]);
  expect(requests.reduce((sum, { bytes }) => sum + bytes, 0)).toBeLessThan(table.files.get(large).length * 0.7);
});

test("a replaced vector file is not served from the cache, and a file that changes under a scan is refused", async () => {
  const versions = [[1], [2]].map((positions) => {
    const table = new IcebergTable([ID], { version: 3 });
    const file = table.data(withIds([0, 1, 2]));
    return table.commit([file]).commit(table.vectors([[file, positions]])).files;
  });
  await put("s3://lake/replaced", versions[0]);
  expect(await idsOf(open("s3://lake/replaced"))).toEqual([0, 2]);
  await put("s3://lake/replaced", versions[1]);
  expect(await idsOf(open("s3://lake/replaced"))).toEqual([0, 1]);

  const fields = [column(1, "text", "string")];
  const file = () =>
    parquet(
      fields,
      range(0, 9000).map(() => ({ text: randomBytes(60).toString("hex") })),
    );
  await put("s3://lake", [["changing.parquet", file()]]);
  const table = await open("s3://lake/changing.parquet");
  proxy.fault = async ({ headers }) => {
    if (/^bytes=\d{1,2}-/.test(headers.range)) await put("s3://lake", [["changing.parquet", file()]]);
  };
  await expect(collect(table.scan().rows())).rejects.toThrow("changed while it was being read");
});

test("a long Iceberg history is opened without waiting for its whole listing, though the hint lags", async () => {
  const iceberg = new IcebergTable([ID]).append(withIds([1]));
  for (let version = 0; version < 400; version++) iceberg.save();
  iceberg.append(withIds([2])).files.set("metadata/version-hint.text", "395");
  for (const at of range(0, 700)) iceberg.files.set(`metadata/snap-old-${at}.avro`, "x");
  await put("s3://lake/long-iceberg", iceberg.files);
  proxy.fault = ({ url }) => url.includes("continuation-token") && "stall";
  expect(await idsOf(open("s3://lake/long-iceberg"))).toEqual([1, 2]);

  proxy.fault = undefined;
  const later = '{"metadata-log":[{"metadata-file":"v403.metadata.json"}],';
  const taken = iceberg.files.get("metadata/v403.metadata.json").replace("{", later);
  await put("s3://lake/long-iceberg", [["metadata/00000-catalog.metadata.json", taken]]);
  await expect(open("s3://lake/long-iceberg")).rejects.toThrow("belongs to a catalog");
});

test("a long Delta log is listed from its checkpoint on, and its history is still whole", async () => {
  const location = "s3://lake/long-delta";
  const log = new DeltaTable(undefined, { "delta.checkpointInterval": "450" });
  log.files.set(
    logName(0),
    log.files.get(logName(0)).replace(/^.*/, '{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}'),
  );
  while (log.version < 449) log.commit({ commitInfo: {} });
  await put(location, log.files);
  const writer = await open(location);
  for (const id of [1, 2]) await writer.append([{ id }]);
  proxy.fault = ({ url }) => url.includes("_delta_log%2F&") && !url.includes("start-after") && "stall";
  const table = await open(location);
  expect((await idsOf(table)).sort()).toEqual([1, 2]);
  proxy.fault = undefined;
  expect(await collect(table.history().rows())).toHaveLength(452);
  expect(await idsOf(openTable(location, { storageOptions, version: 5 }))).toEqual([]);
});

test("expire and clean stay inside the table's location", async () => {
  const catalog = await openCatalog({ type: "hadoop", warehouse: "s3://lake/house", ...storageOptions });
  const properties = { "write.data.path": "s3://lake/house/db/t-shared" };
  const table = await createTable("db.t", { catalog, properties, from: withIds([1]) });
  await table.overwrite(withIds([2]));
  await put("s3://lake/house/db", [
    ["t/data/orphan.parquet", ""],
    ["t-shared/other.parquet", ""],
    ["t2/data/other.parquet", ""],
  ]);
  proxy.take();
  await table.expire({ olderThan: "0s", keepLast: 1 });
  await table.clean({ olderThan: "0s", force: true });
  const deleted = proxy.requests.filter(({ method }) => method === "DELETE").map(({ url }) => url);
  expect(deleted).toContain("/lake/house/db/t/data/orphan.parquet");
  expect(deleted.filter((url) => !url.startsWith("/lake/house/db/t/"))).toEqual([]);
  expect(await idsOf(openTable("db.t", { catalog }))).toEqual([2]);
});

test.each([
  ["MD5", "content-md5"],
  ["SHA-256, where there is no MD5", "x-amz-checksum-sha256"],
])("a locked bucket takes small and large files, encrypted and tagged, with %s", async (_, header) => {
  if (header !== "content-md5") vi.spyOn(platform, "startMd5").mockReturnValue(undefined);
  onTestFinished(() => vi.restoreAllMocks());
  const bucket = `locked-${header}`;
  const owner = async (method, path, headers, body) => {
    const unsigned = { method, url: new URL(`${minio.endpoint}/${bucket}${path}`), headers, body };
    const request = await signV4(unsigned, { credentials: minio, region: REGION, service: "s3" });
    const reply = await fetch(request.url, request);
    expect(reply.status).toBe(200);
    return reply;
  };
  await owner("PUT", "", { "x-amz-bucket-object-lock-enabled": "true" });
  const rule = Buffer.from(
    "<ObjectLockConfiguration><ObjectLockEnabled>Enabled</ObjectLockEnabled><Rule><DefaultRetention><Mode>GOVERNANCE</Mode><Days>1</Days></DefaultRetention></Rule></ObjectLockConfiguration>",
  );
  await owner("PUT", "?object-lock=", { "content-md5": createHash("md5").update(rule).digest("base64") }, rule);

  const asked = { "s3.sse.type": "kms", "s3.sse.key": "test-key", "s3.write.tags.Owner": "a b", "s3.acl": "private" };
  const locked = new CheckedStorage(openStorage(`s3://${bucket}`, { properties: { ...storageOptions, ...asked } }));
  proxy.take();
  for (const size of [10, 9 * MIB]) {
    const bytes = randomBytes(size);
    await locked.writeAll(`s3://${bucket}/${size}`, bytes);
    expect(bytes.equals(await locked.readAll(`s3://${bucket}/${size}`))).toBe(true);
    const { headers } = await owner("HEAD", `/${size}`);
    expect(headers.get("x-amz-server-side-encryption-aws-kms-key-id")).toContain("test-key");
    expect(headers.get("x-amz-object-lock-mode")).toBe("GOVERNANCE");
    expect(await (await owner("GET", `/${size}?tagging=`)).text()).toContain("<Key>Owner</Key><Value>a b</Value>");
  }
  expect(proxy.requests.filter(({ method, headers }) => method === "PUT" && !headers[header])).toEqual([]);
});
