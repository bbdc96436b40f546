import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, watch } from "node:fs";
import { join } from "node:path";
import { tableFromIPC } from "apache-arrow";
import { expect, test } from "vitest";
import { TerminalTable } from "../../../src/cli/terminal-table.ts";
import { DeltaTable, deltaField } from "../../support/delta.js";
import { column, ID, parquet, withIds } from "../../support/parquet.js";
import { range, toFolder } from "../../support/stores.js";
import { puffin } from "../../support/vectors.js";

const ORDERS = "demo/orders";

function lakekit(args, input) {
  const { status, stdout, stderr } = spawnSync(process.execPath, ["bin/lakekit.js", ...args], { input });
  return { status, bytes: stdout, stdout: stdout.toString(), stderr: stderr.toString() };
}

const jsonLines = (...args) =>
  lakekit(args)
    .stdout.trim()
    .split("\n")
    .map((line) => JSON.parse(line));

/** A file of 50,000 rows, listed `copies` times, and then those named in `more`. */
function longTable(copies, ...more) {
  const table = new DeltaTable();
  const { add } = table.ids(range(0, 50_000));
  const names = range(0, copies).map((at) => `copy-${at}`);
  for (const name of names) table.files.set(name, table.files.get(add.path));
  return toFolder(table.commit(...[...names, ...more].map((path) => ({ add: { ...add, path } }))).files);
}

test("the demo runs", () => {
  expect(lakekit(["demo"])).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(
      /with 500 rows and 4 columns.*500 rows added.*rows deleted.*total +coupon.*orders +revenue.*--snapshot/s,
    ),
  });
});

test("each command describes the same table", () => {
  const rows = jsonLines("scan", ORDERS);
  const total = (list) => list.reduce((sum, row) => sum + row.rows, 0);
  const counts = [
    Number(lakekit(["count", ORDERS]).stdout),
    total(jsonLines("files", ORDERS)),
    total(jsonLines("stats", ORDERS, "--by", "partition")),
    jsonLines("info", ORDERS)[0].stored_rows,
  ];
  expect([rows.length, ...counts]).toEqual([1000, 1000, 1000, 1000, 1000]);
  expect(jsonLines("schema", ORDERS)).toContainEqual(
    expect.objectContaining({ column: "shipping.days", type: "int", id: expect.any(Number) }),
  );
  expect(jsonLines("history", ORDERS).map((commit) => commit.operation)).toEqual(["append", "append", "append"]);
  const days = rows.map((row) => row.shipping?.days ?? null).filter((value) => value !== null);
  expect(jsonLines("stats", ORDERS)).toContainEqual({
    column: "shipping.days",
    type: "int",
    nulls: 1000 - days.length,
    min: String(Math.min(...days)),
    max: String(Math.max(...days)),
  });
});

test("--explain reports on stderr, beside the rows", () => {
  const { stdout, stderr } = lakekit([
    "scan",
    ORDERS,
    "--where",
    "order_id = 500",
    "--select",
    "order_id",
    "--explain",
  ]);
  expect(stdout).toBe('{"order_id":500}\n');
  expect(stderr).toMatch(/files +3 listed, 0 skipped by partition, 2 by statistics, 1 opened.*bytes read/s);
});

test("-o picks the format by its extension", () => {
  const folder = toFolder(
    new Map([
      ["in/a.parquet", parquet([ID, column(2, "text", "string")], [{ id: -1, text: "=1+1" }, { id: 2, text: "" }, {}])],
    ]),
  );
  const written = (name, ...args) =>
    lakekit(["scan", join(folder, "in"), "-o", join(folder, name), ...args]) && readFileSync(join(folder, name));
  expect(written("a.csv").toString()).toBe('id,text\n-1,=1+1\n2,""\n,\n');
  expect(written("a.CSV", "--escape-formulas").toString()).toContain("\n-1,'=1+1\n");
  expect([...tableFromIPC(written("a.arrow")).getChild("text")]).toEqual(["=1+1", "", null]);
});

test("-o leaves the old file when the scan fails", () => {
  const folder = toFolder(new Map([["out.csv", "old"]]));
  const { status, stderr } = lakekit(["scan", longTable(2, "missing.parquet"), "-o", join(folder, "out.csv")]);
  expect([status, stderr]).toEqual([
    1,
    expect.stringMatching(/^lakekit: \S+missing.parquet: the file is missing[^\n]*\n$/),
  ]);
  expect([readdirSync(folder), readFileSync(join(folder, "out.csv"), "utf8")]).toEqual([["out.csv"], "old"]);
});

