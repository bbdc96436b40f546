// One known answer for each part of the language. test/interop/sql compares their combinations with DuckDB.
import { expect, test } from "vitest";
import { query, sql } from "../../../src/api/index.ts";
import { answer, PEOPLE } from "../../support/queries.js";

test.each([
  ["SELECT DISTINCT city FROM people ORDER BY city DESC", "Oslo; Lima; null"],
  ["SELECT name FROM people ORDER BY age NULLS FIRST, id DESC LIMIT 2 OFFSET 1", "Di; Cy"],
  [
    "SELECT city, count(*), sum(age) FROM people GROUP BY city HAVING count(age) > 0 ORDER BY 1",
    "Oslo,2,56; null,1,20",
  ],
  [
    "SELECT age, grouping(age), count(*) FROM people GROUP BY ROLLUP (age) ORDER BY 2, 1",
    "20,0,2; 36,0,1; null,0,1; null,1,4",
  ],
  ["SELECT count(*) FROM (SELECT 1 FROM people GROUP BY CUBE (age, city))", "11"],
  [
    "SELECT a, b FROM (SELECT id AS a, id AS b FROM people WHERE id = 1) GROUP BY ROLLUP (a, b) ORDER BY 1, 2",
    "1,1; 1,null; null,null",
  ],
  ["SELECT count(*), sum(age), max(name) FROM people WHERE false", "0,null,null"],
  [
    "WITH v (n) AS (VALUES (1), (2), (2)) SELECT n FROM v EXCEPT ALL SELECT 2 UNION ALL SELECT max(n) + 1 FROM v ORDER BY n",
    "1; 2; 3",
  ],
  ["SELECT id FROM people INTERSECT SELECT owner FROM pets ORDER BY 1", "1; 3"],
  [
    "SELECT id, pet FROM people FULL JOIN pets ON id = owner AND pet > 'd' ORDER BY 1, 2",
    "1,eel; 2,null; 3,hen; 4,null; null,cat; null,fox",
  ],
  [
    "SELECT pet, count(id) FROM people RIGHT JOIN pets ON id < owner GROUP BY pet ORDER BY 1",
    "cat,0; eel,0; fox,0; hen,2",
  ],
  ["SELECT count(*) FROM people CROSS JOIN pets", "16"],
  ["SELECT id FROM people WHERE id NOT IN (SELECT owner FROM pets)", ""],
  ["SELECT id FROM people WHERE NOT EXISTS (SELECT 1 FROM pets WHERE owner = id) ORDER BY 1", "2; 4"],
  ["SELECT (SELECT count(*) FROM pets WHERE owner = id) FROM people ORDER BY id", "2; 0; 1; 0"],
  [
    "SELECT count(DISTINCT age), count(*) FILTER (WHERE age > 30), median(age), var_pop(id), bool_and(age > 1) FROM people",
    "2,1,20,1.25,true",
  ],
  [
    "SELECT string_agg(name, '-' ORDER BY id DESC), array_agg(age ORDER BY id), arg_max(name, age) FROM people",
    'Di-Cy-Bo-Ada,["36",null,"20","20"],Ada',
  ],
  ["SELECT percentile_cont(0.25) WITHIN GROUP (ORDER BY id), approx_count_distinct(city) FROM people", "1.75,2"],
  [
    "SELECT rank() OVER w, lag(id, 1, 0) OVER (ORDER BY id) FROM people WINDOW w AS (ORDER BY age) ORDER BY id",
    "3,0; 4,1; 1,2; 1,3",
  ],
  [
    "SELECT sum(id) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW), last_value(age) IGNORE NULLS OVER (ORDER BY id) FROM people ORDER BY id",
    "1,36; 3,36; 5,20; 7,20",
  ],
  ["SELECT id, tag FROM people, UNNEST(tags) AS t (tag) ORDER BY 1, 2", "1,a; 1,b; 4,b"],
  [
    "SELECT tags[1], {a: id}.a, array_to_string(tags, '+') FROM people ORDER BY id",
    "a,1,a+b; null,2,; null,3,null; b,4,b",
  ],
  ["SELECT 127::byte + ({a: 1}).a", "128"],
  [
    "SELECT 7 / 2, 7 // 2, 0.1 + 0.2, 1.10 * 1.10, round(99::decimal(2, 0), -1), 9007199254740993 + 0",
    "3.5,3,0.3,1.2100,100,9007199254740993",
  ],
  [
    "SELECT 'NaN'::double = 'NaN'::double, 'NaN'::double > 'Infinity'::double, NULL = NULL, TRY_CAST('x' AS int)",
    "true,true,null,null",
  ],
  [
    "SELECT CASE WHEN id > 1 THEN 6 // (id - 1) END, coalesce(age, 0), nullif(age, 20) FROM people ORDER BY id LIMIT 3",
    "null,36,36; 6,0,null; 3,20,null",
  ],
  [
    "SELECT upper('żółw'), substring('żółw' FROM 2 FOR 2), regexp_replace('a1b22', '\\d+', '#', 'g'), 'A' ILIKE 'a'",
    "ŻÓŁW,ół,a#b#,true",
  ],
  [
    "SELECT (DATE '2024-01-31' + INTERVAL '1 month')::date, date_trunc('month', TIMESTAMP '2024-02-29 10:00:00'), extract(dow FROM DATE '2024-02-29')",
    "2024-02-29,2024-02-01T00:00:00,4",
  ],
  ["SELECT TIMESTAMPTZ '2024-07-01 12:00:00Z' AT TIME ZONE 'Europe/Oslo'", "2024-07-01T14:00:00"],
  [`SELECT '{"a":[1,{"b":12345678901234567890}]}' ->> '$.a[1].b'`, "12345678901234567890"],
])("%s", async (text, expected) => {
  expect(await answer(text)).toBe(expected);
});

