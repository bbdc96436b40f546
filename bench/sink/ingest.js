// Records of ten fields, in JSON and Avro, into each target; and the JSON through Kafka Connect, from the same topic.
import assert from "node:assert/strict";
import { avroRecord } from "../../test/services/sink/support/world.js";
import { measureConnect } from "./connect.js";
import { watchUsage } from "./usage.js";

const PARTITIONS = 4;
const FIRST = {
  id: -1,
  user_id: 0,
  session: "",
  kind: "",
  page: "",
  country: "",
  amount: 0.5,
  quantity: 0,
  is_new: true,
  at: 0,
};
const TYPES = {
  id: "long",
  user_id: "long",
  session: "string",
  kind: "string",
  page: "string",
  country: "string",
  amount: "double",
  quantity: "long",
  is_new: "boolean",
  at: "long",
};
const COLUMNS = { long: "Int64", string: "String", double: "Float64", boolean: "Bool" };
const INTERVAL = { "iceberg.control.commit.interval-ms": 1000 };

/** The clock runs from the start of the process to its end. */
async function measureSink(world, config) {
  const start = performance.now();
  const run = world.spawn(config, ["--until-idle"], process.env.LAKEKIT_NODE_FLAGS?.split(" "));
  const usage = watchUsage(run.child);
  assert.equal(await run.exit, 0, run.lines.join("\n"));
  return { seconds: (performance.now() - start) / 1000, ...usage };
}

export async function measureIngest(world, records, withConnect) {
  const topics = { JSON: await world.topic(PARTITIONS), Avro: await world.topic(PARTITIONS) };
  const fill = (format) =>
    world.producer.call("send_many", {
      topic: topics[format],
      count: records,
      partitions: PARTITIONS,
      avro: format === "Avro" ? avroRecord(TYPES) : undefined,
    });
  const results = [];
  const report = async (sink, format, target, table, { seconds, cpuSeconds, peakMb }) => {
    const sums = "sum(CASE WHEN id >= 0 THEN 1 ELSE 0 END) AS n, sum(CASE WHEN id >= 0 THEN id ELSE 0 END) AS ids";
    assert.deepEqual(await world.rows(target, table, sums, "1"), [{ n: records, ids: (records * (records - 1)) / 2 }]);
    results.push({
      Sink: sink,
      Records: format,
      Target: target,
      "Records a second": Math.round(records / seconds),
      "CPU seconds": cpuSeconds.toFixed(1),
      "Peak MB": peakMb,
    });
  };
  if (withConnect) {
    const config = world.config("iceberg", topics.JSON, INTERVAL);
    await report(
      "Kafka Connect",
      "JSON",
      "iceberg",
      topics.JSON,
      await measureConnect(world, config, { warmUp: FIRST, fill: () => fill("JSON"), records }),
    );
  } else await fill("JSON");
  await fill("Avro");
  for (const target of ["iceberg", "clickhouse"]) {
    for (const [format, topic] of Object.entries(topics)) {
      const name = `${topic}_${target}`;
      const own = target === "iceberg" ? INTERVAL : { topic2TableMap: `${topic}=${name}`, exactlyOnce: true };
      if (target === "clickhouse")
        await world.table(
          name,
          Object.entries(TYPES)
            .map(([column, type]) => `${column} ${COLUMNS[type]}`)
            .join(),
        );
      const config = world.config(target, name, {
        topics: topic,
        ...own,
        ...(format === "Avro" && world.converter("Avro")),
      });
      await report("lakekit", format, target, name, await measureSink(world, config));
    }
  }
  return results;
}
