// Two processes of each sink are killed, paused and rebalanced while records and schema changes keep coming.
// `LAKEKIT_SOAK=1` makes that 100 faults for each, or `LAKEKIT_FAULTS` so many. `LAKEKIT_SEED` picks other ones.
// On three brokers, as in that long run, a partition's leader is also killed or stopped before every twentieth fault.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { DEBEZIUM, debeziumRecords, SELECT, UNAVAILABLE } from "../support/debezium.js";
import { avroRecord, range, until } from "../support/world.js";

const FAULTS = Number(process.env.LAKEKIT_FAULTS ?? (process.env.LAKEKIT_SOAK ? 100 : 4));
const SESSION_MS = 1000;
const PARTITIONS = 4;
const QUICK = {
  "consumer.override.session.timeout.ms": SESSION_MS,
  "consumer.override.heartbeat.interval.ms": 150,
  "lakekit.log.level": "debug",
};

function seeded(seed) {
  let state = Number(process.env.LAKEKIT_SEED ?? 1) * 7919 + seed;
  return (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
}

export function faultsSuite(world) {
  /** `produce(round)` is called again and again meanwhile, and `round` counts the faults. */
  async function torment(config, produce) {
    const random = seeded(1);
    const runs = [world.spawn(config), world.spawn(config)];
    const all = [...runs];
    const flushes = (run) => run.lines.filter((line) => line.includes('"flushed"')).length;
    let round = 0;
    const producing = (async () => {
      while (round < FAULTS) await Promise.all([produce(round), sleep(100)]);
    })();
    const counts = { kill: 0, pause: 0, rebalance: 0, leader: 0 };
    try {
      for (; round < FAULTS; round++) {
        const [at, fault] = [random(2), ["kill", "pause", "rebalance", "kill"][round < 4 ? round : random(4)]];
        if (world.kafka.restart && round % 20 === 5) {
          const leader = (await world.leaders(config.topics))[random(PARTITIONS)];
          await world.restartBroker(config.topics, leader, counts.leader++ % 2 ? "SIGTERM" : "SIGKILL");
        }
        const run = runs[at];
        const before = flushes(run);
        await until("a flush", () => flushes(run) > before || runs.some(({ child }) => child.exitCode !== null));
        for (const { child, lines } of runs) expect(child.exitCode, lines.slice(-5).join("\n")).toBe(null);
        await sleep(random(250));
        counts[fault]++;
        run.child.kill({ kill: "SIGKILL", pause: "SIGSTOP", rebalance: "SIGTERM" }[fault]);
        if (fault === "pause") {
          // Long enough for the other to take its partitions and store some.
          const other = runs[1 - at];
          const seen = other.lines.length;
          await until("the takeover", () => /"assigned".*"flushed"/s.test(other.lines.slice(seen).join()));
          run.child.kill("SIGCONT");
        } else {
          expect(await run.exit, run.lines.slice(-5).join("\n")).toBe(fault === "kill" ? "SIGKILL" : 0);
          runs[at] = world.spawn(config);
          all.push(runs[at]);
        }
      }
    } catch (error) {
      error.message += ` at fault ${round}:\n${runs.map(({ lines }) => lines.slice(-12).join("\n")).join("\n\n")}`;
      throw error;
    } finally {
      round = FAULTS;
      await producing;
      for (const { child } of runs) child.kill("SIGKILL");
    }
    await world.drain(config);
    const fenced = all.flatMap(({ lines }) => lines).filter((line) => /another process has/.test(line)).length;
    if (process.env.LAKEKIT_SOAK) console.log({ ...counts, fenced });
  }

  const limit = { timeout: FAULTS * 25_000 + 100_000 };
  const lakeKeys = (format) => ({ [`${format}.control.commit.interval-ms`]: 120, "lakekit.compact.interval.ms": 2000 });

  const targets = [
    ["clickhouse", "ReplacingMergeTree"],
    ["clickhouse", "group"],
    ["iceberg", "property"],
    ["delta", "txn"],
    ...(process.env.LAKEKIT_SOAK ? [["clickhouse", "KeeperMap"]] : []),
  ];
  test.each(targets)("%s, with offsets in a %s, holds each record exactly once", limit, async (target, store) => {
    const [topic, random] = [await world.topic(PARTITIONS), seeded(2)];
    const own =
      target === "clickhouse"
        ? { exactlyOnce: store !== "group" || undefined, "auto.evolve": true, bufferFlushTime: 120 }
        : lakeKeys(target);
    const values = [];
    if (target === "clickhouse") await Promise.all([world.table(topic), store === "group" || world.keepStateIn(store)]);
    await torment(world.config(target, topic, { ...QUICK, ...world.converter("Avro"), ...own }), (round) => {
      // Each version has a field of its own, and old versions keep coming.
      const versions = [round, random(round + 1)].map((version) => `v${version}`);
      const schemas = Object.fromEntries(
        versions.map((name) => [name, { avro: avroRecord({ id: "long", [name]: "long" }) }]),
      );
      const records = range(0, 10).map(() => {
        const [id, schema] = [values.length, versions[random(2)]];
        return { schema, partition: random(PARTITIONS), value: values[values.push({ id, [schema]: id * 3 }) - 1] };
      });
      return world.send(topic, records, { schemas });
    });
    const present = (row) => Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null));
    expect((await world.rows(target, topic)).map(present)).toEqual(values);
    if (process.env.LAKEKIT_SOAK)
      console.log(target, { records: values.length, columns: (await world.columns(target, topic)).length });
  });

  test.each([
    ["iceberg", 3],
    ...(process.env.LAKEKIT_SOAK
      ? [
          ["iceberg", 2],
          ["delta", undefined],
        ]
      : []),
  ])("a Debezium stream leaves %s %s equal to its source", limit, async (format, version) => {
    const [topic, random] = [await world.topic(PARTITIONS), seeded(3)];
    const source = new Map();
    const own = {
      [`${format}.tables.default-partition-by`]: "region",
      [`${format}.tables.upsert-mode-enabled`]: true,
      [`${format}.tables.auto-create-props.format-version`]: version,
    };
    let clock = 0;
    const change = (round) => {
      const id = random(300 + clock / 10);
      const [old, partition] = [source.get(id), id % PARTITIONS];
      if (old && random(4) === 0) return source.delete(id) && debeziumRecords("d", { id }, partition);
      const keepsBody = old && random(2) === 0;
      const row = {
        id,
        region: "nsw"[random(3)],
        body: keepsBody ? old.body : `text ${clock}`,
        cents: random(1e6),
        micros: ++clock,
        [`v${round >> 2}`]: clock,
      };
      source.set(id, row);
      return debeziumRecords(old ? "u" : "rc"[random(2)], keepsBody ? { ...row, body: UNAVAILABLE } : row, partition);
    };
    await torment(world.config(format, topic, { ...QUICK, ...DEBEZIUM, ...lakeKeys(format), ...own }), (round) =>
      world.send(
        topic,
        range(0, 10).flatMap(() => change(round)),
      ),
    );
    const rows = await world.rows(format, topic, `${SELECT}, COLUMNS('^v\\d+$')`);
    const present = (row) => Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null));
    expect(rows.map(present)).toEqual([...source.values()].sort((left, right) => left.id - right.id));
    if (process.env.LAKEKIT_SOAK) console.log(format, { changes: clock, rows: rows.length });
  });
}
