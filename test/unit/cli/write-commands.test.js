import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { resolve } from "node:path";
import { expect, test } from "vitest";
import { commandLine } from "../../../src/cli/write-flags.ts";
import { toFolder } from "../../support/stores.js";

const COMMAND = `"${process.execPath}" "${resolve("bin/lakekit.js")}"`;

/** Runs command lines in a shell, as they would be pasted. */
function shellIn(files = []) {
  const cwd = toFolder(files);
  const run = (line, input) => {
    const { status, stdout, stderr } = spawnSync("bash", ["-c", `lakekit() { ${COMMAND} "$@"; }; ${line}`], {
      cwd,
      input,
      encoding: "utf8",
    });
    return { status, stdout, stderr };
  };
  const said = (line, input) => {
    const done = run(line, input);
    expect(done).toMatchObject({ status: 0 });
    return done.stdout;
  };
  return { run, said };
}

test.each(["iceberg", "delta"])("%s: each write tells its rows, its state and a command that undoes it", (format) => {
  const { said, run } = shellIn([["a.csv", "id,note\n1,a\n2,b\n"]]);
  const table = `"it's here"`;
  const rows = () => said(`lakekit scan ${table} --order-by id --limit 9 --format csv`);
  expect(said(`lakekit create ${table} --from a.csv --table-format ${format}`)).toMatch(
    /2 rows and 2 columns:\n {2}id long/,
  );
  for (const [line, summary, after] of [
    [`upsert ${table} - --input-format jsonl --key id`, "0 rows added, 1 row updated", "1,a\n2,z\n"],
    [`update ${table} --set "note = 'a, b'" --where "id = 1"`, "1 row updated", '1,"a, b"\n2,b\n'],
    [`overwrite ${table} - --input-format jsonl`, "1 row added, 2 rows deleted", "2,z\n"],
  ]) {
    const output = said(`lakekit ${line}`, '{"id":2,"note":"z"}\n');
    expect(output).toMatch(new RegExp(`^${summary}.*\nThe table is now at (snapshot|version) \\d+`));
    expect(rows()).toBe(`id,note\n${after}`);
    said(/To undo: (.*)/.exec(output)[1]);
  }
  expect(said(`lakekit delete ${table} --where TRUE --dry-run`)).toMatch(
    /Dry run: 2 rows deleted.*Nothing was changed/s,
  );
  expect(run(`lakekit delete ${table}`)).toMatchObject({ status: 2, stderr: expect.stringContaining("--where TRUE") });
  expect(rows()).toBe("id,note\n1,a\n2,b\n");
});

test.each(["iceberg", "delta"])("%s: the printed undo of a first write works, but not after another", (format) => {
  const { said, run } = shellIn([["a.csv", "id\n1\n"]]);
  said(`lakekit create t --schema "id int" --table-format ${format}`);
  const undo = () => /To undo: (.*)/.exec(said("lakekit append t a.csv"))[1];
  said(undo());
  expect(said("lakekit count t")).toBe("0\n");
  const [earlier] = [undo(), undo()];
  expect(run(earlier)).toMatchObject({ status: 1, stderr: expect.stringContaining("another commit has followed") });
  expect(said("lakekit count t")).toBe("2\n");
});

test("alterations apply in the order given, and their undo in the reverse", () => {
  const { said } = shellIn();
  said(`lakekit create t --schema 'id int, "a=b" string'`);
  const header = () => said("lakekit scan t --format csv");
  const output = said(
    `lakekit alter t --add-column "x int" --rename-column '"a=b"=c d' --move-column x --set-property k=v=w`,
  );
  expect([header(), JSON.parse(said("lakekit info t")).properties.k]).toEqual(["x,id,c d\n", "v=w"]);
  said(/To undo: (.*)/.exec(output)[1]);
  expect(header()).toBe("id,a=b\n");
});

test("check exits with 1 and names the way back, until it is repaired", () => {
  const { said, run } = shellIn([["a.csv", "id\n1\n"]]);
  said("lakekit create t --from a.csv && lakekit append t a.csv");
  rmSync(JSON.parse(said("lakekit files t | tail -1")).file);
  expect(run("lakekit check t")).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/remedy: .*newest sound state is snapshot \d+/s),
  });
  expect(run("lakekit check t --repair")).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("gives up 1 row"),
  });
  expect(said("lakekit copy t u --table-format delta && lakekit changes u --from start --format csv")).toMatch(
    /\n1,insert,0,/,
  );
  expect(said("lakekit scan u -o parts/ && lakekit count parts")).toBe("1 row written to 1 file.\n1\n");
});

