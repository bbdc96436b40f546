// The viewer in Chromium, on the tables that `npm run bench` has made: how soon rows come, and how smoothly they scroll.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { runMain, StepError } from "../scripts/toolchain.js";
import { launchChromium } from "../test/services/support/chromium.js";
import { startLakekit } from "../test/services/support/command.js";
import { median } from "./measure.js";
import { markdownTable, whole } from "./report.js";
import { tablesFolder } from "./workloads.js";

const TABLES = ["full", "vectors", "equality", "delta", "lookup", "wide.parquet"];
const FRAMES = 120;

async function timed(work) {
  const start = performance.now();
  await work();
  return whole(performance.now() - start);
}

/** Turns the wheel down and to the right once in each frame, and gives the frames' lengths. */
async function scrollFrames(page) {
  await page.evaluate(() => {
    window.frameTimes = [];
    const note = (time) => window.frameTimes.push(time) && requestAnimationFrame(note);
    requestAnimationFrame(note);
  });
  for (let frame = 0; frame < FRAMES; frame++) await page.mouse.wheel(20, 30);
  const times = await page.evaluate(() => window.frameTimes);
  return times.slice(1).map((time, at) => time - times[at]);
}

async function measure(browser, name) {
  const location = join(tablesFolder, name);
  if (!existsSync(location)) throw new StepError(`${location} is missing; run "npm run bench" first.`);
  const viewer = startLakekit(["ui", location]);
  const page = await browser.newPage({ viewport: { width: 1360, height: 760 } });
  try {
    const [url] = await viewer.says(/http:\S+/, "stdout");
    const filled = (row) => page.locator(`[row-index="${row}"] .value`, { hasText: /./ }).first();
    const first = await timed(() => page.goto(url).then(() => filled(0).waitFor()));
    const rows = Number((await page.locator(".status strong", { hasText: "rows" }).textContent()).replace(/\D/g, ""));
    await page.locator(".tabs .tag").waitFor();
    await filled(3).click();
    const frames = (await scrollFrames(page)).sort((left, right) => left - right);
    await page.mouse.down().then(() => page.mouse.up());
    const last = await timed(() => page.keyboard.press("End").then(() => filled(rows - 1).waitFor()));
    return [name, whole(rows), first, last, whole(median(frames)), whole(frames[Math.floor(frames.length * 0.95)])];
  } finally {
    await Promise.all([page.close(), viewer.stop()]);
  }
}

await runMain(async () => {
  const [browser, rows] = [await launchChromium(), []];
  try {
    for (const name of TABLES) rows.push(await measure(browser, name));
  } finally {
    await browser.close();
  }
  console.log(markdownTable(["Table", "Rows", "First rows", "Last row", "Median frame", "95th percentile"], rows));
});
