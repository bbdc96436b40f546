// The viewer on tables that change: commits, time travel, expiry and health.
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { get } from "node:http";
import { expect, test } from "vitest";
import { createTable } from "../../../dist/index.js";
import { root } from "../../../scripts/toolchain.js";
import { range } from "../../support/stores.js";
import { numbered, rowsOf } from "../../support/tables.js";
import { FORMATS, newFolder, orders, PATIENT, usingChromium } from "./viewer-page.js";

const MARKUP = `<img src=x onerror="document.title='run'"><b>`;
const view = usingChromium();

test.each(FORMATS)("%s: a filter, charts, evolution, a profile and time travel", async (name, options) => {
  const table = await orders(options);
  const count = async (where) => `${(await table.scan({ where }).count()).toLocaleString("en")} rows`;
  const { page, shows, tab, picture } = await view([table.location], {
    colorScheme: name === "delta" ? "dark" : "light",
  });
  await shows("main .tabs", "Health sound");

  const where = "month >= '2026-05' AND amount > 100";
  await page.fill("#where", where);
  await page.press("#where", "Enter");
  await shows(".status", new RegExp(`${await count(where)}. Pruned: 4 (manifests|files by partition)`));
  await picture(`${name}-rows`);
  await page.locator(".heading", { hasText: "amount" }).click();
  await shows("#profile", /nulls0.*least1.00greatest250.93.*Spread.*Commonest/s);
  await shows("#evolution", /renamed total to amount.*changed order_id from int to long.*added shipping struct/s);
  await picture(`${name}-columns`);
  await tab("Files");
  await shows("main", new RegExp(`6 files.*${await count()} in 6 partitions.*month=2026-01: 500.*still stored`, "s"));
  await picture(`${name}-files`);

  await tab("Rows");
  await page.getByRole("option").filter({ hasText: "+500" }).click();
  await shows(".failure", /unknown column/);
  await page.fill("#where", "");
  await page.click("#filter button");
  await shows(".status", /^500 rows/);
  await tab("Columns");
  await shows("#schema", /order_idint, required.*total/s);
  await page.goBack();
  await page.reload();
  await shows(".status", /^500 rows/);
  await page.getByText("Back to the present").click();
  await shows(".status", await count());
});

test.each(FORMATS)("%s: the page follows commits, compaction and expiry", async (name, options) => {
  const table = await createTable(newFolder("t"), { from: numbered(0, 100), ...options });
  const first = table.state;
  const { page, url, shows, tab, picture } = await view([table.location]);
  await shows(".status", /^100 rows/);
  await table.delete({ where: "id < 10" });
  await table.delete({ where: "id < 15" });
  await table.update({ where: "id = 50", set: { note: "changed" } });
  await page.reload();
  await shows(".status", /^85 rows/);
  await shows(".counts", /^\+1 −1\n−5\n−10\n\+100 $/);
  await tab("Changes");
  await shows(".grid .removed", /delete50n50/);
  await shows(".grid .added", /insert50changed/);
  await picture(`${name}-changes`);

  await table.compact();
  await table.append(numbered(100, 101));
  await table.expire({ olderThan: new Date(Date.now() + 5000), keepLast: 1 });
  await tab("Rows");
  await shows(".failure", "has expired");
  await page.locator(".failure button").click();
  await shows(".status", /^86 rows/);
  await page.reload();
  await shows("main .tabs", "Health sound");
  await page.goto(`${url}#state=${first}`);
  await shows("main", `${first} has expired`);
  await picture(`${name}-expired`);

  rmSync(table.location, { recursive: true });
  await createTable(table.location, { from: numbered(0, 2), ...options });
  await page.goto(`${url}#`);
  await page.getByRole("button", { name: "Refresh" }).first().click();
  await shows(".status", /^2 rows/);
});

test("among 300 commits the list keeps its place and the focus, and the advice is a command that works", async () => {
  const table = await createTable(newFolder("it's small"), { schema: "id int, note string" });
  const states = [];
  for (const id of range(0, 300)) states.unshift(String((await table.append(numbered(id, id + 1))).state));
  const { page, shows, tab, clipboard, picture } = await view([table.location]);
  const list = page.getByRole("listbox");
  const placeOfList = () => list.evaluate((box) => [box.scrollTop, box === document.activeElement]);

  await list.evaluate((box) => box.scrollTo(0, 250 * 64));
  await page.getByRole("option").filter({ hasText: states[253] }).click();
  await shows(".status", /^47 rows/);
  expect(await placeOfList()).toEqual([250 * 64, true]);
  await page.keyboard.press("ArrowDown");
  await shows(".status", /^46 rows/);
  await page.reload();
  await shows("[aria-selected=true]", states[254]);
  await list.press("Home");
  await shows(".status", /^300 rows/);
  await page.getByRole("option").first().click();
  expect([await placeOfList(), await page.getByText("Back to the present").count()]).toEqual([[0, true], 0]);

  await tab("Health compact");
  await shows(".advice", "300 small files");
  await page.getByRole("button", { name: "Copy" }).click();
  await picture("advice");
  execFileSync("bash", ["-c", `lakekit() { node ${root}bin/lakekit.js "$@"; }; ${await clipboard()}`], { cwd: "/" });
  await page.getByRole("button", { name: "Refresh" }).click();
  await shows("main", "1 data file checked: all is sound");
  await page.getByRole("button", { name: "Check every row" }).click();
  await shows("main", "with every row: all is sound");
});

test("a table's text stays text, and its damage is shown", async () => {
  const table = await createTable(newFolder("odd"), {
    from: [{ [MARKUP]: MARKUP, id: 2n ** 53n + 1n }],
    partitionBy: `"${MARKUP.replaceAll('"', '""')}"`,
  });
  await table.alter({ createTag: MARKUP });
  await table.append([{ id: 1n }]);
  rmSync((await rowsOf(table.files({ where: "id = 1" })))[0].file);
  const { page, shows, tab, cell, picture } = await view([table.location]);
  const isPlain = async () => expect(await page.locator("img[src=x], b").count()).toBe(0);
  await tab("Health damaged");
  await shows("main", /newest sound state.*error: the file is missing/s);
  await picture("damaged");
  await page.locator("main section a").click();
  await tab("Rows");
  await shows(".grid", /9007199254740993/);
  for (const selector of [".heading", ".value", "#commits"]) await shows(selector, MARKUP);
  await cell(0, 0).dblclick();
  await shows("dialog pre", MARKUP);
  await isPlain();
  await page.keyboard.press("Escape");
  await page.locator(".heading").first().click();
  await shows("#profile .facts", MARKUP);
  await isPlain();
  await tab("Files");
  await shows("canvas", MARKUP);
  await isPlain();
  await expect.poll(() => page.title(), PATIENT).toBe("odd · lakekit");
});

test("other hosts and origins are refused, and Ctrl-C ends it", async () => {
  const table = await createTable(newFolder("t"), { from: [{ id: 1 }] });
  const { url, viewer, shows } = await view([table.location]);
  await shows(".status", "1 row");
  const status = (headers, method) =>
    new Promise((resolve) => get(`${url}api/lake`, { headers, method }, (reply) => resolve(reply.resume().statusCode)));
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
