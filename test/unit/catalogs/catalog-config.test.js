import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { createTable, openCatalog, openTable, readInput } from "../../../src/api/index.ts";
import { configuredCatalog } from "../../../src/catalogs/config.ts";
import { formatName, parseName } from "../../../src/catalogs/table-name.ts";
import { tableStorage } from "../../../src/catalogs/table-storage.ts";
import { isInside } from "../../../src/storage/location.ts";
import { IcebergTable } from "../../support/iceberg.js";
import { ID, withIds } from "../../support/parquet.js";
import { collect, idsOf, toFolder } from "../../support/stores.js";

const PYICEBERG = `# As PyIceberg's manual has it.
default-catalog: Prod
max-workers: 8
catalog:
  prod:
    uri: http://127.0.0.1:1/ws/
    credential: t-1234:se#cret
    rest.sigv4-enabled: true
    s3:
      endpoint: http://127.0.0.1:2
    auth:
      oauth2:
        client_id: me
  my_glue:
    type: glue
    glue.id: 012345678901
`;

const atHome = (files) => vi.stubEnv("HOME", toFolder(Object.entries(files)));

beforeEach(() => void atHome({}));
afterEach(() => vi.unstubAllEnvs());

test.each([
  ["plain", PYICEBERG],
  ["from Windows", `\ufeff${PYICEBERG.replaceAll("\n", "\r\n")}`],
])("a .pyiceberg.yaml is read as it is: %s", async (_, text) => {
  atHome({ ".pyiceberg.yaml": text });
  expect((await configuredCatalog()).settings).toEqual({
    uri: "http://127.0.0.1:1/ws/",
    credential: "t-1234:se#cret",
    "rest.sigv4-enabled": "true",
    "s3.endpoint": "http://127.0.0.1:2",
    "auth.oauth2.client-id": "me",
  });
  expect((await configuredCatalog("my_glue")).settings["glue.id"]).toBe("012345678901");
});

test("variables win over files, and lakekit's file over PyIceberg's without mixing", async () => {
  atHome({ ".pyiceberg.yaml": PYICEBERG, ".lakekit.yaml": "catalog:\n  prod:\n    uri: own\n    token: a\n" });
  vi.stubEnv("PYICEBERG_CATALOG__PROD__S3__ACCESS_KEY_ID", "id");
  vi.stubEnv("PYICEBERG_CATALOG__PROD__TOKEN", "b");
  vi.stubEnv("LAKEKIT_CATALOG__PROD__TOKEN", "c");
  expect((await configuredCatalog("prod")).settings).toEqual({ uri: "own", token: "c", "s3.access-key-id": "id" });
  await expect(configuredCatalog("test")).rejects.toThrow("choose from prod, my_glue");
});

test("a damaged file is named with its line, and not quoted", async () => {
  atHome({ ".pyiceberg.yaml": "catalog:\n  prod:\n    token: secret: x\n" });
  const error = await openCatalog("prod").catch((thrown) => thrown);
  expect(error.message).toMatch(/\.pyiceberg\.yaml: line 3 is not valid YAML/);
  expect(error.stack).not.toContain("secret");
});

test.each([
  [{ uri: "thrift://127.0.0.1:1", "hive.kerberos-authentication": true }, "needs Kerberos is"],
  [{ type: "dynamodb" }, "the catalog type dynamodb is"],
])("%j is refused by name", async (properties, text) => {
  await expect(openCatalog(properties)).rejects.toThrow(`${text} not supported`);
});

test("a SQL catalog's password reaches no error", async () => {
  const failures = ["mysql", "postgresql+psycopg2"].map((kind) =>
    openTable("a.b", { catalog: `${kind}://me:secret@127.0.0.1:1/db` }).catch((error) => error),
  );
  const [other, unreached] = await Promise.all(failures);
  expect([other.code, unreached.code]).toEqual(["unsupported", "io"]);
  expect(other.stack + unreached.stack).not.toContain("secret");
});

test("names with dots and quotes go there and back", () => {
  const name = ["a b", "v1.2", 'say "hi"', "é"];
  expect(formatName(name)).toBe('a b."v1.2"."say ""hi""".é');
  expect(parseName(formatName(name))).toEqual(name);
  for (const text of ["", "a..b", "a.", '"a', 'a"b']) expect(() => parseName(text)).toThrow("not a name");
});

test.each([
  ["s3://b/t", "s3a://b/t/data/x", true],
  ["file:/t/", "/t/x", true],
  ["s3://b/t", "s3://b/t2/x", false],
  ["s3://b/t", "gs://b/t/x", false],
  ["/t", "/t/data/../../x", false],
  ["/t", "/t", false],
])("whether %s holds %s", (folder, location, expected) => {
  expect(isInside(folder, location)).toBe(expected);
});

test("a warehouse's folders are a catalog", async () => {
  const { files } = new IcebergTable([ID]).append(withIds([1, 2]));
  const under = (folder) => [...files].map(([name, bytes]) => [join(folder, name), bytes]);
  const warehouse = toFolder([...under("sales/orders"), ...under("sales/eu/v1.2")]);
  const catalog = await openCatalog({ type: "hadoop", warehouse });
  expect((await collect(catalog.tables().rows())).map(({ table }) => table)).toEqual([
    "sales.orders",
    'sales.eu."v1.2"',
  ]);
  expect(await idsOf(openTable('sales.eu."v1.2"', { catalog: warehouse }))).toEqual([1, 2]);
  await expect(openTable("sales.absent", { catalog })).rejects.toMatchObject({ code: "not-found" });
  await expect(openTable('"..".orders', { catalog })).rejects.toMatchObject({ code: "invalid-argument" });
  await expect(catalog.dropTable("sales.orders")).rejects.toThrow("only a purge");
  await expect(catalog.dropTable("sales.orders", { purge: true })).rejects.toThrow("was moved here");
});

test("a table is made in a warehouse, and purged from it without its neighbour", async () => {
  const warehouse = toFolder([]);
  const catalog = await openCatalog(warehouse);
  for (const name of ["db.t", "db.t2"]) await createTable(name, { catalog, schema: "id int", from: withIds([1]) });
  await expect(createTable("db.t", { catalog, schema: "id int" })).rejects.toMatchObject({ code: "already-exists" });
  expect(await idsOf(openTable(join(warehouse, "db/t")))).toEqual([1]);
  await (await openTable("db.t", { catalog })).append(readInput(toFolder([["a.csv", "id\n2\n"]])), { once: true });
  await catalog.dropTable("db.t", { purge: true });
  const left = readdirSync(join(warehouse, "db/t"), { recursive: true, withFileTypes: true });
  expect(left.filter((entry) => entry.isFile())).toEqual([]);
  expect(await collect(catalog.tables().rows())).toEqual([{ table: "db.t2", namespace: "db", name: "t2" }]);
  expect(await idsOf(openTable("db.t2", { catalog }))).toEqual([1]);
});

test("a remote catalog leads to local files only if its warehouse is set to be local", async () => {
  const storageFor = (given) => tableStorage({ location: "file:/lake/t", given }, {});
  await expect(storageFor({ uri: "https://catalog.test" })).rejects.toThrow("cannot lead to local files");
  await expect(storageFor({ uri: "http://localhost.test" })).rejects.toThrow("cannot lead to local files");
  for (const given of [{ uri: "https://catalog.test", warehouse: "file:/lake" }, { uri: "http://localhost:8181" }])
    expect((await storageFor(given)).identity).toBe("file");
});
