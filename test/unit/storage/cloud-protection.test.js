// The names and values of headers are those of the vendors' own clients. test/services/storage has the real servers.
import { createHash, randomBytes } from "node:crypto";
import { afterEach, describe, expect, test, vi } from "vitest";
import { createTable, memoryStorage, openCatalog, openPuffin, openTable, readInput } from "../../../src/api/index.ts";
import { tableStorage } from "../../../src/catalogs/table-storage.ts";
import { defineJob } from "../../../src/cluster/define-job.ts";
import { Site } from "../../../src/cluster/site.ts";
import { CheckedStorage } from "../../../src/storage/checked-storage.ts";
import { openStorage } from "../../../src/storage/open-storage.ts";
import { emptyS3, recording } from "../../support/clouds.js";
import { toFolder } from "../../support/stores.js";
import { onDisk } from "../../support/tables.js";

afterEach(() => vi.unstubAllEnvs());

const FILE = "s3://lake/t/file";
const SSE = "x-amz-server-side-encryption";
const [SMALL, LARGE, KEY] = [randomBytes(10), randomBytes(8 * 2 ** 20 + 10), randomBytes(32)];
const digest = (name, bytes) => createHash(name).update(bytes).digest("base64");
const OWN_KEY = { "s3.sse.type": "custom", "s3.sse.key": KEY.toString("base64") };
const storeAt = (location, properties) => new CheckedStorage(openStorage(location, { properties }));
const protectionIn = ({ headers }) =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => /encryption|acl|tagging|storage-class/.test(name)));

async function useEveryRequest(store, file) {
  await store.writeAll(file, SMALL);
  await store.writeAll(file, LARGE);
  await store.findPart(file, { offset: 0, length: 1 });
  await store.find(file);
}

describe("S3", () => {
  const KMS = { [SSE]: "aws:kms", [`${SSE}-aws-kms-key-id`]: "alias/k" };

  test.each([
    [{ "s3.sse.type": "none" }, {}],
    [{ "s3.sse.type": "S3" }, { [SSE]: "AES256" }],
    [{ "s3.sse.type": "kms", "s3.sse.key": "alias/k" }, KMS],
    [{ "s3.server-side-encryption": "aws:kms", "s3.sse-kms-key-id": "alias/k" }, KMS],
    [{ "s3.sse.type": "dsse-kms" }, { [SSE]: "aws:kms:dsse" }],
    [
      { "s3.acl": "private", "s3.write.tags.Team": "a&b", "s3.write.storage-class": "standard_ia" },
      { "x-amz-acl": "private", "x-amz-tagging": "Team=a%26b", "x-amz-storage-class": "STANDARD_IA" },
    ],
  ])("%o goes with the requests that start a file, and each body has its digest", async (options, headers) => {
    const s3 = await emptyS3();
    await useEveryRequest(storeAt(FILE, { ...s3.options, ...options }), FILE);
    expect(s3.requests.map(protectionIn)).toEqual([headers, headers, {}, {}, {}, {}, {}]);
    for (const { headers, body } of s3.requests.filter(({ method }) => method === "PUT"))
      expect(headers["content-md5"]).toBe(digest("md5", body));
  });

  test("a key of the user's own goes with every request for a file", async () => {
    const s3 = await emptyS3();
    await useEveryRequest(storeAt(FILE, { ...s3.options, ...OWN_KEY }), FILE);
    expect(s3.requests.map(protectionIn)).toEqual(
      Array(7).fill({
        [`${SSE}-customer-algorithm`]: "AES256",
        [`${SSE}-customer-key`]: OWN_KEY["s3.sse.key"],
        [`${SSE}-customer-key-md5`]: digest("md5", KEY),
      }),
    );
  });

  test.each([
    [{ "s3.sse.type": "aes" }, "s3.sse.type"],
    [{ "s3.sse.key": "alias/k" }, "s3.sse.type"],
    [{ "s3.sse.type": "s3", "s3.sse.key": "alias/k" }, "s3.sse.type"],
    [{ "s3.sse.type": "custom" }, "s3.sse.key"],
    [{ ...OWN_KEY, "s3.sse.md5": "AAAA" }, "s3.sse.md5"],
    [{ "s3.acl": "secret" }, "s3.acl"],
    [{ "s3.sse.typ": "kms" }, "s3.sse.typ"],
    [{ "s3.role_arn": "arn" }, "s3.role_arn"],
    [{ "client.credentials-provider": "Mine" }, "client.credentials-provider"],
    [{ "s3.delete.tags.gone": "yes" }, "s3.delete.tags.gone"],
  ])("%o is refused before any request, wherever it is given", async (options, text) => {
    const s3 = await emptyS3();
    const properties = { ...s3.options, ...options };
    const definition = { schema: "id int" };
    await expect(createTable(FILE, { ...definition, storageOptions: properties })).rejects.toThrow(text);
    const catalog = { type: "hadoop", warehouse: "s3://lake", ...properties };
    await expect(createTable("db.t", { ...definition, catalog })).rejects.toThrow(text);
    expect(s3.requests).toEqual([]);
  });

  test("s3.delete-enabled=false deletes nothing", async () => {
    const s3 = await emptyS3();
    await expect(storeAt(FILE, { ...s3.options, "s3.delete-enabled": false }).delete(FILE)).rejects.toThrow(
      "delete-enabled",
    );
    expect(s3.requests).toEqual([]);
  });

  test("a table's own options do not push its catalog's encryption aside", async () => {
    const s3 = await emptyS3();
    const catalog = await openCatalog("s3://lake", { storageOptions: { "s3.sse.type": "s3" } });
    await createTable("db.t", { catalog, storageOptions: s3.options, schema: "id int" }).catch(() => {});
    expect(protectionIn(s3.requests.find(({ method }) => method === "PUT"))).toEqual({ [SSE]: "AES256" });
  });

  test("a job takes the client's encryption to the workers, but never a key", async () => {
    const [s3, { folder }] = [await emptyS3(), await onDisk({})];
    const jobWith = (storageOptions) => defineJob(folder, { storageOptions }, { kind: "count" }, "id", toFolder([]));
    const write = async (job, storageOptions) => {
      await new Site(JSON.parse(JSON.stringify(job)), { storageOptions }).storeAt(FILE).writeAll(FILE, SMALL);
      return protectionIn(s3.requests.at(-1));
    };
    const kms = await jobWith({ ...s3.keys, "s3.sse.type": "kms" });
    expect(await write(kms, { ...s3.options, ...OWN_KEY })).toEqual({ [SSE]: "aws:kms" });
    const keyed = await jobWith(OWN_KEY);
    expect(JSON.stringify([kms, keyed])).not.toMatch(/secret|s3.sse.key/);
    await expect(write(keyed, s3.options)).rejects.toThrow("start each worker");
    expect(await write(keyed, { ...s3.options, ...OWN_KEY })).toHaveProperty(`${SSE}-customer-key`);
  });
});

