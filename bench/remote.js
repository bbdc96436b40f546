// Times scans of tables on S3 beside DuckDB, through a proxy that delays each request.
// Usage: node bench/remote.js [Iceberg workload...] [--delay MS] [--runs N] [--engines lakekit,duckdb]
import { parseArgs } from "node:util";
import { ensurePython, ensureSpark, runMain, runStep, StepError } from "../scripts/toolchain.js";
import { lakekitRunner } from "./entrants.js";
import { measure } from "./measure.js";
import { describeSetup, markdownTable, ratio, whole } from "./report.js";
import { withSlowS3 } from "./slow-s3.js";
import { jobFor, tablesFolder, WORKLOADS } from "./workloads.js";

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

async function runWorkload(name, { python, proxy, runs, engines }) {
  const path = `s3://lake/${WORKLOADS[name].table}`;
  const job = { ...jobFor(WORKLOADS[name]), path, source: path, runs };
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
  const tables = names.map((name) => WORKLOADS[name].table);
  runStep(python, ["-m", "bench.tables", tablesFolder, ...tables]);
  await withSlowS3(tables, { python, delay: Number(values.delay) }, async (proxy) => {
    const setup = { python, proxy, runs: Number(values.runs), engines: values.engines.split(",") };
    const rows = [];
    for (const name of names) rows.push(...(await runWorkload(name, setup)));
    const header = ["Workload", "Engine", "ms", "To fastest peer", "Requests", "kB", "Peak MB", "Rows"];
    console.log(`${markdownTable(header, rows)}\n\nEach request waits ${values.delay} ms. ${describeSetup(setup)}`);
  });
});
