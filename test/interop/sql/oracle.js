// The newest DuckDB as the judge of a query's answer.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { pythonWith } from "../../../bench/newest-peers.js";
import { ensurePython, pythonEnv } from "../../../scripts/toolchain.js";

const SCRIPT = fileURLToPath(new URL("oracle.py", import.meta.url));
/** DuckDB takes this long only where it has hung. */
const PATIENCE_MILLISECONDS = 20_000;

export function openOracle() {
  const [command, ...args] = pythonWith(ensurePython(), ["duckdb"]);
  let child;
  let lines;
  return {
    /** Gives `types` and `rows`, or an `error`. With `lost`, it has also forgotten its tables. */
    async run(...statements) {
      if (!child) {
        child = spawn(command, [...args, SCRIPT], { env: pythonEnv, stdio: ["pipe", "pipe", "inherit"] });
        child.stdin.on("error", () => {});
        lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
      }
      child.stdin.write(`${JSON.stringify(statements)}\n`);
      const timer = setTimeout(() => child.kill("SIGKILL"), PATIENCE_MILLISECONDS);
      const { done, value } = await lines.next();
      clearTimeout(timer);
      if (!done) return JSON.parse(value);
      child = undefined;
      return { error: "DuckDB ended", kind: "Crash", lost: true };
    },
    close: () => child?.stdin.end(),
  };
}

const TYPE_NAMES = {
  TINYINT: "byte",
  SMALLINT: "short",
  INTEGER: "int",
  BIGINT: "long",
  HUGEINT: "decimal(38, 0)",
  VARCHAR: "string",
  JSON: "string",
  BLOB: "binary",
  '"NULL"': "unknown",
  "TIMESTAMP WITH TIME ZONE": "timestamptz",
};

/** DuckDB's name of a type as lakekit's. Of a struct or a map it gives only that word. */
function typeName(name) {
  if (name.endsWith("[]")) return `list<${typeName(name.slice(0, -2))}>`;
  return (
    TYPE_NAMES[name] ??
    name
      .toLowerCase()
      .replace(/^(struct|map).*/, "$1")
      .replace(",", ", ")
  );
}

function isClose(ours, theirs, tolerance) {
  if (ours === null || theirs === null || typeof ours !== "object")
    return typeof ours === "number" && typeof theirs === "number"
      ? Math.abs(ours - theirs) <= tolerance * Math.max(1, Math.abs(theirs))
      : (ours === null) === (theirs === null) && String(ours) === String(theirs);
  const keys = Object.keys(ours);
  return (
    keys.length === Object.keys(theirs).length &&
    keys.every((key) => isClose(ours[key], theirs[key] ?? null, tolerance))
  );
}

/** What is wrong with lakekit's answer, if anything. Unless the rows `areOrdered`, any order will do. */
export function difference(ours, theirs, areOrdered) {
  const types = ours.types.map((name) => name.replace(/(struct|map)<[^>]*>/, "$1"));
  const wanted = theirs.types.map(typeName);
  // DuckDB types an expression that is always null as it likes.
  const isNull = (at) => ours.rows.every((row) => row[at] === null);
  if (types.length !== wanted.length || types.some((name, at) => name !== wanted[at] && !isNull(at)))
    return `types ${types} against ${wanted}`;
  if (ours.rows.length !== theirs.rows.length) return `${ours.rows.length} rows against ${theirs.rows.length}`;
  const isSame = (row, other) =>
    row.every((value, at) => isClose(value, other[at], types[at].includes("float") ? 1e-6 : 1e-9));
  const exactPart = (row) =>
    JSON.stringify(
      row.map((value, at) => (/float|double/.test(types[at]) ? 0 : value)),
      (_, value) => (typeof value === "number" ? String(value) : value),
    );
  const unmatched = new Map();
  for (const row of areOrdered ? [] : theirs.rows)
    unmatched.get(exactPart(row))?.push(row) ?? unmatched.set(exactPart(row), [row]);
  for (const [at, row] of ours.rows.entries()) {
    const others = areOrdered ? [theirs.rows[at]] : (unmatched.get(exactPart(row)) ?? []);
    const found = others.findIndex((other) => isSame(row, other));
    if (found < 0) return `row ${JSON.stringify(row)} against ${JSON.stringify(others[0] ?? theirs.rows[at])}`;
    others.splice(found, 1);
  }
  return undefined;
}

/** A query's answer in the form that `difference` takes. */
export async function answerOf(stream) {
  const rows = [];
  for await (const row of stream.rows({ json: true })) rows.push(stream.columns.map(({ name }) => row[name]));
  return { types: stream.columns.map(({ type }) => type), rows };
}
