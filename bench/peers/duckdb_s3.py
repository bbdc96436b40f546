"""DuckDB on an Iceberg folder that was copied to the S3 server that the environment names."""

import os
from collections.abc import Iterable
from functools import cache

import duckdb
import pyarrow as pa

from bench.peers.duckdb import connect
from bench.peers.job import Job


@cache
def connect_to_s3() -> duckdb.DuckDBPyConnection:
    connection = connect("iceberg")
    connection.load_extension(os.environ["DUCKDB_HTTPFS"])
    connection.execute(
        "CREATE SECRET (TYPE s3, KEY_ID ?, SECRET ?, ENDPOINT ?, REGION 'us-east-1', URL_STYLE 'path', USE_SSL false)",
        [
            os.environ["AWS_ACCESS_KEY_ID"],
            os.environ["AWS_SECRET_ACCESS_KEY"],
            os.environ["AWS_ENDPOINT_URL"].removeprefix("http://"),
        ],
    )
    # Its manual advises more threads than cores for remote files, since each thread waits for one request at a time.
    if threads := os.environ.get("DUCKDB_THREADS"):
        connection.execute(f"SET threads = {int(threads)}")
    return connection


def read(job: Job) -> Iterable[pa.RecordBatch]:
    result = connect_to_s3().execute(job.sql("iceberg_scan(?, allow_moved_paths = true)"), [job.source])
    return result.to_arrow_reader(65_536)
