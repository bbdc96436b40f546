// A real Temporal server, and lakekit's workers and clients as processes of their own.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { requireProgram, runStep } from "../../../scripts/toolchain.js";
import { startLakekit } from "../support/command.js";
import { freePort, installed, startServer } from "../support/server.js";

const PACKAGE = "temporalio-cli=1.7.0";

/** Its state is in a file, so that it survives `restart`, which kills it. */
export async function startTemporal() {
  const folder = await installed("temporal", PACKAGE, (target) => {
    requireProgram("micromamba", "micromamba");
    runStep("micromamba", ["create", "-q", "-y", "-p", join(target, "env"), "-c", "conda-forge", PACKAGE]);
  });
  const data = mkdtempSync(join(tmpdir(), "lakekit-temporal-"));
  const [port, httpPort] = [await freePort(), await freePort()];
  const args = [
    "server",
    "start-dev",
    "--ip",
    "127.0.0.1",
    "--port",
    port,
    "--http-port",
    httpPort,
    "--headless",
    "--db-filename",
    join(data, "t.db"),
  ];
  const start = () =>
    startServer(join(folder, "env/bin/temporal"), args.map(String), {
      env: { TEMPORAL_VERSION_CHECK_DISABLED: "1" },
      ready: `http://127.0.0.1:${httpPort}/api/v1/namespaces/default/workflows`,
    });
  let stop = await start();
  return {
    address: `127.0.0.1:${port}`,
    async restart() {
      await stop();
      stop = await start();
    },
    async stop() {
      await stop();
      rmSync(data, { recursive: true, force: true });
    },
  };
}

export async function startWorker({ address }, options = [], env = {}) {
  const worker = startLakekit(["worker", "--cluster", address, "--threads", 1, ...options], env);
  await worker.says(/ready for jobs/);
  return worker;
}
