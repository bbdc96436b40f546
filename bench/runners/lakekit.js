// Runs a job with the library, and prints a line for bench/measure.js after each run.
import { setTimeout as sleep } from "node:timers/promises";
import { openTable } from "../../dist/index.js";

const { path, select, where, threads, count, pauseMsPerRow, warmUps, runs } = JSON.parse(process.argv[2]);

async function consume(scan) {
  let rows = 0;
  for await (const batch of scan) {
    rows += batch.numRows;
    if (pauseMsPerRow) await sleep(batch.numRows * pauseMsPerRow);
  }
  return rows;
}

for (let run = 0; run < warmUps + runs; run++) {
  const start = performance.now();
  const table = await openTable(path);
  const scan = table.scan({ select, where, threads, cache: false });
  const rows = count ? Number(await scan.count()) : await consume(scan);
  const ms = performance.now() - start;
  await table.close();
  console.log(JSON.stringify({ ms, peakBytes: process.resourceUsage().maxRSS * 1024, rows }));
}
