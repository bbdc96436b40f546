"""Random writes and maintenance, in turns with Spark, must leave what a simple model predicts in every engine."""

import json
import os
from functools import cache
from random import Random

import numpy as np
import pyarrow as pa
import pytest
from deltalake import DeltaTable, QueryBuilder
from pyiceberg.table import StaticTable

from interop import lakekit_command as lakekit
from interop.engines.duckdb_connection import duckdb_connection
from interop.generators.modelled_table import COLUMNS, PARTITIONINGS, ModelledTable
from interop.oracle.applied_changes import changes, check_changes, row_texts
from interop.oracle.filters import random_filter
from interop.oracle.same_rows import assert_same_rows

ROWS = ["append", "overwrite", "delete", "update", "upsert", "compact", "undo", "spark_insert", "spark_delete"]
MORE = ["delete", "upsert", "spark_update", "spark_compact"]
ALTERATIONS = ["widen", "rename", "readd"]
COPY_ON_WRITE = [f"write.{kind}.mode=copy-on-write" for kind in ("delete", "update", "merge")]
VECTORS = ["delta.enableDeletionVectors=true", "delta.checkpointInterval=4"]
MAPPED = ["delta.columnMapping.mode=name", "delta.enableTypeWidening=true", "delta.enableRowTracking=true"]
# The format, the properties and the steps that are taken beside ROWS.
TABLES = {
    "iceberg_v2": ("iceberg", ["commit.manifest.min-count-to-merge=3"], [*ALTERATIONS, "repartition"]),
    "iceberg_copied": ("iceberg", [*COPY_ON_WRITE, "write.parquet.compression-codec=gzip"], ["repartition", "upgrade"]),
    "iceberg_v3": ("iceberg", ["commit.manifest.min-count-to-merge=2"], [*ALTERATIONS, "upgrade"]),
    "delta_feed": ("delta", [*VECTORS, "delta.enableChangeDataFeed=true"], []),
    "delta_plain": ("delta", [], []),
    "delta_mapped": ("delta", [*VECTORS, *MAPPED], ALTERATIONS),
}
ROUNDS = 2 if os.environ.get("LAKEKIT_SOAK") else 1
NAMES = list(TABLES) if ROUNDS > 1 else ["iceberg_v2", "iceberg_v3", "delta_feed"]
STABLE = ["id", *COLUMNS]
every_table = pytest.mark.parametrize("name", NAMES)


@pytest.fixture(scope="module")
def made(spark, warehouse, pytestconfig):
    @cache
    def make(name):
        table_format, properties, extra = TABLES[name]
        random = Random(f"{pytestconfig.getoption('seed')} {name}")
        rng = np.random.default_rng(random.getrandbits(32))
        table = ModelledTable(spark, warehouse / f"random_{name}", table_format, rng, random)
        partitioning = random.choice(PARTITIONINGS if table_format == "iceberg" else ["", "flag", "born, i32"])
        table.create("--partition-by", partitioning, *(f"--property={pair}" for pair in properties))
        steps = (ROWS + random.sample(MORE, 2) + extra) * ROUNDS
        random.shuffle(steps)
        table.play([*(["evolve"] if "widen" in extra else []), *steps, "expire", "delete"])
        return table

    return make


def retained(table):
    history = [json.loads(line) for line in table.run("history").splitlines()]
    known = {row.get("snapshot_id", row.get("version")) for row in history}
    return [state for state in table.states if state in known]


@every_table
def test_spark_reads_every_retained_state(made, name):
    table = made(name)
    assert_same_rows(table.spark.sql(f"SELECT * FROM {table.name}").toArrow(), table.rows, order_by="id")
    assert_same_rows(lakekit.scan(table.path), table.rows, order_by="id")
    assert 1 < len(retained(table)) < len(table.states)
    for state in retained(table):
        rows = table.spark.sql(f"SELECT * FROM {table.name} VERSION AS OF {state}").toArrow()
        assert_same_rows(rows, table.states[state], order_by="id")


@every_table
def test_spark_prunes_no_matching_row(made, random, name):
    table = made(name)
    for _ in range(6 * ROUNDS):
        where = random_filter(random, table.rows, 1)
        found = table.spark.sql(f"SELECT * FROM {table.name}").where(where.sql)
        assert_same_rows(found.select("id").toArrow(), table.rows.filter(where.truth).select(["id"]), order_by="id")


@every_table
def test_check_finds_nothing(made, name):
    assert "all is sound" in made(name).run("check", "--deep", "--strict")


@every_table
def test_changes_lead_from_state_to_state(made, random, name):
    table = made(name)
    states = retained(table)
    for _ in range(3 * ROUNDS):
        first, last = (states[at] for at in sorted(random.sample(range(len(states)), 2)))
        changed = changes(table.path, "--from", first, "--to", last)
        check_changes(changed, table.states[first], table.states[last], STABLE)


def test_changes_are_sparks(made):
    table = made("delta_feed")
    first = retained(table)[0]
    expected = table.spark.sql(f"SELECT * FROM table_changes_by_path('{table.path}', {first + 1})").toArrow()
    columns = [*STABLE, "_change_type", "_commit_version"]
    assert sorted(row_texts(changes(table.path, "--from", first), columns)) == sorted(row_texts(expected, columns))


@pytest.mark.parametrize("name", [name for name in NAMES if "upgrade" in TABLES[name][2]])
def test_row_ids_are_unique_and_as_spark_reads_them(made, name):
    table = made(name)
    table.append()
    columns = "id,_row_id,_last_updated_sequence_number"
    expected = table.spark.sql(f"SELECT {columns} FROM {table.name}").toArrow()
    assert len(set(expected["_row_id"].to_pylist()) - {None}) == table.rows.num_rows
    assert_same_rows(lakekit.scan(table.path, "--select", columns), expected, order_by="id")


@pytest.mark.parametrize("name", [name for name in NAMES if name.startswith("iceberg")])
def test_pyiceberg(made, random, name):
    table = made(name)
    opened = StaticTable.from_metadata(str(table.path))
    assert_same_rows(opened.scan().to_arrow(), table.rows, order_by="id")
    for wanted in random.sample(table.rows["id"].to_pylist(), 3):
        assert opened.scan(f"id = {wanted}").to_arrow()["id"].to_pylist() == [wanted]


@every_table
def test_duckdb(made, random, name):
    table = made(name)
    connection = duckdb_connection(table.format)
    connection.execute("SET TimeZone = 'UTC'")
    source = f"{table.format}_scan('{table.path}')"
    assert_same_rows(connection.sql(f"FROM {source}").to_arrow_table(), table.rows, order_by="id")
    for _ in range(4):
        where = random_filter(random, table.rows.select(["id", "flag", "i32", "i64", "dec9", "born", "words"]), 1)
        found = connection.sql(f"SELECT id FROM {source} WHERE {where.sql}").to_arrow_table()
        assert_same_rows(found, table.rows.filter(where.truth).select(["id"]), order_by="id")


@pytest.mark.parametrize("name", [name for name in NAMES if name in ("delta_feed", "delta_plain")])
def test_delta_rs(made, name):
    table = made(name)
    rows = pa.table(QueryBuilder().register("t", DeltaTable(table.path)).execute("SELECT * FROM t").read_all())
    assert_same_rows(pa.Table.from_pylist(rows.to_pylist(), table.rows.schema), table.rows, order_by="id")
