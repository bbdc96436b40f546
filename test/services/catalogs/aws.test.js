// Roles, remote signing, endpoints from a profile, proxies, and commits beside Spark, on MinIO.
import { once } from "node:events";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { createTable, openCatalog, openTable } from "../../../src/api/index.ts";
import { signV4 } from "../../../src/storage/http/sign-v4.ts";
import { openStorage } from "../../../src/storage/open-storage.ts";
import { toFolder } from "../../support/stores.js";
import { idsOf, numbered } from "../../support/tables.js";
import { lakekit } from "../support/command.js";
import { startMinio } from "../support/minio.js";
import { startRestCatalog } from "../support/rest-catalog.js";
import { inFrontOf, json } from "./gates.js";

let [minio, rest] = [];
const make = (location, options) =>
  createTable(location, { schema: "id int, note string", from: numbered(0, 2), ...options });

beforeAll(async () => {
  minio = await startMinio();
  rest = await startRestCatalog(minio);
  await make("s3://lake/plain", { storageOptions: minio.properties });
});
afterAll(() => Promise.all([rest?.stop(), minio?.stop()]));

test("a role is assumed at the STS endpoint that a profile's services name, and only its keys reach the store", async () => {
  const [sts, s3] = [await inFrontOf(minio.endpoint), await inFrontOf(minio.endpoint)];
  const config = `[default]\nservices = local\n[services local]\ns3 =\n  endpoint_url = ${s3.endpoint}\nsts =\n  endpoint_url = ${sts.endpoint}\n`;
  const { AWS_ENDPOINT_URL: _, ...keys } = minio.env;
  const env = { ...keys, AWS_ENDPOINT_URL: "", AWS_CONFIG_FILE: join(toFolder([["config", config]]), "config") };
  // Were the profile passed over, this proxy would get the requests that are meant for AWS.
  env.HTTPS_PROXY = "http://127.0.0.1:1";
  const done = await lakekit(
    ["count", "s3://lake/plain", "--storage-option", "s3.role-arn=arn:aws:iam::123456789012:role/reader"],
    { env },
  );
  expect(done).toMatchObject({ status: 0, stdout: "2\n" });
  expect(sts.requests.map(({ body }) => new URLSearchParams(String(body)).get("RoleArn"))).toEqual([
    "arn:aws:iam::123456789012:role/reader",
  ]);
  expect(s3.requests.map(({ headers }) => Boolean(headers["x-amz-security-token"]))).not.toContain(false);
});

