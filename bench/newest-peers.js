// Releases that only the benchmark uses. Each set has a folder of its own, which goes before the tests' Python packages.
import { delimiter, join } from "node:path";
import { cache, installOnce, pythonEnv, runStep } from "../scripts/toolchain.js";

export const NEWEST = {
  // Polars plans an Iceberg scan natively where this plugin is installed.
  common: ["polars_iceberg==0.1.1", "pyarrow==27.0.0"],
  // It has no table extensions on PyPI, so it stands beside the release that has.
  duckdb: ["duckdb==2.0.1"],
};

/** The start of a command that runs Python with these sets of `NEWEST`, which are installed if need be. */
export function pythonWith(python, sets) {
  const folders = sets.map((set) => {
    const folder = join(cache, `bench-${set}`);
    installOnce(folder, NEWEST[set].join("\n"), () =>
      runStep(python, ["-m", "pip", "install", "--quiet", "--no-deps", "--target", folder, ...NEWEST[set]]),
    );
    return folder;
  });
  return ["env", `PYTHONPATH=${[...folders, pythonEnv.PYTHONPATH].join(delimiter)}`, python];
}
