// The least that Node must do to read an Iceberg table with DuckDB: METADATA EXTENSIONS [rows].
// This client has no Arrow output, so it is timed to its own chunks, and checked through a Parquet file.
import { DuckDBInstance } from "@duckdb/node-api";

const [metadata, extensions, action] = process.argv.slice(2);
const quote = (text) => `'${text.replaceAll("'", "''")}'`;

const instance = await DuckDBInstance.create(":memory:", { autoinstall_known_extensions: "false" });
const connection = await instance.connect();
for (const file of JSON.parse(extensions)) await connection.run(`LOAD ${quote(file)}`);
const query = `FROM iceberg_scan(${quote(metadata)})`;
if (action === "rows") await connection.run(`COPY (${query}) TO '/dev/stdout' (FORMAT parquet, USE_TMP_FILE false)`);
else await connection.runAndReadAll(query);
