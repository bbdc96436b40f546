"""The same as tpch.js, in DuckDB."""

import json
import resource
import sys
import tempfile
import time
from pathlib import Path

from interop.sql.oracle import answer_of, connect

job = json.loads(sys.argv[1])
with tempfile.TemporaryDirectory() as scratch:
    limit = {"memory_limit": f"{job['memory']}B"} if "memory" in job else {}
    connection = connect(temp_directory=scratch, **limit)
    connection.execute("SET parquet_metadata_cache = true")
    for name, file in job["tables"].items():
        connection.read_parquet(file).create_view(name)
    for run in range(job["runs"] + 1):
        for text in json.loads(Path(job["queries"]).read_text()):
            start = time.perf_counter()
            result = connection.execute(text)
            answer = None if run else answer_of(result)
            if run:
                result.to_arrow_table()
            ms = (time.perf_counter() - start) * 1000
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
            print(json.dumps({"answer": answer, "ms": ms, "peakBytes": peak}), flush=True)