test("bash completes commands, options and their values", () => {
  const { said } = shellIn();
  const completed = (...words) =>
    said(
      `eval "$(lakekit completion bash)"; COMP_WORDS=(lakekit ${words.join(" ")}); COMP_CWORD=${words.length}; _lakekit; echo "\${COMPREPLY[*]}"`,
    ).trim();
  expect([
    completed("ups"),
    completed("compact", "t", "--so"),
    completed("scan", "--format", "p"),
    completed("scan", "t"),
  ]).toEqual(["upsert", "--sort-by", "parquet", ""]);
});

test("a column's new name may be in double quotes, like its old one", () => {
  const { said } = shellIn();
  said(`lakekit create t --schema '"""a""" int'`);
  const name = () => JSON.parse(said("lakekit schema t")).column;
  const output = said(`lakekit alter t --rename-column '"""a"""="b c"'`);
  expect(name()).toBe('"b c"');
  said(/To undo: (.*)/.exec(output)[1]);
  expect(name()).toBe('"""a"""');
});

test("a command that is printed holds no password", () => {
  const flags = { catalog: "https://me:hush@127.0.0.1/api?token=hush" };
  expect(commandLine("alter", "a.b", flags, [])).toBe("lakekit alter a.b --catalog 'https://***@127.0.0.1/api?***'");
});

test.each(["iceberg", "delta"])("%s: a job that is run again writes once", (format) => {
  const { said, run } = shellIn([
    ["in/a.csv", "id,note\n1,a\n2,b\n"],
    ["in/deep/b.jsonl", '{"id":3,"note":"c"}\n{"id":"x"}\n{"id":4}\n'],
  ]);
  const rows = () => said(`lakekit sql --table t=t "SELECT id, note FROM t ORDER BY 1" --format csv`);
  expect(said("lakekit count in/a.csv")).toBe("2\n");
  said(`lakekit create t --schema "id long, note string, origin string" --table-format ${format}`);
  expect(run("lakekit append t in --once")).toMatchObject({ status: 1, stderr: expect.stringMatching("line 2") });
  const load = "lakekit append t in --once --source-column origin --rejects bad.csv";
  expect(said(load)).toMatch("4 rows added");
  expect(said("cat bad.csv")).toMatch(/^file,line,reason.*\n.*b\.jsonl",2,.*\n$/);
  said(load);
  expect(rows()).toBe("id,note\n1,a\n2,b\n3,c\n4,\n");
  expect(said(`lakekit count t --where "origin LIKE '%deep/b.jsonl'"`)).toBe("2\n");

  const job = `lakekit sql --table t=t "UPDATE t SET id = id * 10 WHERE id > 2" --txn-app-id tens --txn-version 1`;
  expect(said(job)).toMatch("2 rows updated");
  expect(said(job)).toMatch("Already applied");
  expect(rows()).toBe("id,note\n1,a\n2,b\n30,c\n40,\n");
  expect(said("lakekit info t --format table")).toMatch(/tens.*1/);
  expect(run("lakekit delete t --where TRUE --txn-app-id tens")).toMatchObject({ status: 2 });
});

test("a branch is published only while the table has not moved on", () => {
  const { said, run } = shellIn([["a.csv", "id\n1\n"]]);
  said("lakekit create t --from a.csv && lakekit alter t --create-branch a --create-branch b");
  said("lakekit append t a.csv --branch a && lakekit sql --table t=t --branch b 'INSERT INTO t VALUES (2), (3)'");
  said("lakekit alter t --fast-forward b");
  expect(run("lakekit alter t --fast-forward a").status).toBe(1);
  expect(said("lakekit count t")).toBe("3\n");
});

test("sync --follow keeps a mirror current until it is stopped", () => {
  const { said } = shellIn([["a.csv", "id\n1\n"]]);
  said("lakekit create t --from a.csv");
  const until = (lines) => `until [ "$(wc -l < log)" -ge ${lines} ] || ! kill -0 $!; do sleep 0.1; done`;
  const log = said(
    `: > log; ${COMMAND} sync t --to delta --follow >> log & ${until(1)}; lakekit append t a.csv > /dev/null; ${until(2)}; kill $!; wait $!; cat log`,
  );
  expect(log).toMatch(/^(The Delta mirror now shows snapshot \d+ \(1 data file added.*\n){2}$/);
  expect(said("lakekit count t --table-format delta")).toBe("2\n");
});
