"""Spark and DuckDB read a table in one format, and must find the rows of the table that it came from."""

import shutil
from pathlib import Path
from random import Random

import pyarrow as pa
import pytest
from pyspark.sql import DataFrame, SparkSession

from interop import lakekit_command as lakekit
from interop.engines.duckdb_connection import duckdb_connection
from interop.oracle.filters import random_filter
from interop.oracle.same_rows import assert_same_rows

# DuckDB spells literals of other types differently.
COMPARABLE = ["id", "flag", "num", "big", "price", "born", "kind", "label", "i32", "i64", "dec9", "words"]


def frame_of(spark: SparkSession, path: Path, table_format: str) -> DataFrame:
    return spark.read.format(table_format).load(str(path))


def check_rows(spark: SparkSession, random: Random, path: Path, table_format: str, expected: pa.Table) -> None:
    check_in_spark(spark, random, path, table_format, expected)
    check_in_duckdb(random, path, table_format, expected)


def check_in_spark(spark: SparkSession, random: Random, path: Path, table_format: str, expected: pa.Table) -> None:
    frame = frame_of(spark, path, table_format)
    assert_same_values(frame.toArrow(), expected)
    where = random_filter(random, expected)
    assert sorted(frame.where(where.sql).select("id").toArrow()["id"].to_pylist()) == ids_of(expected, where.truth)


def check_in_duckdb(random: Random, path: Path, table_format: str, expected: pa.Table) -> None:
    connection = duckdb_connection(table_format)
    connection.execute("SET TimeZone = 'UTC'")
    source = f"{table_format}_scan('{path}')"
    assert_same_values(connection.sql(f"FROM {source}").to_arrow_table(), expected)
    for _ in range(4):
        where = random_filter(random, expected.select([n for n in COMPARABLE if n in expected.column_names]), 1)
        found = connection.sql(f"SELECT id FROM {source} WHERE {where.sql}").fetchall()
        assert sorted(row[0] for row in found) == ids_of(expected, where.truth), where.sql


def assert_same_values(actual: pa.Table, expected: pa.Table) -> None:
    """The formats differ in their types of integers and in what may be null."""
    assert actual.sort_by("id").to_pylist() == expected.sort_by("id").to_pylist()


def ids_of(rows: pa.Table, mask: pa.Array) -> list[int]:
    return sorted(rows.filter(mask)["id"].to_pylist())


def check_mirror(
    spark: SparkSession, random: Random, source: Path, source_format: str, copy: Path, has_renames: bool = False
) -> None:
    """Works on a copy, which it relocates. Then it changes the copy, so that the second sync builds on the first."""
    other = "delta" if source_format == "iceberg" else "iceberg"
    expected = frame_of(spark, source, source_format).toArrow()
    shutil.copytree(source, copy)
    lakekit.run("relocate", copy)
    if source_format == "delta" and b"columnMapping.mode" in lakekit.run("info", copy):
        with pytest.raises(AssertionError, match="has no field id, though others have; rewrite"):
            lakekit.run("sync", copy, "--to", other)
        lakekit.run("compact", copy, "--sort-by", "id")
    lakekit.run("sync", copy, "--to", other)
    lakekit.run("delete", copy, "--where", "id % 7 = 0")
    lakekit.run("sync", copy, "--to", other)
    expected = expected.filter([number % 7 != 0 for number in expected["id"].to_pylist()])
    assert b"all is sound" in lakekit.run("check", copy, "--deep")
    check_in_spark(spark, random, copy, other, expected)
    if source_format == "iceberg":
        assert_same_rows(frame_of(spark, copy, "iceberg").toArrow(), expected, order_by="id")
    if source_format == "iceberg" and has_renames:
        # DuckDB finds a Delta table's columns by name, so it needs what sync's warning says.
        lakekit.run("compact", copy, "--sort-by", "id")
        lakekit.run("sync", copy, "--to", other, "--rebuild")
    check_in_duckdb(random, copy, other, expected)
