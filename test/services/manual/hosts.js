// The tutorial's program and every recipe, inside a Next.js route and inside a bundled Lambda handler.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { copyTable, createTable, openTable } from "../../../dist/index.js";
import { blocksOf } from "../../../scripts/manual-pages.js";
import { numbered } from "../../support/tables.js";
import { freePort, startServer } from "../support/server.js";
import { said } from "./project.js";
import { answerOf, bundleForLambda } from "./recipes.js";

const PROGRAMS = [
  "tutorial",
  "nightly-load",
  "changing-dimension",
  "write-audit-publish",
  "follow-database",
  "share-table",
  "recover",
];

/** Runs a program as if from the command line. */
const RUNNER = `
  const PROGRAMS = { ${[...PROGRAMS, "serve-api"].map((name) => `"${name}": () => import("./${name}.js")`)} };
  export async function handler(line) {
    process.argv = ["node", ...line];
    await PROGRAMS[line[0]]();
    if (line[0] === "serve-api") return (await fetch("http://127.0.0.1:" + line[2] + "/order?id=1")).json();
  }`;
const RUNNING_ROUTE = `
  import { handler } from "../../../runner.js";
  export const POST = async (request) => Response.json((await handler(await request.json())) ?? null);`;
const EDGE_ROUTE = `
  import * as lakekit from "lakekit";
  export const runtime = "edge";
  export async function GET() {
    const storage = lakekit.memoryStorage();
    const calls = [
      () => lakekit.openTable("t", { storage }),
      () => lakekit.createTable("t", { storage, from: [{ id: 1 }] }),
      () => lakekit.openCatalog({ type: "hadoop", warehouse: "w" }, { storage }),
      () => lakekit.query("SELECT 1").toArrow(),
    ];
    const outcomes = await Promise.allSettled(calls.map(async (call) => call()));
    return Response.json(outcomes.map(({ reason }) => reason?.code + ": " + reason?.message));
  }`;

export function hostsSuite(project) {
  const newPlace = (files) =>
    project.place({
      "tutorial.js": blocksOf("docs/tutorial.md").find(({ language }) => language === "js").text,
      "runner.js": RUNNER,
      "drop/1.csv": "order_id,ordered_on,total\n1,2026-01-31,5\n",
      "customers.csv": "customer_id,city\n1,Accra\n",
      "batch.csv": "order_id,total\n2,20\n",
      ...files,
    });

  async function runsEveryProgram(host, cwd, run) {
    const { kafka, minio } = project.servers;
    const count = async (table) => (await answerOf("SELECT count(*) FROM t", join(cwd, table)))[0];
    const schema = "order_id long, ordered_at timestamptz, country string, total decimal(10, 2)";
    const orders = await createTable(join(cwd, "shop/orders"), { schema, from: [{ order_id: 1n }] });
    const topic = await project.topic(host);
    await project.changeDatabase(topic, [
      ["c", 1],
      ["c", 2],
      ["d", 1],
    ]);
    const shared = await createTable(`s3://lake/${host}`, {
      tableFormat: "delta",
      from: numbered(0, 4),
      storageOptions: minio.properties,
    });

    await run(["tutorial"]);
    await run(["write-audit-publish", "shop/orders", "batch.csv", "1"]);
    expect(await count("shop/orders")).toBe("3");
    await run(["recover", "shop/orders", String(orders.state)]);
    await run(["nightly-load", "loaded", "drop"]);
    await run(["changing-dimension", "dimension", "customers.csv", "2026-03-01"]);
    await run(["follow-database", kafka.brokers, topic, "lake", "--until-idle"]);
    for (const table of ["shop/orders", "loaded", "dimension", "lake/shop/orders"])
      expect(await count(table), table).toBe("1");
    await run(["share-table", shared.location, "prod", `sales.${host}`]);
    const mirror = await openTable(`sales.${host}`, { catalog: project.servers.rest.properties });
    expect(await mirror.scan().count()).toBe(4n);
    expect(await run(["serve-api", "shop/orders", String(await freePort())])).toMatchObject([{ order_id: "1" }]);
  }

  test("a Lambda handler that is bundled into one file", async () => {
    const cwd = newPlace();
    const invoke = await bundleForLambda(cwd, "runner.js");
    await runsEveryProgram("lambda", cwd, (line) => invoke(line, project.env));
  });

  test("a Next.js app with no settings, whose edge runtime is told what is wrong", { timeout: 600_000 }, async () => {
    const cwd = newPlace({
      "app/api/revenue/route.js": readFileSync(join(project.place(), "next-route.js")),
      "app/api/run/route.js": RUNNING_ROUTE,
      "app/api/edge/route.js": EDGE_ROUTE,
    });
    const table = await copyTable(await openTable("demo/orders"), join(cwd, "served"));
    const [next, port] = [join(project.folder, "node_modules/next/dist/bin/next"), await freePort()];
    const options = { cwd, env: { ...project.env, TABLE: table.location } };
    expect(await said(process.execPath, [next, "build"], options)).not.toMatch(/warning/i);
    onTestFinished(
      await startServer(process.execPath, [next, "start", "-H", "127.0.0.1", "-p", port], { ...options, ready: port }),
    );
    const json = async (path, init) => (await fetch(`http://127.0.0.1:${port}/api/${path}`, init)).json();

    const text =
      "SELECT date_trunc('month', ordered_at)::date, sum(total) FROM t WHERE country = 'KE' GROUP BY 1 ORDER BY 1";
    const wanted = await answerOf(text, table);
    expect(wanted).not.toEqual([]);
    expect((await json("revenue?country=KE")).map((row) => Object.values(row).join())).toEqual(wanted);
    expect(await json("edge")).toEqual(
      Array(4).fill(expect.stringMatching(/^unsupported: lakekit cannot run.*"edge"/)),
    );
    await runsEveryProgram("next", cwd, (line) => json("run", { method: "POST", body: JSON.stringify(line) }));
  });
}
