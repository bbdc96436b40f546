import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { parse, stringify } from "lossless-json";
import { ensurePython, pythonEnv } from "../../../../scripts/toolchain.js";
import { installProducer } from "./install.js";

/** Integers beyond 2^53 become bigints. */
export const parseExactly = (text) =>
  parse(text, null, (number) => (/^-?\d+$/.test(number) && !Number.isSafeInteger(+number) ? BigInt(number) : +number));

/** A script that answers each line of JSON with one. Its functions become the methods of what this gives. */
function startScript(python, script, args) {
  const child = spawn(python, [fileURLToPath(new URL(script, import.meta.url)), ...args], {
    env: pythonEnv,
    stdio: ["pipe", "pipe", "inherit"],
  });
  const waiting = [];
  createInterface(child.stdout).on("line", (line) => waiting.shift()(parseExactly(line)));
  child.on("exit", () => waiting.splice(0).map((resolve) => resolve({ error: `${script} has ended` })));
  const call = async (name, options) => {
    child.stdin.write(`${stringify([name, options])}\n`);
    const { error, result } = await new Promise((resolve) => waiting.push(resolve));
    if (error) throw new Error(error);
    return result;
  };
  return { call, stop: () => child.kill() };
}

/** Confluent's Python client and serializers. */
export const startProducer = async (kafka, registry) =>
  startScript(await installProducer(), "producer.py", [kafka.brokers, registry.url]);

/** DuckDB, which reads what the sink has written to Iceberg and Delta. */
export const startReader = () => startScript(ensurePython(), "reader.py", []);
