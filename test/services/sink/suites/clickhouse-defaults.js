// What a config with nothing but an address gets: each record once, or a stop.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { createServer } from "node:tls";
import { expect, onTestFinished, test } from "vitest";
import { makeCertificate } from "../../support/certificate.js";
import { range } from "../support/world.js";

const failure = (code, text) => new Error(`Code: ${code}. DB::Exception: ${text}. (MADE_UP)`);

export function clickHouseDefaultsSuite(world) {
  const isInsert = (sql) => sql.startsWith("INSERT");
  async function prepare({ window, partitions = 1, ...more } = {}) {
    const topic = await world.topic(partitions);
    const send = (from, to) =>
      world.send(
        topic,
        range(from, to).map((id) => ({ partition: id % partitions, value: { id } })),
      );
    await world.table(topic, undefined, window);
    await send(0, 6);
    return { topic, send, config: world.config("clickhouse", topic, more), ids: () => world.ids("clickhouse", topic) };
  }
  /** Each of the next inserts meets one of these. */
  function failInserts(...faults) {
    world.clickhouse.intercept = async (sql, run, response) =>
      isInsert(sql) && faults.length > 0 ? void (await faults.shift()(run, response)) : run();
  }
  const loseReply = (run, response) => run().then(() => response.destroy());

  test("a process that is killed after its insert repeats no row, with no table of the sink's own", async () => {
    const { send, config, ids } = await prepare({ partitions: 2, "consumer.override.session.timeout.ms": 1000 });
    const run = world.spawn(config);
    failInserts((insert) => insert().then(() => run.child.kill("SIGKILL")));
    expect(await run.exit).toBe("SIGKILL");
    expect(await ids()).not.toEqual([]);
    await send(6, 9);
    await world.drain(config);
    expect(await ids()).toEqual(range(0, 9));
    expect(world.clickhouse.statements.filter((sql) => /^CREATE|lakekit_sink_state/.test(sql))).toEqual([]);
  });

  test("a group that is set back by another tool is read again, and no old token swallows the rows", async () => {
    const { topic, config, ids } = await prepare();
    await world.drain(config);
    await world.producer.call("commit_offset", { group: `connect-${topic}`, topic, offset: 0 });
    await world.drain(config);
    expect(await ids()).toHaveLength(12);
  });

  test("it stops where the token of a lost reply may have been forgotten", async () => {
    const { topic, config, ids } = await prepare({ window: 2 });
    failInserts(async (run, response) => {
      await run();
      for (const id of [100, 101]) await world.clickhouse.run(`INSERT INTO ${topic} VALUES (${id})`);
      response.destroy();
    });
    for (const _ of range(0, 2)) await expect(world.drain(config)).rejects.toThrow(/window may have passed/);
    expect(await ids()).toEqual([...range(0, 6), 100, 101]);
  });

  test.each([
    ["a lost reply", loseReply],
    ["a timeout", (run) => run().then(() => Promise.reject(failure(209, "Timeout")))],
  ])("after %s, a table with no window stops the sink until it is told where to start", async (_, fault) => {
    const { topic, send, config, ids } = await prepare({ window: 0 });
    failInserts(fault);
    for (const _ of range(0, 2))
      await expect(world.drain(config)).rejects.toThrow(/offsets 0 to 5 .* cannot deduplicate.* --start-from/);
    await send(6, 8);
    await world.ask(config, "startFrom", `${topic}:0=6`);
    await world.drain(config);
    expect(await ids()).toEqual(range(0, 8));
  });

  test("a table with no window gets one insert for all partitions, and again what was surely refused", async () => {
    const { config, ids } = await prepare({ window: 0, partitions: 3 });
    failInserts(
      () => Promise.reject(failure(252, "Too many parts")),
      (_, response) => void response.writeHead(503).write("Service Unavailable"),
    );
    const { logs } = await world.drain(config);
    expect([world.clickhouse.statements.filter(isInsert).length, await ids()]).toEqual([3, range(0, 6)]);
    expect(logs.find(({ remedy }) => remedy).remedy).toMatch(/MODIFY SETTING non_replicated_deduplication_window/);
  });

  test("exactlyOnce=false prefers a repeat to a stop", async () => {
    const { config, ids } = await prepare({ window: 0, exactlyOnce: false });
    failInserts(loseReply);
    await world.drain(config);
    expect(await ids()).toHaveLength(12);
  });

  test("a user who may only insert still gets each row once", async () => {
    const { config, ids } = await prepare();
    failInserts(loseReply);
    const { intercept } = world.clickhouse;
    world.clickhouse.intercept = (sql, ...rest) =>
      /system\.(parts|merge_tree_settings)/.test(sql)
        ? Promise.reject(failure(497, "Not enough privileges"))
        : intercept(sql, ...rest);
    await world.drain(config);
    expect(await ids()).toEqual(range(0, 6));
  });

  test("records that retention removed before they were read stop the sink", async () => {
    const { topic, send, config, ids } = await prepare();
    await world.drain(config);
    await send(6, 10);
    await world.producer.call("delete_records", { topic, before: 8 });
    await expect(world.drain(config)).rejects.toThrow(/from offset 6, but it now runs from 8 to 10.* --start-from/);
    await world.ask(config, "startFrom", "earliest");
    await world.drain(config);
    expect(await ids()).toEqual([...range(0, 6), 8, 9]);
  });

  test.each([undefined, true])(
    "exactlyOnce %s: a backlog of 250 days lands once, in few parts",
    async (exactlyOnce) => {
      const topic = await world.topic();
      await world.clickhouse.run(
        `CREATE TABLE ${topic} (id Int64, day Date) ENGINE = MergeTree PARTITION BY day ORDER BY id SETTINGS non_replicated_deduplication_window = 1000`,
      );
      await world.sendValues(
        topic,
        range(0, 1000).map((id) => ({ id, day: id % 250 })),
      );
      const config = world.config("clickhouse", topic, { exactlyOnce });
      let stored = 0;
      world.clickhouse.intercept = async (sql, run) => {
        const answer = await run();
        if (sql.startsWith(`INSERT INTO \`default\`.\`${topic}\``) && ++stored === 2) throw failure(1, "The end");
        return answer;
      };
      await expect(world.drain(config)).rejects.toThrow(/The end/);
      await world.drain(config);
      expect([stored, await world.ids("clickhouse", topic)]).toEqual([2 + 4, range(0, 1000)]);
    },
  );

  test("what ClickHouse says of a row stays out of the log and of the error", async () => {
    const topic = await world.topic();
    await world.table(topic, "id Int64, mail String, CONSTRAINT plain CHECK mail NOT LIKE '%@%'");
    await world.sendValues(topic, [{ id: 1, mail: "someone@example.com" }]);
    const config = world.config("clickhouse", topic);
    await expect(world.drain(config)).rejects.toThrow(/^(?!.*someone).*VIOLATED_CONSTRAINT, Constraint `plain`/s);
    const { logs, recordsRejected } = await world.drain({ ...config, "errors.tolerance": "all" });
    expect([recordsRejected, JSON.stringify(logs).includes("someone")]).toEqual([1, false]);
  });

  test("jdbcConnectionProperties ask for TLS, and name the authority to trust", async () => {
    const { config, ids } = await prepare();
    const { key, cert } = makeCertificate(world.folder);
    const front = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (socket) => {
      const inner = connect(config.port, "127.0.0.1");
      for (const end of [socket, inner]) end.on("error", () => {});
      socket.pipe(inner).pipe(socket);
    });
    await once(front.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void front.close());
    const secure = (properties) => ({
      ...config,
      port: front.address().port,
      ssl: false,
      ssl_socket_sni: "localhost",
      jdbcConnectionProperties: properties,
    });
    await expect(world.drain(secure("?ssl=true&sslmode=STRICT"))).rejects.toThrow(/self-signed certificate/);
    await world.ask(secure("ssl=true&sslmode=none"), "check");
    await world.drain(secure(`?ssl=true&sslrootcert=${cert}&socket_timeout=1000`));
    expect(await ids()).toEqual(range(0, 6));
  });
}
