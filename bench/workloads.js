import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { cache } from "../scripts/toolchain.js";

export const tablesFolder = join(cache, "bench");

// Conditions are data, so that each peer can state them in the form that it pushes down best.
const QUERY_6 = [
  { column: "l_shipdate", operator: ">=", type: "date", value: "1994-01-01" },
  { column: "l_shipdate", operator: "<", type: "date", value: "1995-01-01" },
  { column: "l_discount", operator: ">=", type: "decimal", value: "0.05" },
  { column: "l_discount", operator: "<=", type: "decimal", value: "0.07" },
  { column: "l_quantity", operator: "<", type: "decimal", value: "24.00" },
];

const BY_THREADS = { "1 thread": { threads: 1 }, "2 threads": { threads: 2 } };

/**
 * `variants` are further measurements of lakekit alone, each a change to the job.
 * `reference` is a Python module that gives the right rows, for a table that no peer reads.
 */
export const WORKLOADS = {
  full: { table: "full", variants: BY_THREADS },
  "one-group": { table: "one-group.parquet", format: "parquet", variants: BY_THREADS },
  filter: { table: "full", select: ["l_extendedprice", "l_discount"], conditions: QUERY_6 },
  nested: { table: "nested" },
  lookup: { table: "lookup", conditions: [{ column: "id", operator: "=", type: "long", value: "3141592" }] },
  cold: { table: "cold", wholeProcess: true },
  vectors: { table: "vectors", variants: { count: { count: true } } },
  equality: { table: "equality", reference: "bench.runners.equality_reference" },
  delta: { table: "delta", format: "delta" },
};

/** What a runner is told to do, as plain data. The table must exist. */
export function jobFor({ table, format = "iceberg", select, conditions = [] }) {
  const path = join(tablesFolder, table);
  const hint = join(path, "metadata", "version-hint.text");
  // Not every peer finds the current metadata by itself, so they are all handed it.
  const source = existsSync(hint)
    ? join(path, "metadata", `v${readFileSync(hint, "utf8").trim()}.metadata.json`)
    : path;
  const where = conditions.map(conditionSql).join(" AND ") || undefined;
  return { path, source, format, select, conditions, where, warmUps: 2 };
}

function conditionSql({ column, operator, type, value }) {
  return `${column} ${operator} ${type === "date" ? `DATE '${value}'` : value}`;
}
