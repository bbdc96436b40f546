// Installs lakekit outside the checkout, as a user would, and scans a table in each way that it can be used.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { parquetWriteBuffer } from "hyparquet-writer";

const ROWS = 600_000;
const checkout = resolve(".");
const scratch = mkdtempSync(join(tmpdir(), "lakekit-package-"));
const run = (cwd, command, ...args) =>
  execFileSync(command, args, { cwd, stdio: ["ignore", "pipe", "inherit"] })
    .toString()
    .trim();

// Large enough to start workers, which must survive installing and bundling.
const table = join(scratch, "large.parquet");
const data = Array.from({ length: ROWS }, (_, row) => `row number ${row} of a large table`);
writeFileSync(table, Buffer.from(parquetWriteBuffer({ columnData: [{ name: "text", data }] })));

const PROGRAM = `import { openTable } from "lakekit";
async function main() {
  let rows = 0;
  const table = await openTable(process.argv[2], { onWarning: console.log });
  for await (const batch of table.scan({ threads: 2 })) rows += batch.numRows;
  console.log(rows, process.report.getReport().workers.length);
}
main();`;

const ENTRIES_PROGRAM = `import { openTable } from "lakekit";
import { connectCluster } from "lakekit/cluster";
import { openViewer } from "lakekit/ui";
const { url, close } = await openViewer(await openTable(process.argv[2]));
const statuses = await Promise.all(["page.js", "api/table"].map(async (path) => (await fetch(url + path)).status));
console.log(await connectCluster().catch((error) => error.message), ...statuses);
await close();`;

const SINK_PROGRAM = `const keys = Reflect.ownKeys(Promise).length;
const { createSink } = await import("lakekit/sink");
const common = { name: "n", topics: "t", "bootstrap.servers": "127.0.0.1:1" };
await (await createSink({ ...common, hostname: "127.0.0.1" })).close();
const input = (async function* () { yield Buffer.from('{"id":1}'); })();
const sink = await createSink({ ...common, "delta.tables": "t", "delta.tables.auto-create-enabled": true }, { input });
console.log((await sink.run()).rowsWritten, Reflect.ownKeys(Promise).length === keys);`;

const TYPED_PROGRAM = `export * as cluster from "lakekit/cluster";
export * as ui from "lakekit/ui";
import { LakeError, openTable, sql } from "lakekit";
import { createSink } from "lakekit/sink";
export const written: number = (await (await createSink({}, { transform: (record) => record })).run()).rowsWritten;
const scan = (await openTable("orders")).scan({ where: sql\`id = \${1n}\` });
export const facts: [bigint, string[], boolean] = [await scan.count(), (await scan.schema()).names as string[], new LakeError("io", "").retryable];
// @ts-expect-error: a limit is a number
(await openTable("orders")).scan({ limit: "1" });`;

function install(name, source, ...flags) {
  const project = join(scratch, name);
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), '{ "private": true, "type": "module" }');
  writeFileSync(join(project, "main.js"), PROGRAM);
  run(project, "npm", "install", source, ...flags);
  const command = join(project, "node_modules", ".bin", "lakekit");
  assert.equal(run(project, command, "count", table, "--where", "text LIKE 'row%'"), String(ROWS));
  assert.equal(run(project, command, "scan", "node_modules/lakekit/demo/orders").split("\n").length, 1000);
  assert.equal(run(project, process.execPath, "main.js", table), `${ROWS} 2`);
  assert.match(run(project, command, "demo"), /rows deleted/);
  writeFileSync(join(project, "entries.js"), ENTRIES_PROGRAM);
  assert.match(run(project, process.execPath, "entries.js", table), /npm install @temporalio.* 200 200$/);
  console.log(`installed from ${name}: the command, the library and the viewer work`);
  return project;
}

/** The working tree as a repository of its own, so that what is not committed yet is checked too. */
function asRepository() {
  const repository = join(scratch, "repository");
  const files = run(checkout, "git", "ls-files", "--cached", "--others", "--exclude-standard").split("\n");
  const deleted = run(checkout, "git", "ls-files", "--deleted").split("\n");
  for (const file of files.filter((name) => !deleted.includes(name))) cpSync(file, join(repository, file));
  run(repository, "git", "init", "--quiet", "--initial-branch=main");
  run(repository, "git", "add", ".");
  run(
    repository,
    "git",
    "-c",
    "user.name=check",
    "-c",
    "user.email=check@example.com",
    "commit",
    "--quiet",
    "--no-gpg-sign",
    "-m",
    "Check",
  );
  return repository;
}

try {
  const repository = asRepository();
  // As in a fresh clone, nothing has been installed or built there.
  run(repository, "npm", "pack", "--silent", "--pack-destination", scratch);
  const project = install(
    "npm pack",
    join(
      scratch,
      readdirSync(scratch).find((name) => name.endsWith(".tgz")),
    ),
    "--engine-strict",
  );
  const { packages } = JSON.parse(readFileSync(join(project, "package-lock.json"), "utf8"));
  assert.deepEqual(
    Object.keys(packages).filter((name) => packages[name].hasInstallScript),
    [],
  );
  writeFileSync(join(project, "sink.js"), SINK_PROGRAM);
  assert.equal(run(project, process.execPath, "sink.js"), "1 true");
  console.log("its sink lands a record, and loads its Kafka and ClickHouse clients");
  const { components } = JSON.parse(readFileSync(join(project, "node_modules/lakekit/dist/sbom.cdx.json"), "utf8"));
  assert.ok(components.some(({ purl }) => purl.startsWith("pkg:npm/%40platformatic/kafka@")));
  console.log(`its bill of materials lists ${components.length} bundled packages`);
  const megabytes = Number.parseInt(run(project, "du", "-sk", "node_modules"), 10) / 1000;
  assert.ok(megabytes < 40, `the install takes ${megabytes} MB`);
  console.log(`the install takes ${megabytes.toFixed(1)} MB`);
  install("a git URL", `git+${pathToFileURL(repository)}`);

  writeFileSync(join(project, "typed.ts"), TYPED_PROGRAM);
  const tsc = join(checkout, "node_modules", "typescript", "bin", "tsc");
  const typeFlags = "--noEmit --strict --module nodenext --target es2022 --types node".split(" ");
  execFileSync(process.execPath, [tsc, ...typeFlags, "typed.ts"], { cwd: project, stdio: "inherit" });
  console.log("its types check in a strict project");

  // The bundles lie outside the project, where no node_modules can help them.
  const bundling = { absWorkingDir: project, entryPoints: ["main.js"], bundle: true, logLevel: "warning" };
  for (const [format, outfile] of [
    ["esm", "../bundle.mjs"],
    ["cjs", "../bundle.cjs"],
  ]) {
    await build({ ...bundling, platform: "node", format, outfile });
    assert.equal(run(project, process.execPath, outfile, table), `${ROWS} 2`);
    console.log(`bundled as ${format}: it scans`);
  }
  const { metafile } = await build({
    ...bundling,
    platform: "browser",
    format: "esm",
    outfile: "../browser.js",
    metafile: true,
  });
  assert.deepEqual(
    Object.values(metafile.outputs).flatMap((output) => output.imports),
    [],
  );
  assert.doesNotMatch(readFileSync(join(scratch, "browser.js"), "utf8"), /["']node:/);
  console.log("bundled for a browser: it imports nothing");
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
