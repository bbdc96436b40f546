import { join } from "node:path";
import { expect, test } from "vitest";
import { avroRecord, range, withIds } from "../support/world.js";

export function clickHouseSuite(world) {
  const statements = (pattern) => world.clickhouse.statements.filter((sql) => pattern.test(sql));
  async function prepare(values, columns, more) {
    const topic = await world.topic();
    await world.table(topic, columns);
    await world.sendValues(topic, values);
    return [topic, world.config("clickhouse", topic, more)];
  }

  test("without auto.evolve there is no DDL, and a dropped field is logged once and counted", async () => {
    const [topic, config] = await prepare([
      { id: 1, extra: 1 },
      { id: 2, extra: 2 },
      { id: 3, extra: null },
    ]);
    const { logs, valuesDropped } = await world.drain(config);
    expect(statements(/^(ALTER|CREATE)/)).toEqual([]);
    expect([valuesDropped, logs.filter(({ field }) => field === "extra").length]).toEqual([2, 1]);
    expect(await world.rows("clickhouse", topic)).toEqual(withIds(1, 4));
  });

  test("plain JSON gets real types, any name is quoted, and a field with two types takes the wider or is bad", async () => {
    const odd = "a`b\\', DROP COLUMN id -- {x:UInt8}";
    const values = [
      { id: 1, n: 1, later: null, list: [], [odd]: true },
      { id: 2, n: 2.5, later: "x", list: [1] },
      { id: 3, n: "many" },
    ];
    const [topic, config] = await prepare(values, undefined, { "auto.evolve": true, "errors.tolerance": "all" });
    expect(await world.drain(config)).toMatchObject({ recordsRejected: 1, valuesDropped: 0, columnsAdded: 4 });
    expect(await world.columns("clickhouse", topic)).toEqual([
      "id Int64",
      "n Nullable(Float64)",
      `${odd} Nullable(Bool)`,
      "later Nullable(String)",
      "list Array(Nullable(Int64)) DEFAULT []",
    ]);
    expect(await world.rows("clickhouse", topic)).toEqual([values[0], { ...values[1], [odd]: null }]);
  });

  test("a column is widened when a later schema's value needs it, unless ClickHouse refuses", async () => {
    const topic = await world.topic();
    const schemas = {
      narrow: { avro: avroRecord({ id: "int", n: "int", f: "float" }) },
      wide: { avro: avroRecord({ id: "long", n: "long", f: "double" }) },
    };
    const config = world.config("clickhouse", topic, {
      ...world.converter("Avro"),
      "auto.evolve": true,
      "errors.tolerance": "all",
    });
    const rows = [
      { id: 1, n: 1, f: 0.5 },
      { id: 2, n: 2 ** 40, f: Math.PI },
      { id: 2 ** 40, n: 3, f: 1 },
    ];
    await world.table(topic, "id Int32");
    await world.send(topic, [{ schema: "narrow", value: rows[0] }], { schemas });
    await world.drain(config);
    await world.send(
      topic,
      rows.slice(1).map((value) => ({ schema: "wide", value })),
      { schemas },
    );
    expect(await world.drain(config)).toMatchObject({ recordsRejected: 1 });
    expect(await world.columns("clickhouse", topic)).toEqual(["id Int32", "n Nullable(Int64)", "f Nullable(Float64)"]);
    expect(await world.rows("clickhouse", topic)).toEqual(rows.slice(0, 2));
  });

  test("a column that is widened while an insert is on its way is not misread", async () => {
    const [topic, config] = await prepare(
      [
        { id: 1, n: 1, s: "abcd" },
        { id: 2, n: 2, s: "" },
      ],
      "id Int64, n Int32, s String",
      { "auto.evolve": true },
    );
    world.clickhouse.intercept = async (sql, run) => {
      if (sql.startsWith("INSERT")) await world.clickhouse.run(`ALTER TABLE ${topic} MODIFY COLUMN n Int64`);
      return run();
    };
    await world.drain(config);
    expect(await world.rows("clickhouse", topic)).toEqual([
      { id: 1, n: 1, s: "abcd" },
      { id: 2, n: 2, s: "" },
    ]);
  });

  test("a struct needs its flag", async () => {
    const [topic, config] = await prepare([{ id: 1, place: { city: "Oslo" } }], undefined, { "auto.evolve": true });
    await expect(world.drain(config)).rejects.toThrow(
      /offset 0 of partition 0 .* place holds a struct; set auto.evolve.struct.to.json=true/,
    );
    await world.drain({ ...config, "auto.evolve.struct.to.json": true });
    expect(await world.rows("clickhouse", topic)).toEqual([{ id: 1, place: { city: "Oslo" } }]);
  });

  test("two tasks that race on one ALTER both succeed", async () => {
    const [first, config] = await prepare([{ id: 1, both: 1, one: 1 }], undefined, { "auto.evolve": true });
    const second = await world.topic();
    const held = [];
    await world.sendValues(second, [{ id: 2, both: 2, two: 2 }]);
    world.clickhouse.intercept = async (sql, run) => {
      if (sql.startsWith("ALTER"))
        await new Promise((resolve) => held.push(resolve) === 2 && held.map((release) => release()));
      return run();
    };
    await Promise.all([
      world.drain(config),
      world.drain({ ...config, name: second, topics: second, topic2TableMap: `${second}=${first}` }),
    ]);
    expect(statements(/ADD COLUMN IF NOT EXISTS `both`/)).toHaveLength(2);
    expect(await world.rows("clickhouse", first)).toEqual([
      { id: 1, both: 1, one: 1, two: null },
      { id: 2, both: 2, one: null, two: 2 },
    ]);
  });

  test("columns that never show fail the task after the retries, and ones that show late do not", async () => {
    const [topic, config] = await prepare([{ id: 1, late: 1 }], undefined, {
      "auto.evolve": true,
      "auto.evolve.ddl.refresh.retries": 2,
    });
    world.clickhouse.intercept = (sql, run) => (sql.startsWith("ALTER") ? "" : run());
    await expect(world.drain(config)).rejects.toThrow(/does not show it after 2 retries .*`late`/);
    const since = world.clickhouse.statements.slice(
      world.clickhouse.statements.findIndex((sql) => sql.startsWith("ALTER")) + 1,
    );
    expect(since.map((sql) => /system.columns/.test(sql))).toEqual([true, true, true]);
    let [alter, looks] = [undefined, 0];
    world.clickhouse.intercept = async (sql, run) => {
      if (alter && ++looks === 3) await alter();
      if (!sql.startsWith("ALTER")) return run();
      alter = run;
    };
    await world.drain(config);
    expect(await world.rows("clickhouse", topic)).toEqual([{ id: 1, late: 1 }]);
  });

  test("fault 738: the ALTER goes to the whole cluster", async () => {
    const [topic, config] = await prepare([{ id: 1, n: 1 }], undefined, { "auto.evolve": true, clusterName: "main" });
    // The embedded engine has no cluster, so it only checks the statement's syntax, and then runs it alone.
    world.clickhouse.intercept = async (sql, run) => {
      if (sql.includes("ON CLUSTER")) await world.clickhouse.run(`EXPLAIN AST ${sql}`);
      return run(sql.replace(" ON CLUSTER `main`", ""));
    };
    await world.drain(config);
    expect(statements(/^ALTER/)).toEqual([expect.stringContaining(`\`${topic}\` ON CLUSTER \`main\` ADD COLUMN`)]);
  });

  test("fault 751: a column that is added or dropped by hand meanwhile loses no row", async () => {
    const [topic, config] = await prepare([{ id: 1, gone: "x", s: "y" }], "id Int64, gone String, s String");
    const changes = ["ADD COLUMN mine Int8 DEFAULT 5 FIRST, DROP COLUMN gone", "ADD COLUMN more String AFTER id"];
    world.clickhouse.intercept = async (sql, run) => {
      if (sql.startsWith("INSERT")) await world.clickhouse.run(`ALTER TABLE ${topic} ${changes.shift()}`);
      return run();
    };
    await world.drain(config);
    expect(await world.rows("clickhouse", topic)).toEqual([{ mine: 5, id: 1, more: "", s: "y" }]);
  });

  test("fault 210: the dead-letter topic takes only the bad records, whoever finds them, with their causes", async () => {
    const topic = await world.topic();
    const good = (id) => ({ value: { id, day: "2026-01-31" } });
    const bad = [
      { key: "k", value: '{"id":100,"day":"2026-02-30"}', headers: { trace: "abc" } },
      { value: "{oops" },
      { value: '{"id":-5}' },
    ];
    await world.table(topic, "id Int64, day Date, CONSTRAINT positive CHECK id >= 0");
    await world.send(topic, [good(0), bad[0], good(1), bad[1], good(2), bad[2], { key: "k", value: null }, good(3)]);
    await world.drain(
      world.config("clickhouse", topic, {
        "errors.tolerance": "all",
        "errors.deadletterqueue.topic.name": `${topic}-dead`,
      }),
    );
    expect(await world.ids("clickhouse", topic)).toEqual(range(0, 4));
    const letter = (at, offset, cause) => ({
      key: bad[at].key ?? null,
      value: bad[at].value,
      headers: expect.objectContaining({
        ...bad[at].headers,
        "__connect.errors.topic": topic,
        "__connect.errors.offset": offset,
        "__connect.errors.exception.message": expect.stringMatching(cause),
      }),
    });
    expect(await world.producer.call("read", { topic: `${topic}-dead` })).toEqual([
      letter(1, "3", /JSON is not valid/),
      letter(0, "1", /day .* "2026-02-30"/),
      letter(2, "5", /Constraint `positive`/),
    ]);
  });

  test("a cap on columns stops a runaway producer, and only it", async () => {
    const values = [
      { id: 1, a: 1 },
      { id: 2, b: 1, c: 1, d: 1 },
      { id: 3, e: 1 },
    ];
    const [topic, config] = await prepare(values, undefined, {
      "auto.evolve": true,
      "lakekit.max.columns": 3,
      "errors.tolerance": "all",
    });
    const { logs } = await world.drain(config);
    expect(logs.find(({ cause }) => cause).cause).toMatch(/6 columns, above the lakekit.max.columns of 3/);
    expect(await world.rows("clickhouse", topic)).toEqual([
      { id: 1, a: 1, e: null },
      { id: 3, a: null, e: 1 },
    ]);
  });

  test("passing faults are retried, and a lost reply repeats no row", async () => {
    const [topic, config] = await prepare(withIds(0, 3));
    const faults = [
      () => Promise.reject(new Error("Code: 252. DB::Exception: Too many parts. (TOO_MANY_PARTS)")),
      (run, response) => run().then(() => response.destroy()),
    ];
    world.clickhouse.intercept = async (sql, run, response) =>
      sql.startsWith("INSERT") && faults.length > 0 ? void (await faults.shift()(run, response)) : run();
    await world.drain(config);
    expect([statements(/^INSERT/).length, await world.ids("clickhouse", topic)]).toEqual([3, range(0, 3)]);
  });

  test("a missing table stops the start, or its records are dropped on request", async () => {
    const topic = await world.topic();
    await world.sendValues(topic, withIds(0, 1));
    await expect(world.ask(world.config("clickhouse", topic), "check")).rejects.toThrow(
      `has no table default.${topic}`,
    );
    expect(
      await world.drain(world.config("clickhouse", topic, { suppressTableExistenceException: true })),
    ).toMatchObject({ recordsRead: 1, rowsWritten: 0 });
  });

  test("dateTimeFormats, and text that is passed through", async () => {
    const [topic, config] = await prepare([{ id: 1, at: "31/Jan/2026 1:02 PM +0100" }], "id Int64, at DateTime", {
      dateTimeFormats: "at=dd/MMM/yyyy h:mm a Z",
    });
    await world.drain(config);
    await world.sendValues(topic, ["2,2026-02-01 00:00:00", "three,never"]);
    const text = {
      "value.converter": "org.apache.kafka.connect.storage.StringConverter",
      customInsertFormat: true,
      insertFormat: "CSV",
      "errors.tolerance": "all",
    };
    expect(await world.drain({ ...config, ...text })).toMatchObject({ recordsRejected: 1 });
    expect(await world.rows("clickhouse", topic)).toEqual([
      { id: 1, at: "2026-01-31 12:02:00" },
      { id: 2, at: "2026-02-01 00:00:00" },
    ]);
  });

  test("debeziumCDCEnabled feeds a ReplacingMergeTree", async () => {
    const topic = await world.topic();
    const event = (op, lsn, row) => ({
      op,
      source: { lsn },
      before: op === "d" ? row : null,
      after: op === "d" ? null : row,
    });
    await world.clickhouse.run(
      `CREATE TABLE ${topic} (id Int64, s String, _version UInt64, is_deleted UInt8) ENGINE = ReplacingMergeTree(_version, is_deleted) ORDER BY id`,
    );
    await world.sendValues(topic, [
      event("c", 1, { id: 1, s: "a" }),
      event("u", 3, { id: 1, s: "b" }),
      event("r", 2, { id: 2, s: "c" }),
      event("d", 4, { id: 2 }),
      null,
    ]);
    await world.drain(world.config("clickhouse", topic, { debeziumCDCEnabled: true }));
    expect(await world.rows("clickhouse", `${topic} FINAL`)).toEqual([{ id: 1, s: "b", _version: 3, is_deleted: 0 }]);
  });

  test("the embedded engine needs no server", async () => {
    const [topic, path] = [await world.topic(), join(world.folder, "embedded")];
    const { hostname, port, ...config } = world.config("clickhouse", topic, {
      "embedded.path": path,
      "auto.evolve": true,
      exactlyOnce: true,
    });
    await world.clickhouse.inFolder(
      path,
      `CREATE TABLE ${topic} (id Int64) ENGINE = MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 100`,
    );
    for (const id of [1, 2]) {
      await world.sendValues(topic, [{ id, "é`": "ÿ" }]);
      const run = world.spawn(config, ["--until-idle"]);
      expect(await run.exit, run.lines.join("\n")).toBe(0);
    }
    expect(await world.clickhouse.inFolder(path, `SELECT * FROM ${topic} ORDER BY id`)).toBe("1\tÿ\n2\tÿ\n");
  });
}
