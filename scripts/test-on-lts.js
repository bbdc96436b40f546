// Runs the unit tests on the newest long-term release of Node, and with other random cases than `npm test` has.
import { delimiter, join } from "node:path";
import { cache, installOnce, requireProgram, runMain, runStep } from "./toolchain.js";

const PACKAGE = "nodejs=26";

await runMain(() => {
  const folder = join(cache, "node-lts");
  installOnce(folder, PACKAGE, () => {
    requireProgram("micromamba", "micromamba");
    runStep("micromamba", ["create", "-q", "-y", "-p", join(folder, "env"), "-c", "conda-forge", PACKAGE]);
  });
  const bin = join(folder, "env", "bin");
  const env = { LAKEKIT_SEED: "2", ...process.env, PATH: bin + delimiter + process.env.PATH };
  const run = (...args) => runStep(join(bin, "node"), args, { env, stdio: "inherit" });
  run("--version");
  run("node_modules/vitest/vitest.mjs", "run", "test/unit", ...process.argv.slice(2));
});
