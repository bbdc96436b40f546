// Loads the files of a folder that the table does not have yet. Run it as often as you like, from cron or twice at once:
//   node nightly-load.js TABLE FOLDER
import { appendFileSync } from "node:fs";
import { createTable, openTable, readInput } from "lakekit";

const [location, folder] = process.argv.slice(2);

const table = await createTable(location, {
  schema: "order_id long not null, ordered_on date, total decimal(10, 2), source_file string",
  partitionBy: "month(ordered_on)",
}).catch((error) => {
  if (error.code !== "already-exists") throw error;
  return openTable(location);
});

const rejected = [];
const input = readInput(`${folder}/**/*.csv`, { sourceColumn: "source_file", onReject: (row) => rejected.push(row) });
// The names of the files are committed with their rows, so a kill leaves both or neither.
const { rowsAdded, inputFiles } = await table
  .append(input, { once: true })
  .finally(() => appendFileSync("rejects.jsonl", rejected.map((row) => `${JSON.stringify(row)}\n`).join("")));

console.log(`${rowsAdded} rows from ${inputFiles.loaded} new files; ${inputFiles.known} were loaded before`);
await table.compact();
