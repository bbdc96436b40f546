// A local S3 server behind a proxy that delays and counts each request.
import { join } from "node:path";
import { pythonEnv, runStep } from "../scripts/toolchain.js";
import { startMinio } from "../test/services/support/minio.js";
import { startProxy } from "../test/services/support/proxy.js";
import { installed } from "../test/services/support/server.js";
import { tablesFolder } from "./workloads.js";

const DUCKDB = "1.5.5";
const HTTPFS = `duckdb_extension_httpfs==${DUCKDB}`;

/** Gives the file of DuckDB's extension for S3. */
export async function ensureHttpfs(python) {
  const folder = await installed("duckdb-httpfs", HTTPFS, (target) =>
    runStep(python, ["-m", "pip", "install", "--quiet", "--no-deps", "--target", target, HTTPFS]),
  );
  return join(folder, `duckdb_extension_httpfs/extensions/v${DUCKDB}/httpfs.duckdb_extension`);
}

/** Copies the tables to `s3://lake/`, and runs `work` with the proxy, at which every runner is pointed meanwhile. */
export async function withSlowS3(tables, { python, delay }, work) {
  const httpfs = await ensureHttpfs(python);
  const minio = await startMinio();
  const proxy = await startProxy(minio.endpoint, { delay });
  const point = (endpoint) =>
    Object.assign(pythonEnv, minio.env, {
      AWS_ENDPOINT_URL: endpoint,
      AWS_ENDPOINT_URL_S3: endpoint,
      AWS_SESSION_TOKEN: "",
      DUCKDB_HTTPFS: httpfs,
    });
  try {
    point(minio.endpoint);
    for (const table of new Set(tables))
      runStep(python, ["-m", "bench.runners.upload", join(tablesFolder, table), `lake/${table}`]);
    point(proxy.endpoint);
    return await work(proxy, httpfs);
  } finally {
    await proxy.stop();
    await minio.stop();
  }
}
