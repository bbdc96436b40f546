// The sink's benchmark: `npm run bench:sink [-- --records N --rows N --only ingest|upsert|lakekit]`. It needs Linux.
import { parseArgs } from "node:util";
import "../../test/services/support/isolate.js";
import { World } from "../../test/services/sink/support/world.js";
import { measureIngest } from "./ingest.js";
import { measureUpserts } from "./upsert.js";

const text = (fallback) => ({ type: "string", default: fallback });
const { values } = parseArgs({ options: { records: text("1000000"), rows: text("20000000"), only: text("") } });

function printTable(rows) {
  const line = (cells) => console.log(`| ${cells.join(" | ")} |`);
  line(Object.keys(rows[0]));
  line(Object.keys(rows[0]).map(() => "---"));
  for (const row of rows) line(Object.values(row));
  console.log();
}

const world = new World();
try {
  await world.start({ isTuned: true });
  if (values.only !== "upsert")
    printTable(await measureIngest(world, Number(values.records), values.only !== "lakekit"));
  if (values.only !== "ingest") printTable(await measureUpserts(world, Number(values.rows)));
} finally {
  await world.stop();
}