test("Google Cloud gets the user's key, and the digest of each whole file", async () => {
  const gcs = await recording(({ method, url, headers }) => {
    if (method === "GET") return [404];
    if (url.search.includes("resumable")) return [200, "", { location: "/session" }];
    const [, end, size] = /-(\d+)\/(.*)/.exec(headers["content-range"] ?? "") ?? [];
    return size === "*" ? [308, "", { range: `bytes=0-${end}` }] : [200, JSON.stringify({ size })];
  });
  const key = KEY.toString("base64");
  const options = { "gcs.service.host": gcs.endpoint, "gcs.oauth2.token": "token", "gcs.encryption-key": key };
  await useEveryRequest(storeAt("gs://lake", options), "gs://lake/file");
  const headers = {
    "x-goog-encryption-algorithm": "AES256",
    "x-goog-encryption-key": key,
    "x-goog-encryption-key-sha256": digest("sha256", KEY),
  };
  expect(gcs.requests.map(protectionIn)).toEqual([...Array(5).fill(headers), {}]);
  expect(gcs.requests.flatMap(({ headers }) => headers["x-goog-hash"] ?? [])).toEqual(
    [SMALL, LARGE].map((bytes) => `md5=${digest("md5", bytes)}`),
  );
  expect(() => storeAt("gs://lake", { ...options, "gcs.impersonate.service-account": "a" })).toThrow("not safe");
});

test("Azure gets the digest of each body", async () => {
  const azure = await recording(({ method }) => [method === "PUT" ? 201 : 404]);
  const [root, options] = [
    "abfss://lake@a.dfs.core.windows.net",
    { "adls.endpoint": azure.endpoint, "adls.token": "t" },
  ];
  await useEveryRequest(storeAt(root, options), `${root}/file`);
  const puts = azure.requests.filter(({ method }) => method === "PUT");
  expect(puts.map(({ headers, body }) => headers["content-md5"] === digest("md5", body))).toEqual(Array(4).fill(true));
  expect(() => storeAt(root, { ...options, "adls.encryption-scope": "a" })).toThrow("not safe");
});

