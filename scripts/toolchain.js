// The other engines that the benchmark and the interop tests compare lakekit with, installed on first use.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("..", import.meta.url));
export const cache = resolve(process.env.LAKEKIT_CACHE || join(root, ".cache"));

const SPARK_JARS = [
  "org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0",
  "io.delta:delta-spark_4.1_2.13:4.4.1",
  "io.delta:delta-storage:4.4.1",
  "io.delta:delta-kernel-api:4.4.1",
  "io.delta:delta-kernel-defaults:4.4.1",
];
const jars = join(cache, "jars");
const venv = join(cache, "venv");

/** A failure whose message says it all, so that no stack trace is wanted. */
export class StepError extends Error {}

/** The environment for this repository's Python, which imports `bench` and `interop`, and finds Spark's jars. */
export const pythonEnv = {
  ...process.env,
  PYTHONPATH: [root, join(root, "test")].join(delimiter),
  LAKEKIT_JARS: jars,
  LAKEKIT_NODE: process.execPath,
  // Every table is local, so no cloud SDK has a reason to look for credentials.
  AWS_EC2_METADATA_DISABLED: "true",
};

/** Runs a command to its end. Its output goes to stderr unless `options` say otherwise, which keeps reports clean. */
export function runStep(command, args, options = {}) {
  const done = spawnSync(command, args, { cwd: root, env: pythonEnv, stdio: ["ignore", 2, 2], ...options });
  if (done.status !== 0) {
    const cause = done.error?.message ?? done.signal ?? `exit ${done.status}`;
    throw new StepError(`${[command, ...args].join(" ")} failed: ${cause}`);
  }
}

/** Runs a script's body, turning a failed step into its message and exit status 1. */
export async function runMain(body) {
  try {
    await body();
  } catch (error) {
    if (!(error instanceof StepError)) throw error;
    console.error(error.message);
    process.exitCode = 1;
  }
}

/** Installs the pinned Python packages if need be, and gives the path of the interpreter that has them. */
export function ensurePython() {
  const requirements = join(root, "test", "interop", "requirements.txt");
  const python = join(venv, "bin", "python");
  // A virtual environment holds its own path, so a moved one is made again.
  installOnce(venv, `${venv}\n${readFileSync(requirements, "utf8")}`, () => {
    requireProgram("python3", "Python 3.11 or later, with its venv module");
    runStep("python3", ["-m", "venv", venv]);
    runStep(python, ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r", requirements]);
  });
  return python;
}

/** Checks for Java, and fetches Spark's Iceberg and Delta jars if need be. */
export function ensureSpark() {
  requireProgram("java", "Java 17 or 21");
  installOnce(jars, SPARK_JARS.join("\n"), () => {
    requireProgram("mvn", "Apache Maven");
    for (const artifact of SPARK_JARS) {
      runStep("mvn", ["-q", "-B", "dependency:copy", `-Dartifact=${artifact}`, `-DoutputDirectory=${jars}`]);
    }
  });
}

/** Installs the newest long-term release of Node if need be, and gives the folder of its programs. */
export function ensureLtsNode() {
  const [folder, recipe] = [join(cache, "node-lts"), "nodejs=26"];
  installOnce(folder, recipe, () => {
    requireProgram("micromamba", "micromamba");
    runStep("micromamba", ["create", "-q", "-y", "-p", join(folder, "env"), "-c", "conda-forge", recipe]);
  });
  return join(folder, "env", "bin");
}

/** The stamp is written last, so an interrupted or outdated install starts again from nothing. */
export function installOnce(folder, recipe, install) {
  const stamp = join(folder, "installed.txt");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === recipe) return;
  console.error(`Setting up ${folder}`);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  install();
  writeFileSync(stamp, recipe);
}

export function requireProgram(command, what) {
  if (spawnSync(command, ["--version"], { stdio: "ignore" }).status !== 0) {
    throw new StepError(`Cannot run "${command}". Install ${what}, put it on PATH and try again.`);
  }
}
