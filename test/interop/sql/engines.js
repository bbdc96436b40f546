// lakekit built in ways that make small tables take the paths of large ones.
import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { cache, root } from "../../../scripts/toolchain.js";

const ANY_BUDGET = ['"the memory in bytes", options.memory, MIB', '"the memory in bytes", options.memory, 1'];
const BUILDS = {
  plain: [],
  "frames of 4 rows": [ANY_BUDGET, ["FRAME_ROWS = 16384", "FRAME_ROWS = 4"]],
  "always on workers": [ANY_BUDGET, ["IN_THREAD_BYTES = 8 * MIB", "IN_THREAD_BYTES = -1"]],
};

/** Each is a build's name and the options of its queries. With a budget of a few kilobytes, everything spills. */
export const SETTINGS = [
  ...Array(36).fill(["plain", {}]),
  ...Array(16).fill(["frames of 4 rows", { threads: 1 }]),
  ...Array(3).fill(["frames of 4 rows", { threads: 1, memory: 20_000 }]),
  ["frames of 4 rows", { threads: 1, memory: 3000 }],
  ...Array(3).fill(["always on workers", { threads: 2 }]),
  ["always on workers", { threads: 2, memory: 10_000 }],
];

async function load(name, changes) {
  const unused = new Set(changes);
  const patch = ({ path }) => ({
    loader: "ts",
    contents: changes.reduce(
      (source, change) => (source.includes(change[0]) && unused.delete(change) ? source.replace(...change) : source),
      readFileSync(path, "utf8"),
    ),
  });
  const outfile = join(cache, "sql-builds", `${name}-${process.pid}.mjs`);
  mkdirSync(join(cache, "sql-builds"), { recursive: true });
  const plugins = [{ name: "patch", setup: ({ onLoad }) => onLoad({ filter: /src[\\/].*\.ts$/ }, patch) }];
  const external = ["apache-arrow", "brotli", "fflate", "@smithy/*", "yaml"];
  await build({
    entryPoints: [join(root, "src/api/index.ts")],
    bundle: true,
    platform: "node",
    format: "esm",
    outfile,
    external,
    plugins,
    nodePaths: [join(root, "node_modules")],
  });
  if (unused.size > 0) throw new Error(`the source no longer has ${[...unused][0][0]}`);
  return import(pathToFileURL(outfile)).finally(() => rmSync(outfile));
}

export async function loadEngines() {
  return Object.fromEntries(
    await Promise.all(Object.entries(BUILDS).map(async ([name, changes]) => [name, await load(name, changes)])),
  );
}
