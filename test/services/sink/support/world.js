// The servers that the sink's tests share, and the ways to run a sink against them.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { createSink } from "../../../../dist/sink/index.js";
import { root } from "../../../../scripts/toolchain.js";
import { startBrokers } from "./brokers.js";
import { startClickHouse } from "./clickhouse.js";
import { startKafka } from "./kafka.js";
import { startKeeper } from "./keeper.js";
import { startProducer, startReader } from "./python.js";
import { startRegistry } from "./registry.js";

export async function until(what, isTrue, limitMs = 90_000) {
  for (const deadline = Date.now() + limitMs; !(await isTrue()); await sleep(25))
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${what}`);
}

export class World {
  #names = 0;
  #children = new Set();

  async start(options = {}) {
    this.folder = mkdtempSync(join(tmpdir(), "lakekit-sink-"));
    this.registry = await startRegistry();
    this.kafka = await startKafka(options);
    this.keeper = await startKeeper(join(this.folder, "keeper"));
    this.clickhouse = await startClickHouse(this.keeper);
    this.producer = await startProducer(this.kafka, this.registry);
    this.reader = startReader();
    return this;
  }

  async stop() {
    for (const child of this.#children) child.kill("SIGKILL");
    for (const part of [this.producer, this.reader, this.registry, this.clickhouse, this.keeper, this.kafka])
      await part?.stop();
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** Puts three brokers in the place of the one, and gives the function that puts that back. */
  async useThreeBrokers() {
    const { kafka, producer } = this;
    this.kafka = await startBrokers();
    this.producer = await startProducer(this.kafka, this.registry);
    return async () => {
      for (const part of [this.producer, this.kafka]) await part.stop();
      Object.assign(this, { kafka, producer });
    };
  }

  async leaders(topic) {
    return (await this.producer.call("replicas", { topic })).map(({ leader }) => leader);
  }

  /** Ends one of three brokers, runs `meanwhile` once others lead the topic, and waits until it is in sync again. */
  async restartBroker(topic, id, signal, meanwhile = () => {}) {
    const allAre = (what, isSo) =>
      until(what, async () => {
        const all = await Promise.all(
          [topic, "__consumer_offsets"].map((name) => this.producer.call("replicas", { topic: name })),
        );
        return all.every((partitions) => partitions.length > 0 && partitions.every(isSo)) || sleep(200);
      });
    await this.kafka.restart(id, signal, async () => {
      await allAre("other leaders", ({ leader, inSync }) => leader > 0 && !inSync.includes(id));
      await meanwhile();
    });
    await allAre("the broker's return", ({ inSync }) => inSync.length === 3);
  }

  /** Makes a topic, whose name also serves for its sink and its table. */
  async topic(partitions = 1) {
    const topic = `t${++this.#names}`;
    await this.producer.call("create_topic", { topic, partitions });
    return topic;
  }

  send(topic, records, options = {}) {
    return this.producer.call("send", { topic, records, ...options });
  }

  sendValues(topic, values, options) {
    return this.send(
      topic,
      values.map((value) => ({ value })),
      options,
    );
  }

  /** Reads plain JSON unless a converter is given. `target` is clickhouse, iceberg or delta. */
  config(target, topic, more = {}) {
    const lake = {
      [`${target}.tables`]: `db.${topic}`,
      [`${target}.tables.auto-create-enabled`]: true,
      [`${target}.tables.evolve-schema-enabled`]: true,
    };
    const own = {
      clickhouse: {
        "connector.class": "com.clickhouse.kafka.connect.ClickHouseSinkConnector",
        ...this.clickhouse.config,
      },
      iceberg: {
        "connector.class": "org.apache.iceberg.connect.IcebergSinkConnector",
        ...lake,
        "iceberg.catalog.type": "hadoop",
        "iceberg.catalog.warehouse": join(this.folder, "iceberg"),
      },
      delta: { ...lake, "delta.warehouse": join(this.folder, "delta") },
    }[target];
    return {
      name: topic,
      topics: topic,
      "bootstrap.servers": this.kafka.brokers,
      "lakekit.http.port": 0,
      "consumer.override.fetch.max.wait.ms": 20,
      ...own,
      ...more,
    };
  }

  /** For `Avro`, `Protobuf` or `JsonSchema`. */
  converter(name, side = "value") {
    return {
      [`${side}.converter`]: `io.confluent.connect.x.${name}Converter`,
      [`${side}.converter.schema.registry.url`]: this.registry.url,
    };
  }

  /** Runs a sink in this process until its topics are stored. */
  async drain(config, options = {}) {
    const logs = [];
    const sink = await createSink(config, { ...options, onLog: (entry) => logs.push(entry) });
    return { ...(await sink.run({ untilIdle: true })), logs };
  }

  /** Calls one method of a sink. */
  async ask(config, method, ...args) {
    const sink = await createSink(config);
    return sink[method](...args).finally(() => sink.close());
  }

  /** Runs a sink in this process until `stop` is called. */
  async begin(config) {
    const [logs, controller] = [[], new AbortController()];
    const done = (await createSink(config, { onLog: (entry) => logs.push(entry) })).run({ signal: controller.signal });
    done.catch(() => {});
    const stop = () => {
      controller.abort();
      return done;
    };
    return {
      logs,
      done,
      stop,
      logged: (message, times = 1) =>
        until(message, () => logs.filter((entry) => entry.message === message).length >= times),
    };
  }

  /** Runs the command. */
  spawn(config, flags = [], nodeFlags = []) {
    const file = join(this.folder, `config-${++this.#names}.json`);
    writeFileSync(file, JSON.stringify(config));
    const env = { ...process.env, NODE_PATH: this.clickhouse.modules };
    const child = spawn(process.execPath, [...nodeFlags, join(root, "bin/lakekit.js"), "sink", file, ...flags], {
      env,
    });
    const run = { child, lines: [], stdout: "", exit: once(child, "close").then(([code, signal]) => code ?? signal) };
    createInterface(child.stderr).on("line", (line) => run.lines.push(line));
    child.stdout.on("data", (text) => {
      run.stdout += text;
    });
    this.#children.add(child);
    return run;
  }

  pathOf(format, table) {
    return join(this.folder, format, "db", table);
  }

  /** As ClickHouse or DuckDB reads them. */
  rows(target, table, select = "*", order = "id") {
    if (target === "clickhouse") return this.clickhouse.rows(`SELECT ${select} FROM ${table} ORDER BY ${order}`);
    return this.reader.call("rows", { path: this.pathOf(target, table), format: target, select, order });
  }

  async ids(target, table) {
    return (await this.rows(target, table, "id")).map(({ id }) => id);
  }

  columns(target, table) {
    return target === "clickhouse"
      ? this.clickhouse.columns(table)
      : this.reader.call("columns", { path: this.pathOf(target, table), format: target });
  }

  /** Has the sink make its state table anew, as on a server with or without Keeper. */
  async keepStateIn(engine) {
    const topic = await this.topic();
    await this.table(topic);
    await this.clickhouse.run("DROP TABLE IF EXISTS lakekit_sink_state SYNC");
    const refusal = new Error("Code: 36. DB::Exception: KeeperMap is disabled. (BAD_ARGUMENTS)");
    this.clickhouse.intercept = (sql, run) =>
      engine !== "KeeperMap" && sql.includes("KeeperMap") ? Promise.reject(refusal) : run();
    await this.drain(this.config("clickhouse", topic, { exactlyOnce: true }));
    this.clickhouse.intercept = undefined;
    const [made] = await this.clickhouse.rows("SELECT engine FROM system.tables WHERE name = 'lakekit_sink_state'");
    if (made.engine !== engine) throw new Error(`the state is in a ${made.engine}`);
  }

  /** A ClickHouse table that keeps deduplication tokens. */
  table(name, columns = "id Int64", window = 10_000) {
    return this.clickhouse.run(
      `CREATE TABLE ${name} (${columns}) ENGINE = MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = ${window}`,
    );
  }
}

export const range = (from, to) => Array.from({ length: to - from }, (_, at) => from + at);
export const withIds = (from, to) => range(from, to).map((id) => ({ id }));
export const avroRecord = (fields, name = "Row") => ({
  type: "record",
  name,
  fields: Object.entries(fields).map(([field, type]) => ({ name: field, type })),
});
