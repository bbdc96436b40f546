"""Adopted files, promoted mirrors, sorted files and bloom filters, as other engines see them."""

import json
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.dataset as ds
import pytest

from interop import lakekit_command as lakekit
from interop.engines.duckdb_connection import duckdb_connection
from interop.generators.spark_table import SparkTable
from interop.oracle.mirrors import check_rows, frame_of

FORMATS = ["iceberg", "delta"]


@pytest.mark.parametrize("table_format", FORMATS)
def test_a_hive_folder_is_adopted_mirrored_and_promoted(spark, random, seed, tmp_path, table_format):
    path, other = tmp_path / "t", FORMATS[table_format == "iceberg"]
    rows = spark.sql(SparkTable(spark, path, table_format, seed).new_rows(120, {}))
    rows.write.partitionBy("kind").parquet(str(path))
    expected = spark.read.parquet(str(path)).toArrow()
    lakekit.run("add-files", path, path, "--create", "--table-format", table_format)
    check_rows(spark, random, path, table_format, expected)

    lakekit.run("sync", path, "--to", other, "--promote")
    lakekit.run("update", path, "--set", "id = id", "--where", "id % 2 = 0")
    check_rows(spark, random, path, other, expected)
    if other == "delta":
        spark.sql(f"DELETE FROM delta.`{path}` WHERE id < 100")
        assert lakekit.count(path) == 20


def test_spark_can_neither_write_to_a_delta_mirror_nor_vacuum_it(spark, tmp_path):
    lakekit.run("sql", f"CREATE TABLE read('{tmp_path}/t') AS SELECT 1 AS id")
    lakekit.run("sync", tmp_path / "t", "--to", "delta")
    for statement in ["INSERT INTO {} VALUES (2)", "VACUUM {}"]:
        with pytest.raises(Exception, match="lakekitMirror"):
            spark.sql(statement.format(f"delta.`{tmp_path}/t`"))


def test_spark_takes_no_answer_from_bounds_that_delta_has_cut(spark, tmp_path):
    query = "SELECT TIMESTAMPTZ '2026-01-01 00:00:00.000123Z' AS at, 0.1::double AS x"
    lakekit.run("sql", f"CREATE TABLE read('{tmp_path}/t') USING delta AS {query}")
    lakekit.run("sync", tmp_path / "t", "--to", "iceberg")
    for column, value in [("at", datetime(2026, 1, 1, 0, 0, 0, 123, UTC)), ("x", 0.1)]:
        found = frame_of(spark, tmp_path / "t", "iceberg").selectExpr(f"min({column})", f"max({column})").toArrow()
        assert [column[0].as_py() for column in found.columns] == [value, value]


def test_a_sort_order_and_bloom_filters_serve_other_engines(spark, tmp_path):
    path, given = tmp_path / "t", tmp_path / "given"
    ids = [number * 7919 % 5000 * 2 for number in range(5000)]
    ds.write_dataset(pa.table({"id": ids, "word": [f"w{number}" for number in ids]}), given, format="parquet")
    bloom = [f"--property=write.parquet.bloom-filter-enabled.column.{name}=true" for name in ["id", "word"]]
    lakekit.run("create", path, "--schema", "id long, word string", *bloom)
    lakekit.run("alter", path, "--sort-by", "id DESC")
    lakekit.run("append", path, given)
    assert spark.read.format("iceberg").load(f"{path}#files").select("sort_order_id").collect() == [(1,)]
    assert frame_of(spark, path, "iceberg").where("word IN ('w4', 'w5') OR id = 6").collect() == [(6, "w6"), (4, "w4")]

    file, connection = json.loads(lakekit.run("files", path))["file"], duckdb_connection("parquet")

    def is_excluded(column, value):
        probe = "SELECT bloom_filter_excludes FROM parquet_bloom_probe(?, ?, ?)"
        return connection.execute(probe, [file, column, value]).fetchone()[0]

    for column, spell in [("id", int), ("word", "w{}".format)]:
        assert not any(is_excluded(column, spell(number)) for number in range(0, 200, 2))
        assert sum(is_excluded(column, spell(number)) for number in range(1, 200, 2)) > 90
