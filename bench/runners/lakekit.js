// Runs a job with the library.

import { closeSync, mkdirSync, openSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createTable, openTable, readInput } from "../../dist/index.js";
import { liveHeap } from "./live-heap.js";
import { repeat } from "./repeat.js";

const job = JSON.parse(process.argv[2]);
const { path, action, text, model, output, select, where, threads, count, release, pauseMsPerRow, cache = false } = job;
globalThis.live = liveHeap(job.heapMb);

async function scanning(work) {
  const table = await openTable(path);
  const result = await work(table.scan({ select, where, threads, cache }));
  await table.close();
  return result;
}

async function read(scan) {
  let rows = 0;
  for await (const batch of scan) {
    rows += batch.numRows;
    if (pauseMsPerRow) await sleep(batch.numRows * pauseMsPerRow);
    if (release) batch.release();
  }
  return rows;
}

async function objects(scan) {
  let rows = 0;
  for await (const _ of scan.rows()) rows++;
  return rows;
}

async function toText(scan) {
  const descriptor = openSync(join(output, `rows.${text}`), "w");
  // As the command does it.
  for await (const chunk of scan.encode(text, { release: true })) writeFileSync(descriptor, chunk);
  closeSync(descriptor);
}

async function append(schema, rows) {
  const table = await createTable(join(output, "table"), { schema });
  const { rowsAdded } = await table.append(rows, { threads });
  await table.close();
  return rowsAdded;
}

const loaded = action === "write" ? await scanning((scan) => scan.toArrow()) : undefined;
const schema = action === "load" ? await (await openTable(model)).scan().schema() : undefined;
const READING = {
  read: () => scanning(count ? async (scan) => Number(await scan.count()) : read),
  objects: () => scanning(objects),
};
const WRITING = {
  export: () => scanning(toText),
  write: () => append(loaded.schema, loaded),
  copy: () => scanning(async (scan) => append(await scan.schema(), scan)),
  load: () => append(schema, readInput(path)),
};

function emptyOutput() {
  rmSync(output, { recursive: true, force: true });
  mkdirSync(output);
}

await (action in READING ? repeat(job, READING[action]) : repeat(job, WRITING[action], emptyOutput));
