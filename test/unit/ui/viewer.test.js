import { expect, onTestFinished, test } from "vitest";
import { createTable, memoryStorage } from "../../../src/api/index.ts";
import { openViewer } from "../../../src/ui/index.ts";

test("the viewer gives nothing without the secret in its address", async () => {
  const table = await createTable("t", { storage: memoryStorage(), from: [{ note: "private" }] });
  const [viewer, other] = [await openViewer(table), await openViewer(table)];
  onTestFinished(() => Promise.all([viewer.close(), other.close()]));
  expect(await (await fetch(`${viewer.url}api/rows`)).text()).toContain("private");

  const { origin, pathname } = new URL(viewer.url);
  const wrong = ["/", new URL(other.url).pathname, `${pathname.slice(0, -2)}/`, `/x${pathname}`];
  for (const page of ["", "page.js", "api/rows", "api/overview"]) {
    expect((await fetch(viewer.url + page)).status).toBe(200);
    for (const root of wrong) expect((await fetch(origin + root + page)).status).toBe(403);
  }
});
