import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ensurePython, ensureSpark, pythonEnv, runStep } from "../../../scripts/toolchain.js";
import { toFolder } from "../../support/stores.js";
import { run } from "../support/command.js";
import { startMinio } from "../support/minio.js";
import { startRestCatalog } from "../support/rest-catalog.js";
import { installed } from "../support/server.js";

const AWS_BUNDLE = "org.apache.iceberg:iceberg-aws-bundle:1.12.0";

test("PyIceberg, Spark and lakekit share tables on S3 through a REST catalog", { timeout: 900_000 }, async () => {
  const python = ensurePython();
  ensureSpark();
  const minio = await startMinio();
  onTestFinished(minio.stop);
  const rest = await startRestCatalog(minio);
  onTestFinished(rest.stop);

  const aws = await installed("spark-aws", AWS_BUNDLE, (target) =>
    runStep("mvn", ["-q", "-B", "dependency:copy", `-Dartifact=${AWS_BUNDLE}`, `-DoutputDirectory=${target}`]),
  );
  const jars = toFolder([]);
  for (const folder of [pythonEnv.LAKEKIT_JARS, aws]) {
    for (const name of readdirSync(folder))
      if (name.endsWith(".jar")) symlinkSync(join(folder, name), join(jars, name));
  }

  const properties = JSON.stringify({ ...rest.properties, ...minio.properties });
  const env = {
    ...pythonEnv,
    ...minio.env,
    AWS_REGION: "us-east-1",
    LAKEKIT_JARS: jars,
    CATALOG_PROPERTIES: properties,
  };
  const args = ["-m", "pytest", "-q", "-p", "no:cacheprovider", "--tb=short", "test/services/catalogs/engines.py"];
  const { status, stdout } = await run(python, args, { env });
  expect(status, stdout).toBe(0);
});
