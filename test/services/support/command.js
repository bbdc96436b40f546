import { execFile, spawn } from "node:child_process";
import { join } from "node:path";
import { root } from "../../../scripts/toolchain.js";

/** Runs a program without blocking this thread, which may be serving it. */
export function run(command, args, { env, input = "", cwd = root } = {}) {
  return new Promise((resolve) => {
    const options = { cwd, env: { ...process.env, ...env }, maxBuffer: 1 << 28 };
    const child = execFile(command, args, options, (error, stdout, stderr) =>
      resolve({ status: error ? error.code : 0, stdout, stderr }),
    );
    child.stdin.on("error", () => {}).end(input);
  });
}

export function lakekit(args, options) {
  return run(process.execPath, [join(root, "bin", "lakekit.js"), ...args], options);
}

/** `ended` gives its status and output, and `says` waits for a pattern on its stderr. */
export function startLakekit(args, env = {}) {
  const child = spawn(process.execPath, [join(root, "bin/lakekit.js"), ...args.map(String)], {
    env: { ...process.env, ...env },
  });
  const output = { stdout: "", stderr: "" };
  const kill = () => child.kill("SIGKILL");
  process.once("exit", kill);
  for (const name of ["stdout", "stderr"]) child[name].on("data", (text) => (output[name] += text));
  const ended = new Promise((resolve) => child.on("close", (status) => resolve({ status, ...output }))).finally(() =>
    process.off("exit", kill),
  );
  const says = (pattern, name = "stderr") =>
    new Promise((resolve, reject) => {
      const look = () => pattern.test(output[name]) && resolve(pattern.exec(output[name]));
      child[name].on("data", look);
      look();
      ended.then(() => reject(new Error(`lakekit ${args[0]} ended:\n${output.stderr}`)));
    });
  const signal = (name) => child.kill(name);
  return { pid: child.pid, ended, says, signal, stop: (name = "SIGKILL") => [signal(name), ended][1] };
}
