// The built package in real Chromium, after esbuild and Vite have bundled it with no settings of ours.
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { build as esbuild } from "esbuild";
import { build as vite } from "vite";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { root } from "../../../scripts/toolchain.js";
import { createTable } from "../../../src/api/index.ts";
import { openStorage } from "../../../src/storage/open-storage.ts";
import { range } from "../../support/stores.js";
import { launchChromium, npmInstall } from "../support/chromium.js";
import { run } from "../support/command.js";
import { filesIn, upload } from "../support/files.js";
import { startMinio } from "../support/minio.js";
import { serve } from "../support/proxy.js";
import { serveFiles } from "../support/web.js";

const RUNTIMES = {
  bun: ["bun@1.5.0", []],
  deno: ["deno@2.9.6", ["run", "--allow-read", "--allow-env", "--allow-sys", "--allow-net=127.0.0.1"]],
};
const MOST_GZIPPED_BYTES = 500_000;
const PAGE = '<!doctype html><script type="module" src="./page.js"></script>';
/** Enough to start workers. */
const ROWS = 40_000;
const TABLES = {
  delta: {
    tableFormat: "delta",
    properties: { "delta.columnMapping.mode": "name", "delta.enableDeletionVectors": true },
  },
  iceberg: { formatVersion: 3 },
};

const BUNDLERS = {
  async esbuild(outdir) {
    const entry = { absWorkingDir: project, entryPoints: ["page.js"], outdir };
    await esbuild({ ...entry, bundle: true, format: "esm", splitting: true, minify: true, logLevel: "error" });
    writeFileSync(join(outdir, "index.html"), PAGE);
  },
  vite: (outDir) => vite({ root: project, configFile: false, logLevel: "error", build: { outDir } }),
};

const project = mkdtempSync(join(tmpdir(), "lakekit-page-"));
const expected = {};
let minio;
let web;
let browser;

/** Each table's address and options, on the web server and on S3. */
const places = () =>
  Object.keys(TABLES).flatMap((name) => [
    [name, `${web.endpoint}/${name}`, {}],
    [name, `s3://lake/${name}`, { storageOptions: minio.properties }],
  ]);

async function summariseIn(command, ...given) {
  const script = `import { summarise } from "./page.js"; console.log(JSON.stringify(await summarise(...${JSON.stringify(given)})));`;
  writeFileSync(join(project, "run.js"), script);
  const env = { DENO_NO_UPDATE_CHECK: "1", DO_NOT_TRACK: "1" };
  const { status, stdout, stderr } = await run(command[0], [...command.slice(1), "run.js"], { cwd: project, env });
  expect(status, stderr).toBe(0);
  return JSON.parse(stdout);
}

beforeAll(async () => {
  mkdirSync(join(project, "node_modules"));
  symlinkSync(root, join(project, "node_modules", "lakekit"));
  copyFileSync(new URL("page.js", import.meta.url), join(project, "page.js"));
  writeFileSync(join(project, "index.html"), PAGE);
  writeFileSync(join(project, "package.json"), '{ "type": "module", "dependencies": { "lakekit": "*" } }');

  const schema = "id long, price decimal(10, 2), seen timestamptz, note string, tags list<string>";
  const from = range(0, ROWS).map((id) => ({
    id,
    price: `${id}.25`,
    seen: "2026-01-31T12:00:00.000001Z",
    note: `é${id}`.repeat(50),
    tags: id % 3 ? [`tag ${id % 7}`] : null,
  }));
  for (const [name, options] of Object.entries(TABLES)) {
    const table = await createTable(join(project, "tables", name), { ...options, schema, from });
    await table.delete({ where: "id IN (3, 5, 39999)" });
    await table.alter({ renameColumn: "note", to: "remark" });
    expected[name] = await summariseIn([process.execPath], table.location, {}, 2);
  }
  const files = new Map(filesIn(join(project, "tables")));
  expect([...files.keys()].filter((name) => /\.(bin|puffin)$/.test(name))).toHaveLength(2);
  web = await serveFiles(files);
  minio = await startMinio();
  await upload(openStorage("s3://lake", minio), "s3://lake", files);

  browser = await launchChromium();
});
afterAll(async () => {
  await Promise.all([browser?.close(), web?.stop(), minio?.stop()]);
  rmSync(project, { recursive: true });
});

