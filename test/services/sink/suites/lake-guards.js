import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { openTable } from "../../../../dist/index.js";
import { ensurePython } from "../../../../scripts/toolchain.js";
import { DEBEZIUM, debeziumRecords } from "../support/debezium.js";
import { avroRecord, range, until, withIds } from "../support/world.js";

const FORMATS = ["iceberg", "delta"];
// delta-rs takes a commit's time from its file.
const RESTORE = `import datetime, deltalake, os, sys, time
path, version, now = sys.argv[1], int(sys.argv[2]), time.time()
for older in range(version + 1): os.utime(f"{path}/_delta_log/{older:020}.json", (now - 100, now - 100))
then = datetime.datetime.fromtimestamp(now - 50, datetime.timezone.utc)
deltalake.DeltaTable(path).restore(version if sys.argv[3] == "version" else then)`;

export function lakeGuardsSuite(world) {
  const upserting = (format) => ({
    [`${format}.tables.upsert-mode-enabled`]: true,
    [`${format}.tables.default-id-columns`]: "id",
  });

  const restores = {
    lakekit: async (path, version) => (await openTable(path)).alter({ rollback: version }),
    "delta-rs": (path, version) => execFileSync(ensurePython(), ["-c", RESTORE, path, version, "version"]),
    "delta-rs, by time,": (path, version) => execFileSync(ensurePython(), ["-c", RESTORE, path, version, "time"]),
  };
  test.each(Object.keys(restores))("it stops after %s has restored a Delta table", async (restorer) => {
    const topic = await world.topic();
    const [config, path] = [world.config("delta", topic), world.pathOf("delta", topic)];
    await world.sendValues(topic, withIds(0, 5));
    await world.drain(config);
    const { version } = await openTable(path);
    await world.sendValues(topic, withIds(5, 8));
    await world.drain(config);
    await restores[restorer](path, version);
    await expect(world.drain(config)).rejects.toThrow(/has been restored .* --start-from/);
    await world.ask(config, "startFrom", `${topic}:0=5`);
    await world.drain(config);
    expect(await world.ids("delta", topic)).toEqual(range(0, 8));
  });

  test.each([
    ["iceberg", "UUID"],
    ["delta", "VARCHAR"],
  ])("an Avro uuid makes a column in %s that DuckDB reads as %s, and may be the key", async (format, type) => {
    const topic = await world.topic();
    const avro = avroRecord({ id: { type: "string", logicalType: "uuid" }, n: "int" });
    const values = [1, 2].map((n) => ({ id: "00112233-4455-6677-8899-aabbccddeeff", n }));
    for (const value of values) {
      await world.send(topic, [{ schema: "s", value }], { schemas: { s: { avro } } });
      await world.drain(world.config(format, topic, { ...world.converter("Avro"), ...upserting(format) }));
    }
    expect(await world.columns(format, topic)).toEqual([`id ${type}`, "n INTEGER"]);
    expect(await world.rows(format, topic, "id::VARCHAR AS id, n")).toEqual([values[1]]);
  });

  test.each(FORMATS)("%s: a truncate never removes the rows of another sink's topic", async (format) => {
    const [east, west] = [await world.topic(), await world.topic()];
    const config = (topic) =>
      world.config(format, topic, { ...DEBEZIUM, ...upserting(format), [`${format}.tables`]: `db.${east}` });
    const row = (id) => ({ id, region: "n", body: "", cents: 0, micros: 0 });
    await world.send(east, debeziumRecords("c", row(1), 0));
    await world.send(west, [...debeziumRecords("c", row(2), 0), ...debeziumRecords("t", undefined, 0)]);
    await world.drain(config(east));
    await world.ask(config(west), "startFrom", "earliest");
    await expect(world.drain(config(west))).rejects.toThrow(`would also remove the rows of ${east}`);
    expect(await world.drain({ ...config(west), "errors.tolerance": "all" })).toMatchObject({ recordsRejected: 1 });
    expect(await world.ids(format, east)).toEqual([1, 2]);
  });

  test.each(FORMATS)("%s: three sinks that upsert without a pause still compact their table", async (format) => {
    const topic = await world.topic(3);
    const config = world.config(format, topic, {
      ...upserting(format),
      [`${format}.control.commit.interval-ms`]: 1,
      "lakekit.compact.interval.ms": 2000,
      "consumer.override.heartbeat.interval.ms": 100,
    });
    const sinks = [await world.begin(config), await world.begin(config), await world.begin(config)];
    const logs = () => sinks.flatMap((sink) => sink.logs);
    const expected = range(0, 300).map((id) => ({ id, round: 0 }));
    const send = (rows) =>
      world.send(
        topic,
        rows.map((value) => ({ partition: value.id % 3, value })),
      );
    await send(expected);
    let round = 0;
    await until("two compactions", async () => {
      round++;
      await send(range(0, 3).map((at) => Object.assign(expected[(round * 3 + at) % 300], { round })));
      return logs().filter(({ filesRemoved }) => filesRemoved > 1).length >= 2;
    });
    await Promise.all(sinks.map((sink) => sink.stop()));
    await world.drain(config);
    expect(logs().filter(({ level, message }) => level === "warn" && /left as they are/.test(message))).toEqual([]);
    expect(await world.rows(format, topic)).toEqual(expected);
  });
}
