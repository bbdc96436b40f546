// What could make the sink drop records, or stand still, and yet look well.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { freePort } from "../../support/server.js";
import { startRegistry } from "../support/registry.js";
import { avroRecord, range, until, withIds } from "../support/world.js";

export function lossesSuite(world) {
  async function prepare(more) {
    const topic = await world.topic();
    await world.table(topic);
    return [topic, world.config("clickhouse", topic, { bufferFlushTime: 10, ...more })];
  }
  const stored = (topic, count) =>
    until(`${count} rows`, async () => (await world.ids("clickhouse", topic)).length >= count);
  const groupOffset = async (config) => (await world.ask(config, "offsets"))[0].groupOffset;

  async function remake(topic, values) {
    await world.producer.call("delete_topic", { topic });
    await world.producer.call("create_topic", { topic });
    await world.sendValues(topic, values);
  }

  /** Lands 5 records, and pauses the process while the topic is made again with 8. */
  async function remakeBehind(topic, config) {
    await world.sendValues(topic, withIds(0, 5));
    const run = world.spawn(config);
    await until("the commit", async () => (await groupOffset(config)) === 5);
    run.child.kill("SIGSTOP");
    await remake(topic, withIds(5, 13));
    run.child.kill("SIGCONT");
    return run;
  }

  test.each([
    ["by id", {}],
    ["by name", { Fetch: 12 }],
  ])("a topic that is made again is read from its start, where brokers fetch %s", async (_, newest) => {
    const [topic, config] = await prepare({ "bootstrap.servers": world.kafka.front.brokers });
    world.kafka.front.newest = newest;
    const run = await remakeBehind(topic, config);
    await stored(topic, 13);
    run.child.kill("SIGTERM");
    expect([await run.exit, await world.ids("clickhouse", topic)]).toEqual([0, range(0, 13)]);
  });

  test("a topic that is made again stops a sink that stores its offsets", async () => {
    const topic = await world.topic();
    const run = await remakeBehind(topic, world.config("iceberg", topic, { "iceberg.control.commit.interval-ms": 20 }));
    expect([await run.exit, run.lines.at(-1)]).toEqual([1, expect.stringMatching(/made again.*--start-from/)]);
    expect(await world.ids("iceberg", topic)).toEqual(range(0, 5));
  });

  test("a late commit for a deleted topic is not taken for its successor's", async () => {
    const [topic, config] = await prepare({ bufferFlushTime: 600_000, bufferCount: 1000 });
    await world.sendValues(topic, withIds(0, 5));
    await world.drain(config);
    const late = await world.producer.call("committed", { group: `connect-${topic}`, topic });
    await remake(topic, withIds(5, 13));
    await world.producer.call("commit_offset", { group: `connect-${topic}`, topic, ...late });
    await expect(world.drain(config)).rejects.toThrow(/offsets are those of another topic/);
    await world.ask(config, "startFrom", "earliest");
    await world.drain(config);
    expect(await world.ids("clickhouse", topic)).toEqual(range(0, 13));
  });

  test.each([
    [1_048_588, 16_384],
    [2000, 0],
  ])("a dead-letter topic that takes %i bytes gets a shortened letter for a larger record", async (limit, kept) => {
    const [topic, letters] = [`large-${limit}`, `large-${limit}-letters`];
    await world.producer.call("create_topic", { topic, config: { "max.message.bytes": 5e6 } });
    await world.producer.call("create_topic", { topic: letters, config: { "max.message.bytes": limit } });
    await world.table(`large${limit}`);
    const small = range(0, 6).map((at) => String(at).repeat(900).concat("x"));
    await world.sendValues(topic, [{ id: 0 }, "x".repeat(1_200_000), ...small, { id: 1 }], {
      config: { "message.max.bytes": 5e6 },
    });
    await world.drain(
      world.config("clickhouse", topic, {
        topic2TableMap: `${topic}=large${limit}`,
        "errors.tolerance": "all",
        "errors.deadletterqueue.topic.name": letters,
        "errors.deadletterqueue.context.headers.enable": false,
      }),
    );
    const [first, ...rest] = await world.producer.call("read", { topic: letters });
    expect(first.value).toBe("x".repeat(kept));
    expect(first.headers).toMatchObject({
      "__connect.errors.topic": topic,
      "__connect.errors.partition": "0",
      "__connect.errors.offset": "1",
      "__lakekit.errors.shortened": "1200000",
    });
    expect(rest).toEqual(small.map((value) => ({ key: null, value, headers: {} })));
    expect(await world.ids("clickhouse", `large${limit}`)).toEqual([0, 1]);
  });

  test("a dead-letter topic that wants keys and recent times gets them", async () => {
    const [topic, config] = await prepare({ "errors.tolerance": "all", "errors.deadletterqueue.topic.name": "strict" });
    const rules = { "cleanup.policy": "compact", "message.timestamp.before.max.ms": 60_000 };
    await world.producer.call("create_topic", { topic: "strict", config: rules });
    await world.send(topic, [{ value: "bad", timestamp: Date.now() - 3_600_000 }]);
    await world.drain(config);
    expect(await world.producer.call("read", { topic: "strict" })).toMatchObject([
      { key: `${topic}:0:0`, value: "bad" },
    ]);
  });

  test.each(["--start-from", "auto.offset.reset"])("%s latest starts before an open transaction", async (way) => {
    const [topic, config] = await prepare({ "consumer.override.auto.offset.reset": "latest" });
    await world.sendValues(topic, withIds(0, 2));
    await world.sendValues(topic, withIds(2, 5), { transaction: "open" });
    await (way === "--start-from" ? world.ask(config, "startFrom", "latest") : world.drain(config));
    await world.producer.call("commit_open_transaction", {});
    await until("the transaction's end", async () => (await world.drain(config)).rowsWritten > 0, 10_000);
    expect(await world.ids("clickhouse", topic)).toEqual([2, 3, 4]);
  });

  test.each(["empty", "wrong"])("with a registry that is %s, the sink stops and no offset moves", async (kind) => {
    const [topic, right] = await prepare({ ...world.converter("Avro"), "errors.tolerance": "all" });
    const other = await startRegistry();
    const config = { ...right, "value.converter.schema.registry.url": other.url };
    for (const at of kind === "wrong" ? range(0, 500) : [])
      other.register("s", { schema: JSON.stringify(avroRecord({ id: "long", more: "double" }, `Row${at}`)) });
    const schemas = { s: { avro: avroRecord({ id: "long" }) } };
    const send = (id) => world.send(topic, [{ schema: "s", value: { id } }], { schemas, config: { "linger.ms": 0 } });
    await send(0);
    await expect(world.drain(config)).rejects.toThrow(/did not serve for every record so far/);
    // They come one at a time, with time for a flush between.
    const sink = await world.begin(config);
    for (const id of range(1, 11)) await sleep(40).then(() => send(id));
    await expect(sink.done).rejects.toThrow(/did not serve for 11 records in a row/);
    other.stop();
    expect(await groupOffset(config)).toBe(0);
    expect(await world.drain(right)).toMatchObject({ rowsWritten: 11, recordsRejected: 0 });
  });

  test("a record with an unknown schema is passed over once another shows that the registry is right", async () => {
    const [topic, config] = await prepare({ ...world.converter("Avro"), "errors.tolerance": "all" });
    const unknown = { value: { $bytes: "0000ffffff02" } };
    const sink = await world.begin(config);
    await world.send(topic, [unknown]);
    await sink.logged("assigned");
    await world.send(topic, [{ schema: "s", value: { id: 1 } }], {
      schemas: { s: { avro: avroRecord({ id: "long" }) } },
    });
    await stored(topic, 1);
    expect(await sink.stop()).toMatchObject({ rowsWritten: 1, recordsRejected: 1 });
    await world.send(topic, Array(30).fill(unknown));
    expect(await world.drain({ ...config, "lakekit.max.unknown.schemas": -1 })).toMatchObject({ recordsRejected: 30 });
  });

  test("an update from MongoDB that has only the changed fields replaces no row", async () => {
    const topic = await world.topic();
    const event = (op, more) => ({ key: { id: "1" }, value: { op, source: { db: "a", table: "b" }, ...more } });
    await world.send(topic, [
      event("c", { after: '{"_id": 1, "id": 1, "name": "a"}' }),
      event("u", { updateDescription: { updatedFields: '{"id": 2}' } }),
    ]);
    const config = world.config("iceberg", topic, {
      transforms: "mongo,row",
      "transforms.mongo.type": "MongoDebeziumTransform",
      "transforms.row.type": "DebeziumTransform",
      "iceberg.tables.upsert-mode-enabled": true,
      "iceberg.tables.default-id-columns": "_id",
    });
    await expect(world.drain(config)).rejects.toThrow(/offset 1 .* only the changed fields/);
    await world.drain({ ...config, "errors.tolerance": "all" });
    expect(await world.rows("iceberg", topic, "id, name")).toEqual([{ id: 1, name: "a" }]);
  });

  test("/health fails while an insert is not answered, and not while the sink is idle", async () => {
    const port = await freePort();
    const [topic, config] = await prepare({ "lakekit.http.port": port, "lakekit.health.stall.ms": 1000 });
    const health = () => fetch(`http://127.0.0.1:${port}/health`);
    const sink = await world.begin(config);
    await sink.logged("assigned");
    await sleep(1500);
    expect((await health()).status).toBe(200);
    let answer;
    const answered = new Promise((resolve) => (answer = resolve));
    world.clickhouse.intercept = (sql, run) => (sql.startsWith("INSERT") ? answered.then(() => run()) : run());
    await world.sendValues(topic, withIds(0, 3));
    await until("a failing check", async () => (await health()).status === 503, 10_000);
    expect(await (await health()).json()).toEqual({ healthy: false, stalledSeconds: expect.any(Number) });
    answer();
    await until("a passing check", async () => (await health()).status === 200);
    await sink.stop();
    expect(await world.ids("clickhouse", topic)).toEqual(range(0, 3));
  });
}
