"""Prints what other engines read from exported files: DuckDB for the text formats, PyArrow for the others."""

import json
import sys
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

TYPES = {"id": "BIGINT", "total": "DECIMAL(20, 2)", "day": "DATE", "who": "JSON", "tags": "JSON"}


def read(file: Path) -> list[dict]:
    if file.suffix == ".parquet":
        return pq.ParquetFile(file).read().to_pylist()
    if file.suffix == ".arrow":
        return pa.ipc.open_stream(file).read_all().to_pylist()
    if file.suffix == ".jsonl":
        names = json.loads(file.read_text().splitlines()[0])
        types = {name: TYPES.get(name, "VARCHAR") for name in names}
        relation = duckdb.read_json(str(file), columns=types, hive_partitioning=False)
    else:
        relation = duckdb.read_csv(str(file), header=True, dtype=TYPES, allow_quoted_nulls=False)
    rows = relation.to_arrow_table().to_pylist()
    return [row | {name: json.loads(row[name] or "null") for name in ["who", "tags"]} for row in rows]


def read_export(path: Path) -> list[dict]:
    files = path.glob("part-*") if path.is_dir() else [path]
    return sorted((row for file in files for row in read(file)), key=lambda row: row["id"])


print(json.dumps({path.name: read_export(path) for path in Path(sys.argv[1]).iterdir()}, default=str))
