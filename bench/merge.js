// MERGE into TPC-H lineitem, beside delta-rs, DuckDB and Spark: merge.js [--runs N] [--engines a,b] [--node PATH] [SETUP...].
// A run is one process. It merges some small sources, of which the first finds the process cold, and then a large one.
import { createWriteStream, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { parseArgs } from "node:util";
import { createTable, openTable, query } from "../dist/index.js";
import { ensurePython, ensureSpark, pythonEnv, root, runMain, runStep, StepError } from "../scripts/toolchain.js";
import { startMinio } from "../test/services/support/minio.js";
import { startRestCatalog } from "../test/services/support/rest-catalog.js";
import { collectLines, median } from "./measure.js";
import { markdownTable, whole } from "./report.js";
import { ensureHttpfs } from "./slow-s3.js";
import { tablesFolder } from "./workloads.js";

const FILE_BYTES = 32 * 2 ** 20;
const [folder, lineitem] = [`${tablesFolder}-merge`, join(tablesFolder, "lineitem.parquet")];
const STATEMENT = `MERGE INTO TARGET t USING SOURCE s ON t.l_orderkey = s.l_orderkey AND t.l_linenumber = s.l_linenumber
  WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *`;
/** How far each source's keys are moved, and which rows it has. Half of them are then new, and the small ones' others are recent. */
const SOURCES = {
  ...Object.fromEntries(
    [0, 1, 2, 3, 4, 5].map((at) => [
      `small-${at}`,
      ["CASE WHEN l_partkey % 2 = 0 THEN 9000000 ELSE 0 END", `l_orderkey > 5400000 AND l_suppkey % 60 = ${at}`],
    ]),
  ),
  large: ["3000000", "true"],
};
const ICEBERG = { properties: { "write.target-file-size-bytes": FILE_BYTES } };
const DELTA = { "delta.targetFileSize": FILE_BYTES };
const SETUPS = {
  delta: { label: "Delta", options: { tableFormat: "delta", properties: DELTA }, peers: ["delta-rs", "Spark"] },
  vectors: {
    label: "Delta with vectors",
    options: { tableFormat: "delta", properties: { ...DELTA, "delta.enableDeletionVectors": true } },
    peers: ["Spark"],
  },
  iceberg: { label: "Iceberg", options: ICEBERG, peers: ["Spark"] },
  // DuckDB writes Iceberg only through a catalog.
  catalog: { label: "Iceberg in a catalog, on S3", options: ICEBERG, peers: ["DuckDB"], inCatalog: true },
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    runs: { type: "string", default: "3" },
    engines: { type: "string" },
    node: { type: "string", default: process.execPath },
  },
});

async function writeSources() {
  const { columns } = (await openTable(lineitem)).scan();
  for (const [name, [shift, where]] of Object.entries(SOURCES)) {
    const changed = { l_orderkey: `l_orderkey + ${shift}`, l_suppkey: "l_suppkey + 1" };
    const items = columns.map(({ name }) => `${changed[name] ?? name} AS ${name}`);
    const rows = query(`SELECT ${items} FROM lineitem WHERE ${where}`, { tables: { lineitem } });
    await pipeline(rows.encode("parquet"), createWriteStream(join(folder, `${name}.parquet`)));
  }
}

async function digestOf(t) {
  const text = "SELECT count(*), sum(l_orderkey * l_linenumber), sum(l_suppkey), sum(length(l_comment)) FROM t";
  for await (const row of query(text, { tables: { t } }).rows()) return Object.values(row).join();
}

async function compare(name, python, servers) {
  const { label, options, peers, inCatalog } = SETUPS[name];
  const [location, catalog] = inCatalog ? ["bench.lineitem", servers.rest.properties] : [join(folder, name)];
  const table = await createTable(location, { ...options, catalog, from: (await openTable(lineitem)).scan() });
  const job = {
    location,
    catalog,
    format: table.format,
    statement: STATEMENT,
    sources: Object.keys(SOURCES).map((source) => join(folder, `${source}.parquet`)),
  };
  const own = (memory) => [values.node, join(root, "bench/runners/merge.js"), JSON.stringify({ ...job, memory })];
  const commands = {
    lakekit: own(),
    ...(name === "iceberg" && { "lakekit, 256 MiB": own(256 * 2 ** 20) }),
    ...Object.fromEntries(
      peers.map((peer) => [peer, [python, "-m", "bench.runners.merge", peer, JSON.stringify(job)]]),
    ),
  };
  const engines = Object.keys(commands).filter(
    (engine) => values.engines?.split(",").includes(engine.split(",")[0]) ?? true,
  );
  const [first, samples, digests] = [table.state, [], new Set()];
  // In turns, since a machine's speed drifts. Spark is far behind, and runs once.
  for (let run = 0; run < Number(values.runs); run++) {
    for (const engine of engines.filter((one) => one !== "Spark" || run === 0)) {
      const { lines, failure } = await collectLines(commands[engine], 900);
      if (failure) throw new StepError(`${engine} failed on ${label}: ${failure.reason}`);
      samples.push({ engine, lines });
      await table.refresh();
      if (digests.add(await digestOf(table)).size > 1) throw new StepError(`${engine} leaves other rows in ${label}`);
      await table.alter({ rollback: first });
    }
  }
  return engines.map((engine) => {
    const runs = samples.filter((sample) => sample.engine === engine).map(({ lines }) => lines);
    const peak = engine === "Spark" ? undefined : Math.max(...runs.map((lines) => lines.at(-1).peakBytes)) / 1e6;
    const timeOf = (...span) => whole(median(runs.flatMap((lines) => lines.slice(...span).map(({ ms }) => ms))));
    return [label, engine, timeOf(0, 1), timeOf(1, 2), timeOf(2, -1), timeOf(-1), whole(peak)];
  });
}

await runMain(async () => {
  const names = positionals.length > 0 ? positionals : Object.keys(SETUPS);
  if (!names.every((name) => name in SETUPS)) throw new StepError(`The setups are ${Object.keys(SETUPS).join(", ")}.`);
  const [python, servers, rows] = [ensurePython(), {}, []];
  ensureSpark();
  runStep(python, ["-m", "bench.tables", tablesFolder, "lineitem.parquet"]);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  try {
    await writeSources();
    for (const name of names) {
      if (SETUPS[name].inCatalog) {
        servers.minio = await startMinio();
        servers.rest = await startRestCatalog(servers.minio);
        Object.assign(pythonEnv, servers.minio.env, {
          AWS_EC2_METADATA_DISABLED: "true",
          DUCKDB_HTTPFS: await ensureHttpfs(python),
        });
      }
      rows.push(...(await compare(name, python, servers)));
    }
    console.log(
      markdownTable(["Table", "Engine", "First small, ms", "Second, ms", "Later, ms", "Large, ms", "Peak MB"], rows),
    );
  } finally {
    await Promise.all(Object.values(servers).map((server) => server.stop()));
    rmSync(folder, { recursive: true, force: true });
  }
});
