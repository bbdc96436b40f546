import { spawnSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { ensurePython, ensureSpark, root, runMain, runStep, StepError } from "../scripts/toolchain.js";
import { drawChart } from "./chart.js";
import { compare } from "./compare.js";
import { ENGINES } from "./entrants.js";
import { GROWTH_MODES, growth } from "./growth.js";
import { describeSetup } from "./report.js";
import { SERVER_MODES, serverSection } from "./server.js";
import { TPCH_MODES, tpchSection } from "./tpch.js";
import { tablesFolder, WORKLOADS } from "./workloads.js";

const USAGE = `Usage: node bench/run.js [workload or mode...] [options]

Workloads, all by default: ${Object.keys(WORKLOADS).join(", ")}
In a server, by default too: ${Object.keys(SERVER_MODES).join(", ")}
Queries, the first by default: ${Object.keys(TPCH_MODES).join(", ")}
Modes, for lakekit alone:  ${Object.keys(GROWTH_MODES).join(", ")}

  --engines a,b    Only these of ${ENGINES.join(", ")}
  --node PATH      Also run lakekit under this Node; may be repeated
  --chart FILE     Draw the ratios as SVG
  --runs N         Timed runs of each engine (5)
  --rounds N       Turns that each engine takes, each in a new process (1)
  --limit SECONDS  Time that a peer gets for one run (60)`;

const OPTIONS = {
  engines: { type: "string", default: ENGINES.join(",") },
  node: { type: "string", multiple: true, default: [] },
  runs: { type: "string", default: "5" },
  rounds: { type: "string", default: "1" },
  limit: { type: "string", default: "60" },
  chart: { type: "string" },
  help: { type: "boolean", short: "h" },
};

function readArguments() {
  try {
    const { values, positionals } = parseArgs({ options: OPTIONS, allowPositionals: true });
    const names = positionals.length > 0 ? positionals : [...Object.keys({ ...WORKLOADS, ...SERVER_MODES }), "tpch"];
    const engines = values.engines.split(",");
    const unknown =
      names.find((name) => ![WORKLOADS, SERVER_MODES, TPCH_MODES, GROWTH_MODES].some((kind) => name in kind)) ??
      engines.find((engine) => !ENGINES.includes(engine));
    if (unknown !== undefined) throw new Error(`Unknown name "${unknown}"`);
    if (![values.runs, values.rounds, values.limit].every((text) => /^[1-9]\d*$/.test(text))) {
      throw new Error("--runs, --rounds and --limit take a whole number above 0");
    }
    const nodes = [process.execPath, ...values.node.map((path) => resolve(path))].map(describeNode);
    return {
      help: values.help,
      chart: values.chart,
      names,
      engines,
      nodes,
      runs: Number(values.runs),
      rounds: Number(values.rounds),
      peerLimit: Number(values.limit),
    };
  } catch (error) {
    throw new StepError(`${error.message}\n\n${USAGE}`);
  }
}

function describeNode(path) {
  const { status, stdout } = spawnSync(path, ["-p", "process.versions.node"], { encoding: "utf8" });
  if (status !== 0) throw new Error(`Cannot run ${path} as Node`);
  return { path, version: stdout.trim() };
}

await runMain(async () => {
  const { help, chart, names, ...options } = readArguments();
  if (help) return console.log(USAGE);
  if (options.engines.includes("lakekit") && !existsSync(join(root, "dist", "index.js"))) {
    throw new StepError('lakekit is not built. Run "npm run build" first.');
  }
  const setup = { ...options, python: ensurePython(), ownLimit: 600 };
  ensureSpark();

  const workloads = names.filter((name) => name in WORKLOADS);
  const modes = names.filter((name) => name in GROWTH_MODES);
  const served = names.filter((name) => name in SERVER_MODES);
  const queried = names.filter((name) => name in TPCH_MODES);
  const tables = [...workloads.map((name) => WORKLOADS[name].table), ...queried.map((name) => TPCH_MODES[name].table)];
  for (const mode of served) tables.push(...SERVER_MODES[mode].tables);
  for (const mode of modes) tables.push(...GROWTH_MODES[mode].flatMap((pair) => pair.tables));
  runStep(setup.python, ["-m", "bench.tables", tablesFolder, ...tables]);

  const sections = workloads.length > 0 ? [await compare(workloads, setup)] : [];
  if (chart && sections[0]) writeFileSync(chart, drawChart(sections[0].ratios));
  for (const mode of served) sections.push(await serverSection(mode, setup));
  for (const mode of queried) sections.push(await tpchSection(mode, setup));
  for (const mode of modes) sections.push(await growth(mode, setup));
  console.log([...sections.map((section) => section.report), describeSetup(setup)].join("\n\n"));
  const problems = sections.flatMap((section) => section.problems);
  if (problems.length > 0) throw new StepError(`\n${problems.join("\n")}`);
});
