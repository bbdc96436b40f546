// Maven does not have Unity Catalog's server, so this stands in for it, answering as its OpenAPI documents say.
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, afterEach, beforeAll, expect, test, vi } from "vitest";
import { createTable, openCatalog, openTable } from "../../../src/api/index.ts";
import { openStorage } from "../../../src/storage/open-storage.ts";
import { DeltaTable, deltaField, lines, logName, metaData, protocol } from "../../support/delta.js";
import { collect, idsOf } from "../../support/stores.js";
import { deltaWithVectors, SURVIVORS } from "../storage/tables.js";
import { lakekit } from "../support/command.js";
import { upload } from "../support/files.js";
import { startMinio } from "../support/minio.js";
import { expiringKeys, inFrontOf, json } from "./gates.js";

const API = "/api/2.1/unity-catalog";
const TOKEN = "unity-token";
const stagedName = (version) => `${String(version).padStart(20, "0")}.11111111-2222-3333-4444-555555555555.json`;

let minio;

/** Versions up to 2 are published, and 3 is only staged. The 3 in the log is one that the catalog never accepted. */
function managedTable() {
  const table = new DeltaTable();
  table.files.set(logName(0), lines([protocol("catalogManaged"), metaData([deltaField("id", "integer")])]));
  table.commit(table.ids([1]));
  for (const version of [2, 3])
    table.files.set(`_delta_log/_staged_commits/${stagedName(version)}`, lines([table.ids([version])]));
  table.files.set(logName(2), table.files.get(`_delta_log/_staged_commits/${stagedName(2)}`));
  table.files.set(logName(3), lines([table.ids([99])]));
  return table;
}

async function startUnity(milliseconds = 60_000) {
  const keys = await expiringKeys(minio, milliseconds);
  const table = (name, more) => ({
    name,
    table_id: `id-${name}`,
    table_type: "EXTERNAL",
    data_source_format: "DELTA",
    storage_location: `s3://lake/${name}/`,
    ...more,
  });
  const tables = [
    table("managed", { table_type: "MANAGED", properties: { "delta.feature.catalogManaged": "supported" } }),
    table("masked", { columns: [{ name: "id", mask: { function_name: "main.sales.hide" } }] }),
    table("plain"),
    table("view", { table_type: "VIEW", data_source_format: undefined }),
  ];
  const unity = { keys, tables, staged: [2], operations: [] };
  const server = await inFrontOf(minio.endpoint, async ({ url, headers, body }) => {
    if (headers.authorization !== `Bearer ${TOKEN}`) return json({ error_code: "UNAUTHENTICATED" }, 401);
    const { pathname, searchParams } = new URL(url.slice(API.length), "http://unity");
    if (pathname === "/catalogs") return json({ catalogs: [{ name: "main" }] });
    if (pathname === "/schemas") return json({ schemas: [{ name: "sales" }] });
    if (pathname === "/tables") {
      const at = Number(searchParams.get("page_token"));
      return json({ tables: tables.slice(at, at + 3), next_page_token: at === 0 ? "3" : null });
    }
    if (pathname === "/temporary-table-credentials") {
      unity.operations.push(JSON.parse(body).operation);
      const { id, secret, token, expires } = await keys.issue();
      const aws_temp_credentials = { access_key_id: id, secret_access_key: secret, session_token: token };
      return json({ aws_temp_credentials, expiration_time: expires });
    }
    if (pathname === "/delta/preview/commits") {
      const version = unity.staged.find((staged) => staged >= JSON.parse(body).start_version);
      return json({
        commits: [{ version, file_name: stagedName(version) }],
        latest_table_version: unity.staged.at(-1),
      });
    }
    if (pathname === "/delta/v1/catalogs/main/schemas/sales/tables/managed" && !unity.isOld) {
      const commits = unity.staged.map((version) => ({ version, "file-name": stagedName(version) })).reverse();
      return json({ metadata: { "table-uuid": "id-managed" }, commits, "latest-table-version": unity.staged.at(-1) });
    }
    const found = tables.find(({ name }) => pathname === `/tables/main.sales.${name}`);
    return found ? json(found) : json({ error_code: "TABLE_NOT_FOUND", message: "Table not found" }, 404);
  });
  const catalog = { type: "unity", uri: server.endpoint, token: TOKEN, "s3.endpoint": keys.proxy.endpoint };
  return Object.assign(unity, { server, catalog });
}

