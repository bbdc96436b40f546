"""What happens to each Iceberg table that Spark makes."""

import re
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import pyarrow as pa

from interop.engines.iceberg_commits import commit_equality_deletes
from interop.generators.spark_table import SparkTable

MERGE_ON_READ = {f"write.{verb}.mode": "merge-on-read" for verb in ("delete", "update", "merge")}
SMALL_PAGES = {"write.parquet.page-row-limit": 100, "write.parquet.row-group-size-bytes": 20_000}
TRANSFORMS = [
    "bucket(3, id), bucket(2, label), bucket(2, price)",
    "bucket(2, born), bucket(2, seen), bucket(2, blob), bucket(2, huge)",
    "truncate(500, num), truncate(2, label)",
    "truncate(5000, price), truncate(1, blob), truncate(100, id)",
    "years(born), hours(seen)",
    "months(born), days(wall)",
    "years(wall), months(seen), flag",
    "kind, small",
]


def transforms(table: SparkTable) -> None:
    """One commit under each partitioning, so every filter meets every transform."""
    table.create({"format-version": 2}, TRANSFORMS[0])
    for old, new in pairwise(TRANSFORMS):
        table.alter(*(f"DROP PARTITION FIELD {field}" for field in partition_fields(old)))
        table.alter(*(f"ADD PARTITION FIELD {field}" for field in partition_fields(new)))
        table.insert(100)


def partition_fields(spec: str) -> list[str]:
    return re.findall(r"\w+(?:\(.*?\))?", spec)


def version_1(table: SparkTable) -> None:
    """In version 1 a dropped partition field stays in the spec, with the void transform."""
    table.create({"format-version": 1, "write.parquet.compression-codec": "gzip"}, "kind, months(born)")
    table.alter("DROP PARTITION FIELD kind", "ADD PARTITION FIELD place.city")
    table.insert()
    table.sql("DELETE FROM {t} WHERE num < -500")


def schema_evolution(table: SparkTable) -> None:
    table.create({"format-version": 2}, "small")
    table.alter(
        "ALTER COLUMN num TYPE bigint",
        "ALTER COLUMN small TYPE bigint",
        "ALTER COLUMN ratio TYPE double",
        "ALTER COLUMN price TYPE decimal(20, 2)",
        "ALTER COLUMN place.code TYPE bigint",
        "DROP COLUMN label",
        "ADD COLUMN label string FIRST",
    )
    table.insert(num="#")
    table.alter(
        "RENAME COLUMN big TO swapped",
        "RENAME COLUMN num TO big",
        "RENAME COLUMN place.city TO town",
        "ADD COLUMN place.floor int",
        "RENAME COLUMN parts.element.n TO amount",
        "DROP COLUMN parts.element.unit",
        "ADD COLUMN sizes.value.note string",
    )


def row_changes(table: SparkTable, version: int, upgrade: bool = False) -> None:
    table.create({"format-version": version, **MERGE_ON_READ, **SMALL_PAGES}, "flag")
    table.insert(3000)
    table.sql("DELETE FROM {t} WHERE pmod(id, 7) = 0 OR id BETWEEN 1000 AND 1500")
    if upgrade:
        table.alter("SET TBLPROPERTIES ('format-version' = '3')")
    table.sql(
        "UPDATE {t} SET label = 'changed' WHERE flag AND small = 1",
        """MERGE INTO {t} t USING (SELECT id * 11 AS id FROM range(100)) s ON t.id = s.id
           WHEN MATCHED AND t.num < 0 THEN DELETE WHEN MATCHED THEN UPDATE SET num = 0""",
    )
    table.insert()


def equality_deletes(table: SparkTable) -> None:
    """Rows that come after a delete survive it, and its keys still match once their column is promoted."""
    table.create({"format-version": 2, **MERGE_ON_READ})
    commit_equality_deletes(table.spark, table.path, pa.table({"id": range(0, 400, 3)}))
    table.insert()
    pairs = pa.table({"small": pa.array([1, None, -2, None], pa.int32()), "kind": ["plain", "é語", None, None]})
    commit_equality_deletes(table.spark, table.path, pairs)
    table.alter("ALTER COLUMN small TYPE bigint")
    table.insert()
    table.sql("DELETE FROM {t} WHERE pmod(id, 5) = 0")


def refs(table: SparkTable) -> None:
    """A tag keeps the schema of its day, and a branch takes today's."""
    table.create({"format-version": 2, **MERGE_ON_READ})
    table.alter("CREATE TAG first", "CREATE BRANCH audit")
    table.insert(into=".branch_audit")
    table.sql("DELETE FROM {t}.branch_audit WHERE small = 0")
    table.alter("ADD COLUMN added int")
    table.insert(added="1")


HISTORIES: dict[str, Callable[[SparkTable], None]] = {
    "transforms": transforms,
    "version_1": version_1,
    "schema_evolution": schema_evolution,
    "position_deletes": partial(row_changes, version=2),
    "vectors": partial(row_changes, version=3),
    "vectors_after_upgrade": partial(row_changes, version=2, upgrade=True),
    "equality_deletes": equality_deletes,
    "refs": refs,
}