test("-o leaves nothing when the command is interrupted", async () => {
  const [table, folder] = [longTable(200), toFolder(new Map())];
  const watcher = watch(folder);
  const child = spawn(process.execPath, ["bin/lakekit.js", "scan", table, "-o", join(folder, "out.jsonl")]);
  await once(watcher, "change");
  watcher.close();
  child.kill("SIGINT");
  expect([(await once(child, "exit"))[1], readdirSync(folder)]).toEqual(["SIGINT", []]);
});

test("a closed pipe ends the command quietly", async () => {
  const child = spawn(process.execPath, ["bin/lakekit.js", "scan", longTable(40)]);
  const errors = child.stderr.toArray();
  await once(child.stdout, "data");
  child.stdout.destroy();
  expect([(await once(child, "exit"))[0], await errors]).toEqual([0, []]);
});

test("puffin reads a pipe", () => {
  const { bytes } = puffin([["data.parquet", [3, 5]]]);
  expect(lakekit(["puffin", "-"], bytes).stdout).toBe('{"referenced_data_file":"data.parquet","deleted_rows":[3,5]}\n');
  expect(lakekit(["puffin", "-", "--metadata", "--format", "csv"], bytes).stdout).toContain(
    "\ndeletion-vector-v1,-1,-1,[2147483645],4,",
  );
});

test.each([
  [["scan", "nowhere"], 1, /nowhere: there is no such file/],
  [["scan", "docs"], 1, /docs: not a table/],
  [["scan", "package.json", "--table-format", "iceberg"], 1, /package.json: format-version is missing/],
  [["scan", "hdfs://127.0.0.1/table"], 1, /hdfs: locations are not supported/],
  [["scan", ORDERS, "-o", "nowhere/a.csv"], 1, /nowhere\/a.csv: cannot be written/],
  [["scan", ORDERS, "--select", "nope"], 2, /unknown column nope; there are order_id/],
  [["scan", ORDERS, "--where", "total >"], 2, /expected a value\n {2}total >\n {9}\^/],
  [["scan", ORDERS, "--where", "total > 1", "--where", "total < 2"], 2, /once/],
  [["scan", ORDERS, "--limit", "-1"], 2, /whole number/],
  [["scan", ORDERS, "--order-by", "total"], 2, /needs a limit/],
  [["scan", ORDERS, "--memory", "lots"], 2, /512MB/],
  [["scan"], 2, /missing required argument/],
  [["scna"], 2, /Did you mean scan/],
  [[], 2, /Usage: lakekit/],
])("%j exits with %d and the cause", (args, status, message) => {
  const result = lakekit(args);
  expect(result).toMatchObject({ status, stdout: "", stderr: expect.stringMatching(message) });
  expect(result.stderr).not.toMatch(/^\s+at /m);
});

test("text from a table cannot steer the terminal through an error", () => {
  const table = new DeltaTable([deltaField("\x1b[2J", "integer")]);
  const { stderr } = lakekit(["scan", toFolder(table.commit(table.data([ID], withIds([1]))).files), "--select", "x"]);
  expect(stderr).toContain('"\\u001b[2J"');
});

test("a table fits its terminal, counts wide characters, and shows control characters", () => {
  const columns = [
    ["n", "long"],
    ["text", "string"],
    ["note", "string"],
    ["last", "string"],
  ].map(([name, type]) => ({ name, type }));
  const rows = [
    { n: "7", text: "日本語のとても長い文章です", note: "a\nb\x1b\u202e", last: "x".repeat(50) },
    { n: "1000", text: null, note: "", last: "" },
  ];
  const table = new TerminalTable(columns, rows, 38);
  expect((table.header() + table.body(rows)).split("\n")).toEqual([
    "   n  text             note",
    "────  ───────────────  ───────────────",
    "   7  日本語のとても…  a\\nb\\u001b\\u20…",
    "1000  NULL             ",
    "",
  ]);
});

test("a table leaves a column out sooner than cut its numbers", () => {
  const columns = ["a", "b"].map((name) => ({ name, type: "long" }));
  const rows = [{ a: "9007199254740993000", b: "9007199254740993001" }];
  expect(new TerminalTable(columns, rows, 30).body(rows)).toBe("9007199254740993000\n");
});
