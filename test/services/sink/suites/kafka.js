import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { freePort } from "../../support/server.js";
import { LOGIN, STORE_PASSWORD } from "../support/kafka.js";
import { range, until, withIds } from "../support/world.js";

/** The oldest versions that the sink sends, where that is not 1. */
const OLDEST = { Metadata: 4, ListOffsets: 2, Produce: 3, JoinGroup: 2, OffsetFetch: 3, OffsetCommit: 3 };

export function kafkaSuite(world) {
  async function prepare(more, partitions) {
    const topic = await world.topic(partitions);
    await world.table(topic);
    return [topic, world.config("clickhouse", topic, { bufferFlushTime: 10, ...more })];
  }
  const stored = (topic, count) =>
    until(`${count} rows`, async () => (await world.ids("clickhouse", topic)).length >= count);

  test("every codec, from Java's producer and from librdkafka", async () => {
    const [topic, config] = await prepare();
    const program = fileURLToPath(new URL("../support/Produce.java", import.meta.url));
    await promisify(execFile)("java", world.kafka.java(program, world.kafka.brokers, topic, "3000"));
    for (const [at, codec] of ["gzip", "snappy", "lz4", "zstd"].entries())
      await world.sendValues(topic, withIds(12_000 + at * 3000, 15_000 + at * 3000), {
        config: { "compression.type": codec },
      });
    await world.drain(config);
    expect(await world.ids("clickhouse", topic)).toEqual(range(0, 24_000));
  });

  test("each request is sent in every version that a broker may have as its newest", async () => {
    const { front } = world.kafka;
    const [topic, plain] = await prepare({ "bootstrap.servers": front.brokers, "errors.tolerance": "all" });
    front.seen.clear();
    for (const newest of range(1, 18)) {
      const [letters, id] = [`${topic}-letters-${newest}`, newest];
      const config = { ...plain, "errors.deadletterqueue.topic.name": letters };
      const floors = Object.entries(OLDEST).map(([name, oldest]) => [name, Math.max(oldest, newest)]);
      front.newest = { all: newest, ...Object.fromEntries(floors) };
      await world.sendValues(topic, [{ id }, "bad"], { config: { "linger.ms": 0 } });
      await world.ask(config, "startFrom", `${topic}:0=${(await world.ask(config, "offsets"))[0].logEnd - 2}`);
      const sink = await world.begin({
        ...config,
        "consumer.override.heartbeat.interval.ms": 5,
        "errors.deadletterqueue.topic.replication.factor": 1,
      });
      await Promise.race([
        sink.done,
        until("the row", async () => (await world.ids("clickhouse", topic)).includes(id)),
      ]);
      expect(await sink.stop(), `version ${newest}`).toMatchObject({ rowsWritten: 1, recordsRejected: 1 });
      const [{ groupOffset, logEnd }] = await world.ask(config, "offsets");
      expect([groupOffset, (await world.producer.call("read", { topic: letters })).length]).toEqual([logEnd, 1]);
    }
    const sent = (name, from, to) => range(from, to + 1).map((version) => `${name} ${version}`);
    expect([...front.seen]).toEqual(
      expect.arrayContaining([...sent("Fetch", 4, 17), ...sent("ListOffsets", 2, 9), ...sent("JoinGroup", 2, 9)]),
    );
    front.newest = { ListOffsets: 1 };
    await expect(world.ask(plain, "check")).rejects.toThrow(/offers versions 1 to 1 of the ListOffsets request/);
  });

  test("only committed transactions are read", async () => {
    const [topic, config] = await prepare();
    for (const [at, transaction] of ["abort", "commit", "abort", undefined, "commit", "open"].entries())
      await world.sendValues(topic, withIds(at * 2, at * 2 + 2), { transaction });
    await world.drain(config);
    expect(await world.ids("clickhouse", topic)).toEqual([2, 3, 6, 7, 8, 9]);
  });

  test("TLS with SASL or a client's certificate, and clear refusals", async () => {
    const [topic, config] = await prepare();
    const { saslBrokers, mutualBrokers, certificate, key, store } = world.kafka;
    const jaas = (password) =>
      `any.LoginModule required username="${LOGIN.username}" password="${password.replace('"', '\\"')}";`;
    const trust = { "ssl.truststore.type": "PEM", "ssl.truststore.location": certificate };
    const sasl = {
      ...trust,
      "bootstrap.servers": saslBrokers,
      "security.protocol": "SASL_SSL",
      "sasl.mechanism": "PLAIN",
      "sasl.jaas.config": jaas(LOGIN.password),
    };
    const mutual = { ...trust, "bootstrap.servers": mutualBrokers, "security.protocol": "SSL" };
    const oneLine = (path) => readFileSync(path, "utf8").replaceAll("\n", " ");
    await world.producer.call("add_scram_user", LOGIN);
    const ways = [
      sasl,
      {
        ...mutual,
        "ssl.keystore.type": "PKCS12",
        "ssl.keystore.location": store,
        "ssl.keystore.password": STORE_PASSWORD,
      },
      { ...mutual, "ssl.keystore.key": oneLine(key), "ssl.keystore.certificate.chain": oneLine(certificate) },
      { ...sasl, "sasl.mechanism": "SCRAM-SHA-512" },
    ];
    for (const [id, way] of ways.entries()) {
      await world.sendValues(topic, [{ id }]);
      expect(await world.drain({ ...config, ...way })).toMatchObject({ rowsWritten: 1 });
    }
    const refusal = await world
      .ask({ ...config, ...sasl, "sasl.jaas.config": jaas("hunter2") }, "check")
      .catch((error) => error);
    expect([refusal.code, refusal.message.includes("hunter2")]).toEqual(["unauthorized", false]);
    await expect(world.ask({ ...config, ...sasl, "ssl.truststore.location": undefined }, "check")).rejects.toThrow(
      /self-signed certificate/,
    );
  });

  test("a pattern follows new topics and partitions, and two processes share them", async () => {
    const [topic, plain] = await prepare(
      { "consumer.override.metadata.max.age.ms": 100, "consumer.override.heartbeat.interval.ms": 100 },
      2,
    );
    const config = {
      ...plain,
      topics: undefined,
      "topics.regex": `${topic}(-more)?`,
      topic2TableMap: `${topic}-more=${topic}`,
    };
    const sinks = [await world.begin(config), await world.begin(config)];
    const shares = () => sinks.map(({ logs }) => logs.findLast(({ partitions }) => partitions)?.partitions.length);
    await until("even shares", () => shares().join() === "1,1");
    await world.producer.call("create_topic", { topic: `${topic}-more` });
    await world.producer.call("add_partitions", { topic, partitions: 3 });
    await until("larger shares", () => shares().join() === "2,2");
    await world.send(
      topic,
      range(0, 3).map((id) => ({ partition: id, value: { id } })),
    );
    await world.sendValues(`${topic}-more`, [{ id: 3 }]);
    await stored(topic, 4);
    expect((await Promise.all(sinks.map((sink) => sink.stop()))).map(({ rowsWritten }) => rowsWritten)).toEqual([2, 2]);
  });

  test("a static member takes its share back when it starts again", async () => {
    const [topic, config] = await prepare({ "consumer.override.group.instance.id": "one" });
    for (const id of [0, 1]) {
      await world.sendValues(topic, [{ id }]);
      expect(await world.drain(config)).toMatchObject({ rowsWritten: 1 });
    }
  });

  test("--start-from takes a time, and --offsets shows it", async () => {
    const [topic, config] = await prepare();
    await world.send(
      topic,
      range(0, 4).map((id) => ({ value: { id }, timestamp: Date.UTC(2026, 0, 1 + id) })),
    );
    await world.ask(config, "startFrom", "2026-01-02T12:00:00Z");
    const run = world.spawn(config, ["--offsets"]);
    expect([await run.exit, JSON.parse(run.stdout)]).toEqual([
      0,
      { topic, partition: 0, storedOffset: null, groupOffset: 2, logStart: 0, logEnd: 4 },
    ]);
    await expect(world.ask(config, "startFrom", `${topic}:0=9`)).rejects.toThrow(/runs from offset 0 to 4/);
  });

  test("the command serves metrics and health, logs JSON, and flushes on SIGTERM", async () => {
    const [topic, port] = [await world.topic(), await freePort()];
    const config = world.config("iceberg", topic, { "lakekit.http.port": port, "iceberg.tables.typo": 1 });
    const check = world.spawn(config, ["--check"]);
    expect([await check.exit, check.lines.at(-1)]).toEqual([
      0,
      expect.stringMatching(/connections work.*not supported: iceberg.tables.typo/),
    ]);
    await world.sendValues(topic, withIds(0, 3));
    const run = world.spawn(config);
    await until("the table", () => run.lines.some((line) => line.includes("a table was made")));
    const metrics = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
    expect(metrics).toContain(`lakekit_sink_records_read_total{topic="${topic}",sink="${topic}"} 3`);
    expect(await (await fetch(`http://127.0.0.1:${port}/health`)).json()).toEqual({ healthy: true });
    expect(await world.ids("iceberg", topic)).toEqual([]);
    run.child.kill("SIGTERM");
    expect(await run.exit).toBe(0);
    expect(run.lines.map((line) => JSON.parse(line)).at(-1)).toMatchObject({
      level: "info",
      message: "stopped",
      rowsWritten: 3,
    });
    expect(await world.ids("iceberg", topic)).toEqual(range(0, 3));
  });

  test("a target that stands still holds the reading back", async () => {
    const port = await freePort();
    const [topic, config] = await prepare({ bufferCount: 100, "lakekit.http.port": port });
    const text = "x".repeat(10_000);
    let isDown = true;
    await world.sendValues(
      topic,
      range(0, 1000).map((id) => ({ id, text })),
    );
    world.clickhouse.intercept = (sql, run) =>
      isDown && sql.startsWith("INSERT")
        ? Promise.reject(new Error("Code: 242. DB::Exception: Read-only. (TABLE_IS_READ_ONLY)"))
        : run();
    const sink = await world.begin(config);
    await sink.logged("an insert will be tried again", 3);
    const [health, metrics] = [
      await fetch(`http://127.0.0.1:${port}/health`),
      await (await fetch(`http://127.0.0.1:${port}/metrics`)).text(),
    ];
    expect(health.status).toBe(503);
    expect(Number(/^lakekit_sink_lag\S+ (\d+)/m.exec(metrics)[1])).toBeGreaterThan(700);
    isDown = false;
    await stored(topic, 1000);
    await sink.stop();
    expect(await world.ids("clickhouse", topic)).toEqual(range(0, 1000));
  });

  test.runIf(process.env.LAKEKIT_SOAK)("it outlasts a broker's crash", async () => {
    const [topic, config] = await prepare({ exactlyOnce: true });
    const sink = await world.begin(config);
    await world.sendValues(topic, withIds(0, 3));
    await stored(topic, 3);
    await world.kafka.crashAndRestart();
    await world.sendValues(topic, withIds(3, 6));
    await Promise.race([stored(topic, 6), sink.done]);
    await sink.stop();
    expect(await world.ids("clickhouse", topic)).toEqual(range(0, 6));
  });
}
