"""Delta tables that Spark wrote must read as Spark reads them."""

import os

import pytest

from interop import lakekit_command as lakekit
from interop.generators.delta_histories import HISTORIES
from interop.generators.spark_table import SparkTable
from interop.oracle.mirrors import check_mirror
from interop.oracle.spark_rows import check_filters, check_state

# Spark takes half a minute over each.
NAMES = list(HISTORIES) if os.environ.get("LAKEKIT_SOAK") else ["v2_checkpoint", "type_widening"]


@pytest.fixture(scope="module", params=NAMES)
def table(request, spark, warehouse):
    table = SparkTable(spark, warehouse / f"delta_{request.param}", "delta", request.config.getoption("seed"))
    HISTORIES[request.param](table)
    return table


def test_current_state(table):
    check_state(table)


def test_filters(table, random):
    check_filters(random, table, 4)


def test_time_travel(table, random):
    history = table.spark.sql(f"DESCRIBE HISTORY {table.name}").selectExpr("version", "string(timestamp) AS time")
    by_version, by_time = random.choices(history.collect()[1:], k=2)
    check_state(table, f"VERSION AS OF {by_version.version}", "--version", by_version.version)
    check_state(table, f"TIMESTAMP AS OF '{by_time.time}'", "--as-of", by_time.time)


def test_mirror(table, random, tmp_path):
    if "type_widening" in table.path.name:
        with pytest.raises(AssertionError, match="column small was widened from integer to double"):
            lakekit.run("sync", table.path, "--to", "iceberg")
        return
    check_mirror(table.spark, random, table.path, "delta", tmp_path / "copy")
