import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { javaWith } from "./java.js";
import { freePort, startServer } from "./server.js";

/**
 * Starts Iceberg's reference REST catalog, empty, over the bucket `lake` of `minio`, whose keys it hands out.
 * It does not tell the endpoint, so `properties` do. It accepts any token.
 */
export async function startRestCatalog(minio) {
  const java = await javaWith("rest-catalog");
  const folder = mkdtempSync(join(tmpdir(), "lakekit-rest-"));
  const port = await freePort();
  const uri = `http://127.0.0.1:${port}`;
  const properties = {
    type: "jdbc",
    uri: `jdbc:sqlite:${join(folder, "catalog.db")}`,
    clients: 1,
    "jdbc.schema-version": "V1",
    warehouse: "s3://lake/warehouse",
    "io-impl": "org.apache.iceberg.aws.s3.S3FileIO",
    "s3.path-style-access": true,
    "client.region": "us-east-1",
    "include-credentials": true,
    ...minio.properties,
  };
  const args = [port, ...Object.entries(properties).map((pair) => pair.join("="))];
  const stop = await startServer("java", [...java, "org.apache.iceberg.rest.LoopbackCatalog", ...args], {
    env: { AWS_EC2_METADATA_DISABLED: "true" },
    ready: `${uri}/v1/config`,
  });
  return {
    uri,
    properties: { uri, "s3.endpoint": minio.endpoint, "s3.region": "us-east-1" },
    async stop() {
      await stop();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
