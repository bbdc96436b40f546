import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { range, until } from "../support/world.js";

const PARTITIONS = 3;

export function leadersSuite(world) {
  test("every target holds each record once after the leader is killed and all brokers are rolled", {
    timeout: 600_000,
  }, async () => {
    const [topic, targets] = [await world.topic(PARTITIONS), ["clickhouse", "iceberg", "delta"]];
    await world.table(topic);
    const sinks = [];
    for (const target of targets) {
      const pace = target === "clickhouse" ? "bufferFlushTime" : `${target}.control.commit.interval-ms`;
      const more = { name: `${topic}-${target}`, [pace]: 1000, "consumer.override.fetch.max.wait.ms": 500 };
      sinks.push(await world.begin(world.config(target, topic, more)));
    }
    const stopped = Promise.race(sinks.map(({ done }) => done));
    let [sent, isSending] = [0, true];
    const sending = (async () => {
      for (; isSending; await sleep(200)) {
        await world.send(
          topic,
          range(sent, sent + 6).map((id) => ({ partition: id % PARTITIONS, value: { id } })),
        );
        sent += 6;
      }
    })();
    /** No sink may wait for a broker to come back, nor stop. */
    async function allCatchUp(wanted = sent + 6) {
      const count = async (target) => (await world.ids(target, topic).catch(() => [])).length;
      for (const target of targets)
        await Promise.race([
          stopped,
          sending,
          until(target, async () => (await count(target)) >= wanted || sleep(500)),
        ]);
    }
    try {
      await allCatchUp();
      await world.restartBroker(topic, (await world.leaders(topic))[0], "SIGKILL", allCatchUp);
      for (const id of world.kafka.ids) await world.restartBroker(topic, id, "SIGTERM", allCatchUp);
      isSending = false;
      await sending;
      await allCatchUp(sent);
    } finally {
      isSending = false;
      await Promise.all(sinks.map((sink) => sink.stop()));
    }
    for (const target of targets) expect(await world.ids(target, topic), target).toEqual(range(0, sent));
  });
}
