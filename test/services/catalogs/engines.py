"""PyIceberg, Spark and lakekit take turns, and then race, on tables in one REST catalog. engines.test.js starts it."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pytest
from pyiceberg.catalog import load_catalog
from pyiceberg.exceptions import CommitFailedException
from pyspark.sql import SparkSession

from interop.engines.spark_session import spark_session

PROPERTIES: dict[str, str] = json.loads(os.environ["CATALOG_PROPERTIES"])
SCHEMA = pa.schema([("id", pa.int64()), ("engine", pa.string())])

Rows = list[tuple[int, str]]


def rows_of(engine: str, ids: Iterable[int]) -> Rows:
    return [(number, engine) for number in ids]


class Lakekit:
    name = "lakekit"

    def run(self, *args: str, stdin: str = "") -> str:
        options = [f"--catalog-option={key}={value}" for key, value in PROPERTIES.items()]
        command = [os.environ["LAKEKIT_NODE"], "bin/lakekit.js", *args, "--catalog", PROPERTIES["uri"], *options]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def create(self, table: str) -> None:
        self.run("create", table, "--schema", "id long, engine string", "--partition-by", "engine")

    def append(self, table: str, ids: Iterable[int]) -> None:
        lines = "".join(f'{{"id": {number}, "engine": "lakekit"}}\n' for number in ids)
        self.run("append", table, "-", "--input-format", "jsonl", stdin=lines)

    def delete(self, table: str, where: str) -> None:
        self.run("delete", table, "--where", where)

    def read(self, table: str) -> Rows:
        return [(int(row["id"]), row["engine"]) for row in map(json.loads, self.run("scan", table).splitlines())]


class PyIceberg:
    name = "pyiceberg"

    def __init__(self) -> None:
        self.catalog = load_catalog("rest", **PROPERTIES)

    def create(self, table: str) -> None:
        self.catalog.create_namespace_if_not_exists(table.split(".")[0])
        self.catalog.create_table(table, SCHEMA)

    def append(self, table: str, ids: Iterable[int]) -> None:
        rows = pa.Table.from_pylist([{"id": number, "engine": self.name} for number in ids], SCHEMA)
        while True:
            try:
                return self.catalog.load_table(table).append(rows)
            except CommitFailedException:
                continue

    def delete(self, table: str, where: str) -> None:
        self.catalog.load_table(table).delete(where)

    def read(self, table: str) -> Rows:
        return [(row["id"], row["engine"]) for row in self.catalog.load_table(table).scan().to_arrow().to_pylist()]


class Spark:
    name = "spark"

    def __init__(self, session: SparkSession) -> None:
        self.sql = session.sql
        settings = {"type": "rest", "cache-enabled": "false", "s3.path-style-access": "true", **PROPERTIES}
        session.conf.set("spark.sql.catalog.rest", "org.apache.iceberg.spark.SparkCatalog")
        for key, value in {**settings, "client.region": PROPERTIES["s3.region"]}.items():
            session.conf.set(f"spark.sql.catalog.rest.{key}", value)

    def create(self, table: str, version: int = 2) -> None:
        properties = f"'format-version' = '{version}', 'write.delete.mode' = 'merge-on-read'"
        self.sql(f"CREATE NAMESPACE IF NOT EXISTS rest.{table.split('.')[0]}")
        self.sql(f"CREATE TABLE rest.{table} (id bigint, engine string) TBLPROPERTIES ({properties})")

    def append(self, table: str, ids: Iterable[int]) -> None:
        self.sql(f"INSERT INTO rest.{table} VALUES " + ", ".join(f"({number}, 'spark')" for number in ids))

    def delete(self, table: str, where: str) -> None:
        self.sql(f"DELETE FROM rest.{table} WHERE {where}")

    def read(self, table: str) -> Rows:
        return [tuple(row) for row in self.sql(f"SELECT id, engine FROM rest.{table}").collect()]


Engine = Lakekit | PyIceberg | Spark


@pytest.fixture(scope="module")
def engines() -> Iterator[list[Engine]]:
    with tempfile.TemporaryDirectory() as warehouse, spark_session(Path(warehouse)) as session:
        yield [Lakekit(), PyIceberg(), Spark(session)]


def assert_all_read(engines: list[Engine], table: str, expected: Rows) -> None:
    assert {engine.name: sorted(engine.read(table)) for engine in engines} == {
        engine.name: sorted(expected) for engine in engines
    }


@pytest.mark.parametrize("creator", range(3))
def test_each_engine_reads_the_commits_of_the_others(engines: list[Engine], creator: int) -> None:
    table = f"turns.by_{engines[creator].name}"
    engines[creator].create(table)
    rows: Rows = []
    for turn, engine in enumerate(engines):
        engine.append(table, range(turn * 10, turn * 10 + 10))
        rows += rows_of(engine.name, range(turn * 10, turn * 10 + 10))
    for turn, engine in enumerate(engines):
        engine.delete(table, f"id IN ({turn}, {10 + turn}, {20 + turn})")
    assert_all_read(engines, table, [row for row in rows if row[0] % 10 > 2])


def test_deletion_vectors_go_both_ways(engines: list[Engine]) -> None:
    lakekit, _, spark = engines
    spark.create("turns.vectors", version=3)
    lakekit.append("turns.vectors", range(10))
    for number, engine in enumerate([spark, lakekit, spark]):
        engine.delete("turns.vectors", f"id = {number}")
    assert_all_read(engines, "turns.vectors", rows_of("lakekit", range(3, 10)))


def test_racing_writers_lose_nothing(engines: list[Engine]) -> None:
    lakekit = engines[0]
    lakekit.run("create", "race.all", "--schema", "id long, engine string", "--property", "commit.retry.num-retries=99")
    shares = [(engine, range(at * 6, at * 6 + 6)) for at, engine in enumerate([lakekit, *engines])]

    def write(engine: Engine, ids: range) -> None:
        for number in ids:
            engine.append("race.all", [number])

    with ThreadPoolExecutor(len(shares)) as pool:
        for future in [pool.submit(write, *share) for share in shares]:
            future.result()
    assert_all_read(engines, "race.all", [row for engine, ids in shares for row in rows_of(engine.name, ids)])
