// The viewer's grid and filter, on long, wide and awkward tables, and in a small window.
import { renameSync } from "node:fs";
import { expect, test } from "vitest";
import { createTable, query } from "../../../dist/index.js";
import { range } from "../../support/stores.js";
import { numbered, rowsOf } from "../../support/tables.js";
import { newFolder, orders, PATIENT, usingChromium } from "./viewer-page.js";

const view = usingChromium();

test.each([100_000, 3_000_000])("the last of %i rows is one key or one drag away", async (rows) => {
  const from = query(`SELECT range AS id, 'n' || range AS note FROM range(0, ${rows}) ORDER BY 1`);
  const table = await createTable(newFolder("long"), { from });
  const { page, shows, cell } = await view([table.location]);
  let blocks = 0;
  page.on("request", (request) => request.url().includes("api/block") && blocks++);
  await shows(".status", `${rows.toLocaleString("en")} rows`);
  await cell(0, 0).click();
  await page.keyboard.press("End");
  await expect.poll(() => cell(rows - 1, 1).textContent(), PATIENT).toBe(`n${rows - 1}`);
  expect(blocks).toBeLessThan(3);

  const box = await page.locator(".grid").boundingBox();
  await page.mouse.move(box.x + box.width - 8, box.y + box.height - 26);
  await page.mouse.down();
  await page.mouse.move(box.x + box.width - 8, box.y + box.height / 2, { steps: 5 });
  await page.mouse.up();
  const noted = () => Number(new URLSearchParams(new URL(page.url()).hash.slice(1)).get("row"));
  await expect.poll(() => Math.abs(noted() / rows - 0.5) < 0.1, PATIENT).toBe(true);
  const row = noted();
  await page.reload();
  await expect.poll(() => cell(row + 3, 1).textContent(), PATIENT).toBe(`n${row + 3}`);
});

test("scrolling 200 columns keeps the cells in sight, and makes only those", async () => {
  const from = range(0, 2000).map((row) => Object.fromEntries(range(0, 200).map((at) => [`c${at}`, `r${row}c${at}`])));
  const { page, shows, cell } = await view([(await createTable(newFolder("wide"), { from })).location]);
  await shows(".status", "2,000 rows");
  const kept = await cell(15, 9).elementHandle();
  await cell(5, 5).hover();
  await page.mouse.wheel(300, 200);
  await shows(".grid", "r35c14");
  expect(await kept.evaluate((element) => element.isConnected)).toBe(true);
  await page.mouse.wheel(1e6, 1e6);
  await shows(".grid", "r1999c199");
  expect(await page.getByRole("gridcell").count()).toBeLessThan(1200);
});

test("a cell opens whole, as it is stored, and can be copied, all from the keyboard", async () => {
  const long = `start   of\ta long\nvalue ${"x".repeat(3000)} end`;
  const hebrew = "שלום עולם!";
  const table = await createTable(newFolder("values"), {
    from: [{ long, spaces: "a    b", plain: "a b", hebrew, nested: { id: 2n ** 53n + 1n, tags: ["a", "b"] } }],
  });
  const { page, shows, cell, clipboard, picture } = await view([table.location]);
  await shows(".status", "1 row");
  const leftOf = (column, character) =>
    cell(0, column).evaluate((element, at) => {
      const [text, span] = [document.createTreeWalker(element, NodeFilter.SHOW_TEXT).nextNode(), new Range()];
      span.setStart(text, (at + text.length) % text.length);
      span.setEnd(text, span.startOffset + 1);
      return span.getBoundingClientRect().left;
    }, character);
  const spread = async (column) => (await leftOf(column, -1)) - (await leftOf(column, 0));
  expect((await spread(1)) / (await spread(2))).toBeCloseTo(2.5, 1);
  // Right to left, the closing mark is at the far left.
  expect((await leftOf(3, -1)) < (await leftOf(3, -2))).toBe(true);

  await page.getByRole("link", { name: "Parquet" }).focus();
  for (const key of ["Tab", "ArrowDown", "ArrowRight", "Enter"]) await page.keyboard.press(key);
  await expect.poll(() => page.locator("dialog pre").textContent(), PATIENT).toBe(long);
  await picture("cell");
  await page.getByRole("button", { name: "Copy" }).press("Enter");
  await expect.poll(clipboard, PATIENT).toBe(long);
  for (const key of ["Escape", ...Array(4).fill("ArrowRight"), "Control+c"]) await page.keyboard.press(key);
  await expect.poll(clipboard, PATIENT).toBe('{"id":9007199254740993,"tags":["a","b"]}');
  await page.keyboard.press("Shift+Tab");
  expect(await page.evaluate(() => document.activeElement.textContent)).toBe("Parquet");
});

test("a wrong filter is marked at its place, and Apply tries again after a passing failure", async () => {
  const table = await createTable(newFolder("t"), { from: numbered(0, 10) });
  const { page, shows, picture } = await view([table.location]);
  const apply = async (where) => {
    await page.fill("#where", where);
    await page.press("#where", "Enter");
  };
  const where = "   note <> '日本語😀'    AND   nite = 'x'";
  await apply(where);
  await shows(".failure", /unknown column nite/);
  await shows("mark", /^nite$/);
  expect(await page.locator("#where").evaluate((input) => input.selectionStart)).toBe(where.indexOf("nite"));
  await picture("wrong-filter");

  const [{ file }] = await rowsOf(table.files());
  renameSync(file, `${file}.away`);
  await apply("id > 6");
  await shows(".failure", file);
  renameSync(`${file}.away`, file);
  await page.getByRole("button", { name: "Apply" }).click();
  await shows(".status", /^3 rows/);
});

test("in a window of 420 by 800, nothing covers anything or lies off to the side", async () => {
  const { page, shows, tab, picture } = await view([(await orders({})).location], {
    viewport: { width: 420, height: 800 },
  });
  /** The things to click that are under something else, once they are scrolled to. */
  const covered = () =>
    page.evaluate(() =>
      [...document.querySelectorAll("a, button, input, .grid, canvas, [role=listbox]")]
        .filter((element) => element.checkVisibility() && !element.parentElement.closest(".grid"))
        .filter((element) => {
          element.scrollIntoView({ block: "center" });
          const [{ x, y, width, height }] = element.getClientRects();
          return x + width > innerWidth || !element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        })
        .map((element) => element.outerHTML.slice(0, 80)),
    );
  const tabs = {
    Rows: "rows.",
    Changes: "changes",
    Columns: "renamed",
    Files: "stored",
    SQL: "LIMIT",
    Health: "all is",
  };
  for (const [name, text] of Object.entries(tabs)) {
    await tab(name);
    await shows("main", text);
    await picture(`narrow-${name}`);
    expect([await covered(), await page.evaluate(() => document.body.scrollWidth <= innerWidth)]).toEqual([[], true]);
  }
});
