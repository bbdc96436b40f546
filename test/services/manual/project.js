import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { root } from "../../../scripts/toolchain.js";
import { startTemporal, startWorker } from "../cluster/temporal.js";
import { debeziumRecords } from "../sink/support/debezium.js";
import { startKafka } from "../sink/support/kafka.js";
import { startProducer } from "../sink/support/python.js";
import { run } from "../support/command.js";
import { startMinio } from "../support/minio.js";
import { startRestCatalog } from "../support/rest-catalog.js";

const NEXT = ["next@16.5.3", "react@19", "react-dom@19"];

/** Gives the output of a program that must succeed. */
export async function said(command, args, options) {
  const { status, stdout, stderr } = await run(command, args, options);
  expect(status, `${args.join(" ")}\n${stdout}\n${stderr}`).toBe(0);
  return stdout.trim();
}

/** A user's project, and the servers that the manual speaks of. */
export class Project {
  servers = {};

  async start() {
    const { servers } = this;
    this.folder = mkdtempSync(join(tmpdir(), "lakekit-project-"));
    const starting = [startMinio(), startTemporal(), startKafka(), this.#install()];
    [servers.minio, servers.temporal, servers.kafka] = await Promise.all(starting);
    [servers.rest, servers.worker, servers.producer] = await Promise.all([
      startRestCatalog(servers.minio),
      startWorker(servers.temporal, [], servers.minio.env),
      startProducer(servers.kafka, { url: "http://127.0.0.1:1" }),
    ]);
    const config = join(this.folder, "lakekit.yaml");
    writeFileSync(config, JSON.stringify({ catalog: { prod: servers.rest.properties } }));
    this.env = { ...servers.minio.env, LAKEKIT_CONFIG: config, NEXT_TELEMETRY_DISABLED: "1" };
  }

  async #install() {
    const cwd = this.folder;
    writeFileSync(join(cwd, "package.json"), '{ "private": true, "type": "module" }');
    const packed = await said("npm", ["pack", "--silent", "--ignore-scripts", "--pack-destination", cwd]);
    await said("npm", ["install", "--silent", "--no-audit", "--no-fund", `./${packed.split("\n").at(-1)}`, ...NEXT], {
      cwd,
    });
    // The packages that two pages tell the reader to install.
    for (const scope of ["@opentelemetry", "@temporalio"])
      symlinkSync(join(root, "node_modules", scope), join(cwd, "node_modules", scope));
  }

  async stop() {
    await Promise.all(Object.values(this.servers).map((server) => server.stop()));
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** A new folder in the project, with the installed package's examples and these files. */
  place(files = {}) {
    const cwd = mkdtempSync(join(this.folder, "place-"));
    cpSync(join(this.folder, "node_modules/lakekit/examples"), cwd, { recursive: true });
    for (const [name, contents] of Object.entries(files)) {
      mkdirSync(dirname(join(cwd, name)), { recursive: true });
      writeFileSync(join(cwd, name), contents);
    }
    return cwd;
  }

  /** Sends Debezium's events, each given as its operation, its row's id, and perhaps more of that row. */
  async changeDatabase(topic, events) {
    const row = (id, more) => ({ id, region: "north", body: "", cents: 100, micros: 0, ...more });
    const records = events.flatMap(([op, id, more]) => debeziumRecords(op, row(id, more), id % 2));
    await this.servers.producer.call("send", { topic, records });
  }

  async topic(topic) {
    await this.servers.producer.call("create_topic", { topic, partitions: 2 });
    return topic;
  }
}
