"""The least that Python must do to read an Iceberg table as Arrow with DuckDB: ... METADATA [rows]."""

import sys

from interop.engines.duckdb_connection import duckdb_connection

table = duckdb_connection("iceberg").execute("FROM iceberg_scan(?)", [sys.argv[1]]).to_arrow_table()
if sys.argv[2:] == ["rows"]:
    import pyarrow as pa

    with pa.ipc.new_stream(sys.stdout.buffer, table.schema) as stream:
        stream.write_table(table)
