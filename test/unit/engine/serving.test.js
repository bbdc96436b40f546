// Sharing a process with other work. The clock here is made up, so nothing depends on how fast the machine is.

import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { afterEach, beforeAll, expect, test, vi } from "vitest";
import { sql } from "../../../src/api/index.ts";
import { isPauseDue, pause } from "../../../src/base/pause.ts";
import { range } from "../../support/stores.js";
import { inMemory, numbered, onDisk, rowsOf } from "../../support/tables.js";

let table;

beforeAll(async () => {
  ({ table } = await inMemory({}, numbered(0, 50_000)));
});
afterEach(() => vi.restoreAllMocks());

/** The most milliseconds that `work` spends between two turns of the event loop. */
async function longestStall(work) {
  // This ends a slice that began by another clock.
  await new Promise(setImmediate);
  let [now, turned, longest, isDone] = [performance.now(), undefined, 0, false];
  vi.spyOn(performance, "now").mockImplementation(() => now);
  const turn = () => {
    longest = Math.max(longest, now - (turned ?? now));
    turned = now;
    if (!isDone) setImmediate(turn);
  };
  turn();
  await work((milliseconds) => (now += milliseconds));
  isDone = true;
  turn();
  return longest;
}

test("a loop over rows or batches lets the event loop turn", async () => {
  const overRows = async (spend) => {
    for await (const _ of table.scan().rows()) spend(0.01);
  };
  const overBatches = async (spend) => {
    for await (const _ of table.scan({ batchSize: 500 })) spend(2);
  };
  const overSorted = async (spend) => {
    for await (const _ of table.scan({ batchSize: 500, orderBy: "note", limit: 50_000 })) spend(2);
  };
  for (const work of [overRows, overBatches, overSorted]) expect(await longestStall(work)).toBeLessThan(20);
});

test("fifty loops share one slice of each turn", async () => {
  const loop = async (spend) => {
    for (const _ of range(0, 20)) {
      if (isPauseDue()) await pause();
      spend(1);
    }
  };
  expect(await longestStall((spend) => Promise.all(range(0, 50).map(() => loop(spend))))).toBeLessThan(20);
});

test("a long loop does not keep a short one waiting", async () => {
  const ended = [];
  const loop = async (steps, spend) => {
    for (const _ of range(0, steps)) {
      await pause();
      spend(1);
    }
    ended.push(steps);
  };
  await longestStall((spend) => Promise.all([1000, 900, 20].map((steps) => loop(steps, spend))));
  expect(ended).toEqual([20, 900, 1000]);
});

test("rows that are asked for together keep their order across a pause", async () => {
  let now = performance.now();
  vi.spyOn(performance, "now").mockImplementation(() => (now += 4));
  const rows = table
    .scan({ where: sql`id < ${200}` })
    .rows()
    [Symbol.asyncIterator]();
  const steps = await Promise.all(range(0, 200).map(() => rows.next()));
  expect(steps.map(({ value }) => value.id)).toEqual(range(0, 200));
});

test.each([[[]], [["--expose-gc"]], [["--freeze-flags-after-init"]]])(
  "young collections leave V8's flags %j and kept batches alone",
  async (flags) => {
    const rows = range(0, 100_000).map((id) => ({ id, note: String(id).padEnd(600, ".") }));
    const { folder } = await onDisk({}, rows);
    const program = `
    import { PerformanceObserver, constants } from "node:perf_hooks";
    import { runInNewContext } from "node:vm";
    import { openTable } from "./dist/index.js";
    const forced = [];
    const observer = new PerformanceObserver((list) => forced.push(...list.getEntries()));
    observer.observe({ entryTypes: ["gc"] });
    const kept = [];
    for await (const batch of (await openTable(process.argv[1])).scan()) kept.push(batch);
    await new Promise((resolve) => setTimeout(resolve, 10));
    const young = [...forced, ...observer.takeRecords()].filter(({ detail }) => detail.kind === constants.NODE_PERFORMANCE_GC_MINOR);
    const isWhole = kept.flatMap((batch) => [...batch.getChild("note")]).every((note, id) => note === String(id).padEnd(600, "."));
    console.log(JSON.stringify([typeof gc, runInNewContext("typeof gc"), isWhole, young.length]));`;
    const output = execFileSync(process.execPath, [...flags, "--input-type=module", "-e", program, folder]);
    const [here, elsewhere, isWhole, collections] = JSON.parse(output);
    const exposed = flags.includes("--expose-gc") ? "function" : "undefined";
    expect([here, elsewhere, isWhole]).toEqual([exposed, exposed, true]);
    if (!flags.includes("--freeze-flags-after-init")) expect(collections).toBeGreaterThanOrEqual(8);
  },
);

test("a higher zstd level makes smaller files of the same rows", async () => {
  const notes = fc.sample(fc.lorem({ maxCount: 12 }), { seed: 1, numRuns: 20_000 });
  const rows = notes.map((note, id) => ({ id, note: note + id }));
  const sizes = [];
  for (const level of [3, 5, 19]) {
    const { table: written } = await inMemory({ properties: { "write.parquet.compression-level": level } }, rows);
    expect(await rowsOf(written.scan())).toEqual(rows);
    sizes.push(Number((await rowsOf(written.files()))[0].bytes));
  }
  expect(sizes[1]).toBeLessThan(sizes[0]);
  expect(sizes[2]).toBeLessThan(sizes[1]);
});
