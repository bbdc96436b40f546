import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { freePort } from "../../support/server.js";
import { installZooKeeper } from "./install.js";
import { QUICK_JVM, startJava } from "./java-server.js";

/** Starts ZooKeeper on loopback, and writes the config that gives ClickHouse KeeperMap. */
export async function startKeeper(folder) {
  const [jars, port] = [join(await installZooKeeper(), "*"), await freePort()];
  const configFile = join(folder, "clickhouse.xml");
  mkdirSync(folder);
  writeFileSync(
    join(folder, "zoo.cfg"),
    `dataDir=./data\nclientPort=${port}\nclientPortAddress=127.0.0.1\nadmin.enableServer=false\nforceSync=no\n`,
  );
  const keeper = `<zookeeper><node><host>127.0.0.1</host><port>${port}</port></node></zookeeper>`;
  writeFileSync(configFile, `<clickhouse>${keeper}<keeper_map_path_prefix>/maps</keeper_map_path_prefix></clickhouse>`);
  const main = "org.apache.zookeeper.server.ZooKeeperServerMain";
  return {
    configFile,
    stop: await startJava(["-Xmx128m", ...QUICK_JVM, "-cp", jars, main, "./zoo.cfg"], folder, port),
  };
}
