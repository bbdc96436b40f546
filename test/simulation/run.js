// Runs seeded histories of writers and maintenance over an unreliable store and catalog.
//   --histories N, --seed FIRST   which histories to run. A single one prints its every step.
//   --without-fixes               takes each safeguard out in turn, and fails unless some history then goes wrong.
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { build } from "esbuild";
import { LIKELY_SEEDS, WITHOUT_FIXES } from "./without-fixes.js";

const REPORT_EVERY = 2500;
const { values } = parseArgs({
  options: {
    histories: { type: "string", default: "10000" },
    seed: { type: "string", default: "1" },
    "without-fixes": { type: "boolean" },
  },
});
const [first, count] = [Number(values.seed), Number(values.histories)];
// Packages are found from here.
mkdirSync("node_modules/.cache", { recursive: true });
const folder = mkdtempSync("node_modules/.cache/simulation-");
process.on("exit", () => rmSync(folder, { recursive: true }));
let bundles = 0;

async function load(name, text, replacement) {
  const outfile = join(folder, `${bundles++}.mjs`);
  const setup = ({ onLoad }) =>
    onLoad({ filter: /\.ts$/ }, ({ path }) => {
      if (!name || path !== resolve("src", name)) return undefined;
      const parts = readFileSync(path, "utf8").split(text);
      if (parts.length !== 2) throw new Error(`${name} must have this exactly once: ${text}`);
      return { contents: parts.join(replacement), loader: "ts" };
    });
  const entryPoints = ["test/simulation/history.js"];
  const plugins = [{ name: "edits", setup }];
  await build({
    entryPoints,
    outfile,
    plugins,
    bundle: true,
    platform: "node",
    format: "esm",
    packages: "external",
    logLevel: "error",
  });
  return (await import(pathToFileURL(outfile))).runHistory;
}

const describe = (seed, { kind, violation }) => `seed ${seed}, ${kind}: ${violation}`;

/** A seed's remainder by three chooses the kind of table. */
async function findViolation(runHistory, kind, likely = []) {
  for (const seed of [likely, Array.from({ length: count }, (_, at) => first + at)].flat()) {
    const history = seed % 3 === kind ? await runHistory(seed) : {};
    if (history.violation) return describe(seed, history);
  }
}

async function runAll(runHistory) {
  const [totals, endings] = [{ steps: 0, wrong: 0 }, {}];
  for (let seed = first; seed < first + count; seed++) {
    const history = await runHistory(seed);
    if (count === 1) console.log(history.trace.join("\n"));
    if (history.violation) console.log(describe(seed, history));
    totals.wrong += Number(history.violation !== undefined);
    totals.steps += history.steps;
    for (const ending of history.endings) endings[ending] = (endings[ending] ?? 0) + 1;
    if ((seed - first + 1) % REPORT_EVERY === 0) console.error(`${seed - first + 1} done`);
  }
  const outcomes = Object.entries(endings).map(([ending, times]) => `${times} ${ending}`);
  console.log(`${count} histories of ${totals.steps} steps, and ${totals.wrong} went wrong.`);
  console.log(`Operations ended as: ${outcomes.join(", ")}.`);
  return totals.wrong === 0;
}

if (values["without-fixes"]) {
  for (const [fault, [kind, ...edit]] of Object.entries(WITHOUT_FIXES)) {
    const found = await findViolation(await load(...edit), kind, LIKELY_SEEDS[fault]);
    console.log(found ? `caught: ${fault}\n  ${found}` : `MISSED: ${fault}`);
    if (!found) process.exitCode = 1;
  }
} else if (!(await runAll(await load()))) process.exitCode = 1;
