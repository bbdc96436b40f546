// Runs the queries of sqllogictest files: logic-tests.js [--every N] FILE_OR_FOLDER...
// DuckDB runs a file's statements, and lakekit reads the tables that those make. An answer is right if it is the one that
// the file records. Where SQLite's meaning is not DuckDB's, as with 7 / 2, it must be DuckDB's.
import { createHash } from "node:crypto";
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { openTable, query } from "../../../dist/index.js";
import { answerOf, difference, openOracle } from "./oracle.js";
import { Verdicts } from "./verdicts.js";

/** The dialect whose records are taken. */
const ENGINE = "postgresql";
const options = { every: { type: "string", default: "1" }, shown: { type: "string", default: "10" } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const [folder, verdicts] = [mkdtempSync(join(tmpdir(), "lakekit-logic-")), new Verdicts(Number(values.shown))];

function* recordsOf(text) {
  for (const block of text.replaceAll("\r", "").split(/\n{2,}/)) {
    const lines = block.split("\n").filter((line) => line && !line.startsWith("#"));
    let isOurs = true;
    while (/^(skipif|onlyif) /.test(lines[0])) {
      const [word, engine] = lines.shift().split(" ");
      isOurs &&= (word === "onlyif") === (engine === ENGINE);
    }
    const [kind, types, order] = lines.shift()?.split(" ") ?? [];
    const [sql, expected = ""] = lines.join("\n").split(/\n----\n?/);
    if (isOurs && kind === "halt") return;
    if (isOurs && (kind === "query" || (kind === "statement" && types === "ok")))
      yield { kind, types, order, sql, expected };
  }
}

function spell(value, type) {
  if (value === null) return "NULL";
  if (type === "T") return String(value) || "(empty)";
  return type === "R" ? Number(value).toFixed(3) : String(Math.trunc(Number(value)) || 0);
}

function isRecorded({ rows }, { types, order, expected }) {
  const spelled = rows.map((row) => row.map((value, at) => spell(value, types[at])));
  if (order === "rowsort") spelled.sort((a, b) => (a.join("\0") < b.join("\0") ? -1 : 1));
  const cells = order === "valuesort" ? spelled.flat().sort() : spelled.flat();
  const hash = createHash("md5")
    .update(cells.map((cell) => `${cell}\n`).join(""))
    .digest("hex");
  return expected === cells.join("\n") || expected === `${cells.length} values hashing to ${hash}`;
}

async function exportTables(oracle) {
  const tables = {};
  const own = mkdtempSync(join(folder, "state-"));
  for (const [name] of (await oracle.run("SHOW TABLES")).rows) {
    const { error } = await oracle.run(`COPY (FROM "${name}") TO '${join(own, name)}.parquet'`);
    if (!error) tables[name] = await openTable(`${join(own, name)}.parquet`);
  }
  return tables;
}

async function judge(record, tables, oracle) {
  const ours = await query(record.sql, { tables })
    .prepare()
    .then(answerOf)
    .catch((error) => ({ error }));
  if (!ours.error && isRecorded(ours, record)) return { verdict: "as recorded" };
  const theirs = await oracle.run(record.sql);
  if (ours.error) {
    const isClear = ["invalid-query", "invalid-value", "not-found"].includes(ours.error.code);
    return theirs.error && isClear
      ? { verdict: "both refuse" }
      : { reason: isClear ? ours.error.message : ours.error.stack };
  }
  const wrong = theirs.error ?? difference(ours, theirs, false);
  return wrong ? { reason: wrong } : { verdict: "as in DuckDB" };
}

async function runFile(file) {
  const oracle = openOracle();
  let [tables, number] = [undefined, 0];
  try {
    for (const record of recordsOf(readFileSync(file, "utf8"))) {
      if (record.kind === "statement") {
        await oracle.run(record.sql);
        tables = undefined;
      } else if (number++ % Number(values.every) === 0) {
        tables ??= await exportTables(oracle);
        verdicts.add(await judge(record, tables, oracle), `${file}\n${record.sql}`);
      }
    }
  } finally {
    oracle.close();
  }
}

const filesAt = (path) =>
  statSync(path).isDirectory() ? readdirSync(path).flatMap((name) => filesAt(join(path, name))) : [path];
try {
  for (const file of positionals.flatMap(filesAt).filter((name) => name.endsWith(".test"))) await runFile(file);
} finally {
  rmSync(folder, { recursive: true });
  verdicts.end("as recorded");
}
