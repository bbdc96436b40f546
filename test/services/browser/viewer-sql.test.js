// The viewer's SQL editor, and the viewer on a store and a catalog.
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { createTable, openCatalog, openTable } from "../../../dist/index.js";
import { numbered, rowsOf } from "../../support/tables.js";
import { lakekit } from "../support/command.js";
import { startMinio } from "../support/minio.js";
import { startRestCatalog } from "../support/rest-catalog.js";
import { orders, PATIENT, usingChromium } from "./viewer-page.js";

const REVENUE = "SELECT country, sum(amount) AS revenue\nFROM orders\nGROUP BY 1\nORDER BY 2 DESC";
const view = usingChromium();
const servers = {};

beforeAll(async () => {
  servers.minio = await startMinio();
  servers.rest = await startRestCatalog(servers.minio);
});
afterAll(() => Promise.all(Object.values(servers).map((server) => server.stop())));

async function run(page, sql) {
  await page.getByRole("textbox", { name: "Query" }).fill(sql);
  await page.keyboard.press("Control+Enter");
}

test("a query on a table in a store: its result, chart, plan and downloads", async () => {
  const { env, properties: storageOptions } = servers.minio;
  const { location } = await orders({ storageOptions }, "s3://lake/viewed/orders");
  const { page, shows, tab, picture } = await view([location], { env });
  const csv = (await lakekit(["sql", "--table", `orders=${location}`, "--format", "csv", REVENUE], { env })).stdout;
  const [country, revenue] = csv.split("\n")[1].split(",");
  await tab("SQL");
  await page.getByRole("textbox", { name: "Query" }).fill("");
  await page.keyboard.type("SELECT amou");
  await shows(".cm-tooltip li", /^amount/);
  await run(page, REVENUE);
  await shows(".grid", `1${country}${revenue}`);

  const downloaded = async (name) =>
    (await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name }).click()]))[0];
  const [text, parquet] = [await downloaded("CSV"), await downloaded("Parquet")];
  expect([text.suggestedFilename(), readFileSync(await text.path(), "utf8")]).toEqual(["result.csv", csv]);
  expect((await rowsOf((await openTable(await parquet.path())).scan()))[0]).toEqual({ country, revenue });

  await tab("Chart");
  await shows("canvas", `${country}: ${revenue}`);
  await picture("sql-chart");
  await page.getByRole("combobox").first().selectOption("line");
  await page.reload();
  await shows(".chart.line", `${country}: ${revenue}`);
  await tab("Plan");
  await shows(".plan", /Aggregate.*Scan/is);
  await tab("Plan with timings");
  await shows(".plan", /4 rows/);
  await picture("sql-plan");

  await tab("Result");
  await run(page, "SELECT 1,\n   contry FROM orders");
  await shows("mark", /^contry$/);
  await page.goBack();
  await shows(".cm-content", "AS revenue");
  await shows(".status", "4 rows");
  await page.getByRole("textbox", { name: "Query" }).fill("SELECT 'not run yet'");
  await page.reload();
  await shows(".cm-content", "not run yet");
  await run(page, "DELETE FROM orders");
  await shows(".failure", "only reads");
});

test("Cancel stops a query's work in the viewer too", async () => {
  const { viewer, page, shows, tab } = await view([(await orders({})).location]);
  const ticks = () => Number(readFileSync(`/proc/${viewer.pid}/stat`, "utf8").split(" ")[13]);
  const isBusy = async () => {
    const before = ticks();
    await page.waitForTimeout(500);
    return ticks() > before + 3;
  };
  await shows("main .tabs", "sound");
  await tab("SQL");
  await run(page, "SELECT sum(a.amount * b.amount * c.amount) FROM orders a, orders b, orders c");
  await expect.poll(isBusy, PATIENT).toBe(true);
  await page.getByRole("button", { name: "Cancel" }).click();
  await shows(".failure", "Cancelled");
  await expect.poll(isBusy, PATIENT).toBe(false);
  await run(page, "SELECT count(*) FROM orders");
  await shows(".status", "1 row");
});

test("--catalog alone browses namespaces and tables, and joins them", async () => {
  const catalog = await openCatalog(servers.rest.properties);
  await orders({ catalog }, "sales.orders");
  await createTable("sales.eu.notes", { catalog, from: numbered(100_000, 100_003) });
  const { env } = servers.minio;
  const options = Object.entries(servers.rest.properties).flatMap((pair) => ["--catalog-option", pair.join("=")]);
  const { page, shows, tab, picture } = await view(["--catalog", servers.rest.uri, ...options], {
    env,
    colorScheme: "dark",
  });
  await run(page, "SELECT count(*) AS matched FROM sales.orders JOIN sales.eu.notes ON id = order_id");
  await shows(".value", /^3$/);

  await page.locator("summary", { hasText: "sales" }).press("Enter");
  await page.locator("summary", { hasText: "eu" }).click();
  await page.getByRole("link", { name: "notes" }).click();
  await shows(".status", /^3 rows/);
  await page.getByRole("link", { name: "orders" }).click();
  await shows("h1", "sales.orders");
  await page.getByRole("option").filter({ hasText: "+500" }).click();
  await tab("SQL");
  await run(page, "SELECT count(*) FROM sales.orders");
  await page.reload();
  await shows(".value", /^500$/);
  await shows("#catalog [aria-current]", "orders");
  await picture("catalog");
});
