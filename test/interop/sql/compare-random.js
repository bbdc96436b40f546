// Compares lakekit with DuckDB on random queries: compare-random.js [--queries N] [--seed N] [--shown N].
// A round makes new tables and asks them 200 queries. It follows from its seed alone, which is --seed and then each next number.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { loadEngines, SETTINGS } from "./engines.js";
import { answerOf, difference, openOracle } from "./oracle.js";
import { QueryMaker } from "./random-queries.js";
import { chooser, TABLES, tableStatements } from "./random-tables.js";
import { Verdicts } from "./verdicts.js";

const ROUND_QUERIES = 200;
const VALUE_ERRORS = /OutOfRange|Conversion|InvalidInput/;
const text = (value) => ({ type: "string", default: value });
const { values } = parseArgs({ options: { queries: text("3000"), seed: text("1"), shown: text("10") } });
const [engines, oracle, folder] = [await loadEngines(), openOracle(), mkdtempSync(join(tmpdir(), "lakekit-sql-"))];
const verdicts = new Verdicts(Number(values.shown));

/** Each table is Parquet as DuckDB writes it, but one is then held as Arrow. */
async function openTables({ openTable }) {
  const tables = {};
  for (const name of [...TABLES, "w"]) tables[name] = await openTable(join(folder, `${name}.parquet`));
  return { ...tables, t3: await tables.t3.scan().toArrow() };
}

/** Where two decimals together need over 38 digits, DuckDB rounds the finer one. lakekit keeps its scale, or fails. */
function givesUpDigits(ours, theirs) {
  const scaleOf = (type) => Number(/^decimal\(38, ?(\d+)\)$/i.exec(type === "HUGEINT" ? "decimal(38,0)" : type)?.[1]);
  const isCoarser = (scale) => (type) => scaleOf(type) < scale;
  if (theirs.error) return false;
  if (ours.error) return theirs.types.some(isCoarser(scaleOf(ours.error.message.split("does not fit the type ")[1])));
  return ours.types.some((type, at) => isCoarser(scaleOf(type))(theirs.types[at]));
}

/** What DuckDB has and lakekit does not. Each pattern is tried on the query and, on the next line, what differed. */
const DUCKDB_ONLY = {
  "NaN with a sign": /AS VARCHAR.*\n.*nan.* against .*nan/i,
  "infinite dates":
    /AS VARCHAR\) AS (DATE|TIMESTAMP).*\n(the text "-?inf"|row \[null\] against \[null\])|\nonly DuckDB.*Date out of range/,
  "a sum of integers that floor makes a double":
    /^(?=.*sum\().*(floor|ceil)\(.*\ntypes .*decimal\(38, \d+\).* against .*double/,
};

/** Gives what the comparison came to, and for a failure why. */
function judge(ours, theirs, { isOrdered, isStrict }) {
  if (ours.error && ours.error.code !== "invalid-value")
    return theirs.error && ours.error.code === "invalid-query"
      ? { verdict: "both refuse" }
      : { reason: ours.error.code === "invalid-query" ? ours.error.message : ours.error.stack };
  if (theirs.error && !VALUE_ERRORS.test(theirs.kind)) return { verdict: "DuckDB cannot run it" };
  if (ours.error && theirs.error) return { verdict: "both fail on a value" };
  if (givesUpDigits(ours, theirs)) return { verdict: "DuckDB drops digits after the point" };
  // Otherwise it is up to the engine whether an expression meets a row that is left out in the end.
  // DuckDB does not evaluate an operand beside one that is null throughout.
  const isAllNull = theirs.types?.some((_, at) => theirs.rows.every((row) => row[at] === null));
  if (ours.error || theirs.error)
    return isStrict && !isAllNull
      ? { reason: ours.error?.message ?? `only DuckDB fails: ${theirs.error}` }
      : { verdict: "one fails on a value" };
  const wrong = difference(ours, theirs, isOrdered);
  return wrong ? { reason: wrong } : { verdict: ours.rows.length > 0 ? "same rows" : "both empty" };
}

async function round(seed) {
  const choose = chooser(seed);
  const making = tableStatements(choose);
  const copying = [...TABLES, "w"].map(
    (name) => `COPY ${name} TO '${join(folder, `${name}.parquet`).replaceAll("'", "''")}'`,
  );
  const made = await oracle.run(...making, ...copying);
  if (made.error) throw new Error(`the tables of seed ${seed}: ${made.error}`);
  const [maker, opened] = [new QueryMaker(choose), new Map()];
  for (let number = 0; number < ROUND_QUERIES; number++) {
    const [statement, [build, options]] = [maker.statement(), choose.pick(SETTINGS)];
    if (!opened.has(build)) opened.set(build, await openTables(engines[build]));
    const asking = oracle.run(statement.sql);
    const ours = await engines[build]
      .query(statement.sql, { ...options, tables: opened.get(build) })
      .prepare()
      .then(answerOf)
      .catch((error) => ({ error }));
    let theirs = await asking;
    let outcome = judge(ours, theirs, statement);
    if (outcome.reason && !theirs.lost) {
      // DuckDB's optimiser has faults of its own, and it drops expressions that would fail.
      theirs = await oracle.run("PRAGMA disable_optimizer", statement.sql);
      if (!(theirs.error && !VALUE_ERRORS.test(theirs.kind)) && !judge(ours, theirs, statement).reason)
        outcome = { verdict: "same with DuckDB's optimiser off" };
      await oracle.run("PRAGMA enable_optimizer");
    }
    const known = Object.keys(DUCKDB_ONLY).find((name) =>
      DUCKDB_ONLY[name].test(`${statement.sql}\n${outcome.reason}`),
    );
    if (known) outcome = { verdict: `DuckDB has ${known}` };
    if (theirs.lost) await oracle.run(...making);
    verdicts.add(outcome, `Seed ${seed}, query ${number}, ${build} ${JSON.stringify(options)}\n${statement.sql}`);
  }
}

try {
  for (let done = 0; done * ROUND_QUERIES < Number(values.queries); done++) await round(Number(values.seed) + done);
} finally {
  oracle.close();
  rmSync(folder, { recursive: true });
  verdicts.end("same rows");
}