test("requests go through HTTP_PROXY and HTTPS_PROXY, unless NO_PROXY names their host", async () => {
  const seen = [];
  const proxy = createServer((given, reply) => {
    const { pathname, search, host } = new URL(given.url);
    seen.push(host);
    const passed = request(minio.endpoint + pathname + search, { method: given.method, headers: given.headers });
    given
      .pipe(passed)
      .on("response", (response) => response.pipe(reply.writeHead(response.statusCode, response.headers)));
  }).on("connect", ({ url }, socket) => {
    seen.push(url);
    socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => proxy.close().closeAllConnections());
  const address = `http://127.0.0.1:${proxy.address().port}`;
  const count = (AWS_ENDPOINT_URL, env) =>
    lakekit(["count", "s3://lake/plain"], { env: { ...minio.env, AWS_ENDPOINT_URL, ...env } });
  expect(await count("http://store.test:9000", { HTTP_PROXY: address })).toMatchObject({ stdout: "2\n" });
  expect((await count("https://store.test", { HTTPS_PROXY: address })).status).toBe(1);
  expect(new Set(seen.splice(0))).toEqual(new Set(["store.test:9000", "store.test:443"]));
  // This address is the machine itself, under a name that is not taken for loopback.
  const direct = minio.endpoint.replace("127.0.0.1", "0.0.0.0");
  expect(await count(direct, { HTTP_PROXY: address, NO_PROXY: "0.0.0.0" })).toMatchObject({ stdout: "2\n" });
  expect(seen).toEqual([]);
});

test("a catalog that vends no keys signs each request", async () => {
  await make("signed.t", { catalog: rest.properties });
  const signed = [];
  const proxy = await inFrontOf(rest.uri, async ({ method, url, body, headers }) => {
    if (url === "/v1/sign") {
      const { uri, region, ...given } = JSON.parse(body);
      signed.push([given.method, headers.authorization].join());
      const flat = Object.fromEntries(Object.entries(given.headers).map(([name, [value]]) => [name, value]));
      const made = await signV4(
        { method: given.method, url: new URL(uri), headers: flat },
        { credentials: minio, region, service: "s3" },
      );
      return json({
        uri,
        headers: Object.fromEntries(Object.entries(made.headers).map(([name, value]) => [name, [value]])),
      });
    }
    if (method !== "GET" || !url.includes("/tables/")) return undefined;
    const config = {
      "s3.remote-signing-enabled": "true",
      "s3.signer.endpoint": "v1/sign",
      "s3.endpoint": minio.endpoint,
    };
    const text = await (await fetch(rest.uri + url)).text();
    return { status: 200, body: text.replace(/"config":\{.*?\}/, `"config":${JSON.stringify(config)}`) };
  });
  const table = await openTable("signed.t", { catalog: { uri: proxy.endpoint, token: "secret" } });
  await table.append(numbered(2, 3));
  expect(await idsOf(table)).toEqual([0, 1, 2]);
  expect(signed).toEqual(expect.arrayContaining(["GET,Bearer secret", "PUT,Bearer secret"]));
});

test("a REST catalog keeps namespaces' properties, a sort order, and a mirror's newest version", async () => {
  const catalog = await openCatalog(rest.properties);
  await catalog.createNamespace("team", { owner: "data", tier: "1" });
  await catalog.alterNamespace("team", { set: { comment: "ours" }, unset: ["tier"] });
  expect(await catalog.namespaceProperties("team")).toMatchObject({ owner: "data", comment: "ours" });
  const own = await make("team.own", { catalog });
  await own.alter({ sortBy: "id DESC" });
  await own.overwrite(numbered(0, 2));
  expect([...(await own.scan().toArrow()).getChild("id")]).toEqual([1, 0]);
  await expect(catalog.dropNamespace("team")).rejects.toThrow("not empty");

  const source = await make("s3://lake/source", { tableFormat: "delta", storageOptions: minio.properties });
  for (const id of [2, 3]) {
    await source.append(numbered(id, id + 1));
    await source.sync({ to: "iceberg", register: { catalog, name: "team.mirror" } });
  }
  expect(await idsOf(await openTable("team.mirror", { catalog }))).toEqual([0, 1, 2, 3]);
});

test("in Databricks' catalog, a version 2 table gets no position deletes", async () => {
  const route = "/api/2.1/unity-catalog/iceberg-rest";
  const proxy = await inFrontOf(rest.uri, (seen) => {
    seen.url = seen.url.slice(route.length);
  });
  const table = await make("bricks.t", { catalog: { ...rest.properties, uri: proxy.endpoint + route } });
  expect(await table.delete({ where: "id = 0" })).toMatchObject({ filesAdded: 1, filesRemoved: 1 });
});

test("a commit that Spark writes over on S3 is made again", async () => {
  const [storageOptions, store] = [minio.properties, openStorage("s3://lake", minio)];
  const table = await make("s3://lake/beside", { tableFormat: "delta", storageOptions });
  const fileOf = (version) => `s3://lake/beside/_delta_log/${String(version).padStart(20, "0")}.json`;
  const sparkWrites = async (version) => {
    const writer = await store.create(fileOf(version), {});
    await writer.write(
      Buffer.from(`${JSON.stringify({ commitInfo: { timestamp: Date.now(), engineInfo: "Apache-Spark/4.1" } })}\n`),
    );
    await writer.close();
  };
  await sparkWrites(1);
  const appending = table.append(numbered(2, 3));
  await expect.poll(() => store.stat(fileOf(2), {}), { timeout: 60_000 }).toBeDefined();
  await sparkWrites(2);
  expect(await appending).toMatchObject({ version: 3 });
  expect(await idsOf(await openTable(table.location, { storageOptions }))).toEqual([0, 1, 2]);
});