beforeAll(async () => {
  minio = await startMinio();
  const storage = openStorage("s3://lake", minio);
  await upload(storage, "s3://lake/plain", deltaWithVectors().files);
  await upload(storage, "s3://lake/managed", managedTable().files);
});
afterEach(() => vi.unstubAllEnvs());
afterAll(() => minio?.stop());

test("a table is read with temporary credentials, which are renewed before they expire", async () => {
  const { catalog, keys } = await startUnity(1500);
  const table = await openTable("main.sales.plain", { catalog });
  await sleep(1600);
  expect(await idsOf(table)).toEqual(SURVIVORS);
  expect(keys.sessions.size).toBeGreaterThan(1);
  expect(JSON.stringify(keys.proxy.requests.map(({ headers }) => headers))).not.toContain(TOKEN);
});

test.each([false, true])(
  "a catalog-managed table has the catalog's commits and no others (older server: %s)",
  async (isOld) => {
    const unity = Object.assign(await startUnity(), { isOld });
    const { catalog } = unity;
    const ids = async (table) => (await idsOf(table)).sort();
    const table = await openTable("main.sales.managed", { catalog });
    expect([table.version, await ids(table)]).toEqual([2, [1, 2]]);
    unity.staged.push(3);
    await table.refresh();
    expect([table.version, await ids(table)]).toEqual([3, [1, 2, 3]]);
    expect(await ids(openTable("main.sales.managed", { catalog, version: 1 }))).toEqual([1]);
    await expect(openTable("main.sales.managed", { catalog, version: 4 })).rejects.toThrow("its latest is 3");
    unity.tables[0].table_id = "another";
    await expect(table.refresh()).rejects.toThrow("another table has taken the place");
  },
);

test("by path such a table is refused, with the way out", async () => {
  const { stderr, status } = await lakekit(["scan", "s3://lake/managed"], { env: minio.env });
  expect([status, stderr]).toEqual([1, expect.stringMatching(/catalogManaged.*catalog\.schema\.table.*--catalog/)]);
});

test("what only the catalog's own engine can read is refused by name, and so is a change to a managed table", async () => {
  const { catalog } = await startUnity();
  await expect(openTable("main.sales.masked", { catalog })).rejects.toThrow("column mask");
  await expect(openTable("main.sales.view", { catalog })).rejects.toThrow("its type is VIEW");
  await expect(openTable("main.sales.absent", { catalog })).rejects.toMatchObject({ code: "not-found" });
  await expect(openTable("sales.plain", { catalog })).rejects.toThrow("catalog.schema.table");
  await expect((await openCatalog(catalog)).dropTable("main.sales.plain")).rejects.toThrow("cannot drop");
  const table = await openTable("main.sales.managed", { catalog });
  await expect(table.append([{ id: 1 }])).rejects.toThrow("can only be read");
});

test("an external table takes writes, with credentials that only the first write asks for", async () => {
  const { catalog, tables, operations } = await startUnity();
  tables[2].storage_location = "s3://lake/written";
  await createTable("s3://lake/written", { tableFormat: "delta", schema: "id int", storageOptions: minio.properties });
  const table = await openTable("main.sales.plain", { catalog });
  expect(operations).toEqual(["READ"]);
  await Promise.all([table.append([{ id: 1 }]), table.append([{ id: 1 }])]);
  expect([operations, await idsOf(table)]).toEqual([
    ["READ", "READ_WRITE"],
    [1, 1],
  ]);
});

test("tables are listed over pages, with Databricks' variables, whose token no other host gets", async () => {
  const [{ server }, other] = [await startUnity(), await startUnity()];
  vi.stubEnv("DATABRICKS_HOST", server.endpoint);
  vi.stubEnv("DATABRICKS_TOKEN", TOKEN);
  const names = async (catalog) =>
    (await collect((await openCatalog(catalog)).tables().rows())).map(({ table }) => table);
  expect(await names(server.endpoint + API)).toEqual(
    ["managed", "masked", "plain", "view"].map((name) => `main.sales.${name}`),
  );
  await expect(names(other.server.endpoint + API)).rejects.toMatchObject({ code: "unauthorized" });
});
