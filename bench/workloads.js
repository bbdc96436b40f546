import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { cache } from "../scripts/toolchain.js";

export const tablesFolder = join(cache, "bench");
/** What a run writes. Each empties it first. */
export const outputFolder = join(cache, "bench-output");

// Conditions are data, so that each peer can state them in the form that it pushes down best.
const QUERY_6 = [
  { column: "l_shipdate", operator: ">=", type: "date", value: "1994-01-01" },
  { column: "l_shipdate", operator: "<", type: "date", value: "1995-01-01" },
  { column: "l_discount", operator: ">=", type: "decimal", value: "0.05" },
  { column: "l_discount", operator: "<=", type: "decimal", value: "0.07" },
  { column: "l_quantity", operator: "<", type: "decimal", value: "24.00" },
];

const ONE_ID = [{ column: "id", operator: "=", type: "long", value: "3141592" }];

const RELEASED = { released: { release: true } };
const CACHED = { cached: { cache: true } };
const BY_THREADS = { ...RELEASED, "1 thread": { threads: 1 } };

/**
 * `variants` are further measurements of lakekit alone, on the last Node, each a change to the job.
 * `isPlain` says that the table is just the rows of its Parquet files, so that a peer without its format can read those.
 * `reference` is a Python module that gives the right rows, for a table that no peer reads.
 * `action` is what is timed, if that is not a scan to Arrow, and `peers` those that take part, if not all do.
 */
export const WORKLOADS = {
  full: { table: "full", isPlain: true, variants: BY_THREADS, floor: true },
  "one-group": { table: "one-group.parquet", format: "parquet", variants: BY_THREADS, floor: true },
  filter: { table: "full", isPlain: true, select: ["l_extendedprice", "l_discount"], conditions: QUERY_6, floor: true },
  nested: { table: "nested", isPlain: true, variants: RELEASED, floor: true },
  lookup: { table: "lookup", conditions: ONE_ID, variants: CACHED },
  cold: { table: "cold", wholeProcess: true },
  vectors: { table: "vectors", variants: { ...RELEASED, count: { count: true } }, floor: true },
  equality: { table: "equality", reference: "bench.runners.equality_reference", variants: RELEASED, floor: true },
  delta: { table: "delta", format: "delta", variants: RELEASED, floor: true },
  orc: { table: "orc", variants: RELEASED },
  wide: { table: "wide.parquet", format: "parquet", variants: RELEASED },
  "long-strings": { table: "long-strings.parquet", format: "parquet", variants: RELEASED },
  "plan-iceberg": { table: "many-files", conditions: ONE_ID, variants: CACHED },
  "plan-delta": { table: "many-files-delta", format: "delta", conditions: ONE_ID, variants: CACHED },
  columns: { table: "tenth.parquet", format: "parquet", peers: ["hyparquet"] },
  objects: { table: "tenth.parquet", format: "parquet", action: "objects", peers: ["hyparquet"] },
  write: { table: "lineitem.parquet", format: "parquet", action: "write", peers: ["pyiceberg", "delta-rs"] },
  "to-csv": { table: "full", isPlain: true, action: "export", text: "csv", peers: ["duckdb"] },
  "to-jsonl": { table: "full", isPlain: true, action: "export", text: "jsonl", peers: ["duckdb"] },
  "from-csv": { table: "lineitem.csv", format: "parquet", action: "load", text: "csv", peers: ["duckdb"] },
  "from-jsonl": { table: "lineitem.jsonl", format: "parquet", action: "load", text: "jsonl", peers: ["duckdb"] },
};

/** What a runner is told to do, as plain data. The table must exist. */
export function jobFor({ table, format = "iceberg", action = "read", text, select, conditions = [], isPlain }) {
  const path = join(tablesFolder, table);
  const hint = join(path, "metadata", "version-hint.text");
  // Not every peer finds the current metadata by itself, so they are all handed it.
  const source = existsSync(hint)
    ? join(path, "metadata", `v${readFileSync(hint, "utf8").trim()}.metadata.json`)
    : path;
  const where = conditions.map(conditionSql).join(" AND ") || undefined;
  // `model` has the types of the text files.
  const [model, output] = [join(tablesFolder, "lineitem.parquet"), outputFolder];
  const files = isPlain ? join(path, "data", "*.parquet") : undefined;
  return { path, source, files, format, action, text, model, output, select, conditions, where, warmUps: 2 };
}

function conditionSql({ column, operator, type, value }) {
  return `${column} ${operator} ${type === "date" ? `DATE '${value}'` : value}`;
}
