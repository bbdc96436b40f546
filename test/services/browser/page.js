// What a user's page would hold. It runs unchanged in Node, Bun and Deno.
import { openTable, query } from "lakekit";

/** The rows as plain objects and as Arrow gives them, reduced to counts and a digest. */
export async function summarise(location, options, threads) {
  const warnings = [];
  const table = await openTable(location, { ...options, onWarning: (message) => warnings.push(message) });
  const scan = table.scan({ threads });
  const lines = [];
  for await (const row of scan.rows({ json: true })) lines.push(JSON.stringify(row));
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(lines.join("\n")));
  const filtered = await table.scan({ select: ["id"], where: "id < 20", threads }).toArrow();
  return {
    rows: lines.length,
    digest: [...new Uint8Array(digest)].join(),
    firstIds: [...filtered.getChild("id")].map(Number),
    warnings,
  };
}

async function totals(location, threads) {
  const text =
    "SELECT id % 2 AS odd, count(*)::int AS n FROM t a JOIN t b USING (id) WHERE a.remark = b.remark AND a.remark ~ '^é[0-9]' GROUP BY 1 ORDER BY 1";
  return (await query(text, { tables: { t: location }, threads }).toArrow()).toArray().map(({ n }) => n);
}

Object.assign(globalThis, { summarise, totals });
