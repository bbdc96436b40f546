// Runs unit tests on the newest long-term release of Node, and with other random cases than `npm test` has. Arguments
// choose others, such as `test/unit` for all.
import { delimiter, join } from "node:path";
import { ensureLtsNode, runMain, runStep } from "./toolchain.js";

/** The tests of threads, buffers, streams and sockets, where one release of Node differs from another. */
const NEAR_THE_RUNTIME = [
  "api/library",
  "cli/cli",
  "columns",
  "engine/serving",
  "rows",
  "sql/resources",
  "sql/statements",
  "storage",
].map((name) => `test/unit/${name}`);

await runMain(() => {
  const bin = ensureLtsNode();
  const env = { LAKEKIT_SEED: "2", ...process.env, PATH: bin + delimiter + process.env.PATH };
  const run = (...args) => runStep(join(bin, "node"), args, { env, stdio: "inherit" });
  run("--version");
  run("node_modules/vitest/vitest.mjs", "run", ...(process.argv.length > 2 ? process.argv.slice(2) : NEAR_THE_RUNTIME));
});
