// Serves a table of orders over HTTP, and sees new commits within seconds:
//   node serve-api.js TABLE PORT
import { createServer } from "node:http";
import { pipeline } from "node:stream/promises";
import { LakeError, openTable, query, sql } from "lakekit";

const [location, port] = process.argv.slice(2);

// Open the table once. Any number of requests can read it at the same time.
const orders = await openTable(location);
setInterval(() => orders.refresh().catch(console.error), 2000).unref();

async function json(stream) {
  const rows = [];
  for await (const row of stream.rows({ json: true })) rows.push(row);
  return JSON.stringify(rows);
}

async function answer({ pathname, searchParams }, response, signal) {
  // A value in the sql tag is a parameter, so nothing that a client sends can change the query.
  if (pathname === "/order") {
    const scan = orders.scan({ where: sql`order_id = ${searchParams.get("id")}`, limit: 1, signal });
    response.setHeader("content-type", "application/json").end(await json(scan));
  } else if (pathname === "/revenue") {
    const since = searchParams.get("since") ?? "1970-01-01";
    const text = sql`SELECT country, sum(total) AS revenue FROM orders WHERE ordered_at >= ${since} GROUP BY 1 ORDER BY 1`;
    response.setHeader("content-type", "application/json").end(await json(query(text, { tables: { orders }, signal })));
  } else if (pathname === "/orders.csv") {
    // The rows stream, as fast as the client takes them, so the table may be of any size.
    const bytes = orders.scan({ signal }).encode("csv", { escapeFormulas: true });
    await pipeline(bytes, response.setHeader("content-type", "text/csv"));
  } else response.writeHead(404).end();
}

const server = createServer(async (request, response) => {
  const gone = new AbortController();
  response.on("close", () => gone.abort());
  try {
    await answer(new URL(request.url, "http://localhost"), response, gone.signal);
  } catch (error) {
    const isClients = error instanceof LakeError && error.code.startsWith("invalid-");
    if (!isClients && !gone.signal.aborted) console.error(error);
    if (!response.headersSent) response.writeHead(isClients ? 400 : 500).end();
  }
});
server.listen(Number(port), "127.0.0.1", () => console.log(`listening on port ${server.address().port}`));
