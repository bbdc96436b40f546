import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { freePort } from "../../support/server.js";
import { installKafka } from "./install.js";
import { QUICK_JVM, startJava } from "./java-server.js";
import { FORMAT } from "./kafka.js";

const IDS = [1, 2, 3];

/** Three brokers on loopback, each a controller too. Every topic has three replicas, of which two must take a write. */
export async function startBrokers() {
  const jars = join(await installKafka(), "*");
  const folder = mkdtempSync(join(tmpdir(), "lakekit-brokers-"));
  const ports = new Map();
  for (const id of IDS) ports.set(id, { plain: await freePort(), controller: await freePort() });
  const java = (...args) => ["-Xmx400m", ...QUICK_JVM, "-cp", jars, ...args];
  const start = (id) => startJava(java("kafka.Kafka", "broker.properties"), join(folder, `${id}`), ports.get(id).plain);
  const ends = new Map();
  const launch = async ([id, { plain, controller }]) => {
    const cwd = join(folder, `${id}`);
    const settings = `
      process.roles=broker,controller
      node.id=${id}
      listeners=PLAINTEXT://127.0.0.1:${plain},CONTROLLER://127.0.0.1:${controller}
      controller.listener.names=CONTROLLER
      controller.quorum.voters=${IDS.map((other) => `${other}@127.0.0.1:${ports.get(other).controller}`)}
      log.dirs=data
      auto.create.topics.enable=false
      default.replication.factor=3
      min.insync.replicas=2
      offsets.topic.num.partitions=3
      broker.heartbeat.interval.ms=300
      broker.session.timeout.ms=3000
      group.initial.rebalance.delay.ms=0
      group.min.session.timeout.ms=500`;
    mkdirSync(cwd);
    writeFileSync(join(cwd, "broker.properties"), settings);
    await promisify(execFile)("java", java(...FORMAT), { cwd });
    ends.set(id, await start(id));
  };
  await Promise.all(Array.from(ports, launch));
  return {
    ids: IDS,
    brokers: IDS.map((id) => `127.0.0.1:${ports.get(id).plain}`).join(),
    /** Ends a broker with a signal, and starts it again once `meanwhile` is done. */
    async restart(id, signal, meanwhile) {
      await ends.get(id)(signal);
      await meanwhile();
      ends.set(id, await start(id));
    },
    async stop() {
      await Promise.all(Array.from(ends.values(), (end) => end()));
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
