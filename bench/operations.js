// The operations whose stalls are measured. `prepare` is not measured, and gives the function that is.

const KEYS = 100_000;
/** For the operations that are slowest. */
const SOME_ROWS = 1_500_000;
const range = (count, item) => Array.from({ length: count }, (_, at) => item(at));
const scattered = (at) => (at * 2654435761) % 6_000_000;
const event = (id) => ({ id: BigInt(id), kind: `kind ${id % 7}`, total: `${id % 1000}.50`, tags: ["a", `t${id % 9}`] });
const EVENTS = "id long, kind string, total decimal(10, 2), tags list<string>";

async function drain(items) {
  for await (const _ of items);
}

/** `options` may be a function of the context, where making them is the user's work but using them is lakekit's. */
const scanning = (table, options, use = drain) => ({
  table,
  async prepare(context) {
    const given = typeof options === "function" ? options(context) : () => options;
    return async () => use((await context.open(table)).scan({ ...given(), threads: context.threads }));
  },
});
const among = (column, item) => (context) => {
  const keys = range(KEYS, item);
  return () => ({ where: context.sql`${context.sql.column(column)} IN ${keys}` });
};
const querying = (text, options) => ({
  table: "full",
  prepare:
    ({ query, path, threads }) =>
    () =>
      drain(query(text, { tables: { t: path("full") }, threads, ...options })),
});
const changing = (table, change) => ({
  table,
  async prepare(context) {
    const copy = await context.copyOf(table);
    return () => change(copy, { threads: context.threads });
  },
});
const loading = (table, input) => ({
  table,
  async prepare(context) {
    const from = await input(context);
    return () => context.createTable(context.newPlace(), { ...from, threads: context.threads });
  },
});

export const OPERATIONS = {
  batches: scanning("full", {}),
  "batches, wide": scanning("wide.parquet", {}),
  "batches, equality deletes": scanning("equality", {}),
  "batches, ORC": scanning("orc", {}),
  "rows(), 500,000": scanning("full", { limit: 500_000 }, (scan) => drain(scan.rows())),
  "rows(), nested": scanning("nested", { limit: 500_000 }, (scan) => drain(scan.rows({ json: true }))),
  "rows(), wide": scanning("wide.parquet", { limit: 20_000 }, (scan) => drain(scan.rows())),
  "toArrow()": scanning("full", {}, (scan) => scan.toArrow()),
  "encode(csv)": scanning("full", {}, (scan) => drain(scan.encode("csv"))),
  "orderBy, 10": scanning("full", { orderBy: "l_orderkey DESC", limit: 10 }),
  "orderBy, 100,000": scanning("full", { orderBy: "l_extendedprice DESC, l_comment", limit: KEYS }),
  "orderBy, spilling": scanning("full", {
    orderBy: "l_comment",
    limit: 300_000,
    memory: 2 ** 26,
    where: "l_orderkey < 2000000",
  }),
  "IN, 100,000 longs": scanning(
    "full",
    among("l_orderkey", (at) => BigInt(scattered(at))),
  ),
  "IN, 100,000 strings": scanning(
    "full",
    among("l_comment", (at) => `carefully final ${scattered(at)}`),
  ),
  "IN, 100,000 as text": scanning("full", { where: `l_orderkey IN (${range(KEYS, scattered)})` }),
  "planning, Iceberg": scanning("many-files", { where: "id = 3141592" }),
  "planning, Delta": scanning("many-files-delta", { where: "id = 3141592" }),
  "count(), 100,000 files": scanning("many-files", {}, (scan) => scan.count()),
  "files()": {
    table: "many-files",
    prepare: (context) => async () => drain((await context.open("many-files")).files()),
  },
  "columnStats()": {
    table: "full",
    prepare: (context) => async () => drain((await context.open("full")).columnStats({ threads: context.threads })),
  },
  "query, grouping": querying("SELECT l_partkey, sum(l_quantity), count(DISTINCT l_shipmode) FROM t GROUP BY 1"),
  "query, joining": querying("SELECT max(a.l_comment) FROM t a JOIN t b USING (l_orderkey, l_linenumber)"),
  "query, sorting and spilling": querying("SELECT l_orderkey, l_comment FROM t ORDER BY l_comment", {
    memory: 2 ** 27,
  }),
  "query, window": querying("SELECT sum(l_tax) OVER (PARTITION BY l_suppkey ORDER BY l_shipdate) FROM t"),
  "append, Arrow": loading("full", async (context) => ({ from: await (await context.open("full")).scan().toArrow() })),
  "append, objects": loading("cold", () => ({ schema: EVENTS, from: range(500_000, event) })),
  "append, objects of no schema": loading("cold", () => ({ from: range(500_000, event) })),
  "append, CSV": loading("lineitem.csv", (context) => ({ from: context.readInput(context.path("lineitem.csv")) })),
  "append, partitioned": loading("full", async (context) => ({
    from: (await context.open("full")).scan({ limit: SOME_ROWS }),
    partitionBy: "month(l_shipdate)",
  })),
  "upsert, 200,000": {
    table: "cold",
    async prepare({ createTable, newPlace, threads }) {
      const table = await createTable(newPlace(), { schema: EVENTS, from: range(500_000, event) });
      const rows = range(200_000, (at) => event(at * 3));
      return () => table.upsert(rows, { key: "id", threads });
    },
  },
  delete: changing("delta", (table, options) => table.delete({ where: "l_quantity < 5", ...options })),
  update: changing("delta", (table, options) =>
    table.update({ where: "l_quantity < 5", set: { l_tax: 0 }, ...options }),
  ),
  "compact, sorting": {
    table: "full",
    async prepare({ createTable, newPlace, open, threads }) {
      const table = await createTable(newPlace(), { from: (await open("full")).scan({ limit: SOME_ROWS }) });
      return () => table.compact({ sortBy: "l_shipdate", threads });
    },
  },
  "check()": changing("delta", (table, options) => table.check(options)),
};
