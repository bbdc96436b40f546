"""Polars, whose batches keep its own string views, since plain Utf8 would cost it a copy."""

from collections.abc import Iterable

import polars as pl
import pyarrow as pa

from bench.peers.job import Job

SCANS = {"iceberg": pl.scan_iceberg, "delta": pl.scan_delta, "parquet": pl.scan_parquet}


def read(job: Job) -> Iterable[pa.RecordBatch]:
    query = SCANS[job.format](job.source)
    for column, compare, value in job.comparisons():
        query = query.filter(compare(pl.col(column), value))
    if job.select:
        query = query.select(job.select)
    frames = query.collect_batches() if job.method == "stream" else [query.collect()]
    for frame in frames:
        yield from frame.to_arrow(compat_level=pl.CompatLevel.newest()).to_batches()
