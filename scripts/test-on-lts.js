// Runs the unit tests on the newest long-term release of Node, and with other random cases than `npm test` has.
import { delimiter, join } from "node:path";
import { ensureLtsNode, runMain, runStep } from "./toolchain.js";

await runMain(() => {
  const bin = ensureLtsNode();
  const env = { LAKEKIT_SEED: "2", ...process.env, PATH: bin + delimiter + process.env.PATH };
  const run = (...args) => runStep(join(bin, "node"), args, { env, stdio: "inherit" });
  run("--version");
  run("node_modules/vitest/vitest.mjs", "run", "test/unit", ...process.argv.slice(2));
});
