// Writes what a sink stores into test/fixtures/stored/VERSION, from which every later release must resume. Run it once for a release.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { memoryStorage } from "../dist/index.js";
import { World, withIds } from "../test/services/sink/support/world.js";

const folder = `test/fixtures/stored/${JSON.parse(readFileSync("package.json", "utf8")).version}`;
if (existsSync(`${folder}/sink.json`))
  throw new Error(`${folder}/sink.json exists, and what was released is never rewritten`);
const [world, storage, topic] = [new World(), memoryStorage(), "stored"];

async function save(path) {
  mkdirSync(`${folder}/${path}`, { recursive: true });
  for (const { name, folder: isFolder, size } of await storage.list(`mem://stored/${path}`, {})) {
    if (isFolder) await save(`${path}/${name}`);
    else writeFileSync(`${folder}/${path}/${name}`, await storage.read(`mem://stored/${path}/${name}`, 0, size, {}));
  }
}

try {
  await world.start();
  await world.producer.call("create_topic", { topic });
  await world.sendValues(topic, withIds(0, 5));
  const config = (target, more) => world.config(target, topic, { "consumer.override.group.id": target, ...more });
  for (const [format, key] of [
    ["iceberg", "iceberg.catalog.warehouse"],
    ["delta", "delta.warehouse"],
  ]) {
    await world.drain(config(format, { [key]: `mem://stored/sink-${format}` }), { storage });
    await save(`sink-${format}`);
  }
  await Promise.all([world.table(topic), world.keepStateIn("ReplacingMergeTree")]);
  await world.drain(config("clickhouse", { exactlyOnce: true }));
  const [{ create }] = await world.clickhouse.rows(
    "SELECT create_table_query AS create FROM system.tables WHERE name = 'lakekit_sink_state'",
  );
  const rows = await world.rows("clickhouse", "lakekit_sink_state FINAL", "*", "version");
  const { topicId } = JSON.parse(rows[0].claim);
  writeFileSync(`${folder}/sink.json`, JSON.stringify({ topicId, clickhouse: { create, rows } }, null, 2));
} finally {
  await world.stop();
}
