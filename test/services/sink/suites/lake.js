import { expect, test } from "vitest";
import { createTable, openTable } from "../../../../dist/index.js";
import { startMinio } from "../../support/minio.js";
import { startRestCatalog } from "../../support/rest-catalog.js";
import { DEBEZIUM, debeziumRecords, SELECT, UNAVAILABLE } from "../support/debezium.js";
import { avroRecord, range, until, withIds } from "../support/world.js";

const FORMATS = ["iceberg", "delta"];

export function lakeSuite(world) {
  async function prepare(format, more) {
    const topic = await world.topic();
    await world.sendValues(topic, withIds(0, 5));
    return [topic, world.config(format, topic, more)];
  }

  test("a table is made, partitioned, and then gains nested fields, wider types and optional ones", async () => {
    const topic = await world.topic();
    const at = { type: "long", logicalType: "timestamp-millis" };
    const versions = [
      avroRecord({
        id: "int",
        at,
        size: "float",
        gone: "string",
        place: avroRecord({ city: "string" }, "Place"),
        items: { type: "array", items: avroRecord({ n: "int" }, "Item") },
      }),
      avroRecord({
        id: "long",
        at,
        size: ["null", "double"],
        place: avroRecord({ city: "string", zip: "int" }, "Place"),
        items: { type: "array", items: avroRecord({ n: "long", note: "string" }, "Item") },
      }),
    ];
    const values = [
      { id: 1, at: 0, size: 0.5, gone: "x", place: { city: "Oslo" }, items: [{ n: 1 }] },
      {
        id: 2 ** 40,
        at: 86_400_000,
        size: null,
        place: { city: "Rome", zip: 100 },
        items: [{ n: 2 ** 40, note: "y" }],
      },
    ];
    const config = world.config("iceberg", topic, {
      ...world.converter("Avro"),
      "iceberg.tables.default-partition-by": "days(at), bucket(id, 4)",
      "iceberg.tables.auto-create-props.owner": "data",
    });
    for (const [version, value] of values.entries()) {
      await world.send(topic, [{ schema: "s", value }], { schemas: { s: { avro: versions[version] } } });
      await world.drain(config);
    }
    expect(await world.rows("iceberg", topic, '* EXCLUDE ("at")')).toEqual([
      { id: 1, size: 0.5, gone: "x", place: { city: "Oslo", zip: null }, items: [{ n: 1, note: null }] },
      { id: 2 ** 40, size: null, gone: null, place: values[1].place, items: values[1].items },
    ]);
    expect(await (await openTable(world.pathOf("iceberg", topic))).info()).toMatchObject({
      partitionBy: ["day(at)", "bucket(4, id)"],
    });
  });

  const transforms = [
    ["iceberg", 2, "org.apache.iceberg.connect.transforms.DebeziumTransform"],
    ["iceberg", 3, DEBEZIUM["transforms.cdc.type"]],
    ["delta", undefined, DEBEZIUM["transforms.cdc.type"]],
  ];
  test.each(transforms)("Debezium's events all apply to %s %s through %s", async (format, version, transform) => {
    const topic = await world.topic();
    const more = {
      ...DEBEZIUM,
      "transforms.cdc.type": transform,
      [`${format}.tables.upsert-mode-enabled`]: true,
      [`${format}.tables.default-partition-by`]: "region",
      [`${format}.tables.auto-create-props.format-version`]: version,
    };
    const row = (id, region, body = `body ${id}`) => ({ id, region, body, cents: id * 101, micros: id });
    const apply = async (events, expected) => {
      await world.send(
        topic,
        events.flatMap(([op, given]) => debeziumRecords(op, given, 0)),
      );
      await world.drain(world.config(format, topic, more));
      expect(await world.rows(format, topic, SELECT)).toEqual(expected);
    };
    await apply(
      [
        ["r", row(1, "n")],
        ["r", row(2, "n")],
        ["c", row(3, "n")],
        ["u", row(3, "s", UNAVAILABLE)],
        ["c", row(4, "n")],
        ["c", row(5, "n")],
      ],
      [row(1, "n"), row(2, "n"), row(3, "s"), row(4, "n"), row(5, "n")],
    );
    expect(await world.columns(format, topic)).toEqual(
      expect.arrayContaining([
        "price DECIMAL(38,2)",
        "changed TIMESTAMP",
        "born DATE",
        "seen TIMESTAMP WITH TIME ZONE",
        "ratio DECIMAL(38,18)",
      ]),
    );
    await apply(
      [
        ["u", row(1, "s", UNAVAILABLE)],
        ["u", row(1, "w", UNAVAILABLE)],
        ["d", { id: 2 }],
        ["d", { id: 4 }],
        ["c", row(4, "e", "again")],
        ["d", { id: 9 }],
      ],
      [row(1, "w"), row(3, "s"), row(4, "e", "again"), row(5, "n")],
    );
    await apply([["u", row(5, "n", "lost")], ["t"], ["c", row(6, "n")]], [row(6, "n")]);
  });

  test("id columns upsert plain records, and a tombstone deletes by its key", async () => {
    const topic = await world.topic();
    const config = world.config("iceberg", topic, {
      "iceberg.tables.default-id-columns": "id,kind",
      "iceberg.tables.upsert-mode-enabled": true,
    });
    await world.sendValues(topic, [
      { id: 1, kind: "a", n: 1 },
      { id: 1, kind: "b", n: 2 },
      { id: 2, kind: "", n: 3 },
    ]);
    await world.drain(config);
    await world.send(topic, [{ value: { id: 1, kind: "a", n: 4 } }, { key: { kind: "b", id: 1 }, value: null }]);
    expect(await world.drain(config)).toMatchObject({ rowsWritten: 1, rowsDeleted: 1 });
    expect(await world.rows("iceberg", topic)).toEqual([
      { id: 1, kind: "a", n: 4 },
      { id: 2, kind: "", n: 3 },
    ]);
  });

  test("records are routed by a field or by their topic, and each table keeps its own offsets", async () => {
    const topic = await world.topic();
    const [red, blue] = [`${topic}_red`, `${topic}_blue`];
    await world.sendValues(topic, [
      { id: 1, to: `db.${red}` },
      { id: 2, to: `DB.${blue}` },
      { id: 3, to: "../up" },
      { id: 4 },
    ]);
    const dynamic = { "iceberg.tables": undefined, "iceberg.tables.dynamic-enabled": true };
    const config = world.config("iceberg", topic, {
      ...dynamic,
      "iceberg.tables.route-field": "to",
      "errors.tolerance": "all",
    });
    expect(await world.drain(config)).toMatchObject({ rowsWritten: 2, recordsRejected: 1 });
    await world.sendValues(topic, [{ id: 5, to: `db.${red}` }]);
    await world.producer.call("commit_offset", { group: `connect-${topic}`, topic, offset: 0 });
    const listed = {
      "iceberg.tables": `db.${red},db.${blue}`,
      "iceberg.tables.dynamic-enabled": false,
      [`iceberg.table.db.${red}.route-regex`]: ".*red",
      [`iceberg.table.db.${blue}.route-regex`]: ".*blue",
    };
    await world.drain({ ...config, ...listed });
    await world.drain(config);
    expect([await world.ids("iceberg", red), await world.ids("iceberg", blue)]).toEqual([[1, 5], [2]]);
    const router = {
      transforms: "r",
      "transforms.r.type": "org.apache.kafka.connect.transforms.RegexRouter",
      "transforms.r.regex": "(.*)",
      "transforms.r.replacement": "db.$1",
    };
    await world.drain(world.config("iceberg", topic, { ...dynamic, ...router, name: `${topic}-all` }));
    expect(await world.ids("iceberg", topic)).toEqual(range(1, 6));
  });

  test("a branch takes the commits, and main none", async () => {
    const [topic, config] = await prepare("iceberg", { "iceberg.tables.default-commit-branch": "audit" });
    await world.drain(config);
    const count = async (ref) => (await openTable(world.pathOf("iceberg", topic), { ref })).scan().count();
    expect([await count("audit"), await count(undefined)]).toEqual([5n, 0n]);
  });

  test.each(FORMATS)("%s: the table's offsets count, and a stale owner is fenced", async (format) => {
    const [topic, config] = await prepare(format);
    // In a group of its own, it never learns that it has lost the partition.
    const stale = await world.begin({ ...config, "consumer.override.group.id": `${topic}-stale` });
    await stale.logged("a table was made");
    await world.drain(config);
    await world.sendValues(topic, withIds(5, 8));
    await stale.stop();
    expect(stale.logs.some(({ cause }) => /another process has stored/.test(cause))).toBe(true);
    await world.producer.call("commit_offset", { group: `connect-${topic}`, topic, offset: 1 });
    await world.drain(config);
    expect(await world.ids(format, topic)).toEqual(range(0, 8));
    expect(await world.ask(config, "offsets")).toEqual([
      { topic, partition: 0, storedOffset: 8, groupOffset: 8, logStart: 0, logEnd: 8 },
    ]);
  });

  test("a cut-over starts from Connect's group, not while it is live, and asks if there is none", async () => {
    const [topic, config] = await prepare("iceberg");
    const group = `connect-${topic}`;
    await createTable(world.pathOf("iceberg", topic), { schema: "id long", from: withIds(0, 3) });
    await expect(world.drain(config)).rejects.toThrow(/has rows, but .* --start-from/);
    await world.producer.call("commit_offset", { group, topic, offset: 3 });
    await world.producer.call("occupy_group", { group, topic });
    await expect(world.drain(config)).rejects.toThrow(/the connector that this replaces, is live/);
    await expect(world.ask(config, "startFrom", "latest")).rejects.toThrow(/is live/);
    await world.producer.call("occupy_group", { group, topic, release: true });
    await world.drain(config);
    expect(await world.ids("iceberg", topic)).toEqual(range(0, 5));
  });

  test("it stops after a rollback, until it is told where to start", async () => {
    const [topic, config] = await prepare("iceberg");
    await world.drain(config);
    const table = await openTable(world.pathOf("iceberg", topic));
    await world.sendValues(topic, withIds(5, 8));
    await world.drain(config);
    await table.alter({ rollback: table.snapshotId });
    await expect(world.drain(config)).rejects.toThrow(/has been rolled back/);
    expect(await world.spawn(config, ["--start-from", `${topic}:0=5`]).exit).toBe(0);
    await world.drain(config);
    expect(await world.ids("iceberg", topic)).toEqual(range(0, 8));
  });

  test.each(FORMATS)("%s: it stops if records it needs are gone, or the topic is another", async (format) => {
    const [topic, config] = await prepare(format);
    await world.drain(config);
    await world.sendValues(topic, withIds(5, 8));
    await world.producer.call("delete_records", { topic, before: 7 });
    await expect(world.drain(config)).rejects.toThrow(/from offset 5, but it now runs from 7 to 8/);
    await world.producer.call("delete_topic", { topic });
    await world.producer.call("create_topic", { topic });
    await world.sendValues(topic, withIds(10, 20));
    await expect(world.drain(config)).rejects.toThrow(/deleted and made again/);
    await world.ask(config, "startFrom", "earliest");
    await world.drain(config);
    expect(await world.ids(format, topic)).toEqual([...range(0, 5), ...range(10, 20)]);
  });

  test.each(FORMATS)("%s: it compacts and expires on a schedule, and its offsets survive", async (format) => {
    const upkeep = {
      "lakekit.compact.interval.ms": 1,
      "lakekit.expire.interval.ms": 1,
      "lakekit.expire.older.than": "0s",
      "lakekit.expire.keep.last": 3,
    };
    const [topic, config] = await prepare(format, { ...upkeep, [`${format}.control.commit.interval-ms`]: 10 });
    const sink = await world.begin(config);
    let next = 5;
    await until("upkeep", async () => {
      await world.sendValues(topic, [{ id: next++ }]);
      return sink.logs.some(({ filesRemoved }) => filesRemoved > 1) && sink.logs.some(({ states }) => states > 0);
    });
    await sink.stop();
    await world.drain({ ...config, "consumer.override.group.id": `${topic}-new` });
    expect(await world.ids(format, topic)).toEqual(range(0, next));
  });

  test("two sinks share a table in a REST catalog over S3", async () => {
    const minio = await startMinio();
    const catalog = await startRestCatalog(minio).catch((error) => minio.stop().then(() => Promise.reject(error)));
    try {
      const topic = await world.topic(2);
      const properties = Object.entries({
        type: "rest",
        warehouse: undefined,
        ...catalog.properties,
        ...minio.properties,
      }).map(([key, value]) => [`iceberg.catalog.${key}`, value]);
      const config = world.config("iceberg", topic, {
        ...Object.fromEntries(properties),
        "iceberg.control.commit.interval-ms": 10,
        "iceberg.tables.default-id-columns": "id",
        "iceberg.tables.upsert-mode-enabled": true,
        "consumer.override.heartbeat.interval.ms": 100,
      });
      const sinks = [await world.begin(config), await world.begin(config)];
      for (const round of range(0, 10))
        await world.send(
          topic,
          range(0, 20).map((id) => ({ partition: id % 2, value: { id, round, [`c${round % 3}`]: id } })),
        );
      await until("the last round", async () =>
        (await world.ask(config, "offsets")).every(({ storedOffset }) => storedOffset === 100),
      );
      await Promise.all(sinks.map((sink) => sink.stop()));
      const read = await world.reader.call("catalog_rows", {
        name: `db.${topic}`,
        properties: { ...catalog.properties, ...minio.properties },
      });
      expect(read).toEqual(range(0, 20).map((id) => ({ id, round: 9, c0: id, c1: null, c2: null })));
    } finally {
      await catalog.stop();
      await minio.stop();
    }
  });
}
