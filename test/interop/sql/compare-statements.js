// Runs random statements on lakekit and on DuckDB, and compares the tables after each:
// compare-statements.js [--tables N] [--seed N] [--keep FOLDER]. A table's history follows from its seed alone.
// With --keep, each table stays in that folder, beside a Parquet file of DuckDB's rows.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { loadEngines, SETTINGS } from "./engines.js";
import { answerOf, difference, openOracle } from "./oracle.js";
import { COLUMNS, StatementMaker } from "./random-statements.js";
import { chooser } from "./random-tables.js";

const STEPS = 12;
const SCHEMA = "id int, part string, n long, total decimal(9, 2), day date, note string, tags list<int>";
const COPYING = Object.fromEntries(
  ["delete", "update", "merge"].map((verb) => [`write.${verb}.mode`, "copy-on-write"]),
);
const TRACKED = { "delta.enableChangeDataFeed": true, "delta.enableRowTracking": true };
const KINDS = [
  { partitionBy: "bucket(3, id)" },
  { formatVersion: 3, partitionBy: "part" },
  { tableFormat: "delta", partitionBy: "part", properties: { ...TRACKED, "delta.enableDeletionVectors": true } },
  { formatVersion: 3, properties: COPYING },
  { tableFormat: "delta", properties: TRACKED },
  { tableFormat: "delta", partitionBy: "day" },
];

const text = (value) => ({ type: "string", default: value });
const { values } = parseArgs({ options: { tables: text("30"), seed: text("0"), keep: text("") } });
const [engines, oracle] = [await loadEngines(), openOracle()];
const folder = values.keep || mkdtempSync(join(tmpdir(), "lakekit-sql-"));
const tally = { statements: 0, "in transactions": 0, "refused for a repeated row": 0, "rows changed": 0 };

async function ask(...statements) {
  const answer = await oracle.run(...statements);
  assert.equal(answer.error, undefined, `DuckDB fails on ${statements.at(-1)}`);
  return answer;
}

/** Each row's text, by its id if it has one. */
async function rowsOf(table, { formatVersion, properties }) {
  const hasIds = formatVersion === 3 || properties?.["delta.enableRowTracking"];
  const select = [...table.scan().columns.map(({ name }) => name), ...(hasIds ? ["_row_id"] : [])];
  return (await answerOf(table.scan({ select }))).rows.map((row) => ({
    id: hasIds ? row.pop() : undefined,
    text: JSON.stringify(row),
  }));
}

/** The changes must lead from one state to the next. Where rows have ids, only a deleted row loses its own. */
async function checkCommit(table, kind, from, before, result, isOneStatement) {
  const after = await rowsOf(table, kind);
  const [rows, counts] = [before.map((row) => row.text), {}];
  for (const row of (await answerOf(table.changes({ from }))).rows) {
    const [own, type] = [
      JSON.stringify(row.slice(0, 7)),
      row.find((value) => /^(insert|delete|update_\w+)$/.test(value)),
    ];
    counts[type] = (counts[type] ?? 0) + 1;
    if (/insert|postimage/.test(type)) rows.push(own);
    else rows.push(`-${own}`);
  }
  for (const gone of rows.filter((row) => row.startsWith("-")))
    for (const one of [gone, gone.slice(1)])
      assert.equal(rows.splice(rows.indexOf(one) >>> 0, 1).length, 1, `${one} was not there`);
  assert.deepEqual(rows.sort(), after.map((row) => row.text).sort());
  if (!isOneStatement || before[0]?.id === undefined) return;
  const ids = new Set(after.map(({ id }) => id));
  assert.deepEqual([ids.size, before.filter(({ id }) => !ids.has(id)).length], [after.length, result.rowsDeleted]);
  const { insert = 0, delete: gone = 0, update_preimage: pre = 0, update_postimage: post = 0 } = counts;
  // A row that is deleted and inserted unchanged may be left out of the changes.
  const { rowsAdded, rowsUpdated, rowsDeleted } = result;
  if (table.format === "delta")
    assert.deepEqual([insert - gone, pre, post], [rowsAdded - rowsDeleted, rowsUpdated, rowsUpdated]);
}

async function play(seed) {
  const random = chooser(seed);
  const [maker, [build, options], kind] = [
    new StatementMaker(random),
    random.pick(SETTINGS),
    KINDS[seed % KINDS.length],
  ];
  const { createTable, execute, openTable } = engines[build];
  const [location, source] = [join(folder, `statements_${seed}`), join(folder, "s.parquet")];
  const table = await createTable(location, { ...kind, schema: SCHEMA });
  await ask(`CREATE OR REPLACE TABLE t (${COLUMNS})`);

  async function run(t, { text: statement, repeats } = maker.statement()) {
    await ask(
      `CREATE OR REPLACE TABLE s (${COLUMNS})`,
      `INSERT INTO s VALUES ${maker.rows(20)}`,
      `COPY s TO '${source}'`,
    );
    const s = await openTable(source);
    const running = execute(statement, { ...options, tables: { t, s: random.chance(0.5) ? s : s.scan() } });
    try {
      tally.statements++;
      running.catch(() => {});
      if (repeats && (await ask(repeats)).rows[0][0]) {
        tally["refused for a repeated row"]++;
        return await assert.rejects(running, /several rows of the source/);
      }
      const [result, { rows }] = [await running, await ask(statement)];
      tally["rows changed"] += Number(rows[0][0]);
      assert.equal(result.rowsAdded + result.rowsUpdated + result.rowsDeleted, Number(rows[0][0]));
      assert.equal(difference(await answerOf(t.scan()), await ask("FROM t"), false), undefined);
      return result;
    } catch (cause) {
      throw new Error(`Seed ${seed}, ${build} ${JSON.stringify(options)}\n${statement}`, { cause });
    }
  }

  for (const _ of [1, 2]) await run(table, { text: `INSERT INTO t VALUES ${maker.rows(25)}` });
  for (let step = 0; step < STEPS; step++) {
    const [from, before, together] = [table.state, await rowsOf(table, kind), random.chance(0.2) ? 3 : 0];
    tally["in transactions"] += together;
    const result = together
      ? await table.transaction(async (tx) => {
          for (let left = together; left > 0; left--) await run(tx);
        })
      : await run(table);
    if (result?.committed)
      await checkCommit(table, kind, from, before, result, !together).catch((cause) =>
        Promise.reject(new Error(`Seed ${seed}, step ${step}`, { cause })),
      );
    if (random.chance(0.1)) await table.compact();
  }
  assert.equal(difference(await answerOf((await openTable(location)).scan()), await ask("FROM t"), false), undefined);
  assert.deepEqual((await table.check({ deep: true })).findings, []);
  if (values.keep) await ask(`COPY t TO '${location}.parquet'`);
  else rmSync(location, { recursive: true });
}

try {
  for (let seed = Number(values.seed); seed < Number(values.seed) + Number(values.tables); seed++) await play(seed);
  console.log(
    Object.entries(tally)
      .map((entry) => entry.join(": "))
      .join(", "),
  );
} finally {
  oracle.close();
  if (!values.keep) rmSync(folder, { recursive: true });
}
