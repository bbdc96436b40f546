"""Makes demo/orders, a small Iceberg table of invented orders. Needs the packages in test/interop/requirements.txt."""

import json
import random
import shutil
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow.fs import FileSystem, LocalFileSystem, SubTreeFileSystem
from pyiceberg.catalog.memory import InMemoryCatalog
from pyiceberg.io.pyarrow import PyArrowFileIO
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.transforms import MonthTransform
from pyiceberg.types import (
    DecimalType,
    IntegerType,
    ListType,
    LongType,
    NestedField,
    StringType,
    StructType,
    TimestamptzType,
)

DEMO = Path(__file__).resolve().parent.parent / "demo"
LOCATION = "file:///orders"
SCHEMA = Schema(
    NestedField(1, "order_id", LongType(), required=True),
    NestedField(2, "ordered_at", TimestamptzType(), required=True),
    NestedField(3, "country", StringType()),
    NestedField(4, "total", DecimalType(10, 2)),
    NestedField(5, "items", ListType(7, StringType(), element_required=False)),
    NestedField(
        6, "shipping", StructType(NestedField(8, "carrier", StringType()), NestedField(9, "days", IntegerType()))
    ),
)
CENTS = {"kettle": 3490, "mug": 850, "teapot": 2725, "grinder": 5999, "filters": 420, "scale": 1895, "beans": 1260}
COUNTRIES = {"US": 8, "DE": 5, "JP": 4, "BR": 3, "IN": 3, "FR": 2, "KE": 1, "NZ": 1}
DAYS = {"express": (1, 2), "post": (2, 6), "freight": (5, 12)}
ORDERS_BY_MONTH = {1: 310, 2: 320, 3: 370}


class DemoFileIO(PyArrowFileIO):
    """Treats demo/ as the root, so that the table records no path of the machine that made it."""

    def _initialize_fs(self, scheme: str, netloc: str | None = None) -> FileSystem:
        (DEMO / "orders" / "metadata").mkdir(parents=True, exist_ok=True)
        return SubTreeFileSystem(str(DEMO), LocalFileSystem())


def invent_order(rng: random.Random, order_id: int, ordered_at: datetime) -> dict[str, Any]:
    items = rng.sample(list(CENTS), rng.choice([1, 1, 2, 2, 3]))
    carrier = rng.choice(list(DAYS))
    return {
        "order_id": order_id,
        "ordered_at": ordered_at,
        "country": rng.choices(list(COUNTRIES), list(COUNTRIES.values()))[0],
        "total": Decimal(sum(CENTS[item] for item in items)).scaleb(-2),
        "items": items,
        "shipping": {"carrier": carrier, "days": rng.randint(*DAYS[carrier])} if rng.random() < 0.9 else None,
        "coupon": rng.choice(["SPRING10", "WELCOME", None, None, None]),
    }


def number_metadata_files(folder: Path) -> None:
    """Gives the catalog's metadata files the names by which a table is found without a catalog."""
    names = {file.name: f"v{n}.metadata.json" for n, file in enumerate(sorted(folder.glob("*.metadata.json")), 1)}
    for old, new in names.items():
        metadata = json.loads((folder / old).read_text())
        for entry in metadata["metadata-log"]:
            entry["metadata-file"] = f"{LOCATION}/metadata/{names[Path(entry['metadata-file']).name]}"
        (folder / new).write_text(json.dumps(metadata, separators=(",", ":")))
        (folder / old).unlink()
    (folder / "version-hint.text").write_text(str(len(names)))


def main() -> None:
    shutil.rmtree(DEMO / "orders", ignore_errors=True)
    catalog = InMemoryCatalog("demo", warehouse="file:///", **{"py-io-impl": f"{__name__}.DemoFileIO"})
    catalog.create_namespace("shop")
    by_month = PartitionSpec(PartitionField(2, 1000, MonthTransform(), "ordered_at_month"))
    table = catalog.create_table("shop.orders", SCHEMA, LOCATION, by_month, properties={"format-version": "2"})
    rng = random.Random(1)
    first_id = 1
    for month, count in ORDERS_BY_MONTH.items():
        if month == max(ORDERS_BY_MONTH):
            table.update_schema().add_column("coupon", StringType()).commit()
        start = datetime(2026, month, 1, tzinfo=UTC)
        minutes = sorted(rng.sample(range(28 * 24 * 60), count))
        orders = [invent_order(rng, n, start + timedelta(minutes=minute)) for n, minute in enumerate(minutes, first_id)]
        (DEMO / "orders" / "data" / f"ordered_at_month={start:%Y-%m}").mkdir(parents=True)
        table.append(pa.Table.from_pylist(orders, table.schema().as_arrow()))
        first_id += count
    number_metadata_files(DEMO / "orders" / "metadata")


if __name__ == "__main__":
    main()
