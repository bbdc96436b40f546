import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { toFolder } from "../../support/stores.js";

const FOLDER = [
  ["sales.csv", "country,total\nKE,1.50\nDE,2.00\nKE,3.25\n"],
  ["report.sql", "\uFEFF-- Totals\r\nSELECT count(*) AS n\r\nFROM sales;\r\n"],
];
const COMMAND = join(process.cwd(), "bin/lakekit.js");
const TABLE = ["--table", "sales=sales.csv"];

function lakekit(args, input) {
  const { status, stdout, stderr } = spawnSync(process.execPath, [COMMAND, "sql", ...args], {
    cwd: toFolder(FOLDER),
    input,
  });
  return { status, stdout: stdout.toString(), stderr: stderr.toString() };
}

test.each([
  ["an argument", [...TABLE, "SELECT count(*) AS n FROM sales"]],
  ["a file", [...TABLE, "-f", "report.sql"]],
  ["a pipe", TABLE, "SELECT count(*) AS n FROM sales"],
  [
    "an argument, with a table from a pipe",
    ["--table", "t=-", "--input-format", "csv", "SELECT count(*) AS n FROM t"],
    "a\n1\n2\n3\n",
  ],
  ["an argument, with read()", ["SELECT count(*) AS n FROM read('*.csv')"]],
])("the query may come from %s", (_, args, input) => {
  expect(lakekit(args, input)).toEqual({ status: 0, stdout: '{"n":3}\n', stderr: "" });
});

test("a wrong query is wrong usage, and a wrong value a failure", () => {
  expect(lakekit([...TABLE, "SELECT totl FROM sales"])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/did you mean total.*\^/s),
  });
  expect(lakekit([...TABLE, "SELECT country::int FROM sales"])).toMatchObject({ status: 1, stdout: "" });
});

test("EXPLAIN ANALYZE prints each step's rows", () => {
  const { stdout } = lakekit([...TABLE, "--format", "table", "EXPLAIN ANALYZE SELECT country FROM sales GROUP BY 1"]);
  expect(stdout).toMatch(/^Distinct by country {2}\[2 rows, .*\n.*\n {4}Read sales \(country\) {2}\[3 rows/);
});

// util-linux's `script` gives a command a terminal.
const hasScript = /util-linux/.test(spawnSync("script", ["--version"]).stdout);

test.skipIf(!hasScript)(
  "on a terminal it is a shell, which completes names, outlives errors and keeps a history",
  async () => {
    const cwd = toFolder(FOLDER);
    const env = { ...process.env, XDG_STATE_HOME: cwd, TERM: "xterm", NODE: process.execPath, COMMAND };
    const shell = spawn("script", ["-qec", `"$NODE" "$COMMAND" sql ${TABLE.join(" ")}`, "/dev/null"], { cwd, env });
    let screen = "";
    shell.stdout.on("data", (text) => (screen += text));
    const type = async (keys, expected) => {
      screen = "";
      shell.stdin.write(keys);
      while (!expected.test(screen)) await once(shell.stdout, "data");
    };
    try {
      await type("", /lakekit> /);
      await type("SELECT nope FROM sales;\r", /unknown column.*lakekit> /s);
      await type("SELECT max(a * b) FROM range(1000000) x (a), range(1000000) y (b);\r", /\n/);
      await type("\x03", /lakekit> /);
      await type("SELECT sum(total) FROM sal", /sal/);
      await type("\t", /es/);
      await type("\r", /\.\.\. /);
      await type("WHERE country <> ';';\r", /6\.75.*lakekit> /s);
      shell.stdin.write("\x04");
      expect(await once(shell, "close")).toEqual([0, null]);
    } finally {
      shell.kill();
    }
    expect(readFileSync(join(cwd, "lakekit/sql-history"), "utf8")).toContain("SELECT sum(total) FROM sales\n");
  },
);
