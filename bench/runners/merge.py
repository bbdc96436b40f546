"""Merges each source into a table in turn: python -m bench.runners.merge ENGINE JOB."""

import json
import resource
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import pyarrow.dataset as ds
from deltalake import DeltaTable

from bench.peers.duckdb_s3 import connect_to_s3
from bench.runners.sample import print_sample
from interop.engines.spark_session import spark_session

job = json.loads(sys.argv[2])
Merge = Callable[[str], object]


def statement(target: str, source: str) -> str:
    return job["statement"].replace("TARGET", target).replace("SOURCE", source)


def delta_rs(_: ExitStack) -> Merge:
    def merge(source: str) -> None:
        on = job["statement"].split(" ON ")[1].split("\n")[0]
        merger = DeltaTable(job["location"]).merge(ds.dataset(source).to_table(), on, "s", "t", streamed_exec=False)
        merger.when_matched_update_all().when_not_matched_insert_all().execute()

    return merge


def duckdb(_: ExitStack) -> Merge:
    connection = connect_to_s3()
    options = f"TYPE iceberg, ENDPOINT '{job['catalog']['uri']}', AUTHORIZATION_TYPE none, ACCESS_DELEGATION_MODE none"
    connection.execute(f"ATTACH '' AS lake ({options})")
    return lambda source: connection.execute(statement(f"lake.{job['location']}", f"'{source}'"))


def spark(stack: ExitStack) -> Merge:
    path = Path(job["location"])
    session = stack.enter_context(spark_session(path.parent))
    target = f"lake.{path.name}" if job["format"] == "iceberg" else f"delta.`{path}`"

    def merge(source: str) -> None:
        session.read.parquet(source).createOrReplaceTempView("incoming")
        session.sql(statement(target, "incoming"))

    return merge


with ExitStack() as resources:
    run = {"delta-rs": delta_rs, "DuckDB": duckdb, "Spark": spark}[sys.argv[1]](resources)
    for file in job["sources"]:
        start = time.perf_counter()
        run(file)
        print_sample(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF))
