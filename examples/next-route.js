// A route of a Next.js app, which needs no settings for lakekit. Save it as app/api/revenue/route.js.
// It runs on Next's default runtime, Node. The edge runtime cannot run lakekit.
import { openTable, query, sql } from "lakekit";

let orders;

export async function GET(request) {
  const country = new URL(request.url).searchParams.get("country");
  orders ??= await openTable(process.env.TABLE);
  await orders.refresh();
  const text = sql`
    SELECT date_trunc('month', ordered_at)::date AS month, sum(total) AS revenue
    FROM orders WHERE country = ${country} GROUP BY 1 ORDER BY 1`;
  const rows = [];
  for await (const row of query(text, { tables: { orders }, signal: request.signal }).rows({ json: true }))
    rows.push(row);
  return Response.json(rows);
}