test("an unknown storage option is an error, and one that only tunes another library earns a warning", async () => {
  const { folder } = await onDisk({});
  const storageOptions = { "s3.endpont": "x" };
  for (const call of [
    () => openTable(folder, { storageOptions }),
    () => createTable(`${folder}2`, { storageOptions, schema: "id int" }),
    () => openCatalog(folder, { storageOptions }),
    () => openPuffin(folder, { storageOptions }),
    () => readInput(folder, { storageOptions }),
  ])
    await expect(async () => call()).rejects.toThrow("unknown storage option s3.endpont");
  const onWarning = vi.fn();
  await openTable(folder, { storageOptions: { "s3.region": "auto", "s3.connect-timeout": 5 }, onWarning });
  await openCatalog(folder, { properties: { warehous: "x" }, onWarning });
  expect(onWarning.mock.calls.flat()).toEqual([
    expect.stringMatching(/: s3.connect-timeout$/),
    expect.stringMatching(/: warehous$/),
  ]);
  const own = { storage: memoryStorage(), storageOptions: { "s3.sse.type": "kms" }, schema: "id int" };
  await expect(createTable(FILE, own)).rejects.toThrow("a store of your own");
});

describe("a catalog that names an endpoint", () => {
  const VENDED = { "s3.access-key-id": "VENDED", "s3.secret-access-key": "secret" };

  /** The user's keys are in the environment. `AWS_ENDPOINT_URL` is theirs, unless `hasEndpoint` is false. */
  async function setUp(served, { given = {}, storageOptions, prefix = "", hasEndpoint = true } = {}) {
    const [own, named] = [await emptyS3(), await emptyS3()];
    vi.stubEnv("AWS_ACCESS_KEY_ID", "OWN");
    vi.stubEnv("AWS_SECRET_ACCESS_KEY", "secret");
    if (hasEndpoint) vi.stubEnv("AWS_ENDPOINT_URL", own.endpoint);
    const settings = { "s3.endpoint": named.endpoint };
    const first = async () => [
      { prefix: "", settings },
      { prefix, settings: { ...settings, ...served } },
    ];
    const store = new CheckedStorage(
      await tableStorage({ location: FILE, given, first, renew: first }, { storageOptions }),
    );
    const signers = ({ requests }) => requests.map(({ headers }) => /=(\w+)\//.exec(headers.authorization)?.[1]);
    return { store, own, named, signers: () => [signers(own), signers(named)] };
  }

  test.each([
    [{}, {}],
    [{ "s3.session-token": "token" }, {}],
    [{ "client.session-token": "token", "s3.access-key-id-2": "x" }, {}],
    [{ "s3.access-key-id": " ", "s3.secret-access-key": " " }, {}],
    [{ "s3.access-key-id": "OWN" }, {}],
    [VENDED, { prefix: "s3://lake/other" }],
    [VENDED, { storageOptions: { ...VENDED, "s3.access-key-id": "OWN" } }],
  ])("with %o and %o never gets the user's keys", async (served, options) => {
    const unplaced = await setUp(served, { ...options, hasEndpoint: false });
    await expect(unplaced.store.find(FILE)).rejects.toThrow(`set s3.endpoint=${unplaced.named.endpoint}`);
    expect(unplaced.signers()).toEqual([[], []]);
    const { store, signers } = await setUp(served, options);
    await store.find(FILE);
    expect(signers()).toEqual([["OWN"], []]);
  });

  test("gets the keys that it vends, or no signature, but not the user's encryption key", async () => {
    for (const [served, options, expected] of [
      [{}, { storageOptions: { anonymous: true }, hasEndpoint: false }, [[], [undefined]]],
      [VENDED, { hasEndpoint: false }, [[], ["VENDED"]]],
      [VENDED, { given: OWN_KEY }, [["VENDED"], []]],
    ]) {
      const { store, signers } = await setUp(served, options);
      await store.find(FILE);
      expect(signers()).toEqual(expected);
    }
  });

  test("has its encryption applied, unless the user has set their own", async () => {
    const served = { ...VENDED, "s3.sse.type": "kms", "s3.sse.key": "alias/k", "s3.acl": "private" };
    for (const [given, encryption] of [
      [{}, { [SSE]: "aws:kms", [`${SSE}-aws-kms-key-id`]: "alias/k" }],
      [{ "s3.sse.type": "s3" }, { [SSE]: "AES256" }],
    ]) {
      const { store, named } = await setUp(served, { given });
      await store.writeAll(FILE, SMALL);
      expect(named.requests.map(protectionIn)).toEqual([{ ...encryption, "x-amz-acl": "private" }]);
    }
  });

  test("as a web server does not get the user's headers", async () => {
    const [catalog, other] = [await emptyS3(), await emptyS3()];
    const storageAt = ({ endpoint }) =>
      tableStorage(
        { location: `${endpoint}/t`, given: { uri: catalog.endpoint }, first: async () => [] },
        { storageOptions: { "http.header.x-key": "secret" } },
      );
    await expect(storageAt(other)).rejects.toThrow("http.header.x-key is not sent");
    await new CheckedStorage(await storageAt(catalog)).find(`${catalog.endpoint}/t/file`);
    expect(catalog.requests[0].headers["x-key"]).toBe("secret");
  });
});
