// The 22 queries of TPC-H beside the newest DuckDB, over the same Parquet files. Each answer is compared with DuckDB's.
import { readdirSync } from "node:fs";
import { join, parse } from "node:path";
import { root } from "../scripts/toolchain.js";
import { difference } from "../test/interop/sql/oracle.js";
import { collectLines, median } from "./measure.js";
import { pythonWith } from "./newest-peers.js";
import { markdownTable, ratio, whole } from "./report.js";
import { tablesFolder } from "./workloads.js";

export const TPCH_MODES = { tpch: { table: "tpch-1" }, "tpch-10": { table: "tpch-10", memory: 10 ** 9 } };

const QUERIES = 22;

const geometricMean = (numbers) =>
  Math.exp(numbers.reduce((sum, number) => sum + Math.log(number), 0) / numbers.length);

export async function tpchSection(mode, { nodes, python, runs, rounds, ownLimit }) {
  const { table, memory } = TPCH_MODES[mode];
  const folder = join(tablesFolder, table);
  const files = readdirSync(folder).filter((name) => name.endsWith(".parquet"));
  const tables = Object.fromEntries(files.map((name) => [parse(name).name, join(folder, name)]));
  const job = JSON.stringify({ queries: join(folder, "queries.json"), tables, runs, memory });
  const entrants = [
    { label: "DuckDB", command: [...pythonWith(python, ["duckdb", "common"]), "-m", "bench.runners.tpch_duckdb"] },
    ...nodes.map(({ path, version }) => ({
      label: `lakekit, Node ${version.split(".")[0]}`,
      command: [path, join(root, "bench", "runners", "tpch.js")],
    })),
  ].map((entrant) => ({ ...entrant, turns: [] }));
  for (let round = 0; round < rounds; round++) {
    for (const { label, command, turns } of entrants) {
      const { lines, failure } = await collectLines([...command, job], ownLimit);
      console.error(`${mode}, ${label}: ${failure?.reason ?? "done"}`);
      if (failure) return { report: "", problems: [`${mode}, ${label} failed: ${failure.reason}`] };
      turns.push(lines);
    }
  }
  const [answers, ...ours] = entrants.map(({ turns }) => turns[0].slice(0, QUERIES).map(({ answer }) => answer));
  const problems = ours.flatMap((own) =>
    own.flatMap((answer, at) => {
      const wrong = difference(answer, answers[at], true);
      return wrong ? [`${mode}, query ${at + 1}: ${wrong}`] : [];
    }),
  );
  const times = entrants.map(({ turns }) => {
    const timed = turns.flatMap((lines) => lines.slice(QUERIES));
    return answers.map((_, query) => median(timed.filter((_, at) => at % QUERIES === query).map(({ ms }) => ms)));
  });
  const row = (name, figures) => [
    name,
    whole(figures[0]),
    ...figures.slice(1).flatMap((own) => [whole(own), ratio(own, figures[0])]),
  ];
  const rows = [
    ...answers.map((_, at) =>
      row(
        String(at + 1),
        times.map((own) => own[at]),
      ),
    ),
    row(
      "Sum",
      times.map((own) => own.reduce((sum, ms) => sum + ms)),
    ),
    row("Geometric mean", times.map(geometricMean)),
    row(
      "Peak MB",
      entrants.map(({ turns }) => Math.max(...turns.flat().map(({ peakBytes }) => peakBytes)) / 1e6),
    ),
  ];
  const header = [`${mode}, in ms`, "DuckDB", ...entrants.slice(1).flatMap(({ label }) => [label, "Ratio"])];
  return { report: markdownTable(header, rows), problems };
}
