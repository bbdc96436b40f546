// The simulation replaces the clock and the timers, so it runs in a process of its own.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { WITHOUT_FIXES } from "./without-fixes.js";

const LONG = 600_000;
const simulate = (...flags) =>
  promisify(execFile)(process.execPath, ["test/simulation/run.js", ...flags]).then(
    ({ stdout }) => stdout,
    ({ stdout, stderr }) => stdout + stderr,
  );

test(
  "writers and maintenance over an unreliable store and catalog lose and repeat nothing",
  async () => expect(await simulate("--histories", "300")).toMatch(/^300 histories of \d+ steps, and 0 went wrong/),
  LONG,
);

test("a history is the same each time", async () => {
  const [first, second] = await Promise.all([1, 2].map(() => simulate("--histories", "1", "--seed", "5")));
  expect(first).toContain("lands");
  expect(second).toBe(first);
});

test(
  "without any one of the safeguards, some history goes wrong",
  async () => {
    const verdicts = (await simulate("--without-fixes")).split("\n").filter((line) => /^\S/.test(line));
    expect(verdicts).toEqual(Object.keys(WITHOUT_FIXES).map((fault) => `caught: ${fault}`));
  },
  LONG,
);
