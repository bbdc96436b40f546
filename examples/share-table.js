// Lets Snowflake read a Delta table that Databricks writes, by giving the same files Iceberg's metadata too.
// Run it after each load, or every minute:
//   node share-table.js DELTA_TABLE CATALOG NAMESPACE.NAME
import { openTable } from "lakekit";

const [location, catalog, name] = process.argv.slice(2);

const source = await openTable(location, { tableFormat: "delta" });
// Every Iceberg reader knows version 2. The catalog's entry is made, or moved on to the new metadata.
const { committed } = await source.sync({ to: "iceberg", formatVersion: 2, register: { catalog, name } });

// This is how Snowflake finds it: through the catalog.
const shared = await openTable(name, { catalog });
const rows = await shared.scan().count();
console.log(`${name} ${committed ? "now shows" : "already shows"} version ${source.version}, with ${rows} rows`);
