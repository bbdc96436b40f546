// Keeps an Iceberg table equal to a database's table, from the change events that Debezium writes to Kafka:
//   node follow-database.js BROKERS TOPIC WAREHOUSE [--until-idle]
import { createSink } from "lakekit/sink";

const [brokers, topic, warehouse, flag] = process.argv.slice(2);

// These are the keys of Kafka Connect, so `lakekit sink` takes the same from a file.
const sink = await createSink({
  name: `follow-${topic}`,
  topics: topic,
  "bootstrap.servers": brokers,
  "key.converter": "org.apache.kafka.connect.json.JsonConverter",
  "value.converter": "org.apache.kafka.connect.json.JsonConverter",
  transforms: "unwrap",
  "transforms.unwrap.type": "io.debezium.transforms.ExtractNewRecordState",

  "iceberg.catalog.type": "hadoop",
  "iceberg.catalog.warehouse": warehouse,
  "iceberg.tables": "shop.orders",
  "iceberg.tables.auto-create-enabled": true,
  "iceberg.tables.evolve-schema-enabled": true,
  // An event replaces or deletes the row that has its key. Without this, each event would be a new row.
  "iceberg.tables.upsert-mode-enabled": true,
  "iceberg.control.commit.interval-ms": 10_000,
  "lakekit.compact.interval.ms": 3_600_000,
  "lakekit.expire.interval.ms": 86_400_000,
});

// The offsets are committed with the rows, so after a kill the next run goes on exactly where the table ends.
const stop = new AbortController();
for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => stop.abort());
const { rowsWritten, rowsDeleted } = await sink.run({ signal: stop.signal, untilIdle: flag === "--until-idle" });
console.log(`${rowsWritten} rows written, ${rowsDeleted} deleted`);
