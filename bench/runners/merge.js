import { execute, openTable } from "../../dist/index.js";
import { repeat } from "./repeat.js";

const { location, catalog, statement, sources, memory } = JSON.parse(process.argv[2]);
await repeat({ warmUps: 0, runs: sources.length }, async () => {
  const tables = { TARGET: await openTable(location, { catalog }), SOURCE: sources.shift() };
  await execute(statement, { tables, memory });
});
