// Apache Iceberg's own sink, on a standalone Kafka Connect worker.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openTable } from "../../dist/index.js";
import { installJars } from "../../test/services/sink/support/install.js";
import { until } from "../../test/services/sink/support/world.js";
import { freePort } from "../../test/services/support/server.js";
import { watchUsage } from "./usage.js";

const WORKER = ["org.apache.kafka:connect-runtime:4.1.1", "org.slf4j:slf4j-simple:1.7.36"];
const PLUGIN = [
  ...["kafka-connect", "parquet", "orc"].map((name) => `org.apache.iceberg:iceberg-${name}:1.12.0`),
  ...["api", "runtime"].map((name) => `org.apache.hadoop:hadoop-client-${name}:3.4.2`),
];

/**
 * The clock runs only from when a warm connector is resumed until its last commit, which leaves out the start of the
 * JVM and its first commit. `fill` produces the records meanwhile. `warmUp` is one more, which lands before them.
 */
export async function measureConnect(world, config, { warmUp, fill, records }) {
  const [worker, plugin] = [await installJars("connect-worker", WORKER), await installJars("connect-plugin", PLUGIN)];
  const url = `http://127.0.0.1:${await freePort()}`;
  const write = (name, keys) => {
    writeFileSync(
      join(world.folder, name),
      Object.entries(keys)
        .map((pair) => pair.join("="))
        .join("\n"),
    );
    return name;
  };
  const files = [
    write("worker.properties", {
      "bootstrap.servers": world.kafka.brokers,
      "plugin.path": dirname(plugin),
      "plugin.discovery": "hybrid_warn",
      listeners: url,
      "offset.flush.interval.ms": 1000,
      "offset.storage.file.filename": "connect.offsets",
      "key.converter": "org.apache.kafka.connect.storage.StringConverter",
      "value.converter": "org.apache.kafka.connect.json.JsonConverter",
      "value.converter.schemas.enable": false,
    }),
    write("sink.properties", { ...config, "iceberg.kafka.bootstrap.servers": world.kafka.brokers }),
  ];
  await world.producer.call("create_topic", { topic: "control-iceberg" });
  await world.sendValues(config.topics, [warmUp]);
  const main = "org.apache.kafka.connect.cli.ConnectStandalone";
  const flags = ["-Xmx1g", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error", "-cp", join(worker, "*")];
  const child = spawn("java", [...flags, main, ...files], {
    cwd: world.folder,
    stdio: ["ignore", "ignore", "inherit"],
  });
  const [usage, exit] = [watchUsage(child), once(child, "exit")];
  const landed = async (rows) => {
    const count = () => openTable(world.pathOf("iceberg", config.topics)).then((table) => table.scan().count());
    for (const deadline = Date.now() + 600_000; (await count().catch(() => 0)) < rows; await sleep(200))
      if (child.exitCode !== null || Date.now() > deadline) throw new Error("Kafka Connect did not land its records");
  };
  const tell = (verb) => fetch(`${url}/connectors/${config.name}/${verb}`, { method: "PUT" });
  try {
    await landed(1);
    await tell("pause");
    await sleep(3000);
    await fill();
    const [start, cpuBefore] = [performance.now(), usage.cpuSeconds];
    await tell("resume");
    await landed(records + 1);
    const result = {
      seconds: (performance.now() - start) / 1000,
      cpuSeconds: usage.cpuSeconds - cpuBefore,
      peakMb: usage.peakMb,
    };
    // DuckDB goes by the version hint, which a commit writes last.
    const counted = async () =>
      (await world.rows("iceberg", config.topics, "count(*) AS n", "1").catch(() => []))[0]?.n;
    await until("the version hint", async () => (await counted()) > records);
    return result;
  } finally {
    child.kill("SIGKILL");
    await exit;
  }
}
