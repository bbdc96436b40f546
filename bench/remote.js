// Times scans of tables on S3 beside DuckDB, through a proxy that delays each request.
// Usage: node bench/remote.js [Iceberg workload...] [--delay MS] [--runs N] [--engines lakekit,duckdb]
import { join } from "node:path";
import { parseArgs } from "node:util";
import { ensurePython, ensureSpark, pythonEnv, runMain, runStep, StepError } from "../scripts/toolchain.js";
import { startMinio } from "../test/services/support/minio.js";
import { startProxy } from "../test/services/support/proxy.js";
import { installed } from "../test/services/support/server.js";
import { lakekitRunner } from "./entrants.js";
import { measure } from "./measure.js";
import { describeSetup, markdownTable, ratio, whole } from "./report.js";
import { jobFor, tablesFolder, WORKLOADS } from "./workloads.js";

const HTTPFS = "duckdb_extension_httpfs==1.5.5";
const LIMIT_SECONDS = 300;
const OPTIONS = {
  delay: { type: "string", default: "30" },
  runs: { type: "string", default: "5" },
  engines: { type: "string", default: "lakekit,duckdb" },
};

function entrantsFor(job, python) {
  const duckdb = [python, "-m", "bench.runners.peer", "duckdb_s3", "time", JSON.stringify(job)];
  return [
    { engine: "lakekit", label: "lakekit", command: lakekitRunner({ path: process.execPath }, job) },
    { engine: "duckdb", label: "DuckDB", command: duckdb },
    { engine: "duckdb", label: "DuckDB, 16 threads", command: ["env", "DUCKDB_THREADS=16", ...duckdb] },
  ];
}

async function runWorkload(name, { python, minio, proxy, runs, engines }) {
  const { table } = WORKLOADS[name];
  runStep(python, ["-m", "bench.runners.upload", join(tablesFolder, table), `lake/${name}`], {
    env: { ...pythonEnv, ...minio.env },
  });
  const job = { ...jobFor(WORKLOADS[name]), path: `s3://lake/${name}`, source: `s3://lake/${name}`, runs };
  const results = [];
  for (const { engine, label, command } of entrantsFor(job, python)) {
    if (!engines.includes(engine)) continue;
    const { failure, ...result } = await measure(command, job.warmUps, LIMIT_SECONDS);
    if (failure) throw new StepError(`${name}: ${label}: ${failure.reason}`);
    const { requests, bytes } = proxy.take();
    const scans = job.warmUps + runs;
    results.push({ ...result, engine, label, requests: requests.length / scans, bytes: bytes / scans });
  }
  if (new Set(results.map(({ rowCount }) => rowCount)).size > 1) throw new StepError(`${name}: the row counts differ`);
  const peers = results.filter(({ engine }) => engine !== "lakekit").map(({ ms }) => ms);
  return results.map(({ label, ms, requests, bytes, peakMb, rowCount }) => [
    name,
    label,
    whole(ms),
    peers.length > 0 ? ratio(ms, Math.min(...peers)) : "",
    ...[requests, bytes / 1000, peakMb, rowCount].map(whole),
  ]);
}

await runMain(async () => {
  const { values, positionals } = parseArgs({ options: OPTIONS, allowPositionals: true });
  const names = positionals.length > 0 ? positionals : ["full", "lookup"];
  const unknown = names.find((name) => !WORKLOADS[name]?.table || WORKLOADS[name].format);
  if (unknown) throw new StepError(`${unknown} is not a workload on an Iceberg table`);
  const python = ensurePython();
  ensureSpark();
  runStep(python, ["-m", "bench.tables", tablesFolder, ...names.map((name) => WORKLOADS[name].table)]);
  const httpfs = await installed("duckdb-httpfs", HTTPFS, (target) =>
    runStep(python, ["-m", "pip", "install", "--quiet", "--no-deps", "--target", target, HTTPFS]),
  );
  const minio = await startMinio();
  const proxy = await startProxy(minio.endpoint, { delay: Number(values.delay) });
  Object.assign(pythonEnv, minio.env, {
    AWS_ENDPOINT_URL: proxy.endpoint,
    AWS_ENDPOINT_URL_S3: proxy.endpoint,
    AWS_SESSION_TOKEN: "",
    DUCKDB_HTTPFS: join(httpfs, "duckdb_extension_httpfs/extensions/v{version}/httpfs.duckdb_extension"),
  });
  try {
    const setup = { python, minio, proxy, runs: Number(values.runs), engines: values.engines.split(",") };
    const rows = [];
    for (const name of names) rows.push(...(await runWorkload(name, setup)));
    const header = ["Workload", "Engine", "ms", "To fastest peer", "Requests", "kB", "Peak MB", "Rows"];
    console.log(`${markdownTable(header, rows)}\n\nEach request waits ${values.delay} ms. ${describeSetup(setup)}`);
  } finally {
    await proxy.stop();
    await minio.stop();
  }
});
