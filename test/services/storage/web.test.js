import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { openTable } from "../../../src/api/index.ts";
import { IcebergTable } from "../../support/iceberg.js";
import { column, ID, parquet, withIds } from "../../support/parquet.js";
import { collect, idsOf, range } from "../../support/stores.js";
import { startProxy } from "../support/proxy.js";
import { serveFiles } from "../support/web.js";
import { deltaWithVectors, icebergWithVectors, SURVIVORS } from "./tables.js";

const WIDE = range(0, 40_000).map((id) => ({ id, text: String(Math.sin(id)).repeat(2) + String(Math.cos(id)) }));
const files = new Map();
let server;

function publish(folder, table) {
  for (const [name, bytes] of table.files) files.set(`${folder}/${name}`, bytes);
}

async function behind(fault) {
  const proxy = await startProxy(server.endpoint, { fault });
  onTestFinished(proxy.stop);
  return proxy;
}

beforeAll(async () => {
  publish("iceberg", icebergWithVectors());
  publish("delta", deltaWithVectors());
  files.set("wide.parquet", parquet([ID, column(2, "text", "string")], WIDE));
  server = await serveFiles(files);
});
afterAll(() => server?.stop());

test("a server that ignores Range gives the right rows", async () => {
  const { endpoint } = await behind(() => "ignore-range");
  for (const name of ["iceberg", "delta"]) expect(await idsOf(openTable(`${endpoint}/${name}`))).toEqual(SURVIVORS);
  expect(files.get("wide.parquet").length).toBeGreaterThan(1 << 20);
  expect(await collect((await openTable(`${endpoint}/wide.parquet`)).scan().rows())).toEqual(WIDE);
});

test("a server that answers with another range is refused", async () => {
  const { endpoint } = await behind(({ headers }) => {
    headers.range = headers.range.replace(/=([1-9]\d*)/, (_, first) => `=${first - 1}`);
  });
  const opening = openTable(`${endpoint}/wide.parquet`, { storageOptions: { "max-attempts": 2 } });
  await expect(opening).rejects.toThrow("not the range that was asked for");
});

test("a password, a header and a query reach their server, and neither another nor an error", async () => {
  const other = await behind();
  const first = await behind(({ url }) => ({ status: 302, headers: { location: other.endpoint + url.split("?")[0] } }));
  const storageOptions = { "http.header.X-Api-Key": "key-secret" };
  const address = (name) => `${first.endpoint.replace("//", "//me:password-secret@")}/${name}?sig=query-secret`;
  expect(await idsOf(openTable(address("delta"), { storageOptions }))).toEqual(SURVIVORS);
  for (const { url, headers } of first.requests) {
    expect(url).toMatch(/\?sig=query-secret$/);
    expect(headers).toMatchObject({ authorization: `Basic ${btoa("me:password-secret")}`, "x-api-key": "key-secret" });
  }
  expect(JSON.stringify(other.requests.map(({ url, headers }) => [url, headers]))).not.toMatch(/secret|authorization/);
  const error = await openTable(address("absent"), { storageOptions }).catch((thrown) => thrown);
  expect(error.code).toBe("not-found");
  expect(error.stack).not.toContain("secret");
});

test("a table cannot have files on another server", async () => {
  const other = await behind();
  publish("astray", new IcebergTable([ID]).append(withIds([1]), { file_path: `${other.endpoint}/wide.parquet` }));
  await expect(idsOf(openTable(`${server.endpoint}/astray`))).rejects.toMatchObject({ code: "unsupported" });
  expect(other.requests).toEqual([]);
});

test("with no listing, later commits are found by their names", async () => {
  const [iceberg, delta] = [new IcebergTable([ID]).append(withIds([1])), deltaWithVectors()];
  publish("growing-iceberg", iceberg);
  publish("growing-delta", delta);
  const tables = await Promise.all(["iceberg", "delta"].map((name) => openTable(`${server.endpoint}/growing-${name}`)));
  for (const id of range(5000, 5020)) {
    iceberg.append(withIds([id])).files.delete("metadata/version-hint.text");
    delta.commit(delta.ids([id]));
  }
  publish("growing-iceberg", iceberg);
  publish("growing-delta", delta);
  for (const table of tables) {
    await table.refresh();
    expect(await idsOf(table, { where: "id >= 5000" })).toEqual(range(5000, 5020));
  }
});
