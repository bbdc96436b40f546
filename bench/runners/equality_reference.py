"""Writes the rows of an equality table as an Arrow stream, by an anti-join of its files, since no peer reads it."""

import sys
from pathlib import Path

import pyarrow as pa

from interop.engines.duckdb_connection import duckdb_connection

files = [str(file) for file in Path(sys.argv[1]).glob("data/*.parquet")]
deletes = [file for file in files if "deletes" in Path(file).name]
data = [file for file in files if file not in deletes]
query = "FROM read_parquet(?) AS data ANTI JOIN read_parquet(?) AS deletes USING (l_orderkey)"
connection = duckdb_connection("parquet")
batches = connection.execute(query, [data, deletes]).to_arrow_reader()
with pa.ipc.new_stream(sys.stdout.buffer, batches.schema) as stream:
    for batch in batches:
        stream.write_batch(batch)