test("results have DuckDB's types, and names that are told apart", async () => {
  const { columns } = await query("SELECT sum(id), avg(id), 1.5 * 2 AS x, 7 / 2 AS x FROM people", {
    tables: { people: PEOPLE },
  }).prepare();
  expect(columns.map(({ name, type }) => `${name}: ${type}`)).toEqual([
    "sum(id): decimal(38, 0)",
    "avg(id): double",
    "x: decimal(12, 1)",
    "x_1: double",
  ]);
});

test("a value in the sql tag is never text of the query", async () => {
  const hostile = "x' OR true; --";
  expect(
    await answer(
      sql`SELECT ${hostile}, ${2n ** 62n} + 1, count(*) FROM people WHERE name = ${hostile} OR id IN ${[1, 2]}`,
    ),
  ).toBe(`${hostile},4611686018427387905,2`);
  expect(await answer(sql`SELECT ${sql.column("name")} FROM people ORDER BY id LIMIT ${1}`)).toBe("Ada");
});

test.each([
  ["SELECT nmae FROM people", "unknown-column", /nmae.*did you mean name/s],
  ["SELECT uper(name) FROM people", "invalid-query", /uper.*did you mean upper/s],
  ["SELECT 1 FROM peeple", "not-found", /did you mean people/],
  ["SELECT name, count(*) FROM people", "invalid-query", /name.*GROUP BY/s],
  ["SELECT id FROM people a, people b", "unknown-column", /ambiguous/],
  ["SELECT name + 1 FROM people", "invalid-query", /string/],
  ["SELECT 1\nFROM people QUALIFY id > 1", "unsupported", /QUALIFY.*FROM people QUALIFY.*\n {12,}\^/s],
  ["WITH RECURSIVE r AS (SELECT 1) SELECT 1", "unsupported", /RECURSIVE/],
  ["DELETE FROM people", "unsupported", /DELETE/],
  ["SELECT 1; SELECT 2", "invalid-query", /expected the end|one query|end of the query/],
  ["SELECT * FROM read('demo/orders')", "unauthorized", /allowPaths/],
  ["SELECT 9223372036854775807 + id FROM people", "invalid-value", /overflows the type long/],
  ["SELECT last_day(DATE '1970-01-01' + 2147483647)", "invalid-value", /overflows the type date/],
  ["SELECT name::int FROM people", "invalid-value", /"Ada" cannot be cast to int/],
  ["SELECT (SELECT pet FROM pets WHERE owner = id) FROM people", "invalid-value", /more than one row/],
])("%s is refused", async (text, code, message) => {
  await expect(answer(text)).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
});

const chain = (count, link) => Array.from({ length: count }, (_, at) => link(at));

test.each([
  ["brackets", `SELECT ${"(".repeat(50_000)}1${")".repeat(50_000)}`],
  ["sums", `SELECT 1${" + id".repeat(50_000)} FROM people`],
  ["signs", `SELECT ${"- ".repeat(50_000)}id FROM people`],
  ["subqueries", `${"SELECT * FROM (".repeat(5000)}SELECT 1${")".repeat(5000)}`],
  ["joins", `SELECT 1 FROM ${chain(5000, (at) => `people p${at}`)}`],
  ["unions", chain(5000, () => "SELECT 1").join(" UNION ")],
  ["grouping sets", `SELECT 1 FROM people GROUP BY CUBE (${chain(30, (at) => `id + ${at}`)})`],
  ["characters", `SELECT '${"x".repeat(2 ** 24)}'`],
  ["made text", "SELECT repeat('xy', 2000000000)"],
  ["doubling aliases", `SELECT id AS c0, ${chain(60, (at) => `c${at} + c${at} AS c${at + 1}`)} FROM people`],
])("too many %s are refused", async (_, text) => {
  await expect(answer(text)).rejects.toThrow(/the limit of \d+/);
});
