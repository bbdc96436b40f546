import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { range, until, withIds } from "../support/world.js";

const FATAL = new Error("Code: 1. DB::Exception: The test ends the sink here. (UNSUPPORTED_METHOD)");

export function clickHouseOnceSuite(world) {
  const tokensOf = (topic) =>
    world.clickhouse.statements.flatMap(
      (sql) => new RegExp(`^INSERT INTO \\S+${topic}.*token = '(.*)'`).exec(sql)?.[1] ?? [],
    );
  async function prepare(window) {
    const topic = await world.topic();
    await world.table(topic, undefined, window);
    await world.sendValues(topic, withIds(0, 5));
    return [topic, world.config("clickhouse", topic, { exactlyOnce: true })];
  }
  /** Ends the sink at its insert, before or after ClickHouse has taken it. */
  async function crash(topic, config, isInserted) {
    world.clickhouse.intercept = async (sql, run) => {
      if (!sql.startsWith(`INSERT INTO \`default\`.\`${topic}\``)) return run();
      if (isInserted) await run();
      throw FATAL;
    };
    await expect(world.drain(config)).rejects.toThrow(/ends the sink/);
    world.clickhouse.intercept = undefined;
  }

  test("a table that would ignore the token is refused at start", async () => {
    const [, config] = await prepare(0);
    await expect(world.ask(config, "check")).rejects.toThrow(
      /would ignore; run ALTER TABLE .* non_replicated_deduplication_window/,
    );
  });

  test.each([true, false])("a replay sends the same range under the same token (inserted: %s)", async (isInserted) => {
    const [topic, config] = await prepare();
    await crash(topic, config, isInserted);
    await world.sendValues(topic, withIds(5, 8));
    await world.drain(config);
    const [token] = tokensOf(topic);
    expect(token).toMatch(/-0-0-4$/);
    expect(tokensOf(topic)).toEqual([token, token, token.replace(/0-4$/, "5-7")]);
    expect(await world.ids("clickhouse", topic)).toEqual(range(0, 8));
  });

  test("it stops where the window may have passed, until it is told where to start", async () => {
    const [topic, config] = await prepare(2);
    await crash(topic, config, true);
    for (const id of [100, 101]) await world.clickhouse.run(`INSERT INTO ${topic} VALUES (${id})`);
    await expect(world.drain(config)).rejects.toThrow(/offsets 0 to 4 .* window may have passed .* --start-from/);
    await world.ask(config, "startFrom", `${topic}:0=5`);
    await world.drain(config);
    expect(await world.ids("clickhouse", topic)).toEqual([...range(0, 5), 100, 101]);
  });

  test("after --start-from, an old token does not swallow the rows", async () => {
    const [topic, config] = await prepare();
    await world.drain(config);
    await world.ask(config, "startFrom", "earliest");
    await world.drain(config);
    expect(await world.ids("clickhouse", topic)).toHaveLength(10);
  });

  test("a stale owner that claims another range is fenced", async () => {
    const [topic, config] = await prepare();
    let release;
    world.clickhouse.intercept = async (sql, run) => {
      if (!release && /^INSERT INTO \S+lakekit_sink_state/.test(sql))
        await new Promise((resolve) => {
          release = resolve;
        });
      return run();
    };
    // In a group of its own, it never learns that it has lost the partition.
    const stale = world.drain({ ...config, "consumer.override.group.id": `${topic}-stale` });
    await until("the stale owner's claim", () => release);
    await world.sendValues(topic, withIds(5, 8));
    await world.drain(config);
    release();
    expect((await stale).logs.some(({ cause }) => /another process has moved on/.test(cause))).toBe(true);
    expect(await world.ids("clickhouse", topic)).toEqual(range(0, 8));
  });

  test("a stale owner that has inserted before is fenced too", async () => {
    const [topic, config] = await prepare();
    const stale = await world.begin({
      ...config,
      "consumer.override.group.id": `${topic}-stale`,
      bufferFlushTime: 10,
      "lakekit.log.level": "debug",
    });
    await stale.logged("flushed");
    let release;
    world.clickhouse.intercept = async (sql, run) => {
      if (!release && /^(INSERT INTO|ALTER TABLE) \S+lakekit_sink_state/.test(sql))
        await new Promise((resolve) => {
          release = resolve;
        });
      return run();
    };
    await world.sendValues(topic, withIds(5, 6));
    await until("the stale owner's claim", () => release);
    await world.sendValues(topic, withIds(6, 8));
    await world.drain(config);
    release();
    await stale.logged("assigned", 2);
    await stale.stop();
    expect(await world.ids("clickhouse", topic)).toEqual(range(0, 8));
  });

  test("an owner whose insert is retried after another has finished its range gives way", async () => {
    const [topic, config] = await prepare();
    const stale = { ...config, "consumer.override.group.id": `${topic}-stale` };
    world.clickhouse.intercept = async (sql, run) => {
      if (!sql.startsWith(`INSERT INTO \`default\`.\`${topic}\``)) return run();
      world.clickhouse.intercept = undefined;
      await Promise.all([world.drain(config), sleep(2100)]);
      throw new Error("Code: 209. DB::Exception: Timeout. (SOCKET_TIMEOUT)");
    };
    await world.drain(stale);
    expect([tokensOf(topic).length, await world.ids("clickhouse", topic)]).toEqual([2, range(0, 5)]);
  });

  /** A sink with 10 records to land, and the connector's row for its topic. */
  async function besideConnector(from, to, state, groupOffset) {
    const [topic, config] = await prepare();
    await world.sendValues(topic, withIds(5, 10));
    await world.clickhouse.run(
      `CREATE TABLE ${topic}_state (key String, minOffset Int64, maxOffset Int64, state String) ENGINE = MergeTree ORDER BY key`,
    );
    await world.clickhouse.run(`INSERT INTO ${topic}_state VALUES ('${topic}-0', ${from}, ${to - 1}, '${state}')`);
    if (groupOffset !== undefined)
      await world.producer.call("commit_offset", { group: `connect-${topic}`, topic, offset: groupOffset });
    const insert = (first, end) =>
      world.clickhouse.run(
        `INSERT INTO ${topic} SETTINGS async_insert = 0, insert_deduplication_token = '${topic}-0-${first}-${end - 1}' VALUES (${range(first, end).join("), (")})`,
      );
    return { topic, config: { ...config, zkDatabase: `${topic}_state` }, insert };
  }

  test.each(["BEFORE_PROCESSING", "AFTER_PROCESSING"])("the connector's row %s is taken over", async (state) => {
    const { topic, config, insert } = await besideConnector(4, 7, state, 2);
    await insert(0, 4);
    await insert(4, 7);
    await world.drain(config);
    expect(await world.ids("clickhouse", topic)).toEqual(range(0, 10));
  });

  test("another connector's row does not keep records out of an empty table, even after a crash", async () => {
    const { topic, config } = await besideConnector(8, 9, "AFTER_PROCESSING");
    await crash(topic, config, true);
    await world.drain(config);
    expect(await world.ids("clickhouse", topic)).toEqual(range(0, 10));
  });

  test.each([
    ["the sink's name is new", undefined, 120],
    ["the table has too few rows", 2, 102],
  ])("a row that may be another connector's stops the start if %s", async (_, groupOffset, end) => {
    const { topic, config, insert } = await besideConnector(8, 9, "AFTER_PROCESSING", groupOffset);
    await insert(100, end);
    await expect(world.drain(config)).rejects.toThrow(/:0=9, but that may be the state of another connector/);
    await world.ask(config, "startFrom", "earliest");
    await world.drain(config);
    expect(await world.ids("clickhouse", topic)).toEqual([...range(0, 10), ...range(100, end)]);
  });

  test("to start from the connector's unfinished range keeps its token", async () => {
    const { topic, config, insert } = await besideConnector(4, 7, "BEFORE_PROCESSING");
    await insert(4, 7);
    await world.ask(config, "startFrom", `${topic}:0=4`);
    await world.drain(config);
    expect(await world.ids("clickhouse", topic)).toEqual(range(4, 10));
  });
}
