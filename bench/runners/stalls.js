// Runs one operation several times beside a timer, and prints the longest that the timer had to wait: stalls.js JOB.
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as lakekit from "../../dist/index.js";
import { OPERATIONS } from "../operations.js";

const { name, tables, output, threads, runs } = JSON.parse(process.argv[2]);
let count = 0;
const context = {
  ...lakekit,
  threads,
  path: (table) => join(tables, table),
  open: (table) => lakekit.openTable(join(tables, table)),
  newPlace: () => join(output, `table-${count++}`),
  copyOf(table) {
    const place = this.newPlace();
    cpSync(join(tables, table), place, { recursive: true });
    return lakekit.openTable(place);
  },
};

for (let run = 0; run < runs; run++) {
  rmSync(output, { recursive: true, force: true });
  const work = await OPERATIONS[name].prepare(context);
  // What preparing left behind is not the operation's to collect.
  globalThis.gc();
  await sleep(50);
  let [last, stallMs] = [performance.now(), 0];
  const tick = () => {
    stallMs = Math.max(stallMs, performance.now() - last);
    last = performance.now();
  };
  const [timer, start] = [setInterval(tick, 1), last];
  await work();
  tick();
  clearInterval(timer);
  console.log(JSON.stringify({ ms: last - start, stallMs }));
}
rmSync(output, { recursive: true, force: true });
