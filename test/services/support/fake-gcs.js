import { existsSync } from "node:fs";
import { join } from "node:path";
import { cache, runStep } from "../../../scripts/toolchain.js";
import { freePort, installed, startServer } from "./server.js";

const MODULE = "github.com/fsouza/fake-gcs-server@v1.56.1";

/** It takes minutes to compile, so only a soak run installs it. */
export const hasFakeGcs = Boolean(process.env.LAKEKIT_SOAK) || existsSync(join(cache, "fake-gcs", "installed.txt"));

/** Starts an emulator of Google Cloud Storage on loopback, with an empty bucket at `root`. */
export async function startFakeGcs() {
  const folder = await installed("fake-gcs", MODULE, (target) =>
    runStep("go", ["install", MODULE], { env: { ...process.env, GOBIN: target, CGO_ENABLED: "0" } }),
  );
  const port = await freePort();
  const endpoint = `http://127.0.0.1:${port}`;
  const flags = `-scheme http -host 127.0.0.1 -port ${port} -backend memory -external-url ${endpoint} -log-level error`;
  const buckets = `${endpoint}/storage/v1/b`;
  const stop = await startServer(join(folder, "fake-gcs-server"), flags.split(" "), { ready: buckets });
  const made = await fetch(buckets, { method: "POST", body: JSON.stringify({ name: "lake" }) });
  if (!made.ok) throw new Error(`fake-gcs-server made no bucket: ${await made.text()}`);
  return { endpoint, root: "gs://lake", properties: { "gcs.service.host": endpoint, "gcs.no-auth": true }, stop };
}