test("Node gives the rows that were written", () => {
  const firstIds = range(0, 20).filter((id) => id !== 3 && id !== 5);
  expect(expected.delta).toMatchObject({ rows: ROWS - 3, firstIds, warnings: [] });
  expect(expected.iceberg).toEqual(expected.delta);
});

describe.each(Object.keys(BUNDLERS))("bundled by %s", (bundler) => {
  let files;
  beforeAll(async () => {
    await BUNDLERS[bundler](join(project, bundler));
    files = new Map(filesIn(join(project, bundler)));
  });

  async function openPage(headers = {}) {
    const loaded = new Set();
    const site = await serve(({ url }, response) => {
      const name = url.slice(1) || "index.html";
      if (!files.has(name)) return response.writeHead(404).end();
      loaded.add(name);
      response.writeHead(200, { ...headers, "content-type": name.endsWith(".js") ? "text/javascript" : "text/html" });
      response.end(files.get(name));
    });
    const page = await browser.newPage();
    onTestFinished(() => Promise.all([page.close(), site.stop()]));
    await page.goto(site.endpoint);
    return { page, loaded, summarise: (...given) => page.evaluate((args) => globalThis.summarise(...args), given) };
  }

  test("Chromium gives Node's rows over HTTP and S3, on workers, without isolation", async () => {
    const { page, loaded, summarise } = await openPage();
    let workers = 0;
    page.on("worker", () => workers++);
    for (const [name, location, options] of places())
      expect(await summarise(location, options, 2)).toEqual(expected[name]);
    expect(workers).toBeGreaterThan(0);
    expect(await page.evaluate(() => globalThis.crossOriginIsolated)).toBe(false);
    const gzipped = (names) => [...names].reduce((sum, name) => sum + gzipSync(files.get(name)).length, 0);
    console.log(`${bundler}: reading loaded ${gzipped(loaded)} of ${gzipped(files.keys())} bytes, gzipped`);
    expect(gzipped(loaded)).toBeLessThan(MOST_GZIPPED_BYTES);
    const [filesBefore, workersBefore] = [loaded.size, workers];
    const totals = await page.evaluate((location) => globalThis.totals(location, 2), `${web.endpoint}/delta`);
    expect([totals.length, totals[0] + totals[1]]).toEqual([2, ROWS - 3]);
    expect(
      [loaded.size > filesBefore, workers > workersBefore],
      "a query loads its engine, and runs on workers",
    ).toEqual([true, true]);
  });

  if (bundler !== "esbuild") return;
  test("a page that forbids workers and eval scans on its own thread, and says so", async () => {
    const { summarise } = await openPage({ "content-security-policy": "script-src 'self' 'wasm-unsafe-eval'" });
    const warning = expect.stringContaining("worker threads cannot be started");
    expect(await summarise(`${web.endpoint}/delta`, {}, 2)).toEqual({
      ...expected.delta,
      warnings: expect.arrayContaining([warning]),
    });
  });
});

test.runIf(process.env.LAKEKIT_SOAK).each(Object.keys(RUNTIMES))("%s gives Node's rows", async (runtime) => {
  const [spec, args] = RUNTIMES[runtime];
  const command = [join(await npmInstall(runtime, spec), "node_modules/.bin", runtime), ...args];
  const local = Object.keys(TABLES).map((name) => [name, join(project, "tables", name), {}]);
  for (const [name, location, options] of [...local, ...places()])
    expect(await summariseIn(command, location, options, 2)).toEqual(expected[name]);
});
