"""What happens to each Delta table that Spark makes."""

from collections.abc import Callable
from functools import partial

from interop.generators.spark_table import SparkTable


def column_mapping(table: SparkTable, mode: str) -> None:
    table.create({"delta.columnMapping.mode": mode}, "small")
    table.alter("DROP COLUMN label", "ADD COLUMN label string")
    table.insert()
    table.alter(
        "RENAME COLUMN small TO tiny",
        "RENAME COLUMN num TO small",
        "RENAME COLUMN place.city TO town",
        "RENAME COLUMN parts.element.n TO amount",
        "ADD COLUMN sizes.value.note string",
    )


def checkpoints(table: SparkTable, properties: dict[str, object]) -> None:
    """Vectors are replaced on both sides of a checkpoint."""
    table.create({"delta.checkpointInterval": 3, "delta.enableDeletionVectors": "true", **properties})
    table.insert(3000)
    table.sql(
        "DELETE FROM {t} WHERE pmod(id, 7) = 0 OR id BETWEEN 1000 AND 1500",
        "UPDATE {t} SET label = 'changed' WHERE small = 1",
        "DELETE FROM {t} WHERE num < -800",
    )
    assert list(table.path.glob("_delta_log/*3.checkpoint*"))
    assert list(table.path.glob("deletion_vector_*"))


def type_widening(table: SparkTable) -> None:
    table.create({"delta.enableTypeWidening": "true"}, tiny="tinyint(pmod(#, 200) - 100)")
    table.alter(
        "ALTER COLUMN tiny TYPE int",
        "ALTER COLUMN small TYPE double",
        "ALTER COLUMN num TYPE bigint",
        "ALTER COLUMN big TYPE decimal(22, 2)",
        "ALTER COLUMN ratio TYPE double",
        "ALTER COLUMN price TYPE decimal(20, 4)",
        "ALTER COLUMN born TYPE timestamp_ntz",
        "ALTER COLUMN parts.element.n TYPE bigint",
    )
    table.insert(tiny="int(pmod(#, 100000))", num="#")


def partitions(table: SparkTable) -> None:
    """Nearly every row has a partition of its own, so the table is kept short."""
    columns = "flag, small, big, ratio, price, born, seen, wall, kind"
    table.create({}, columns, count=30)
    table.insert(10)


HISTORIES: dict[str, Callable[[SparkTable], None]] = {
    "mapping_by_id": partial(column_mapping, mode="id"),
    "mapping_by_name": partial(column_mapping, mode="name"),
    "classic_checkpoint": partial(
        checkpoints,
        properties={"delta.checkpoint.writeStatsAsJson": "false", "delta.checkpoint.writeStatsAsStruct": "true"},
    ),
    "v2_checkpoint": partial(
        checkpoints, properties={"delta.checkpointPolicy": "v2", "delta.columnMapping.mode": "name"}
    ),
    "type_widening": type_widening,
    "partitions": partitions,
}
