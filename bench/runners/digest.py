"""Prints the row count and a digest of the Arrow stream or Parquet file on stdin, whatever the order of its rows.

Going through DuckDB's types makes layouts of the same values, such as string views and large lists, hash alike.
"""

import json
import sys

import pyarrow as pa
import pyarrow.parquet as pq

from interop.engines.duckdb_connection import duckdb_connection

stdin = sys.stdin.buffer
is_parquet = stdin.peek(4)[:4] == b"PAR1"
source = pq.read_table(pa.BufferReader(stdin.read())).to_reader() if is_parquet else pa.ipc.open_stream(stdin)
# As text, a null, an empty container and one that holds a null all differ.
values = [f'"{field.name}"::VARCHAR' if field.type.num_fields else f'"{field.name}"' for field in source.schema]
connection = duckdb_connection("parquet")
rows = total = 0
# Handed the reader itself, DuckDB reads stdin on a thread of Arrow's, which can abort Python as it exits.
for batch in source:
    rows += batch.num_rows
    total += connection.from_arrow(batch).aggregate(f"sum(hash({', '.join(values)}))").fetchone()[0] or 0
print(json.dumps({"rows": rows, "digest": f"{rows} rows of {', '.join(source.schema.names)}, hash {total}"}))
