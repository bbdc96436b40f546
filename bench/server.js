// What a long-running server asks of an engine: a scan beside a large heap, an event loop that keeps turning, and prompt
// look-ups while something else is scanning. Each mode gives a section of the report.
import { join } from "node:path";
import { root } from "../scripts/toolchain.js";
import { lakekitRunner, prepareNodeDuckdb } from "./entrants.js";
import { collectLines, measure, median } from "./measure.js";
import { OPERATIONS } from "./operations.js";
import { markdownTable, ratio, whole } from "./report.js";
import { withSlowS3 } from "./slow-s3.js";
import { jobFor, outputFolder, tablesFolder, WORKLOADS } from "./workloads.js";

const HEAPS_MB = [0, 60, 360];
const BURST = 50;
const DELAY_MS = 30;

const runner = (name, job) => [join(root, "bench", "runners", name), JSON.stringify(job)];
const nameOf = ({ version }) => `Node ${version.split(".")[0]}`;

/** Gives what `take` does, or notes why it failed. */
async function attempt(label, problems, take) {
  const result = await take();
  console.error(`${label}: ${result.failure?.reason ?? "done"}`);
  if (result.failure) problems.push(`${label} failed: ${result.failure.reason}`);
  return result.failure ? undefined : result;
}

async function heap({ nodes, runs, rounds, ownLimit }, problems) {
  const job = { ...jobFor(WORKLOADS.full), runs };
  const rows = [];
  for (const node of nodes) {
    const times = HEAPS_MB.map(() => []);
    for (let round = 0; round < rounds; round++) {
      for (const [at, heapMb] of HEAPS_MB.entries()) {
        const take = () => measure(lakekitRunner(node, { ...job, heapMb }), job.warmUps, ownLimit);
        times[at].push((await attempt(`heap of ${heapMb} MB, ${nameOf(node)}`, problems, take))?.ms);
      }
    }
    const medians = times.map(median);
    rows.push([nameOf(node), ...medians.map(whole), ratio(medians.at(-1), medians[0])]);
  }
  return markdownTable(["full, in ms", ...HEAPS_MB.map((size) => `${size} MB live`), "Ratio"], rows);
}

async function stalls({ nodes, runs, ownLimit }, problems) {
  const settings = [...nodes.map((node) => ({ node })), { node: nodes.at(-1), threads: 1 }];
  const labelOf = ({ node, threads }) => `${nameOf(node)}${threads ? ", 1 thread" : ""}`;
  const rows = [];
  for (const name of Object.keys(OPERATIONS)) {
    const cells = [];
    for (const setting of settings) {
      const job = {
        name,
        tables: tablesFolder,
        output: outputFolder,
        threads: setting.threads,
        runs: Math.min(runs, 2),
      };
      const take = () => collectLines([setting.node.path, "--expose-gc", ...runner("stalls.js", job)], ownLimit);
      const lines = (await attempt(`${name}, ${labelOf(setting)}`, problems, take))?.lines ?? [];
      cells.push(`${lines.map(({ stallMs }) => whole(stallMs)).join(", ")} of ${whole(lines.at(-1)?.ms)}`);
    }
    rows.push([name, ...cells]);
  }
  return markdownTable(["Longest stall in ms, of the first run and the second", ...settings.map(labelOf)], rows);
}

/** `proxy` is there if the tables are on S3. */
async function burstRows({ nodes, engines, runs, ownLimit, python }, problems, proxy, httpfs) {
  const [lookup, full] = ["lookup", "full"].map((name) =>
    proxy ? { path: `s3://lake/${name}` } : jobFor(WORKLOADS[name]),
  );
  const entrants = [
    ...nodes.map((node) => ({ engine: "lakekit", node, label: `lakekit (${nameOf(node)})` })),
    { engine: "duckdb", node: nodes.at(-1), label: `@duckdb/node-api (${nameOf(nodes.at(-1))})` },
  ];
  const rows = [];
  for (const { engine, node, label } of entrants.filter(({ engine }) => engines.includes(engine))) {
    const extensions =
      engine === "duckdb" ? [...JSON.parse(prepareNodeDuckdb(python)), ...(proxy ? [httpfs] : [])] : [];
    // A burst of lakekit's is over before the scan has got going, so it makes more of them.
    const [warmUps, bursts] = engine === "lakekit" ? [10, runs * 20] : [1, runs];
    const job = { engine, lookup, full, burst: BURST, bursts, warmUps, extensions, s3: Boolean(proxy) };
    // DuckDB's package runs each query on a thread of this pool.
    const command = [
      "env",
      `UV_THREADPOOL_SIZE=${engine === "duckdb" ? BURST + 4 : 4}`,
      node.path,
      ...runner("lookups.js", job),
    ];
    const lines = (await attempt(`look-ups: ${label}`, problems, () => collectLines(command, ownLimit)))?.lines;
    if (!lines) continue;
    const timed = lines.slice(warmUps);
    const times = timed.flatMap((line) => line.times).sort((a, b) => a - b);
    const sum = (key) => timed.reduce((total, line) => total + line[key], 0);
    const requests = proxy?.take().requests.filter(({ url }) => url.startsWith("/lake/lookup/")).length;
    rows.push([
      proxy ? `S3, ${DELAY_MS} ms` : "Local",
      label,
      ...[median(times), times[Math.ceil(times.length * 0.99) - 1]].map(whole),
      proxy ? ratio(requests, lines.length * BURST) : "",
      ...[sum("scanned") / sum("ms"), lines.at(-1).peakBytes / 1e6].map(whole),
    ]);
  }
  return rows;
}

async function lookups(setup, problems) {
  const local = await burstRows(setup, problems);
  const remote = await withSlowS3(["lookup", "full"], { python: setup.python, delay: DELAY_MS }, (...server) =>
    burstRows(setup, problems, ...server),
  );
  const header = ["Store", "Engine", "Median ms", "99th percentile", "Requests each", "Scan, rows/ms", "Peak MB"];
  return markdownTable(header, [...local, ...remote]);
}

export const SERVER_MODES = {
  heap: { tables: ["full"], run: heap },
  stalls: { tables: Object.values(OPERATIONS).map(({ table }) => table), run: stalls },
  lookups: { tables: ["lookup", "full"], run: lookups },
};

export async function serverSection(mode, setup) {
  const problems = [];
  return { report: await SERVER_MODES[mode].run(setup, problems), problems };
}
