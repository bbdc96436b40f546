// Compares lakekit with other engines. Arguments go to pytest.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { cache, ensurePython, ensureSpark, root, runMain, runStep } from "../../scripts/toolchain.js";

const CONFORMANCE = join(root, "..", "shared", "conformance", "check.py");

await runMain(() => {
  const python = ensurePython();
  ensureSpark();
  const run = (...args) => runStep(python, args, { stdio: "inherit" });
  run("-m", "ruff", "check", ".");
  run("-m", "ruff", "format", "--check", ".");
  run(
    "-m",
    "pytest",
    "--durations=10",
    "-c",
    "test/interop/pytest.ini",
    "-o",
    `cache_dir=${join(cache, "pytest")}`,
    ...pytestArguments(),
  );
  runStep(process.execPath, ["test/interop/sql/compare-random.js"], { stdio: "inherit" });
  if (existsSync(CONFORMANCE)) run(CONFORMANCE, "--filters", process.env.LAKEKIT_SOAK ? "20" : "2");
  else
    console.warn(
      "SKIPPED, so not checked by this run: the conformance check, since there is no ../shared/conformance/check.py.",
    );
});

function pytestArguments() {
  const given = process.argv.slice(2);
  return given.some((argument) => /\.py(::|$)/.test(argument)) ? given : ["test/interop/tests", ...given];
}
