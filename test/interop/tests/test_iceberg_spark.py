"""Iceberg tables that Spark wrote must read as Spark reads them."""

import os
from functools import cache

import pytest

from interop import lakekit_command as lakekit
from interop.generators.iceberg_histories import HISTORIES
from interop.generators.spark_table import SparkTable
from interop.oracle.filters import leaves, random_test
from interop.oracle.mirrors import check_mirror
from interop.oracle.same_rows import assert_same_rows
from interop.oracle.spark_rows import check_filters, check_state

MIRRORED = ["schema_evolution", "vectors_after_upgrade", "equality_deletes"]
every_table = pytest.mark.parametrize("name", HISTORIES)


@pytest.fixture(scope="module")
def made(spark, warehouse, pytestconfig):
    @cache
    def make(name):
        table = SparkTable(spark, warehouse / f"iceberg_{name}", "iceberg", pytestconfig.getoption("seed"))
        HISTORIES[name](table)
        return table

    return make


def snapshots(table):
    query = f"SELECT snapshot_id, string(committed_at) AS time FROM {table.name}.snapshots ORDER BY committed_at"
    return table.spark.sql(query).collect()


@every_table
def test_current_state(made, name):
    check_state(made(name))


@every_table
def test_filters(made, random, name):
    check_filters(random, made(name), 4)


@every_table
def test_snapshots(made, random, name):
    table = made(name)
    for snapshot in random.sample(snapshots(table), 2):
        check_state(table, f"VERSION AS OF {snapshot.snapshot_id}", "--snapshot", snapshot.snapshot_id)


def test_time_travel(made):
    table = made("schema_evolution")
    time = snapshots(table)[0].time
    check_state(table, f"TIMESTAMP AS OF '{time}'", "--as-of", time)


@pytest.mark.parametrize("ref", ["first", "audit", "main"])
def test_refs(made, ref):
    check_state(made("refs"), f"VERSION AS OF '{ref}'", "--ref", ref)


@pytest.mark.parametrize("kind", ["IN", "BETWEEN"])
def test_transforms_prune_no_matching_row(made, random, kind):
    table = made("transforms")
    rows = table.spark.table(table.name).toArrow()
    for name, column in leaves(rows):
        where = random_test(random, name, column, kind)
        assert_same_rows(lakekit.scan(table.path, "--where", where.sql), rows.filter(where.truth), order_by="id")


@pytest.mark.parametrize("name", ["vectors", "vectors_after_upgrade"])
def test_row_lineage(made, name):
    table = made(name)
    columns = "id,_pos,_row_id,_last_updated_sequence_number"
    expected = table.spark.sql(f"SELECT {columns} FROM {table.name}").toArrow()
    assert expected["_row_id"].null_count == 0
    assert_same_rows(lakekit.scan(table.path, "--select", columns), expected, order_by="id")


@pytest.mark.parametrize("name", HISTORIES if os.environ.get("LAKEKIT_SOAK") else MIRRORED)
def test_mirror(made, random, tmp_path, name):
    check_mirror(made(name).spark, random, made(name).path, "iceberg", tmp_path / "copy", name == "schema_evolution")
