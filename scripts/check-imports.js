// Checks that a folder of src/ imports only from the rows above its own, and that only platform/ touches Node.
import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";

const ROWS = [
  ["base", "generated"],
  ["columns"],
  ["storage"],
  ["expr"],
  ["files"],
  ["engine"],
  ["rows"],
  ["table"],
  ["formats"],
  ["catalogs"],
  ["api"],
  ["sink", "cluster", "ui"],
  ["cli"],
];
const CLI_MAY_IMPORT = /^(cli\/|(api|sink|cluster|ui)\/index\.ts$|base\/platform\/node-(process|scratch)\.ts$)/;

const unitOf = (path) => path.split("/")[0];
const rowOf = (path) => ROWS.findIndex((row) => row.includes(unitOf(path)));

/** What is wrong with one source file, given its path under src/. */
function importFaults(path, source) {
  const code = source.replace(/^\s*(\/\/|\/?\*).*$/gm, "");
  const faults = rowOf(path) < 0 ? ["is in no row of the layout"] : [];
  const mayUseNode = path.startsWith("base/platform/node") || unitOf(path) === "cli";
  if (!mayUseNode && /\b(Buffer[.(]|process\.[a-z])/.test(code)) faults.push("uses a global of Node");
  for (const [, specifier] of code.matchAll(/(?:\bfrom |\bimport ?\(?)"([^"]+)"/g)) {
    if (specifier.startsWith("node:") && !path.startsWith("base/platform/node")) faults.push(`imports ${specifier}`);
    const local =
      specifier === "#platform"
        ? "base/platform/"
        : specifier.startsWith(".") && posix.join(posix.dirname(path), specifier);
    if (!local || unitOf(local) === unitOf(path)) continue;
    const allowed = unitOf(path) === "cli" ? CLI_MAY_IMPORT.test(local) : rowOf(local) < rowOf(path);
    if (!allowed) faults.push(`imports ${local}`);
  }
  return faults;
}

const paths = readdirSync("src", { recursive: true })
  .map((path) => path.replaceAll("\\", "/"))
  .filter((path) => path.endsWith(".ts") && unitOf(path) !== "generated");
const faults = paths.flatMap((path) =>
  importFaults(path, readFileSync(`src/${path}`, "utf8")).map((fault) => `src/${path} ${fault}`),
);
console.log(faults.join("\n") || `${paths.length} source files import only what they may`);
process.exitCode = faults.length > 0 ? 1 : 0;
