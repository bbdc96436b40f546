// Commits of 10,000 random keys each, into a large table.
import assert from "node:assert/strict";
import { makeTable } from "apache-arrow";
import { createTable } from "../../dist/index.js";
import { range, until } from "../../test/services/sink/support/world.js";
import { freePort } from "../../test/services/support/server.js";
import { median } from "../measure.js";
import { watchUsage } from "./usage.js";

const [KEYS, COMMITS, FILE_ROWS] = [10_000, 11, 1_000_000];

async function measure(world, rows, formatVersion) {
  const [topic, port] = [await world.topic(), await freePort()];
  const table = await createTable(world.pathOf("iceberg", topic), {
    schema: "id long, round long, amount double",
    formatVersion,
  });
  for (let first = 0; first < rows; first += FILE_ROWS) {
    const length = Math.min(FILE_ROWS, rows - first);
    const id = BigInt64Array.from({ length }, (_, at) => BigInt(first + at));
    await table.append(
      makeTable({ id, round: new BigInt64Array(length), amount: Float64Array.from({ length }, Math.random) }),
    );
  }
  const keys = {
    "iceberg.tables.default-id-columns": "id",
    "iceberg.tables.upsert-mode-enabled": true,
    "iceberg.control.commit.interval-ms": 1000,
    "lakekit.log.level": "debug",
    "lakekit.http.port": port,
  };
  const config = world.config("iceberg", topic, keys);
  await world.ask(config, "startFrom", "earliest");
  const run = world.spawn(config, [], process.env.LAKEKIT_NODE_FLAGS?.split(" "));
  const usage = watchUsage(run.child);
  const flushes = () => run.lines.filter((line) => line.includes('"flushed"')).map((line) => JSON.parse(line).seconds);
  const keysRead = async () =>
    Number(
      /^lakekit_sink_keys_read_total\S+ (\d+)/m.exec(await (await fetch(`http://127.0.0.1:${port}/metrics`)).text())[1],
    );
  const newest = new Map();
  let afterFirst;
  for (const round of range(1, COMMITS + 1)) {
    const ids = range(0, KEYS).map(() => Math.floor(Math.random() * rows));
    for (const id of ids) newest.set(id, round);
    // A transaction makes them all visible at once, so that they fall into one commit.
    await world.sendValues(
      topic,
      ids.map((id) => ({ id, round, amount: 0.5 })),
      { transaction: "commit" },
    );
    await until("a commit", () => flushes().length >= round || run.child.exitCode !== null, 600_000);
    afterFirst ??= await keysRead();
  }
  const later = ((await keysRead()) - afterFirst) / (COMMITS - 1);
  run.child.kill("SIGTERM");
  assert.equal(await run.exit, 0, run.lines.join("\n"));
  const rounds = [...newest.values()].reduce((sum, round) => sum + round);
  // DuckDB 1.5.5 loses rows of the version 3 table, on which PyIceberg and lakekit agree.
  const totals = await world.reader.call("totals", { path: world.pathOf("iceberg", topic), column: "round" });
  assert.deepEqual(totals, [rows, rounds]);
  const [first, ...rest] = flushes();
  return {
    "Format version": formatVersion,
    "First commit, s": first.toFixed(2),
    "Median later commit, s": median(rest).toFixed(2),
    "Keys read at first": afterFirst,
    "Keys read by a later one": Math.round(later),
    "Peak MB": usage.peakMb,
  };
}

export async function measureUpserts(world, rows) {
  return [await measure(world, rows, 2), await measure(world, rows, 3)];
}
