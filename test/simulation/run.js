// Runs seeded histories of writers and maintenance over an unreliable store and catalog.
//   --histories N, --seed FIRST   which histories to run. A single one prints its every step.
//   --without-fixes               takes each safeguard out in turn, and fails unless some history then goes wrong.
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { build } from "esbuild";
import { WITHOUT_FIXES } from "./without-fixes.js";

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

/** A seed's remainder by three chooses the kind of table. */
async function search(runHistory, only) {
  const totals = { steps: 0, endings: {} };
  for (let seed = first; seed < first + count; seed++) {
    if (only !== undefined && seed % 3 !== only) continue;
    const { kind, steps, endings, trace, violation } = await runHistory(seed);
    if (count === 1) console.log(trace.join("\n"));
    if (violation) return { found: `seed ${seed}, ${kind}: ${violation}` };
    totals.steps += steps;
    for (const ending of endings) totals.endings[ending] = (totals.endings[ending] ?? 0) + 1;
  }
  return totals;
}

if (values["without-fixes"]) {
  for (const [fault, [kind, ...edit]] of Object.entries(WITHOUT_FIXES)) {
    const { found } = await search(await load(...edit), kind);
    console.log(`${found ? "caught" : "MISSED"}: ${fault}${found ? `\n  ${found}` : ""}`);
    if (!found) process.exitCode = 1;
  }
} else {
  const { found, steps, endings } = await search(await load());
  const outcomes = Object.entries(endings ?? {}).map(([ending, times]) => `${times} ${ending}`);
  console.log(found ?? `${count} histories of ${steps} steps were sound. Operations ended as: ${outcomes.join(", ")}.`);
  if (found) process.exitCode = 1;
}
