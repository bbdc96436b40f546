"""Prints the row count and a digest of the Arrow stream or Parquet file on stdin, whatever the order of its rows.

Going through DuckDB's types makes layouts of the same values, such as string views and large lists, hash alike.
"""

import json
import sys

import pyarrow as pa
import pyarrow.parquet as pq

from interop.engines.duckdb_connection import duckdb_connection

stdin = sys.stdin.buffer
source = pq.read_table(pa.BufferReader(stdin.read())) if stdin.peek(4)[:4] == b"PAR1" else pa.ipc.open_stream(stdin)
# As text, a null, an empty container and one that holds a null all differ.
values = [f'"{field.name}"::VARCHAR' if field.type.num_fields else f'"{field.name}"' for field in source.schema]
relation = duckdb_connection("parquet").from_arrow(source)
rows, total = relation.aggregate(f"count(*), sum(hash({', '.join(values)}))").fetchone()
print(json.dumps({"rows": rows, "digest": f"{rows} rows of {', '.join(source.schema.names)}, hash {total}"}))
