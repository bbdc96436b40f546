// Runs each of the examples that load files, kills it after one file after another, and runs it again.
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createTable, openTable } from "../../../dist/index.js";
import { run } from "../support/command.js";
import { answerOf } from "./recipes.js";

/** Ends the process as a power cut would, once it has stored so many files. */
const KILLER = `
  import { tracingChannel } from "node:diagnostics_channel";
  let left = Number(process.env.KILL_AFTER);
  tracingChannel("lakekit.request").asyncEnd.subscribe(({ method }) => {
    if (["close", "putIfAbsent"].includes(method) && --left === 0) process.kill(process.pid, "SIGKILL");
  });`;

function jobIn(project, files) {
  const cwd = project.place({ ...files, "killer.mjs": KILLER });
  const [table, saved] = [join(cwd, "table"), join(cwd, "saved")];
  const start = (line, after = 0) =>
    run(process.execPath, ["--import", "./killer.mjs", ...line.split(" ")], { cwd, env: { KILL_AFTER: after } });
  const said = async (line) => {
    const { status, stdout, stderr } = await start(line);
    expect(status, stderr).toBe(0);
    return stdout.trim();
  };
  const rows = (text) => answerOf(text, table);

  /** After a kill the table is as it was or as it will be, and the next run gives what an undisturbed one gives. */
  async function survivesKills(line, text, expected) {
    const before = await rows(text);
    cpSync(table, saved, { recursive: true });
    let kills = 0;
    for (; (await start(line, kills + 1)).status === null; kills++) {
      expect([before, expected]).toContainEqual(await rows(text));
      await said(line);
      expect(await rows(text)).toEqual(expected);
      rmSync(table, { recursive: true });
      cpSync(saved, table, { recursive: true });
    }
    expect(kills).toBeGreaterThan(1);
    expect(await rows(text)).toEqual(expected);
    expect((await (await openTable(table)).check({ deep: true })).findings).toEqual([]);
  }
  return { cwd, table, start, said, rows, survivesKills };
}

export function jobsSuite(project) {
  test("a nightly load takes each file once", async () => {
    const header = "order_id,ordered_on,total\n";
    const { cwd, said, rows, survivesKills } = jobIn(project, { "drop/1.csv": `${header}1,2026-01-31,5\n` });
    const line = "nightly-load.js table drop";
    expect(await said(line)).toBe("1 rows from 1 new files; 0 were loaded before");
    writeFileSync(join(cwd, "drop/2.csv"), `${header}2,2026-01-31,6\n3,soon,7\n4,2026-02-01,8\n`);
    const text = "SELECT order_id, right(source_file, 5) FROM t ORDER BY 1";
    await survivesKills(line, text, ["1,1.csv", "2,2.csv", "4,2.csv"]);
    expect(JSON.parse(readFileSync(join(cwd, "rejects.jsonl"), "utf8").split("\n")[0])).toMatchObject({ line: 3 });
    expect(await said(line)).toBe("0 rows from 0 new files; 2 were loaded before");

    writeFileSync(join(cwd, "drop/3.csv"), `${header}5,2026-02-02,9\n`);
    await Promise.all([said(line), said(line), said(line)]);
    expect(await rows(text)).toEqual(["1,1.csv", "2,2.csv", "4,2.csv", "5,3.csv"]);
  });

  test("a slowly changing dimension has each change once", async () => {
    const { said, survivesKills } = jobIn(project, {
      "1.csv": "customer_id,city\n1,Accra\n2,Bonn\n3,Cork\n",
      "2.csv": "customer_id,city\n1,Accra\n2,Berlin\n4,Doha\n",
    });
    expect(await said("changing-dimension.js table 1.csv 2026-03-01")).toBe("3 rows opened, 0 closed");
    await survivesKills("changing-dimension.js table 2.csv 2026-03-02", "SELECT * FROM t ORDER BY 1, 3", [
      "1,Accra,2026-03-01,",
      "2,Bonn,2026-03-01,2026-03-02",
      "2,Berlin,2026-03-02,",
      "3,Cork,2026-03-01,2026-03-02",
      "4,Doha,2026-03-02,",
    ]);
    expect(await said("changing-dimension.js table 1.csv 2026-03-01")).toBe("2026-03-01 is already in");
  });

  test("only a batch that passes its audit is published, and only once", async () => {
    const { table, start, said, rows, survivesKills } = jobIn(project, {
      "good.csv": "order_id,total\n2,20\n3,30\n",
      "bad.csv": "order_id,total\n1,10\n",
    });
    await createTable(table, { from: [{ order_id: 1n, total: 10n }] });
    const text = "SELECT order_id FROM t ORDER BY 1";
    expect(await start("write-audit-publish.js table bad.csv 7")).toMatchObject({
      status: 1,
      stderr: expect.stringMatching("order 1 is there twice"),
    });
    expect(await rows(text)).toEqual(["1"]);
    await survivesKills("write-audit-publish.js table good.csv 7", text, ["1", "2", "3"]);
    expect(await said("write-audit-publish.js table good.csv 7")).toBe("batch 7 is already published");
  });
}
