// Copying ten times lineitem without a cluster and with one, and a job of 100,000 tasks. It reads /proc, so needs Linux.
import { copyFileSync, linkSync, mkdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { Client, Connection } from "@temporalio/client";
import { connectCluster } from "../dist/cluster/index.js";
import { copyTable, createTable, openTable } from "../dist/index.js";
import { ensurePython, ensureSpark, runMain, runStep, StepError } from "../scripts/toolchain.js";
import { startTemporal, startWorker } from "../test/services/cluster/temporal.js";
import { startMinio } from "../test/services/support/minio.js";
import { markdownTable, ratio, whole } from "./report.js";
import { tablesFolder } from "./workloads.js";

const outputFolder = `${tablesFolder}-cluster`;
const TICKS_PER_SECOND = 100;
const TASKS = 100_000;
const staging = "s3://lake/staging";

const statOf = (pid) => readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
const cpuSeconds = (pids) =>
  pids.reduce((sum, pid) => sum + (Number(statOf(pid)[11]) + Number(statOf(pid)[12])) / TICKS_PER_SECOND, 0);
const peakMb = (pid) => Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1000;
const childPids = () => readFileSync(`/proc/${process.pid}/task/${process.pid}/children`, "utf8").trim().split(" ");

const isProgram = (name) => (pid) => readFileSync(`/proc/${pid}/comm`, "utf8").startsWith(name);

/** `cpu` is the time of this process and of all that it has started: the workers and both servers. */
async function timed(work) {
  const pids = [process.pid, ...childPids()];
  const groups = [pids, pids.filter(isProgram("minio")), pids.filter(isProgram("temporal"))];
  const [start, before] = [performance.now(), groups.map(cpuSeconds)];
  const result = await work();
  const [cpu, storeCpu, temporalCpu] = groups.map((group, at) => cpuSeconds(group) - before[at]);
  return { result, seconds: (performance.now() - start) / 1000, cpu, storeCpu, temporalCpu };
}

async function withWorkers({ temporal, minio }, count, work) {
  const workers = await Promise.all(Array.from({ length: count }, () => startWorker(temporal, [], minio.env)));
  try {
    return { ...(await timed(work)), peak: Math.max(...workers.map(({ pid }) => peakMb(pid))) };
  } finally {
    await Promise.all(workers.map((worker) => worker.stop("SIGTERM")));
  }
}

async function copy(servers, cluster) {
  ensureSpark();
  runStep(ensurePython(), ["-m", "bench.tables", tablesFolder, "full-x10"]);
  const [source, storageOptions] = [join(tablesFolder, "full-x10"), servers.minio.properties];
  const expected = await (await openTable(source)).scan().count();
  const onCluster = (count) =>
    withWorkers(servers, count, async () =>
      (await cluster.copy(source, `s3://lake/copy-${count}`, { staging })).result(),
    );
  const runs = {
    "No cluster, one thread": await timed(async () =>
      copyTable(await openTable(source), "s3://lake/copy-0", { threads: 1, storageOptions }),
    ),
    "One worker": await onCluster(1),
    "Two workers": await onCluster(2),
  };
  for (const count of [0, 1, 2]) {
    const rows = await (await openTable(`s3://lake/copy-${count}`, { storageOptions })).scan().count();
    if (rows !== expected) throw new StepError(`copy ${count} has ${rows} rows, not ${expected}`);
  }
  const [local, one] = Object.values(runs);
  const rows = Object.entries(runs).map(([label, { seconds, cpu, storeCpu, temporalCpu, peak }]) => [
    label,
    seconds.toFixed(1),
    ratio(one.seconds, seconds),
    cpu.toFixed(1),
    ratio(cpu, local.cpu),
    storeCpu.toFixed(1),
    temporalCpu.toFixed(1),
    whole(peak),
  ]);
  return markdownTable(
    [
      "Copy",
      "Seconds",
      "Speed, to one worker",
      "CPU seconds",
      "To no cluster",
      "MinIO's",
      "Temporal's",
      "A worker's peak MB",
    ],
    rows,
  );
}

async function tasks(servers, cluster) {
  const folder = join(outputFolder, "files");
  const seed = await createTable(join(outputFolder, "seed"), { from: Array.from({ length: 10 }, (_, id) => ({ id })) });
  const [{ file }] = await seed.files().toArrow();
  // A file system allows only so many links to one file.
  for (let at = 0; at < TASKS; at++) {
    const [part, first] = [join(folder, `part-${Math.floor(at / 1000)}`), at % 1000 === 0];
    if (first) mkdirSync(part, { recursive: true });
    (first ? copyFileSync : linkSync)(first ? file : join(part, "0.parquet"), join(part, `${at % 1000}.parquet`));
  }
  const connection = await Connection.connect({ address: servers.temporal.address });
  const { workflow } = new Client({ connection });
  const rows = [];
  for (const [label, unitSize] of [
    ["500 tasks", undefined],
    ["40 tasks", 40 * statSync(file).size],
  ]) {
    const job = await cluster.count(folder, { staging, where: "id > 4", unitSize });
    const { result, seconds, cpu, temporalCpu, peak } = await withWorkers(servers, 2, () => job.result());
    if (result.rows !== BigInt(TASKS * 5)) throw new StepError(`the count is ${result.rows}`);
    const runs = [];
    for await (const { runId } of workflow.list({ query: `WorkflowId = "${job.id}"` }))
      runs.push(await workflow.getHandle(job.id, runId).describe());
    const most = (key) => Math.max(...runs.map((run) => run[key]));
    rows.push([
      label,
      ...[
        result.tasks,
        seconds,
        cpu,
        temporalCpu,
        runs.length,
        most("historyLength"),
        most("historySize") / 1000,
        peak,
      ].map(whole),
    ]);
  }
  await connection.close();
  return markdownTable(
    [
      "A unit of",
      "Tasks",
      "Seconds",
      "CPU seconds",
      "Temporal's",
      "Histories",
      "Most events",
      "Most kB",
      "A worker's peak MB",
    ],
    rows,
  );
}

const PARTS = { copy, tasks };
await runMain(async () => {
  const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
  if (!names.every((name) => name in PARTS)) throw new StepError("Usage: node bench/cluster.js [copy] [tasks]");
  const [temporal, minio] = await Promise.all([startTemporal(), startMinio()]);
  const cluster = await connectCluster({ address: temporal.address });
  try {
    rmSync(outputFolder, { recursive: true, force: true });
    for (const name of names) console.log(`${await PARTS[name]({ temporal, minio }, cluster)}\n`);
  } finally {
    await cluster.close();
    await Promise.all([temporal.stop(), minio.stop()]);
    rmSync(outputFolder, { recursive: true, force: true });
  }
});
