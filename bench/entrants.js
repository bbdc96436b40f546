// An entrant is one row of the report. `time` maps each of its methods to a command that prints timings, of which
// the fastest counts. `rows` gives, for a method, the command that writes its result for the digest.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { pythonEnv, root, runStep } from "../scripts/toolchain.js";
import { pythonWith } from "./newest-peers.js";

const PEERS = [
  { engine: "polars", label: "Polars", module: "polars", formats: ["iceberg", "delta", "parquet"] },
  { engine: "duckdb", label: "DuckDB 1.5", module: "duckdb", formats: ["iceberg", "delta"] },
  { engine: "duckdb", label: "DuckDB 2", module: "duckdb", formats: ["parquet"], readsFiles: true },
  { engine: "pyiceberg", label: "PyIceberg", module: "pyiceberg", formats: ["iceberg"] },
  { engine: "delta-rs", label: "delta-rs", module: "deltalake", formats: ["delta"] },
];
export const ENGINES = ["lakekit", ...new Set(PEERS.map((peer) => peer.engine)), "hyparquet", "floor"];

const runner = (file) => join(root, "bench", "runners", file);

export const lakekitRunner = (node, job) => [node.path, runner("lakekit.js"), JSON.stringify(job)];

function lakekitCommand(node, { path, select, where, threads }) {
  const flags = Object.entries({ select, where, threads }).filter(([, value]) => value !== undefined);
  const args = flags.flatMap(([name, value]) => [`--${name}`, String(value)]);
  return [node.path, join(root, "bin", "lakekit.js"), "scan", path, "--format", "arrow", ...args];
}

/** The entrants of a workload that is timed inside a warm process. */
export function warmEntrants(job, { variants = {}, peers: chosen, floor }, { python, nodes, engines }) {
  const writes = ["write", "export", "load"].includes(job.action);
  const written = () => [python, "-m", "bench.runners.written", JSON.stringify(job)];
  const own = nodes.flatMap((node) =>
    [["", {}], ...Object.entries(node === nodes.at(-1) ? variants : {})].map(([variant, changes]) => ({
      engine: "lakekit",
      label: `lakekit${variant && `, ${variant}`} (Node ${node.version})`,
      node,
      variant,
      time: { "": lakekitRunner(node, { ...job, ...changes }) },
      rows: writes
        ? written
        : changes.count || changes.release
          ? undefined
          : () => lakekitCommand(node, { ...job, ...changes }),
    })),
  );
  const canRead = ({ formats, readsFiles }) => formats.includes(job.format) || (readsFiles && job.files);
  const takesPart = (peer) =>
    engines.includes(peer.engine) &&
    (chosen?.includes(peer.engine) ?? true) &&
    (canRead(peer) || job.action === "write");
  const peers = PEERS.filter(takesPart).map(({ engine, label, module, readsFiles }) => {
    const asFiles = readsFiles && job.files ? { format: "parquet", source: job.files } : {};
    const run = (action, method) => [
      ...pythonWith(python, readsFiles ? ["common", "duckdb"] : ["common"]),
      "-m",
      "bench.runners.peer",
      module,
      action,
      JSON.stringify({ ...job, ...asFiles, method }),
    ];
    if (writes) return { engine, label, time: { "": run("time", "") }, rows: written };
    const time = { stream: run("time", "stream"), collect: run("time", "collect") };
    return { engine, label, time, rows: (method) => run("rows", method) };
  });
  if (chosen?.includes("hyparquet") && engines.includes("hyparquet")) {
    installNodePeers();
    for (const { path, version } of nodes) {
      const time = { "": [path, runner("hyparquet.js"), JSON.stringify(job)] };
      peers.push({ engine: "hyparquet", label: `hyparquet (Node ${version})`, time });
    }
  }
  const least = [python, "-m", "bench.runners.floor", JSON.stringify(job), ...lakekitCommand(nodes[0], job)];
  return [...own, ...peers, ...(floor ? [{ engine: "floor", label: "floor", time: { "": least } }] : [])];
}

/** The entrants of a workload that is timed from a process's start to its exit. */
export function coldEntrants(job, { python, nodes, engines }) {
  const entrant = (engine, label, command, rows) => ({
    engine,
    label,
    time: { "": [python, "-m", "bench.runners.whole_process", String(job.warmUps + job.runs), ...command] },
    rows: rows && (() => rows),
  });
  const own = nodes.flatMap((node) => {
    const command = lakekitCommand(node, job);
    return [
      { ...entrant("lakekit", `lakekit command (Node ${node.version})`, command, command), node },
      entrant("lakekit", `lakekit library (Node ${node.version})`, [node.path, runner("cold-lakekit.js"), job.path]),
    ];
  });
  if (!engines.includes("duckdb")) return own;
  const duckdb = (label, command) => entrant("duckdb", label, command, [...command, "rows"]);
  const extensions = prepareNodeDuckdb(python);
  return [
    ...own,
    duckdb("Python with DuckDB", [python, "-m", "bench.runners.cold_duckdb", job.source]),
    ...nodes.map((node) =>
      duckdb(`@duckdb/node-api (Node ${node.version})`, [node.path, runner("cold-duckdb.js"), job.source, extensions]),
    ),
  ];
}

function installNodePeers() {
  runStep("npm", ["install", "--silent", "--no-audit", "--no-fund"], { cwd: join(root, "bench") });
}

/** Installs DuckDB's Node client, and gives as JSON the extension files that it shares with Python. */
export function prepareNodeDuckdb(python) {
  installNodePeers();
  const code = `import json; from interop.engines.duckdb_connection import extension_files
print(json.dumps(extension_files("iceberg")))`;
  return execFileSync(python, ["-c", code], { env: pythonEnv, encoding: "utf8" });
}
