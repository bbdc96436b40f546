// What the sink's tests and benchmark need beside lakekit, installed into the cache on first use.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { requireProgram, runStep } from "../../../../scripts/toolchain.js";
import { installed } from "../../support/server.js";

const LOGGER = "org.slf4j:slf4j-simple:1.7.36";
const KAFKA = ["org.apache.kafka:kafka_2.13:4.1.1", LOGGER];
const ZOOKEEPER = [
  "org.apache.zookeeper:zookeeper:3.9.3",
  "io.dropwizard.metrics:metrics-core:4.1.12.1",
  "org.xerial.snappy:snappy-java:1.1.10.5",
];
const CHDB = "chdb@3.4.0";
const SERIALIZERS = ["confluent-kafka[avro,protobuf,json,schemaregistry]==2.16.2", "grpcio-tools==1.86.0"];

/** A folder with these Maven artifacts and all that they depend on. */
export async function installJars(name, artifacts) {
  const folder = await installed(name, artifacts.join("\n"), (target) => {
    requireProgram("java", "Java 17 or 21");
    requireProgram("mvn", "Apache Maven");
    const dependencies = artifacts.map((artifact) => {
      const [group, id, version] = artifact.split(":");
      return `<dependency><groupId>${group}</groupId><artifactId>${id}</artifactId><version>${version}</version></dependency>`;
    });
    const head = "<modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>";
    const pom = `<project>${head}<dependencies>${dependencies.join("")}</dependencies></project>`;
    writeFileSync(join(target, "pom.xml"), pom);
    runStep("mvn", ["-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=lib"], { cwd: target });
  });
  return join(folder, "lib");
}

export const installKafka = () => installJars("kafka", KAFKA);
export const installZooKeeper = () => installJars("zookeeper", ZOOKEEPER);

/** The `node_modules` that holds ClickHouse's embedded engine, which is too large to be a development dependency. */
export async function installChdb() {
  const folder = await installed("chdb", CHDB, (target) => {
    writeFileSync(join(target, "package.json"), '{ "private": true }');
    runStep("npm", ["install", "--silent", "--ignore-scripts", "--no-audit", CHDB], { cwd: target });
  });
  return join(folder, "node_modules");
}

/** A Python with Confluent's client and serializers. */
export async function installProducer() {
  const folder = await installed("confluent-python", SERIALIZERS.join("\n"), (target) => {
    runStep("python3", ["-m", "venv", target]);
    runStep(join(target, "bin/python"), ["-m", "pip", "install", "-q", "--disable-pip-version-check", ...SERIALIZERS]);
  });
  return join(folder, "bin/python");
}
