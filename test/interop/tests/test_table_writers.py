"""Tables by delta-rs and PyIceberg, which must read back as the rows that went in."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from deltalake import DeltaTable, write_deltalake
from pyiceberg.catalog.memory import InMemoryCatalog
from pyiceberg.transforms import BucketTransform

from interop import lakekit_command as lakekit
from interop.generators.arrays import PRIMITIVES, random_table
from interop.oracle.known_rows import check_reads
from interop.oracle.same_rows import assert_same_rows

KINDS = "flag i32 i64 f32 f64 dec9 dec18 dec38 born local_us utc_us words bytes"
COLUMNS = {name: PRIMITIVES[name] for name in KINDS.split()} | {
    "tags": pa.list_(pa.string()),
    "place": pa.struct({"code": pa.int64(), "city": pa.string()}),
    "counts": pa.map_(pa.string(), pa.int32()),
}


@pytest.mark.parametrize("partition_by", [None, ["flag"]])
def test_delta_rs(rng, random, tmp_path, partition_by):
    rows = random_table(rng, COLUMNS | {"i8": pa.int8(), "i16": pa.int16()}, 1500)
    for start in (0, 500, 1000):
        write_deltalake(tmp_path, rows[start : start + 500], mode="append", partition_by=partition_by)
    DeltaTable(tmp_path).create_checkpoint()
    DeltaTable(tmp_path).delete("id >= 400 AND id < 600")
    live = rows.filter((pc.field("id") < 400) | (pc.field("id") >= 600))
    check_reads(random, tmp_path, live, filters=8, order_by="id")
    assert_same_rows(lakekit.scan(tmp_path, "--version", 1), rows[:1000], order_by="id")


@pytest.mark.parametrize("version", [1, 2])
def test_pyiceberg(rng, random, tmp_path, version):
    rows = random_table(rng, COLUMNS | {name: PRIMITIVES[name] for name in ("time_us", "fixed3", "guid")}, 1500)
    catalog = InMemoryCatalog("local", warehouse=tmp_path.as_uri())
    catalog.create_namespace("db")
    table = catalog.create_table("db.t", rows.schema, properties={"format-version": str(version)})
    table.append(rows[:1000])
    first = table.current_snapshot().snapshot_id
    table.update_spec().add_field("id", BucketTransform(4), "id_bucket").add_field("flag", "identity").commit()
    table.append(rows[1000:])
    table.delete("id >= 400 and id < 600")
    live = rows.filter((pc.field("id") < 400) | (pc.field("id") >= 600))
    metadata = Path(table.metadata_location.removeprefix("file://"))
    check_reads(random, metadata, live, filters=8, order_by="id")
    assert_same_rows(lakekit.scan(metadata, "--snapshot", first), rows[:1000], order_by="id")
