import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { ensureLtsNode, ensurePython, pythonEnv } from "../../../scripts/toolchain.js";
import { toFolder } from "../../support/stores.js";
import { run } from "../support/command.js";
import { startGlue, startHive, startPostgres } from "../support/metastores.js";

test("PyIceberg and lakekit share SQL, Hive and Glue catalogs", { timeout: 900_000 }, async () => {
  const [python, home] = [ensurePython(), toFolder([])];
  const [postgres, hive, glue] = await Promise.all(
    [startPostgres, startHive, startGlue].map(async (start) => {
      const server = await start();
      onTestFinished(server.stop);
      return server;
    }),
  );
  const keys = { "glue.access-key-id": "test", "glue.secret-access-key": "test" };
  const catalogs = {
    sqlite: { type: "sql", uri: `sqlite:///${home}/catalog.db` },
    postgres: { type: "sql", uri: postgres.uri },
    hive: {
      uri: hive.uri,
      "hive.hive2-compatible": true,
      "lock-check-min-wait-time": 0.02,
      "lock-check-max-wait-time": 0.1,
      "lock-check-retries": 600,
    },
    glue: { type: "glue", "glue.endpoint": glue.endpoint, "glue.region": "us-east-1", ...keys },
  };
  for (const [name, catalog] of Object.entries(catalogs)) catalog.warehouse = `file://${home}/${name}`;
  writeFileSync(join(home, ".pyiceberg.yaml"), stringify({ catalog: catalogs }));
  const env = {
    ...pythonEnv,
    PYICEBERG_HOME: home,
    AWS_ACCESS_KEY_ID: "test",
    AWS_SECRET_ACCESS_KEY: "test",
    // It has a SQLite driver, which for Node 20 would have to be compiled.
    LAKEKIT_NODE: join(ensureLtsNode(), "node"),
  };
  const args = [
    "-m",
    "pytest",
    "-q",
    "-p",
    "no:cacheprovider",
    "--tb=short",
    "-o",
    "faulthandler_timeout=300",
    "-o",
    "faulthandler_exit_on_timeout=true",
    "test/services/catalogs/pointer.py",
  ];
  const { status, stdout, stderr } = await run(python, args, { env });
  expect(status, stdout + stderr).toBe(0);
});
