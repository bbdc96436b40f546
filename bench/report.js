import { readFileSync } from "node:fs";
import { availableParallelism, cpus, machine, totalmem, type } from "node:os";
import { join } from "node:path";
import { root } from "../scripts/toolchain.js";
import { NEWEST } from "./newest-peers.js";

export const whole = (number) => (number === undefined ? "" : Math.round(number).toLocaleString("en-US"));
export const ratio = (number, base) => (number / base).toFixed(2);

export function markdownTable(header, rows) {
  const line = (cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [line(header), `|${"---|".repeat(header.length)}`, ...rows.map(line)].join("\n");
}

/** The hardware and the versions, without which the figures mean little. */
export function describeSetup({ rounds = 1, runs }) {
  const read = (file) => readFileSync(join(root, file), "utf8");
  const pins = read("test/interop/requirements.txt").match(/^(deltalake|duckdb|polars|pyiceberg|pyspark)==.*/gm);
  const versions = [
    `lakekit ${JSON.parse(read("package.json")).version}`,
    ...pins.map((pin) => pin.replace("==", " ")),
    ...Object.values(NEWEST).flatMap((set) => set.map((pin) => pin.replace("==", " "))),
    ...Object.entries(JSON.parse(read("bench/package.json")).dependencies).map((pin) => pin.join(" ")),
  ];
  const memory = `${whole(totalmem() / 2 ** 30)} GiB`;
  return [
    `Hardware: ${cpus()[0].model}, ${availableParallelism()} cores, ${memory}, ${type()} ${machine()}.`,
    `Versions: ${versions.join(", ")}.`,
    `Times are the median of ${runs} runs after warming up, and of ${rounds} such rounds; the memory mode makes one run in a new process.`,
  ].join("\n");
}
