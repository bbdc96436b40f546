"""One suite for the SQL, Hive and Glue catalogs, which lakekit and PyIceberg share through one .pyiceberg.yaml.

pointer.test.js starts the servers and writes that file.
"""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import boto3
import pyarrow as pa
import pytest
from pyiceberg.catalog import load_catalog
from pyiceberg.exceptions import CommitFailedException
from pyiceberg.table import Table

SCHEMA = pa.schema([("id", pa.int64()), ("engine", pa.string())])


class Engines:
    def __init__(self, name: str) -> None:
        self.name, self.catalog = name, load_catalog(name)

    def attempt(self, *args: object, stdin: str = "") -> subprocess.CompletedProcess:
        command = [os.environ["LAKEKIT_NODE"], "bin/lakekit.js", *map(str, args)]
        return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120)

    def run(self, *args: object, stdin: str = "", flag: str = "--catalog") -> str:
        done = self.attempt(*args, *([flag, self.name] if flag else []), stdin=stdin)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def append(self, table: str, number: int) -> None:
        self.run("append", table, "-", "--input-format", "jsonl", stdin=json.dumps({"id": number}))

    def append_by_pyiceberg(self, table: str, number: int) -> None:
        for tries_left in reversed(range(30)):
            try:
                # Its client of Hive cannot be shared between threads.
                load_catalog(self.name).load_table(table).append(pa.Table.from_pylist([{"id": number}], SCHEMA))
                break
            except CommitFailedException:
                if not tries_left:
                    raise

    def assert_ids(self, table: str, expected: list[int]) -> None:
        assert sorted(json.loads(line)["id"] for line in self.run("scan", table).splitlines()) == expected
        assert ids_of(self.catalog.load_table(table)) == expected


def ids_of(table: Table) -> list[int]:
    return sorted(table.scan().to_arrow()["id"].to_pylist())


@pytest.fixture(scope="module", params=["sqlite", "postgres", "hive", "glue"])
def both(request: pytest.FixtureRequest) -> Engines:
    return Engines(request.param)


def test_racing_writers_lose_nothing(both: Engines) -> None:
    both.run("create", "race.t", "--schema", "id long, engine string")
    with ThreadPoolExecutor(4) as pool:
        writes = [pool.submit([both.append, both.append_by_pyiceberg][n % 2], "race.t", n) for n in range(12)]
    for write in writes:
        write.result()
    both.assert_ids("race.t", list(range(12)))


def test_a_table_of_pyicebergs_is_changed_renamed_dropped_and_registered(both: Engines) -> None:
    both.catalog.create_namespace("theirs")
    both.catalog.create_table("theirs.a", SCHEMA)
    both.append_by_pyiceberg("theirs.a", 1)
    both.run("alter", "theirs.a", "--add-column", "tags list<int>", "--move-column", "tags")
    both.run("rename", "theirs.a", "theirs.b")
    both.append("theirs.b", 2)
    assert [json.loads(line)["table"] for line in both.run("tables", "theirs").splitlines()] == ["theirs.b"]
    assert "already" in both.attempt("create", "theirs.b", "--schema", "id int", "--catalog", both.name).stderr
    file = both.catalog.load_table("theirs.b").metadata_location
    both.run("drop", "theirs.b", "--yes")
    assert not both.catalog.table_exists("theirs.b")
    both.run("register", "theirs.c", file)
    both.assert_ids("theirs.c", [1, 2])


def test_namespaces_have_properties(both: Engines) -> None:
    both.run("namespace", "team", "--create", "--set-property", "owner=data", "--set-property", "tier=1")
    both.run("namespace", "team", "--set-property", "region=eu", "--unset-property", "tier")
    properties = both.catalog.load_namespace_properties("team")
    assert (properties["owner"], "tier" in properties, properties["region"]) == ("data", False, "eu")
    both.run("namespace", "team", "--drop")
    assert ("team",) not in both.catalog.list_namespaces()


def test_a_mirror_is_kept_current(both: Engines, tmp_path: Path) -> None:
    both.run("create", tmp_path / "t", "--schema", "id long", "--table-format", "delta", flag="")
    for number in range(2):
        both.run("sql", f"INSERT INTO read('{tmp_path}/t') VALUES ({number})", flag="")
        both.run("sync", tmp_path / "t", "--to", "iceberg", "--register", "mirrors.t", flag="--target-catalog")
    both.assert_ids("mirrors.t", [0, 1])
    assert "is a mirror" in both.attempt("compact", "mirrors.t", "--catalog", both.name).stderr


def test_glue_names_delta_tables(tmp_path: Path) -> None:
    both = Engines("glue")
    both.run("create", tmp_path / "t", "--schema", "id long", "--table-format", "delta", flag="")
    both.catalog.create_namespace("deltas")
    glue = boto3.client("glue", "us-east-1", endpoint_url=both.catalog.properties["glue.endpoint"])
    storage = {"Location": "s3://none/__PLACEHOLDER__", "SerdeInfo": {"Parameters": {"path": f"file:{tmp_path}/t"}}}
    for name, provider in [("t", "delta"), ("plain", "parquet")]:
        table = {"Name": name, "StorageDescriptor": storage, "Parameters": {"spark.sql.sources.provider": provider}}
        glue.create_table(DatabaseName="deltas", TableInput=table)
    both.append("deltas.t", 1)
    assert both.run("count", tmp_path / "t", flag="") == "1\n"
    assert "neither an Iceberg nor a Delta" in both.attempt("scan", "deltas.plain", "--catalog", "glue").stderr
