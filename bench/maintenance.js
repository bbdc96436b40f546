// Compacting 5,000 small files beside delta-rs, and committing to a table with a long history.
import { cpSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { createTable, openTable } from "../dist/index.js";
import { ensurePython, root, runMain, runStep, StepError } from "../scripts/toolchain.js";
import { collectLines, median } from "./measure.js";
import { markdownTable, ratio, whole } from "./report.js";
import { tablesFolder } from "./workloads.js";

const outputFolder = `${tablesFolder}-maintenance`;
const RUNS = 5;
const table = join(outputFolder, "table");

async function timeCompaction(label, command) {
  rmSync(outputFolder, { recursive: true, force: true });
  cpSync(join(tablesFolder, "small-files-delta"), table, { recursive: true });
  const { lines, failure } = await collectLines(command, 600);
  if (failure) throw new StepError(`${label} failed: ${failure.reason}`);
  const result = await openTable(table);
  const { dataFiles, dataBytes } = await result.info();
  return { label, ...lines[0], cells: [dataFiles, Number(dataBytes) / 1e6, Number(await result.scan().count())] };
}

async function compaction() {
  const python = ensurePython();
  runStep(python, ["-m", "bench.tables", tablesFolder, "small-files-delta"]);
  const own = (...options) => [process.execPath, join(root, "bench/runners/compact.js"), table, ...options];
  const commands = {
    "delta-rs": [python, "-m", "bench.runners.optimize", table],
    lakekit: own(),
    "lakekit, 64 MiB budget": own(String(64 * 2 ** 20)),
  };
  const samples = [];
  // In turns, since a machine's speed drifts.
  for (let run = 0; run < RUNS; run++)
    for (const [label, command] of Object.entries(commands)) samples.push(await timeCompaction(label, command));
  const samplesOf = (label) => samples.filter((sample) => sample.label === label);
  const timeOf = (label) => median(samplesOf(label).map(({ ms }) => ms));
  const rows = Object.keys(commands).map((label) => [
    label,
    whole(timeOf(label)),
    ratio(timeOf(label), timeOf("delta-rs")),
    whole(Math.max(...samplesOf(label).map(({ peakBytes }) => peakBytes)) / 1e6),
    ...samplesOf(label)[0].cells.map(whole),
  ]);
  return markdownTable(["Engine", "ms", "Ratio", "Peak MB", "Files after", "MB after", "Rows"], rows);
}

/** Gives a row for each of `counts`. */
async function commits(counts) {
  rmSync(outputFolder, { recursive: true, force: true });
  mkdirSync(outputFolder);
  const opened = await createTable(table, { schema: "id long not null, note string" });
  const timed = async (work) => {
    const start = performance.now();
    await work();
    return performance.now() - start;
  };
  const [times, rows] = [[], []];
  while (times.length < counts.at(-1)) {
    times.push(await timed(() => opened.append([{ id: times.length, note: "one row" }])));
    if (!counts.includes(times.length)) continue;
    const lookUp = () => timed(async () => (await openTable(table)).scan({ where: "id = 50" }).toArrow());
    const mean = times.slice(-100).reduce((sum, ms) => sum + ms) / 100;
    rows.push([times.length, mean, median([await lookUp(), await lookUp(), await lookUp()])].map(whole));
  }
  return markdownTable(["Commits", "An append, ms (mean of the last 100)", "Opening and finding a row, ms"], rows);
}

const PARTS = { compaction, commits: () => commits([100, 1000]), "many-commits": () => commits([100, 1000, 10_000]) };
await runMain(async () => {
  const names = process.argv.length > 2 ? process.argv.slice(2) : ["compaction", "commits"];
  if (!names.every((name) => name in PARTS))
    throw new StepError("Usage: node bench/maintenance.js [compaction] [commits] [many-commits]");
  for (const name of names) console.log(`${await PARTS[name]()}\n`);
  rmSync(outputFolder, { recursive: true, force: true });
});
