// `lakekit ui` in real Chromium. LAKEKIT_SCREENSHOTS names a folder for pictures of it.
import { rmSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { createTable } from "../../../dist/index.js";
import { range, toFolder } from "../../support/stores.js";
import { rowsOf } from "../../support/tables.js";
import { launchChromium } from "../support/chromium.js";
import { startLakekit } from "../support/command.js";

const MARKUP = `<img src=x onerror="document.title='run'"><b>`;
const PATIENT = { timeout: 60_000 };
let browser;

beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

async function view(location) {
  const viewer = startLakekit(["ui", location]);
  onTestFinished(() => viewer.stop());
  const [url] = await viewer.says(/http:\S+/, "stdout");
  const page = await browser.newPage({ viewport: { width: 1360, height: 760 } });
  const complaints = [];
  page.on("pageerror", (error) => complaints.push(error.message));
  await page.goto(url);
  const shows = (selector, text) => expect.poll(() => page.locator(selector).innerText(), PATIENT).toMatch(text);
  const picture = (name) =>
    process.env.LAKEKIT_SCREENSHOTS && page.screenshot({ path: join(process.env.LAKEKIT_SCREENSHOTS, `${name}.png`) });
  return { viewer, url, page, shows, picture, complaints };
}

/** Six months of made-up orders, with changes of schema and deletes. */
async function orders(options) {
  const schema = "order_id int not null, month string, ordered_at timestamptz, country string, total decimal(8, 2)";
  const table = await createTable(join(toFolder([]), "orders"), { schema, partitionBy: "month", ...options });
  for (const month of range(1, 7)) {
    const rows = range(0, 500 * month ** 2).map((at) => ({
      order_id: month * 100_000 + at,
      month: `2026-0${month}`,
      ordered_at: new Date(Date.UTC(2026, month - 1, 1, 0, at * 2)),
      country: ["DE", "FR", "JP", "US", "BR"][((at * at) % 11) % 5],
      total: ((100 + ((at * 7919) % 25_000)) / 100).toFixed(2),
      ...(month > 3 && { shipping: { carrier: at % 3 ? "post" : "courier" } }),
    }));
    await table.append(rows, { evolve: true });
    if (month === 4) await table.alter([{ widenColumn: "order_id", to: "long" }]);
  }
  await table.delete({ where: "total > 230 AND month > '2026-02'" });
  await table.alter({ renameColumn: "total", to: "amount" });
  return table;
}

test.each([
  ["iceberg", { formatVersion: 3 }],
  [
    "delta",
    {
      tableFormat: "delta",
      properties: {
        "delta.columnMapping.mode": "name",
        "delta.enableDeletionVectors": true,
        "delta.enableTypeWidening": true,
      },
    },
  ],
])("%s: charts, evolution, a filter, scrolling and time travel", async (name, options) => {
  const table = await orders(options);
  const count = async (where) => `${(await table.scan({ where }).count()).toLocaleString("en")} rows`;
  const { page, shows, picture, complaints } = await view(table.location);
  await shows("#charts", new RegExp(`6 files.*${await count()} in 6 partitions.*still stored`, "s"));
  await shows("#evolution", /renamed total to amount.*changed order_id from int to long.*added shipping struct/s);
  await shows("#health", "all is sound");

  const where = "month >= '2026-05' AND amount > 100";
  await page.fill("#where", where);
  await page.press("#where", "Enter");
  await shows("#pruning", new RegExp(`${await count(where)}. Pruned: 4 (manifests|files by partition)`));
  await picture(name);
  const wanted = String((await rowsOf(table.scan({ where, limit: 700 })))[650].order_id);
  const scrolled = () => page.locator("#grid").evaluate((grid) => [grid.scrollTo(0, 645 * 24), grid.textContent][1]);
  await expect.poll(scrolled, PATIENT).toContain(wanted);
  expect(await page.locator("#grid tr").count()).toBeLessThan(120);

  await page.locator("#timeline a", { hasText: "+500" }).click();
  await shows("#pruning", /unknown column/);
  await page.fill("#where", "");
  await page.click("#filter button");
  await shows("#pruning", /^500 rows/);
  await shows("#schema", /order_id\s+int, required.*total/s);
  await page.getByText("Back to the present").click();
  await shows("#pruning", await count());
  expect(complaints).toEqual([]);
});

test("a table's text stays text, and its damage is shown", async () => {
  const table = await createTable(join(toFolder([]), "odd"), {
    from: [{ [MARKUP]: MARKUP, id: 2n ** 53n + 1n }],
    partitionBy: `"${MARKUP.replaceAll('"', '""')}"`,
  });
  await table.alter({ createTag: MARKUP });
  await table.append([{ id: 1n }]);
  rmSync((await rowsOf(table.files({ where: "id = 1" })))[0].file);
  const { page, shows, picture } = await view(table.location);
  await shows("#health", /error: the file is missing.*newest sound state/s);
  await picture("damaged");
  await page.click("#health a");
  await shows("#grid", /9007199254740993/);
  for (const selector of ["#grid", "#charts", "#timeline"]) await shows(selector, MARKUP);
  expect([await page.locator("img, b").count(), await page.title()]).toEqual([0, expect.stringContaining("odd")]);
});

test("other hosts and origins are refused, and Ctrl-C ends it", async () => {
  const table = await createTable(join(toFolder([]), "t"), { from: [{ id: 1 }] });
  const { url, viewer } = await view(table.location);
  const status = (headers, method) =>
    new Promise((resolve) => get(`${url}api/rows`, { headers, method }, (reply) => resolve(reply.resume().statusCode)));
  const others = [
    { host: `other.example:${new URL(url).port}` },
    { origin: "http://other.example" },
    { origin: "null" },
    { "sec-fetch-site": "cross-site" },
  ];
  expect(await Promise.all([status({}), status({}, "POST"), ...others.map((headers) => status(headers))])).toEqual([
    200, 405, 403, 403, 403, 403,
  ]);
  expect(await viewer.stop("SIGINT")).toMatchObject({ status: 0 });
});
