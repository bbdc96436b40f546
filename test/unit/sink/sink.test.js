// The sink with JSON Lines in place of Kafka. test/services/sink has the tests against a broker and ClickHouse.
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { createTable } from "../../../dist/index.js";
import { createSink, readSinkConfig } from "../../../dist/sink/index.js";
import { mergeConfigs } from "../../../src/sink/config/read-config.ts";
import { scratchFolder } from "../../support/sink.js";
import { lake } from "../../support/sink-lake.js";
import { toFolder } from "../../support/stores.js";

describe("configs", () => {
  const read = (name, content) => {
    const path = join(scratchFolder(), name);
    writeFileSync(path, content);
    return readSinkConfig(path);
  };

  test("as properties, or as JSON with or without Connect's wrapper", () => {
    const properties =
      "\uFEFF# note\r\n! note\r\n a = 1\r\nb:x\\\r\n   y\r\nc\\ d \\u00e9\\n\r\npath=C:\\\\lake\\\\\r\nempty\r\n";
    expect(read("a.properties", properties)).toEqual({ a: "1", b: "xy", "c d": "é\n", path: "C:\\lake\\", empty: "" });
    expect(read("a.json", '{"name":"n","config":{"port":8123,"ssl":false,"topics":["a","b"],"none":null}}')).toEqual({
      name: "n",
      port: "8123",
      ssl: "false",
      topics: "a,b",
    });
    expect(() => read("a.json", '{"password":"hunter2",}')).toThrow(/^(?!.*hunter2).*not valid JSON/);
  });

  test("references are resolved, and a worker gives only what the connector leaves open", () => {
    const secrets = join(scratchFolder(), "secrets.properties");
    writeFileSync(secrets, "password=$pa:ss");
    vi.stubEnv("SINK_USER", "me");
    const connector = {
      login: `$\{env:SINK_USER}/$\{file:${secrets}:password}`,
      "value.converter": "A",
      "consumer.override.x": "2",
    };
    const worker = {
      "bootstrap.servers": "b:1",
      "value.converter": "B",
      "value.converter.url": "u",
      "key.converter": "K",
      "consumer.x": "1",
      "plugin.path": "p",
    };
    const { values, left } = mergeConfigs(connector, worker);
    expect(Object.fromEntries(values)).toEqual({
      login: "me/$pa:ss",
      "value.converter": "A",
      "consumer.x": "2",
      "bootstrap.servers": "b:1",
      "key.converter": "K",
    });
    expect(left).toEqual(["plugin.path"]);
    expect(() => mergeConfigs({ a: `$\{env:SINK_UNSET}` }, {})).toThrow(/key a refers to .*SINK_UNSET.*not set/);
  });

  test("every key of the two connectors is known, and any other is named", async () => {
    const common = {
      name: "n",
      topics: "t",
      "tasks.max": 2,
      "bootstrap.servers": "127.0.0.1:1",
      "errors.tolerance": "all",
      "errors.retry.timeout": 60,
      "errors.deadletterqueue.topic.name": "dead",
      "consumer.override.max.poll.records": 5000,
      tpyo: 1,
    };
    const clickhouse = {
      ...{
        hostname: "127.0.0.1",
        port: 1,
        database: "d",
        username: "u",
        password: "",
        ssl: true,
        ssl_socket_sni: "x",
        timeoutSeconds: 30,
        retryCount: 3,
        clickhouseClientInsertTimeoutMs: 1,
        proxyType: "IGNORE",
        proxyHost: "",
        proxyPort: -1,
      },
      ...{
        clickhouseSettings: "a=1",
        topic2TableMap: "t=u",
        enableDbTopicSplit: true,
        dbTopicSplitChar: ".",
        suppressTableExistenceException: false,
        tableRefreshInterval: 0,
        clusterName: "",
        exactlyOnce: true,
        tolerateStateMismatch: false,
      },
      ...{
        "auto.evolve": true,
        "auto.evolve.struct.to.json": true,
        "auto.evolve.ddl.refresh.retries": 3,
        zkPath: "/k",
        zkDatabase: "s",
        keeperOnCluster: "",
        bufferCount: 0,
        bufferFlushTime: 0,
        ignorePartitionsWhenBatching: false,
        reportInsertedOffsets: false,
      },
      ...{
        customInsertFormat: false,
        insertFormat: "none",
        dateTimeFormats: "",
        bypassRowBinary: false,
        bypassSchemaValidation: false,
        bypassFieldCleanup: false,
        debeziumCDCEnabled: false,
        client_version: "V2",
        jdbcConnectionProperties: "",
      },
    };
    const iceberg = Object.entries({
      ...{
        tables: "a.b",
        "tables.route-field": "f",
        "tables.dynamic-enabled": false,
        "tables.auto-create-enabled": true,
        "tables.evolve-schema-enabled": true,
        "tables.schema-force-optional": true,
        "tables.schema-case-insensitive": true,
      },
      ...{
        "tables.auto-create-props.x": 1,
        "tables.write-props.y": 1,
        "tables.default-partition-by": "f",
        "tables.default-id-columns": "id",
        "tables.default-commit-branch": "main",
        "catalog.type": "hadoop",
      },
      ...{
        "table.a.b.partition-by": "f",
        "table.a.b.id-columns": "id",
        "table.a.b.commit-branch": "x",
        "table.a.b.route-regex": ".*",
        "kafka.bootstrap.servers": "127.0.0.1:1",
      },
      ...{
        "control.topic": "c",
        "control.commit.interval-ms": 1,
        "control.commit.timeout-ms": 1,
        "control.commit.threads": 1,
        "control.commit.max-consecutive-failures": 1,
      },
    }).map(([key, value]) => [`iceberg.${key}`, value]);
    for (const keys of [clickhouse, Object.fromEntries(iceberg)]) {
      const logs = [];
      const sink = await createSink({ ...common, ...keys }, { onLog: (entry) => logs.push(entry) });
      await sink.close();
      expect([sink.unsupportedKeys, logs.filter(({ level }) => level === "warn").map(({ key }) => key)]).toEqual([
        ["tpyo"],
        ["tpyo"],
      ]);
    }
  });

  test.each([
    [{ hostname: undefined }, /connector.class must be/],
    [{ hostname: "http://x:8123" }, /hostname must be a host's name alone/],
    [{ "auto.evolve": "yes" }, /auto.evolve must be true or false/],
    [{ "topics.regex": "t.*" }, /topics or topics.regex is required, but not both/],
    [{ "value.converter": "com.example.Mine" }, /value.converter names a converter that is not supported/],
    [{ exactlyOnce: true, clickhouseSettings: "async_insert=1" }, /clickhouseSettings must leave inserts synchronous/],
    [{ "errors.deadletterqueue.topic.name": "t" }, /names a topic that the sink reads/],
    [{ "security.protocol": "SASL_SSL", "sasl.mechanism": "GSSAPI" }, /sasl.mechanism must be PLAIN or SCRAM/],
  ])("%j stops the start", async (keys, reason) => {
    await expect(
      createSink({ name: "n", topics: "t", hostname: "127.0.0.1", "bootstrap.servers": "127.0.0.1:1", ...keys }),
    ).rejects.toThrow(reason);
  });
});

describe("lake tables", () => {
  test("the command reads a pipe, and names a bad line", async () => {
    const { folder, config, rows } = lake();
    writeFileSync(join(folder, "sink.json"), JSON.stringify(config));
    const run = (input) =>
      spawnSync(process.execPath, ["bin/lakekit.js", "sink", join(folder, "sink.json"), "--input", "-"], {
        input,
        encoding: "utf8",
      });
    expect(run('\uFEFF{"id":1}\r\n\r\n{"id":2}').status).toBe(0);
    expect(run('{"id":3}\n\n{"id":"x"}\n')).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(
        /^lakekit: line 3: the column id is of type long, which cannot hold the record's string;/,
      ),
    });
    expect((await rows()).map(({ id }) => Number(id))).toEqual([1, 2]);
  });

  test("plain JSON fills a table's own types, and a bad record leaves nothing behind", async () => {
    const { path, land, rows } = lake("iceberg", { "errors.tolerance": "all", "tables.evolve-schema-enabled": false });
    await createTable(path, {
      formatVersion: 3,
      schema:
        "id int not null, price decimal(20, 2), at timestamptz, day date, uid uuid, tags map<string, int>, any variant, note string default 'none'",
    });
    const full =
      '{"ID":1,"price":123456789012345678.91,"at":"2026-01-01T01:00:00+01:00","day":1,"uid":"00112233-4455-6677-8899-aabbccddeeff","tags":{"a":1},"any":{"x":[1]},"extra":1}';
    expect(
      await land([[full, { id: 2, tags: { a: 1, b: "x" } }, { price: 1 }, { id: 3, at: 1000, note: null }]]),
    ).toMatchObject({ recordsRejected: 2, valuesDropped: 1 });
    expect(await rows()).toEqual([
      {
        id: 1,
        price: "123456789012345678.91",
        at: "2026-01-01T00:00:00Z",
        day: "1970-01-02",
        uid: "00112233-4455-6677-8899-aabbccddeeff",
        tags: { a: 1 },
        any: { x: [1] },
        note: "none",
      },
      { id: 3, price: null, at: "1970-01-01T00:00:01Z", day: null, uid: null, tags: null, any: null, note: null },
    ]);
  });

  test("the cap on columns counts nested ones, and names that differ only in case are one column or bad", async () => {
    const { land, rows } = lake("iceberg", { "lakekit.max.columns": 4, "errors.tolerance": "all" });
    const { logs } = await land([
      [{ id: 1, n: { a: 1 } }],
      [
        { id: 2, n: { b: 1, c: 1 } },
        { id: 3, N: { A: 3 } },
        { id: 4, x: 1, X: 2 },
      ],
    ]);
    expect(logs.flatMap(({ cause }) => cause ?? [])).toEqual([
      expect.stringMatching(/5 columns, above/),
      expect.stringMatching(/5 columns, above|already a column/),
    ]);
    expect((await rows()).map(({ n }) => Number(n.a))).toEqual([1, 3]);
  });

  test("a function changes and drops records, and what it leaves alone stays exact", async () => {
    const { land, rows } = lake();
    const transform = (record) =>
      record.value.id === 2 ? null : { ...record, value: { ...record.value, line: record.offset, at: new Date(0) } };
    await land([['{"id":1,"big":9007199254740993}', { id: 2 }]], { transform });
    expect(await rows()).toMatchObject([{ big: "9007199254740993", at: "1970-01-01T00:00:00Z" }]);
  });

  const tables = [
    ["iceberg", {}],
    [
      "iceberg",
      {
        "tables.auto-create-props.format-version": 3,
        "tables.default-partition-by": "part",
        "lakekit.key.index.bytes": 0,
      },
    ],
    [
      "iceberg",
      { "tables.auto-create-props.write.merge.mode": "copy-on-write", "tables.default-id-columns": "name,id" },
    ],
    ["delta", { "tables.default-partition-by": "part", "tables.default-id-columns": "name" }],
    [
      "delta",
      {
        "tables.auto-create-props.delta.enableDeletionVectors": false,
        "tables.auto-create-props.delta.enableChangeDataFeed": true,
      },
    ],
  ];
  test.each(tables)("random changes leave %s %j equal to a map", async (format, keys) => {
    const change = fc.record({
      op: fc.constantFrom(..."UUUUUUKKKKDDDT"),
      id: fc.nat(7),
      part: fc.constantFrom("a", "b"),
      text: fc.string(),
    });
    const property = fc.asyncProperty(
      fc.array(fc.array(change, { minLength: 1, maxLength: 6 }), { minLength: 3, maxLength: 8 }),
      async (commits) => {
        const { land, rows } = lake(format, {
          "tables.default-id-columns": "id",
          "tables.cdc-field": "op",
          "lakekit.buffer.bytes": 1,
          ...keys,
        });
        const model = new Map();
        const chunks = [[{ op: "U", id: 0, part: "a", text: "" }], ...commits].map((changes) =>
          changes.map(({ op, id, part, text }) => {
            const key = { id, name: `key ${id}` };
            if (op === "T") model.clear();
            else if (op === "D") model.delete(id);
            else model.set(id, [id, part, op === "K" ? (model.get(id)?.[2] ?? null) : text]);
            return "TD".includes(op)
              ? { op, ...key }
              : { op, ...key, part, text: op === "K" ? "__debezium_unavailable_value" : text };
          }),
        );
        await land(chunks);
        expect((await rows()).map(({ id, part, text }) => [Number(id), part, text])).toEqual(
          [...model.values()].sort(([left], [right]) => left - right),
        );
      },
    );
    await fc.assert(property, {
      seed: Number(process.env.LAKEKIT_SEED ?? 1),
      numRuns: process.env.LAKEKIT_SOAK ? 100 : 3,
      endOnFailure: true,
    });
  });
});

test("a config is UTF-8, with or without a mark, and any other encoding is refused by name", () => {
  const text = "\uFEFFpassword = pä\\\n  ss\\u00e9\r\n";
  const folder = toFolder(["utf8", "utf16le", "latin1"].map((name) => [name, Buffer.from(text, name)]));
  expect(readSinkConfig(join(folder, "utf8"))).toEqual({ password: "pässé" });
  for (const name of ["utf16le", "latin1"])
    expect(() => readSinkConfig(join(folder, name))).toThrow("save it as UTF-8");
});
