// Runs the `sh` and `ts` examples of each page of the manual, in order, in a folder that has what they speak of.
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { transformSync } from "esbuild";
import { afterAll, beforeAll, expect, test } from "vitest";
import { copyTable, createTable, openTable } from "../../dist/index.js";
import { ensurePython, root } from "../../scripts/toolchain.js";
import { toFolder } from "../support/stores.js";
import { rowsOf } from "../support/tables.js";
import { startTemporal, startWorker } from "./cluster/temporal.js";
import { startKafka } from "./sink/support/kafka.js";
import { run } from "./support/command.js";
import { startMinio } from "./support/minio.js";
import { startRestCatalog } from "./support/rest-catalog.js";

const PAGES = [
  "README.md",
  ...readdirSync("docs")
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
/** The names that examples use without saying where they come from. */
const GIVEN = `
  const lakekit = await import("lakekit");
  Object.assign(globalThis, lakekit, { countries: ["DE", "KE"], days: 2, signal: AbortSignal.timeout(3000) });
  Object.assign(globalThis, { table: await lakekit.openTable("lake/orders"), request: Buffer.from('{"order_id":1,"ordered_at":"2026-01-01T00:00:00Z"}') });`;
const servers = {};
let orders;

const blocksOf = (page) =>
  Array.from(readFileSync(page, "utf8").matchAll(/^```(\w+)\n(.*?)^```/gms), ([, language, text]) => ({
    language,
    text,
  }));
const bytesOf = async (format) => {
  const scan = orders.scan({ select: ["order_id", "ordered_at", "country", "total"], limit: 20 });
  return Buffer.from(await new Response(ReadableStream.from(scan.encode(format))).arrayBuffer());
};

beforeAll(async () => {
  [servers.minio, servers.temporal, servers.kafka] = await Promise.all([startMinio(), startTemporal(), startKafka()]);
  [servers.rest, servers.worker] = await Promise.all([
    startRestCatalog(servers.minio),
    startWorker(servers.temporal, [], servers.minio.env),
  ]);
  orders = await openTable("demo/orders");
  const storageOptions = servers.minio.properties;
  for (const name of ["orders", "events"]) await copyTable(orders, `s3://lake/${name}`, { storageOptions });
  for (const name of ["orders", "old"]) await copyTable(orders, `sales.${name}`, { catalog: servers.rest.properties });
});
afterAll(() => Promise.all(Object.values(servers).map((server) => server.stop())));

async function makeFolder() {
  const [csv, jsonl, parquet] = await Promise.all(["csv", "jsonl", "parquet"].map(bytesOf));
  const folder = toFolder([
    ...["orders", "january", "refunds"].map((name) => [`${name}.csv`, csv]),
    ["corrections.jsonl", jsonl],
    ["events.jsonl", jsonl],
    ["february.parquet", parquet],
    ["lakekit.yaml", JSON.stringify({ catalog: { prod: servers.rest.properties } })],
  ]);
  for (const name of ["orders", "events"]) await copyTable(orders, join(folder, "lake", name));
  const vectors = await createTable(join(folder, "vectors"), { from: [{ id: 1 }, { id: 2 }], formatVersion: 3 });
  await vectors.delete({ where: "id = 1" });
  symlinkSync((await rowsOf(vectors.files()))[0].delete_files[0], join(folder, "deletes.puffin"));
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(root, join(folder, "node_modules/lakekit"));
  symlinkSync(join(root, "node_modules/@opentelemetry"), join(folder, "node_modules/@opentelemetry"));
  return folder;
}

test.each(PAGES.filter((page) => blocksOf(page).some(({ language }) => /^(sh|ts)$/.test(language))))(
  "%s",
  async (page) => {
    const cwd = await makeFolder();
    const env = {
      ...servers.minio.env,
      LAKEKIT_CONFIG: join(cwd, "lakekit.yaml"),
      HOME: cwd,
      PATH: `${dirname(ensurePython())}:${process.env.PATH}`,
    };
    for (const [at, { language, text: written }] of blocksOf(page).entries()) {
      const text = written
        .replaceAll("localhost:9092", servers.kafka.brokers)
        .replaceAll("localhost:7233", servers.temporal.address)
        .replaceAll("http://localhost:8181", servers.rest.uri)
        .replaceAll("http://localhost:9000", servers.minio.endpoint);
      if (!["sh", "ts", "properties"].includes(language)) continue;
      expect(text, "an example reaches only the servers of this test").not.toMatch(
        /\b(https?|gs|abfss):\/\/(?!127\.0\.0\.1)|localhost/,
      );
      if (language === "properties") {
        // A sink's config is saved under its name.
        writeFileSync(join(cwd, `${/^name=(.*)/m.exec(text)[1]}.properties`), text);
        continue;
      }
      writeFileSync(join(cwd, "given.mjs"), GIVEN);
      writeFileSync(join(cwd, `${at}.mjs`), language === "ts" ? transformSync(text, { loader: "ts" }).code : "");
      const shell = `set -euo pipefail; lakekit() { "${process.execPath}" "${root}bin/lakekit.js" "$@"; }\n${text}`;
      const done = await (language === "sh"
        ? run("bash", ["-c", shell], { cwd, env })
        : run(process.execPath, ["--import", "./given.mjs", `${at}.mjs`], { cwd, env }));
      expect(done.status, `${text}\n${done.stderr}`).toBe(0);
    }
  },
);
