"""Checks in which Spark's own read of a table is the expected result."""

from random import Random

from interop import lakekit_command as lakekit
from interop.generators.spark_table import SparkTable
from interop.oracle.filters import random_filter
from interop.oracle.same_rows import assert_same_rows


def check_state(table: SparkTable, clause: str = "", *args: object) -> None:
    """`clause` names a state of the table to Spark, and `args` name it to lakekit."""
    expected = table.spark.sql(f"SELECT * FROM {table.name} {clause}").toArrow()
    assert_same_rows(lakekit.scan(table.path, *args), expected, order_by="id")
    assert lakekit.count(table.path, *args) == expected.num_rows


def check_filters(random: Random, table: SparkTable, count: int) -> None:
    frame = table.spark.sql(f"SELECT * FROM {table.name}")
    rows = frame.toArrow()
    for _ in range(count):
        where = random_filter(random, rows).sql
        columns = ["id", *random.sample([name for name in rows.column_names if name != "id"], 3)]
        expected = frame.where(where).select(columns).toArrow()
        result = lakekit.scan(table.path, "--where", where, "--select", ",".join(columns))
        assert_same_rows(result, expected, order_by="id")
        assert lakekit.count(table.path, "--where", where) == expected.num_rows
