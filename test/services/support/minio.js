import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { requireProgram, runStep } from "../../../scripts/toolchain.js";
import { freePort, installed, startServer } from "./server.js";

const PACKAGE = "minio-server=2025.01.20";
const [accessKeyId, secretAccessKey] = ["lakekit", "lakekit-secret"];

/**
 * Starts an empty S3 server on loopback. `properties` are storage options for it, and `env` the same as variables.
 * With a `region`, it turns down requests that are signed for another.
 */
export async function startMinio({ buckets = ["lake"], region } = {}) {
  const folder = await installed("minio", PACKAGE, (target) => {
    requireProgram("micromamba", "micromamba");
    runStep("micromamba", ["create", "-q", "-y", "-p", join(target, "env"), "-c", "conda-forge", PACKAGE]);
  });
  const data = mkdtempSync(join(tmpdir(), "lakekit-minio-"));
  for (const bucket of buckets) mkdirSync(join(data, bucket));
  const address = `127.0.0.1:${await freePort()}`;
  const endpoint = `http://${address}`;
  const stop = await startServer(join(folder, "env/bin/minio"), ["server", data, "--quiet", "--address", address], {
    env: {
      MINIO_ROOT_USER: accessKeyId,
      MINIO_ROOT_PASSWORD: secretAccessKey,
      MINIO_KMS_SECRET_KEY: `test-key:${btoa("k".repeat(32))}`,
      MINIO_UPDATE: "off",
      MINIO_BROWSER: "off",
      MINIO_SITE_REGION: region,
    },
    ready: `${endpoint}/minio/health/cluster`,
  });
  return {
    endpoint,
    accessKeyId,
    secretAccessKey,
    properties: { "s3.endpoint": endpoint, "s3.access-key-id": accessKeyId, "s3.secret-access-key": secretAccessKey },
    env: { AWS_ENDPOINT_URL: endpoint, AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey },
    async stop() {
      await stop();
      rmSync(data, { recursive: true, force: true });
    },
  };
}
