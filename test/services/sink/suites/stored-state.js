// A sink must resume from what every earlier release stored. scripts/store-sink-state.js makes these.
import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { range, withIds } from "../support/world.js";

export function storedStateSuite(world) {
  test.each(readdirSync("test/fixtures/stored"))("ClickHouse's state from %s", async (version) => {
    const { create, rows } = JSON.parse(readFileSync(`test/fixtures/stored/${version}/sink.json`, "utf8")).clickhouse;
    const topic = await world.topic();
    const config = world.config("clickhouse", topic, { name: "stored", exactlyOnce: true });
    // This broker's topic has another name and id.
    const adapt = (row) => ({
      ...row,
      key: row.key.replace("/stored", `/${topic}`),
      claim: JSON.stringify({ ...JSON.parse(row.claim), topicId: undefined }),
    });
    await world.clickhouse.run("DROP TABLE IF EXISTS lakekit_sink_state SYNC");
    await world.clickhouse.run(create);
    await world.clickhouse.run(
      `INSERT INTO lakekit_sink_state SETTINGS async_insert = 0 FORMAT JSONEachRow ${rows.map((row) => JSON.stringify(adapt(row))).join(" ")}`,
    );
    await world.table(topic);
    await world.sendValues(topic, withIds(0, 7));
    await world.drain(config);
    expect(await world.ids("clickhouse", topic)).toEqual(range(5, 7));
  });
}
