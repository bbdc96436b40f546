import { join } from "node:path";
import { build } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { copyTable, createTable, openTable, query } from "../../../dist/index.js";
import { openStorage } from "../../../src/storage/open-storage.ts";
import { toFolder } from "../../support/stores.js";
import { numbered, rowsOf } from "../../support/tables.js";
import { startReader } from "../sink/support/python.js";
import { lakekit } from "../support/command.js";
import { freePort, startServer } from "../support/server.js";
import { said } from "./project.js";

export async function answerOf(text, t) {
  return (await rowsOf(query(text, { tables: { t } }))).map((row) => Object.values(row).join());
}

/** With the flags that the manual gives, into a folder where no node_modules can help it. */
export async function bundleForLambda(cwd, entry) {
  const outfile = join(toFolder([]), "index.mjs");
  const { warnings } = await build({
    absWorkingDir: cwd,
    entryPoints: [entry],
    bundle: true,
    platform: "node",
    format: "esm",
    outfile,
  });
  expect(warnings).toEqual([]);
  return async (event, env) => {
    const script = `const { handler } = await import(${JSON.stringify(outfile)});
      console.log(JSON.stringify(await handler(${JSON.stringify(event)}) ?? null)); process.exit();`;
    const lambda = { ...env, AWS_LAMBDA_FUNCTION_MEMORY_SIZE: "512" };
    const output = await said(process.execPath, ["--input-type=module", "-e", script], { cwd, env: lambda });
    return JSON.parse(output.split("\n").at(-1));
  };
}

export function recipesSuite(project) {
  const node = (cwd, ...args) => said(process.execPath, args, { cwd, env: project.env });

  test("an API answers from a table, takes values as values, and sees new commits", async () => {
    const [cwd, port] = [project.place(), await freePort()];
    const table = await copyTable(await openTable("demo/orders"), join(cwd, "orders"));
    onTestFinished(await startServer(process.execPath, ["serve-api.js", "orders", port], { cwd, ready: port }));
    const get = (path) => fetch(`http://127.0.0.1:${port}${path}`);
    const json = async (path) => (await get(path)).json();

    const text = "SELECT country, sum(total) FROM t WHERE ordered_at >= '2026-02-01' GROUP BY 1 ORDER BY 1";
    const revenue = (await json("/revenue?since=2026-02-01")).map((row) => Object.values(row).join());
    expect(revenue).toEqual(await answerOf(text, table));
    expect(await (await get("/orders.csv")).text()).toBe(
      (await lakekit(["scan", table.location, "--format", "csv"])).stdout,
    );
    for (const path of ["/order?id=1 OR TRUE", "/revenue?since=soon"]) expect((await get(path)).status).toBe(400);

    expect(await json("/order?id=9007199254740993")).toEqual([]);
    await table.append([{ order_id: 2n ** 53n + 1n, ordered_at: "2026-06-01T00:00:00Z" }]);
    await expect
      .poll(() => json("/order?id=9007199254740993"), { timeout: 60_000 })
      .toMatchObject([{ order_id: "9007199254740993" }]);
  });

  test("a table follows a database, through a new column and a second run", async () => {
    const [cwd, topic] = [project.place(), await project.topic("shop.public.orders")];
    const follow = () => node(cwd, "follow-database.js", project.servers.kafka.brokers, topic, "lake", "--until-idle");
    const rows = (columns) => answerOf(`SELECT ${columns} FROM t ORDER BY 1`, join(cwd, "lake/shop/orders"));
    await project.changeDatabase(topic, [
      ["c", 1],
      ["c", 2],
      ["c", 3],
      ["u", 2, { cents: 250 }],
    ]);
    await follow();
    expect(await rows("id, price")).toEqual(["1,1.00", "2,2.50", "3,1.00"]);
    await project.changeDatabase(topic, [
      ["d", 1],
      ["u", 3, { points: 7 }],
    ]);
    expect(await follow()).toBe("1 rows written, 1 deleted");
    expect(await rows("id, points")).toEqual(["2,", "3,7"]);
  });

  test("a Delta table with deletes is shared as Iceberg, and PyIceberg reads that", async () => {
    const [cwd, reader] = [project.place(), startReader()];
    onTestFinished(() => reader.stop());
    const options = {
      tableFormat: "delta",
      properties: { "delta.enableDeletionVectors": true },
      from: numbered(0, 10),
    };
    const table = await createTable("s3://lake/shared", {
      ...options,
      storageOptions: project.servers.minio.properties,
    });
    const share = () => node(cwd, "share-table.js", table.location, "prod", "sales.shared");
    expect(await share()).toBe("sales.shared now shows version 0, with 10 rows");
    await table.delete({ where: "id > 1" });
    expect(await share()).toBe("sales.shared now shows version 1, with 2 rows");
    expect(await share()).toBe("sales.shared already shows version 1, with 2 rows");
    const properties = project.servers.rest.properties;
    const rows = await reader.call("catalog_rows", { name: "sales.shared", properties });
    expect(rows).toEqual(numbered(0, 2));
  });

  test("a bundled Lambda handler loads each file once, however often its event comes", async () => {
    const { properties: storageOptions } = project.servers.minio;
    const table = await createTable("s3://lake/landed", { schema: "id long, note string", storageOptions });
    const store = openStorage("s3://lake", { properties: storageOptions });
    for (const [name, id] of Object.entries({ "a b+c.csv": 1, "d.csv": 2 }))
      await store.putIfAbsent(`s3://lake/drop/${name}`, Buffer.from(`id,note\n${id},x\n`), {});
    const invoke = await bundleForLambda(project.place(), "lambda-handler.js");
    const land = (...keys) =>
      invoke(
        { Records: keys.map((key) => ({ s3: { bucket: { name: "lake" }, object: { key } } })) },
        { ...project.env, TABLE: table.location },
      );
    expect(await land("drop/a+b%2Bc.csv")).toEqual({ rowsAdded: 1, filesLoaded: 1 });
    const racing = await Promise.all([land("drop/a+b%2Bc.csv", "drop/d.csv"), land("drop/d.csv")]);
    expect(racing.map(({ rowsAdded }) => rowsAdded).sort()).toEqual([0, 1]);
    await table.refresh();
    expect(await answerOf("SELECT id FROM t ORDER BY 1", table)).toEqual(["1", "2"]);
  });

  test.each(["iceberg", "delta"])("%s: a bad write is undone, and what that loses is saved", async (tableFormat) => {
    const cwd = project.place();
    const table = await createTable(join(cwd, "orders"), { tableFormat, from: numbered(0, 5) });
    await table.delete({ where: "id > 0" });
    await table.append(numbered(7, 8));
    const [good] = (await node(cwd, "recover.js", "orders")).split(" ");
    expect(await node(cwd, "recover.js", "orders", good)).toMatch(
      /4 of type delete\n.*1 of type insert\n.*5 rows again/,
    );
    expect(await answerOf("SELECT sum(id) FROM t", table.location)).toEqual(["10"]);
    const saved = join(cwd, `undone-${table.state}.parquet`);
    expect(await answerOf("SELECT id FROM t WHERE _change_type = 'insert'", saved)).toEqual(["7"]);
  });
}
