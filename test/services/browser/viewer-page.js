// `lakekit ui` in real Chromium. LAKEKIT_SCREENSHOTS names a folder for pictures of it.
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { createTable } from "../../../dist/index.js";
import { range, toFolder } from "../../support/stores.js";
import { launchChromium } from "../support/chromium.js";
import { startLakekit } from "../support/command.js";

export const PATIENT = { timeout: 60_000 };
export const FORMATS = [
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
];

export const newFolder = (name) => join(toFolder([]), name);

/** Gives the function that starts a viewer with these arguments, and opens its page. */
export function usingChromium() {
  let browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());
  return async (args, { env, ...options } = {}) => {
    const viewer = startLakekit(["ui", ...args], env);
    const [url] = await viewer.says(/http:\S+/, "stdout");
    const permissions = ["clipboard-read", "clipboard-write"];
    const page = await browser.newPage({ viewport: { width: 1360, height: 760 }, permissions, ...options });
    page.setDefaultTimeout(PATIENT.timeout);
    const complaints = [];
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on("console", (line) => /^Failed to load resource/.test(line.text()) || complaints.push(line.text()));
    onTestFinished(async () => {
      await Promise.all([page.close(), viewer.stop()]);
      expect(complaints).toEqual([]);
    });
    await page.goto(url);
    const textOf = (selector) => page.locator(selector).allTextContents();
    return {
      viewer,
      url,
      page,
      shows: (selector, text) => expect.poll(async () => (await textOf(selector)).join("\n"), PATIENT).toMatch(text),
      tab: (name) => page.locator(".tabs a", { hasText: name }).first().click(),
      cell: (row, column) => page.locator(`[role=row][row-index="${row}"] [col-id="${column}"]`),
      clipboard: () => page.evaluate(() => navigator.clipboard.readText()),
      async picture(name) {
        if (!process.env.LAKEKIT_SCREENSHOTS) return;
        await page.waitForTimeout(1000);
        await page.screenshot({ path: join(process.env.LAKEKIT_SCREENSHOTS, `${name}.png`) });
      },
    };
  };
}

/** Six months of made-up orders, with changes of schema and deletes. */
export async function orders(options, location = newFolder("orders")) {
  const schema = "order_id int not null, month string, ordered_at timestamptz, country string, total decimal(8, 2)";
  const table = await createTable(location, { schema, partitionBy: "month", ...options });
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
