// PostgreSQL, Hive's metastore and moto's Glue, each empty and on loopback.
import { chmodSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { cache, ensurePython, requireProgram, root, runStep } from "../../../scripts/toolchain.js";
import { run } from "./command.js";
import { startProxy } from "./proxy.js";
import { freePort, installed, startServer } from "./server.js";

const POSTGRES = "postgresql=17";
const DISRUPTOR = "com.lmax:disruptor:3.4.4";
const NOBODY = 65534;

function removing(folder, stop) {
  return async () => {
    await stop();
    rmSync(folder, { recursive: true, force: true });
  };
}

export async function startPostgres() {
  const home = await installed("postgres", POSTGRES, (target) => {
    requireProgram("micromamba", "micromamba");
    runStep("micromamba", ["create", "-q", "-y", "-p", join(target, "env"), "-c", "conda-forge", POSTGRES]);
  });
  const [cwd, port, bin] = [mkdtempSync(join(tmpdir(), "lakekit-postgres-")), await freePort(), join(home, "env/bin")];
  chmodSync(cwd, 0o777);
  // It refuses to run as root.
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  runStep(join(bin, "initdb"), ["-D", "data", "-U", "lake", "-A", "trust", "--no-sync", "-E", "UTF8"], {
    cwd,
    ...user,
  });
  const settings = ["listen_addresses=127.0.0.1", `port=${port}`, "unix_socket_directories=", "fsync=off"];
  const stop = await startServer(
    join(bin, "postgres"),
    ["-D", "data", ...settings.flatMap((setting) => ["-c", setting])],
    {
      cwd,
      ...user,
      ready: async () => (await run(join(bin, "pg_isready"), ["-h", "127.0.0.1", "-p", String(port)])).status === 0,
    },
  );
  return { uri: `postgresql+pg8000://lake@127.0.0.1:${port}/postgres`, stop: removing(cwd, () => stop("SIGQUIT")) };
}

/** Version 2.3.10, from the jars that PySpark has. */
export async function startHive() {
  const jars = join(
    (await run(ensurePython(), ["-c", "import pyspark; print(pyspark.__path__[0], end='')"])).stdout,
    "jars",
    "*",
  );
  const source = join(root, "test/services/hive/LoopbackMetastore.java");
  const home = await installed("hive", DISRUPTOR + readFileSync(source, "utf8"), (target) => {
    runStep("mvn", ["-q", "-B", "dependency:copy", `-Dartifact=${DISRUPTOR}`, `-DoutputDirectory=${target}`], {
      cwd: cache,
    });
    runStep("javac", ["-proc:none", "-cp", jars, "-d", target, source]);
  });
  const [cwd, port] = [mkdtempSync(join(tmpdir(), "lakekit-hive-")), await freePort()];
  const settings = {
    "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
    "datanucleus.connectionPoolingType": "NONE",
    "datanucleus.schema.autoCreateAll": true,
    "hive.metastore.schema.verification": false,
    "hive.metastore.warehouse.dir": `file://${cwd}/warehouse`,
  };
  const flags = [
    "-Xmx512m",
    "-XX:TieredStopAtLevel=1",
    ...Object.entries(settings).map(([key, value]) => `-D${key}=${value}`),
  ];
  const path = [home, join(home, "*"), jars].join(delimiter);
  const stop = await startServer("java", [...flags, "-cp", path, "LoopbackMetastore", port], { cwd, ready: port });
  return { uri: `thrift://127.0.0.1:${port}`, stop: removing(cwd, stop) };
}

/** moto takes any `VersionId`, so a proxy makes the check that Glue makes, one update at a time. */
export async function startGlue() {
  const port = await freePort();
  const moto = `http://127.0.0.1:${port}`;
  const stop = await startServer(ensurePython(), ["-m", "moto.server", "-H", "127.0.0.1", "-p", port], {
    ready: `${moto}/moto-api/data.json`,
  });
  const call = async ({ authorization }, action, fields) => {
    const headers = {
      authorization,
      "content-type": "application/x-amz-json-1.1",
      "x-amz-target": `AWSGlue.${action}`,
    };
    const reply = await fetch(moto, { method: "POST", headers, body: JSON.stringify(fields) });
    return { status: reply.status, body: await reply.text() };
  };
  async function update({ headers, body }) {
    const fields = JSON.parse(body);
    const { Table } = JSON.parse(
      (await call(headers, "GetTable", { DatabaseName: fields.DatabaseName, Name: fields.TableInput.Name })).body,
    );
    if (Table.VersionId === fields.VersionId) return call(headers, "UpdateTable", fields);
    return {
      status: 400,
      body: JSON.stringify({ __type: "ConcurrentModificationException", Message: "the table has changed" }),
    };
  }
  let turn = Promise.resolve();
  const proxy = await startProxy(moto, {
    fault(seen) {
      if (seen.headers["x-amz-target"] !== "AWSGlue.UpdateTable") return undefined;
      turn = turn.then(() => update(seen));
      return turn;
    },
  });
  return { endpoint: proxy.endpoint, stop: () => Promise.all([proxy.stop(), stop()]) };
}
