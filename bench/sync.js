// Syncing 10,000 files, and what sorting, clustering and bloom filters prune, in lakekit and in DuckDB.
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { createTable, openTable, query } from "../dist/index.js";
import { ensurePython, pythonEnv, root, runMain, runStep, StepError } from "../scripts/toolchain.js";
import { median } from "./measure.js";
import { markdownTable, whole } from "./report.js";
import { tablesFolder } from "./workloads.js";

const FILES = 10_000;
const folder = `${tablesFolder}-sync`;
const FILTERS = ["l_partkey = 123456", "l_suppkey BETWEEN 5000 AND 5020"];
const BLOOM = { "write.parquet.bloom-filter-enabled.column.l_partkey": true };

/** In a process of its own, as a user runs it. */
function timeCommand(...args) {
  const start = performance.now();
  execFileSync(process.execPath, [join(root, "bin/lakekit.js"), ...args], { stdio: ["ignore", "ignore", "inherit"] });
  return whole(performance.now() - start);
}

async function syncing(tableFormat, to) {
  const location = join(folder, tableFormat);
  const rows = (count) =>
    query(`SELECT range % ${count} AS part, range AS id, 'row ' || range AS note FROM range(0, ${count * 10})`);
  const properties = tableFormat === "delta" ? { "delta.enableDeletionVectors": true } : {};
  const table = await createTable(location, { tableFormat, properties, partitionBy: "part", from: rows(FILES) });
  const times = [timeCommand("sync", location, "--to", to)];
  for (const change of [() => table.append(rows(1)), () => table.delete({ where: "id = 7" })]) {
    await change();
    times.push(timeCommand("sync", location, "--to", to));
  }
  const [own, mirror] = await Promise.all(
    [table, await openTable(location, { tableFormat: to })].map((one) => one.scan().count()),
  );
  if (own !== mirror) throw new StepError(`The ${to} mirror has ${mirror} rows, and its source ${own}.`);
  return [`${tableFormat} to ${to}`, ...times];
}

async function pruning(python, label, properties, compaction) {
  const from = (await openTable(join(tablesFolder, "lineitem.parquet"))).scan();
  const table = await createTable(join(folder, label), {
    from,
    properties: { "write.target-file-size-bytes": 2 ** 22, ...properties },
  });
  const start = performance.now();
  if (compaction) await table.compact(compaction);
  const row = [label, whole(compaction && performance.now() - start), whole((await table.info()).dataFiles)];
  const peer = JSON.parse(
    execFileSync(python, ["-m", "bench.runners.pruning", table.location, ...FILTERS], {
      cwd: root,
      env: { ...process.env, ...pythonEnv },
    }),
  );
  for (const [at, where] of FILTERS.entries()) {
    const runs = [];
    for (let run = 0; run < 5; run++) {
      const began = performance.now();
      const report = await table.scan({ where, select: ["l_orderkey"], cache: false }).explain();
      runs.push({ ...report, ms: performance.now() - began });
    }
    if (runs[0].rowsReturned !== peer[at].rows) throw new StepError(`DuckDB finds other rows for ${where}.`);
    row.push(`${runs[0].filesOpened}`, `${whole(median(runs.map(({ ms }) => ms)))} / ${whole(peer[at].ms)}`);
  }
  return row;
}

await runMain(async () => {
  const python = ensurePython();
  runStep(python, ["-m", "bench.tables", tablesFolder, "lineitem.parquet"]);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  try {
    const syncs = [await syncing("iceberg", "delta"), await syncing("delta", "iceberg")];
    console.log(markdownTable(["Sync", "First, ms", "After an append", "After a delete"], syncs));
    const rows = [
      await pruning(python, "As written"),
      await pruning(python, "Bloom filter", BLOOM),
      await pruning(python, "Sorted", {}, { sortBy: "l_partkey, l_suppkey" }),
      await pruning(python, "Clustered", {}, { clusterBy: "l_partkey, l_suppkey" }),
    ];
    console.log(
      markdownTable(
        [
          "Layout",
          "Compaction, ms",
          "Files",
          ...FILTERS.flatMap((where) => [`${where}: files`, "lakekit / DuckDB, ms"]),
        ],
        rows,
      ),
    );
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
});
