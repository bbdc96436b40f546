import { afterEach, beforeAll, expect, test, vi } from "vitest";
import { createTable, memoryStorage, query } from "../../../src/api/index.ts";
import { answer } from "../../support/queries.js";
import { watchScratch } from "../../support/scratch.js";
import { range } from "../../support/stores.js";

const [ROWS, MIB] = [200_000, 2 ** 20];
let tables;

beforeAll(async () => {
  const from = query(
    `SELECT (n * 7919) % ${ROWS} AS id, n % 5 AS few, 'k' || n % 3 AS kind, 'the text of row ' || n AS note FROM range(${ROWS}) r (n)`,
  );
  tables = { t: await createTable("mem://lake/t", { from, storage: memoryStorage() }) };
});
afterEach(() => vi.restoreAllMocks());

const SPILLING = {
  "an aggregate": ["SELECT count(*), sum(n) FROM (SELECT note, count(*) AS n FROM t GROUP BY note)", `${ROWS},${ROWS}`],
  "a join": ["SELECT count(*), count(b.note) FROM t a LEFT JOIN t b ON a.id = b.id + 5", `${ROWS},${ROWS - 5}`],
  "a join on one key": [
    "SELECT count(DISTINCT b.note) FROM (SELECT few FROM t WHERE id = 0) a FULL JOIN t b ON a.few = b.few * 0",
    `${ROWS}`,
  ],
  "a sort": [
    `SELECT id, length(note) > 0 FROM (SELECT * FROM t ORDER BY id DESC) OFFSET ${ROWS - 2}`,
    "1,true; 0,true",
  ],
  "a window": [
    "SELECT sum(place) FROM (SELECT row_number() OVER (PARTITION BY id // 2 ORDER BY note) AS place FROM t)",
    `${ROWS * 1.5}`,
  ],
};

test.each(Object.keys(SPILLING).flatMap((name) => [1, 2].map((threads) => [name, threads])))(
  "%s spills, on %i threads, and leaves nothing",
  async (name, threads) => {
    const [[text, expected], seen] = [SPILLING[name], watchScratch()];
    expect(await answer(text, { tables, threads, memory: MIB })).toBe(expected);
    expect([seen.made > 0, seen.open]).toEqual([true, 0]);
  },
);

// The rows of `b` are fewer, so it is held first, but they are far wider.
test.each([
  ["SELECT count(*), sum(length(b.note)) FROM a JOIN b ON a.id = b.id", "500,500000"],
  ["SELECT count(*), count(b.note) FROM a LEFT JOIN b ON a.id = b.id", "4000,500"],
  ["SELECT count(*), count(a.id), count(b.note) FROM a FULL JOIN b ON a.id = b.id", "4500,4000,1000"],
  ["SELECT count(*) FROM a WHERE EXISTS (SELECT 1 FROM b WHERE a.id = b.id AND length(b.note) > a.id / 4)", "500"],
  [
    "SELECT count(*) FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE a.id = b.id AND length(b.note) > a.id / 3.6)",
    "3900",
  ],
])("a join swaps its sides if only the other one fits: %s", async (text, expected) => {
  const a = range(0, 4000).map((id) => ({ id }));
  const b = range(3500, 4500).map((id) => ({ id, note: String(id).repeat(250) }));
  const options = { tables: { a, b }, memory: MIB, threads: 1 };
  expect(await answer(text, options)).toBe(expected);
  expect(await answer(`EXPLAIN ANALYZE ${text}`, options)).toContain("sides swapped");
});

test("a loop that is left, or a signal, removes what was spilled", async () => {
  const [seen, controller] = [watchScratch(), new AbortController()];
  const sorted = query("SELECT * FROM t ORDER BY note", { tables, memory: MIB, signal: controller.signal });
  for await (const _ of sorted) {
    expect(seen.open).toBeGreaterThan(0);
    break;
  }
  expect(seen.open).toBe(0);
  const aborting = async () => {
    for await (const _ of sorted) controller.abort();
  };
  await expect(aborting()).rejects.toMatchObject({ code: "aborted" });
  expect(seen.open).toBe(0);
});

test.each([1, 2])(
  "a join of 40 billion pairs gives its first rows, and can be stopped, on %i threads",
  async (threads) => {
    expect(await answer("SELECT a.id * 0 + b.id * 0 FROM t a, t b LIMIT 2", { tables, threads })).toBe("0; 0");
    const options = { tables, threads, signal: AbortSignal.timeout(300) };
    await expect(answer("SELECT max(a.id * b.id) FROM t a, t b", options)).rejects.toMatchObject({ code: "aborted" });
  },
);

test("groups by columns with dictionaries, and joins on several keys, miss no row", async () => {
  const grouped = "SELECT count(*), min(n), max(n) FROM (SELECT count(*) AS n FROM t GROUP BY kind, nullif(few, 2))";
  expect(await answer(grouped, { tables })).toBe("15,13333,13334");
  const joined =
    "SELECT count(*) FROM t a JOIN (SELECT id, few FROM t WHERE id % 10 = 0) b ON a.id = b.id AND a.few = b.few";
  expect(await answer(joined, { tables })).toBe(`${ROWS / 10}`);
});

test("progress rises to 1", async () => {
  const shares = [];
  await answer("SELECT max(a.note) FROM t a JOIN t b USING (id)", {
    tables,
    onProgress: ({ progress }) => shares.push(progress),
  });
  expect([shares.length > 2, shares.at(-1), shares.toSorted((a, b) => a - b)]).toEqual([true, 1, shares]);
});
