"""DuckDB's median time and rows for each filter on an Iceberg table: pruning.py TABLE FILTER..."""

import json
import statistics
import sys
import time

from interop.engines.duckdb_connection import duckdb_connection

connection = duckdb_connection("iceberg")
results = []
for where in sys.argv[2:]:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        rows = connection.sql(f"SELECT l_orderkey FROM iceberg_scan('{sys.argv[1]}') WHERE {where}").to_arrow_table()
        times.append((time.perf_counter() - start) * 1000)
    results.append({"ms": statistics.median(times), "rows": rows.num_rows})
print(json.dumps(results))
